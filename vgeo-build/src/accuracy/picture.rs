//! Draws cuts on the CPU, and measures how far one picture is from another.

use glam::{DMat3, DVec2, DVec3, Vec3, Vec4};
use vgeo_format::{Cluster, Layout, decode_normal};

/// Samples along each side of a pixel.
const SAMPLES: usize = 4;
/// A pixel is wrong if a channel lies this far outside the range of the other picture's 3 × 3 pixels around it.
const TOLERANCE: f32 = 0.08;
/// A normal is wrong if it is this far off, once blurred over a pixel.
const NORMAL_DEGREES: f32 = 5.0;
/// The weights of that blur along each axis: a Gaussian of 0.7 pixels.
const BLUR: [f32; 3] = [0.21, 0.58, 0.21];
const BACKGROUND: f32 = 0.18;

/// A square view in parallel projection.
#[derive(Clone, Copy, Debug)]
pub struct Shot {
    /// The point in the middle of the picture.
    pub center: DVec3,
    /// The direction toward the viewer.
    pub toward_eye: DVec3,
    /// The side of a pixel, in object units.
    pub pixel: f64,
    /// The side of the picture, in pixels.
    pub side: usize,
    /// Whether the backs of triangles are drawn.
    pub double_sided: bool,
}

/// A picture with 16 samples a pixel, lit from near the viewer.
pub struct Picture {
    side: usize,
    /// Each pixel's display colour over grey, and its coverage.
    colors: Vec<Vec4>,
    normals: Vec<Vec3>,
}

/// How a picture differs from the true one.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Difference {
    /// The share of the pixels on and beside the model that are wrong. A shift of one pixel is free.
    pub wrong: f64,
    /// The share of the area well inside the true outline that shows the background.
    pub see_through: f64,
    /// The area that is covered, over the true area.
    pub coverage: f64,
    /// The share of the pixels well inside the true outline whose normal is more than 5° off.
    pub wrong_normals: f64,
}

#[derive(Clone, Copy)]
struct Sample {
    nearness: f64,
    slot: u16,
    normal: Vec3,
}

impl Picture {
    /// `slot_colors` are linear. A slot past their end is white.
    pub fn of_cut(layout: &Layout, cut: &[Cluster], slot_colors: &[Vec3], shot: &Shot) -> Self {
        let forward = shot.toward_eye.normalize();
        // Turned a little, so that no edge of a model runs along the rows of samples.
        let right = (DVec3::Y + 0.05 * DVec3::X + 0.03 * DVec3::Z).cross(forward).normalize();
        let view_from_object = DMat3::from_cols(right, forward.cross(right), forward).transpose();
        let width = shot.side * SAMPLES;
        let mut samples = vec![None; width * width];
        for Cluster { vertices, triangles, .. } in cut {
            for corners in triangles.iter().map(|corners| corners.map(|corner| vertices[usize::from(corner)])) {
                let place = |position| view_from_object * (layout.position(position) - shot.center) / shot.pixel;
                let places = corners.map(|corner| place(corner.position) * SAMPLES as f64 + width as f64 / 2.0);
                let normals = corners.map(|corner| decode_normal(corner.normal));
                draw(&mut samples, width, places, normals, corners[0].slot, shot.double_sided);
            }
        }

        let light = (forward + 0.5 * right + 0.5 * forward.cross(right)).normalize().as_vec3();
        let mut colors = vec![Vec4::ZERO; shot.side * shot.side];
        let mut normals = vec![Vec3::ZERO; colors.len()];
        for (index, sample) in samples.into_iter().enumerate() {
            let pixel = index / width / SAMPLES * shot.side + index % width / SAMPLES;
            let (color, normal) = sample.map_or((Vec3::splat(BACKGROUND).extend(0.0), Vec3::ZERO), |sample: Sample| {
                let albedo = slot_colors.get(usize::from(sample.slot)).copied().unwrap_or(Vec3::ONE);
                ((albedo * (0.3 + 0.7 * sample.normal.dot(light).max(0.0))).extend(1.0), sample.normal)
            });
            colors[pixel] += color / (SAMPLES * SAMPLES) as f32;
            normals[pixel] += normal / (SAMPLES * SAMPLES) as f32;
        }
        let for_display = |color: Vec4| color.truncate().powf(1.0 / 2.2).extend(color.w);
        Self { side: shot.side, colors: colors.into_iter().map(for_display).collect(), normals }
    }

