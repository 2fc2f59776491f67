//! Builds a container from arrays in memory, and streams it through a byte source of the host's own.
//!
//! `cargo run --release --example procedural -- OUT.png`

mod host;

use std::{
    ops::Range,
    sync::{Arc, mpsc},
};

use host::{Host, Result, SIZE};
use vgeo_build::Mesh;
use vgeo_render::{
    Look, Runtime, Target, View,
    format::source::{ByteSource, Bytes, Fetched, Reply},
    glam::{DAffine3, dvec3},
};

/// Rolling hills over a square of side 20: green, and red above a height of 0.5. The builder supplies the normals.
pub fn hills() -> Mesh {
    const SIDE: u32 = 257;
    let mut mesh = Mesh::default();
    for (row, column) in (0..SIDE).flat_map(|row| (0..SIDE).map(move |column| (row, column))) {
        let [x, z] = [column, row].map(|step| 20.0 * step as f32 / (SIDE - 1) as f32 - 10.0);
        let height = (0.9 * x).sin() * (0.7 * z).cos() + 0.08 * (4.0 * x + 3.0 * z).sin();
        mesh.positions.push([x, height, z]);
        mesh.colors.push(if height > 0.5 { [200, 70, 40, 255] } else { [60, 170, 50, 255] });
        if row > 0 && column > 0 {
            let here = row * SIDE + column;
            mesh.triangles.extend([[here, here - SIDE, here - 1], [here - 1, here - SIDE, here - SIDE - 1]]);
        }
    }
    mesh
}

/// The example's camera.
pub fn view() -> View {
    View::look_at(dvec3(2.0, 4.5, 11.0), dvec3(0.0, 0.0, 2.0), 50.0, SIZE)
}

/// Stands in for an engine's asset system: it answers reads from a thread of its own.
struct AssetThread(mpsc::Sender<(Range<u64>, Reply)>);

impl AssetThread {
    fn serving(container: Bytes) -> Self {
        let (sender, requests) = mpsc::channel::<(Range<u64>, Reply)>();
        std::thread::spawn(move || {
            // A read is cancelled once the camera has moved on.
            for (range, reply) in requests.iter().filter(|(_, reply)| !reply.is_cancelled()) {
                // A range may run past the end.
                let source_length = container.len() as u64;
                let [start, end] = [range.start, range.end].map(|offset| offset.min(source_length) as usize);
                reply.send(Ok(Fetched { bytes: container.slice(start..end), source_length }));
            }
        });
        Self(sender)
    }
}

impl ByteSource for AssetThread {
    fn name(&self) -> &str {
        "hills"
    }

    // This is called within a frame, so it only hands the work on.
    fn read(&self, range: Range<u64>, reply: Reply) {
        self.0.send((range, reply)).expect("the thread lives as long as its sender");
    }
}

/// Draws the hills into a PNG file, and gives the share of their container that had to be read.
pub fn run(out: &str) -> Result<f64> {
    let container = Bytes::from(vgeo_build::build(hills(), &Default::default())?.bytes);
    let source: Arc<dyn ByteSource> = Arc::new(AssetThread::serving(container.clone()));

    let host = Host::new()?;
    let mut runtime = Runtime::new(&host.device, &host.queue)?;
    let geometry = runtime.scene_mut().add_geometry(source, &[])?;
    runtime.scene_mut().add_instance(geometry, DAffine3::IDENTITY, 0)?;
    let mut target = Target::new(&runtime);

    while !runtime.scene().is_settled() {
        let mut encoder = host.device.create_command_encoder(&Default::default());
        runtime.begin_frame();
        runtime.draw(&mut encoder, &mut target, &view(), &Look::default())?;
        runtime.present(&mut encoder, &target, &host.color)?;
        runtime.end_frame(&mut encoder);
        host.submit(encoder)?;
    }
    host.screenshot(out)?;
    Ok(runtime.scene().residency().stats().bytes_read as f64 / container.len() as f64)
}

fn main() -> Result<()> {
    let share = run(&std::env::args().nth(1).ok_or("usage: procedural OUT.png")?)?;
    println!("This view needed {:.0}% of the container.", 100.0 * share);
    Ok(())
}
