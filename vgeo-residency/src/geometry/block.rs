//! A page or a piece of hierarchy that was wanted, and how far it has come.

use std::sync::Arc;

use bytes::Bytes;
use vgeo_format::{
    Extent, FormatError, GroupRecord, Head, PageDecoder, PageRecord,
    gpu::{self, Entry},
};

use super::container::OpenContainer;
use crate::{
    LoadError,
    io::{Backoff, Part},
};

/// The records of a piece's pages.
pub(super) type Records = Vec<Arc<PageRecord>>;

#[derive(Clone)]
pub(super) enum Content {
    Page(Arc<PageRecord>),
    /// With its index in the head.
    Piece(usize),
}

pub(super) struct Decoded {
    pub words: Vec<u32>,
    pub records: Records,
}

impl Content {
    fn decode(&self, head: &Head, stored: &[u8], decoder: &mut PageDecoder) -> Result<Decoded, FormatError> {
        match self {
            Self::Page(record) => Ok(Decoded { words: decoder.decode(head, record, stored)?, records: Vec::new() }),
            Self::Piece(index) => {
                let pages = head.pieces[*index].decode(stored)?;
                Ok(Decoded {
                    words: gpu::piece_block(&head.layout, &pages),
                    records: pages.into_iter().map(Arc::new).collect(),
                })
            }
        }
    }
}

pub(super) enum Stage {
    Absent,
    /// Being read or decoded.
    Loading,
    /// Waiting for room in the pool, or for its dependencies to get there. The stored bytes then go to the RAM cache.
    Decoded(Bytes, Decoded),
    Resident(Records),
}

/// What a plan decided about a block that was not resident.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Decision {
    /// The budgets have room for it, and this is its place in the order of loading.
    Load(u32),
    /// It has failed, depends on one that has or on an absent piece, or is too large for a budget by itself.
    Skip,
}

pub(super) struct Block {
    pub container: Arc<OpenContainer>,
    pub content: Content,
    pub extent: Extent,
    pub vram_bytes: u64,
    /// The RAM that a piece's records take while it is resident.
    pub record_bytes: u64,
    /// The blocks that must be resident before this one: a page's piece and its parents, other than the root.
    pub dependencies: Arc<[u32]>,
    pub stage: Stage,
    /// Set while its last load has failed.
    pub backoff: Option<Backoff>,
    /// The last report after which a plan visited it.
    pub wanted_in: u64,
    /// The last plan that visited it, and what that plan decided.
    pub planned_in: u64,
    pub decision: Decision,
}

impl Block {
    pub fn new(container: Arc<OpenContainer>, content: Content) -> Self {
        let head = &container.head;
        let (extent, vram_bytes, record_bytes, dependencies) = match &content {
            Content::Page(page) => {
                let piece = head.piece_of(page.index).map(|piece| head.page_count() + piece as u32);
                let blocks = piece.into_iter().chain(page.parents.iter().copied().filter(|&parent| parent != 0));
                (page.extent, page.vram_bytes as usize, 0, blocks.map(|block| container.first_block + block).collect())
            }
            Content::Piece(index) => {
                let piece = &head.pieces[*index];
                let groups = piece.groups as usize;
                let records = groups * size_of::<GroupRecord>() + piece.pages.len() * size_of::<PageRecord>();
                // Each parent is listed by its page's record, and again among that page's dependencies.
                let parents = 8 * piece.most_parents() as usize;
                (piece.extent, groups * size_of::<Entry>(), records + parents, Arc::default())
            }
        };
        Self {
            container,
            content,
            extent,
            vram_bytes: vram_bytes as u64,
            record_bytes: record_bytes as u64,
            dependencies,
            stage: Stage::Absent,
            backoff: None,
            wanted_in: 0,
            planned_in: 0,
            decision: Decision::Skip,
        }
    }

    /// What to read for it, and how to decode that.
    pub fn part(&self, id: u32) -> Part<u32, Decoded> {
        let (head, content) = (self.container.head.clone(), self.content.clone());
        Part {
            key: id,
            range: self.extent.range(),
            decode: Box::new(move |name, stored, decoder| {
                content.decode(&head, &stored.bytes, decoder).map_err(|cause| LoadError::format(name, cause))
            }),
        }
    }

    pub fn decision_in(&self, plan: u64) -> Option<Decision> {
        (self.planned_in == plan).then_some(self.decision)
    }

    pub fn is_absent(&self) -> bool {
        matches!(self.stage, Stage::Absent)
    }

    /// The RAM that it reserves from the start of its read until its upload, so that a load, once started, can finish.
    pub fn loading_bytes(&self) -> u64 {
        u64::from(self.extent.length) + self.vram_bytes + self.record_bytes
    }

    /// The RAM that it reserves now.
    pub fn reserved_bytes(&self) -> u64 {
        match self.stage {
            Stage::Absent => 0,
            Stage::Loading | Stage::Decoded(..) => self.loading_bytes(),
            Stage::Resident(_) => self.record_bytes,
        }
    }
}
