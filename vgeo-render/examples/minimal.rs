//! Opens a scene that `vgeo-convert` wrote, draws it shaded into the host's texture, and saves that.
//!
//! `cargo run --release --example minimal -- SCENE OUT.png`

use vgeo_render::{Look, Runtime, Target, View, format, glam::uvec2, wgpu};

/// Draws the scene at a path into a PNG file.
pub fn run(scene: &str, out: &str) -> Result<(), Box<dyn std::error::Error>> {
    // An engine has all this already.
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Runtime::device_descriptor(&adapter)))?;
    let size = uvec2(640, 360);
    let screen = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8UnormSrgb,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    });

    let opened = format::Scene::open_blocking(&Default::default(), &scene.parse()?)?;
    let view = View::of_camera(&opened.manifest.camera.ok_or("the scene has no camera")?, size);
    let mut runtime = Runtime::new(&device, &queue)?;
    runtime.scene_mut().add_scene(&opened)?;
    let mut target = Target::new(&runtime);

    // The engine's frame loop. Detail streams in as it runs.
    while !runtime.scene().is_settled() {
        let mut encoder = device.create_command_encoder(&Default::default());
        runtime.begin_frame();
        runtime.draw(&mut encoder, &mut target, &view, &Look::default())?;
        runtime.present(&mut encoder, &target, &screen.create_view(&Default::default()))?;
        runtime.end_frame(&mut encoder);
        queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::wait_indefinitely())?; // With a window, the swap chain sets the pace.
    }
    if runtime.scene().residency().stats().failed_geometries > 0 {
        return Err("some containers did not open".into());
    }

    let mut png = png::Encoder::new(std::fs::File::create(out)?, size.x, size.y);
    png.set_color(png::ColorType::Rgba);
    Ok(png.write_header()?.write_image_data(runtime.read_texture(&screen)?.as_flattened())?)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    match &std::env::args().collect::<Vec<_>>()[..] {
        [_, scene, out] => run(scene, out),
        _ => Err("usage: minimal SCENE OUT.png".into()),
    }
}
