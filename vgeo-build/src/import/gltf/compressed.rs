//! Buffer views under `EXT_meshopt_compression` and `KHR_meshopt_compression`.
//!
//! A view decodes only as a whole. Where each primitive has its own, it is decoded and dropped. gltfpack instead puts
//! all primitives in a few views, and decoding those once for each would be quadratic, so they are cached.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytemuck::cast_slice_mut;
use bytes::Bytes;
use meshopt::ffi;

use super::json::Meshopt;
use crate::import::error::{Result, malformed, require};

/// Checks the decoder's preconditions, and returns the decoded length.
pub(super) fn check(view: &Meshopt) -> Result<u64> {
    let (stride, count, stored) = (view.byte_stride.0, view.count.0, view.byte_length.0);
    let filter = view.filter.as_deref().unwrap_or("NONE");
    let (allowed, best_ratio) = match (view.mode.as_str(), filter) {
        ("ATTRIBUTES", "NONE" | "EXPONENTIAL") => (stride % 4 == 0 && (4..=256).contains(&stride), 1024),
        ("ATTRIBUTES", "OCTAHEDRAL" | "COLOR") => (stride == 4 || stride == 8, 1024),
        ("ATTRIBUTES", "QUATERNION") => (stride == 8, 1024),
        ("TRIANGLES", "NONE") => ((stride == 2 || stride == 4) && count % 3 == 0, 12),
        ("INDICES", "NONE") => (stride == 2 || stride == 4, 4),
        _ => (false, 0),
    };
    require!(allowed, "meshopt has no mode {:?} with filter {filter:?}, stride {stride} and count {count}", view.mode);
    require!(count * stride <= stored * best_ratio, "{stored} compressed bytes cannot hold {count} elements");
    Ok(count * stride)
}

/// Decoded bytes, aligned as the decoder needs them.
struct Aligned(Vec<u32>);

impl AsRef<[u8]> for Aligned {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

pub(super) fn decode(view: &Meshopt, stored: &[u8]) -> Result<Bytes> {
    let length = check(view)? as usize;
    let (stride, count) = (view.byte_stride.0 as usize, view.count.0 as usize);
    let mut words: Vec<u32> =
        bytemuck::try_zeroed_vec(length.div_ceil(4)).map_err(|()| malformed!("no memory to decode {length} bytes"))?;
    let decoder = match view.mode.as_str() {
        "ATTRIBUTES" => ffi::meshopt_decodeVertexBuffer,
        "TRIANGLES" => ffi::meshopt_decodeIndexBuffer,
        _ => ffi::meshopt_decodeIndexSequence,
    };
    #[expect(unsafe_code, reason = "the safe wrappers need the stride at compile time")]
    // SAFETY: `words` holds `count * stride` bytes, `check` has met the decoders' conditions on both, and they are
    // made for untrusted input.
    let status = unsafe { decoder(words.as_mut_ptr().cast(), count, stride, stored.as_ptr(), stored.len()) };
    require!(status == 0, "its meshopt-compressed data is damaged");
    match (view.filter.as_deref(), stride) {
        (Some("OCTAHEDRAL"), 4) => meshopt::decode_filter_oct::<i8>(cast_slice_mut(&mut words)),
        (Some("OCTAHEDRAL"), _) => meshopt::decode_filter_oct::<i16>(cast_slice_mut(&mut words)),
        (Some("COLOR"), 4) => meshopt::decode_filter_color::<u8>(cast_slice_mut(&mut words)),
        (Some("COLOR"), _) => meshopt::decode_filter_color::<u16>(cast_slice_mut(&mut words)),
        (Some("QUATERNION"), _) => meshopt::decode_filter_quat(cast_slice_mut(&mut words)),
        (Some("EXPONENTIAL"), _) => meshopt::decode_filter_exp::<1>(cast_slice_mut(&mut words)),
        _ => {}
    }
    Ok(Bytes::from_owner(Aligned(words)).slice(..length))
}

type CacheEntry = Arc<OnceLock<std::result::Result<Bytes, String>>>;

/// A cache of decoded views, shared by all files of an import. It has room for the 12 largest, which is more than
/// gltfpack writes. When it is full, it is cleared.
#[derive(Default)]
pub(crate) struct ViewCache(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    /// Each view's decoded length, indexed by key.
    lengths: Vec<u64>,
    capacity: Option<u64>,
    entries: rustc_hash::FxHashMap<usize, CacheEntry>,
    cached_bytes: u64,
}

impl Cached {
    fn capacity(&mut self) -> u64 {
        *self.capacity.get_or_insert_with(|| {
            let mut lengths = self.lengths.clone();
            lengths.sort_unstable();
            let sum = |most| lengths.iter().rev().take(most).copied().fold(0, u64::saturating_add);
            sum(12).max(sum(usize::MAX).min(64 << 20))
        })
    }
}

impl ViewCache {
    fn lock(&self) -> std::sync::MutexGuard<'_, Cached> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Registers a view of this decoded length, and returns its key.
    pub(super) fn register(&self, length: u64) -> usize {
        let mut cached = self.lock();
        cached.capacity = None;
        cached.lengths.push(length);
        cached.lengths.len() - 1
    }

    /// The cache's capacity in bytes.
    pub fn capacity(&self) -> u64 {
        self.lock().capacity()
    }

    /// Other threads that want the view wait for `decode`, so it must not use the thread pool.
    pub(super) fn get_or_decode(&self, key: usize, decode: impl FnOnce() -> Result<Bytes>) -> Result<Bytes> {
        let mut cached = self.lock();
        if !cached.entries.contains_key(&key) {
            let length = cached.lengths[key];
            if cached.cached_bytes + length > cached.capacity() {
                cached.entries.clear();
                cached.cached_bytes = 0;
            }
            cached.cached_bytes += length;
        }
        let entry = cached.entries.entry(key).or_default().clone();
        drop(cached);
        entry.get_or_init(|| decode().map_err(|error| error.to_string())).clone().map_err(|cause| malformed!("{cause}"))
    }
}
