//! Finds what a pixel shows, without waiting for the GPU.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, UVec2, Vec3};
use vgeo_gpu::{Binding, Readback, Use, shaders};

use crate::{context::Context, pixel_pass::PixelPass, recorder::Recorder};

/// The answer to [`Target::pick`](crate::Target::pick).
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Picked {
    /// The pixel that was asked about.
    pub pixel: UVec2,
    /// What it showed, if anything.
    pub hit: Option<Hit>,
}

/// The surface at a pixel.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Hit {
    /// What the host gave the instance.
    pub user_id: u32,
    /// The material's id.
    pub material_id: u32,
    /// The triangle's material slot. With `user_id`, it gives the source's names by `Manifest::names_at`.
    pub slot: u16,
    /// The point, in the world.
    pub position: DVec3,
    /// The normal there, on the side that was seen.
    pub normal: Vec3,
}

/// `Pick` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct PickRecord {
    pub position: Vec3,
    pub is_hit: u32,
    pub normal: Vec3,
    pub user_id: u32,
    pub pixel: UVec2,
    pub material_id: u32,
    pub slot: u32,
}

#[derive(Default)]
pub(crate) struct Picker {
    pub asked: Option<UVec2>,
    pub answer: Option<Picked>,
    /// Made for the first pick.
    pass: Option<(PixelPass, wgpu::Buffer)>,
    /// The last pixel that was recorded, until its answer comes.
    unanswered: Option<UVec2>,
    /// Every readback in flight holds a clone of this.
    in_flight: Arc<()>,
    /// Tagged with the eye.
    readback: Readback<(DVec3, Arc<()>)>,
}

impl Picker {
    pub fn record(
        &mut self,
        context: &Context,
        recorder: &mut Recorder,
        surface_groups: [&wgpu::BindGroup; 2],
        eye: DVec3,
    ) {
        let Some(pixel) = self.asked.take() else { return };
        // Free the readbacks of earlier answers, even if the host never takes them.
        self.take_in();
        self.unanswered = Some(pixel);
        let gpu = &context.gpu;
        let (pass, buffer) = self.pass.get_or_insert_with(|| {
            let buffer = gpu.storage("vgeo pick", size_of::<PickRecord>() as u64);
            let (kernel, uses) = ((shaders::surface_pick(), "pick"), [Use::Buffer(Binding::Write, &buffer)]);
            (PixelPass::new(gpu, "pick", kernel, &context.surface_layouts(), &uses), buffer)
        });
        gpu.queue.write_buffer(buffer, 0, bytemuck::bytes_of(&PickRecord { pixel, ..Zeroable::zeroed() }));
        pass.record(recorder, &surface_groups, UVec2::ONE);
        self.readback.request(gpu, recorder.encoder(), buffer, 0..buffer.size(), (eye, self.in_flight.clone()));
    }

    /// Takes in the answers, and asks again what was asked in a frame that was never submitted.
    pub fn receive(&mut self) {
        self.take_in();
        if Arc::strong_count(&self.in_flight) == 1 {
            self.asked = self.asked.or(self.unanswered.take());
        }
    }

    fn take_in(&mut self) {
        self.readback.receive(|(eye, _), bytes| {
            let PickRecord { position, is_hit, normal, user_id, pixel, material_id, slot } =
                bytemuck::pod_read_unaligned(bytes);
            let hit = (is_hit != 0).then(|| Hit {
                user_id,
                material_id,
                slot: slot as u16,
                position: eye + position.as_dvec3(),
                normal,
            });
            self.answer = Some(Picked { pixel, hit });
            self.unanswered.take_if(|asked| *asked == pixel);
        });
    }
}
