//! The built-in shading: from a visibility buffer to a picture, with the effects that a [`Look`] asks for.

mod difference;
mod look;
mod shadows;
mod taa;

use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, UVec2, Vec3};
use vgeo_cut::{
    Scene, View,
    gpu::{Binding, Gpu, Program as Compiled},
};
use wgpu::{BindingResource::TextureView, ShaderStages, TextureFormat, TextureUsages};

pub use self::look::{Colors, Look};
use self::{
    difference::Difference,
    shadows::{CASCADES, ShadowKernel, Shadows},
    taa::{Taa, TaaKernel},
};
use crate::{
    Error, Raster,
    raster::{Rasterizers, Visibility},
    recorder::Recorder,
    wgsl::Program,
};

/// A float texture that is only loaded.
pub(crate) const LOADED: Binding = Binding::texture(wgpu::TextureSampleType::Float { filterable: false });

fn picture(gpu: &Gpu, size: UVec2) -> wgpu::TextureView {
    gpu.texture(
        "vgeo picture",
        size,
        TextureFormat::Rgba8Unorm,
        TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST,
    )
}

/// `Look` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct LookUniform {
    pub cascade_from_eye: [Mat4; CASCADES],
    pub cascade_texels: Vec3,
    pub has_shadows: u32,
    pub toward_sun: Vec3,
    pub has_occlusion: u32,
    pub pixel_size: f32,
    pub tau: f32,
    pub haze: f32,
    pub exposure: f32,
    pub turn: f32,
    pub has_motion: u32,
    pub colors: u32,
    pub tints_mirrored: u32,
}

/// The shading pipelines. Those of effects are compiled when first used.
pub(crate) struct Shaders {
    program: Compiled,
    layout: wgpu::BindGroupLayout,
    shade: OnceLock<wgpu::ComputePipeline>,
    diagnose: OnceLock<wgpu::ComputePipeline>,
    occlusion: OnceLock<(wgpu::BindGroupLayout, wgpu::ComputePipeline)>,
    shadows: OnceLock<ShadowKernel>,
    taa: OnceLock<TaaKernel>,
    /// Stand-ins for the bindings of effects that are off.
    unread: wgpu::TextureView,
    unwritten: wgpu::TextureView,
    uncounted: wgpu::Buffer,
}

impl Shaders {
    pub fn new(scene: &Scene, rasterizers: &Rasterizers) -> Self {
        let gpu = scene.gpu();
        let bindings = [
            Binding::Uniform,
            LOADED,
            LOADED,
            Binding::Read,
            Binding::output(TextureFormat::Rgba8Unorm),
            Binding::output(TextureFormat::Rg32Float),
        ];
        let layout = gpu.layout("vgeo shade", ShaderStages::COMPUTE, &bindings);
        let stand_in =
            || gpu.texture("vgeo unused", UVec2::ONE, TextureFormat::Rg32Float, TextureUsages::STORAGE_BINDING);
        Self {
            program: gpu.program(
                "vgeo shade",
                &Program::Shade.source(),
                &[scene.drawn_layout(), &rasterizers.surface_layout, &layout],
            ),
            layout,
            shade: OnceLock::new(),
            diagnose: OnceLock::new(),
            occlusion: OnceLock::new(),
            shadows: OnceLock::new(),
            taa: OnceLock::new(),
            unread: stand_in(),
            unwritten: stand_in(),
            uncounted: gpu.storage("vgeo unused", 4),
        }
    }

    fn occlusion(&self, scene: &Scene, rasterizers: &Rasterizers) -> &(wgpu::BindGroupLayout, wgpu::ComputePipeline) {
        self.occlusion.get_or_init(|| {
            let gpu = scene.gpu();
            let layout = gpu.layout(
                "vgeo occlusion",
                ShaderStages::COMPUTE,
                &[Binding::Uniform, Binding::output(TextureFormat::Rg32Float)],
            );
            let groups = [scene.drawn_layout(), &rasterizers.surface_layout, &layout];
            let kernel = gpu.program("vgeo occlusion", &Program::Occlusion.source(), &groups).kernel("occlude");
            (layout, kernel)
        })
    }
}

/// What decides which textures a view needs.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Needs {
    size: UVec2,
    shadows: bool,
    occlusion: bool,
    taa: bool,
    overdraw: bool,
    difference: bool,
}

