//! The types and limits of what a container stores, independent of its encoding.

use glam::{DVec3, IVec3, Vec2, Vec3, Vec4};
use wide::{f32x4, i32x4};

/// The newest format version that this release reads. It writes the oldest that can hold a container's [`Layout`].
pub const FORMAT_VERSION: u32 = 2;
/// The most triangles in a cluster.
pub const MAX_CLUSTER_TRIANGLES: usize = 128;
/// The most vertices in a cluster.
pub const MAX_CLUSTER_VERTICES: usize = 256;
/// The most clusters in a group, and in a page.
pub const MAX_GROUP_CLUSTERS: usize = 4096;
/// The most levels in a container.
pub const MAX_LEVELS: usize = 64;
/// No head is longer, so reading this many bytes opens any container.
pub const MAX_HEAD_BYTES: usize = 8192;
/// Positions and UVs lie less than this many grid steps from zero.
pub const MAX_GRID_COORDINATE: i32 = 1 << 29;

/// A vertex as stored. Attributes that the container's [`Layout`] lacks are zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub struct Vertex {
    /// Steps of the position grid from the object's origin.
    pub position: [i32; 3],
    /// Octahedral; see [`encode_normal`].
    pub normal: [u8; 2],
    /// The material slot. A triangle's slot is the lowest of its three vertices' slots.
    pub slot: u16,
    /// Steps of the UV grid.
    pub uv: [i32; 2],
    /// sRGB colour and linear alpha.
    pub color: [u8; 4],
    /// Steps of the second UV grid.
    pub second_uv: [i32; 2],
    /// Octahedral, as the normal is. Only its direction about the normal is stored, to about a degree. If it is equal to
    /// the normal it has none, and the direction and handedness that the UVs give are stored.
    pub tangent: [u8; 2],
    /// Whether the tangent's w is negative, so that the bitangent is the opposite of normal × tangent.
    pub mirrored: bool,
}

/// A container's grids, and the attributes that it has besides positions and normals.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct Layout {
    /// One step of the position grid is 2 to this power, in object units.
    pub position_exponent: i8,
    /// One step of the UV grid is 2 to this power; `None` without UVs.
    pub uv_exponent: Option<i8>,
    /// Whether vertices have colours.
    pub colors: bool,
    /// Whether vertices have material slots.
    pub slots: bool,
    /// One step of the second UV grid is 2 to this power; `None` without second UVs.
    pub second_uv_exponent: Option<i8>,
    /// Whether vertices have tangents.
    pub tangents: bool,
}

impl Layout {
    /// The exponents that a grid may have. They keep its step, and its whole span, well inside what an `f32` can hold.
    pub const EXPONENTS: std::ops::RangeInclusive<i8> = -100..=64;

    /// One step of the position grid, in object units.
    pub fn position_step(&self) -> f64 {
        2f64.powi(self.position_exponent.into())
    }

    /// A grid point in object units.
    pub fn position(&self, grid: [i32; 3]) -> DVec3 {
        IVec3::from(grid).as_dvec3() * self.position_step()
    }

    /// A vertex's UV, if the container has UVs.
    pub fn uv(&self, vertex: &Vertex) -> Option<Vec2> {
        self.uv_exponent.map(|exponent| uv_on_grid(vertex.uv, exponent))
    }

    /// A vertex's second UV, if the container has second UVs.
    pub fn second_uv(&self, vertex: &Vertex) -> Option<Vec2> {
        self.second_uv_exponent.map(|exponent| uv_on_grid(vertex.second_uv, exponent))
    }

    /// A vertex's unit tangent with its handedness in w, as in glTF, if the container has tangents.
    pub fn tangent(&self, vertex: &Vertex) -> Option<Vec4> {
        self.tangents.then(|| decode_normal(vertex.tangent).extend(if vertex.mirrored { -1.0 } else { 1.0 }))
    }

    /// Whether vertices have second UVs or tangents.
    pub fn has_extras(&self) -> bool {
        self.tangents || self.second_uv_exponent.is_some()
    }

    /// The format version of a container with this layout.
    pub fn format_version(&self) -> u32 {
        if self.has_extras() { 2 } else { 1 }
    }
}

fn uv_on_grid(steps: [i32; 2], exponent: i8) -> Vec2 {
    Vec2::from(steps.map(|steps| steps as f32)) * 2f32.powi(exponent.into())
}

