//! The materials of OBJ and PLY.

use glam::{Affine2, uvec2, vec2};
use vgeo_format::{AlphaMode, TextureRole, Wrap, texture::TextureKind};

use super::{pixels::Image, support::*};
use crate::support::{Scratch, load_all};

#[test]
fn factors_and_options_become_those_of_gltf() {
    let scratch = Scratch::new();
    scratch.write("a.png", flat_png([9, 99, 199]));
    let convert =
        |statements: &str| Scene::convert(&scratch, &square(&scratch, "a", statements)).manifest.materials.remove(0);
    let material = convert("Kd .6 .6 .6\nmap_Kd -o 0.25 0.5 -s 2 4 1 -clamp on a.png\nKe 4 2 0\nNs 30\nNi 1.45");
    assert_eq!((material.base_color, material.emissive, material.emissive_strength), ([1.0; 4], [1.0, 0.5, 0.0], 4.0));
    assert_eq!((material.roughness, material.ior, material.metallic, material.unlit), (0.5, 1.45, 0.0, false));
    let sampling = material.textures[&TextureRole::BaseColor].sampling;
    // With v up, (0.5, 0.25) goes to (1.25, 1.5).
    assert_eq!(Affine2::from_cols_array(&sampling.transform).transform_point2(vec2(0.5, 0.75)), vec2(1.25, -0.5));
    assert_eq!(sampling.wrap, [Wrap::Clamp; 2]);

    let material = convert("Pr 0.3\nNs 900\nPm 0.7\nPc 0.5\nPcr 0.1\nKe 0 0 0\nmap_Ke a.png\nNi 1");
    assert_eq!(
        [material.roughness, material.metallic, material.clearcoat, material.clearcoat_roughness],
        [0.3, 0.7, 0.5, 0.1]
    );
    assert_eq!((material.emissive, material.ior), ([1.0; 3], 1.5));
    assert_eq!(convert("Ns 900\nKs 0 0 0").roughness, 1.0);
}

#[test]
fn separate_maps_are_packed_into_gltfs_channels() {
    let scratch = Scratch::new();
    let color = Image::noise(uvec2(16, 8), 1);
    let grey = |size, value: fn(u32) -> u8| png(&Image::from_fn(size, |x, _| [value(x), value(x), value(x), 255]));
    scratch.write("color.png", png(&color));
    scratch.write("mask.png", grey(uvec2(16, 8), |x| 10 * x as u8));
    scratch.write("small.png", grey(uvec2(2, 1), |x| 160 * x as u8));
    let convert = |statements: &str| Scene::convert(&scratch, &square(&scratch, "a", statements));

    let scene = convert("map_Kd color.png\nmap_d mask.png\nmap_Pr mask.png\nmap_Pm small.png");
    let material = &scene.manifest.materials[0];
    assert_eq!((material.alpha_mode, material.metallic, material.roughness), (AlphaMode::Blend, 1.0, 1.0));
    let [red, green, blue, alpha] = color.at(7, 3);
    assert_eq!(scene.picture(0, TextureRole::BaseColor).at(7, 3), [red, green, blue, 70]);
    let packed = scene.picture(0, TextureRole::MetallicRoughness);
    assert_eq!([0, 7, 15].map(|x| packed.at(x, 2)), [[255, 0, 0, 255], [255, 70, 70, 255], [255, 150, 160, 255]]);

    let base_color = |statements| convert(statements).picture(0, TextureRole::BaseColor).at(7, 3);
    assert_eq!(base_color("map_d color.png"), [255, 255, 255, alpha]);
    assert_eq!(base_color("map_Kd color.png"), [red, green, blue, 255]);
    assert_eq!(base_color("map_Kd color.png\nmap_d gone.png"), [red, green, blue, 255]);
}

#[test]
fn a_bump_map_is_kept_only_if_it_holds_normals() {
    let scratch = Scratch::new();
    scratch.write("normals.png", flat_png([128, 128, 255]));
    scratch.write("heights.png", flat_png([90, 91, 90]));
    let scene = Scene::convert(&scratch, &square(&scratch, "a", "map_Bump -bm 0.5 normals.png"));
    assert_eq!((scene.manifest.textures[0].kind, scene.manifest.materials[0].normal_scale), (TextureKind::Normal, 0.5));
    let scene = Scene::convert(&scratch, &square(&scratch, "a", "bump heights.png"));
    scene.assert_lacks("heights.png", "height map");
    assert!(scene.manifest.materials[0].textures.is_empty());
}

