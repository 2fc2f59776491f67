//! The dropout catcher: it watches pixels, not counters, for something that vanishes for one frame.
//!
//! It judges the picture before TAA, which would blend a dropout down to an eighth or less.

mod judge;
mod meter;

use std::collections::VecDeque;

use glam::UVec2;
use vgeo_render::wgpu::{self, TextureUsages};

use self::{judge::Luminance, meter::Meter};
use crate::{
    Pose,
    state::{Caught, CutReading, Logged},
};

const MAX_CAUGHT: usize = 100;
const MAX_LOGGED: usize = 20_000;
/// The farthest, in tiles, that a moving thing is looked for.
const MAX_REACH: f64 = 16.0;

/// What is known of a frame as it is drawn.
#[derive(Clone, Debug)]
pub struct Watched {
    /// Its entry. The cut's counts are filled in when they come back.
    pub logged: Logged,
    /// Its camera.
    pub pose: Pose,
    /// Whether its jitter differs from its neighbours'.
    pub jitters: bool,
    /// Whether to keep its picture, and stop if it is a dropout.
    pub stops: bool,
}

struct Frame {
    watched: Watched,
    picture: Option<wgpu::TextureView>,
}

/// Where the catcher has stopped.
pub struct Stop {
    /// The dropout.
    pub caught: Caught,
    /// Its camera.
    pub pose: Pose,
    /// The five pictures.
    pub pictures: Vec<wgpu::TextureView>,
}

/// Judges a run of frames.
pub struct Catcher {
    device: wgpu::Device,
    meter: Option<Meter<Frame>>,
    recent: VecDeque<(Frame, Luminance)>,
    /// The latest 20,000 frames.
    pub log: VecDeque<Logged>,
    /// The first 100 dropouts.
    pub caught: Vec<Caught>,
    /// How many there were.
    pub count: u64,
    /// Set at a dropout whose frames asked for it. Take it to go on.
    pub stop: Option<Stop>,
}

impl Catcher {
    /// A catcher that has seen nothing.
    pub fn new(device: &wgpu::Device) -> Self {
        let (recent, log, caught) = Default::default();
        Self { device: device.clone(), meter: None, recent, log, caught, count: 0, stop: None }
    }

    /// Records the measuring of a frame's picture, which must allow copying. The encoder must be submitted.
    pub fn watch(&mut self, encoder: &mut wgpu::CommandEncoder, picture: &wgpu::TextureView, watched: Watched) {
        let kept = watched.stops.then(|| {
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
        let meter = self.meter.get_or_insert_with(|| Meter::new(&self.device));
        meter.measure(encoder, picture, Frame { watched, picture: kept });
    }

    /// Judges the frames that have come back, whose cut is `cut`, and catches those of which more than `fraction`
    /// dropped out.
    pub fn judge(&mut self, fraction: f64, cut: CutReading, link_to: impl Fn(&Watched) -> String) {
        while self.stop.is_none()
            && let Some((mut frame, luminance)) = self.meter.as_mut().and_then(Meter::receive)
        {
            let logged = &mut frame.watched.logged;
            logged.cut = CutReading { tau: logged.cut.tau, ..cut };
            let follows = |(last, its): &(Frame, Luminance)| {
                last.watched.logged.frame + 1 == logged.frame && its.size == luminance.size
            };
            if !self.recent.back().is_some_and(follows) {
                self.recent.clear();
            }
            self.log.drain(..self.log.len().saturating_sub(MAX_LOGGED - 1));
            self.log.push_back(*logged);
            self.recent.push_back((frame, luminance));
            if self.recent.len() == 5 {
                self.judge_middle(fraction, &link_to);
                self.recent.pop_front();
            }
        }
    }

    fn judge_middle(&mut self, fraction: f64, link_to: impl Fn(&Watched) -> String) {
        let poses: [Pose; 5] = std::array::from_fn(|index| self.recent[index].0.watched.pose);
        let tiles = self.recent[2].1.size;
        let [from_before, to_after] = [1, 3].map(|other| reach(poses[2], poses[other], tiles));
        let pictures = std::array::from_fn(|index| &self.recent[index].1);
        // Jitter moves the picture too, and can change a tile on a hard edge by a quarter of white.
        let mut dropped =
            judge::dropped_share(pictures, from_before.max(to_after).max(self.recent[2].0.watched.jitters.into()));
        // A step of streaming may follow another, or the end of a move, and the frame between them need not look halfway.
        if from_before.min(to_after) == 0 && dropped > 0.0 && judge::stepped_share(pictures) > dropped {
            dropped = 0.0;
        }
        let first = self.log.len() - 5;
        self.log[first + 2].dropped = Some(dropped);
        if dropped <= fraction {
            return;
        }
        let frames: [Logged; 5] = std::array::from_fn(|index| self.log[first + index]);
        let caught = Caught { frame: frames[2].frame, dropped, link: link_to(&self.recent[2].0.watched), frames };
        let pictures = self.recent.iter().map(|(frame, _)| frame.picture.clone()).collect::<Option<_>>();
        self.stop = pictures.map(|pictures| Stop { caught: caught.clone(), pose: poses[2], pictures });
        self.count += 1;
        if self.caught.len() < MAX_CAUGHT {
            self.caught.push(caught);
        }
    }
}

/// About how many tiles the picture moves between two poses: by the turn, and by the parallax of something at a
/// quarter of the distance that is looked at.
fn reach(from: Pose, to: Pose, tiles: UVec2) -> i32 {
    let angle = from.forward().distance(to.forward())
        + 4.0 * from.eye.distance(to.eye) / from.distance()
        + (from.fov - to.fov).abs().to_radians();
    (angle * from.view(tiles).pixels_per_unit()).min(MAX_REACH).ceil() as i32
}
