//! Tangents and second UVs, the streams of version 2.

use std::collections::HashMap;

use fastrand::Rng;
use glam::Vec3;
use vgeo_format::{Cluster, Container, Head, Layout, PageDecoder, Vertex, decode_normal, encode_normal, gpu};

use crate::fixtures::{ALL_ATTRIBUTES, Patch};

const BOTH: Layout = Layout { second_uv_exponent: Some(-9), tangents: true, ..ALL_ATTRIBUTES };
const LAYOUTS: [Layout; 5] = [
    BOTH,
    Layout { tangents: false, ..BOTH },
    Layout { second_uv_exponent: None, ..BOTH },
    Layout { uv_exponent: None, ..BOTH },
    Layout { uv_exponent: None, second_uv_exponent: None, colors: false, slots: false, ..BOTH },
];

/// A surface or a tangle, with random second UVs and tangents.
fn seeded(seed: u64) -> Patch {
    let rng = &mut Rng::with_seed(seed);
    let mut patch = if seed.is_multiple_of(2) { Patch::torus(rng, 12, 0.1) } else { Patch::tangle(rng, 60, 200) };
    let spread = (vgeo_format::MAX_GRID_COORDINATE - 1) >> rng.u32(..29);
    for vertex in &mut patch.vertices {
        let direction = Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5;
        vertex.second_uv = [rng.i32(-spread..=spread), rng.i32(-spread..=spread)];
        vertex.tangent = encode_normal(direction.reject_from(decode_normal(vertex.normal)));
        vertex.mirrored = rng.bool();
    }
    patch
}

fn finest_vertices(bytes: Vec<u8>) -> Vec<Vertex> {
    let container = Container::parse(bytes.into()).unwrap();
    container.verify().unwrap();
    container.cut_within(0.0).unwrap().into_iter().flat_map(|cluster| cluster.vertices).collect()
}

#[test]
fn second_uvs_come_back_exactly_and_tangents_within_about_a_degree() {
    let mut degrees = Vec::new();
    for seed in 0..200 {
        let (patch, layout) = (seeded(seed), LAYOUTS[seed as usize % 5]);
        let sources: HashMap<_, _> = patch.vertices.iter().map(|vertex| (vertex.position, vertex)).collect();
        for vertex in finest_vertices(patch.container_with(&layout, 1 + seed as usize % 128)) {
            let source = sources[&vertex.position];
            assert_eq!((vertex.normal, layout.uv(&vertex)), (source.normal, layout.uv(source)));
            assert_eq!(vertex.second_uv, layout.second_uv_exponent.map_or([0; 2], |_| source.second_uv));
            assert_eq!(vertex.mirrored, layout.tangents && source.mirrored);
            if layout.tangents {
                degrees.push(decode_normal(vertex.tangent).angle_between(decode_normal(source.tangent)).to_degrees());
            }
        }
    }
    let (mean, worst) =
        (degrees.iter().sum::<f32>() / degrees.len() as f32, degrees.iter().copied().fold(0.0, f32::max));
    assert!(mean < 0.6 && worst < 2.0, "{mean}° on average, and {worst}° at worst");
}

/// A flat grid that faces +Z. Its first UVs are noise, and its second lie upright, with u along +X or mirrored.
fn flat(mirrored: bool, tangent: Vec3) -> Patch {
    let mut patch = Patch::torus(&mut Rng::with_seed(1), 30, 0.0);
    patch
        .triangles
        .retain(|[a, b, c]| a.abs_diff(*b).max(b.abs_diff(*c)) <= 31 && ![a, b, c].iter().any(|at| *at % 30 == 0));
    for vertex in &mut patch.vertices {
        let [x, y, _] = vertex.position;
        (vertex.position, vertex.normal) = ([x, y, 0], encode_normal(Vec3::Z));
        (vertex.second_uv, vertex.tangent) = ([if mirrored { -x } else { x }, -y], encode_normal(tangent));
    }
    patch
}

#[test]
fn a_tangent_equal_to_its_normal_follows_the_uvs() {
    for (mirrored, expected) in [(false, Vec3::X), (true, Vec3::NEG_X)] {
        let mut patch = flat(mirrored, Vec3::Z);
        patch.vertices.iter_mut().for_each(|vertex| vertex.uv = vertex.second_uv);
        for vertex in finest_vertices(patch.container_with(&BOTH, 128)) {
            assert_eq!((decode_normal(vertex.tangent), vertex.mirrored), (expected, mirrored));
        }
    }
}

