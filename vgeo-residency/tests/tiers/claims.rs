//! A head's count of pages is only a claim, and a false one takes no room in the table.

use std::{ops::Range, sync::Arc};

use vgeo_format::{
    Head, MAGIC, MAX_PAGES,
    source::{ByteSource, Fetched, Reply},
};
use vgeo_residency::{GeometryState, Residency};

use crate::machine::*;

/// A file of any length, which holds a head and then zeros.
struct Hollow(Vec<u8>);

impl ByteSource for Hollow {
    fn name(&self) -> &str {
        "hollow"
    }

    fn read(&self, range: Range<u64>, reply: Reply) {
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

/// A valid head with four more pieces, so that it claims up to 3 fewer than `pages` in all. Each `salt` gives another
/// content id.
fn claiming(pages: u32, salt: u32) -> Arc<dyn ByteSource> {
    let head = Head::parse(&CONTAINERS[0]).unwrap();
    let mut bytes = CONTAINERS[0][..head.head_bytes as usize].to_vec();
    let record_start = |length, checksum: u32, groups, pages| {
        [varint(length), checksum.to_le_bytes().into(), varint(groups), varint(pages)].concat()
    };
    let [first, second] = [&head.pieces[0], &head.pieces[1]].map(|piece| {
        let start = record_start(piece.extent.length, piece.extent.checksum, piece.groups, piece.pages.len() as u32);
        let at = bytes.windows(start.len()).position(|found| found == start).unwrap();
        at..at + start.len()
    });
    let each = (pages - head.page_count()) / 4;
    let forged = [&record_start(28 * each, salt, each, each), &bytes[first.end..second.start]].concat();
    // The count of pieces precedes their records.
    bytes[first.start - 1] += 4;
    bytes.splice(first.start..first.start, forged.repeat(4));
    let body = MAGIC.len() + 12;
    let preamble = [bytes.len() as u32, crc32fast::hash(&bytes[body..])].map(u32::to_le_bytes);
    bytes[body - 8..body].copy_from_slice(preamble.as_flattened());
    assert!(Head::parse(&bytes).unwrap().page_count() > pages - 4);
    Arc::new(Hollow(bytes))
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
}
