//! A container, from its source to its decoded root.

use std::{
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use bytes::Bytes;
use vgeo_format::{
    ContentId, Head, PageDecoder, gpu,
    source::{ByteSource, Fetched},
};

use super::verification::Verification;
use crate::{Budgets, LoadError};

/// Where a container comes from.
#[derive(Clone)]
pub struct GeometrySource {
    /// Its bytes.
    pub source: Arc<dyn ByteSource>,
    /// Its first bytes, if they are at hand, which saves a read.
    pub head: Option<Bytes>,
    /// The id that it must have, if that is known.
    pub content_id: Option<ContentId>,
}

impl From<Arc<dyn ByteSource>> for GeometrySource {
    fn from(source: Arc<dyn ByteSource>) -> Self {
        Self { source, head: None, content_id: None }
    }
}

/// A decoded head, with its root block in the GPU's layout.
pub(super) struct Root {
    pub head: Arc<Head>,
    pub words: Vec<u32>,
    /// `None` once the file is known to have a hierarchy like the one that the head claims.
    pub verification: Option<Verification>,
}

impl Root {
    /// `start` is the container's first bytes.
    pub fn decode(
        name: &str,
        start: &Fetched,
        expected_id: Option<ContentId>,
        decoder: &mut PageDecoder,
    ) -> Result<Self, LoadError> {
        let refused = |cause| LoadError::format(name, cause);
        let head = Head::parse(&start.bytes).map_err(refused)?;
        if expected_id.is_some_and(|expected| expected != head.content_id) {
            return Err(LoadError::Replaced(name.to_owned()));
        }
        head.check_length(start.source_length).map_err(refused)?;
        let words = gpu::root_block(&head, decoder).map_err(refused)?;
        let verification = (!head.pieces.is_empty()).then(Verification::default);
        Ok(Self { words, verification, head: Arc::new(head) })
    }

    /// What it takes of each budget for as long as its container is open.
    pub fn size(&self) -> Budgets {
        Budgets { ram_bytes: self.head.head_bytes.into(), vram_bytes: 4 * self.words.len() as u64 }
    }
}

/// An open container, shared by all geometries with its content id. Its block ids are those of its pages, the root
/// first, and then those of its pieces.
pub(super) struct OpenContainer {
    pub head: Arc<Head>,
    pub first_block: u32,
    source: Mutex<Arc<dyn ByteSource>>,
}

impl OpenContainer {
    pub fn new(head: Arc<Head>, source: Arc<dyn ByteSource>, first_block: u32) -> Self {
        Self { head, first_block, source: Mutex::new(source) }
    }

    pub fn page_ids(&self) -> Range<u32> {
        self.first_block..self.first_block + self.head.page_count()
    }

    pub fn piece_ids(&self) -> Range<u32> {
        self.page_ids().end..self.first_block + self.head.block_count()
    }

    pub fn source(&self) -> Arc<dyn ByteSource> {
        self.source.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_source(&self, source: Arc<dyn ByteSource>) {
        *self.source.lock().unwrap_or_else(PoisonError::into_inner) = source;
    }
}
