//! Presenting into the host's attachments: split screens, formats, and its depth buffer.

use vgeo_render::{
    glam::{camera::rh::proj::directx, *},
    wgpu::{CompareFunction, TextureFormat, TextureUsages},
    *,
};

use super::frames::view_from;
use crate::{
    oracle::World,
    stage::{ROCK, Stage, pixels},
};

fn shaded_rock(view: &View) -> Stage {
    let mut stage = Stage { look: Some(Look::default()), ..Stage::new() };
    stage.place(&ROCK, &[DAffine3::IDENTITY]);
    stage.settle(view);
    stage
}

#[test]
fn a_split_screen_has_each_view_in_its_place() {
    let views = [view_from(3.0 * DVec3::Z), View { size: uvec2(51, 37), ..view_from(dvec3(2.0, 2.0, 0.0)) }];
    let (origins, size) = ([UVec2::ZERO, uvec2(99, 20)], uvec2(150, 72));
    let mut stage = shaded_rock(&views[0]);
    let mut second = Target::new(&stage.runtime);
    for format in [TextureFormat::Rgba8Unorm, TextureFormat::Bgra8UnormSrgb] {
        let screen = stage.attachment(size, format);
        let mut encoder = stage.device.create_command_encoder(&Default::default());
        stage.runtime.begin_frame();
        for (index, target) in [&mut stage.target, &mut second].into_iter().enumerate() {
            stage.runtime.draw(&mut encoder, target, &views[index], &Look::default()).unwrap();
            stage
                .runtime
                .present(&mut encoder, target, Attachment { origin: origins[index], ..(&screen).into() })
                .unwrap();
        }
        stage.runtime.end_frame(&mut encoder);
        stage.submit(encoder);

        let mut expected = vec![[0; 4]; size.element_product() as usize];
        for (index, target) in [&stage.target, &second].into_iter().enumerate() {
            for (pixel, mut color) in pixels(views[index].size).zip(target.read_picture(&stage.runtime).unwrap()) {
                if format == TextureFormat::Bgra8UnormSrgb {
                    color.swap(0, 2);
                }
                expected[(pixel + origins[index]).dot(uvec2(1, size.x)) as usize] = color;
            }
        }
        let drawn = stage.runtime.read_texture(screen.texture()).unwrap();
        assert!(
            drawn.as_flattened().iter().zip(expected.as_flattened()).all(|(a, b)| a.abs_diff(*b) <= 1),
            "{format:?}"
        );
    }
}

#[test]
fn the_hosts_depth_hides_and_is_written_in_its_own_convention() {
    const WALL: f32 = 2.35;
    let view = View { tau: 0.05, ..view_from(dvec3(1.0, 2.0, 2.0)) };
    let (mut stage, world) = (shaded_rock(&view), World::new([(&ROCK.mesh, DAffine3::IDENTITY)]));
    let (fov, aspect) = (50f32.to_radians(), 96.0 / 72.0);
    for (near, clip_from_view, compare) in [
        (0.5, directx::perspective(fov, aspect, 0.5, 50.0), CompareFunction::Less),
        (0.5, directx::perspective_infinite_reverse(fov, aspect, 0.5), CompareFunction::GreaterEqual),
        (2.1, directx::perspective(fov, aspect, 2.1, 50.0), CompareFunction::Less),
    ] {
        // The host has drawn a wall across the picture, through the rock.
        let [color, depth] =
            [TextureFormat::Rgba8Unorm, TextureFormat::Depth32Float].map(|format| stage.attachment(view.size, format));
        let wall = clip_from_view.project_point3(WALL * Vec3::NEG_Z).z;
        let mut encoder = stage.record(&view);
        let depth_ops = Some(wgpu::Operations { load: wgpu::LoadOp::Clear(wall), ..Default::default() });
        let depth_stencil_attachment =
            Some(wgpu::RenderPassDepthStencilAttachment { view: &depth, depth_ops, stencil_ops: None });
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor { depth_stencil_attachment, ..Default::default() });
        let to = Attachment { depth: Some(HostDepth { view: &depth, clip_from_view, compare }), ..(&color).into() };
        stage.runtime.present(&mut encoder, &stage.target, to).unwrap();
        stage.submit(encoder);

        let [colors, depths] = [color, depth].map(|view| stage.runtime.read_texture(view.texture()).unwrap());
        let (mut shown, mut hidden, mut wrong) = (0, 0, 0);
        for ((pixel, color), depth) in pixels(view.size).zip(colors).zip(depths) {
            let rock = world.at(&view, pixel).map(|seen| seen.distance as f32);
            let expected = rock.filter(|distance| (near..WALL).contains(distance));
            let written = -clip_from_view.inverse().project_point3(f32::from_le_bytes(depth) * Vec3::Z).z;
            shown += u32::from(expected.is_some());
            hidden += u32::from(rock != expected);
            wrong +=
                u32::from((color[3] != 0) != expected.is_some() || (written - expected.unwrap_or(WALL)).abs() > 0.005);
        }
        assert!(shown > 300 && hidden > 300 && wrong < 20, "{shown} shown, {hidden} hidden, {wrong} wrong");
    }
}

