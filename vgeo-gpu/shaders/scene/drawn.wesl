// What a view's cut holds, for whoever draws it.

import package::scene::camera::{
    VGEO_MIRROR_DOUBLE, VGEO_MIRROR_FLIP, VGEO_SIDE_BACK, VGEO_SIDE_DOUBLE, VGEO_SIDE_MATERIAL, vgeo_camera,
};
import package::scene::cluster::{VgeoCluster, vgeo_cluster, vgeo_corners, vgeo_position, vgeo_slot};
import package::scene::group::VGEO_GROUP;
import package::scene::instance::{
    VGEO_CLAMPED, VGEO_FIRST_DOUBLE_SIDED, VGEO_MIRRORED, VGEO_SOME_DOUBLE_SIDED, VgeoInstance, VgeoPlacement,
    vgeo_from_eye, vgeo_instances, vgeo_place,
};
import package::scene::material::{VGEO_DOUBLE_SIDED, vgeo_material_flags};

// The clusters of the first pass, and after them those of the second.
struct VgeoCut {
    // Each pass's arguments for an indirect draw; y is its count of clusters.
    draws: array<vec4u, 2>,
    counters: array<vec4u, 6>,
    // The instance's index, with VGEO_CLAMPED, and the cluster's address.
    clusters: array<vec2u>,
}

@group(VGEO_GROUP) @binding(4) var<storage> vgeo_cut: VgeoCut;

// A cluster of the cut, in its instance.
struct VgeoDrawn {
    instance_index: u32,
    instance: VgeoInstance,
    placement: VgeoPlacement,
    cluster: VgeoCluster,
    // It is coarser than tau asks.
    clamped: bool,
}

// `index` counts the first pass's clusters and then the second's.
fn vgeo_drawn(index: u32) -> VgeoDrawn {
    let entry = vgeo_cut.clusters[index];
    let instance_index = entry.x & ~VGEO_CLAMPED;
    let instance = vgeo_instances[instance_index];
    let placement = vgeo_place(instance, vgeo_camera.eye_high, vgeo_camera.eye_low);
    return VgeoDrawn(instance_index, instance, placement, vgeo_cluster(entry.y), entry.x != instance_index);
}

// A vertex in clip space. The fused operations are explicit, so that every kernel gets the same bits.
fn vgeo_clip(drawn: VgeoDrawn, vertex: u32) -> vec4f {
    let point = vgeo_from_eye(drawn.placement, vgeo_position(drawn.cluster, vertex));
    let m = vgeo_camera.clip_from_eye;
    return fma(m[0], vec4f(point.x), fma(m[1], vec4f(point.y), fma(m[2], vec4f(point.z), m[3])));
}

fn vgeo_is_mirrored(instance: VgeoInstance) -> bool {
    return (instance.flags & VGEO_MIRRORED) != 0u;
}

// A triangle's vertices, counter-clockwise from the front in the world: a mirror's reversal is undone here.
fn vgeo_world_corners(drawn: VgeoDrawn, triangle: u32) -> vec3u {
    let corners = vgeo_corners(drawn.cluster, triangle);
    return select(corners, corners.xzy, vgeo_is_mirrored(drawn.instance) && vgeo_camera.mirroring != VGEO_MIRROR_FLIP);
}

// Whether a triangle is drawn when seen from its front, or else from its back.
fn vgeo_shows(drawn: VgeoDrawn, corners: vec3u, front: bool) -> bool {
    let side = vgeo_camera.side;
    let flags = drawn.instance.flags;
    if side == VGEO_SIDE_DOUBLE || (vgeo_camera.mirroring == VGEO_MIRROR_DOUBLE && (flags & VGEO_MIRRORED) != 0u) {
        return true;
    }
    if front || side != VGEO_SIDE_MATERIAL || (flags & VGEO_SOME_DOUBLE_SIDED) == 0u {
        return front != (side == VGEO_SIDE_BACK);
    }
    let slot = vgeo_slot(drawn.cluster, corners);
    if slot == 0u {
        return (flags & VGEO_FIRST_DOUBLE_SIDED) != 0u;
    }
    return (vgeo_material_flags(drawn.instance, slot) & VGEO_DOUBLE_SIDED) != 0u;
}

// An object-space normal in the world, under any shear or mirror.
fn vgeo_world_normal(drawn: VgeoDrawn, normal: vec3f) -> vec3f {
    let axes = drawn.placement.axes * (1.0 / drawn.instance.stretch);
    let cofactors = mat3x3f(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
    return normalize(cofactors * normal) * select(1.0, -1.0, vgeo_is_mirrored(drawn.instance));
}
