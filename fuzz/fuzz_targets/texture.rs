//! Texture files. The input is read as a whole file, and as the stored patches of a tile.

#![no_main]

use std::io::Cursor;

use glam::UVec2;
use vgeo_build::texture::{TextureOptions, build};
use vgeo_format::texture::{CELL_TEXELS, TextureHead, TextureKind, TextureWriter, TileGrid};

const SIZE: UVec2 = UVec2::new(70, 20);

/// Files that between them use every coding of a plane, and their tiles after a byte that gives the index.
fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (size, colors) in [(SIZE, 256), (SIZE, 4), (UVec2::new(20, 900), 256)] {
        let pixels: Vec<u8> = (0..4 * size.element_product()).map(|at| ((at / 9 + at % 7) % colors) as u8).collect();
        let file =
            build(size, &pixels, &TextureOptions { uses_alpha: true, ..Default::default() }).expect("it builds").bytes;
        let head = TextureHead::parse(&file).expect("a sample parses");
        for index in 0..2 {
            let range = head.tile_range(index).expect("every tile is stored");
            seeds.push([&[index as u8], &file[range.start as usize + 4..range.end as usize]].concat());
        }
        seeds.push(file);
    }
    seeds
}

fn decode_all(file: &[u8]) {
    let Ok(head) = TextureHead::parse(file) else { return };
    assert!(head.grid.tile_count() < head.head_length, "a head takes memory in proportion to its bytes");
    for index in 0..head.grid.tile_count() {
        let stored = head.tile_range(index).and_then(|range| file.get(range.start as usize..range.end as usize));
        if let Some(Ok(cell)) = stored.map(|stored| head.decode_tile(index, stored)) {
            assert_eq!(cell.len() as u32, 4 * CELL_TEXELS * CELL_TEXELS);
        }
    }
}

libfuzzer_sys::fuzz_target!(init: vgeo_fuzz::write_seeds("texture", seeds()), |bytes: &[u8]| {
    decode_all(bytes);
    // In a whole file, a tile that changes its length would need a matching change in the head.
    if let [index @ (0 | 1), patches @ ..] = bytes {
        let grid = TileGrid::new(SIZE).expect("the size is valid");
        let (mut writer, mut file) = (TextureWriter::new(grid, TextureKind::Color, Cursor::new(Vec::new())), Vec::new());
        (0..=*index).for_each(|index| writer.add_tile(index.into(), patches).expect("memory is writable"));
        if writer.finish(&mut file).is_ok() {
            decode_all(&file);
        }
    }
});
