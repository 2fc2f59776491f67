//! The built-in shading: the passes that a [`Look`] asks for, and their order.
//!
//! visibility → shadows → lighting and blending, or diagnostic colours → TAA and tone mapping

use glam::UVec2;
use vgeo_cut::View;

use crate::{
    Colors, Error, Look, Raster,
    context::Context,
    debug::DebugColors,
    frame::{Frame, LookUniform},
    lighting::{Lighting, Shadows, cascade_views},
    pixel_pass::PixelPass,
    post::{Accumulation, Change, Post},
    recorder::Recorder,
    visibility::{Translucency, Visibility},
};

/// All that decides which passes and textures a view needs.
#[derive(Clone, PartialEq)]
struct Config {
    size: UVec2,
    shows_materials: bool,
    material_flags: u32,
    has_translucency: bool,
    /// Stands for the environment.
    panorama: wgpu::TextureView,
    shadows: bool,
    ambient_occlusion: bool,
    taa: bool,
    keeps_unblended: bool,
    hdr: bool,
    overdraw: bool,
    difference: bool,
}

impl Config {
    fn new(context: &Context, view: &View, look: &Look) -> Self {
        Self {
            size: view.size,
            shows_materials: look.shows_materials(),
            material_flags: context.scene.possible_material_flags(),
            has_translucency: context.scene.alpha_counts().translucent > 0,
            panorama: context.environment.panorama.clone(),
            shadows: look.is_lit() && look.shadow_distance.is_some() && context.environment.scale == 0.0,
            ambient_occlusion: look.has_ambient_occlusion(),
            taa: look.taa,
            keeps_unblended: look.keep_unblended,
            hdr: look.hdr,
            overdraw: look.colors == Colors::Overdraw,
            difference: look.colors == Colors::Difference,
        }
    }
}

/// The pass that fills the frame.
enum ColorPass {
    Lighting(Lighting),
    Debug(DebugColors),
}

struct Passes {
    config: Config,
    frame: Frame,
    shadows: Option<Shadows>,
    color: ColorPass,
    post: Post,
}

impl Passes {
    /// It keeps `old_shadows` if they still suit, since their cuts take a few frames to size their queues.
    fn new(context: &Context, view: &View, look: &Look, old_shadows: Option<Shadows>) -> Self {
        let config = Config::new(context, view, look);
        let frame = Frame::new(&context.gpu, view.size, !config.taa && !config.hdr, config.taa);
        let old_shadows = old_shadows.filter(|shadows| shadows.suit(view));
        let shadows = config.shadows.then(|| old_shadows.unwrap_or_else(|| Shadows::new(context, view)));
        let color = if config.shows_materials {
            ColorPass::Lighting(Lighting::new(context, look, &frame, shadows.as_ref(), config.has_translucency))
        } else {
            ColorPass::Debug(DebugColors::new(context, &frame, config.overdraw))
        };
        Self { post: Post::new(&context.gpu, look, &frame), config, frame, shadows, color }
    }
}

/// One view's passes, and what it keeps from frame to frame.
#[derive(Default)]
pub(crate) struct Shading {
    passes: Option<Passes>,
    accumulation: Accumulation,
    /// The last frame's view, look and scene revision.
    shown: Option<(View, Look, u64)>,
}

impl Shading {
    pub fn picture(&self) -> Option<&wgpu::TextureView> {
        Some(self.passes.as_ref()?.post.picture())
    }

    pub fn unblended_picture(&self) -> Option<&wgpu::TextureView> {
        self.passes.as_ref()?.post.unblended_picture()
    }

    /// The lighting pass of the last frame, unless that showed diagnostic colours.
    pub fn lighting_pass(&self) -> Option<&PixelPass> {
        match &self.passes.as_ref()?.color {
            ColorPass::Lighting(lighting) => Some(&lighting.shade),
            ColorPass::Debug(_) => None,
        }
    }

    pub fn is_converged(&self) -> bool {
        self.passes.as_ref().is_none_or(|passes| !passes.config.taa) || self.accumulation.is_converged()
    }

    pub fn working_bytes(&self) -> u64 {
        let Some(Passes { frame, shadows, color, post, .. }) = &self.passes else { return 0 };
        let color = match color {
            ColorPass::Lighting(lighting) => lighting.bytes(),
            ColorPass::Debug(debug) => debug.bytes(),
        };
        frame.bytes() + shadows.as_ref().map_or(0, Shadows::bytes) + color + post.bytes()
    }

    /// Records the visibility buffer, the shadows and the picture.
    pub fn draw(
        &mut self,
        context: &Context,
        recorder: &mut Recorder,
        visibility: &mut Visibility,
        view: &View,
        look: &Look,
        raster: Raster,
    ) -> Result<(), Error> {
        let (gpu, config) = (&context.gpu, Config::new(context, view, look));
        let shown = Some((view.unjittered(), *look, context.scene.revision()));
        let is_configured = self.passes.as_ref().is_some_and(|passes| passes.config == config);
        let change = match (is_configured && shown == self.shown, context.scene.is_settled()) {
            (false, _) => Change::Changed,
            (true, false) => Change::Still,
            (true, true) => Change::Settled,
        };
        let accumulation = if is_configured { self.accumulation } else { Accumulation::default() };
        let accumulation = accumulation.next(change, look.pin_jitter || !look.taa);
        let jittered = if look.taa { View { jitter: accumulation.jitter(), ..*view } } else { *view };

        // Everything that can refuse the frame comes before anything is changed or recorded.
        let translucency = if config.shows_materials { Translucency::Layered } else { Translucency::Dithered };
        visibility.prepare(
            context,
            &jittered,
            if config.overdraw { Raster::Compute32 } else { raster },
            translucency,
        )?;
        let distance = look.shadow_distance.filter(|_| config.shadows);
        let cascades = distance.map(|distance| cascade_views(view, look.sun().as_dvec3(), distance));
        let old = self.passes.take_if(|_| !is_configured);
        let passes =
            self.passes.get_or_insert_with(|| Passes::new(context, view, look, old.and_then(|old| old.shadows)));
        if let Some((shadows, views)) = passes.shadows.as_mut().zip(cascades.as_ref()) {
            shadows.prepare(context, views, raster)?;
        }
        (self.shown, self.accumulation) = (shown, accumulation);
        let uniform = LookUniform::new(context, view, look, cascades.as_ref(), accumulation.sample);
        gpu.queue.write_buffer(&passes.frame.look, 0, bytemuck::bytes_of(&uniform));

        recorder.stage = "geometry";
        visibility.record(context, recorder, true);
        if let Some(shadows) = &mut passes.shadows {
            recorder.stage = "shadows";
            shadows.record(context, recorder);
        }
        recorder.stage = "shading";
        match &passes.color {
            ColorPass::Lighting(lighting) => {
                lighting.record(recorder, &visibility.surface_groups().ok_or(Error::NotDrawn)?, view.size);
            }
            ColorPass::Debug(debug) => debug.record(context, recorder, visibility, &passes.frame),
        }
        passes.post.record(gpu, recorder, accumulation);
        if let Some(shadows) = &mut passes.shadows {
            shadows.finish(gpu, recorder.encoder());
        }
        Ok(())
    }
}
