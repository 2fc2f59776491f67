//! Writes a tile as a GLB: one unlit mesh without normals, whose image lies beside it.

use std::io::{self, Write};

use bytemuck::cast_slice;
use serde_json::json;
use vgeo_render::{
    format::Camera,
    glam::{DMat4, DVec3, Vec2, Vec3},
};

use super::atlas::Atlas;

const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;
const CLAMP_TO_EDGE: u32 = 33071;

pub fn write_glb(name: &str, atlas: &Atlas, camera: &Camera, mut out: impl Write) -> io::Result<()> {
    let (mut positions, mut uvs, mut triangles) = (Vec::<Vec3>::new(), Vec::<Vec2>::new(), Vec::new());
    for island in &atlas.islands {
        triangles.extend(island.triangles().map(|triangle| triangle.map(|vertex| positions.len() as u32 + vertex)));
        positions.extend(&island.positions);
        uvs.extend(island.texels().map(|texel| texel / atlas.side as f32));
    }
    let (min, max) = positions.iter().fold((Vec3::MAX, Vec3::MIN), |(min, max), &at| (min.min(at), max.max(at)));
    let views: [&[u8]; 3] = [cast_slice(&positions), cast_slice(&uvs), cast_slice(&triangles)];
    let offset = |view: usize| views[..view].iter().map(|bytes| bytes.len()).sum::<usize>();
    let view = |view: usize| json!({"buffer": 0, "byteOffset": offset(view), "byteLength": views[view].len()});

    let mut json = json!({
        "asset": {"version": "2.0", "generator": "vgeo-bench make-site"},
        "extensionsUsed": ["KHR_materials_unlit"],
        "scene": 0,
        "scenes": [{"nodes": [0, 1]}],
        "nodes": [{"name": name, "mesh": 0}, {"camera": 0, "matrix": world_from_camera(camera).to_cols_array()}],
        "cameras": [{"type": "perspective", "perspective": {"yfov": camera.fov.to_radians(), "znear": 0.1}}],
        "meshes": [{
            "name": name,
            "primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "indices": 2, "material": 0}],
        }],
        "materials": [{
            "name": name,
            "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0},
            "extensions": {"KHR_materials_unlit": {}},
        }],
        "textures": [{"source": 0, "sampler": 0}],
        "samplers": [{"wrapS": CLAMP_TO_EDGE, "wrapT": CLAMP_TO_EDGE}],
        "images": [{"uri": format!("{name}.jpg")}],
        "accessors": [
            {
                "bufferView": 0, "componentType": FLOAT, "type": "VEC3", "count": positions.len(),
                "min": min.to_array(), "max": max.to_array(),
            },
            {"bufferView": 1, "componentType": FLOAT, "type": "VEC2", "count": uvs.len()},
            {"bufferView": 2, "componentType": UNSIGNED_INT, "type": "SCALAR", "count": 3 * triangles.len()},
        ],
        "bufferViews": [view(0), view(1), view(2)],
        "buffers": [{"byteLength": offset(3)}],
    })
    .to_string()
    .into_bytes();
    json.resize(json.len().next_multiple_of(4), b' ');

    let word = |length: usize| (length as u32).to_le_bytes();
    out.write_all([*b"glTF", word(2), word(28 + json.len() + offset(3)), word(json.len()), *b"JSON"].as_flattened())?;
    out.write_all(&json)?;
    out.write_all([word(offset(3)), *b"BIN\0"].as_flattened())?;
    views.iter().try_for_each(|bytes| out.write_all(bytes))
}

fn world_from_camera(camera: &Camera) -> DMat4 {
    let back = (DVec3::from(camera.eye) - DVec3::from(camera.at)).normalize();
    let right = DVec3::Y.cross(back).normalize();
    let [x, y, z] = [right, back.cross(right), back].map(|axis| axis.extend(0.0));
    DMat4::from_cols(x, y, z, DVec3::from(camera.eye).extend(1.0))
}
