//! A head's count of pages is only a claim, and a false one takes no room in the table.

use std::{ops::Range, sync::Arc};

use vgeo_format::{
    Head, MAGIC, MAX_PAGES,
    source::{ByteSource, Fetched, Reply},
};
use vgeo_residency::{GeometryState, Residency};

use crate::machine::*;

/// A file of any length, which holds these bytes and then zeros.
struct Hollow(Vec<u8>);

impl ByteSource for Hollow {
    fn name(&self) -> &str {
        "hollow"
    }

    fn read(&self, range: Range<u64>, reply: Reply) {
        assert!(range.end - range.start <= 1 << 20 || range.end <= self.0.len() as u64, "a false piece is read whole");
        let mut bytes = self.0.get(range.start as usize..).unwrap_or_default().to_vec();
        bytes.resize((range.end - range.start) as usize, 0);
        reply.send(Ok(Fetched { bytes: bytes.into(), source_length: 1 << 40 }));
    }
}

fn varint(mut value: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

/// The first four fields of a piece's record.
fn record_start(length: u32, checksum: u32, groups: u32, pages: u32) -> Vec<u8> {
    [varint(length), checksum.to_le_bytes().into(), varint(groups), varint(pages)].concat()
}

/// A valid head that lists `count` more pieces before its own. `record` makes theirs from an encoded lod and box.
fn head_with_pieces(count: u8, record: impl FnOnce(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let head = Head::parse(&CONTAINERS[0]).unwrap();
    let mut bytes = CONTAINERS[0][..head.head_bytes as usize].to_vec();
    let [first, second] = [&head.pieces[0], &head.pieces[1]].map(|piece| {
        let mut start =
            record_start(piece.extent.length, piece.extent.checksum, piece.groups, piece.pages.len() as u32);
        start.extend(varint((piece.page_bytes.end - piece.page_bytes.start) as u32));
        let at = bytes.windows(start.len()).position(|found| found == start).unwrap();
        at..at + start.len()
    });
    let forged = record(&bytes[first.end..second.start]);
    // The count of pieces precedes their records.
    bytes[first.start - 1] += count;
    bytes.splice(first.start..first.start, forged.repeat(count.into()));
    let body = MAGIC.len() + 12;
    let preamble = [bytes.len() as u32, crc32fast::hash(&bytes[body..])].map(u32::to_le_bytes);
    bytes[body - 8..body].copy_from_slice(preamble.as_flattened());
    bytes
}

/// A head that claims up to 3 fewer than `pages` in all, and has none. Each `salt` gives another content id.
fn claiming(pages: u32, salt: u32) -> Arc<dyn ByteSource> {
    let each = (pages - Head::parse(&CONTAINERS[0]).unwrap().page_count()) / 4;
    let head =
        head_with_pieces(4, |bounds| [&record_start(28 * each, salt, each, each), &varint(each), bounds].concat());
    assert!(Head::parse(&head).unwrap().page_count() > pages - 4);
    Arc::new(Hollow(head))
}

/// A container whose largest piece is valid, and between 1 and 2 MiB long.
fn with_a_long_piece() -> Arc<dyn ByteSource> {
    let (pages, mut piece) = (40_000, Vec::new());
    let head = head_with_pieces(1, |bounds| {
        // A page of one byte and one word, with one parent, and one group of one cluster.
        piece = [&[1, 0, 0, 0, 0, 1, 1, 1, 1, 0, 1], bounds].concat().repeat(pages as usize);
        [&record_start(piece.len() as u32, crc32fast::hash(&piece), pages, pages), &varint(pages), bounds].concat()
    });
    Arc::new(Hollow([head, piece].concat()))
}

/// Updates without wanting anything, so that only opening reads.
fn open_all(residency: &mut Residency) {
    for _ in 0..60_000 {
        drop(residency.update());
        if residency.stats().opening == 0 {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    panic!("it never ends: {:?}", residency.stats());
}

#[test]
fn heads_that_claim_millions_of_pages_take_no_room_from_a_sound_container() {
    let mut residency = Residency::new(AMPLE);
    let hollow: Vec<_> = (0..8).map(|salt| residency.open(claiming(MAX_PAGES - 1, salt).into())).collect();
    open_all(&mut residency);
    let sound = residency.open(in_memory(2).into());
    open_all(&mut residency);
    for id in hollow {
        let state = residency.state(id);
        assert!(matches!(state, Some(GeometryState::Failed(error)) if error.to_string().contains("checksum")));
    }
    assert!(matches!(residency.state(sound), Some(GeometryState::Open { .. })));
    // Each false piece is 28 MiB long, and retries do not read it again at once.
    assert!(residency.stats().bytes_read < 9 * (28 << 20));
    assert_eq!(residency.table_length(), 1 + Head::parse(&CONTAINERS[2]).unwrap().block_count());
}

#[test]
fn once_the_table_is_large_a_sound_container_opens_with_one_more_read() {
    let mut residency = Residency::new(AMPLE);
    residency.open(claiming((1 << 21) - 20, 0).into());
    open_all(&mut residency);
    assert_eq!((residency.stats().requests, residency.stats().failed_geometries), (1, 0));
    let sound = residency.open(in_memory(0).into());
    open_all(&mut residency);
    assert!(matches!(residency.state(sound), Some(GeometryState::Open { .. })));
    assert!(residency.table_length() > 1 << 21 && residency.stats().requests == 3);

    // This one takes its head, two chunks, and its piece.
    let long = residency.open(with_a_long_piece().into());
    open_all(&mut residency);
    assert!(matches!(residency.state(long), Some(GeometryState::Open { .. })), "{:?}", residency.state(long));
    assert_eq!(residency.stats().requests, 3 + 4);
}
