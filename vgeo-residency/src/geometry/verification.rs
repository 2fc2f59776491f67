//! Checks that a container has a hierarchy like the one that its head claims, before the table grows to hold it.
//!
//! A few bytes of a head can claim millions of pages, but a piece must describe each. So the piece with the most pages is
//! read and decoded. A long one is first checksummed in chunks, so that a false one never takes its length in memory.

use vgeo_format::{FormatError, PieceRecord};

use super::container::Root;
use crate::{GeometryId, LoadError, io::Part};

const CHUNK_BYTES: u64 = 1 << 20;

/// How far an unverified root has come.
#[derive(Default)]
pub(super) struct Verification {
    /// The CRC of the piece's first `hashed_bytes`.
    hasher: crc32fast::Hasher,
    hashed_bytes: u64,
}

impl Verification {
    /// The next load, which gives `root` back. After the last one it is verified.
    pub fn next_load(self, key: GeometryId, root: Root) -> Part<GeometryId, Root> {
        let largest = root.head.pieces.iter().max_by_key(|piece| piece.pages.len());
        let piece = largest.expect("a root without pieces is verified").clone();
        let length = u64::from(piece.extent.length);
        if length > CHUNK_BYTES && self.hashed_bytes < length {
            return self.hash_chunk(key, root, piece);
        }
        Part {
            key,
            range: piece.extent.range(),
            decode: Box::new(move |name, stored, _| {
                piece.decode(&stored.bytes).map_err(|cause| LoadError::format(name, cause))?;
                Ok(root)
            }),
        }
    }

    fn hash_chunk(mut self, key: GeometryId, root: Root, piece: PieceRecord) -> Part<GeometryId, Root> {
        let whole = piece.extent.range();
        let start = whole.start + self.hashed_bytes;
        let end = whole.end.min(start + CHUNK_BYTES);
        Part {
            key,
            range: start..end,
            decode: Box::new(move |name, stored, _| {
                self.hasher.update(&stored.bytes);
                self.hashed_bytes += end - start;
                if end == whole.end && self.hasher.clone().finalize() != piece.extent.checksum {
                    return Err(LoadError::format(name, FormatError::Checksum("a piece of the hierarchy")));
                }
                Ok(Root { verification: Some(self), ..root })
            }),
        }
    }
}
