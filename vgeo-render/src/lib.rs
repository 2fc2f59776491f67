//! Streaming virtual geometry for wgpu: the runtime that an engine holds.
//!
//! It takes the host's device, queue and encoder, and owns no window, loop or global state. It is built on wgpu 30 and
//! glam 0.34, and re-exports both. The `http` feature reads scenes from URLs.
//!
//! ```no_run
//! use vgeo_render::{format::source::Storage, glam::*, *};
//!
//! # fn run(device: &wgpu::Device, queue: &wgpu::Queue, screen: &wgpu::TextureView) -> Result<(), Box<dyn std::error::Error>> {
//! let town = format::Scene::open_blocking(&Storage::default(), &"town/scene.json".parse()?)?;
//! let mut runtime = Runtime::new(device, queue)?;
//! runtime.scene_mut().add_scene(&town)?;
//! let mut target = Target::new(&runtime);
//!
//! // Every frame:
//! let view = View::look_at(dvec3(0.0, 2.0, 9.0), DVec3::ZERO, 60.0, uvec2(1920, 1080));
//! let mut encoder = device.create_command_encoder(&Default::default());
//! runtime.begin_frame();
//! runtime.draw(&mut encoder, &mut target, &view, &Look::default())?;
//! runtime.present(&mut encoder, &target, screen)?;
//! runtime.end_frame(&mut encoder);
//! queue.submit([encoder.finish()]);
//! # Ok(()) }
//! ```

mod context;
mod debug;
mod environment;
mod error;
mod frame;
#[cfg(test)]
mod layout_tests;
mod lighting;
mod look;
mod pick;
mod pixel_pass;
mod post;
mod present;
mod readback;
mod recorder;
mod reflectance;
mod runtime;
mod shading;
mod target;
mod timing;
mod visibility;
pub mod wgsl;

pub use environment::Panorama;
pub use error::Error;
pub use look::{Background, Colors, Look};
pub use pick::{Hit, Picked};
pub use present::{Attachment, HostDepth};
pub use runtime::Runtime;
pub use target::Target;
pub use timing::{FrameTimes, Profiling, Span};
pub use vgeo_cut::{
    BudgetError, Budgets, Culling, CutError, CutStats, GeometryId, GeometrySource, GeometryState, InstanceCut,
    InstanceId, LoadError, Material, MaterialId, Mirroring, Placed, Projection, Residency, ResidencyStats, Scene, Side,
    SlotMaterial, TextureId, View, format, glam, wgpu,
};
pub use visibility::Raster;
