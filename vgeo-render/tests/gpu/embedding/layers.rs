//! Presenting masks and translucent layers among the host's own geometry.

use vgeo_render::{
    glam::{camera::rh::proj::directx, *},
    wgpu::{CompareFunction, TextureFormat},
    *,
};

use crate::{
    blending::{LIT_CASES, crossing_props, glass, lit_card},
    image::*,
    props::*,
    stage::*,
};

const SIZE: UVec2 = uvec2(96, 72);
const ORIGIN: UVec2 = uvec2(7, 3);
const WALL_COLOR: DVec3 = dvec3(0.6, 0.3, 0.1);

/// Presents over a wall of the host's, `wall` units from the eye. Gives the view's colours, and its distances.
fn present_over_wall(stage: &mut Stage, view: &View, format: TextureFormat, wall: f64) -> (Vec<[u8; 4]>, Vec<f32>) {
    let size = SIZE + ORIGIN;
    let clip_from_view = directx::perspective(50f32.to_radians(), 96.0 / 72.0, 0.5, 50.0);
    let [color, depth] = [format, TextureFormat::Depth32Float].map(|format| stage.attachment(size, format));
    let stored = if format.is_srgb() { WALL_COLOR.extend(1.0) } else { stored_value(encoded(WALL_COLOR.extend(1.0))) };
    let clear_color = wgpu::LoadOp::Clear(wgpu::Color { r: stored.x, g: stored.y, b: stored.z, a: 1.0 });
    let clear_depth = wgpu::LoadOp::Clear(clip_from_view.project_point3(wall as f32 * Vec3::NEG_Z).z);

    let mut encoder = stage.record(view);
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &color,
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations { load: clear_color, ..Default::default() },
        })],
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: &depth,
            depth_ops: Some(wgpu::Operations { load: clear_depth, ..Default::default() }),
            stencil_ops: None,
        }),
        ..Default::default()
    });
    let host_depth = HostDepth { view: &depth, clip_from_view, compare: CompareFunction::Less };
    let to = Attachment { depth: Some(host_depth), origin: ORIGIN, ..(&color).into() };
    stage.runtime.present(&mut encoder, &stage.target, to).unwrap();
    stage.submit(encoder);

    let [colors, depths] = [color, depth].map(|attachment| {
        let texels = stage.runtime.read_texture(attachment.texture()).unwrap();
        pixels(SIZE).map(|pixel| texels[(pixel + ORIGIN).dot(uvec2(1, size.x)) as usize]).collect::<Vec<_>>()
    });
    let distance = |depth| -clip_from_view.inverse().project_point3(f32::from_le_bytes(depth) * Vec3::Z).z;
    (colors, depths.into_iter().map(distance).collect())
}

#[test]
fn the_hosts_wall_stands_in_front_of_between_and_behind_the_layers() {
    let (props, view) = (crossing_props(), front_view(3.5, SIZE));
    let (mut stage, caster) = (Stage::with_props(&props), RayCaster::new(&props));
    stage.settle(&view);
    for wall in [1.0, 3.3, 3.7, 9.0] {
        let expected = |pixel| {
            let mut fragments = caster.fragments(&view, pixel);
            fragments.retain(|fragment| fragment.seen.distance < wall);
            let opaque = fragments.last().filter(|fragment| fragment.color.w > 0.999);
            let color = composite(fragments.iter().map(|fragment| fragment.color), WALL_COLOR);
            (encoded(color.extend(1.0)), opaque.map_or(wall, |fragment| fragment.seen.distance) as f32)
        };
        let (expected_colors, expected_depths): (Vec<_>, Vec<_>) = pixels(SIZE).map(expected).unzip();
        // An attachment that blends encoded values can only come close.
        for (format, tolerance) in [(TextureFormat::Rgba8UnormSrgb, 4), (TextureFormat::Rgba8Unorm, 24)] {
            let (colors, depths) = present_over_wall(&mut stage, &view, format, wall);
            let wrong_colors = differing_pixels(&colors, &expected_colors, tolerance);
            let wrong_depths = crate::reference::differing(&depths, &expected_depths, 2e-3);
            assert!(wrong_colors < 25 && wrong_depths < 50, "{format:?} at {wall}: {wrong_colors}, {wrong_depths}");
        }
    }
}

#[test]
fn glass_tints_the_hosts_wall() {
    let tint = vec3(0.9, 0.5, 0.2);
    let pane = Prop::quad(SourceMaterial { specular: 0.0, ..glass(tint) }, posed(9.0, DVec3::ZERO, DVec3::ZERO));
    let (mut stage, view) = (Stage::with_props(&[pane]), front_view(3.0, SIZE));
    stage.settle(&view);
    let expected = vec![encoded((WALL_COLOR * tint.as_dvec3()).extend(1.0)); SIZE.element_product() as usize];
    for (format, tolerance) in [(TextureFormat::Rgba8UnormSrgb, 2), (TextureFormat::Rgba8Unorm, 10)] {
        let (colors, depths) = present_over_wall(&mut stage, &view, format, 5.0);
        assert_eq!(differing_pixels(&colors, &expected, tolerance), 0, "{format:?}: {:?}", colors[0]);
        assert!(depths.iter().all(|depth| (depth - 5.0).abs() < 1e-3));
    }
}

#[test]
fn a_lit_layer_over_the_hosts_wall_is_tone_mapped_as_if_it_were_opaque() {
    let view = front_view(3.0, SIZE);
    for (alpha, exposure) in LIT_CASES {
        let (mut stage, color) = lit_card(alpha, exposure, &view);
        let expected = vec![encoded(WALL_COLOR.lerp(color, alpha.into()).extend(1.0)); SIZE.element_product() as usize];
        let (colors, _) = present_over_wall(&mut stage, &view, TextureFormat::Rgba8UnormSrgb, 5.0);
        assert_eq!(differing_pixels(&colors, &expected, 2), 0, "{alpha}: {:?}, not {:?}", colors[0], expected[0]);
    }
}
