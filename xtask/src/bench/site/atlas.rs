//! Cuts a tile's faces into UV islands, turns each one, and packs them onto shelves of one square image.

use std::f32::consts::FRAC_PI_2;

use fastrand::Rng;
use vgeo_render::glam::{Affine2, IVec2, Mat2, UVec2, Vec2, Vec3, ivec2, uvec2};

use super::shape::{FACE_SIDE, Face};

/// The texels around an island that repeat its edge.
pub const GUTTER: f32 = 3.0;
/// An island is turned by whole quarters, and by up to this many radians more. Packing boxes wastes more as this grows.
const MAX_TILT: f32 = 0.15;
/// An island is cut further only if it is about this many texels long.
const MIN_CUT_TEXELS: f32 = 64.0;
/// A face is cut in two at most this many times over.
const MAX_CUT_DEPTH: u32 = 4;

/// A rectangle of one face's cells.
pub struct Island {
    pub cells: IVec2,
    /// Its vertices, row by row.
    pub positions: Vec<Vec3>,
    /// Its place in the image.
    pub texel_from_cell: Affine2,
    /// The corners of the box of texels that it has to itself; the second is exclusive.
    pub bounds: [UVec2; 2],
    /// From cells to the image's axes, before scaling.
    turn: Mat2,
}

impl Island {
    fn new(face: &Face, face_cells: i32, first: IVec2, cells: IVec2, random: &mut Rng) -> Self {
        let steps = (0..=cells.y).flat_map(|y| (0..=cells.x).map(move |x| first + ivec2(x, y)));
        let angle = random.u32(..4) as f32 * FRAC_PI_2 + MAX_TILT * (2.0 * random.f32() - 1.0);
        Self {
            cells,
            positions: steps.map(|step| face.position(step, face_cells)).collect(),
            texel_from_cell: Affine2::IDENTITY,
            bounds: [UVec2::ZERO; 2],
            // Cells count upward, and an image's rows downward.
            turn: Mat2::from_scale_angle(Vec2::new(1.0, -1.0), angle),
        }
    }

    /// Each cell's two triangles, as indices into the positions.
    pub fn triangles(&self) -> impl Iterator<Item = [u32; 3]> {
        let (cells, width) = (self.cells.as_uvec2(), self.cells.x as u32 + 1);
        let corners = (0..cells.y).flat_map(move |y| (0..cells.x).map(move |x| y * width + x));
        corners.flat_map(move |at| [[at, at + 1, at + width + 1], [at, at + width + 1, at + width]])
    }

    /// Each vertex's place in the image, in texels.
    pub fn texels(&self) -> impl Iterator<Item = Vec2> {
        let steps = (0..=self.cells.y).flat_map(|y| (0..=self.cells.x).map(move |x| ivec2(x, y)));
        steps.map(|step| self.texel_from_cell.transform_point2(step.as_vec2()))
    }

    /// The point of the [triangles](Self::triangles) at `at`, which is in cells and within the island.
    #[inline]
    pub fn position(&self, at: Vec2) -> Vec3 {
        let cell = at.as_ivec2().min(self.cells - 1);
        let (within, width) = (at - cell.as_vec2(), self.cells.x as usize + 1);
        let first = cell.y as usize * width + cell.x as usize;
        let middle = if within.x > within.y { first + 1 } else { first + width };
        let [a, b, c] = [first, middle, first + width + 1].map(|vertex| self.positions[vertex]);
        a + (b - a) * within.max_element() + (c - b) * within.min_element()
    }

    /// The size of the box around it once it is turned, in cells.
    fn turned_size(&self) -> Vec2 {
        self.turn.abs() * self.cells.as_vec2()
    }
}

/// One tile's islands, placed in its image.
pub struct Atlas {
    pub islands: Vec<Island>,
    /// The image's side, in texels.
    pub side: u32,
    /// A texel's side on the surface, in metres.
    pub texel_metres: f32,
}

impl Atlas {
    /// `None` if the image is too small for the islands' gutters.
    pub fn new(faces: &[Face], face_cells: i32, side: u32, random: &mut Rng) -> Option<Self> {
        // No packing can give a cell more texels than this.
        let most = side as f32 / (faces.len() as f32).sqrt() / face_cells as f32;
        let mut islands = Vec::new();
        for face in faces {
            let mut pieces = vec![(IVec2::ZERO, IVec2::splat(face_cells), random.u32(..=MAX_CUT_DEPTH))];
            while let Some((first, cells, depth)) = pieces.pop() {
                let (axis, length) = (IVec2::AXES[cells.max_position()], cells.max_element());
                if depth == 0 || length < 2 || length as f32 * most < MIN_CUT_TEXELS {
                    islands.push(Island::new(face, face_cells, first, cells, random));
                    continue;
                }
                let cut = random.i32((length / 3).max(1)..=2 * length / 3);
                pieces.push((first, cells - axis * (length - cut), depth - 1));
                pieces.push((first + axis * cut, cells - axis * cut, depth - 1));
            }
        }
        islands.sort_by(|a, b| b.turned_size().y.total_cmp(&a.turned_size().y));

        let (mut fits, mut too_large) = (0.0, most);
        for _ in 0..12 {
            let middle = (fits + too_large) / 2.0;
            if pack(&mut islands, middle, side) {
                fits = middle;
            } else {
                too_large = middle;
            }
        }
        let texel_metres = FACE_SIDE / face_cells as f32 / fits;
        (fits > 0.0 && pack(&mut islands, fits, side)).then_some(Self { islands, side, texel_metres })
    }
}

/// Places the islands, which come tallest first, in rows. Returns whether they fit.
fn pack(islands: &mut [Island], texels_per_cell: f32, side: u32) -> bool {
    let (mut corner, mut bottom) = (UVec2::ZERO, 0);
    for island in islands {
        let size = (island.turned_size() * texels_per_cell + 2.0 * GUTTER).ceil().as_uvec2();
        if corner.x + size.x > side {
            corner = uvec2(0, bottom);
        }
        bottom = bottom.max(corner.y + size.y);
        if bottom > side || size.x > side {
            return false;
        }
        let matrix = island.turn * texels_per_cell;
        let translation = corner.as_vec2() + (size.as_vec2() - matrix * island.cells.as_vec2()) / 2.0;
        island.texel_from_cell = Affine2::from_mat2_translation(matrix, translation);
        island.bounds = [corner, corner + size];
        corner.x += size.x;
    }
    true
}
