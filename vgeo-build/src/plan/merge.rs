//! Joins parts into one geometry, so that one DAG spans them and no level can crack between them.
//!
//! Positions stay in `f64` until all are together: a vertex that two tiles share is then rounded once, alike for both.

use std::sync::Arc;

use glam::{DAffine3, Vec3};
use vgeo_format::Material;

use super::{
    ConversionPlan, Failure, LoadedPart, MeshSize, Model, Part, PartError, Placement, materials::MaterialTable,
};

impl ConversionPlan {
    /// Makes the parts of each model one part.
    pub fn merge_parts(&mut self) {
        for model in self.models.iter_mut().filter(|model| model.parts.len() > 1) {
            let source = format!("{} and {} more", model.parts[0].source, model.parts.len() - 1);
            let in_place: Arc<[DAffine3]> = Arc::new([DAffine3::IDENTITY]);
            model.parts = vec![joined(source, model.parts.drain(..).map(|part| (part, in_place.clone())).collect())];
        }
    }

    /// Makes the whole scene one part, which holds a copy of every instance where it stands.
    pub fn merge_all(&mut self, name: &str) {
        let mut pieces = Vec::new();
        for Model { parts, placements, .. } in self.models.drain(..) {
            let transforms: Arc<[DAffine3]> = placements.iter().map(|placement| placement.world_from_object).collect();
            pieces.extend(parts.into_iter().map(|part| (part, transforms.clone())));
        }
        if !pieces.is_empty() {
            let placements = vec![Placement { node: name.into(), world_from_object: DAffine3::IDENTITY }];
            self.models.push(Model { name: name.into(), parts: vec![joined(name.into(), pieces)], placements });
        }
    }
}

fn joined(source: String, pieces: Vec<(Part, Arc<[DAffine3]>)>) -> Part {
    let total = |count: fn(MeshSize) -> u64| {
        let counts = pieces.iter().map(|(part, transforms)| count(part.size).saturating_mul(transforms.len() as u64));
        counts.fold(0, u64::saturating_add)
    };
    let size = MeshSize { triangles: total(|size| size.triangles), vertices: total(|size| size.vertices) };
    Part::new(source, size, move || {
        let (mut whole, mut table) = (LoadedPart::default(), MaterialTable::default());
        for (part, transforms) in &pieces {
            match part.load() {
                Ok(piece) => {
                    let slots = renumbered_slots(&piece, &mut table)?;
                    transforms.iter().try_for_each(|transform| append(&mut whole, &piece, &slots, transform))?;
                    whole.failures.extend(piece.failures);
                }
                Err(error) => whole.failures.push(Failure::new(&part.source, error)),
            }
        }
        if let Some(first) = whole.failures.first().filter(|_| whole.mesh.triangles.is_empty()) {
            return Err(format!("none of its pieces loads; {first}").into());
        }
        whole.materials = table.into_materials();
        if whole.materials.len() == 1 {
            whole.mesh.slots = Vec::new();
        }
        Ok(whole)
    })
}

/// The slot in the whole of each of a piece's slots.
fn renumbered_slots(piece: &LoadedPart, table: &mut MaterialTable) -> Result<Vec<u16>, PartError> {
    let (last, default) = (piece.mesh.slots.iter().copied().max().unwrap_or(0), Material::default());
    let slot = |slot: u16| u16::try_from(table.index_of(piece.materials.get(usize::from(slot)).unwrap_or(&default)));
    Ok((0..=last).map(slot).collect::<Result<_, _>>().map_err(|_| "more than 65536 materials in one mesh")?)
}

fn append(whole: &mut LoadedPart, piece: &LoadedPart, slots: &[u16], transform: &DAffine3) -> Result<(), PartError> {
    let (before, added) = (whole.vertex_count(), piece.vertex_count());
    u32::try_from(before + added).map_err(|_| "too many vertices for one mesh")?;
    let place = |vertex| transform.transform_point3(piece.position(vertex)).to_array();
    whole.precise_positions.extend((0..added).map(place));

    let (all, mesh) = (&mut whole.mesh, &piece.mesh);
    let for_normals = transform.matrix3.inverse().transpose();
    let turn = |&normal: &[f32; 3]| (for_normals * Vec3::from(normal).as_dvec3()).normalize_or_zero().as_vec3().into();
    append_attribute(&mut all.normals, mesh.normals.iter().map(turn), [before, added], [0.0; 3]);
    append_attribute(&mut all.uvs, mesh.uvs.iter().copied(), [before, added], [0.0; 2]);
    append_attribute(&mut all.colors, mesh.colors.iter().copied(), [before, added], [255; 4]);

    let order = if transform.matrix3.determinant() < 0.0 { [0, 2, 1] } else { [0, 1, 2] };
    all.triangles.extend(mesh.triangles.iter().map(|triangle| order.map(|corner| triangle[corner] + before as u32)));
    all.slots.extend(mesh.slots.iter().map(|&slot| slots[usize::from(slot)]));
    all.slots.resize(all.triangles.len(), slots[0]);
    Ok(())
}

/// The whole has an attribute if any piece has; the others get `absent`.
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
