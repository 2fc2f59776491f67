//! Decides which pages of containers and which tiles of textures are loaded, decoded, kept and evicted, under two scene-wide budgets.
//!
//! It knows no GPU. It is told which *blocks* (pages, and pieces of hierarchy) a frame wanted, and hands out
//! [`Changes`] to apply to two buffers: the *pool*, which holds the blocks, and the *table*, which holds each block's
//! address in the pool or 0, by *block id*. A block enters the pool only after the blocks that it depends on, and leaves
//! before them, so whatever is there yields a cut with no holes. Textures' tiles are blocks too, but go into an *atlas*.
//!
//! ```no_run
//! # fn stream(source: std::sync::Arc<dyn vgeo_format::source::ByteSource>, wants: Vec<vgeo_residency::Want>) {
//! use vgeo_residency::{Budgets, Residency};
//!
//! let mut residency = Residency::new(Budgets { ram_bytes: 256 << 20, vram_bytes: 512 << 20 });
//! let geometry = residency.open(source.into());
//! loop {
//!     residency.report(&wants, false);
//!     for upload in residency.update().uploads {
//!         println!("{} words go to {}", upload.words.len(), upload.address);
//!     }
//! }
//! # }
//! ```

mod budgets;
mod changes;
mod error;
mod geometry;
mod handles;
mod io;
mod residency;
mod shared;
mod split;
mod stats;
mod texture;

pub use budgets::{BudgetError, Budgets, Tier};
pub use changes::{ATLAS_COLUMNS, AtlasResize, TileUpload, Changes, Move, POOL_PADDING_BYTES, Rebuild, Upload, Want};
pub use error::LoadError;
pub use geometry::{GeometrySource, GeometryState};
pub use handles::{GeometryId, Handle, Handles, OfGeometry, OfTexture, TextureId};
pub use residency::Residency;
pub use stats::ResidencyStats;
