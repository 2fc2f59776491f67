//! The scene's textures, and their heads. A head is read when a tile of its texture is first wanted.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use bytes::Bytes;
use rustc_hash::FxHashMap;
use vgeo_format::{
    ContentId, Texture,
    source::ByteSource,
    texture::{MAX_TEXTURE_HEAD_BYTES, TextureHead, TileGrid},
};

use crate::{
    Handles, LoadError, OfTexture, TextureId,
    io::{Backoff, Loads, Part},
    shared::Shared,
};

/// A head is read with this much of what follows it. That brings the coarsest tiles, and all of a small texture.
const BYTES_AFTER_HEAD: u64 = 2 << 10;

pub(super) enum HeadState {
    Absent,
    Loading,
    /// With the texture's first bytes.
    Loaded(Arc<TextureHead>, Bytes),
}

/// One texture file, shared by all textures with its content id.
pub(super) struct OpenTexture {
    pub grid: TileGrid,
    pub first_tile: u32,
    content_id: ContentId,
    first_read_bytes: u64,
    /// It is read through the first.
    users: Vec<(TextureId, Arc<dyn ByteSource>)>,
    pub head: HeadState,
    /// Set while the last load of its head has failed.
    pub backoff: Option<Backoff>,
    /// The last plan that lacked one of its tiles.
    pub needed_in: u64,
}

impl OpenTexture {
    pub fn tile_ids(&self) -> Range<u32> {
        self.first_tile..self.first_tile + self.grid.tile_count()
    }

    pub fn source(&self) -> &Arc<dyn ByteSource> {
        &self.users[0].1
    }

    /// Moves on to another user's source, unless an earlier failure has already moved on from `failed`.
    pub fn try_next_source(&mut self, failed: &Arc<dyn ByteSource>) {
        if Arc::ptr_eq(failed, self.source()) {
            self.users.rotate_left(1);
        }
    }

    /// The RAM that its head reserves while it is loading or loaded.
    pub fn head_bytes(&self) -> u64 {
        self.first_read_bytes + TextureHead::ram_bytes(self.grid)
    }
}

#[derive(Default)]
pub(super) struct Registry {
    /// Each texture's first tile's block id.
    handles: Handles<OfTexture, u32>,
    /// By first tile.
    textures: BTreeMap<u32, OpenTexture>,
    by_content: FxHashMap<(ContentId, [u32; 2]), u32>,
    pub head_loads: Loads<u32, Arc<TextureHead>>,
    reserved_bytes: u64,
}

impl Registry {
    pub fn is_empty(&self) -> bool {
        self.textures.is_empty()
    }

    /// The RAM that heads reserve.
    pub fn reserved_bytes(&self) -> u64 {
        self.reserved_bytes
    }

    /// `None` if the size is not a texture's, or the table has no room for its tiles.
    pub fn open(&mut self, shared: &mut Shared, entry: &Texture, source: Arc<dyn ByteSource>) -> Option<TextureId> {
        let key = (entry.content_id, entry.size);
        if !self.by_content.contains_key(&key) {
            let grid = TileGrid::new(entry.size.into())?;
            let first_tile = shared.block_ids.allocate(grid.tile_count())?.start;
            let head_length = u64::from(entry.head_length.min(MAX_TEXTURE_HEAD_BYTES));
            let texture = OpenTexture {
                grid,
                first_tile,
                content_id: entry.content_id,
                first_read_bytes: (head_length + BYTES_AFTER_HEAD).min(entry.length).max(1),
                users: Vec::new(),
                head: HeadState::Absent,
                backoff: None,
                needed_in: 0,
            };
            self.textures.insert(first_tile, texture);
            self.by_content.insert(key, first_tile);
        }
        let first_tile = self.by_content[&key];
        let id = self.handles.insert(first_tile);
        self.textures.get_mut(&first_tile)?.users.push((id, source));
        Some(id)
    }

