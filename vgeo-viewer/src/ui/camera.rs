//! Moves the camera by keys, pointer and touch.
//!
//! No single speed suits both a carving and a landscape. So the controller picks a few pixels in rotation, and scales
//! every move by the distance to the nearest surface that they hit.

use eframe::egui::{self, Key, PointerButton};
use glam::{DVec2, DVec3, UVec2, Vec2};

use crate::{Pose, Session, Viewpoint};

/// The positions to pick, as fractions of the picture's size. The centre comes first.
const PROBES: [Vec2; 5] =
    [Vec2::new(0.5, 0.5), Vec2::new(0.5, 0.85), Vec2::new(0.25, 0.55), Vec2::new(0.75, 0.55), Vec2::new(0.5, 0.25)];
/// The flying speed, as a fraction of the distance to the nearest surface per second.
const RELATIVE_SPEED: f64 = 0.8;
/// Limits on how fast the logarithm of the speed may fall and rise, per second. The speed falls more slowly than the
/// distance to a wall does, so the camera can fly through it.
const SPEED_CHANGE: [f64; 2] = [-0.6, 1.5];
const BOOST_FACTOR: f64 = 4.0;
const FLIGHT_SECONDS: f64 = 0.7;
const ORBIT_RADIANS_PER_POINT: f64 = 0.006;
const DOLLY_PER_POINT: f64 = 0.004;

struct Flight {
    from: Pose,
    to: Pose,
    fraction: f64,
}

#[derive(Default)]
pub(super) struct CameraController {
    /// The world position that each probe last hit.
    hits: [Option<DVec3>; PROBES.len()],
    turn: usize,
    /// The pixel that was double-clicked, until its pick comes back.
    clicked: Option<UVec2>,
    /// The current speed, while movement keys are held.
    speed: Option<f64>,
    flight: Option<Flight>,
}

impl CameraController {
    pub fn fly(&mut self, from: Pose, to: Pose) {
        self.flight = Some(Flight { from, to, fraction: 0.0 });
    }

    pub fn stop(&mut self) {
        self.flight = None;
    }

    pub fn visit(&mut self, viewpoint: Viewpoint, session: &Session) {
        let focused = session.pose.focused_at(self.ahead(session));
        self.fly(session.pose, session.overview.viewpoint(viewpoint, focused, session.size));
    }

    pub fn awaits_pick(&self) -> bool {
        self.clicked.is_some()
    }

    /// Receives an earlier pick, and requests one for the next frame.
    pub fn probe(&mut self, session: &mut Session) {
        let pixels = PROBES.map(|fraction| (fraction * session.size.as_vec2()).as_uvec2());
        if let Some(picked) = session.target.take_picked() {
            let position = picked.hit.map(|hit| hit.position).filter(|position| position.is_finite());
            if let Some(index) = pixels.iter().position(|pixel| *pixel == picked.pixel) {
                self.hits[index] = position;
            }
            if let Some(at) = self.clicked.take_if(|pixel| *pixel == picked.pixel).and(position) {
                self.fly(session.pose, Pose { at, eye: session.pose.eye.lerp(at, 0.4), ..session.pose });
            }
        }
        // Every second pick is at the centre.
        self.turn += 1;
        let index = if self.turn.is_multiple_of(2) { 0 } else { 1 + self.turn / 2 % (PROBES.len() - 1) };
        session.target.pick(self.clicked.unwrap_or(pixels[index]));
    }

    /// The distance to the nearest surface in view or, with none, a guess from the scene.
    fn nearest(&self, Session { pose, overview, .. }: &Session) -> f64 {
        let nearest = self.hits.iter().flatten().map(|hit| hit.distance(pose.eye)).reduce(f64::min);
        let guess = || pose.distance().max(overview.distance_outside(pose.eye));
        nearest.unwrap_or_else(guess).max(1e-7 * overview.scale()).max(1e-12 * pose.eye.length())
    }

    /// The distance to the surface at the centre of the picture, at most 8 times that to the nearest surface, so that a
    /// backdrop does not count.
    fn ahead(&self, session: &Session) -> f64 {
        let nearest = self.nearest(session);
        let center = self.hits[0].map_or(session.pose.distance(), |hit| hit.distance(session.pose.eye));
        center.clamp(nearest, 8.0 * nearest)
    }

