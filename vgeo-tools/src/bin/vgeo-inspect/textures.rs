//! Checks a scene's texture files against its manifest.

use std::ops::Range;

use anyhow::{Context, ensure};
use rayon::prelude::*;
use vgeo_format::{
    FormatError, Scene, Texture,
    source::ByteSource,
    texture::{MAX_TEXTURE_HEAD_BYTES, TextureHead},
};

/// How many tiles are read with one request. That is at most 32 MiB, and usually about 1.
const TILES_PER_READ: usize = 256;

/// A message for each texture whose head is wrong, or with `read_tiles`, any of whose tiles is.
pub fn faults(scene: &Scene, read_tiles: bool) -> Vec<String> {
    let textures = scene.manifest.textures.par_iter().zip(&scene.textures);
    textures.filter_map(|(entry, source)| Some(format!("{:#}", check(entry, &**source, read_tiles).err()?))).collect()
}

fn check(entry: &Texture, source: &(dyn ByteSource + 'static), read_tiles: bool) -> anyhow::Result<()> {
    let start = source.read_blocking(0..entry.head_length.min(MAX_TEXTURE_HEAD_BYTES).into())?;
    let head = matching_head(entry, &start.bytes, start.source_length).with_context(|| source.name().to_owned())?;
    if !read_tiles {
        return Ok(());
    }
    let stored = (0..head.grid.tile_count()).filter_map(|index| Some((index, head.tile_range(index)?)));
    let mut tiles: Vec<(u32, Range<u64>)> = stored.collect();
    tiles.sort_by_key(|(_, range)| range.start);
    for batch in tiles.chunks(TILES_PER_READ) {
        let first = batch[0].1.start;
        let bytes = source.read_blocking(first..batch[batch.len() - 1].1.end)?.bytes;
        let fault = batch.par_iter().find_map_first(|(index, range)| {
            let stored = bytes.get((range.start - first) as usize..(range.end - first) as usize).unwrap_or_default();
            head.decode_tile(*index, stored).with_context(|| format!("{}: tile {index}", source.name())).err()
        });
        fault.map_or(Ok(()), Err)?;
    }
    Ok(())
}

fn matching_head(entry: &Texture, start: &[u8], length: u64) -> anyhow::Result<TextureHead> {
    let head = TextureHead::parse(start)?;
    let (found, wanted) = (head.content_id, entry.content_id);
    ensure!(found == wanted, "rebuilt or replaced: its id is {found}, and the scene wants {wanted}");
    ensure!(length >= head.length, FormatError::Truncated { expected: head.length, found: length });
    let agrees = head.grid.level_size(0) == entry.size.into() && head.kind == entry.kind;
    ensure!(agrees, "its size or kind is not what the manifest says");
    Ok(head)
}