#[test]
fn unsuitable_attachments_are_refused() {
    let view = view_from(3.0 * DVec3::Z);
    let mut stage = shaded_rock(&view);
    let good = stage.attachment(view.size, TextureFormat::Rgba8Unorm);
    let small = stage.attachment(view.size - 1, TextureFormat::Rgba8Unorm);
    let integers = stage.attachment(view.size, TextureFormat::R32Uint);
    let [depth, wide] = [0, 1].map(|more| stage.attachment(view.size + more, TextureFormat::Depth32Float));
    let sampled = stage.target.picture().unwrap().clone();
    let with_depth = |view, clip_from_view| Attachment {
        depth: Some(HostDepth { view, clip_from_view, compare: CompareFunction::Less }),
        ..(&good).into()
    };
    let mut encoder = stage.record(&view);
    for to in [&small, &integers, &depth, &sampled].map(Attachment::from).into_iter().chain([
        Attachment { origin: UVec2::MAX, ..(&good).into() },
        Attachment { format: TextureFormat::Rgba16Float, ..(&good).into() },
        with_depth(&wide, Mat4::IDENTITY),
        with_depth(&good, Mat4::IDENTITY),
        with_depth(&depth, Mat4::NAN),
    ]) {
        assert!(matches!(stage.runtime.present(&mut encoder, &stage.target, to), Err(Error::Attachment(_))), "{to:?}");
    }
    assert_eq!(stage.runtime.present(&mut encoder, &Target::new(&stage.runtime), &good), Err(Error::NotDrawn));
    stage.submit(encoder);
}

#[test]
fn a_view_in_the_other_colour_space_than_its_texture_gets_the_same_bytes() {
    let view = view_from(3.0 * DVec3::Z);
    let mut stage = shaded_rock(&view);
    let [unorm, srgb] = [TextureFormat::Rgba8Unorm, TextureFormat::Rgba8UnormSrgb];
    for (format, view_format) in [(unorm, srgb), (srgb, unorm)] {
        let surface = stage.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: view.size.x, height: view.size.y, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
            view_formats: &[view_format],
        });
        let screen =
            surface.create_view(&wgpu::TextureViewDescriptor { format: Some(view_format), ..Default::default() });
        let mut encoder = stage.record(&view);
        stage.runtime.present(&mut encoder, &stage.target, &screen).unwrap();
        stage.submit(encoder);
        let presented = stage.runtime.read_texture(&surface).unwrap();
        let pairs = presented.as_flattened().iter().zip(stage.picture().into_flattened());
        assert!(pairs.into_iter().all(|(presented, drawn)| presented.abs_diff(drawn) <= 1), "{format:?}");
    }
}
