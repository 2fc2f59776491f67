//! A page or a piece of hierarchy that was wanted, and how far it has come.

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use vgeo_format::{
    Extent, FormatError, GroupRecord, Head, PageDecoder, PageRecord,
    gpu::{self, Entry},
    source::{ByteSource, Ticket},
};

use crate::{plan::Verdict, retry::Retry};

/// An open container, shared by all geometries with its content id.
pub(crate) struct OpenContainer {
    pub head: Arc<Head>,
    pub first_slot: u32,
    source: Mutex<Arc<dyn ByteSource>>,
}

impl OpenContainer {
    pub fn new(head: Arc<Head>, source: Arc<dyn ByteSource>, first_slot: u32) -> Self {
        Self { head, first_slot, source: Mutex::new(source) }
    }

    pub fn source(&self) -> Arc<dyn ByteSource> {
        self.source.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_source(&self, source: Arc<dyn ByteSource>) {
        *self.source.lock().unwrap_or_else(PoisonError::into_inner) = source;
    }
}

/// A piece's pages.
pub(crate) type Records = Vec<Arc<PageRecord>>;

#[derive(Clone)]
pub(crate) enum Content {
    Page(Arc<PageRecord>),
    Piece(usize),
}

pub(crate) struct Decoded {
    pub words: Vec<u32>,
    pub records: Records,
}

impl Content {
    pub fn decode(&self, head: &Head, stored: &[u8], decoder: &mut PageDecoder) -> Result<Decoded, FormatError> {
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

pub(crate) enum Stage {
    Absent,
    /// Being read or decoded. The read is cancelled once every block that it serves has dropped the ticket.
    Loading {
        source: Arc<dyn ByteSource>,
        ticket: Option<Arc<Ticket>>,
    },
    Decoded(Decoded),
    Resident(Records),
}

pub(crate) struct Block {
    pub container: Arc<OpenContainer>,
    pub content: Content,
    pub extent: Extent,
    pub vram_bytes: u64,
    /// The RAM that a piece's records take while it is resident.
    pub record_bytes: u64,
    /// The slots that must be resident before this one: a page's piece and parents, but for the root.
    pub needs: Arc<[u32]>,
    pub stage: Stage,
    /// That of its last load.
    pub serial: u64,
    /// Its stored bytes, while the RAM tier keeps them.
    pub cached: Option<Bytes>,
    pub failure: Option<Retry>,
    /// The last report after which a plan looked at it.
    pub wanted_in: u64,
    /// The last plan that looked at it, and what that plan made of it.
    pub planned_in: u64,
    pub verdict: Verdict,
}

impl Block {
    pub fn new(container: Arc<OpenContainer>, content: Content) -> Self {
        let head = &container.head;
        let (extent, vram_bytes, record_bytes, needs) = match &content {
            Content::Page(page) => {
                let piece = head.piece_of(page.index).map(|piece| head.page_count() + piece as u32);
                let needs = piece.into_iter().chain(page.parents.iter().copied().filter(|&parent| parent != 0));
                (page.extent, page.vram_bytes as usize, 0, needs.map(|block| container.first_slot + block).collect())
            }
            Content::Piece(index) => {
                let piece = &head.pieces[*index];
                let groups = piece.groups as usize;
                // Each parent is listed by its page's record, and again among that page's needs.
                let records = groups * size_of::<GroupRecord>() + piece.pages.len() * size_of::<PageRecord>();
                (piece.extent, groups * size_of::<Entry>(), records + 8 * piece.most_parents() as usize, Arc::default())
            }
        };
        Self {
            container,
            content,
            extent,
            vram_bytes: vram_bytes as u64,
            record_bytes: record_bytes as u64,
            needs,
            stage: Stage::Absent,
            serial: 0,
            cached: None,
            failure: None,
            wanted_in: 0,
            planned_in: 0,
            verdict: Verdict::Unplaced,
        }
    }

    pub fn verdict_in(&self, plan: u64) -> Option<Verdict> {
        (self.planned_in == plan).then_some(self.verdict)
    }

    pub fn is_resident(&self) -> bool {
        matches!(self.stage, Stage::Resident { .. })
    }

    pub fn is_absent(&self) -> bool {
        matches!(self.stage, Stage::Absent)
    }

    /// The RAM that it holds from the start of its read until its upload, so that a load, once started, can finish.
    pub fn loading_bytes(&self) -> u64 {
        u64::from(self.extent.length) + self.vram_bytes + self.record_bytes
    }

    /// The RAM that it holds now.
    pub fn ram_bytes(&self) -> u64 {
        let cached = self.cached.as_ref().map_or(0, |bytes| bytes.len() as u64);
        match self.stage {
            Stage::Absent => cached,
            Stage::Loading { .. } | Stage::Decoded(_) => self.loading_bytes(),
            Stage::Resident { .. } => cached + self.record_bytes,
        }
    }

    /// Makes a change, and keeps the RAM tier's total right.
    pub fn account<T>(&mut self, ram_bytes: &mut u64, change: impl FnOnce(&mut Self) -> T) -> T {
        *ram_bytes -= self.ram_bytes();
        let result = change(self);
        *ram_bytes += self.ram_bytes();
        result
    }
}
