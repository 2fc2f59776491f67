//! The shaders and the host agree on every buffer.

#[path = "../../vgeo-cut/src/layout_check.rs"]
mod layout_check;

use self::layout_check::assert_same_layout;
use crate::{pick::PickRecord, present::HostUniform, raster::TileCounters, shading::LookUniform, wgsl::Program};

#[test]
fn structs_have_the_same_layout() {
    let module = |program: Program| naga::front::wgsl::parse_str(&program.source()).unwrap();
    let [raster, shade, pick, present] =
        [Program::Compute32, Program::Shade, Program::Pick, Program::Present].map(module);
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
            turn,
            has_motion,
            colors,
            tints_mirrored
        }
    );
    assert_same_layout!(pick, "Pick", PickRecord { position, is_hit, normal, user_id, pixel, material_id });
    assert_same_layout!(present, "Host", HostUniform { clip_from_eye, origin, is_linear });
}
