//! From a lit frame to the picture: TAA and tone mapping.

mod difference;
mod taa;

use glam::UVec2;
use vgeo_gpu::{Gpu, Use, shaders};
use wgpu::TextureFormat;

#[cfg(test)]
pub(crate) use self::taa::Blend;
pub(crate) use self::taa::{Accumulation, Change};
use self::{difference::Difference, taa::Taa};
use crate::{
    Colors, Look,
    frame::{DISPLAY_FORMAT, Frame, HDR_FORMAT, image, image_bytes},
    pixel_pass::PixelPass,
    recorder::Recorder,
};

pub(crate) struct Post {
    size: UVec2,
    /// The frame as a picture without TAA, if it needs a pass for that and someone looks at it.
    finish: Option<(PixelPass, wgpu::TextureView)>,
    taa: Option<(Taa, wgpu::TextureView)>,
    difference: Option<Difference>,
    /// The picture before `difference`.
    picture: wgpu::TextureView,
}

impl Post {
    pub fn new(gpu: &Gpu, look: &Look, frame: &Frame) -> Self {
        let size = frame.size();
        let format: TextureFormat = if look.hdr { HDR_FORMAT } else { DISPLAY_FORMAT };
        let finish = (!frame.is_picture() && (!look.taa || look.keep_unblended)).then(|| {
            let picture = image(gpu, "vgeo picture", size, format);
            let uses = [Use::loaded(&frame.color), Use::output(&picture)];
            (PixelPass::new(gpu, "tone mapping", (shaders::post_finish(look.hdr), "finish"), &[], &uses), picture)
        });
        let taa = look.taa.then(|| {
            let picture = image(gpu, "vgeo picture", size, format);
            (Taa::new(gpu, frame, &picture), picture)
        });
        let picture = match (&taa, &finish) {
            (Some((_, picture)), _) | (None, Some((_, picture))) => picture.clone(),
            (None, None) => frame.color.clone(),
        };
        let difference = (look.colors == Colors::Difference).then(|| Difference::new(gpu, &picture, size));
        Self { size, finish, taa, difference, picture }
    }

    pub fn picture(&self) -> &wgpu::TextureView {
        self.difference.as_ref().map_or(&self.picture, |difference| &difference.result)
    }

    pub fn unblended_picture(&self) -> Option<&wgpu::TextureView> {
        match self.taa {
            Some(_) => self.finish.as_ref().map(|(_, picture)| picture),
            None => Some(&self.picture),
        }
    }

    pub fn record(&mut self, gpu: &Gpu, recorder: &mut Recorder, accumulation: Accumulation) {
        if let Some((pass, _)) = &self.finish {
            pass.record(recorder, &[], self.size);
        }
        if let Some((taa, _)) = &mut self.taa {
            taa.record(gpu, recorder, accumulation, self.size);
        }
        if let Some(difference) = &self.difference {
            difference.record(recorder, &self.picture, self.size);
        }
    }

    pub fn bytes(&self) -> u64 {
        self.finish.as_ref().map_or(0, |(_, picture)| image_bytes(picture))
            + self.taa.as_ref().map_or(0, |(taa, picture)| taa.bytes() + image_bytes(picture))
            + self.difference.as_ref().map_or(0, Difference::bytes)
    }
}
