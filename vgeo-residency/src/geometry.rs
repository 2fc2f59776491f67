//! Opening and closing geometries: from a byte source to a pinned root.

use std::{collections::BTreeSet, sync::Arc};

use bytes::Bytes;
use vgeo_format::{
    ContentId, FormatError, Head, MAX_HEAD_BYTES, PageDecoder, gpu,
    source::{ByteSource, Fetched, Reply, SourceError, Ticket},
};
use web_time::Instant;

use crate::{Budgets, Handle, Residency, block::OpenContainer, decoders::post, residency::Arrival, retry::Retry};

/// Names a geometry. Once that is closed the id names nothing, ever; nor does it in another scene.
pub type GeometryId = Handle<OfGeometry>;

/// The kind of a [`GeometryId`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum OfGeometry {}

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

/// Why a container or one of its pages did not load.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// Its bytes could not be read.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// Its bytes were refused.
    #[error("{name}: {cause}")]
    Format {
        /// The container's path or URL.
        name: String,
        /// What is wrong with them.
        cause: FormatError,
    },
    /// It is not the container that was expected.
    #[error("{0}: the container is not the one that the scene names; it was rebuilt or replaced")]
    Replaced(String),
    /// The table has no room for its pages.
    #[error("{0}: the scene has more pages than the table can hold")]
    TooManyPages(String),
}

impl LoadError {
    pub(crate) fn format(source: &dyn ByteSource, cause: FormatError) -> Self {
        Self::Format { name: source.name().to_owned(), cause }
    }
}

/// How far a geometry has come.
#[derive(Clone, Copy, Debug)]
pub enum GeometryState<'a> {
    /// Its root is not in the pool yet.
    Opening,
    /// It can be drawn.
    Open {
        /// Its head.
        head: &'a Head,
        /// The slot of its root block; its other blocks follow.
        first_slot: u32,
    },
    /// It could not be opened. It is tried again from time to time.
    Failed(&'a LoadError),
}

/// A decoded head that waits for room.
pub(crate) struct Root {
    head: Arc<Head>,
    words: Vec<u32>,
}

impl Root {
    fn decode(
        origin: &GeometrySource,
        start: &[u8],
        length: u64,
        decoder: &mut PageDecoder,
    ) -> Result<Self, LoadError> {
        let refused = |cause| LoadError::format(&*origin.source, cause);
        let head = Head::parse(start).map_err(refused)?;
        if origin.content_id.is_some_and(|expected| expected != head.content_id) {
            return Err(LoadError::Replaced(origin.source.name().to_owned()));
        }
        head.check_length(length).map_err(refused)?;
        Ok(Self { words: gpu::root_block(&head, decoder).map_err(refused)?, head: Arc::new(head) })
    }

    fn size(&self) -> Budgets {
        Budgets { ram_bytes: self.head.head_bytes.into(), vram_bytes: 4 * self.words.len() as u64 }
    }
}

pub(crate) struct Geometry {
    origin: GeometrySource,
    ticket: Option<Ticket>,
    failure: Option<(LoadError, Retry)>,
    container: Option<Arc<OpenContainer>>,
}

/// A container's root in the pool.
pub(crate) struct Pinned {
    pub container: Arc<OpenContainer>,
    pub words: std::ops::Range<u32>,
    users: BTreeSet<GeometryId>,
    /// The user whose source it is read through.
    reader: GeometryId,
}

impl Residency {
    /// Starts opening a container. Geometries with the same content share their pages.
    pub fn open(&mut self, origin: GeometrySource) -> GeometryId {
        let id = self.geometries.insert(Geometry { origin, ticket: None, failure: None, container: None });
        self.stats.opening += 1;
        self.read_head(id);
        id
    }

    /// Closes a geometry, and frees its pages unless another shares them.
    pub fn close(&mut self, id: GeometryId) {
        let Some(geometry) = self.geometries.remove(id) else { return };
        let Some(container) = geometry.container else {
            *if geometry.failure.is_some() { &mut self.stats.failed_geometries } else { &mut self.stats.opening } -= 1;
            self.waiting_roots.remove(&id);
            return;
        };
        let pinned = self.roots.get_mut(&container.first_slot).expect("an open container is pinned");
        pinned.users.remove(&id);
        if !pinned.users.is_empty() {
            // The closed geometry's source may be about to go away.
            if pinned.reader == id {
                self.try_next_source(container.first_slot);
            }
            return;
        }
        let words = pinned.words.clone();
        let slots = container.first_slot..container.first_slot + container.head.block_count();
        // Pages come before the pieces that they need, and after their parents.
        let (pages, pieces) = (
            slots.start..slots.start + container.head.page_count(),
            slots.start + container.head.page_count()..slots.end,
        );
        for slot in pages.rev().chain(pieces) {
            self.forget(slot);
        }
        self.pinned.ram_bytes -= u64::from(container.head.head_bytes);
        self.pinned.vram_bytes -= 4 * words.len() as u64;
        self.stats.ram_bytes -= u64::from(container.head.head_bytes);
        self.release(slots.start, words);
        self.roots.remove(&slots.start);
        self.first_slots.remove(&container.head.content_id);
        self.slots.free_range(slots);
        self.plan.discard();
    }

    /// Has a shared container read through another of its geometries' sources.
    pub(crate) fn try_next_source(&mut self, first_slot: u32) {
        let pinned = self.roots.get_mut(&first_slot).expect("an open container is pinned");
        let next = pinned.users.range(pinned.reader..).find(|&&user| user != pinned.reader).or(pinned.users.first());
        pinned.reader = *next.expect("an open container has a user");
        pinned.container.set_source(self.geometries[pinned.reader].origin.source.clone());
    }

