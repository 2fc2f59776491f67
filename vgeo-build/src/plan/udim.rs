//! UDIM sets: one image for each unit square of UV space, numbered `1001 + u + 10 v` with v running up.
//!
//! A material with such a set becomes one material for each tile that its triangles lie in, with that tile's image and
//! an offset. Renderers then see only plain textures.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use glam::{Affine2, IVec2, Vec2};
use vgeo_format::Wrap;

use super::image::{Content, Image, SourceMaterial};
use crate::Mesh;

const FIRST_TILE: u32 = 1001;
const TILES_PER_ROW: u32 = 10;
/// Tile numbers have four digits.
const ROWS: u32 = 899;

/// The tiles that `image` has. It is empty unless the image is a UDIM set, or is packed from one.
pub(super) fn tile_numbers(image: &Image) -> BTreeSet<u32> {
    match image.content() {
        Content::Udim(tiles) => tiles.keys().copied().collect(),
        Content::Packed(channels) => channels.iter().flatten().flat_map(|(image, _)| tile_numbers(image)).collect(),
        _ => BTreeSet::new(),
    }
}

/// Tile `number` of a set, which is a missing image if the set lacks it.
pub(super) fn tile(set: &Image, number: u32) -> Image {
    let mut tile = match set.content() {
        Content::Udim(tiles) => tiles.get(&number).cloned().unwrap_or_else(|| {
            let cause = Content::Missing("triangles lie in this tile, and it has no file".into());
            Image::new(set.name(), format!("{}: UDIM tile {number}", set.source()), cause)
        }),
        Content::Packed(channels) => {
            let of_tile = |(image, channel): (Image, _)| (tile(&image, number), channel);
            Image::packed(channels.clone().map(|channel| channel.map(of_tile))).expect("a packed image has a channel")
        }
        _ => set.clone(),
    };
    tile.has_baked_light = set.has_baked_light;
    tile
}

/// Gives each triangle of a UDIM material the material of the tile that its centre lies in. The mesh must have UVs.
pub(super) fn split_materials(mesh: &mut Mesh, materials: &mut Vec<SourceMaterial>) -> Result<(), String> {
    let tile_from_uv = |material: &SourceMaterial| {
        let set = material.textures.values().find(|binding| !tile_numbers(&binding.texture).is_empty())?;
        Some(Affine2::from_cols_array(&set.sampling.transform))
    };
    let transforms: Vec<Option<Affine2>> = materials.iter().map(tile_from_uv).collect();
    if transforms.iter().all(Option::is_none) {
        return Ok(());
    }
    let unsplit = std::mem::take(materials);
    let mut new_slots = BTreeMap::new();
    mesh.slots.resize(mesh.triangles.len(), 0);
    for (triangle, slot) in mesh.triangles.iter().zip(&mut mesh.slots) {
        let center = triangle.iter().map(|&vertex| Vec2::from(mesh.uvs[vertex as usize])).sum::<Vec2>() / 3.0;
        let transform = transforms.get(usize::from(*slot)).copied().flatten();
        let number = transform.map(|transform| number_at(transform.transform_point2(center)));
        *slot = match new_slots.entry((*slot, number)) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let material = unsplit.get(usize::from(*slot)).cloned().unwrap_or_default();
                materials.push(number.into_iter().fold(material, material_of_tile));
                *entry.insert(u16::try_from(materials.len() - 1).map_err(|_| "more than 65536 materials in one mesh")?)
            }
        };
    }
    Ok(())
}

/// The tile at a UV whose v runs down. UVs outside all tiles get the nearest.
fn number_at(uv: Vec2) -> u32 {
    let last = IVec2::new(TILES_PER_ROW as i32 - 1, ROWS as i32 - 1);
    let position = Vec2::new(uv.x, 1.0 - uv.y).floor().as_ivec2().clamp(IVec2::ZERO, last).as_uvec2();
    FIRST_TILE + position.x + TILES_PER_ROW * position.y
}

fn material_of_tile(mut material: SourceMaterial, number: u32) -> SourceMaterial {
    for binding in material.textures.values_mut().filter(|binding| !tile_numbers(&binding.texture).is_empty()) {
        binding.texture = tile(&binding.texture, number);
        binding.sampling.transform[4] -= ((number - FIRST_TILE) % TILES_PER_ROW) as f32;
        binding.sampling.transform[5] += ((number - FIRST_TILE) / TILES_PER_ROW) as f32;
        binding.sampling.wrap = [Wrap::Clamp; 2];
    }
    material
}
