//! A model with what the corpus lacks.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::json;

/// A one-sided card, a mirrored copy, and a copy that faces away. Its base colour is a factor, times vertex colours, times
/// unfiltered texels that its second UV set places.
pub fn write_cards(folder: &Path) -> PathBuf {
    #[rustfmt::skip]
    let vertices: [[f32; 10]; 4] = [
        // Position, colour, and two UV sets.
        [0.1, 0.0, 0.0,  1.0, 0.1, 0.1,  0.0, 1.0,  -1.0, 0.5],
        [1.0, 0.0, 0.0,  0.1, 1.0, 0.1,  1.0, 1.0,  1.0, 1.5],
        [0.1, 1.0, 0.0,  0.1, 0.1, 1.0,  0.0, 0.0,  -0.5, -1.0],
        [1.0, 1.0, 0.0,  1.0, 1.0, 1.0,  1.0, 0.0,  1.5, 0.0],
    ];
    let bytes: Vec<_> =
        [0, 1, 2, 2, 1, 3].iter().flat_map(|&index| vertices[index]).flat_map(f32::to_le_bytes).collect();
    fs::write(folder.join("cards.bin"), &bytes).unwrap();
    let texel = |x: u32, y: u32| image::Rgb([255 - 50 * x as u8, 90 + 70 * y as u8, if x == y { 60 } else { 255 }]);
    image::RgbImage::from_fn(4, 3, texel).save(folder.join("cards.png")).unwrap();

    let accessor = |offset: u32, kind: &str| json!({"bufferView": 0, "byteOffset": 4 * offset, "componentType": 5126, "count": 6, "type": kind});
    let gltf = json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0, 1, 2]}],
        "nodes": [
            {"mesh": 0},
            {"mesh": 0, "scale": [-1, 1, 1]},
            {"mesh": 0, "rotation": [0, 1, 0, 0], "translation": [2.1, 0, 0]},
        ],
        "meshes": [{"primitives": [
            {"attributes": {"POSITION": 0, "COLOR_0": 1, "TEXCOORD_0": 2, "TEXCOORD_1": 3}, "material": 0},
        ]}],
        "materials": [{"pbrMetallicRoughness": {
            "baseColorFactor": [0.9, 0.7, 1, 1],
            "baseColorTexture": {"index": 0, "texCoord": 1},
            // This keeps the first set in use.
            "metallicRoughnessTexture": {"index": 0},
        }}],
        "textures": [{"source": 0, "sampler": 0}],
        // Nearest, mirrored in u, and repeated in v.
        "samplers": [{"magFilter": 9728, "wrapS": 33648, "wrapT": 10497}],
        "images": [{"uri": "cards.png"}],
        "accessors": [accessor(0, "VEC3"), accessor(3, "VEC3"), accessor(6, "VEC2"), accessor(8, "VEC2")],
        "bufferViews": [{"buffer": 0, "byteLength": bytes.len(), "byteStride": 40}],
        "buffers": [{"uri": "cards.bin", "byteLength": bytes.len()}],
    });
    let path = folder.join("cards.gltf");
    fs::write(&path, gltf.to_string()).unwrap();
    path
}
