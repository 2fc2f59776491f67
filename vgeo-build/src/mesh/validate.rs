//! Validates a mesh once, so that no later stage, including meshopt's C++, sees a bad index or a NaN.

use rayon::prelude::*;

use crate::{BuildError, Mesh};

/// Corners are numbered in 32 bits.
const MAX_TRIANGLES: usize = 1_400_000_000;
const MAX_VERTICES: usize = u32::MAX as usize - 1;
/// Squared lengths must fit an `f32` on the GPU.
const MAX_MAGNITUDE: f32 = 1e15;

/// Whether a value can be stored; NaN cannot.
pub(super) fn is_usable(value: f32) -> bool {
    value.abs() <= MAX_MAGNITUDE
}

/// Reports the first error in `mesh`. Vertices that no triangle uses may hold anything.
pub(super) fn validate(mesh: &Mesh) -> Result<(), BuildError> {
    let (triangles, vertices) = (mesh.triangles.len(), mesh.positions.len());
    if triangles == 0 {
        return Err(BuildError::NoTriangles);
    }
    for (what, count, limit) in [("triangles", triangles, MAX_TRIANGLES), ("vertices", vertices, MAX_VERTICES)] {
        if count > limit {
            return Err(BuildError::TooLarge { what, count, limit });
        }
    }
    for (attribute, found, expected) in [
        ("normals", mesh.normals.len(), vertices),
        ("UVs", mesh.uvs.len(), vertices),
        ("second UVs", mesh.second_uvs.len(), vertices),
        ("tangents", mesh.tangents.len(), vertices),
        ("colours", mesh.colors.len(), vertices),
        ("material slots", mesh.slots.len(), triangles),
    ] {
        if found != 0 && found != expected {
            return Err(BuildError::AttributeLength { attribute, found, expected });
        }
    }
    let corners = mesh.triangles.as_flattened();
    if let Some(corner) = first_where(corners, |index| index as usize >= vertices) {
        return Err(BuildError::IndexOutOfRange { triangle: corner / 3, index: corners[corner], vertices });
    }
    check_values("position", &mesh.positions, corners)?;
    check_values("normal", &mesh.normals, corners)?;
    check_values("UV", &mesh.uvs, corners)?;
    check_values("second UV", &mesh.second_uvs, corners)?;
    check_values("tangent", &mesh.tangents, corners)
}

fn check_values<const N: usize>(
    attribute: &'static str,
    values: &[[f32; N]],
    corners: &[u32],
) -> Result<(), BuildError> {
    if first_where(values.as_flattened(), |value| !is_usable(value)).is_none() {
        return Ok(());
    }
    let fault = corners.par_iter().find_map_first(|&vertex| {
        let value = values[vertex as usize].into_iter().find(|&value| !is_usable(value))?;
        Some(BuildError::BadValue { attribute, vertex, value })
    });
    fault.map_or(Ok(()), Err)
}

/// Scans without branching, so that the usual case of no match is vectorised.
fn first_where<T: Copy + Sync>(values: &[T], matches: impl Fn(T) -> bool + Sync) -> Option<usize> {
    let any = values.par_chunks(1 << 16).any(|chunk| chunk.iter().fold(false, |any, &value| any | matches(value)));
    if any { values.iter().position(|&value| matches(value)) } else { None }
}
