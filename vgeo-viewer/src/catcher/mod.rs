//! The dropout catcher finds *dropouts*: parts of the picture that vanish for one frame. It compares pixels, not
//! counters.
//!
//! It reads the picture before TAA, which would reduce a dropout to an eighth or less.

mod detect;
mod readback;

use std::collections::VecDeque;

use glam::UVec2;
use vgeo_render::wgpu::{self, TextureUsages};

use self::{detect::Luminance, readback::LuminanceReadback};
use crate::{
    Pose,
    state::{CutReading, Dropout, FrameRecord},
};

const MAX_CAUGHT: usize = 100;
const MAX_LOGGED: usize = 20_000;
/// The largest search radius for a moving object, in tiles.
const MAX_SEARCH_RADIUS: f64 = 16.0;

/// What the caller knows about a frame when it is drawn.
#[derive(Clone, Debug)]
pub struct FrameInfo {
    /// Its log entry. The cut's counters are filled in once they are read back.
    pub record: FrameRecord,
    /// Its camera.
    pub pose: Pose,
    /// Whether its jitter differs from its neighbours'.
    pub jitters: bool,
    /// Whether to keep its picture, and stop if it is a dropout.
    pub stops: bool,
}

struct Frame {
    info: FrameInfo,
    picture: Option<wgpu::TextureView>,
}

/// The dropout at which the catcher has stopped.
pub struct Stop {
    /// The dropout.
    pub caught: Dropout,
    /// Its camera.
    pub pose: Pose,
    /// The five pictures.
    pub pictures: Vec<wgpu::TextureView>,
}

/// Checks a sequence of frames for dropouts.
pub struct Catcher {
    device: wgpu::Device,
    readback: Option<LuminanceReadback<Frame>>,
    recent: VecDeque<(Frame, Luminance)>,
    /// The latest 20,000 frames.
    pub log: VecDeque<FrameRecord>,
    /// The first 100 dropouts.
    pub caught: Vec<Dropout>,
    /// The total number of dropouts.
    pub count: u64,
    /// Set at a dropout whose frames have [`FrameInfo::stops`]. Clear it to resume.
    pub stop: Option<Stop>,
}

impl Catcher {
    /// A catcher with an empty log.
    pub fn new(device: &wgpu::Device) -> Self {
        let (recent, log, caught) = Default::default();
        Self { device: device.clone(), readback: None, recent, log, caught, count: 0, stop: None }
    }

    /// Records the luminance pass for a frame's picture, which needs `COPY_SRC` usage. The encoder must be submitted.
    pub fn watch(&mut self, encoder: &mut wgpu::CommandEncoder, picture: &wgpu::TextureView, info: FrameInfo) {
        let kept = info.stops.then(|| {
            let texture = picture.texture();
            let copy = self.device.create_texture(&wgpu::TextureDescriptor {
                label: Some("caught frame"),
                size: texture.size(),
                mip_level_count: 1,
                sample_count: 1,
                dimension: texture.dimension(),
                format: texture.format(),
                usage: TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST | TextureUsages::COPY_SRC,
                view_formats: &[],
            });
            encoder.copy_texture_to_texture(texture.as_image_copy(), copy.as_image_copy(), texture.size());
            copy.create_view(&Default::default())
        });
        let readback = self.readback.get_or_insert_with(|| LuminanceReadback::new(&self.device));
        readback.measure(encoder, picture, Frame { info, picture: kept });
    }

    /// Checks the frames whose readbacks have completed, and records a dropout where more than `fraction` of the
    /// picture dropped out. `cut` has those frames' counters.
    pub fn check_frames(&mut self, fraction: f64, cut: CutReading, link_to: impl Fn(&FrameInfo) -> String) {
        while self.stop.is_none()
            && let Some((mut frame, luminance)) = self.readback.as_mut().and_then(LuminanceReadback::receive)
        {
            let record = &mut frame.info.record;
            record.cut = CutReading { tau: record.cut.tau, ..cut };
            let follows = |(last, its): &(Frame, Luminance)| {
                last.info.record.frame + 1 == record.frame && its.size == luminance.size
            };
            if !self.recent.back().is_some_and(follows) {
                self.recent.clear();
            }
            self.log.drain(..self.log.len().saturating_sub(MAX_LOGGED - 1));
            self.log.push_back(*record);
            self.recent.push_back((frame, luminance));
            if self.recent.len() == 5 {
                self.check_middle_frame(fraction, &link_to);
                self.recent.pop_front();
            }
        }
    }

    fn check_middle_frame(&mut self, fraction: f64, link_to: impl Fn(&FrameInfo) -> String) {
        let poses: [Pose; 5] = std::array::from_fn(|index| self.recent[index].0.info.pose);
        let tiles = self.recent[2].1.size;
        let [from_before, to_after] = [1, 3].map(|other| motion_in_tiles(poses[2], poses[other], tiles));
        let pictures = std::array::from_fn(|index| &self.recent[index].1);
        // Jitter moves the picture too, and can change a tile on a hard edge by a quarter of white.
        let mut dropped =
            detect::dropped_fraction(pictures, from_before.max(to_after).max(self.recent[2].0.info.jitters.into()));
        // A streaming step may follow another step, or the end of a camera move, and the frame between them need not
        // look like their average. Ignore it if more tiles change for good than drop out.
        if from_before.min(to_after) == 0 && dropped > 0.0 && detect::stepped_fraction(pictures) > dropped {
            dropped = 0.0;
        }
        let first = self.log.len() - 5;
        self.log[first + 2].dropped = Some(dropped);
        if dropped <= fraction {
            return;
        }
        let frames: [FrameRecord; 5] = std::array::from_fn(|index| self.log[first + index]);
        let caught = Dropout { frame: frames[2].frame, dropped, link: link_to(&self.recent[2].0.info), frames };
        let pictures = self.recent.iter().map(|(frame, _)| frame.picture.clone()).collect::<Option<_>>();
        self.stop = pictures.map(|pictures| Stop { caught: caught.clone(), pose: poses[2], pictures });
        self.count += 1;
        if self.caught.len() < MAX_CAUGHT {
            self.caught.push(caught);
        }
    }
}

/// Estimates how many tiles the picture moves between two poses, from the rotation and from the parallax of an object
/// at a quarter of the distance to the target.
fn motion_in_tiles(from: Pose, to: Pose, tiles: UVec2) -> i32 {
    let angle = from.forward().distance(to.forward())
        + 4.0 * from.eye.distance(to.eye) / from.distance()
        + (from.fov - to.fov).abs().to_radians();
    (angle * from.view(tiles).pixels_per_unit()).min(MAX_SEARCH_RADIUS).ceil() as i32
}
