//! Computes MikkTSpace tangents, the ones that normal maps are baked against, with meshopt.

use glam::{Affine2, Vec3};
use meshopt::{TangentOptions, generate_tangents};
use rustc_hash::FxHashMap;
use vgeo_format::{Sampling, decode_normal};

use super::{Mesh, corners::VertexSplitter, prepared::PreparedMesh, validate::validate};
use crate::BuildError;

/// meshopt's time grows with the square of the triangles at a point, so those of a larger fan just follow their UVs.
const MAX_FAN_CORNERS: u32 = 1024;

impl Mesh {
    /// Replaces the tangents with MikkTSpace's for a normal map on UV set `uv_set`, which is 0 or 1.
    ///
    /// Vertices are split where their triangles need different tangents, as along the fold of mirrored UVs. Missing
    /// normals count as those that [`build`](crate::build) computes. A mesh that lacks that UV set is left as it is.
    pub fn compute_tangents(&mut self, uv_set: u8) -> Result<(), BuildError> {
        self.compute_tangents_with(&Sampling { uv_set, ..Sampling::default() }, &mut Vec::<()>::new())
    }

    /// [`Self::compute_tangents`], from the UVs as `normal_map` transforms them. `more` is empty, or has a value for
    /// each vertex, and is split with them.
    pub(crate) fn compute_tangents_with<T: Copy>(
        &mut self,
        normal_map: &Sampling,
        more: &mut Vec<T>,
    ) -> Result<(), BuildError> {
        validate(self)?;
        let uvs = if normal_map.uv_set == 0 { &self.uvs } else { &self.second_uvs };
        if uvs.is_empty() {
            return Ok(());
        }
        let transform = Affine2::from_cols_array(&normal_map.transform);
        let tangents =
            corner_tangents(self, uvs.iter().map(|&uv| transform.transform_point2(uv.into()).into()).collect())?;
        let mut splitter = VertexSplitter::new(self.positions.len());
        for (vertex, [x, y, z, w]) in self.triangles.as_flattened_mut().iter_mut().zip(tangents) {
            // MikkTSpace takes v to run up the image, and here it runs down, which reverses the handedness.
            let tangent = if Vec3::new(x, y, z).is_finite() { [x, y, z, -w] } else { [0.0; 4] };
            *vertex = splitter.vertex(*vertex, tangent.map(f32::to_bits));
        }
        splitter.extend(&mut self.positions);
        splitter.extend(&mut self.normals);
        splitter.extend(&mut self.uvs);
        splitter.extend(&mut self.second_uvs);
        splitter.extend(&mut self.colors);
        splitter.extend(more);
        self.tangents = splitter.values(|tangent| tangent.map(f32::from_bits));
        Ok(())
    }
}

/// A tangent for each corner of each triangle.
fn corner_tangents(mesh: &Mesh, mut uvs: Vec<[f32; 2]>) -> Result<Vec<[f32; 4]>, BuildError> {
    let corners = mesh.triangles.as_flattened();
    let given: Option<Vec<[f32; 3]>> =
        mesh.normals.iter().map(|&normal| Vec3::from(normal).try_normalize().map(Vec3::into)).collect();
    if let Some(normals) = given.filter(|normals| !normals.is_empty()) {
        return Ok(mikktspace(&mesh.triangles, &mesh.positions, &normals, &uvs));
    }

    let mut splitter = VertexSplitter::new(mesh.positions.len());
    let with_normals = corners.iter().zip(PreparedMesh::corner_normals(mesh)?);
    let corners: Vec<u32> = with_normals.map(|(&vertex, normal)| splitter.vertex(vertex, normal)).collect();
    let mut positions = mesh.positions.clone();
    splitter.extend(&mut positions);
    splitter.extend(&mut uvs);
    let normals = splitter.values(|normal| decode_normal(normal).to_array());
    Ok(mikktspace(corners.as_chunks().0, &positions, &normals, &uvs))
}

/// Runs meshopt on all triangles but those of very large fans, whose corners get zero tangents.
fn mikktspace(triangles: &[[u32; 3]], positions: &[[f32; 3]], normals: &[[f32; 3]], uvs: &[[f32; 2]]) -> Vec<[f32; 4]> {
    const OPTIONS: TangentOptions = TangentOptions::Compatible.union(TangentOptions::ZeroFallback);
    // Adding zero turns -0 into 0.
    let point = |vertex: u32| positions[vertex as usize].map(|value| (value + 0.0).to_bits());
    let mut fans = FxHashMap::<_, u32>::default();
    triangles.as_flattened().iter().for_each(|&vertex| *fans.entry(point(vertex)).or_default() += 1);
    fans.retain(|_, &mut corners| corners > MAX_FAN_CORNERS);
    fans.shrink_to_fit();
    if fans.is_empty() {
        return generate_tangents(Some(triangles.as_flattened()), positions, normals, uvs, OPTIONS);
    }

    let is_kept = |triangle: &[u32; 3]| !triangle.iter().any(|&vertex| fans.contains_key(&point(vertex)));
    let kept: Vec<u32> = triangles.iter().copied().filter(is_kept).flatten().collect();
    let mut computed = generate_tangents(Some(&kept), positions, normals, uvs, OPTIONS).into_iter();
    let corners = triangles.iter().flat_map(|triangle| [is_kept(triangle); 3]);
    corners.map(|is_kept| if is_kept { computed.next().expect("one for each corner") } else { [0.0; 4] }).collect()
}
