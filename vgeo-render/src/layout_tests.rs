//! The shaders and the host agree on every buffer.

#[path = "../../vgeo-cut/src/layout_check.rs"]
mod layout_check;

use vgeo_gpu::shaders;

use self::layout_check::assert_same_layout;
use crate::{
    environment::Filter,
    frame::LookUniform,
    pick::PickRecord,
    post::Blend,
    present::HostUniform,
    visibility::{BinCounters, TileCounters},
};

#[test]
fn structs_have_the_same_layout() {
    let [filter, raster, shade, pick, taa, present] = [
        shaders::environment_prefilter(false),
        shaders::raster_small(false, true),
        shaders::shading_lighting(false, true),
        shaders::surface_pick(),
        shaders::post_taa(false),
        shaders::post_present(),
    ]
    .map(|shader| naga::front::wgsl::parse_str(shader.wgsl()).unwrap());
    assert_same_layout!(filter, "Filter", Filter { roughness, samples });
    assert_same_layout!(raster, "Bins", BinCounters { lengths, capacity, dithers }..);
    assert_same_layout!(taa, "Blend", Blend { share, is_still, is_shown });
    assert_same_layout!(raster, "Tiles", TileCounters { lengths, spilled, capacity }..);
    assert_same_layout!(
        shade,
        "Look",
        LookUniform {
            cascade_from_eye,
            cascade_texels,
            has_shadows,
            toward_sun,
            has_occlusion,
            pixel_size,
            tau,
            haze,
            exposure,
            noise_offset,
            has_motion,
            colors,
            tints_mirrored,
            background,
            parallel_ray,
            shows_backdrop,
            environment_scale,
            is_hdr
        }
    );
    assert_same_layout!(pick, "Pick", PickRecord { position, is_hit, normal, user_id, pixel, material_id, slot });
    assert_same_layout!(present, "Host", HostUniform { clip_from_eye, origin, is_linear, is_picture_linear });
}