#[test]
fn tangents_at_a_fixed_angle_to_either_uv_set_cost_under_half_a_bit() {
    for (mirrored, tangent) in [(false, Vec3::X), (true, Vec3::X), (false, Vec3::Y)] {
        let patch = flat(mirrored, tangent);
        let [with, without] = [BOTH, LAYOUTS[1]].map(|layout| patch.container_with(&layout, 128));
        assert!(8 * (with.len() - without.len()) < patch.vertices.len() / 2, "{} {}", with.len(), without.len());
        for vertex in finest_vertices(with) {
            assert_eq!(BOTH.tangent(&vertex), Some(tangent.extend(1.0)));
        }
    }
}

#[test]
fn only_containers_with_these_streams_are_version_2() {
    let version = |layout: &Layout| seeded(0).container_with(layout, 128)[12];
    assert_eq!(version(&ALL_ATTRIBUTES), 1);
    assert_eq!(LAYOUTS.each_ref().map(version), [2; 5]);
}

#[test]
fn extras_have_the_layout_that_shaders_read() {
    let mut patch = flat(false, Vec3::X);
    patch.triangles = vec![[0, 1, 2]];
    for (vertex, second_uv) in patch.vertices.iter_mut().zip([[-5, 7], [-2, 7], [-5, 14]]) {
        (vertex.second_uv, vertex.mirrored) = (second_uv, true);
    }
    let bytes = patch.container_with(&Layout { uv_exponent: None, colors: false, slots: false, ..BOTH }, 1);
    let container = Container::parse(bytes.into()).unwrap();
    let words = container.decode_page(&mut PageDecoder::default(), &container.pages()[1]).unwrap();
    let header: gpu::ClusterHeader = bytemuck::cast_slice(&words[..12])[0];
    assert_eq!(header.attributes, 1 << 15);

    let &[.., layout, u, v, first, second, third] = &words[..] else { panic!("the page is too short") };
    assert_eq!((layout, u as i32, v as i32), (2 | 3 << 5 | 1 << 10 | (127 - 9) << 16, -5, 7));
    let array = u128::from(first) | u128::from(second) << 32 | u128::from(third) << 64;
    for (index, vertex) in Cluster::unpack(&words, 0).vertices.iter().enumerate() {
        let [u, v] = [vertex.second_uv[0] + 5, vertex.second_uv[1] - 7].map(|steps| steps as u32);
        let expected = u32::from(u16::from_le_bytes(vertex.tangent)) | 1 << 16 | u << 17 | v << 19;
        assert_eq!((array >> (22 * index)) as u32 & ((1 << 22) - 1), expected);
        assert!(decode_normal(vertex.tangent).x > 0.999);
    }
}

#[test]
fn pages_with_forged_checksums_are_refused_or_unpack() {
    let (mut decoder, mut outcomes) = (PageDecoder::default(), [0; 2]);
    for seed in 0..20 {
        let bytes = seeded(seed).container_with(&LAYOUTS[seed as usize % 5], 100);
        let (head, rng) = (Head::parse(&bytes).unwrap(), &mut Rng::with_seed(seed));
        let mut record = Container::parse(bytes.clone().into()).unwrap().pages()[1].clone();
        for _ in 0..200 {
            let mut stored = bytes[record.extent.offset as usize..].to_vec();
            // The new streams are at the end.
            let at = stored.len() - 1 - (rng.usize(..stored.len()) >> rng.u32(..4));
            stored[at] ^= 1 << rng.u32(..8);
            record.extent.checksum = crc32fast::hash(&stored);
            let decoded = decoder.decode(&head, &record, &stored);
            outcomes[usize::from(decoded.is_ok())] += 1;
            let Ok(words) = decoded else { continue };
            for cluster in (0..record.clusters() as usize).map(|index| Cluster::unpack(&words, index)) {
                assert!(cluster.vertices.iter().all(|vertex| vertex.tangent.iter().all(|&side| side < 255)));
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 400), "{outcomes:?}");
}
