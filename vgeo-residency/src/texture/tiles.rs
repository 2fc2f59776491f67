//! Tiles on their way from a file to the atlas, and what is known of those that cannot get there.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use bytes::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};
use vgeo_format::texture::TextureHead;

use super::{
    atlas::CELL_BYTES,
    registry::{HeadState, OpenTexture, Registry},
};
use crate::{
    LoadError,
    io::{Backoff, Loads, Part},
    shared::Shared,
};

pub(super) struct DecodedTile {
    pub id: u32,
    stored: Bytes,
    texels: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Tiles {
    pub loads: Loads<u32, Vec<u8>>,
    /// The RAM that each tile reserves from the start of its read until its upload, and their sum.
    reservations: FxHashMap<u32, u64>,
    reserved_bytes: u64,
    pub decoded: VecDeque<DecodedTile>,
    /// The tiles whose last load failed.
    pub failures: FxHashMap<u32, Backoff>,
    /// Wanted tiles that their files turned out not to store. Their parents stand in for them.
    pub left_out: FxHashSet<u32>,
}

/// The RAM that loading a tile takes.
pub(super) fn loading_bytes(range: &Range<u64>) -> u64 {
    range.end - range.start + CELL_BYTES
}

impl Tiles {
    pub fn reserved_bytes(&self) -> u64 {
        self.reserved_bytes
    }

    /// How many tiles are loading or decoded.
    pub fn under_way(&self) -> usize {
        self.reservations.len()
    }

    pub fn is_under_way(&self, id: u32) -> bool {
        self.reservations.contains_key(&id)
    }

    fn begin(&mut self, shared: &mut Shared, head: &Arc<TextureHead>, first_tile: u32, id: u32) -> Part<u32, Vec<u8>> {
        let (head, index) = (head.clone(), id - first_tile);
        let range = head.tile_range(index).expect("only stored tiles are loaded");
        self.reservations.insert(id, loading_bytes(&range));
        self.reserved_bytes += loading_bytes(&range);
        shared.ram.reserve(loading_bytes(&range));
        Part {
            key: id,
            range,
            decode: Box::new(move |name, stored, _| {
                head.decode_tile(index, &stored.bytes).map_err(|cause| LoadError::format(name, cause))
            }),
        }
    }

    fn end(&mut self, shared: &mut Shared, id: u32) {
        let bytes = self.reservations.remove(&id).unwrap_or(0);
        self.reserved_bytes -= bytes;
        shared.ram.release(bytes);
    }

    /// Whether a tile's bytes can be had without a request: from the RAM cache, or from those that came with the head.
    pub fn is_at_hand(&self, shared: &Shared, start: &Bytes, id: u32, range: &Range<u64>) -> bool {
        shared.ram.is_cached(id) || range.end <= start.len() as u64 && !self.failures.contains_key(&id)
    }

    /// Starts loading tiles that adjoin in a file whose head is loaded, with one request at most.
    pub fn start(&mut self, shared: &mut Shared, texture: &OpenTexture, ids: &[u32]) {
        let HeadState::Loaded(head, start) = &texture.head else { unreachable!("the head is loaded") };
        if let &[id] = ids
            && let Some(range) = head.tile_range(id - texture.first_tile)
            && self.is_at_hand(shared, start, id, &range)
        {
            let from_start = || Bytes::copy_from_slice(&start[range.start as usize..range.end as usize]);
            let stored = shared.ram.take_cached(id).unwrap_or_else(from_start);
            let part = self.begin(shared, head, texture.first_tile, id);
            self.loads.decode(&shared.io, texture.source(), part, stored);
        } else {
            let parts = ids.iter().map(|&id| self.begin(shared, head, texture.first_tile, id)).collect();
            self.loads.read(&mut shared.io, texture.source(), parts);
        }
    }

    /// Takes in the loads that have ended. Says whether any tile began or ceased to fail.
    pub fn receive(&mut self, shared: &mut Shared, registry: &mut Registry) -> bool {
        let mut has_failure_changed = false;
        while let Some(arrival) = self.loads.next_arrival() {
            let (id, backoff) = (arrival.key, self.failures.remove(&arrival.key));
            has_failure_changed |= backoff.is_some() != arrival.outcome.is_err();
            match arrival.outcome {
                Ok((stored, texels)) => self.decoded.push_back(DecodedTile { id, stored, texels }),
                Err(error) => {
                    self.end(shared, id);
                    self.failures.insert(id, Backoff::after(backoff));
                    registry.owner_mut(id).expect("a loading tile's texture is open").try_next_source(&arrival.source);
                    shared.last_error = Some(error);
                }
            }
        }
        has_failure_changed
    }

    /// Takes the next decoded tile's id and texels, and caches its stored bytes.
    pub fn take_decoded(&mut self, shared: &mut Shared) -> Option<(u32, Vec<u8>)> {
        let DecodedTile { id, stored, texels } = self.decoded.pop_front()?;
        self.end(shared, id);
        shared.ram.cache(id, stored);
        Some((id, texels))
    }

    /// Gives up the loads of the tiles in `ids`, finished or not.
    pub fn cancel(&mut self, shared: &mut Shared, ids: &Range<u32>) {
        for id in self.reservations.keys().copied().filter(|id| ids.contains(id)).collect::<Vec<_>>() {
            self.loads.cancel(id);
            self.end(shared, id);
        }
        self.decoded.retain(|tile| !ids.contains(&tile.id));
    }

    pub fn check_accounting(&self) {
        assert_eq!(self.reserved_bytes, self.reservations.values().sum::<u64>());
        self.loads.check_accounting();
    }
}
