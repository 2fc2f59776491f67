//! Sun shadows: three orthographic views, each with a cut of its own, that cover ever more of the camera's view.

use glam::{DVec3, UVec2};
use vgeo_cut::{Projection, Side, View};
use vgeo_gpu::{Binding, Gpu, Kernel, shaders};
use wgpu::TextureFormat;

use crate::{
    Error, Raster,
    context::Context,
    frame::{CASCADES, image, image_bytes},
    recorder::Recorder,
    visibility::Visibility,
};

/// Each cascade reaches this many times as far as the one before.
const GROWTH: f64 = 3.5;
/// A shadow's outline is blurred over about this many texels anyway.
const TAU_TEXELS: f32 = 3.0;
/// How far toward the sun a caster may be, in shadow distances.
const CASTER_REACH: f64 = 8.0;

pub(crate) struct Shadows {
    /// The cascades' depths, side by side.
    pub map: wgpu::TextureView,
    cascades: [Visibility; CASCADES],
    copy: Kernel,
    copy_layout: wgpu::BindGroupLayout,
    copy_groups: [Option<wgpu::BindGroup>; CASCADES],
}

/// A cascade's texels on a side: about as many as the picture is high.
fn side_for(size: UVec2) -> u32 {
    size.y.next_multiple_of(512).min(2048)
}

/// The sun's views for a camera.
pub(crate) fn cascade_views(camera: &View, toward_sun: DVec3, distance: f64) -> [View; CASCADES] {
    let side = side_for(camera.size);
    let sun = View::look_at(toward_sun, DVec3::ZERO, 1.0, UVec2::splat(side));
    let half_diagonal = 0.5 * camera.size.as_dvec2().length() / camera.pixels_per_unit();
    std::array::from_fn(|cascade| {
        // The smallest sphere around the view frustum, out to `reach`. Its size does not change as the camera turns.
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
    pub fn new(context: &Context, camera: &View) -> Self {
        let (gpu, side) = (&context.gpu, side_for(camera.size));
        let output = Binding::Output(TextureFormat::R32Float, wgpu::TextureViewDimension::D2);
        let copy_layout = gpu.layout("vgeo shadow copy", wgpu::ShaderStages::COMPUTE, &[Binding::Read, output]);
        Self {
            map: image(gpu, "vgeo shadows", UVec2::new(CASCADES as u32 * side, side), TextureFormat::R32Float),
            cascades: std::array::from_fn(|_| Visibility::new(context)),
            copy: gpu.kernel(shaders::shading_shadow_copy(), "copy_cascade", &[&copy_layout, &context.phases.layout]),
            copy_layout,
            copy_groups: Default::default(),
        }
    }

    fn side(&self) -> u32 {
        self.map.texture().height()
    }

    /// Whether they have the right size for a camera.
    pub fn suit(&self, camera: &View) -> bool {
        self.side() == side_for(camera.size)
    }

    pub fn bytes(&self) -> u64 {
        image_bytes(&self.map) + self.cascades.iter().map(Visibility::working_bytes).sum::<u64>()
    }

    pub fn prepare(&mut self, context: &Context, views: &[View; CASCADES], raster: Raster) -> Result<(), Error> {
        self.cascades.iter_mut().zip(views).try_for_each(|(cascade, view)| cascade.prepare(context, view, raster))
    }

    pub fn record(&mut self, context: &Context, recorder: &mut Recorder) {
        let workgroups = self.side() / 16;
        for (index, cascade) in self.cascades.iter_mut().enumerate() {
            cascade.record(context, recorder, false);
            let resources = [cascade.buffer.as_entire_binding(), wgpu::BindingResource::TextureView(&self.map)];
            let group = self.copy_groups[index].get_or_insert_with(|| context.gpu.bind(&self.copy_layout, resources));
            let compute = recorder.compute("copy");
            compute.set_pipeline(&self.copy);
            compute.set_bind_group(0, &*group, &[]);
            compute.set_bind_group(1, &context.phases.groups[index], &[]);
            compute.dispatch_workgroups(workgroups, workgroups, 1);
        }
    }

    pub fn finish(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) {
        self.cascades.iter_mut().for_each(|cascade| cascade.finish(gpu, encoder));
    }
}
