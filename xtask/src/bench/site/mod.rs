//! The site: a generated photogrammetry export of any size, whose colour is a known function of position.
//!
//! It is a folder of tiles, each a GLB with one JPEG beside it. The shape, the colours and the poses are the same at
//! every size: more triangles and texels only sample them more finely.

mod atlas;
mod color;
mod glb;
mod image;
pub mod jumps;
mod noise;
mod shape;
#[cfg(test)]
mod tests;

use std::{
    fmt,
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Context, ensure};
use rayon::prelude::*;
use vgeo_render::{
    format::Camera,
    glam::{IVec3, vec2},
};

use self::{atlas::Atlas, shape::Face};

/// The size of the site that the benchmark streams.
pub const TRIANGLES: u64 = 50_000_000;
pub const GIGATEXELS: f64 = 4.0;

const MAX_IMAGE_SIDE: u32 = 8192;
/// The smallest image that has room for a tile's islands and their gutters.
const MIN_IMAGE_SIDE: u32 = 1024;
const MIN_TILES: usize = 4;
/// This bounds the memory that a thread needs, to about 40 bytes for each.
const MAX_TILE_TRIANGLES: u64 = 2_000_000;
const MAX_TRIANGLES: u64 = 4_000_000_000;
const MAX_GIGATEXELS: f64 = 200.0;

/// The view that the site opens with: over the town, toward the hills.
pub const CAMERA: Camera = Camera { eye: [70.0, 42.0, 120.0], at: [0.0, 0.0, 20.0], fov: 55.0 };

/// Eight named views that have little in common, to jump between.
pub fn poses() -> [(&'static str, Camera); 8] {
    let look = |eye, at| Camera { eye, at, fov: 60.0 };
    let over_ground = |x: f32, height: f32, z: f32| [x, shape::ground_height(vec2(x, z)) + height, z].map(f64::from);
    [
        ("the whole site", look([90.0, 250.0, 290.0], [15.0, 0.0, 55.0])),
        ("in a street", look([0.5, 1.7, 70.0], [-1.0, 4.0, 0.0])),
        ("near the ground", look(over_ground(-150.0, 1.2, 130.0), over_ground(-147.0, 0.0, 127.0))),
        ("from above", look([-40.0, 90.0, -39.0], [-40.0, 0.0, -40.0])),
        ("at a wall", look([64.0, 2.0, -42.0], [60.0, 3.0, -45.0])),
        ("from a hill", look(over_ground(160.0, 4.0, -150.0), [0.0, 0.0, 0.0])),
        ("over the roofs", look([-90.0, 24.0, 60.0], [-20.0, 8.0, 30.0])),
        ("at the town's edge", look([32.0, 1.7, -88.0], over_ground(45.0, 0.0, -140.0))),
    ]
}

/// What [`generate`] wrote.
pub struct Written {
    pub tiles: usize,
    pub image_side: u32,
    pub triangles: u64,
    pub islands: usize,
    pub jpeg_bytes: u64,
    /// The side of the largest texel on the surface.
    pub texel_metres: f32,
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tiles, image_side, triangles, islands, .. } = self;
        let bits = 8.0 * self.jpeg_bytes as f64 / (*tiles as f64 * f64::from(*image_side).powi(2));
        write!(f, "{triangles} triangles in {islands} islands; {tiles} images of {image_side}²")?;
        write!(f, " at {bits:.2} bits a texel; texels of {:.1} mm", 1e3 * self.texel_metres)
    }
}

/// Writes a site of about this size into `folder`, a tile on each thread at a time. Unused texels count too.
pub fn generate(folder: &Path, triangles: u64, gigatexels: f64) -> anyhow::Result<Written> {
    ensure!((1..=MAX_TRIANGLES).contains(&triangles), "a site has from 1 to {MAX_TRIANGLES} triangles");
    ensure!(
        gigatexels > 0.0 && gigatexels <= MAX_GIGATEXELS,
        "a site has over 0 and at most {MAX_GIGATEXELS} gigatexels"
    );
    let mut faces = Face::all();
    let face_cells = (triangles as f64 / (2 * faces.len()) as f64).sqrt().round().max(1.0) as i32;
    let (tile_count, image_side) = images_for(triangles, gigatexels * 1e9);
    let names: Vec<String> = (0..tile_count).map(|tile| format!("tile-{tile:04}")).collect();
    prepare_folder(folder, tile_count)?;

    let write_tile = |(index, (name, faces)): (usize, (&String, &[Face]))| {
        let atlas = Atlas::new(faces, face_cells, image_side, &mut fastrand::Rng::with_seed(index as u64));
        let atlas = atlas.context("its islands do not fit its image")?;
        let path = |extension: &str| folder.join(name).with_extension(extension);
        glb::write_glb(name, &atlas, &CAMERA, File::create(path("glb"))?)?;
        let mut jpeg = BufWriter::new(File::create(path("jpg"))?);
        image::write_jpeg(&atlas, &mut jpeg)?;
        jpeg.flush()?;
        anyhow::Ok((atlas.islands.len(), fs::metadata(path("jpg"))?.len(), atlas.texel_metres))
    };
    let triangles = 2 * faces.len() as u64 * (face_cells as u64).pow(2);
    let tiles = names.par_iter().zip(split_into_tiles(&mut faces, tile_count)).enumerate().with_max_len(1);
    let tiles: Vec<_> = tiles
        .map(write_tile)
        .collect::<Result<_, _>>()
        .with_context(|| format!("cannot write a tile in {}", folder.display()))?;
    Ok(Written {
        tiles: tile_count,
        image_side,
        triangles,
        islands: tiles.iter().map(|tile| tile.0).sum(),
        jpeg_bytes: tiles.iter().map(|tile| tile.1).sum(),
        texel_metres: tiles.iter().map(|tile| tile.2).fold(0.0, f32::max),
    })
}

/// The number of tiles, and the side of their images.
fn images_for(triangles: u64, texels: f64) -> (usize, u32) {
    let full_images = (texels / f64::from(MAX_IMAGE_SIDE).powi(2)).round() as usize;
    let fewest = MIN_TILES.max(triangles.div_ceil(MAX_TILE_TRIANGLES) as usize);
    if full_images >= fewest {
        return (full_images, MAX_IMAGE_SIDE);
    }
    let side = ((texels / fewest as f64).sqrt() as u32).next_multiple_of(16);
    (fewest, side.clamp(MIN_IMAGE_SIDE, MAX_IMAGE_SIDE))
}

/// Makes the folder. It refuses one with tiles that would not be replaced, since they would be converted too.
fn prepare_folder(folder: &Path, tile_count: usize) -> anyhow::Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let next = folder.join(format!("tile-{tile_count:04}.glb"));
    ensure!(!next.exists(), "{} holds a site of more tiles; remove it first", folder.display());
    Ok(())
}

/// Splits the faces into `count` compact tiles of about equal area, by cuts across the longer side.
fn split_into_tiles(faces: &mut [Face], count: usize) -> Vec<&[Face]> {
    if count == 1 {
        return vec![faces];
    }
    let corners = faces.iter().map(|face| face.corner);
    let size = corners.clone().fold(IVec3::MIN, IVec3::max) - corners.fold(IVec3::MAX, IVec3::min);
    let [axis, other] = if size.x > size.z { [0, 2] } else { [2, 0] };
    faces.sort_by_key(|face| (face.corner[axis], face.corner[other]));
    let (near, far) = faces.split_at_mut(faces.len() * (count / 2) / count);
    [split_into_tiles(near, count / 2), split_into_tiles(far, count - count / 2)].concat()
}
