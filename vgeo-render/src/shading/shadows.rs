//! Sun shadows: three orthographic views, each with a cut of its own, that cover ever more of the camera's view.

use glam::{DVec3, UVec2};
use vgeo_cut::{
    Projection, Scene, Side, View,
    gpu::{Binding, Gpu},
};

use crate::{
    Error, Raster,
    raster::{Rasterizers, Visibility},
    recorder::Recorder,
    wgsl::Program,
};

pub(super) const CASCADES: usize = 3;
/// Each cascade reaches this many times as far as the one before.
const GROWTH: f64 = 3.5;
/// A shadow's outline is blurred over about this many texels anyway.
const TAU_TEXELS: f32 = 3.0;
/// How far toward the sun a caster may be, in shadow distances.
const CASTER_REACH: f64 = 8.0;

pub(super) struct ShadowKernel {
    layout: wgpu::BindGroupLayout,
    copy: wgpu::ComputePipeline,
}

impl ShadowKernel {
    pub fn new(scene: &Scene) -> Self {
        let gpu = scene.gpu();
        let layout = gpu.layout(
            "vgeo shadow copy",
            wgpu::ShaderStages::COMPUTE,
            &[Binding::Read, Binding::output(wgpu::TextureFormat::R32Float)],
        );
        let program =
            gpu.program("vgeo shadow copy", &Program::ShadowCopy.source(), &[&layout, &scene.phases().layout]);
        Self { copy: program.kernel("copy_cascade"), layout }
    }
}

pub(super) struct Shadows {
    pub map: wgpu::TextureView,
    pub side: u32,
    pub cascades: [Visibility; CASCADES],
    copy_groups: [Option<wgpu::BindGroup>; CASCADES],
}

/// A cascade's texels on a side: about as many as the picture is high.
pub(super) fn side_for(size: UVec2) -> u32 {
    size.y.next_multiple_of(512).min(2048)
}

/// The sun's views for a camera.
pub(super) fn cascade_views(camera: &View, toward_sun: DVec3, distance: f64) -> [View; CASCADES] {
    let side = side_for(camera.size);
    let sun = View::look_at(toward_sun, DVec3::ZERO, 1.0, UVec2::splat(side));
    let half_diagonal = 0.5 * camera.size.as_dvec2().length() / camera.pixels_per_unit();
    std::array::from_fn(|cascade| {
        // The least sphere around the view as far as `reach`. Its size does not change as the camera turns.
        let reach = distance / GROWTH.powi((CASCADES - 1 - cascade) as i32);
        let (ahead, rim) = match camera.projection {
            Projection::Perspective { .. } => {
                (reach * (0.5 + 0.5 * half_diagonal.powi(2)).min(1.0), reach * half_diagonal)
            }
            Projection::Orthographic { .. } => (0.5 * reach, half_diagonal),
        };
        let radius = rim.hypot(reach - ahead);
        // Moving by whole texels keeps outlines from crawling.
        let texel = 2.0 * radius / f64::from(side);
        let center = (sun.rotation.inverse() * (camera.eye + camera.forward() * ahead) / texel).round() * texel;
        let projection =
            Projection::Orthographic { height: 2.0 * radius, near: -CASTER_REACH * distance - radius, far: radius };
        View {
            eye: sun.rotation * center,
            projection,
            tau: TAU_TEXELS * camera.tau.max(1.0),
            side: Side::Double,
            ..sun
        }
    })
}

impl Shadows {
    pub fn new(scene: &Scene, side: u32) -> Self {
        let size = UVec2::new(CASCADES as u32 * side, side);
        Self {
            map: scene.gpu().texture(
                "vgeo shadows",
                size,
                wgpu::TextureFormat::R32Float,
                wgpu::TextureUsages::STORAGE_BINDING,
            ),
            side,
            cascades: std::array::from_fn(|_| Visibility::new(scene)),
            copy_groups: Default::default(),
        }
    }

    pub fn draw(
        &mut self,
        scene: &mut Scene,
        rasterizers: &Rasterizers,
        kernel: &ShadowKernel,
        recorder: &mut Recorder,
        views: &[View; CASCADES],
        raster: Raster,
    ) -> Result<(), Error> {
        for (index, (cascade, view)) in self.cascades.iter_mut().zip(views).enumerate() {
            cascade.draw(scene, rasterizers, recorder, view, raster, false)?;
            let resources = [cascade.buffer.as_entire_binding(), wgpu::BindingResource::TextureView(&self.map)];
            let compute = recorder.compute("copy");
            compute.set_pipeline(&kernel.copy);
            compute.set_bind_group(
                0,
                &*self.copy_groups[index].get_or_insert_with(|| scene.gpu().bind(&kernel.layout, resources)),
                &[],
            );
            compute.set_bind_group(1, &scene.phases().groups[index], &[]);
            compute.dispatch_workgroups(self.side / 16, self.side / 16, 1);
        }
        Ok(())
    }

    pub fn finish(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) {
        self.cascades.iter_mut().for_each(|cascade| cascade.finish(gpu, encoder));
    }
}