    pub fn steer(&mut self, response: &egui::Response, session: &mut Session) {
        let seconds = f64::from(response.ctx.input(|input| input.stable_dt).min(0.25));
        let by_hand = self.fly_by_keys(&response.ctx, session, self.follow_pointer(response, session), seconds);
        let pose = if by_hand == session.pose {
            self.follow_flight(seconds).unwrap_or(by_hand)
        } else {
            // Manual input cancels a flight.
            self.flight = None;
            by_hand
        };
        // Far from the origin or deep in a zoom, a move can exceed floating-point precision. Keep the old pose then.
        session.pose = pose.checked().unwrap_or(session.pose);

        if let Some(point) = response.interact_pointer_pos().filter(|_| response.double_clicked()) {
            let pixel = (point - response.rect.min) * response.ctx.pixels_per_point();
            self.clicked = Some(UVec2::new(pixel.x as u32, pixel.y as u32).min(session.size - 1));
        }
        if self.flight.is_some() || self.speed.is_some() {
            response.ctx.request_repaint();
        }
    }

    fn follow_flight(&mut self, seconds: f64) -> Option<Pose> {
        let Flight { from, to, fraction } = self.flight.take()?;
        let fraction = (fraction + seconds / FLIGHT_SECONDS).min(1.0);
        self.flight = (fraction < 1.0).then_some(Flight { from, to, fraction });
        Some(from.interpolated(to, fraction * fraction * (3.0 - 2.0 * fraction)))
    }

    fn follow_pointer(&self, response: &egui::Response, session: &Session) -> Pose {
        let (modifiers, scroll, pinch, is_touch) = response
            .ctx
            .input(|input| (input.modifiers, input.smooth_scroll_delta().y, input.zoom_delta(), input.any_touches()));
        let (mut pose, ahead) = (session.pose, self.ahead(session));
        // An object's centre is a better pivot than its surface, so keep the current pivot if it is about as far away
        // as the surface.
        let pivot = if (0.5..2.5).contains(&(pose.distance() / ahead)) { pose } else { pose.focused_at(ahead) };
        let drag = DVec2::new(response.drag_delta().x.into(), response.drag_delta().y.into());
        let radians_per_point = f64::from(response.ctx.pixels_per_point()) / pose.view(session.size).pixels_per_unit();
        if response.drag_started() {
            pose = pivot;
        }
        if drag != DVec2::ZERO {
            pose = if response.dragged_by(PointerButton::Middle) || modifiers.command {
                pose.moved(DVec3::new(-drag.x, drag.y, 0.0) * radians_per_point * pose.distance())
            } else if response.dragged_by(PointerButton::Secondary) || modifiers.alt || is_touch {
                pose.orbited(drag * ORBIT_RADIANS_PER_POINT)
            } else {
                pose.looked(drag * 1.5 * radians_per_point)
            };
        }
        let factor = (-DOLLY_PER_POINT * f64::from(scroll)).exp() / f64::from(pinch);
        // Ignore the wheel during a flight: scroll inertia would cancel a flight that began after it.
        if factor != 1.0 && response.contains_pointer() && self.flight.is_none() {
            let reach = ahead.min(pivot.distance());
            pose = pivot.dollied_to(pivot.distance() - reach * (1.0 - factor));
        }
        pose
    }

    fn fly_by_keys(&mut self, context: &egui::Context, session: &Session, pose: Pose, seconds: f64) -> Pose {
        let is_typing = context.text_edit_focused();
        let (direction, is_boosted) = context.input(|input| {
            // A key that went down and up within one slow frame still counts.
            let is_held = |keys: &[Key]| keys.iter().any(|&key| input.key_down(key) || input.key_pressed(key));
            let axis = |less: &[Key], more: &[Key]| f64::from(i8::from(is_held(more)) - i8::from(is_held(less)));
            let direction = DVec3::new(
                axis(&[Key::A, Key::ArrowLeft], &[Key::D, Key::ArrowRight]),
                axis(&[Key::Q, Key::PageDown], &[Key::E, Key::PageUp]),
                axis(&[Key::W, Key::ArrowUp], &[Key::S, Key::ArrowDown]),
            );
            (direction.try_normalize().filter(|_| !input.modifiers.command && !is_typing), input.modifiers.shift)
        });
        let Some(direction) = direction else {
            self.speed = None;
            return pose;
        };
        let nearest = self.nearest(session);
        let [least, most] = SPEED_CHANGE.map(|rate| (rate * seconds).exp());
        let speed = self
            .speed
            .map_or(RELATIVE_SPEED * nearest, |speed| (RELATIVE_SPEED * nearest).clamp(speed * least, speed * most));
        self.speed = Some(speed);
        let step = direction * speed * seconds * if is_boosted { BOOST_FACTOR } else { 1.0 };
        let moved = pose.moved(step.with_y(0.0)).shifted(DVec3::Y * step.y);
        // The shadow distance depends on the distance to the target, so refocus only when that is far off.
        if (0.5..6.0).contains(&(moved.distance() / nearest)) { moved } else { moved.focused_at(1.5 * nearest) }
    }
}