/// The inputs of a group's level-of-detail test: the error of its simplified version, and a sphere that bounds it.
///
/// Both are in object units. Toward the root errors grow and spheres nest, with the margin of [`Lod::enclosing`].
#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub struct Lod {
    /// The sphere's centre.
    pub center: Vec3,
    /// The sphere's radius.
    pub radius: f32,
    /// How far the group's simplified version deviates from the source.
    pub error: f32,
}

impl Lod {
    /// The error of the root group, which has no simplified version.
    pub const ROOT_ERROR: f32 = 1e30;

    /// A sphere around all `parts`, with an error above theirs. The margins exceed the rounding of an `f32`
    /// projection, so the result is too coarse from any view in which one of the parts is.
    pub fn enclosing(parts: impl Iterator<Item = Lod> + Clone) -> Lod {
        let (min, max) = parts.clone().fold((Vec3::MAX, Vec3::MIN), |(min, max), part| {
            (min.min(part.center - part.radius), max.max(part.center + part.radius))
        });
        let center = (min + max) * 0.5;
        let (radius, error) = parts.fold((0f32, 0f32), |(radius, error), part| {
            (radius.max(part.farthest_distance(center) as f32), error.max(part.error))
        });
        let margin = 2e-6 * (radius + center.abs().max_element());
        Lod { center, radius: radius + margin, error: error * 1.0005 }
    }

    /// Whether this sphere contains `inner`'s, and this error is at least `inner`'s.
    pub fn encloses(&self, inner: &Lod) -> bool {
        self.error >= inner.error && inner.farthest_distance(self.center) <= f64::from(self.radius)
    }

    /// The distance from `point` to the farthest point of the sphere.
    fn farthest_distance(&self, point: Vec3) -> f64 {
        self.center.as_dvec3().distance(point.as_dvec3()) + f64::from(self.radius)
    }
}

/// A box on the position grid, both corners included.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct GridBox {
    /// The minimum corner.
    pub min: IVec3,
    /// The maximum corner.
    pub max: IVec3,
}

impl GridBox {
    /// The empty box.
    pub const EMPTY: Self = Self { min: IVec3::MAX, max: IVec3::MIN };

    /// The smallest box around `points`.
    pub fn around(points: impl IntoIterator<Item = [i32; 3]>) -> Self {
        points.into_iter().fold(Self::EMPTY, |all, point| all.union(Self { min: point.into(), max: point.into() }))
    }

    /// The smallest box around both.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Whether `inner` lies within this box.
    pub fn contains(self, inner: Self) -> bool {
        self.union(inner) == self
    }
}

/// Octahedral encoding of a direction. Each byte runs from 0 to 254, so that the axes are exact. Zero encodes as +Z.
pub fn encode_normal(normal: Vec3) -> [u8; 2] {
    let on_octahedron = normal / normal.abs().element_sum().max(f32::MIN_POSITIVE);
    let upper = on_octahedron.truncate();
    let folded = if normal.z < 0.0 { (1.0 - Vec2::new(upper.y, upper.x).abs()).copysign(upper) } else { upper };
    (folded * 127.0 + 127.5).to_array().map(|side| side as u8)
}

/// The unit direction that [`encode_normal`] stored.
#[inline]
pub fn decode_normal(stored: [u8; 2]) -> Vec3 {
    let unfolded = unfold_normal(i32x4::from_array([stored[0].into(), stored[1].into(), 0, 0]));
    Vec3::from_slice(unfolded.as_array()).normalize()
}

/// Decodes the stored normal in the first two lanes to a point on the octahedron of radius 127, without normalising it.
#[inline]
pub(crate) fn unfold_normal(stored: i32x4) -> f32x4 {
    let flat =
        f32x4::from_i32x4(stored & i32x4::from_array([255, 255, 0, 0])) - f32x4::from_array([127.0, 127.0, 0.0, 0.0]);
    let size = flat.abs();
    let z = 127.0 - size.shuffle_consts::<0, 0, 0, 0>() - size.shuffle_consts::<1, 1, 1, 1>();
    let fold = z.fast_min(f32x4::ZERO).flipsign(flat);
    flat + fold * f32x4::from_array([1.0, 1.0, 0.0, 0.0]) + z * f32x4::from_array([0.0, 0.0, 1.0, 0.0])
}
