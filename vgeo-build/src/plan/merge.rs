//! Merges parts into one geometry, so that one DAG spans them and no level can crack between them.
//!
//! Positions stay in `f64` until the merge is complete, so a vertex that two tiles share is rounded the same way for
//! both.

use std::collections::HashMap;

use glam::{DAffine3, Vec3};

use super::{
    ConversionPlan, Failure, LoadedPart, MeshSize, Model, Part, PartError, Placement, SourceMaterial,
    materials::MaterialTable,
};

/// Each member takes slots of its own, of which a container has 65,536. Past this many copies of parts, the copies of
/// one model are one member; past this many parts, there are none.
const MAX_NAMED_PARTS: usize = 1 << 14;

/// The names of one source node within a joined part.
#[derive(Clone, Debug)]
pub(crate) struct MemberNames {
    pub mesh: String,
    /// Its node's name in each placement of the joined model.
    pub nodes: Vec<String>,
}

/// A part, and where its copies go in a merged one, each with the number of its member.
struct Placed {
    part: Part,
    copies: Vec<(DAffine3, u32)>,
}

impl ConversionPlan {
    /// Merges the parts of each model into one.
    pub fn merge_parts(&mut self) {
        self.models.iter_mut().for_each(Model::merge_parts);
    }

    /// Merges the whole scene into one part, with a transformed copy of every instance.
    pub fn merge_all(&mut self, name: &str) {
        if !self.models.is_empty() {
            let mut merged = Model::flattened(std::mem::take(&mut self.models));
            if merged.parts[0].members.len() != 1 {
                (merged.name, merged.placements[0].node) = (name.into(), name.into());
            }
            self.models.push(merged);
        }
    }
}

impl Model {
    /// The size of all its parts, once each.
    pub(crate) fn size(&self) -> MeshSize {
        self.parts.iter().map(|part| part.size).sum()
    }

    pub(crate) fn merge_parts(&mut self) {
        if self.parts.len() > 1 {
            let in_place = |part| Placed { part, copies: vec![(DAffine3::IDENTITY, 0)] };
            self.parts = vec![merged_part(self.parts.drain(..).map(in_place).collect(), Vec::new())];
        }
    }

    /// One model with a copy of every instance of `models`, in world space. It is named after the first.
    pub(crate) fn flattened(models: Vec<Self>) -> Self {
        let name = models[0].name.clone();
        let node = models[0].placements.first().map_or_else(|| name.clone(), |placement| placement.node.clone());
        let copies: usize = models.iter().map(|model| model.parts.len() * model.placements.len()).sum();
        let has_members = models.iter().map(|model| model.parts.len()).sum::<usize>() <= MAX_NAMED_PARTS;
        let (mut placed, mut members) = (Vec::new(), Vec::new());
        for Self { name, parts, placements } in models {
            let mut transforms = Vec::new();
            for Placement { node, world_from_object } in placements {
                if has_members && (copies <= MAX_NAMED_PARTS || transforms.is_empty()) {
                    members.push(MemberNames { mesh: name.clone(), nodes: vec![node] });
                }
                transforms.push((world_from_object, members.len().saturating_sub(1) as u32));
            }
            placed.extend(parts.into_iter().map(|part| Placed { part, copies: transforms.clone() }));
        }
        let placements = vec![Placement { node, world_from_object: DAffine3::IDENTITY }];
        Self { name, parts: vec![merged_part(placed, members)], placements }
    }

    /// One model of several that are always placed together. Each comes with its transform into the first one's space,
    /// and the result has the first one's name and placements.
    pub(crate) fn assembled(models: Vec<(Self, DAffine3)>) -> Self {
        let (name, placements) = (models[0].0.name.clone(), models[0].0.placements.clone());
        let has_members = models.iter().map(|(model, _)| model.parts.len()).sum::<usize>() <= MAX_NAMED_PARTS;
        let (mut placed, mut members) = (Vec::new(), Vec::new());
        for (Self { name, parts, placements }, transform) in models {
            let copies = vec![(transform, members.len() as u32)];
            placed.extend(parts.into_iter().map(|part| Placed { part, copies: copies.clone() }));
            let nodes = placements.into_iter().map(|placement| placement.node).collect();
            members.extend(has_members.then_some(MemberNames { mesh: name, nodes }));
        }
        Self { name, parts: vec![merged_part(placed, members)], placements }
    }
}

impl MeshSize {
    /// The size of this many copies.
    pub(crate) fn times(self, copies: usize) -> Self {
        let times = |count: u64| count.saturating_mul(copies as u64);
        Self { triangles: times(self.triangles), vertices: times(self.vertices) }
    }
}

impl std::iter::Sum for MeshSize {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), |all, size| Self {
            triangles: all.triangles.saturating_add(size.triangles),
            vertices: all.vertices.saturating_add(size.vertices),
        })
    }
}

