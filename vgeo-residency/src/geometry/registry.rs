//! The scene's geometries: reading their heads, and sharing one open container among those with the same content.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, BinaryHeap},
    sync::Arc,
    time::Duration,
};

use rustc_hash::{FxHashMap, FxHashSet};
use vgeo_format::{ContentId, Head, MAX_HEAD_BYTES};
use web_time::Instant;

use super::container::{GeometrySource, OpenContainer, Root};
use crate::{
    BudgetError, Budgets, GeometryId, Handles, LoadError, OfGeometry,
    io::{Arrival, Backoff, Loads, Part},
    shared::Shared,
};

/// No root's verification starts while this many bytes are being read for heads. A piece may be 32 MiB long.
const MAX_VERIFYING_BYTES: u64 = 4 << 20;
/// A failed geometry's retry is put off, so that verifying it again and again reads no more than this in a second.
const REVERIFIED_BYTES_PER_SECOND: f64 = 256.0 * 1024.0;

/// How far a geometry has come.
#[derive(Clone, Copy, Debug)]
pub enum GeometryState<'a> {
    /// Its root is not in the pool yet.
    Opening,
    /// It can be drawn.
    Open {
        /// Its head.
        head: &'a Head,
        /// The id of its root block; those of its other blocks follow.
        first_block: u32,
    },
    /// It could not be opened. It is tried again from time to time.
    Failed(&'a LoadError),
}

enum Status {
    Opening,
    Open(Arc<OpenContainer>),
    Failed(LoadError),
}

struct Geometry {
    origin: GeometrySource,
    status: Status,
    backoff: Option<Backoff>,
    /// What has been read to verify it since it last failed.
    verified_bytes: u64,
}

struct SharedContainer {
    container: Arc<OpenContainer>,
    root_size: Budgets,
    users: BTreeSet<GeometryId>,
    /// The user whose source it is read through.
    reader: GeometryId,
}

#[derive(Default)]
pub(super) struct Registry {
    geometries: Handles<OfGeometry, Geometry>,
    /// How many geometries are opening, and how many have failed.
    pub opening: u32,
    pub failed: u32,
    head_loads: Loads<GeometryId, Root>,
    head_retries: BinaryHeap<Reverse<(Instant, GeometryId)>>,
    /// Decoded roots that wait for their turn to enter the pool.
    pub waiting_roots: BTreeMap<GeometryId, Root>,
    /// Decoded roots that the budgets cannot hold. They wait apart, so that they do not hold up the others.
    roots_over_budget: BTreeMap<GeometryId, Root>,
    /// Decoded roots that need more of the table than is given on trust, and wait for their turn to be verified.
    pub unverified_roots: BTreeMap<GeometryId, Root>,
    /// By first block id.
    containers: BTreeMap<u32, SharedContainer>,
    first_blocks: FxHashMap<ContentId, u32>,
    /// What the open containers' roots take of each budget.
    pub pinned_size: Budgets,
}

impl Registry {
    pub fn open(&mut self, shared: &mut Shared, origin: GeometrySource) -> GeometryId {
        let id = self.geometries.insert(Geometry { origin, status: Status::Opening, backoff: None, verified_bytes: 0 });
        self.opening += 1;
        self.load_head(shared, id);
        id
    }

    /// Closes a geometry. If it was its container's last user, this gives the container, whose blocks must be freed.
    pub fn close(&mut self, shared: &mut Shared, id: GeometryId) -> Option<Arc<OpenContainer>> {
        let status = self.geometries.remove(id)?.status;
        self.uncount(&status);
        self.head_loads.cancel(id);
        self.waiting_roots.remove(&id);
        self.roots_over_budget.remove(&id);
        self.unverified_roots.remove(&id);
        let Status::Open(container) = status else { return None };

        let entry = self.containers.get_mut(&container.first_block).expect("an open container is listed");
        entry.users.remove(&id);
        if !entry.users.is_empty() {
            // The closed geometry's source may be about to go away.
            if entry.reader == id {
                self.try_next_source(container.first_block);
            }
            return None;
        }
        self.pinned_size = self.pinned_size.minus(entry.root_size);
        shared.ram.release(entry.root_size.ram_bytes);
        self.containers.remove(&container.first_block);
        self.first_blocks.remove(&container.head.content_id);
        self.retry_roots_over_budget();
        Some(container)
    }

