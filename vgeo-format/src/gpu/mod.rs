//! Pages and hierarchy as the GPU holds them: 32-bit words, bit-packed for random access.
//!
//! This layout is made by the reader and is not frozen. All offsets in it count words and are relative, so a block
//! works wherever it is put. A decoded page is all its clusters' headers and then, group by group, their [`Link`]s and
//! packed data.

mod cluster;
mod entries;
mod pack;

pub use cluster::{Cluster, ClusterHeader, Link};
pub use entries::{Entry, RootHeader, piece_block, root_block};
pub(crate) use pack::{SPARE_WORDS, pack, packed_words};

/// How many words a `T` takes.
pub const fn words_of<T>() -> u32 {
    (size_of::<T>() / 4) as u32
}
