//! Reads the one PLY layout that `vgeo-inspect --export` writes, and adds the normals and UVs that Bevy insists on.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use bevy::{
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};
use bytemuck::pod_read_unaligned;

const END: &str = "property list uchar uint vertex_indices\nend_header\n";
const FOREIGN: &str = "this is not a whole file from `vgeo-inspect --export`";
const VERTEX_BYTES: usize = 24;
const FACE_BYTES: usize = 13;

pub fn read(path: &Path) -> Result<Mesh> {
    let bytes = std::fs::read(path)?;
    let end = bytes.windows(END.len()).position(|window| window == END.as_bytes()).context(FOREIGN)?;
    let (header, body) = (str::from_utf8(&bytes[..end])?, &bytes[end + END.len()..]);
    let count = |element| header.lines().find_map(|line| line.strip_prefix(element)?.parse::<u32>().ok());
    let (vertices, faces) = count("element vertex ").zip(count("element face ")).context(FOREIGN)?;
    let vertex_bytes = vertices as usize * VERTEX_BYTES;
    ensure!(header.contains("little_endian") && body.len() == vertex_bytes + faces as usize * FACE_BYTES, FOREIGN);

    let position = |row| pod_read_unaligned::<[f64; 3]>(row).map(|coordinate| coordinate as f32);
    let positions: Vec<_> = body[..vertex_bytes].chunks(VERTEX_BYTES).map(position).collect();
    let rows = body[vertex_bytes..].chunks(FACE_BYTES);
    let indices: Vec<_> = rows.flat_map(|row| pod_read_unaligned::<[u32; 3]>(&row[1..])).collect();
    ensure!(faces > 0 && indices.iter().all(|&index| index < vertices), FOREIGN);

    // A flat projection has no seams to hinder the simplifier.
    let uvs: Vec<_> = positions.iter().map(|&[x, _, z]| [x, z]).collect();
    Ok(Mesh::new(PrimitiveTopology::TriangleList, default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions)
        .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, uvs)
        .with_inserted_indices(Indices::U32(indices))
        .with_computed_area_weighted_normals())
}
