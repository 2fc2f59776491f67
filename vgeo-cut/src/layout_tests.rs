//! The shaders and the host agree on every buffer.

use std::mem::offset_of;

use naga::{Expression, Literal, front::wgsl::parse_str};
use vgeo_format::{
    TextureRole, Wrap,
    gpu::{ClusterHeader, Entry, Link, RootHeader},
};

use vgeo_gpu::shaders;

use crate::{
    instances::{self, GpuInstance},
    layout_check::assert_same_layout,
    materials::{self, GpuMaterial},
    pyramid::Shape,
    queues::{self, Counters},
    textures::{self, GpuTextureBinding},
    uniforms::{Camera, Selection},
    wgsl,
};

#[test]
fn structs_have_the_same_layout() {
    let [cut, drawn, pyramid] = [shaders::cut_entries().wgsl(), &wgsl::drawn(0), shaders::pyramid_build(false).wgsl()]
        .map(|source| parse_str(source).unwrap());
    assert_same_layout!(
        cut,
        "Selection",
        Selection {
            clip_from_eye,
            pyramid_clip_from_eye,
            eye_high,
            error_scale,
            eye_low,
            min_cosine,
            forward,
            min_depth,
            size,
            instance_count,
            culls_frustum,
            defers_occluded,
            stamp,
            span_capacity,
            cluster_capacity,
            blocks_start,
            queues,
            levels
        }
    );
    assert_same_layout!(cut, "Cut", Counters { draws, lengths, overflowed, stats }..);
    assert_same_layout!(drawn, "VgeoCut", Counters { draws }..);
    assert_same_layout!(drawn, "VgeoInstance", GpuInstance {
        axes as "x_axis", translation_low, stretch, flags, geometry, user_id, moved
    });
    assert_same_layout!(
        drawn,
        "VgeoCamera",
        Camera {
            clip_from_eye,
            previous_clip_from_eye,
            eye_from_clip,
            eye_high,
            side,
            eye_low,
            mirroring,
            size,
            jitter,
            instance_count,
            moved_count,
            blocks_start,
            atlas_texel_size,
            inverse_size
        }
    );
    assert_same_layout!(pyramid, "Shape", Shape { levels, size });
}