#[test]
fn a_udim_set_becomes_a_material_for_each_tile() {
    let scratch = Scratch::new();
    let tiles = [(1001, [0, 0]), (1003, [2, 0]), (1012, [1, 1]), (1004, [3, 0])];
    let mut obj = String::from("mtllib a.mtl\nusemtl m\n");
    for (number, [u, v]) in tiles {
        if number != 1004 {
            scratch.write(&format!("Skin.{number}.png"), flat_png([(number - 1000) as u8; 3]));
        }
        obj += &format!("v {u} {v} 0\nv {u}.5 {v} 0\nv {u} {v}.5 0\nvt {u} {v}\nvt {u}.5 {v}\nvt {u} {v}.5\n");
        obj += "f -3/-3 -2/-2 -1/-1\n";
    }
    scratch.write("Skin.1020.png", flat_png([20; 3]));
    let model = scratch.write("a.obj", obj);
    for name in ["skin.<UDIM>.png", "Skin.1001.png"] {
        scratch.write("a.mtl", format!("newmtl m\nmap_Kd {name}"));
        let scene = Scene::convert(&scratch, &model);
        assert_eq!(scene.colors(), [Some([1; 3]), Some([3; 3]), Some([12; 3]), None]);
        assert_eq!(scene.report.textures.len(), 3);
        scene.assert_lacks("UDIM tile 1004", "no file");

        let loaded = load_all(&model).unwrap().remove(0);
        for (triangle, &slot) in loaded.mesh.triangles.iter().zip(&loaded.mesh.slots).take(3) {
            let sampling = scene.manifest.materials[usize::from(slot)].textures[&TextureRole::BaseColor].sampling;
            let in_image = |vertex: u32| {
                Affine2::from_cols_array(&sampling.transform).transform_point2(loaded.mesh.uvs[vertex as usize].into())
            };
            assert_eq!(triangle.map(in_image), [vec2(0.0, 1.0), vec2(0.5, 1.0), vec2(0.0, 0.5)]);
            assert_eq!(sampling.wrap, [Wrap::Clamp; 2]);
        }
    }
}

#[test]
fn a_ply_takes_each_faces_image_and_is_unlit_while_it_has_it() {
    let scratch = Scratch::new();
    scratch.write("Wall A.png", flat_png([1, 2, 3]));
    scratch.write("b.png", flat_png([4, 5, 6]));
    scratch.write("cut.png", &png(&Image::noise(uvec2(30, 30), 1))[..900]);
    let header = "ply\nformat ascii 1.0\ncomment TextureFile wall a.png\ncomment TextureFile b.png\n\
        comment TextureFile gone.png\ncomment TextureFile cut.png\n\
        element vertex 3\nproperty float x\nproperty float y\nproperty float z\nelement face 4\n\
        property list uchar int vertex_indices\nproperty list uchar float texcoord\nproperty int texnumber\nend_header\n";
    let faces: String = (0..4).map(|image| format!("3 0 1 2 6 0 0 1 0 0 1 {image}\n")).collect();
    let scene = Scene::convert(&scratch, &scratch.write("a.ply", format!("{header}0 0 0\n1 0 0\n0 1 0\n{faces}")));
    assert_eq!(scene.colors(), [Some([1, 2, 3]), Some([4, 5, 6]), None, None]);
    assert_eq!(
        Vec::from_iter(scene.manifest.materials.iter().map(|material| material.unlit)),
        [true, true, false, false]
    );
}

#[test]
fn a_mesh_without_uvs_converts_no_image() {
    let scratch = Scratch::new();
    scratch.write("a.png", flat_png([1; 3]));
    scratch.write("a.mtl", "newmtl m\nmap_Kd a.png");
    let model = scratch.write("a.obj", "mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3");
    let scene = Scene::convert(&scratch, &model);
    assert_eq!((scene.colors(), scene.report.textures.len()), (vec![None], 0));
}
