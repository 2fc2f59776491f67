//! Merges parts into one geometry, so that one DAG spans them and no level can crack between them.
//!
//! Positions stay in `f64` until the merge is complete, so a vertex that two tiles share is rounded the same way for
//! both.

use std::sync::Arc;

use glam::{DAffine3, Vec3};

use super::{
    ConversionPlan, Failure, Image, LoadedPart, MeshSize, Model, Part, PartError, Placement, SourceMaterial,
    materials::MaterialTable,
};

impl ConversionPlan {
    /// Merges the parts of each model into one.
    pub fn merge_parts(&mut self) {
        for model in self.models.iter_mut().filter(|model| model.parts.len() > 1) {
            let source = format!("{} and {} more", model.parts[0].source, model.parts.len() - 1);
            let in_place: Arc<[DAffine3]> = Arc::new([DAffine3::IDENTITY]);
            model.parts =
                vec![merged_part(source, model.parts.drain(..).map(|part| (part, in_place.clone())).collect())];
        }
    }

    /// Merges the whole scene into one part, with a transformed copy of every instance.
    pub fn merge_all(&mut self, name: &str) {
        let mut copies = Vec::new();
        for Model { parts, placements, .. } in self.models.drain(..) {
            let transforms: Arc<[DAffine3]> = placements.iter().map(|placement| placement.world_from_object).collect();
            copies.extend(parts.into_iter().map(|part| (part, transforms.clone())));
        }
        if !copies.is_empty() {
            let placements = vec![Placement { node: name.into(), world_from_object: DAffine3::IDENTITY }];
            self.models.push(Model { name: name.into(), parts: vec![merged_part(name.into(), copies)], placements });
        }
    }
}

fn merged_part(source: String, copies: Vec<(Part, Arc<[DAffine3]>)>) -> Part {
    let total = |count: fn(MeshSize) -> u64| {
        let counts = copies.iter().map(|(part, transforms)| count(part.size).saturating_mul(transforms.len() as u64));
        counts.fold(0, u64::saturating_add)
    };
    let size = MeshSize { triangles: total(|size| size.triangles), vertices: total(|size| size.vertices) };
    let image_uses = copies.iter().flat_map(|(part, _)| part.image_uses.clone()).collect();
    let part = Part::new(source, size, move || {
        let (mut merged, mut table) = (LoadedPart::default(), MaterialTable::default());
        for (part, transforms) in &copies {
            match part.load() {
                Ok(loaded) => {
                    let slots = renumbered_slots(&loaded, &mut table)?;
                    transforms.iter().try_for_each(|transform| append(&mut merged, &loaded, &slots, transform))?;
                    merged.failures.extend(loaded.failures);
                    merged.repairs.merge(&loaded.repairs);
                }
                Err(error) => merged.failures.push(Failure::new(&part.source, error)),
            }
        }
        if let Some(first) = merged.failures.first().filter(|_| merged.mesh.triangles.is_empty()) {
            return Err(format!("none of its parts loads; {first}").into());
        }
        merged.materials = table.into_materials();
        if merged.materials.len() == 1 {
            merged.mesh.slots = Vec::new();
        }
        Ok(merged)
    });
    Part { image_uses, ..part }
}

/// Maps each of a part's material slots to its slot in the merged mesh.
fn renumbered_slots(loaded: &LoadedPart, table: &mut MaterialTable<Image>) -> Result<Vec<u16>, PartError> {
    let (last, default) = (loaded.mesh.slots.iter().copied().max().unwrap_or(0), SourceMaterial::default());
    let slot = |slot: u16| u16::try_from(table.index_of(loaded.materials.get(usize::from(slot)).unwrap_or(&default)));
    Ok((0..=last).map(slot).collect::<Result<_, _>>().map_err(|_| "more than 65536 materials in one mesh")?)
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