    /// How far a geometry has come; `None` once it is closed.
    pub fn state(&self, id: GeometryId) -> Option<GeometryState<'_>> {
        let geometry = self.geometries.get(id)?;
        Some(match (&geometry.container, &geometry.failure) {
            (Some(open), _) => GeometryState::Open { head: &open.head, first_slot: open.first_slot },
            (None, Some((error, _))) => GeometryState::Failed(error),
            (None, None) => GeometryState::Opening,
        })
    }

    /// Whether one of a geometry's pages is in the pool.
    pub fn is_resident(&self, id: GeometryId, page: u32) -> bool {
        let Some(GeometryState::Open { head, first_slot }) = self.state(id) else { return false };
        page == 0 || page < head.page_count() && self.residents.contains_key(&(first_slot + page))
    }

    fn read_head(&mut self, id: GeometryId) {
        let geometry = &mut self.geometries[id];
        let at_hand = geometry.origin.head.take();
        let (origin, jobs, arrivals) = (geometry.origin.clone(), self.decoders.jobs.clone(), self.arrivals.0.clone());
        let decode = move |answer: Result<Fetched, SourceError>, bytes_read: usize| {
            let job = move |decoder: &mut PageDecoder| {
                let root = answer.map_err(LoadError::from);
                let root = root.and_then(|start| Root::decode(&origin, &start.bytes, start.source_length, decoder));
                post(&arrivals, Arrival::Head { id, root, bytes_read });
            };
            post(&jobs, Box::new(job));
        };
        if let Some(bytes) = at_hand {
            return decode(Ok(Fetched { bytes, source_length: u64::MAX }), 0);
        }
        let (reply, ticket) = Reply::new(move |answer| {
            let bytes_read = answer.as_ref().map_or(0, |start| start.bytes.len());
            decode(answer, bytes_read);
        });
        geometry.ticket = Some(ticket);
        geometry.origin.source.read(0..MAX_HEAD_BYTES as u64, reply);
        self.stats.requests += 1;
    }

    pub(crate) fn head_arrived(&mut self, id: GeometryId, root: Result<Root, LoadError>) {
        let Some(geometry) = self.geometries.get_mut(id) else { return };
        geometry.ticket = None;
        match root {
            Ok(root) => _ = self.waiting_roots.insert(id, root),
            Err(error) => {
                let previous = geometry.failure.take().map(|(_, retry)| retry);
                if previous.is_none() {
                    self.stats.opening -= 1;
                    self.stats.failed_geometries += 1;
                    self.changes.geometries.push(id);
                }
                let retry = Retry::after(previous);
                geometry.failure = Some((error, retry));
                self.head_retries.push(std::cmp::Reverse((retry.at, id)));
            }
        }
    }

    pub(crate) fn retry_heads(&mut self, now: Instant) {
        while let Some(&std::cmp::Reverse((at, id))) = self.head_retries.peek()
            && at <= now
        {
            self.head_retries.pop();
            if self.geometries.get(id).is_some() {
                self.read_head(id);
            }
        }
    }

    /// What the roots need, those that wait for room included.
    pub(crate) fn roots_size(&self) -> Budgets {
        let mut seen = rustc_hash::FxHashSet::default();
        let new = self
            .waiting_roots
            .values()
            .filter(|root| !self.first_slots.contains_key(&root.head.content_id) && seen.insert(root.head.content_id));
        new.fold(self.pinned, |all, root| all.plus(root.size()))
    }

    /// Puts decoded roots into the pool, at the cost of any other block.
    pub(crate) fn pin_roots(&mut self) {
        while self.upload_room > 0
            && let Some((id, root)) = self.waiting_roots.pop_first()
        {
            let first_slot = match self.first_slots.get(&root.head.content_id) {
                Some(&first_slot) => first_slot,
                None => {
                    let Some(words) = self.make_room_for_root(root.size()) else {
                        self.waiting_roots.insert(id, root);
                        return;
                    };
                    let Ok(slots) = self.slots.allocate_range(root.head.block_count()) else {
                        self.pool.free(words);
                        let name = self.geometries[id].origin.source.name().to_owned();
                        self.head_arrived(id, Err(LoadError::TooManyPages(name)));
                        continue;
                    };
                    self.pin(id, root, slots.clone(), words);
                    slots.start
                }
            };
            let pinned = self.roots.get_mut(&first_slot).expect("the root is pinned");
            pinned.users.insert(id);
            let geometry = &mut self.geometries[id];
            geometry.container = Some(pinned.container.clone());
            *if geometry.failure.take().is_some() {
                &mut self.stats.failed_geometries
            } else {
                &mut self.stats.opening
            } -= 1;
            self.changes.geometries.push(id);
        }
    }

    fn pin(&mut self, id: GeometryId, root: Root, slots: std::ops::Range<u32>, words: std::ops::Range<u32>) {
        self.pinned = self.pinned.plus(root.size());
        self.stats.ram_bytes += root.size().ram_bytes;
        self.table_slots = self.table_slots.max(slots.end);
        self.first_slots.insert(root.head.content_id, slots.start);
        self.upload(slots.start, words.start, root.words);
        let source = self.geometries[id].origin.source.clone();
        let container = Arc::new(OpenContainer::new(root.head, source, slots.start));
        self.roots.insert(slots.start, Pinned { container, words, users: BTreeSet::new(), reader: id });
        self.plan.is_stale = true;
    }
}
