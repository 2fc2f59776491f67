//! Chooses the power-of-two grids on which positions and UVs are stored.

use glam::{DVec3, Vec2, Vec3};
use rayon::prelude::*;
use vgeo_format::MAX_GRID_COORDINATE;

use super::{parallel::MIN_TASK_LEN, validate::is_usable};
use crate::{BuildError, BuildOptions, Mesh};

/// The largest grid coordinate: half of the format's range, which leaves room for enlarged components.
const MAX_STEPS: f64 = (MAX_GRID_COORDINATE / 2) as f64;
/// Keeps a grid step, and errors of a fraction of a step, clear of `f32`'s subnormal range.
const MIN_STEP: f64 = 1e-30;
/// How many triangles are sampled to find the median edge length.
const SAMPLES: usize = 4096;
/// The default weld distance, as a fraction of the precision. Welding moves a vertex twice this at most.
const WELD_FRACTION: f64 = 1.0 / 32.0;
/// A UV grid resolves the texels of an image with this side, even if the mesh's own images are smaller.
pub(crate) const MIN_UV_STEPS: u32 = 8192;

/// A grid anchored at zero.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub exponent: i8,
    pub steps_per_unit: f64,
}

impl Grid {
    /// The coarsest grid whose step is no more than `step`.
    fn at_most(step: f64) -> Self {
        let (least, most) = vgeo_format::Layout::EXPONENTS.into_inner();
        let exponent = (step.log2().floor() as i8).clamp(least, most);
        Self { exponent, steps_per_unit: 2f64.powi(-i32::from(exponent)) }
    }

    /// The coarsest grid that moves no point farther than `distance`.
    pub fn within(distance: f64) -> Self {
        Self::at_most(distance / 0.75f64.sqrt())
    }

    pub fn snap_exact(&self, point: DVec3) -> [i32; 3] {
        (point * self.steps_per_unit).to_array().map(round)
    }

    /// The nearest grid point.
    pub fn snap<const N: usize>(&self, point: [f32; N]) -> [i32; N] {
        point.map(|value| round(f64::from(value) * self.steps_per_unit))
    }
}

/// Rounds by adding a number so large that the sum has no fraction; `f64::round` is a library call on baseline x86.
pub(crate) fn round(value: f64) -> i32 {
    (value + (3u64 << 51) as f64).to_bits() as i32
}

/// How far vertices may move, and the grid that follows from it.
#[derive(Clone, Copy)]
pub(crate) struct Tolerances {
    pub precision: f64,
    pub weld: f64,
    pub grid: Grid,
    /// The finest precision whose grid reaches every vertex.
    pub finest: f64,
    /// The length of the diagonal of the mesh's box.
    pub diagonal: f64,
    /// A smaller distance is only rounding error.
    pub noise: f64,
}

impl Tolerances {
    /// `default_precision` replaces the mesh's own.
    pub fn new(mesh: &Mesh, options: &BuildOptions, default_precision: Option<f64>) -> Result<Self, BuildError> {
        let extent = Extent::of(mesh, &mesh.positions);
        let precision = options.precision.or(default_precision).unwrap_or_else(|| extent.default_precision(mesh));
        if !(precision.is_finite() && precision > 0.0) {
            return Err(BuildError::BadOption { option: "precision", value: precision });
        }
        let weld = options.weld.unwrap_or(precision * WELD_FRACTION);
        if !(weld.is_finite() && weld >= 0.0) {
            return Err(BuildError::BadOption { option: "weld distance", value: weld });
        }
        // A weld distance too large to fit within the precision is taken as permission to move vertices further.
        let for_weld =
            if weld < 0.45 * precision { weld.max(precision * WELD_FRACTION) } else { precision * WELD_FRACTION };
        let for_grid = precision - 2.0 * for_weld;
        let grid = Grid::within(for_grid);
        if extent.reach() * grid.steps_per_unit > MAX_STEPS || precision < MIN_STEP {
            let finest = extent.finest_precision() * precision / for_grid;
            return Err(BuildError::PrecisionTooFine { precision, reach: extent.reach(), finest });
        }
        let (finest, diagonal, noise) = (extent.finest_precision(), extent.diagonal(), extent.noise());
        Ok(Self { precision, weld, grid, finest, diagonal, noise })
    }
}

/// The default for the farthest that [`build`](crate::build) moves a vertex. It is the smaller of 1/64 of the median
/// edge and 1/32768 of the bounding box's diagonal, but no less than [`finest_precision`]. Small parts and close layers
/// get a finer precision of their own.
///
/// A precision that is given decides the grid alone, so meshes built with one precision share a grid.
pub fn default_precision(mesh: &Mesh) -> f64 {
    Extent::of(mesh, &mesh.positions).default_precision(mesh)
}

