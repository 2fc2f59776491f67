//! A scene with a mask and a blended surface, whose picture is known exactly.
//!
//! Three squares fill the view. At the back is a blue wall. Before it is a green sheet, whose mask cuts its right half
//! away. In front, over the top half only, is a red pane of 25% opacity.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::ensure;
use serde_json::json;

/// The URL parameters that give the picture which [`check`] expects.
pub const VIEW: &str = "eye=0,0,1&at=0,0,0&fov=90&colors=base-color";
/// The sRGB colours of the picture's quarters, by row. Blending is linear: 25% is 137 in sRGB, and 75% is 225.
const QUARTERS: [[[u8; 3]; 2]; 2] = [[[137, 225, 0], [137, 0, 225]], [[0, 255, 0], [0, 0, 255]]];
/// Pixels this close to a border between quarters may show either side.
const BORDER_PX: usize = 2;
const MASK_TEXELS: usize = 128;

/// Writes the scene into `folder` as glTF, and returns its path.
pub fn write(folder: &Path) -> anyhow::Result<PathBuf> {
    let mut image = png::Encoder::new(File::create(folder.join("mask.png"))?, MASK_TEXELS as u32, 1);
    image.set_color(png::ColorType::Rgba);
    let texels = [255, 0].map(|alpha| [0, 255, 0, alpha].repeat(MASK_TEXELS / 2));
    image.write_header()?.write_image_data(&texels.concat())?;

    let uvs = [[0f32, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]];
    let positions = uvs.map(|[u, v]| [4.0 * u - 2.0, 4.0 * v - 2.0, 0.0]);
    let numbers = positions.as_flattened().iter().chain(uvs.as_flattened());
    fs::write(folder.join("square.bin"), numbers.flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>())?;

    let accessor = |kind, offset| json!({ "bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": 4, "type": kind });
    let strip = |material| json!({ "attributes": { "POSITION": 0, "TEXCOORD_0": 1 }, "mode": 5, "material": material });
    let meshes = [0, 1, 2].map(|material| json!({ "primitives": [strip(material)] }));
    let gltf = json!({
        "asset": { "version": "2.0" },
        "buffers": [{ "uri": "square.bin", "byteLength": 80 }],
        "bufferViews": [{ "buffer": 0, "byteLength": 80 }],
        "accessors": [accessor("VEC3", 0), accessor("VEC2", 48)],
        "images": [{ "uri": "mask.png" }],
        "textures": [{ "source": 0 }],
        "materials": [
            { "pbrMetallicRoughness": { "baseColorFactor": [0, 0, 1, 1] } },
            { "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } }, "alphaMode": "MASK" },
            { "pbrMetallicRoughness": { "baseColorFactor": [1, 0, 0, 0.25] }, "alphaMode": "BLEND" },
        ],
        "meshes": meshes,
        "nodes": [{ "mesh": 0, "translation": [0, 0, -0.2] }, { "mesh": 1 }, { "mesh": 2, "translation": [0, 2, 0.2] }],
    });
    let path = folder.join("alpha.gltf");
    fs::write(&path, gltf.to_string())?;
    Ok(path)
}

/// Checks every pixel that is clear of the borders.
pub fn check(picture: &[[u8; 3]], size: [u32; 2]) -> anyhow::Result<()> {
    let [width, height] = size.map(|side| side as usize);
    for (index, found) in picture.iter().enumerate() {
        let (x, y) = (index % width, index / width);
        if x.abs_diff(width / 2) > BORDER_PX && y.abs_diff(height / 2) > BORDER_PX {
            let expected = QUARTERS[2 * y / height][2 * x / width];
            let is_close = found.iter().zip(expected).all(|(found, expected)| found.abs_diff(expected) <= 2);
            ensure!(is_close, "pixel {x}, {y} is {found:?}, not {expected:?}");
        }
    }
    Ok(())
}
