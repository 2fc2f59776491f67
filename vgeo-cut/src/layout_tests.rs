//! The shaders and the host agree on every buffer.

use std::mem::offset_of;

use naga::{Expression, Literal, front::wgsl::parse_str};
use vgeo_format::gpu::{ClusterHeader, Entry, Link, RootHeader};

use crate::{
    geometries::GpuMaterial,
    instances::{self, GpuInstance},
    layout_check::assert_same_layout,
    pyramid::Shape,
    queues::{self, Counters},
    uniforms::{Camera, Selection},
    wgsl,
};

#[test]
fn structs_have_the_same_layout() {
    let [cut, drawn, pyramid] =
        [wgsl::CUT, &wgsl::drawn(0), wgsl::PYRAMID_FROM_BUFFER].map(|source| parse_str(source).unwrap());
    assert_same_layout!(
        cut,
        "Selection",
        Selection {
            clip_from_eye,
            pyramid_clip_from_eye,
            eye_high,
            error_scale,
            eye_low,
            least_cosine,
            forward,
            least_depth,
            size,
            instance_count,
            culls_frustum,
            defers_occluded,
            stamp,
            span_capacity,
            cluster_capacity,
            queues,
            levels
        }
    );
    assert_same_layout!(cut, "Cut", Counters { draws, lengths, overflowed, tallies }..);
    assert_same_layout!(drawn, "VgeoCut", Counters { draws }..);
    assert_same_layout!(drawn, "VgeoInstance", GpuInstance {
        axes as "x_axis", translation_low, stretch, geometry, first_material, user_id, moved
    });
    assert_same_layout!(drawn, "VgeoMaterial", GpuMaterial { base_color, id, double_sided, last_slot });
    assert_same_layout!(
        drawn,
        "VgeoCamera",
        Camera {
            clip_from_eye,
            previous_clip_from_eye,
            eye_from_clip,
            eye_high,
            side,
            eye_low,
            mirroring,
            size,
            jitter
        }
    );
    assert_same_layout!(pyramid, "Shape", Shape { levels, size });
}

#[test]
fn constants_have_the_same_values() {
    let cut = parse_str(wgsl::CUT).unwrap();
    let constant = |name: &str| {
        let (_, constant) =
            cut.constants.iter().find(|(_, constant)| constant.name.as_deref() == Some(name)).expect(name);
        let Expression::Literal(Literal::U32(value)) = cut.global_expressions[constant.init] else { panic!("{name}") };
        value as usize
    };
    for (name, bytes) in [
        ("ROOT_CENTER", offset_of!(RootHeader, center)),
        ("ROOT_ENTRIES", offset_of!(RootHeader, entries)),
        ("ROOT_HALF_SIZE", offset_of!(RootHeader, half_size)),
        ("ROOT_CHAIN", offset_of!(RootHeader, chain)),
        ("ROOT_WORDS", size_of::<RootHeader>()),
        ("ENTRY_ERROR", offset_of!(Entry, error)),
        ("ENTRY_ERROR", offset_of!(Link, error)),
        ("ENTRY_BLOCK", offset_of!(Entry, block)),
        ("ENTRY_OFFSET", offset_of!(Entry, offset)),
        ("ENTRY_COUNT", offset_of!(Entry, count)),
        ("ENTRY_CENTER", offset_of!(Entry, center)),
        ("ENTRY_IS_GROUP", offset_of!(Entry, is_group)),
        ("ENTRY_HALF_SIZE", offset_of!(Entry, half_size)),
        ("ENTRY_ERROR_ONWARD", offset_of!(Entry, error_onward)),
        ("ENTRY_WORDS", size_of::<Entry>()),
        ("LINK_PAGE", offset_of!(Link, page)),
        ("VGEO_CLUSTER_ORIGIN", offset_of!(ClusterHeader, origin)),
        ("VGEO_CLUSTER_SIZE", offset_of!(ClusterHeader, size)),
        ("VGEO_CLUSTER_SHAPE", offset_of!(ClusterHeader, shape)),
        ("VGEO_CLUSTER_DATA", offset_of!(ClusterHeader, data)),
        ("VGEO_CLUSTER_LINK", offset_of!(ClusterHeader, link)),
        ("VGEO_CLUSTER_LAYOUT", offset_of!(ClusterHeader, layout)),
        ("VGEO_CLUSTER_ATTRIBUTES", offset_of!(ClusterHeader, attributes)),
        ("VGEO_CLUSTER_UV_ORIGIN", offset_of!(ClusterHeader, uv_origin)),
        ("VGEO_CLUSTER_PAGE", offset_of!(ClusterHeader, page)),
        ("VGEO_CLUSTER_WORDS", size_of::<ClusterHeader>()),
    ] {
        assert_eq!(4 * constant(name), bytes, "{name}");
    }
    for (name, value) in [
        ("ROOT_SPANS", queues::ROOT_SPANS),
        ("PIECE_SPANS", queues::PIECE_SPANS),
        ("CLUSTER_SPANS", queues::CLUSTER_SPANS),
        ("DEFERRED_INSTANCES", queues::DEFERRED_INSTANCES),
        ("DEFERRED_GROUPS", queues::DEFERRED_GROUPS),
        ("DEFERRED_CLUSTERS", queues::DEFERRED_CLUSTERS),
        ("VGEO_GEOMETRY_MASK", instances::GEOMETRY_MASK as usize),
        ("VGEO_SOME_DOUBLE_SIDED", instances::SOME_DOUBLE_SIDED as usize),
        ("VGEO_ALL_DOUBLE_SIDED", instances::ALL_DOUBLE_SIDED as usize),
        ("VGEO_MAX_TRIANGLES", vgeo_format::MAX_CLUSTER_TRIANGLES),
        ("VGEO_MAX_VERTICES", vgeo_format::MAX_CLUSTER_VERTICES),
    ] {
        assert_eq!(constant(name), value, "{name}");
    }
}