    /// The area that it covers, in pixels.
    pub fn covered_pixels(&self) -> f64 {
        self.colors.iter().map(|color| f64::from(color.w)).sum()
    }

    /// The pixels within `reach` of one along both axes, row by row.
    fn around(&self, pixel: usize, reach: usize) -> impl Iterator<Item = usize> + use<> {
        let side = self.side;
        let span = move |at: usize| (0..=2 * reach).map(move |step| (at + step).saturating_sub(reach).min(side - 1));
        span(pixel / side).flat_map(move |y| span(pixel % side).map(move |x| y * side + x))
    }

    fn is_outside_range_of(&self, other: &Self, pixel: usize) -> bool {
        let near = other.around(pixel, 1).map(|near| other.colors[near]);
        let (least, most) = near.fold((Vec4::MAX, Vec4::MIN), |(least, most), at| (least.min(at), most.max(at)));
        (self.colors[pixel].cmplt(least - TOLERANCE) | self.colors[pixel].cmpgt(most + TOLERANCE)).any()
    }

    fn blurred_normal(&self, pixel: usize) -> Vec3 {
        self.around(pixel, 1).enumerate().map(|(at, near)| self.normals[near] * BLUR[at / 3] * BLUR[at % 3]).sum()
    }

    /// Compares it with a picture of the same shot.
    pub fn difference_from(&self, truth: &Self) -> Difference {
        let (mut near, mut wrong, mut inside, mut through, mut wrong_normals) = (0u32, 0u32, 0u32, 0.0, 0u32);
        for pixel in 0..self.colors.len() {
            if self.around(pixel, 1).any(|at| self.colors[at].w + truth.colors[at].w > 0.0) {
                near += 1;
                wrong += u32::from(self.is_outside_range_of(truth, pixel) || truth.is_outside_range_of(self, pixel));
            }
            // Joints too narrow to see do not count as part of the outline.
            if truth.around(pixel, 2).all(|at| truth.colors[at].w > 0.8) {
                inside += 1;
                through += f64::from(truth.colors[pixel].w - self.colors[pixel].w).max(0.0);
                let miss = self.blurred_normal(pixel).distance(truth.blurred_normal(pixel));
                wrong_normals += u32::from(miss.to_degrees() > NORMAL_DEGREES);
            }
        }
        Difference {
            wrong: f64::from(wrong) / f64::from(near.max(1)),
            see_through: through / f64::from(inside.max(1)),
            coverage: self.covered_pixels() / truth.covered_pixels(),
            wrong_normals: f64::from(wrong_normals) / f64::from(inside.max(1)),
        }
    }
}

/// Draws a triangle whose corners are given in samples.
fn draw(
    samples: &mut [Option<Sample>],
    width: usize,
    places: [DVec3; 3],
    normals: [Vec3; 3],
    slot: u16,
    double_sided: bool,
) {
    let [a, b, c] = places.map(DVec3::truncate);
    let area = (b - a).perp_dot(c - a);
    if area == 0.0 || (area < 0.0 && !double_sided) {
        return;
    }
    let within = |corner: DVec2| (corner + 0.5).clamp(DVec2::ZERO, DVec2::splat(width as f64)).as_usizevec2();
    let (least, most) = (within(a.min(b).min(c)), within(a.max(b).max(c)));
    for (x, y) in (least.y..most.y).flat_map(|y| (least.x..most.x).map(move |x| (x, y))) {
        let at = DVec2::new(x as f64, y as f64) + 0.5;
        let weights =
            DVec3::new((b - at).perp_dot(c - at), (c - at).perp_dot(a - at), (a - at).perp_dot(b - at)) / area;
        let nearness = weights.dot(DVec3::new(places[0].z, places[1].z, places[2].z));
        let sample = &mut samples[y * width + x];
        if weights.min_element() >= 0.0 && sample.is_none_or(|known| nearness > known.nearness) {
            let weights = weights.as_vec3() * area.signum() as f32;
            let normal = (normals[0] * weights.x + normals[1] * weights.y + normals[2] * weights.z).normalize_or_zero();
            *sample = Some(Sample { nearness, slot, normal });
        }
    }
}