#[test]
fn constants_have_the_same_values() {
    let cut = [shaders::cut_instances(), shaders::cut_entries(), shaders::cut_clusters()].map(|shader| shader.wgsl());
    let modules: Vec<_> = cut.into_iter().chain([&*wgsl::drawn(0)]).map(|source| parse_str(source).unwrap()).collect();
    let constant = |name: &str| {
        let value_in = |module: &naga::Module| {
            let (_, constant) = module.constants.iter().find(|(_, constant)| constant.name.as_deref() == Some(name))?;
            match module.global_expressions[constant.init] {
                Expression::Literal(Literal::U32(value)) => Some(value as usize),
                Expression::Literal(Literal::F32(value)) => Some(value.to_bits() as usize),
                _ => None,
            }
        };
        modules.iter().find_map(value_in).expect(name)
    };
    for (name, bytes) in [
        ("ROOT_CENTER", offset_of!(RootHeader, center)),
        ("ROOT_ENTRIES", offset_of!(RootHeader, entries)),
        ("ROOT_HALF_SIZE", offset_of!(RootHeader, half_size)),
        ("ROOT_CHAIN", offset_of!(RootHeader, chain)),
        ("ROOT_WORDS", size_of::<RootHeader>()),
        ("ENTRY_ERROR", offset_of!(Entry, error)),
        ("ENTRY_ERROR", offset_of!(Link, error)),
        ("ENTRY_BLOCK", offset_of!(Entry, block)),
        ("ENTRY_OFFSET", offset_of!(Entry, offset)),
        ("ENTRY_COUNT", offset_of!(Entry, count)),
        ("ENTRY_CENTER", offset_of!(Entry, center)),
        ("ENTRY_IS_GROUP", offset_of!(Entry, is_group)),
        ("ENTRY_HALF_SIZE", offset_of!(Entry, half_size)),
        ("ENTRY_ERROR_ONWARD", offset_of!(Entry, error_onward)),
        ("ENTRY_WORDS", size_of::<Entry>()),
        ("LINK_PAGE", offset_of!(Link, page)),
        ("VGEO_CLUSTER_ORIGIN", offset_of!(ClusterHeader, origin)),
        ("VGEO_CLUSTER_SIZE", offset_of!(ClusterHeader, size)),
        ("VGEO_CLUSTER_SHAPE", offset_of!(ClusterHeader, shape)),
        ("VGEO_CLUSTER_DATA", offset_of!(ClusterHeader, data)),
        ("VGEO_CLUSTER_LINK", offset_of!(ClusterHeader, link)),
        ("VGEO_CLUSTER_LAYOUT", offset_of!(ClusterHeader, layout)),
        ("VGEO_CLUSTER_ATTRIBUTES", offset_of!(ClusterHeader, attributes)),
        ("VGEO_CLUSTER_UV_ORIGIN", offset_of!(ClusterHeader, uv_origin)),
        ("VGEO_CLUSTER_PAGE", offset_of!(ClusterHeader, page)),
        ("VGEO_CLUSTER_WORDS", size_of::<ClusterHeader>()),
        ("VGEO_EXTRAS_WORDS", size_of::<vgeo_format::gpu::ExtrasHeader>()),
        ("VGEO_BINDING_WORDS", size_of::<GpuTextureBinding>()),
        ("VGEO_BINDING_SIZE", offset_of!(GpuTextureBinding, size)),
        ("VGEO_BINDING_MEAN", offset_of!(GpuTextureBinding, mean)),
        ("VGEO_BINDING_FLAGS", offset_of!(GpuTextureBinding, flags)),
        ("VGEO_BINDING_TRANSFORM", offset_of!(GpuTextureBinding, transform)),
        ("VGEO_BINDING_FIRST_TILES", offset_of!(GpuTextureBinding, first_tiles)),
        ("VGEO_MATERIAL_BASE_COLOR", offset_of!(GpuMaterial, base_color)),
        ("VGEO_MATERIAL_ID", offset_of!(GpuMaterial, id)),
        ("VGEO_MATERIAL_FLAGS", offset_of!(GpuMaterial, flags)),
        ("VGEO_MATERIAL_ALPHA_CUTOFF", offset_of!(GpuMaterial, alpha_cutoff)),
        ("VGEO_MATERIAL_METALLIC", offset_of!(GpuMaterial, metallic)),
        ("VGEO_MATERIAL_ROUGHNESS", offset_of!(GpuMaterial, roughness)),
        ("VGEO_MATERIAL_EMISSIVE", offset_of!(GpuMaterial, emissive)),
        ("VGEO_MATERIAL_NORMAL_SCALE", offset_of!(GpuMaterial, normal_scale)),
        ("VGEO_MATERIAL_OCCLUSION_STRENGTH", offset_of!(GpuMaterial, occlusion_strength)),
        ("VGEO_MATERIAL_IOR", offset_of!(GpuMaterial, ior)),
        ("VGEO_MATERIAL_SPECULAR", offset_of!(GpuMaterial, specular)),
        ("VGEO_MATERIAL_SPECULAR_COLOR", offset_of!(GpuMaterial, specular_color)),
        ("VGEO_MATERIAL_CLEARCOAT", offset_of!(GpuMaterial, clearcoat)),
        ("VGEO_MATERIAL_CLEARCOAT_ROUGHNESS", offset_of!(GpuMaterial, clearcoat_roughness)),
        ("VGEO_MATERIAL_CLEARCOAT_NORMAL_SCALE", offset_of!(GpuMaterial, clearcoat_normal_scale)),
        ("VGEO_MATERIAL_TRANSMISSION", offset_of!(GpuMaterial, transmission)),
        ("VGEO_MATERIAL_TEXTURES", offset_of!(GpuMaterial, textures)),
    ] {
        assert_eq!(4 * constant(name), bytes, "{name}");
    }
    for (name, value) in [
        ("ROOT_SPANS", queues::ROOT_SPANS),
        ("PIECE_SPANS", queues::PIECE_SPANS),
        ("CLUSTER_SPANS", queues::CLUSTER_SPANS),
        ("DEFERRED_INSTANCES", queues::DEFERRED_INSTANCES),
        ("DEFERRED_GROUPS", queues::DEFERRED_GROUPS),
        ("DEFERRED_CLUSTERS", queues::DEFERRED_CLUSTERS),
        ("VGEO_HIDDEN", instances::HIDDEN as usize),
        ("VGEO_MIRRORED", instances::MIRRORED as usize),
        ("VGEO_DOUBLE_SIDED", materials::DOUBLE_SIDED as usize),
        ("VGEO_ALPHA_MASK", materials::ALPHA_MASK as usize),
        ("VGEO_ALPHA_BLEND", materials::ALPHA_BLEND as usize),
        ("VGEO_UNLIT", materials::UNLIT as usize),
        ("VGEO_SPECULAR_GLOSSINESS", materials::SPECULAR_GLOSSINESS as usize),
        ("VGEO_SOME_DOUBLE_SIDED", instances::SOME_DOUBLE_SIDED as usize),
        ("VGEO_FIRST_DOUBLE_SIDED", instances::FIRST_DOUBLE_SIDED as usize),
        ("VGEO_BINDING_SRGB", textures::SRGB as usize),
        ("VGEO_BINDING_NEAREST", textures::NEAREST as usize),
        ("VGEO_BINDING_SECOND_UV", textures::SECOND_UV as usize),
        ("VGEO_BINDING_TRANSFORMED", textures::TRANSFORMED as usize),
        ("VGEO_WRAP_SHIFT", textures::WRAP_SHIFT as usize),
        ("VGEO_TAIL_LEVEL_SHIFT", textures::TAIL_LEVEL_SHIFT as usize),
        ("VGEO_LAST_LEVEL_SHIFT", textures::LAST_LEVEL_SHIFT as usize),
        ("VGEO_TILE_TEXELS", vgeo_format::texture::TILE_TEXELS as usize),
        ("VGEO_BORDER_TEXELS", vgeo_format::texture::BORDER_TEXELS as usize),
        ("VGEO_CELL_TEXELS", vgeo_format::texture::CELL_TEXELS as usize),
        ("VGEO_ROLE_BASE_COLOR", TextureRole::BaseColor as usize),
        ("VGEO_ROLE_METALLIC_ROUGHNESS", TextureRole::MetallicRoughness as usize),
        ("VGEO_ROLE_NORMAL", TextureRole::Normal as usize),
        ("VGEO_ROLE_OCCLUSION", TextureRole::Occlusion as usize),
        ("VGEO_ROLE_EMISSIVE", TextureRole::Emissive as usize),
        ("VGEO_ROLE_SPECULAR", TextureRole::Specular as usize),
        ("VGEO_ROLE_SPECULAR_COLOR", TextureRole::SpecularColor as usize),
        ("VGEO_ROLE_CLEARCOAT", TextureRole::Clearcoat as usize),
        ("VGEO_ROLE_CLEARCOAT_ROUGHNESS", TextureRole::ClearcoatRoughness as usize),
        ("VGEO_ROLE_CLEARCOAT_NORMAL", TextureRole::ClearcoatNormal as usize),
        ("VGEO_ROLE_SPECULAR_GLOSSINESS", TextureRole::SpecularGlossiness as usize),
        ("VGEO_ROLE_TRANSMISSION", TextureRole::Transmission as usize),
        ("VGEO_TRANSMISSIVE", materials::TRANSMISSIVE as usize),
        ("VGEO_BINDING_COVERAGE_MIPS", textures::COVERAGE_MIPS as usize),
        ("VGEO_EXTENDED", materials::EXTENDED as usize),
        ("VGEO_STACK_SLOTS", textures::STACK_SLOTS as usize),
        ("VGEO_STACK_SHIFT", textures::STACK_SHIFT as usize),
        ("VGEO_SRGB_STACK_SHIFT", textures::SRGB_STACK_SHIFT as usize),
        ("VGEO_ROLES_SHIFT", materials::ROLES_SHIFT as usize),
        ("VGEO_WRAP_REPEAT", Wrap::Repeat as usize),
        ("VGEO_WRAP_CLAMP", Wrap::Clamp as usize),
        ("VGEO_ATLAS_COLUMNS", vgeo_residency::ATLAS_COLUMNS as usize),
        ("VGEO_PROVISIONAL_SCALE", vgeo_residency::Want::PROVISIONAL_SCALE.to_bits() as usize),
        ("VGEO_MAX_TRIANGLES", vgeo_format::MAX_CLUSTER_TRIANGLES),
        ("VGEO_MAX_VERTICES", vgeo_format::MAX_CLUSTER_VERTICES),
    ] {
        assert_eq!(constant(name), value, "{name}");
    }
}