/// Roughly the finest precision whose grid reaches from the origin to every vertex of `mesh`.
pub fn finest_precision(mesh: &Mesh) -> f64 {
    Extent::of(mesh, &mesh.positions).finest_precision()
}

/// A grid fine enough for 1/32 of the median edge and for a texel of an image of `image_side`, if the UVs' range allows.
pub(super) fn uv_grid(mesh: &Mesh, uvs: &[[f32; 2]], image_side: u32) -> Option<Grid> {
    (!uvs.is_empty()).then(|| {
        let texel = 1.0 / f64::from(image_side.max(MIN_UV_STEPS));
        let step = median_edge(mesh, uvs).map_or(f64::MAX, |edge| edge / 32.0).min(texel);
        Grid::at_most(step.max(2.0 * Extent::of(mesh, uvs).reach() / MAX_STEPS))
    })
}

/// A position or a UV.
trait Point: Copy + Sync {
    fn widen(self) -> Vec3;
}

impl Point for [f32; 3] {
    fn widen(self) -> Vec3 {
        self.into()
    }
}

impl Point for [f32; 2] {
    fn widen(self) -> Vec3 {
        Vec2::from(self).extend(0.0)
    }
}

/// The box around the values that triangles use. It tolerates bad indices and values, as the mesh may not be validated
/// yet.
struct Extent {
    min: DVec3,
    max: DVec3,
}

impl Extent {
    fn of(mesh: &Mesh, values: &[impl Point]) -> Self {
        let empty = (Vec3::MAX, Vec3::MIN);
        let union = |a: (Vec3, Vec3), b: (Vec3, Vec3)| (a.0.min(b.0), a.1.max(b.1));
        let (min, max) = (mesh.triangles.par_chunks(MIN_TASK_LEN))
            .map(|triangles| {
                let used = triangles.as_flattened().iter().filter_map(|&vertex| values.get(vertex as usize));
                used.fold(empty, |all, value| union(all, (value.widen(), value.widen())))
            })
            .reduce(|| empty, union);
        let usable = [min, max].iter().flat_map(Vec3::to_array).all(is_usable);
        if usable { Self { min: min.into(), max: max.into() } } else { Self { min: DVec3::ZERO, max: DVec3::ZERO } }
    }

    fn reach(&self) -> f64 {
        self.min.abs().max(self.max.abs()).max_element()
    }

    fn diagonal(&self) -> f64 {
        self.min.distance(self.max)
    }

    /// The largest distance that may be only rounding error, from `f32` or from decimal text.
    fn noise(&self) -> f64 {
        self.diagonal().max(self.reach()) / f64::from(1 << 20)
    }

    fn finest_precision(&self) -> f64 {
        (2.0 * self.reach() / MAX_STEPS).max(MIN_STEP)
    }

    fn default_precision(&self, mesh: &Mesh) -> f64 {
        let by_edge = median_edge(mesh, &mesh.positions).map_or(f64::MAX, |edge| edge / 64.0);
        by_edge.min(self.diagonal() / 32768.0).max(self.finest_precision())
    }
}

/// Up to [`SAMPLES`] indices below `count`, spread by the golden ratio to avoid aliasing with a mesh's rows.
pub(crate) fn sample_indices(count: usize) -> impl Iterator<Item = usize> {
    (0..count.min(SAMPLES)).map(move |sample| {
        let fraction = u64::from((sample as u32).wrapping_mul(0x9E37_79B9));
        if count <= SAMPLES { sample } else { ((fraction * count as u64) >> 32) as usize }
    })
}

/// The median length of a sample of the edges, ignoring those of zero length.
fn median_edge(mesh: &Mesh, values: &[impl Point]) -> Option<f64> {
    let at = |vertex: u32| values.get(vertex as usize).map(|value| value.widen().as_dvec3());
    let mut lengths: Vec<f64> = sample_indices(mesh.triangles.len())
        .map(|triangle| mesh.triangles[triangle])
        .flat_map(|[a, b, c]| [(a, b), (b, c), (c, a)])
        .filter_map(|(from, to)| Some(at(from)?.distance(at(to)?)))
        .filter(|length| length.is_normal())
        .collect();
    let middle = lengths.len().checked_sub(1)? / 2;
    Some(*lengths.select_nth_unstable_by(middle, f64::total_cmp).1)
}
