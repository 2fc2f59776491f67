//! An engine with meshes, materials and a depth buffer of its own adds virtual geometry to its frame.
//!
//! vgeo only fills a visibility buffer. The host shades that with its own textures in a full-screen pass, which writes
//! the host's kind of depth, so that ordinary meshes and virtual ones hide each other. It also picks under a cursor.
//!
//! `cargo run --release --example host_engine -- OUT.png [standard]`

#[path = "../host/mod.rs"]
mod host;
mod materials;

use std::sync::Arc;

use host::{Host, Result, SIZE};
use materials::Materials;
use vgeo_render::{
    Hit, Runtime, SlotMaterial, Target, View,
    format::source::{ByteSource, MemorySource},
    glam::{DAffine3, DQuat, Mat4, UVec2, Vec3, camera::rh::proj::directx, dvec3, vec3},
    wgpu::{self, util::DeviceExt},
};

const FOV_DEGREES: f64 = 40.0;

/// Which way the host's depth runs.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Depth {
    /// From 0 at the near plane to 1 at the far one.
    Standard,
    /// From 1 at the near plane to 0 at infinity.
    Reversed,
}

/// The example's camera.
pub fn view() -> View {
    View::look_at(dvec3(0.8, 2.6, 5.6), dvec3(0.0, 0.1, 0.0), FOV_DEGREES, SIZE)
}

/// The host's ordinary mesh: a floor that the rings are sunk into, and a low wall through both.
pub fn ordinary_triangles() -> Vec<[Vec3; 3]> {
    let quad =
        |corner: Vec3, a: Vec3, b: Vec3| [[corner, corner + a, corner + b], [corner + a, corner + a + b, corner + b]];
    let floor = quad(vec3(-4.0, -0.3, -3.0), 6.0 * Vec3::Z, 8.0 * Vec3::X);
    let wall = quad(vec3(-3.5, -0.3, 0.2), vec3(7.0, 0.0, 1.3), 0.8 * Vec3::Y);
    [floor, wall].concat()
}

/// The host's entities that are virtual geometry, each with its id. The second is mirrored.
pub fn rings() -> [(u32, DAffine3); 2] {
    let tilt = DQuat::from_rotation_x(0.6);
    let place = |side: f64| {
        DAffine3::from_scale_rotation_translation(dvec3(-side, 1.0, 1.0), tilt, dvec3(1.5 * side, 0.3, 0.0))
    };
    [(4711, place(-1.0)), (4712, place(1.0))]
}

/// Draws the scene into a PNG file, and gives the virtual geometry under the cursor.
pub fn run(out: &str, depth: Depth, cursor: UVec2) -> Result<Option<Hit>> {
    let host = Host::new()?;
    let mut runtime = Runtime::new(&host.device, &host.queue)?;
    let mut target = Target::new(&runtime);
    let container = vgeo_build::build(vgeo_build::samples::torus_with_uvs(192, 96), &Default::default())?.bytes;
    let source: Arc<dyn ByteSource> = Arc::new(MemorySource::new("ring", container));
    for (material, (entity, world_from_object)) in (0..).zip(rings()) {
        // One container with two materials: the geometries share its pages.
        let slots = [SlotMaterial { id: material, ..Default::default() }];
        let geometry = runtime.scene_mut().add_geometry(source.clone(), &slots)?;
        runtime.scene_mut().add_instance(geometry, world_from_object, entity)?;
    }

    // The host's projection need only agree with the view in its field of view.
    let (view, fov, aspect) = (view(), FOV_DEGREES.to_radians() as f32, SIZE.x as f32 / SIZE.y as f32);
    let (clip_from_view, farthest, compare) = match depth {
        Depth::Standard => (directx::perspective(fov, aspect, 0.1, 100.0), 1.0, wgpu::CompareFunction::Less),
        Depth::Reversed => {
            (directx::perspective_infinite_reverse(fov, aspect, 0.1), 0.0, wgpu::CompareFunction::Greater)
        }
    };
    let clip_from_eye = clip_from_view * Mat4::from_quat(view.rotation.inverse().as_quat());
    let materials = Materials::new(&host, clip_from_eye, view.eye.as_vec3());

    let triangles = ordinary_triangles();
    let vertices = host.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(&triangles),
        usage: wgpu::BufferUsages::VERTEX,
    });
    let attributes = &wgpu::vertex_attr_array![0 => Float32x3];
    let positions = wgpu::VertexBufferLayout { array_stride: 12, step_mode: Default::default(), attributes };
    let wgsl = [materials::WGSL, include_str!("ordinary.wgsl")].concat();
    let ordinary = host.pipeline(&wgsl, &[Some(&materials.layout)], &[Some(positions)], compare);

    // The host keeps bind group 0, and gives vgeo the next two.
    let wgsl = vgeo_render::wgsl::surface(1) + materials::WGSL + include_str!("virtual.wgsl");
    let [drawn, surface] = runtime.surface_layouts();
    let shading = host.pipeline(&wgsl, &[&materials.layout, drawn, surface].map(Some), &[], compare);

    let picked = loop {
        let mut encoder = host.device.create_command_encoder(&Default::default());
        runtime.begin_frame();
        runtime.rasterize(&mut encoder, &mut target, &view)?;

        let mut pass = host.pass(&mut encoder, Some(farthest));
        pass.set_bind_group(0, &materials.group, &[]);
        pass.set_pipeline(&ordinary);
        pass.set_vertex_buffer(0, vertices.slice(..));
        pass.draw(0..3 * triangles.len() as u32, 0..1);
        pass.set_pipeline(&shading);
        for (index, group) in (1..).zip(target.surface_groups().ok_or("the target was just rasterised")?) {
            pass.set_bind_group(index, group, &[]);
        }
        pass.draw(0..3, 0..1);
        drop(pass);

        runtime.end_frame(&mut encoder);
        host.submit(encoder)?;

        // The answer to a pick comes a few frames later, so that no frame waits for it.
        if let Some(picked) = target.take_picked() {
            break picked;
        } else if runtime.scene().is_settled() {
            target.pick(cursor);
        }
    };
    host.screenshot(out)?;
    Ok(picked.hit)
}

fn main() -> Result<()> {
    let (out, depth) = match &std::env::args().collect::<Vec<_>>()[..] {
        [_, out] => (out.clone(), Depth::Reversed),
        [_, out, depth] if depth == "standard" => (out.clone(), Depth::Standard),
        _ => return Err("usage: host_engine OUT.png [standard]".into()),
    };
    match run(&out, depth, UVec2::new(440, 105))? {
        Some(hit) => println!("The cursor is on entity {}, at {:.3}.", hit.user_id, hit.position),
        None => println!("The cursor is on no virtual geometry."),
    }
    Ok(())
}
