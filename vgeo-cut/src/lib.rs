//! Instances and views in, visible clusters and page requests out: vgeo's cut on the GPU.
//!
//! Use this crate alone to draw clusters with a render pipeline of your own. `vgeo-render` adds rasterisers and shading.
//!
//! ```no_run
//! # use vgeo_cut::{glam::*, *};
//! # fn frame(device: &wgpu::Device, queue: &wgpu::Queue, source: GeometrySource, render: &mut wgpu::RenderPass) -> Result<(), CutError> {
//! let mut scene = Scene::new(device, queue)?;
//! let statue = scene.add_geometry(source, &[])?;
//! scene.add_instance(statue, DAffine3::IDENTITY, 0)?;
//! let mut cut = ViewCut::new(&scene);
//!
//! // Every frame:
//! let view = View { culling: Culling::Frustum, ..View::look_at(DVec3::splat(3.0), DVec3::ZERO, 60.0, uvec2(1280, 720)) };
//! let mut encoder = device.create_command_encoder(&Default::default());
//! scene.begin_frame();
//! cut.prepare(&scene, &view)?;
//! cut.select(&mut encoder.begin_compute_pass(&Default::default()), Pass::First);
//! cut.draw(render, 0, Pass::First); // in a render pass whose shader starts with `wgsl::drawn(0)`
//! cut.finish(&mut encoder);
//! scene.end_frame(&mut encoder);
//! queue.submit([encoder.finish()]);
//! # Ok(()) }
//! ```

mod atlas;
mod error;
mod export;
mod feedback;
mod geometries;
mod instances;
mod kernels;
#[cfg(test)]
mod layout_check;
#[cfg(test)]
mod layout_tests;
mod materials;
mod pool;
mod progress;
mod pyramid;
mod queues;
mod scene;
mod table;
mod textures;
mod uniforms;
mod view;
mod view_cut;
pub mod wgsl;

pub use error::CutError;
pub use export::InstanceCut;
pub use glam;
pub use instances::{InstanceId, OfInstance};
pub use materials::{Material, MaterialId, OfMaterial, SlotMaterial};
pub use pyramid::DepthSource;
pub use queues::CutStats;
pub use scene::{Placed, Scene};
pub use vgeo_format as format;
pub use vgeo_residency::{
    BudgetError, Budgets, GeometryId, GeometrySource, GeometryState, LoadError, Residency, ResidencyStats, TextureId,
};
pub use view::{Culling, Mirroring, Projection, Side, View};
pub use view_cut::{Pass, Step, ViewCut};
pub use wgpu;
