//! Seeded images, and a reader that follows the format's description rather than the builder's code.

use glam::{UVec2, uvec2};
use vgeo_build::texture::{BuiltTexture, TextureOptions, build};
use vgeo_format::texture::{BORDER_TEXELS, CELL_TEXELS, TAIL_ORIGINS, TILE_TEXELS, TextureHead, TextureKind, Tile};

#[derive(Clone)]
pub struct Image {
    pub size: UVec2,
    pub texels: Vec<[u8; 4]>,
}

impl Image {
    pub fn from_fn(size: UVec2, mut texel: impl FnMut(u32, u32) -> [u8; 4]) -> Self {
        Self { size, texels: (0..size.element_product()).map(|at| texel(at % size.x, at / size.x)).collect() }
    }

    pub fn noise(size: UVec2, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self::from_fn(size, |_, _| random.u32(..).to_le_bytes())
    }

    /// Waves of several lengths under a little grain, which compresses about as a photograph does.
    pub fn photo(size: UVec2, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self::from_fn(size, |x, y| {
            let (x, y, grain) = (x as f32, y as f32, random.f32() * 14.0);
            let shade = 30.0 * (x * 0.21 + 3.0 * (y * 0.05).sin()).sin() + grain;
            [0.011, 0.017, 0.007, 0.023].map(|rate: f32| (120.0 + shade + 60.0 * ((x + 2.0 * y) * rate).sin()) as u8)
        })
    }

    /// Coordinates wrap around.
    pub fn at(&self, x: i32, y: i32) -> [u8; 4] {
        let size = self.size.as_ivec2();
        self.texels[(y.rem_euclid(size.y) * size.x + x.rem_euclid(size.x)) as usize]
    }

    pub fn build(&self, options: &TextureOptions) -> Stored {
        let built = build(self.size, self.texels.as_flattened(), options).unwrap();
        Stored { head: TextureHead::parse(&built.bytes).unwrap(), built }
    }

    pub fn psnr(&self, other: &Self, channels: std::ops::Range<usize>) -> f64 {
        let pairs = self.texels.iter().zip(&other.texels);
        let squares = pairs.flat_map(|(a, b)| channels.clone().map(|at| f64::from(a[at].abs_diff(b[at])).powi(2)));
        10.0 * (255.0f64.powi(2) * (self.texels.len() * channels.len()) as f64 / squares.sum::<f64>()).log10()
    }
}

pub fn exact(kind: TextureKind) -> TextureOptions {
    TextureOptions { kind, lossless: true, ..Default::default() }
}

pub struct Stored {
    pub built: BuiltTexture,
    pub head: TextureHead,
}

impl Stored {
    pub fn tile_bytes(&self, index: u32) -> Option<&[u8]> {
        self.head.tile_range(index).map(|range| &self.built.bytes[range.start as usize..range.end as usize])
    }

    pub fn cell(&self, index: u32) -> Option<Image> {
        let bytes = self.head.decode_tile(index, self.tile_bytes(index)?).unwrap();
        assert_eq!(bytes.len() as u32, CELL_TEXELS * CELL_TEXELS * 4);
        Some(Image { size: UVec2::splat(CELL_TEXELS), texels: bytes.as_chunks().0.to_vec() })
    }

    /// A whole level. Tiles that were left out are zero.
    pub fn level(&self, level: u32) -> Image {
        let grid = self.head.grid;
        let origin = level.checked_sub(grid.tail_level()).map_or(UVec2::ZERO, |at| TAIL_ORIGINS[at as usize].into());
        let tiles = grid.level_tiles(level);
        let cell = |at: u32| {
            let position = uvec2(at % tiles.x, at / tiles.x);
            self.cell(grid.index_of(Tile { level: level.min(grid.tail_level()), position }))
        };
        let cells: Vec<_> = (0..tiles.element_product()).map(cell).collect();
        Image::from_fn(grid.level_size(level), |x, y| {
            let within = (uvec2(x, y) % TILE_TEXELS + origin + BORDER_TEXELS).as_ivec2();
            let cell = &cells[(y / TILE_TEXELS * tiles.x + x / TILE_TEXELS) as usize];
            cell.as_ref().map_or([0; 4], |cell| cell.at(within.x, within.y))
        })
    }
}
