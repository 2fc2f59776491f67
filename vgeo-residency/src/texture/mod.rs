//! Streams textures' tiles into the atlas, within their share of the budgets.
//!
//! The [`Registry`] opens textures, the [`Plan`] chooses tiles, [`Tiles`] loads them and the [`Atlas`] places them. This
//! file carries the plan out. A shader draws with the nearest resident ancestor of a tile that is absent, so tiles depend on
//! nothing and any of them can be missing.

mod atlas;
mod plan;
mod provisional;
mod registry;
mod selection;
mod tiles;

use std::{ops::Range, sync::Arc, time::Duration};

use vgeo_format::{Texture, source::ByteSource};
use web_time::Instant;

use self::{
    atlas::{Atlas, CELL_BYTES, cells_within},
    plan::Plan,
    provisional::ProvisionalWants,
    registry::{HeadState, Registry},
    tiles::{Tiles, loading_bytes},
};
use crate::{Budgets, ResidencyStats, TextureId, Want, io::StartLimit, shared::Shared};

/// The most tiles that one update uploads.
const UPLOADS_PER_UPDATE: usize = 48;
/// The most tiles that are loading or wait for their upload.
const MAX_UNDER_WAY: usize = 384;
/// The most heads' bytes in flight.
const MAX_HEAD_BYTES_IN_FLIGHT: u64 = 1 << 20;
/// Failed loads are looked over this often, not in every update.
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// A tile that can be loaded now.
struct Candidate {
    first_tile: u32,
    id: u32,
    range: Range<u64>,
    is_at_hand: bool,
    /// Its place in the plan's order.
    place: usize,
}

#[derive(Default)]
pub(crate) struct TextureStreamer {
    share: Budgets,
    registry: Registry,
    provisional: ProvisionalWants,
    plan: Plan,
    tiles: Tiles,
    atlas: Atlas,
    next_retry: Option<Instant>,
}

impl TextureStreamer {
    pub fn is_empty(&self) -> bool {
        self.registry.is_empty()
    }

    /// The VRAM of an atlas for the wanted tiles.
    pub fn wanted_bytes(&self) -> u64 {
        atlas::bytes_for(self.plan.wanted_cells())
    }

    pub fn reserved_ram_bytes(&self) -> u64 {
        self.registry.reserved_bytes() + self.tiles.reserved_bytes()
    }

    pub fn set_share(&mut self, shared: &mut Shared, share: Budgets) {
        self.plan.is_stale |= std::mem::replace(&mut self.share, share) != share;
        if !self.has_ram_for(0) {
            self.tiles.cancel(shared, &(0..u32::MAX));
            self.registry.drop_heads(shared, |_| true);
        }
    }

    pub fn open(&mut self, shared: &mut Shared, entry: &Texture, source: Arc<dyn ByteSource>) -> Option<TextureId> {
        self.registry.open(shared, entry, source)
    }

    pub fn close(&mut self, shared: &mut Shared, id: TextureId) {
        let Some(ids) = self.registry.close(shared, id) else { return };
        self.tiles.cancel(shared, &ids);
        for id in ids.clone() {
            self.atlas.remove(&mut shared.changes, id);
            self.tiles.failures.remove(&id);
            self.tiles.left_out.remove(&id);
            shared.ram.take_cached(id);
        }
        self.plan.forget(&ids);
        shared.block_ids.free(ids);
    }

    pub fn first_tile(&self, id: TextureId) -> Option<u32> {
        self.registry.first_tile(id)
    }

    pub fn is_tile(&self, block: u32) -> bool {
        self.atlas.tiles.contains_key(&block) || self.registry.owner(block).is_some()
    }

