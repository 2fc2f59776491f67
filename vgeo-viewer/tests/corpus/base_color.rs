//! Every model's base colour, against the oracle's.

use std::fs;

use glam::DVec3;
use vgeo_render::format::{AlphaMode, Material};

use self::Fault::{AlwaysDoubleSided, BlendAsMask, FactorAsSrgb, Ignored};
use crate::{
    camera::Camera,
    comparison::{ENLARGEMENT, Errors},
    generated,
    model::{Model, corpus},
    oracle::{Oracle, Slot},
    picture::Picture,
};

const FLAGS: &str = "--no-taa --colors base-color --background transparent";
const PIXELS: f64 = 30_000.0;
const FRONT: DVec3 = DVec3::new(0.25, 0.3, 1.0);
const BEHIND: DVec3 = DVec3::new(-0.3, -0.2, -1.0);

/// Something that a renderer could get wrong, done to the model instead.
#[derive(Clone, Copy, Debug)]
enum Fault {
    /// This glTF property is ignored.
    Ignored(&'static str),
    AlwaysDoubleSided,
    BlendAsMask,
    FactorAsSrgb,
}

impl Fault {
    fn draw(self, model: &Model, camera: Camera) -> Picture {
        let edit: fn(&mut Material) = match self {
            Ignored(property) => return model.without(property).draw(camera, FLAGS),
            AlwaysDoubleSided => |material| material.double_sided = true,
            BlendAsMask => |material| {
                if material.alpha_mode == AlphaMode::Blend {
                    material.alpha_mode = AlphaMode::Mask;
                }
            },
            FactorAsSrgb => |material| material.base_color = material.base_color.map(|channel| channel.powf(2.2)),
        };
        model.draw_with_materials(camera, FLAGS, edit)
    }
}

/// The model must match the oracle from each side, and with each fault it must not.
fn check(model: &Model, sides: &[(DVec3, &[Fault])]) {
    let oracle = Oracle::new(&model.gltf, Slot::BaseColor);
    for &(toward_eye, faults) in sides {
        let camera = Camera::framing(oracle.bounds, toward_eye, PIXELS);
        let (truth, large) = (oracle.draw(camera), camera.enlarged(ENLARGEMENT));
        let errors = Errors::new(&model.draw(large, FLAGS).reduced_to(camera), &truth);
        assert!(errors.are_small(), "from {toward_eye}: {errors:?}");
        for fault in faults {
            let errors = Errors::new(&fault.draw(model, large).reduced_to(camera), &truth);
            assert!(!errors.are_small(), "{fault:?} goes unnoticed: {errors:?}");
        }
    }
}

macro_rules! models {
    ($($test:ident: $name:literal, $($side:ident [$($fault:expr),*]),*;)*) => {
        const NAMES: &[&str] = &[$($name),*];
        $(
            #[test]
            fn $test() {
                let Some(model) = Model::open($name) else { return };
                check(&model, &[$(($side, &[$($fault),*])),*]);
            }
        )*
    };
}

models! {
    alpha_blend_mode: "AlphaBlendModeTest", FRONT [BlendAsMask, Ignored("alphaCutoff")];
    emissive_strength: "EmissiveStrengthTest", FRONT [];
    glass_vase_flowers: "GlassVaseFlowers", FRONT [Ignored("alphaMode")];
    metal_rough_spheres: "MetalRoughSpheresNoTextures", FRONT [];
    multi_uv: "MultiUVTest", FRONT [];
    normal_tangent_mirror: "NormalTangentMirrorTest", FRONT [];
    texture_coordinate: "TextureCoordinateTest", FRONT [Ignored("baseColorTexture")], BEHIND [];
    texture_encoding: "TextureEncodingTest", FRONT [];
    texture_linear_interpolation: "TextureLinearInterpolationTest", FRONT [];
    texture_settings: "TextureSettingsTest",
        FRONT [Ignored("wrapS"), Ignored("wrapT"), AlwaysDoubleSided, Ignored("doubleSided")];
    texture_transform: "TextureTransformTest", FRONT [Ignored("KHR_texture_transform")];
    texture_transform_multi: "TextureTransformMultiTest", FRONT [];
    unlit: "UnlitTest", FRONT [FactorAsSrgb];
}

#[test]
fn no_model_is_left_out() {
    let Some(corpus) = corpus() else { return };
    for entry in fs::read_dir(corpus).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir()) {
        assert!(NAMES.iter().any(|name| entry.file_name() == *name), "{:?} has no test", entry.file_name());
    }
}

#[test]
fn vertex_colors_nearest_texels_and_mirrored_nodes() {
    let faults = ["texCoord", "COLOR_0", "magFilter"].map(Ignored);
    check(&Model::new(generated::write_cards), &[(FRONT, &faults), (BEHIND, &[])]);
}