    /// Closes a texture. If it was its file's last user, this gives the ids of the tiles, which must be freed.
    pub fn close(&mut self, shared: &mut Shared, id: TextureId) -> Option<Range<u32>> {
        let first_tile = self.handles.remove(id)?;
        let users = &mut self.textures.get_mut(&first_tile)?.users;
        users.retain(|(user, _)| *user != id);
        if !users.is_empty() {
            return None;
        }
        self.drop_head(shared, first_tile);
        let texture = self.textures.remove(&first_tile)?;
        self.by_content.remove(&(texture.content_id, texture.grid.level_size(0).into()));
        Some(texture.tile_ids())
    }

    pub fn first_tile(&self, id: TextureId) -> Option<u32> {
        self.handles.get(id).copied()
    }

    /// The texture that a block id belongs to, if any.
    pub fn owner(&self, block: u32) -> Option<&OpenTexture> {
        let (_, texture) = self.textures.range(..=block).next_back()?;
        texture.tile_ids().contains(&block).then_some(texture)
    }

    pub fn owner_mut(&mut self, block: u32) -> Option<&mut OpenTexture> {
        let (_, texture) = self.textures.range_mut(..=block).next_back()?;
        texture.tile_ids().contains(&block).then_some(texture)
    }

    /// The block id of the tile above a tile.
    pub fn parent(&self, tile: u32) -> Option<u32> {
        let texture = self.owner(tile)?;
        Some(texture.first_tile + texture.grid.parent(tile - texture.first_tile)?)
    }

    pub fn load_head(&mut self, shared: &mut Shared, first_tile: u32) {
        let texture = self.textures.get_mut(&first_tile).expect("the texture is open");
        texture.head = HeadState::Loading;
        self.reserved_bytes += texture.head_bytes();
        shared.ram.reserve(texture.head_bytes());
        let expected = (texture.content_id, texture.grid);
        let part = Part {
            key: first_tile,
            range: 0..texture.first_read_bytes,
            decode: Box::new(move |name, start, _| {
                let head = TextureHead::parse(&start.bytes).map_err(|cause| LoadError::format(name, cause))?;
                if (head.content_id, head.grid) == expected { Ok(Arc::new(head)) } else { Err(LoadError::Replaced(name.into())) }
            }),
        };
        self.head_loads.read(&mut shared.io, texture.source(), vec![part]);
    }

    /// Takes in the heads that have arrived, and says whether any did.
    pub fn receive_heads(&mut self, shared: &mut Shared) -> bool {
        let mut has_any = false;
        while let Some(arrival) = self.head_loads.next_arrival() {
            has_any = true;
            let texture = self.textures.get_mut(&arrival.key).expect("a loading texture is open");
            match arrival.outcome {
                Ok((start, head)) => (texture.head, texture.backoff) = (HeadState::Loaded(head, start), None),
                Err(error) => {
                    texture.backoff = Some(Backoff::after(texture.backoff));
                    texture.try_next_source(&arrival.source);
                    shared.last_error = Some(error);
                    self.drop_head(shared, arrival.key);
                }
            }
        }
        has_any
    }

    fn drop_head(&mut self, shared: &mut Shared, first_tile: u32) {
        let texture = self.textures.get_mut(&first_tile).expect("the texture is open");
        if !matches!(std::mem::replace(&mut texture.head, HeadState::Absent), HeadState::Absent) {
            self.head_loads.cancel(first_tile);
            self.reserved_bytes -= texture.head_bytes();
            shared.ram.release(texture.head_bytes());
        }
    }

    /// Frees the RAM of the heads of the textures that `may_go` accepts. They are read again when they are needed.
    pub fn drop_heads(&mut self, shared: &mut Shared, may_go: impl Fn(&OpenTexture) -> bool) {
        let held = self.textures.values().filter(|texture| !matches!(texture.head, HeadState::Absent));
        for first_tile in held.filter(|texture| may_go(texture)).map(|texture| texture.first_tile).collect::<Vec<_>>() {
            self.drop_head(shared, first_tile);
        }
    }

    pub fn check_accounting(&self) {
        let held = self.textures.values().filter(|texture| !matches!(texture.head, HeadState::Absent));
        assert_eq!(self.reserved_bytes, held.map(OpenTexture::head_bytes).sum::<u64>());
        self.head_loads.check_accounting();
    }
}
