//! glTF's materials, samplers and embedded images.

use glam::{Affine2, Vec2, uvec2, vec2};
use serde_json::{Value, json};
use vgeo_build::{Mesh, convert::ConvertOptions};
use vgeo_format::{Filter, Material, SpecularGlossiness, TextureRole, Wrap, texture::TextureKind};

use super::{pixels::Image, support::*};
use crate::{
    support::{Scratch, load},
    writers::{F32, Gltf},
};

/// Half of this triangle's image is used.
const UVS: [[f32; 2]; 3] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];

/// A triangle for each material. Texture 0 is `image`, in the buffer.
fn triangles(materials: &[Value], image: &[u8]) -> Gltf {
    let mut gltf = Gltf::new();
    let positions = UVS.map(|[u, v]| [u, v, 0.0]).into();
    let mut primitive = gltf.primitive(&Mesh { positions, triangles: vec![[0, 1, 2]], ..Mesh::default() });
    for set in 0..3 {
        primitive["attributes"][format!("TEXCOORD_{set}")] = gltf.accessor("VEC2", F32, &UVS).into();
    }
    for material in materials {
        primitive["material"] = gltf.push("materials", material.clone()).into();
        gltf.place(std::slice::from_ref(&primitive));
    }
    gltf.json["images"] = json!([{"bufferView": gltf.view(image), "name": "C:\\art\\oak"}]);
    gltf.json["textures"] = json!([{"source": 0, "sampler": 0}]);
    gltf
}

fn convert(scratch: &Scratch, gltf: &Gltf) -> Scene {
    Scene::convert(scratch, &scratch.write("a.glb", gltf.glb()))
}

#[test]
fn every_factor_is_kept_and_an_absent_or_invalid_one_has_gltfs_default() {
    let full = json!({
        "name": "a",
        "pbrMetallicRoughness": {"metallicFactor": 0.25, "roughnessFactor": 0.5},
        "emissiveFactor": [0.125, 0.25, 0.5],
        "normalTexture": {"index": 0, "scale": -2},
        "occlusionTexture": {"index": 0, "strength": 0.75},
        "extensions": {
            "KHR_materials_unlit": {},
            "KHR_materials_emissive_strength": {"emissiveStrength": 16},
            "KHR_materials_ior": {"ior": 1.25},
            "KHR_materials_specular": {"specularFactor": 0.5, "specularColorFactor": [2, 1, 0]},
            "KHR_materials_clearcoat":
                {"clearcoatFactor": 1, "clearcoatRoughnessFactor": 0.25, "clearcoatNormalTexture": {"index": 0, "scale": 3}},
            "KHR_materials_transmission": {"transmissionFactor": 0.5},
        },
    });
    let gloss = json!({"diffuseFactor": [0.5, 0.5, 0.5, 1], "specularFactor": [0, 0.5, 1], "glossinessFactor": 0.25});
    let gloss = json!({"name": "b", "extensions": {"KHR_materials_pbrSpecularGlossiness": gloss}});
    let invalid = json!({"name": "c", "emissiveFactor": "red", "extensions": {"KHR_materials_ior": {"ior": []}}});
    let scratch = Scratch::new();
    let source = scratch.write("a.glb", triangles(&[full, gloss, invalid], &flat_png([128, 128, 255])).glb());
    let scene = Scene::with(&scratch, &source, &ConvertOptions { textures: false, ..Default::default() });
    assert!(scene.manifest.textures.is_empty() && scene.report.image_failures.is_empty());
    let found = scene.manifest.materials;
    let full = Material {
        name: "a".into(),
        unlit: true,
        metallic: 0.25,
        roughness: 0.5,
        emissive: [0.125, 0.25, 0.5],
        emissive_strength: 16.0,
        normal_scale: -2.0,
        occlusion_strength: 0.75,
        ior: 1.25,
        specular: 0.5,
        specular_color: [2.0, 1.0, 0.0],
        clearcoat: 1.0,
        clearcoat_roughness: 0.25,
        clearcoat_normal_scale: 3.0,
        transmission: 0.5,
        images: ["normal", "occlusion"].map(|role| (role.into(), "a.glb#/images/0".into())).into(),
        ..Material::default()
    };
    let specular_glossiness = Some(SpecularGlossiness { specular: [0.0, 0.5, 1.0], glossiness: 0.25 });
    let gloss =
        Material { name: "b".into(), base_color: [0.5, 0.5, 0.5, 1.0], specular_glossiness, ..Material::default() };
    assert_eq!(found, [full, gloss, Material { name: "c".into(), metallic: 1.0, ..Material::default() }]);
}

#[test]
fn an_image_is_stored_once_for_each_kind_with_the_channels_that_are_read() {
    let texture = json!({"index": 0});
    let pbr = json!({"baseColorTexture": texture});
    let masked = json!({"pbrMetallicRoughness": pbr, "alphaMode": "MASK", "occlusionTexture": texture});
    let specular = json!({"KHR_materials_specular": {"specularTexture": texture}});
    let opaque = json!({"pbrMetallicRoughness": pbr, "normalTexture": texture, "extensions": specular});
    let image = Image::from_fn(uvec2(2, 1), |x, _| if x == 0 { [255, 20, 200, 0] } else { [0, 20, 200, 200] });
    let scratch = Scratch::new();
    let scene = convert(&scratch, &triangles(&[masked, opaque], &png(&image)));
    let textures = &scene.manifest.textures;
    assert_eq!(
        Vec::from_iter(textures.iter().map(|texture| texture.kind)),
        [TextureKind::Color, TextureKind::Data, TextureKind::Color, TextureKind::Normal]
    );
    assert_eq!(textures[0].name, "oak");
    assert_eq!(scene.picture(1, TextureRole::Specular).texels, [[255, 255, 255, 0], [0, 255, 255, 200]]);
    // The opaque material shows the colour under alpha 0, and the masked one does not.
    assert_eq!([textures[0].mean, textures[2].mean], [[0, 20, 200, 128], [188, 20, 200, 255]]);

    let gloss = json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": {"specularGlossinessTexture": texture}}});
    assert_eq!(convert(&scratch, &triangles(&[gloss], &png(&image))).manifest.textures[0].mean, [188, 20, 200, 100]);
}

