//! The stand-in GPU's textures: its atlas, the tiles that it wants, and the check that each cell holds the right one.

use std::sync::{Arc, LazyLock};

use glam::{UVec2, Vec3};
use vgeo_build::texture::BuiltTexture;
use vgeo_format::{
    source::{ByteSource, Bytes, MemorySource},
    texture::{TextureHead, TileGrid},
};
use vgeo_residency::{Changes, Want};

use crate::machine::Machine;

const SIDE: u32 = 960;
/// How many pixels a texture spans on the screen.
const PIXELS_AT_ONE_METRE: f32 = 1600.0;

pub struct TextureFile {
    pub built: BuiltTexture,
    /// Every tile, decoded straight from the file.
    tiles: Vec<Vec<u8>>,
}

/// Noisy gradients, so that no two tiles are alike and a small RAM budget cannot cache them all.
pub static TEXTURES: LazyLock<[TextureFile; 3]> = LazyLock::new(|| {
    [1, 2, 3].map(|seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let pixels: Vec<u8> = (0..SIDE * SIDE)
            .flat_map(|at| [(at % SIDE / 4) as u8, (at / SIDE / 4) as u8, random.u8(..), 255])
            .collect();
        let built = vgeo_build::texture::build(UVec2::splat(SIDE), &pixels, &Default::default()).unwrap();
        let head = TextureHead::parse(&built.bytes).unwrap();
        let decode = |index| {
            let range = head.tile_range(index).unwrap();
            head.decode_tile(index, &built.bytes[range.start as usize..range.end as usize]).unwrap()
        };
        TextureFile { tiles: (0..grid().tile_count()).map(decode).collect(), built }
    })
});

fn grid() -> TileGrid {
    TileGrid::new(UVec2::splat(SIDE)).unwrap()
}

pub fn tiles_of_level(level: u32) -> std::ops::Range<u32> {
    grid().first_tile(level)..grid().first_tile(level) + grid().level_tiles(level).element_product()
}

pub fn texture_in_memory(index: usize) -> Arc<dyn ByteSource> {
    Arc::new(MemorySource::new(format!("texture {index}"), Bytes::from(TEXTURES[index].built.bytes.clone())))
}

impl Machine {
    pub fn add_texture(&mut self, index: usize, source: Arc<dyn ByteSource>) {
        self.textures.push((self.residency.open_texture(&TEXTURES[index].built.entry, source).unwrap(), index));
    }

    pub(crate) fn apply_atlas_changes(&mut self, changes: &mut Changes) {
        if let Some(resize) = changes.atlas_resize.take() {
            for [from, to] in resize.moves {
                self.atlas[to as usize] = self.atlas[from as usize].clone();
            }
            self.atlas.resize(resize.cells as usize, Vec::new());
        }
        for tile in changes.tiles.drain(..) {
            self.atlas[tile.cell as usize] = tile.texels;
        }
    }

    /// Checks that the table leads each resident tile to its own texels, and wants all of each texture at the level that
    /// has about one texel to a pixel.
    pub(crate) fn visit_textures(&self, eye: Vec3, wants: &mut Vec<Want>) {
        let texel_pixels = PIXELS_AT_ONE_METRE / eye.length() / SIDE as f32;
        let level = (-texel_pixels.log2()).clamp(0.0, grid().tail_level() as f32) as u32;
        for &(id, index) in &self.textures {
            let first_tile = self.residency.first_tile(id).unwrap();
            for (entry, texels) in self.table[first_tile as usize..].iter().zip(&TEXTURES[index].tiles) {
                assert!(*entry == 0 || self.atlas[*entry as usize - 1] == *texels, "a cell holds the wrong tile");
            }
            let priority = texel_pixels * (2 << level) as f32;
            wants.extend(tiles_of_level(level).map(|tile| Want { block: first_tile + tile, priority }));
        }
    }

    /// A frame of a still view that wants only these tiles of the first texture. It gives those that were resident.
    pub fn frame_wanting(&mut self, tiles: &[u32], priority: f32) -> Vec<u32> {
        self.apply_changes();
        let first_tile = self.residency.first_tile(self.textures[0].0).unwrap();
        let wants: Vec<_> = tiles.iter().map(|tile| Want { block: first_tile + tile, priority }).collect();
        self.residency.report(&wants, true);
        (0..grid().tile_count()).filter(|tile| self.table[(first_tile + tile) as usize] != 0).collect()
    }

    /// For each texture, the finest level whose tiles are all resident.
    pub fn finest_whole_levels(&self) -> Vec<Option<u32>> {
        let of_texture = |&(id, _): &(_, usize)| {
            let table = &self.table[self.residency.first_tile(id).unwrap() as usize..];
            (0..=grid().tail_level()).find(|&level| tiles_of_level(level).all(|tile| table[tile as usize] != 0))
        };
        self.textures.iter().map(of_texture).collect()
    }
}
