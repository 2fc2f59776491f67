//! Damaged and hostile files.

use std::io::Cursor;

use glam::uvec2;
use vgeo_build::texture::TextureOptions;
use vgeo_format::{
    FormatError,
    texture::{TextureHead, TextureKind, TextureWriter},
};

use crate::support::{Image, exact};

#[test]
fn any_changed_or_missing_byte_is_noticed() {
    let stored = Image::photo(uvec2(200, 90), 1).build(&Default::default());
    let head = &stored.built.bytes[..stored.head.head_length as usize];
    let flipped = |bytes: &[u8], at: usize| [&bytes[..at], &[bytes[at] ^ 0x10], &bytes[at + 1..]].concat();
    for at in 0..head.len() {
        assert!(TextureHead::parse(&flipped(head, at)).is_err());
        assert!(matches!(TextureHead::parse(&head[..at]), Err(FormatError::Truncated { .. })));
    }
    assert_eq!(TextureHead::parse(&flipped(head, 12)).unwrap_err(), FormatError::NewerVersion(17));
    let second_version = [&head[..12], &[2], &head[13..]].concat();
    assert_eq!(TextureHead::parse(&second_version).unwrap_err(), FormatError::NewerVersion(2));
    let tile = stored.tile_bytes(1).unwrap();
    for at in 0..tile.len() {
        assert!(matches!(stored.head.decode_tile(1, &flipped(tile, at)), Err(FormatError::Checksum(_))));
        assert!(matches!(stored.head.decode_tile(1, &tile[..at]), Err(FormatError::Truncated { .. })));
    }
}

#[test]
fn a_sound_tile_of_another_index_or_file_is_refused() {
    let flat = |red| Image::from_fn(uvec2(256, 256), |_, _| [red, 2, 3, 255]).build(&Default::default());
    let (first, second) = (flat(1), flat(9));
    assert_eq!(first.head.tile_range(3), second.head.tile_range(3));
    assert_ne!(first.head.content_id, second.head.content_id);
    for tile in [first.tile_bytes(4), second.tile_bytes(3)] {
        assert!(matches!(first.head.decode_tile(3, tile.unwrap()), Err(FormatError::Checksum(_))));
    }
}

#[test]
fn a_file_without_its_tail_or_a_parent_is_not_written() {
    let grid = Image::noise(uvec2(256, 1), 1).build(&Default::default()).head.grid;
    for (indices, fault) in [(&[1, 2][..], "mip tail"), (&[0, 2], "parent")] {
        let mut writer = TextureWriter::new(grid, TextureKind::Data, Cursor::new(Vec::new()));
        indices.iter().for_each(|&index| writer.add_tile(index, &[0; 9]).unwrap());
        assert!(writer.finish(&mut Vec::new()).unwrap_err().to_string().contains(fault));
    }
}

#[test]
fn mutated_tiles_with_right_checksums_never_panic() {
    let size = uvec2(90, 70);
    let photo = Image::photo(uvec2(150, 131), 2);
    let few_colors = Image::from_fn(size, |x, y| [(x / 9 * 20) as u8, (y / 30 * 70) as u8, 0, 255]);
    let seeds = [
        photo.build(&TextureOptions { uses_alpha: true, ..Default::default() }),
        Image::noise(photo.size, 4).build(&Default::default()),
        photo.build(&exact(TextureKind::Color)),
        few_colors.build(&Default::default()),
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let mut outcomes = [0; 2];
    for _ in 0..6000 {
        let seed = &seeds[random.usize(..seeds.len())];
        let index = random.u32(..2);
        let mut patches = seed.tile_bytes(index).unwrap()[4..].to_vec();
        for _ in 0..random.usize(1..4) {
            let reach = if random.bool() { patches.len() } else { patches.len().min(80) };
            patches[random.usize(..reach)] = [random.u8(..), 255, 0][random.usize(..3)];
        }
        let mut writer = TextureWriter::new(seed.head.grid, seed.head.kind, Cursor::new(Vec::new()));
        (0..=index).for_each(|index| writer.add_tile(index, &patches).unwrap());
        let mut file = Vec::new();
        let head = writer.finish(&mut file).unwrap();
        let stored = &file[head.tile_range(index).unwrap().start as usize..];
        outcomes[usize::from(head.decode_tile(index, stored).is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 500), "{outcomes:?}");
}