    /// Adds the textures' part to `stats`.
    pub fn add_stats(&self, stats: &mut ResidencyStats) {
        stats.resident_tiles = self.atlas.tiles.len() as u32;
        stats.vram_bytes += u64::from(stats.resident_tiles) * CELL_BYTES;
        stats.texture_bytes_read = self.tiles.loads.bytes_read() + self.registry.head_loads.bytes_read();
        stats.evictions += self.atlas.evictions;
        stats.pending += self.plan.missing.len() as u32;
        stats.refused += self.plan.refused;
        stats.failed_tiles = self.plan.failed.len() as u32;
    }

    pub fn is_idle(&self) -> bool {
        let will_want_more = self.provisional.is_holding_back && !self.is_empty();
        !will_want_more && !self.plan.is_stale && self.plan.missing.is_empty() && self.tiles.decoded.is_empty()
    }

    /// `is_refining` says that geometry is loading, and has room for all that it wants.
    pub fn report(&mut self, wants: &[Want], still: bool, is_refining: bool) {
        let wants = self.provisional.resolve(&self.registry, &self.atlas, wants, is_refining);
        self.plan.report(&self.atlas, &self.tiles, &wants, still);
    }

    pub fn update(&mut self, shared: &mut Shared) {
        self.plan.is_stale |= self.registry.receive_heads(shared);
        self.plan.is_stale |= self.tiles.receive(shared, &mut self.registry);
        let cells = cells_within(self.share.vram_bytes);
        if self.plan.is_stale {
            self.plan.make(&mut self.registry, &mut self.atlas, &self.tiles, cells);
        }
        self.atlas.fit(&mut shared.changes, self.tiles.decoded.len().min(UPLOADS_PER_UPDATE) as u32, cells);
        self.upload_decoded(shared);

        let mut wanted = self.plan.missing.clone();
        let now = Instant::now();
        if !self.plan.failed.is_empty() && self.next_retry.is_none_or(|next| next <= now) {
            self.next_retry = Some(now + RETRY_INTERVAL);
            wanted.extend(self.plan.failed.iter().filter(|&&id| self.may_retry(id, now)));
        }
        let mut limit = StartLimit::new();
        let candidates = self.find_candidates(shared, &wanted, &mut limit);
        self.start_loads(shared, candidates, &mut limit);
        self.plan.missing.retain(|id| self.plan.chosen.contains_key(id) && !self.atlas.tiles.contains_key(id));
    }

    fn may_retry(&self, id: u32, now: Instant) -> bool {
        let of_head = self.registry.owner(id).and_then(|texture| texture.backoff);
        of_head.iter().chain(self.tiles.failures.get(&id)).all(|backoff| backoff.retry_at <= now)
    }

    fn upload_decoded(&mut self, shared: &mut Shared) {
        let mut victims = None;
        for _ in 0..UPLOADS_PER_UPDATE {
            let Some((id, texels)) = self.tiles.take_decoded(shared) else { return };
            // A tile that is no longer wanted stays in the RAM cache only.
            let Some(&priority) = self.plan.chosen.get(&id) else { continue };
            if !self.atlas.has_free_cell() {
                let victims = victims.get_or_insert_with(|| self.atlas.eviction_order(Some(self.plan.serial)));
                self.atlas.evict(&mut shared.changes, victims.pop().expect("the plan keeps no more tiles than fit"));
            }
            self.atlas.insert(&mut shared.changes, id, self.registry.parent(id), (self.plan.serial, priority), texels);
        }
    }

