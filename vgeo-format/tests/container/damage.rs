//! Stored bytes are untrusted.

use fastrand::Rng;
use vgeo_format::{Container, FormatError, Head, Lod, MAGIC, PageDecoder, gpu, write_container};

use crate::fixtures::{ALL_ATTRIBUTES, Patch};

fn sample() -> Vec<u8> {
    Patch::torus(&mut Rng::with_seed(7), 9, 0.1).container(50)
}

fn open_and_verify(bytes: Vec<u8>) -> Result<(), FormatError> {
    Container::parse(bytes.into())?.verify()
}

#[test]
fn every_truncation_is_named() {
    let bytes = sample();
    for length in 0..bytes.len() {
        assert!(matches!(open_and_verify(bytes[..length].to_vec()), Err(FormatError::Truncated { .. })), "{length}");
    }
}

#[test]
fn every_changed_byte_is_noticed() {
    let bytes = sample();
    for place in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[place] ^= 1 << (place % 8);
        assert!(open_and_verify(changed).is_err(), "{place}");
    }
}

#[test]
fn foreign_and_newer_files_are_told_apart() {
    assert_eq!(Head::parse(b"VGEO\x01\0\0\0 some other product's file").unwrap_err(), FormatError::Foreign);
    let mut newer = sample();
    newer[MAGIC.len()] = 9;
    assert_eq!(Head::parse(&newer).unwrap_err(), FormatError::NewerVersion(9));
}

fn mutate(rng: &mut Rng, bytes: &mut [u8]) {
    for _ in 0..rng.u8(1..4) {
        bytes[rng.usize(..bytes.len())] = rng.u8(..) >> rng.u8(..8);
    }
}

#[test]
fn pages_with_forged_checksums_are_refused_or_decode_in_range() {
    let bytes = sample();
    let container = Container::parse(bytes.clone().into()).unwrap();
    let (mut decoder, mut refused) = (PageDecoder::default(), 0);
    for seed in 0..4000 {
        let mut record = container.pages()[1].clone();
        let mut stored = bytes[record.extent.offset as usize..].to_vec();
        let reach = [16, 80, stored.len()][seed % 3];
        mutate(&mut Rng::with_seed(seed as u64), &mut stored[..reach]);
        record.extent.checksum = crc32fast::hash(&stored);
        match decoder.decode(container.head(), &record, &stored) {
            Ok(words) => {
                let header_words = gpu::words_of::<gpu::ClusterHeader>() as usize;
                for (index, header) in words.chunks(header_words).take(record.clusters() as usize).enumerate() {
                    let header: &gpu::ClusterHeader = &bytemuck::cast_slice(header)[0];
                    assert!(index * header_words + (header.data.max(header.link) as usize) < words.len());
                }
            }
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 2000, "{refused}");
}

#[test]
fn heads_with_forged_checksums_are_refused_or_give_finite_entries() {
    let bytes = sample();
    let head_bytes = Head::parse(&bytes).unwrap().head_bytes as usize;
    for seed in 0..4000 {
        let mut forged = bytes.clone();
        mutate(&mut Rng::with_seed(seed), &mut forged[24..head_bytes]);
        let checksum = crc32fast::hash(&forged[24..head_bytes]);
        forged[20..24].copy_from_slice(&checksum.to_le_bytes());
        let Ok(head) = Head::parse(&forged) else { continue };
        let _ = open_and_verify(forged);
        let Ok(block) = gpu::root_block(&head, &mut PageDecoder::default()) else { continue };
        let words = &block[gpu::words_of::<gpu::RootHeader>() as usize..][..2 * gpu::words_of::<gpu::Entry>() as usize];
        for entry in bytemuck::cast_slice::<_, gpu::Entry>(words) {
            assert!(entry.sphere.iter().chain(&entry.half_size).chain([&entry.error]).all(|value| value.is_finite()));
            assert!(entry.block < head.block_count());
        }
    }
}

#[test]
fn a_dag_whose_errors_shrink_fails_verification_and_a_cycle_cannot_be_written() {
    let patch = Patch::tangle(&mut Rng::with_seed(3), 8, 4);
    let write = |finest_link| {
        let groups = vec![
            patch.group(0, 2.0, 128, finest_link),
            patch.group(1, 1.0, 128, Some(0)),
            patch.group(2, Lod::ROOT_ERROR, 128, Some(1)),
        ];
        write_container(&ALL_ATTRIBUTES, 4, groups, 4096)
    };
    assert_eq!(open_and_verify(write(None).unwrap()), Err(FormatError::Malformed("errors or spheres do not nest")));
    assert_eq!(write(Some(2)), Err(FormatError::Malformed("a link does not lead to a finer level")));
}