impl Needs {
    fn of(view: &View, look: &Look) -> Self {
        Self {
            size: view.size,
            shadows: look.is_lit() && look.shadow_distance.is_some(),
            occlusion: look.is_lit() && look.ambient_occlusion,
            taa: look.taa,
            overdraw: look.colors == Colors::Overdraw,
            difference: look.colors == Colors::Difference,
        }
    }
}

/// One view's textures and effects.
pub(crate) struct Shading {
    needs: Needs,
    uniform: wgpu::Buffer,
    pub frame: wgpu::TextureView,
    group: wgpu::BindGroup,
    occlusion_group: Option<wgpu::BindGroup>,
    overdraw: Option<wgpu::Buffer>,
    shadows: Option<Shadows>,
    taa: Option<Taa>,
    difference: Option<Difference>,
    sample: u32,
    /// What the previous frame showed: if this one shows the same, TAA only averages.
    shown: Option<(View, Look, u64)>,
}

/// What all of a runtime's views share while they draw.
pub(crate) struct Shared<'a> {
    pub scene: &'a mut Scene,
    pub rasterizers: &'a Rasterizers,
    pub shaders: &'a Shaders,
    pub raster: Raster,
}

impl Shading {
    /// Makes `slot` hold what this view and look need, keeping what it can.
    pub fn fit<'a>(slot: &'a mut Option<Self>, shared: &Shared, view: &View, look: &Look) -> &'a mut Self {
        let needs = Needs::of(view, look);
        let shadows = slot.take_if(|shading| shading.needs != needs).and_then(|shading| shading.shadows);
        slot.get_or_insert_with(|| Self::new(shared, needs, shadows))
    }

    fn new(Shared { scene, rasterizers, shaders, .. }: &Shared, needs: Needs, shadows: Option<Shadows>) -> Self {
        let (gpu, size, side) = (scene.gpu(), needs.size, shadows::side_for(needs.size));
        let (uniform, frame) = (gpu.uniform::<LookUniform>("vgeo look"), picture(gpu, size));
        let shadows = needs
            .shadows
            .then(|| shadows.filter(|kept| kept.side == side).unwrap_or_else(|| Shadows::new(scene, side)));
        let occlusion = needs
            .occlusion
            .then(|| gpu.texture("vgeo occlusion", size, TextureFormat::Rg32Float, TextureUsages::STORAGE_BINDING));
        let overdraw = needs.overdraw.then(|| gpu.storage("vgeo overdraw", 4 * u64::from(size.element_product())));
        let taa = needs.taa.then(|| Taa::new(gpu, shaders.taa.get_or_init(|| TaaKernel::new(gpu)), &frame, size));
        let resources = [
            uniform.as_entire_binding(),
            TextureView(occlusion.as_ref().unwrap_or(&shaders.unread)),
            TextureView(shadows.as_ref().map_or(&shaders.unread, |shadows| &shadows.map)),
            overdraw.as_ref().unwrap_or(&shaders.uncounted).as_entire_binding(),
            TextureView(&frame),
            TextureView(taa.as_ref().map_or(&shaders.unwritten, |taa| &taa.motion)),
        ];
        let group = gpu.bind(&shaders.layout, resources);
        let occlusion_group = occlusion.map(|texture| {
            gpu.bind(&shaders.occlusion(scene, rasterizers).0, [uniform.as_entire_binding(), TextureView(&texture)])
        });
        let difference = needs.difference.then(|| Difference::new(gpu, size));
        Self {
            needs,
            uniform,
            frame,
            group,
            occlusion_group,
            overdraw,
            shadows,
            taa,
            difference,
            sample: 0,
            shown: None,
        }
    }

    /// The finished picture.
    pub fn picture(&self) -> &wgpu::TextureView {
        self.difference.as_ref().map_or(self.blended(), |difference| &difference.result)
    }

    fn blended(&self) -> &wgpu::TextureView {
        self.taa.as_ref().map_or(&self.frame, |taa| &taa.resolved)
    }

    pub fn is_converged(&self) -> bool {
        self.taa.as_ref().is_none_or(Taa::is_converged)
    }

    pub fn working_bytes(&self) -> u64 {
        let Needs { size, occlusion, taa, overdraw, difference, .. } = self.needs;
        let per_pixel =
            4 + 8 * u64::from(occlusion) + 28 * u64::from(taa) + 4 * u64::from(overdraw) + 8 * u64::from(difference);
        let cascades = self.shadows.iter().flat_map(|shadows| {
            shadows.cascades.iter().map(|cascade| cascade.working_bytes() + 4 * u64::from(shadows.side.pow(2)))
        });
        per_pixel * u64::from(size.element_product()) + cascades.sum::<u64>()
    }

    /// Records the shadows, the visibility buffer and the picture.
    pub fn draw(
        &mut self,
        shared: Shared,
        recorder: &mut Recorder,
        visibility: &mut Visibility,
        view: &View,
        look: &Look,
    ) -> Result<(), Error> {
        let Shared { scene, rasterizers, shaders, raster } = shared;
        self.sample = (self.sample + u32::from(look.taa && !look.pin_jitter)) % taa::SAMPLES;
        let jittered = if look.taa { View { jitter: taa::jitter(self.sample), ..*view } } else { *view };
        let cascades = look
            .shadow_distance
            .filter(|_| self.needs.shadows)
            .map(|distance| shadows::cascade_views(view, look.sun().as_dvec3(), distance));
        cascades.iter().flatten().try_for_each(View::check)?;

        recorder.stage = "geometry";
        visibility.draw(
            scene,
            rasterizers,
            recorder,
            &jittered,
            if self.needs.overdraw { Raster::Compute32 } else { raster },
            true,
        )?;
        if let Some((shadows, views)) = self.shadows.as_mut().zip(cascades.as_ref()) {
            recorder.stage = "shadows";
            shadows.draw(
                scene,
                rasterizers,
                shaders.shadows.get_or_init(|| ShadowKernel::new(scene)),
                recorder,
                views,
                raster,
            )?;
        }

        recorder.stage = "shading";
        let gpu = scene.gpu();
        gpu.queue.write_buffer(&self.uniform, 0, bytemuck::bytes_of(&self.uniform_for(view, look, cascades)));
        if let Some(counts) = &self.overdraw {
            visibility.count_overdraw(scene, rasterizers, recorder, counts);
        }
        let [drawn, surface] = visibility.surface_groups().ok_or(Error::NotDrawn)?;
        if let Some(group) = &self.occlusion_group {
            recorder.for_each_pixel(
                "occlusion",
                &shaders.occlusion(scene, rasterizers).1,
                &[drawn, surface, group],
                view.size,
            );
        }
        let (kernel, name) = if look.is_lit() { (&shaders.shade, "shade") } else { (&shaders.diagnose, "diagnose") };
        recorder.for_each_pixel(
            "shade",
            kernel.get_or_init(|| shaders.program.kernel(name)),
            &[drawn, surface, &self.group],
            view.size,
        );
        let shown = Some((view.unjittered(), *look, scene.revision()));
        let is_still = std::mem::replace(&mut self.shown, shown) == shown;
        if let Some((taa, kernel)) = self.taa.as_mut().zip(shaders.taa.get()) {
            taa.resolve(gpu, kernel, recorder, is_still);
        }
        if let Some(difference) = &self.difference {
            difference.subtract(gpu, recorder, self.blended(), view.size);
        }
        if let Some(shadows) = &mut self.shadows {
            shadows.finish(gpu, recorder.encoder());
        }
        Ok(())
    }

    fn uniform_for(&self, view: &View, look: &Look, cascades: Option<[View; CASCADES]>) -> LookUniform {
        let suns = cascades.unwrap_or([*view; CASCADES]);
        LookUniform {
            cascade_from_eye: suns.map(|sun| sun.clip_from(view.eye).as_mat4()),
            cascade_texels: suns.map(|sun| sun.pixels_per_unit().recip() as f32).into(),
            has_shadows: cascades.is_some().into(),
            toward_sun: look.sun(),
            has_occlusion: self.needs.occlusion.into(),
            pixel_size: view.pixels_per_unit().recip() as f32,
            tau: view.tau,
            haze: look.haze_distance.map_or(0.0, f32::recip),
            exposure: look.exposure,
            // The golden ratio spreads any run of frames evenly.
            turn: (self.sample as f32 * 0.618_034).fract(),
            has_motion: look.taa.into(),
            colors: look.colors as u32,
            tints_mirrored: look.tint_mirrored.into(),
        }
    }
}
