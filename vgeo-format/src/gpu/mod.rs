//! The layout of pages and of the hierarchy on the GPU: 32-bit words, bit-packed for random access.
//!
//! The reader produces this layout, so it is not part of the stored format and may change. All offsets in it are
//! relative and count words, so a block can be placed at any address. A decoded page holds all its cluster headers, and
//! then each group's [`Link`]s and packed data.

mod cluster;
mod entries;
mod extras;
mod pack;

pub use cluster::{Cluster, ClusterHeader, Link};
pub use entries::{Entry, RootHeader, piece_block, root_block};
pub use extras::ExtrasHeader;
pub(crate) use pack::{PADDING_WORDS, pack, packed_words};

/// How many words a `T` takes.
pub const fn words_of<T>() -> u32 {
    (size_of::<T>() / 4) as u32
}