#[test]
fn samplers_are_kept_and_an_unfiltered_image_is_exact() {
    let image = Image::photo(uvec2(400, 400), 1);
    let mut gltf = triangles(&[json!({"emissiveTexture": {"index": 0}})], &png(&image));
    gltf.json["samplers"] = json!([{"wrapS": 33071, "wrapT": 33648, "magFilter": 9728, "minFilter": 9987}, "invalid"]);
    let scratch = Scratch::new();
    let scene = convert(&scratch, &gltf);
    let sampling = scene.manifest.materials[0].textures[&TextureRole::Emissive].sampling;
    assert_eq!(
        (sampling.wrap, sampling.mag_filter, sampling.min_filter),
        ([Wrap::Clamp, Wrap::Mirror], Filter::Nearest, Filter::Linear)
    );
    let found = scene.picture(0, TextureRole::Emissive);
    assert!((0..100).all(|x| found.at(x, 50)[..3] == image.at(x, 50)[..3]));
    assert_eq!(found.at(300, 300), [0; 4], "the triangle does not reach this tile");
}

#[test]
fn each_texture_lands_where_its_own_transform_and_uv_set_put_it() {
    let texture = |set: u32, offset: [f32; 2], rotation: f32, scale: [f32; 2]| {
        let transform = json!({"offset": offset, "rotation": rotation, "scale": scale});
        let expected = move |uv: Vec2| {
            let (scaled, (sin, cos)) = (uv * Vec2::from(scale), rotation.sin_cos());
            vec2(cos * scaled.x + sin * scaled.y, cos * scaled.y - sin * scaled.x) + Vec2::from(offset)
        };
        (json!({"index": 0, "texCoord": set, "extensions": {"KHR_texture_transform": transform}}), expected)
    };
    for first_scale in [[2.0, -3.0], [0.0, 1.0]] {
        let color = texture(1, [0.5, 0.25], 0.4, first_scale);
        let (normal, emissive) = (texture(1, [0.0, 1.0], -1.0, [4.0, 4.0]), texture(0, [3.0, 0.0], 2.0, [1.0, 5.0]));
        let material = json!({
            "pbrMetallicRoughness": {"baseColorTexture": color.0},
            "normalTexture": normal.0,
            "emissiveTexture": emissive.0,
            "occlusionTexture": {"index": 0, "texCoord": 2},
        });
        let gltf = triangles(&[material], &flat_png([128, 128, 255]));
        let (scratch, stored_uvs) = (Scratch::new(), load("a.glb", gltf.glb()).mesh.uvs);
        let scene = convert(&scratch, &gltf);
        let textures = &scene.manifest.materials[0].textures;
        for (role, uv_set, expected) in [
            (TextureRole::BaseColor, 0, color.1),
            (TextureRole::Normal, 0, normal.1),
            (TextureRole::Emissive, 1, emissive.1),
        ] {
            let sampling = textures[&role].sampling;
            assert_eq!(sampling.uv_set, uv_set);
            for (source, stored) in UVS.iter().zip(if uv_set == 0 { &stored_uvs[..] } else { &UVS }) {
                let found = Affine2::from_cols_array(&sampling.transform).transform_point2((*stored).into());
                assert!(found.abs_diff_eq(expected((*source).into()), 1e-5), "{role:?}");
            }
        }
        assert_eq!(stored_uvs == UVS, first_scale[0] == 0.0);
        assert!(textures.len() == 3 && scene.report.notes[0].contains("TEXCOORD_2"));
    }
}

#[test]
fn images_come_from_data_uris_escaped_names_and_extensions() {
    let scratch = Scratch::new();
    scratch.write("my oak.png", flat_png([2; 3]));
    scratch.write("100%25.png", flat_png([3; 3]));
    let material = |index: u32| json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": index}}});
    let mut gltf = triangles(&[0, 1, 2, 3, 9].map(material), &[]);
    let escaped: String = flat_png([1; 3]).iter().map(|byte| format!("%{byte:02x}")).collect();
    let uris = [&format!("data:image/png,{escaped}"), "my%20oak.png", "100%25.png", "gone.png"];
    gltf.json["images"] = uris.map(|uri| json!({"uri": uri})).into_iter().collect();
    let extension = |source: u32| json!({"EXT_texture_webp": {"source": source}});
    gltf.json["textures"] = json!([{"source": 0}, {"extensions": extension(1)}, {"source": 2, "extensions": extension(0)}, {"source": 3, "extensions": extension(1)}]);
    let scene = convert(&scratch, &gltf);
    assert_eq!(scene.colors(), [Some([1; 3]), Some([2; 3]), Some([3; 3]), Some([2; 3]), None]);
    scene.assert_lacks("texture 9", "no such texture");
}