fn merged_part(placed: Vec<Placed>, members: Vec<MemberNames>) -> Part {
    let parts = || placed.iter().map(|placed| &placed.part);
    let source = match &placed[..] {
        [] => String::new(),
        [only] => only.part.source.clone(),
        [first, rest @ ..] => format!("{} and {} more", first.part.source, rest.len()),
    };
    let size = placed.iter().map(|Placed { part, copies }| part.size.times(copies.len())).sum();
    let image_uses = parts().flat_map(|part| part.image_uses.clone()).collect();
    let (may_flip, is_generated) = (parts().all(|part| part.may_flip), parts().any(|part| part.is_generated));
    Part { image_uses, members, may_flip, is_generated, ..Part::new(source, size, move || load_merged(&placed)) }
}

fn load_merged(placed: &[Placed]) -> Result<LoadedPart, PartError> {
    let (mut merged, mut table, mut slots_by_use) = (LoadedPart::default(), MaterialTable::default(), HashMap::new());
    let mut last_degenerate = None;
    for Placed { part, copies } in placed {
        let loaded = match part.load() {
            Ok(loaded) => loaded,
            Err(error) => {
                merged.failures.push(Failure::new(&part.source, error));
                continue;
            }
        };
        // It could lie far away, and widen the grid for nothing.
        if loaded.is_degenerate() {
            merged.degenerate.push(part.source.clone());
            last_degenerate = Some(loaded);
            continue;
        }
        let (last, default) = (loaded.mesh.slots.iter().copied().max().unwrap_or(0), SourceMaterial::default());
        let materials = (0..=usize::from(last)).map(|slot| loaded.materials.get(slot).unwrap_or(&default));
        let materials = Vec::from_iter(materials.map(|material| (material, table.index_of(material))));
        for (transform, member) in copies {
            let slot = |&(material, index): &(&SourceMaterial, u32)| {
                u16::try_from(*slots_by_use.entry((*member, index)).or_insert_with(|| {
                    merged.materials.push(material.clone());
                    merged.slot_members.push(*member);
                    merged.materials.len() - 1
                }))
            };
            let slots: Result<Vec<u16>, _> = materials.iter().map(slot).collect();
            append(&mut merged, &loaded, &slots.map_err(|_| "more than 65536 materials in one mesh")?, transform)?;
        }
        merged.failures.extend(loaded.failures);
        merged.repairs.merge(&loaded.repairs);
    }
    if let Some(degenerate) = last_degenerate.filter(|_| merged.mesh.triangles.is_empty()) {
        return Ok(LoadedPart { failures: merged.failures, ..degenerate });
    }
    if let Some(first) = merged.failures.first().filter(|_| merged.mesh.triangles.is_empty()) {
        return Err(format!("none of its parts loads; {first}").into());
    }
    if merged.materials.len() == 1 {
        merged.mesh.slots = Vec::new();
    }
    Ok(merged)
}

fn append(merged: &mut LoadedPart, loaded: &LoadedPart, slots: &[u16], transform: &DAffine3) -> Result<(), PartError> {
    let (before, added) = (merged.vertex_count(), loaded.vertex_count());
    u32::try_from(before + added).map_err(|_| "too many vertices for one mesh")?;
    let place = |vertex| transform.transform_point3(loaded.position(vertex)).to_array();
    merged.precise_positions.extend((0..added).map(place));

    let (all, mesh) = (&mut merged.mesh, &loaded.mesh);
    let normal_matrix = transform.matrix3.inverse().transpose();
    let transform_normal =
        |&normal: &[f32; 3]| (normal_matrix * Vec3::from(normal).as_dvec3()).normalize_or_zero().as_vec3().into();
    append_attribute(&mut all.normals, mesh.normals.iter().map(transform_normal), [before, added], [0.0; 3]);
    append_attribute(&mut all.uvs, mesh.uvs.iter().copied(), [before, added], [0.0; 2]);
    append_attribute(&mut all.second_uvs, mesh.second_uvs.iter().copied(), [before, added], [0.0; 2]);
    let is_mirror = transform.matrix3.determinant() < 0.0;
    let transform_tangent = |&[x, y, z, w]: &[f32; 4]| {
        let direction = (transform.matrix3 * Vec3::new(x, y, z).as_dvec3()).normalize_or_zero();
        direction.as_vec3().extend(if is_mirror { -w } else { w }).into()
    };
    append_attribute(&mut all.tangents, mesh.tangents.iter().map(transform_tangent), [before, added], [0.0; 4]);
    append_attribute(&mut all.colors, mesh.colors.iter().copied(), [before, added], [255; 4]);

    let order = if is_mirror { [0, 2, 1] } else { [0, 1, 2] };
    all.triangles.extend(mesh.triangles.iter().map(|triangle| order.map(|corner| triangle[corner] + before as u32)));
    all.slots.extend(mesh.slots.iter().map(|&slot| slots[usize::from(slot)]));
    all.slots.resize(all.triangles.len(), slots[0]);
    Ok(())
}

/// The merged mesh has an attribute if any part has it. Vertices of the other parts get the value `absent`.
fn append_attribute<T: Clone>(
    all: &mut Vec<T>,
    more: impl ExactSizeIterator<Item = T>,
    [before, added]: [usize; 2],
    absent: T,
) {
    if !all.is_empty() || more.len() > 0 {
        all.resize(before, absent.clone());
        all.extend(more);
        all.resize(before + added, absent);
    }
}