    /// Goes through `wanted` in order, as far as there is RAM. It starts the heads that are needed, and gives the tiles whose
    /// heads are loaded.
    fn find_candidates(&mut self, shared: &mut Shared, wanted: &[u32], limit: &mut StartLimit) -> Vec<Candidate> {
        let (mut candidates, mut promised_bytes) = (Vec::new(), 0);
        for (place, &id) in wanted.iter().enumerate() {
            if self.tiles.under_way() + candidates.len() >= MAX_UNDER_WAY {
                break;
            }
            if self.tiles.is_under_way(id) || self.atlas.tiles.contains_key(&id) {
                continue;
            }
            let Some(texture) = self.registry.owner(id) else { continue };
            let (first_tile, head_bytes) = (texture.first_tile, texture.head_bytes());
            let (bytes, candidate) = match &texture.head {
                HeadState::Loading => continue,
                HeadState::Absent if self.registry.head_loads.in_flight_bytes() >= MAX_HEAD_BYTES_IN_FLIGHT => continue,
                HeadState::Absent if limit.is_reached() => continue,
                HeadState::Absent => (head_bytes, None),
                HeadState::Loaded(head, start) => {
                    let Some(range) = head.tile_range(id - first_tile) else {
                        self.tiles.left_out.insert(id);
                        self.plan.is_stale = true;
                        continue;
                    };
                    let is_at_hand = self.tiles.is_at_hand(shared, start, id, &range);
                    (loading_bytes(&range), Some(Candidate { first_tile, id, range, is_at_hand, place }))
                }
            };
            // The head and the tile must be in RAM together. Until the head is read, the tile counts as just its cell.
            if head_bytes + if candidate.is_some() { bytes } else { CELL_BYTES } > self.share.ram_bytes {
                self.plan.refused += u32::from(self.plan.chosen.remove(&id).is_some());
                continue;
            }
            if !self.make_ram_room(shared, promised_bytes + bytes, first_tile, candidates.is_empty()) {
                break;
            }
            match candidate {
                Some(candidate) => {
                    promised_bytes += bytes;
                    candidates.push(candidate);
                }
                None => {
                    self.registry.load_head(shared, first_tile);
                    limit.count_start();
                }
            }
        }
        candidates
    }

    /// Starts the candidates' loads, neighbours in a file with one request, the most important requests first.
    fn start_loads(&mut self, shared: &mut Shared, mut candidates: Vec<Candidate>, limit: &mut StartLimit) {
        candidates.sort_unstable_by_key(|tile| (tile.first_tile, tile.range.start));
        let share_a_request = |a: &Candidate, b: &Candidate| {
            a.first_tile == b.first_tile && a.range.end == b.range.start && !a.is_at_hand && !b.is_at_hand
        };
        let mut requests: Vec<_> = candidates.chunk_by(share_a_request).collect();
        requests.sort_by_cached_key(|tiles| tiles.iter().map(|tile| tile.place).min());
        for tiles in requests {
            if limit.is_reached() {
                return;
            }
            let texture = self.registry.owner(tiles[0].id).expect("a candidate's texture is open");
            self.tiles.start(shared, texture, &tiles.iter().map(|tile| tile.id).collect::<Vec<_>>());
            limit.count_start();
        }
    }

    fn has_ram_for(&self, bytes: u64) -> bool {
        self.reserved_ram_bytes() + bytes <= self.share.ram_bytes
    }

    /// Frees `bytes` of RAM for a load of the texture at `first_tile` by dropping other heads, and says whether that worked.
    /// `may_drop` is false while candidates count on their heads.
    fn make_ram_room(&mut self, shared: &mut Shared, bytes: u64, first_tile: u32, may_drop: bool) -> bool {
        if !self.has_ram_for(bytes) && may_drop {
            // With nothing under way, waiting frees no RAM, so even heads that are still needed must go.
            let is_stuck = self.tiles.under_way() == 0 && self.registry.head_loads.in_flight_bytes() == 0;
            let plan = self.plan.serial;
            self.registry
                .drop_heads(shared, |other| other.first_tile != first_tile && (is_stuck || other.needed_in != plan));
        }
        self.has_ram_for(bytes)
    }

    pub fn check_accounting(&self) {
        self.registry.check_accounting();
        self.tiles.check_accounting();
        self.atlas.check_accounting();
        let atlas_bytes = u64::from(self.atlas.cells()) * CELL_BYTES;
        assert!(atlas_bytes <= self.share.vram_bytes && self.has_ram_for(0), "textures are over their share");
    }
}
