//! The builder's options.

use vgeo_format::DEFAULT_PAGE_BYTES;

/// How to build a container. Distances are in the mesh's units.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct BuildOptions {
    /// The size at which a page is full.
    pub page_bytes: u32,
    /// The farthest that a vertex may move; by default, [`default_precision`](crate::default_precision).
    pub precision: Option<f64>,
    /// Vertices on open borders that are this close are merged. The default is 1/32 of the precision. Welding moves a
    /// vertex by up to twice this distance. If it is below 0.45 of the precision, the total move stays within the
    /// precision; otherwise the two add up.
    pub weld: Option<f64>,
}

impl Default for BuildOptions {
    fn default() -> Self {
        Self { page_bytes: DEFAULT_PAGE_BYTES, precision: None, weld: None }
    }
}
