//! The file of heads: every head of a scene in one read.
//!
//! It holds a magic number, and then each head prefixed by its length as a little-endian `u32`. A head is looked up by
//! its own hash, which is its container's content id, so a stale or damaged entry is never found.

use std::collections::{HashMap, HashSet};

use bytes::{Buf, Bytes};
use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::{ContentId, MAX_HEAD_BYTES};

const MAGIC: &[u8] = b"VGEOHDS1";

/// A manifest's entry for its file of heads.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct HeadsFile {
    /// A path below the manifest's folder.
    pub file: String,
    /// The file's length in bytes.
    pub length: u64,
}

impl HeadsFile {
    /// The file's extension.
    pub const EXTENSION: &str = "vgeoheads";

    /// The entry and the bytes of a file that holds `heads`, each exactly one container's head.
    ///
    /// The file is named by its content: write it beside the manifest, before the manifest.
    pub fn pack(heads: impl IntoIterator<Item = impl AsRef<[u8]>>) -> (Self, Vec<u8>) {
        let mut bytes = MAGIC.to_vec();
        let mut packed = HashSet::new();
        for head in heads {
            let head = head.as_ref();
            if packed.insert(ContentId::of_head(head)) {
                bytes.extend((head.len() as u32).to_le_bytes());
                bytes.extend(head);
            }
        }
        let file = format!("heads-{}.{}", ContentId::of_head(&bytes), Self::EXTENSION);
        (Self { file, length: bytes.len() as u64 }, bytes)
    }
}

/// The heads that a file of heads holds.
#[derive(Clone, Default, Debug)]
pub struct Heads(HashMap<ContentId, Bytes>);

impl Heads {
    /// Reads a file of heads, and keeps those that are intact and that `manifest` refers to.
    pub fn unpack(file: Bytes, manifest: &Manifest) -> Self {
        if !file.starts_with(MAGIC) {
            return Self::default();
        }
        // These ids come from an untrusted manifest, so use the standard hasher, which resists hash flooding.
        let wanted: HashSet<_> = manifest.geometries.iter().map(|geometry| geometry.content_id).collect();
        let mut rest = file.slice(MAGIC.len()..);
        let entries = std::iter::from_fn(|| {
            let length = rest.try_get_u32_le().ok()? as usize;
            (1..=rest.len().min(MAX_HEAD_BYTES)).contains(&length).then(|| rest.split_to(length))
        });
        Self(entries.map(|head| (ContentId::of_head(&head), head)).filter(|(id, _)| wanted.contains(id)).collect())
    }

    /// The head of the container with that id.
    pub fn get(&self, content_id: ContentId) -> Option<Bytes> {
        self.0.get(&content_id).cloned()
    }
}