    pub fn state(&self, id: GeometryId) -> Option<GeometryState<'_>> {
        Some(match &self.geometries.get(id)?.status {
            Status::Opening => GeometryState::Opening,
            Status::Open(open) => GeometryState::Open { head: &open.head, first_block: open.first_block },
            Status::Failed(error) => GeometryState::Failed(error),
        })
    }

    pub fn bytes_read(&self) -> u64 {
        self.head_loads.bytes_read()
    }

    pub fn container_count(&self) -> u32 {
        self.containers.len() as u32
    }

    /// The last container whose root comes before `block`. It owns that block, if any container does.
    pub fn container_before(&self, block: u32) -> Option<&Arc<OpenContainer>> {
        self.containers.range(..block).next_back().map(|(_, entry)| &entry.container)
    }

    /// Has a shared container read through another of its geometries' sources.
    pub fn try_next_source(&mut self, first_block: u32) {
        let entry = self.containers.get_mut(&first_block).expect("an open container is listed");
        let next = entry.users.range(entry.reader..).find(|&&user| user != entry.reader).or(entry.users.first());
        entry.reader = *next.expect("an open container has a user");
        entry.container.set_source(self.geometries[entry.reader].origin.source.clone());
    }

    fn load_head(&mut self, shared: &mut Shared, id: GeometryId) {
        let origin = &mut self.geometries[id].origin;
        let expected_id = origin.content_id;
        let part = Part {
            key: id,
            range: 0..MAX_HEAD_BYTES as u64,
            decode: Box::new(move |name, start, decoder| Root::decode(name, start, expected_id, decoder)),
        };
        match origin.head.take() {
            Some(bytes) => self.head_loads.decode(&shared.io, &origin.source, part, bytes),
            None => self.head_loads.read(&mut shared.io, &origin.source, vec![part]),
        }
    }

    /// Takes in the heads that have arrived, and reads again those whose backoff has run out.
    pub fn receive_heads(&mut self, shared: &mut Shared, now: Instant) {
        while let Some(Arrival { key: id, outcome, .. }) = self.head_loads.next_arrival() {
            match outcome {
                Ok((_, root)) => _ = self.waiting_roots.insert(id, root),
                Err(error) => self.fail_and_retry_later(shared, id, error),
            }
        }
        while let Some(&Reverse((retry_at, id))) = self.head_retries.peek()
            && retry_at <= now
        {
            self.head_retries.pop();
            if self.geometries.get(id).is_some() {
                self.load_head(shared, id);
            }
        }
    }

    /// Starts the next loads that verify roots. Each root then arrives again, as a head does.
    pub fn verify_roots(&mut self, shared: &mut Shared) {
        while self.head_loads.in_flight_bytes() < MAX_VERIFYING_BYTES
            && let Some((id, mut root)) = self.unverified_roots.pop_first()
        {
            let load = root.verification.take().expect("it is unverified").next_load(id, root);
            let geometry = &mut self.geometries[id];
            geometry.verified_bytes += load.range.end - load.range.start;
            self.head_loads.read(&mut shared.io, &geometry.origin.source, vec![load]);
        }
    }

    /// The path or URL of a geometry's source.
    pub fn name(&self, id: GeometryId) -> String {
        self.geometries[id].origin.source.name().to_owned()
    }

    pub fn fail_and_retry_later(&mut self, shared: &mut Shared, id: GeometryId, error: LoadError) {
        self.set_status(shared, id, Status::Failed(error));
        let Geometry { backoff, verified_bytes, .. } = &mut self.geometries[id];
        let delay = Duration::from_secs_f64(std::mem::take(verified_bytes) as f64 / REVERIFIED_BYTES_PER_SECOND);
        self.head_retries.push(Reverse((backoff.insert(Backoff::after(*backoff)).retry_at + delay, id)));
    }

    pub fn fail_over_budget(&mut self, shared: &mut Shared, id: GeometryId, root: Root, cause: BudgetError) {
        self.set_status(shared, id, Status::Failed(LoadError::OverBudget { name: self.name(id), cause }));
        self.roots_over_budget.insert(id, root);
    }

    /// Call this when there may be more room for roots.
    pub fn retry_roots_over_budget(&mut self) {
        self.waiting_roots.append(&mut self.roots_over_budget);
    }

    /// Opens a geometry as a further user of the container with this content, if one is open.
    pub fn join_container(&mut self, shared: &mut Shared, id: GeometryId, content_id: ContentId) -> bool {
        let Some(first_block) = self.first_blocks.get(&content_id) else { return false };
        let entry = self.containers.get_mut(first_block).expect("an open container is listed");
        entry.users.insert(id);
        let status = Status::Open(entry.container.clone());
        self.set_status(shared, id, status);
        true
    }

    /// Opens a geometry as the first user of its container, whose root is about to enter the pool.
    pub fn add_container(&mut self, shared: &mut Shared, id: GeometryId, root: &Root, first_block: u32) {
        let source = self.geometries[id].origin.source.clone();
        let container = Arc::new(OpenContainer::new(root.head.clone(), source, first_block));
        let entry = SharedContainer { container, root_size: root.size(), users: BTreeSet::new(), reader: id };
        self.containers.insert(first_block, entry);
        self.first_blocks.insert(root.head.content_id, first_block);
        self.pinned_size = self.pinned_size.plus(root.size());
        shared.ram.reserve(root.size().ram_bytes);
        self.join_container(shared, id, root.head.content_id);
    }

    /// What the roots need, those that are not in the pool included; `None` while some heads are still being read.
    pub fn size_of_all_roots(&self) -> Option<Budgets> {
        let is_opening = |id: &&GeometryId| matches!(self.geometries[**id].status, Status::Opening);
        if self.waiting_roots.keys().filter(is_opening).count() < self.opening as usize {
            return None;
        }
        let mut seen = FxHashSet::default();
        let is_new =
            |root: &&Root| !self.first_blocks.contains_key(&root.head.content_id) && seen.insert(root.head.content_id);
        let unpinned = self.waiting_roots.values().chain(self.roots_over_budget.values()).filter(is_new);
        Some(unpinned.fold(self.pinned_size, |sum, root| sum.plus(root.size())))
    }

    fn set_status(&mut self, shared: &mut Shared, id: GeometryId, status: Status) {
        let fails = matches!(status, Status::Failed(_));
        self.failed += u32::from(fails);
        let previous = std::mem::replace(&mut self.geometries[id].status, status);
        self.uncount(&previous);
        if !(fails && matches!(previous, Status::Failed(_))) {
            shared.changes.geometries.push(id);
        }
    }

    fn uncount(&mut self, status: &Status) {
        match status {
            Status::Opening => self.opening -= 1,
            Status::Failed(_) => self.failed -= 1,
            Status::Open(_) => {}
        }
    }

    pub fn check_accounting(&self) {
        let roots = self.containers.values().fold(Budgets::default(), |sum, entry| sum.plus(entry.root_size));
        assert_eq!(self.pinned_size, roots);
        self.head_loads.check_accounting();
    }
}
