//! Errors of the builder.

use vgeo_format::FormatError;

/// Why [`build`](crate::build) refused a mesh. Indices count from zero.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// The mesh has no triangles.
    #[error("the mesh has no triangles")]
    NoTriangles,
    /// Welding and snapping to the grid left no triangle with three different corners.
    #[error("every triangle is degenerate at a precision of {precision:e} and a weld distance of {weld:e}")]
    AllDegenerate {
        /// The precision in use.
        precision: f64,
        /// The weld distance in use.
        weld: f64,
    },
    /// The mesh has more triangles or vertices than a container can be built from.
    #[error("the mesh has {count} {what}, and the limit is {limit}")]
    TooLarge {
        /// Triangles or vertices.
        what: &'static str,
        /// How many the mesh has.
        count: usize,
        /// How many it may have.
        limit: usize,
    },
    /// An attribute has the wrong number of values.
    #[error("the mesh has {found} {attribute} where it needs {expected}")]
    AttributeLength {
        /// The attribute's name.
        attribute: &'static str,
        /// How many values it has.
        found: usize,
        /// How many it should have.
        expected: usize,
    },
    /// A triangle names a vertex that does not exist.
    #[error("triangle {triangle} uses vertex {index}, but there are only {vertices} vertices")]
    IndexOutOfRange {
        /// The first such triangle.
        triangle: usize,
        /// The index that it holds.
        index: u32,
        /// How many vertices the mesh has.
        vertices: usize,
    },
    /// A triangle uses a vertex with a value that is NaN, infinite or absurdly large.
    #[error("the {attribute} of vertex {vertex} holds {value:e}; values must be finite and within ±1e15")]
    BadValue {
        /// The attribute's name.
        attribute: &'static str,
        /// The vertex.
        vertex: u32,
        /// The value.
        value: f32,
    },
    /// The precision is not a positive number, or the weld distance is negative or not a number.
    #[error("{value} is not a usable {option}")]
    BadOption {
        /// The option's name.
        option: &'static str,
        /// Its value.
        value: f64,
    },
    /// The grid for this precision would not reach from the origin to the mesh's farthest vertex.
    #[error("a precision of {precision:e} is too fine for coordinates as large as {reach:e}; use {finest:e} or more")]
    PrecisionTooFine {
        /// The precision asked for.
        precision: f64,
        /// The largest coordinate.
        reach: f64,
        /// A precision that works.
        finest: f64,
    },
    /// No grid is both fine enough for a small part and wide enough for the whole mesh. A conversion splits such a mesh.
    #[error(
        "a part at {position:?} needs a precision of {precision:e}, and a mesh this wide allows {finest:e}; split the \
         mesh, or give a precision"
    )]
    PartTooSmall {
        /// Where the part is.
        position: [f64; 3],
        /// The precision that it needs.
        precision: f64,
        /// The finest precision that the mesh allows.
        finest: f64,
    },
    /// Most vertices are shared by triangles from all over the mesh, so no region can be simplified independently.
    #[error("the mesh cannot be simplified: its triangles join vertices at random, as when indices are scrambled")]
    Tangled,
    /// The container could not be written.
    #[error(transparent)]
    Format(#[from] FormatError),
}
