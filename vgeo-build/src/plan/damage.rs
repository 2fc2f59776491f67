//! Drops or replaces the numbers of a loaded part that cannot be stored, so that they cost only their own triangles.
//!
//! All of it needs valid indices. Vertices that no triangle uses may hold anything, and are not counted: scanners mark
//! missing samples with NaN.

use super::{LoadedPart, Repair};

/// UVs up to this size are never taken for damage. Beyond it, they coarsen the grid that all the mesh's UVs share.
const ALWAYS_SOUND_UV: f32 = 65_536.0;
/// From this size on an `f32` has no fraction, so it cannot address a texel.
const NEVER_SOUND_UV: f32 = 16_777_216.0;
/// Between the two, a UV is damage if it is this many times the mesh's median. A terrain's UVs may all be large.
const OUTLIER_FACTOR: f32 = 1024.0;
/// The largest component of a normal or tangent that the builder accepts.
const MAX_DIRECTION: f32 = 1e15;

impl LoadedPart {
    /// Drops the triangles with a corner that is NaN or infinite. It is an error if that leaves none.
    pub(super) fn drop_non_finite_triangles(&mut self) -> Result<(), String> {
        let is_finite = |vertex: u32| self.position(vertex as usize).is_finite();
        let kept: Vec<bool> = self.mesh.triangles.iter().map(|triangle| triangle.map(is_finite) == [true; 3]).collect();
        let dropped = kept.iter().filter(|&&is_kept| !is_kept).count();
        if dropped == kept.len() {
            return Err("every triangle has a corner that is not a finite number".into());
        }
        self.repairs.add(Repair::Position, dropped);
        self.keep_triangles(&kept);
        Ok(())
    }

    /// Gives each damaged UV the value at another corner of one of its triangles, so that those do not smear the whole
    /// image. Where there is no sound one, it becomes zero.
    pub(crate) fn repair_uvs(&mut self) {
        for uvs in [&mut self.mesh.uvs, &mut self.mesh.second_uvs] {
            self.repairs.add(Repair::Uv, repair_uv_set(uvs, &self.mesh.triangles));
        }
    }

    /// Zeroes damaged normals and tangents, which exporters give to slivers. The builder computes those that are zero.
    pub(super) fn repair_directions(&mut self) {
        let count = zero_damaged(&mut self.mesh.normals) + zero_damaged(&mut self.mesh.tangents);
        self.repairs.add(Repair::Direction, count);
    }
}

/// False for NaN.
fn is_within(values: &[f32], limit: f32) -> bool {
    values.iter().all(|value| value.abs() <= limit)
}

fn zero_damaged<const N: usize>(directions: &mut [[f32; N]]) -> usize {
    let mut count = 0;
    for direction in directions.iter_mut().filter(|direction| !is_within(*direction, MAX_DIRECTION)) {
        *direction = [0.0; N];
        count += 1;
    }
    count
}

/// Returns how many UVs were replaced.
fn repair_uv_set(uvs: &mut [[f32; 2]], triangles: &[[u32; 3]]) -> usize {
    if is_within(uvs.as_flattened(), ALWAYS_SOUND_UV) {
        return 0;
    }
    let limit = (OUTLIER_FACTOR * median_size(uvs)).clamp(ALWAYS_SOUND_UV, NEVER_SOUND_UV);
    let mut count = 0;
    for triangle in triangles {
        if let Some(sound) = triangle.iter().map(|&vertex| uvs[vertex as usize]).find(|uv| is_within(uv, limit)) {
            count += replace_damaged(uvs, triangle, limit, sound);
        }
    }
    count + replace_damaged(uvs, triangles.as_flattened(), limit, [0.0; 2])
}

fn replace_damaged(uvs: &mut [[f32; 2]], vertices: &[u32], limit: f32, replacement: [f32; 2]) -> usize {
    let mut count = 0;
    for &vertex in vertices {
        if !is_within(&uvs[vertex as usize], limit) {
            uvs[vertex as usize] = replacement;
            count += 1;
        }
    }
    count
}

/// The median of the larger coordinate of each UV that may be sound.
fn median_size(uvs: &[[f32; 2]]) -> f32 {
    let possible = uvs.iter().filter(|uv| is_within(*uv, NEVER_SOUND_UV));
    let mut sizes: Vec<f32> = possible.map(|[u, v]| u.abs().max(v.abs())).collect();
    match sizes.len() {
        0 => 0.0,
        count => *sizes.select_nth_unstable_by((count - 1) / 2, f32::total_cmp).1,
    }
}
