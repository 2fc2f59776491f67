// What the cut's three kernels share. They run in this order, once for each pass:
//
//   instances -> entries (of root blocks) -> entries (of pieces) -> clusters
//
// The first pass takes what the previous frame's depth does not hide, and defers the rest. The second takes what this
// frame's depth does not hide of that.

import package::pyramid::levels::PyramidLevels;
import package::scene::cluster::{vgeo_pool, vgeo_pool_vec3};
import package::scene::instance::{VGEO_HIDDEN, VgeoPlacement, vgeo_instances, vgeo_place};
import package::scene::table::{VGEO_GEOMETRY_FIRST_BLOCK, vgeo_table};

struct Selection {
    clip_from_eye: mat4x4f,
    // Into the clip space in which the pyramid was last built.
    pyramid_clip_from_eye: mat4x4f,
    eye_high: vec3f,
    // Pixels per unit at depth 1, over tau.
    error_scale: f32,
    eye_low: vec3f,
    // The cosine of the widest angle in view; 0 for an orthographic view.
    min_cosine: f32,
    // Zero for an orthographic view, where every depth counts as `min_depth`.
    forward: vec3f,
    min_depth: f32,
    size: vec2f,
    instance_count: u32,
    culls_frustum: u32,
    defers_occluded: u32,
    // Marks an instance that overflowed in this frame's first pass. `stamp + 1` marks one that did in the second.
    stamp: u32,
    span_capacity: u32,
    cluster_capacity: u32,
    // Where the blocks' addresses start in the table.
    blocks_start: u32,
    // Where each queue starts in `work`.
    queues: array<vec4u, 2>,
    levels: PyramidLevels,
}

// The queues. The second pass reuses those of spans, with counters of its own.
const ROOT_SPANS = 0u;
const PIECE_SPANS = 1u;
const CLUSTER_SPANS = 2u;
const DEFERRED_INSTANCES = 3u;
const DEFERRED_GROUPS = 4u;
const DEFERRED_CLUSTERS = 5u;
// The list of drawn clusters, which is in `cut`. Its place in `work` holds each instance's overflow stamp instead.
const DRAWN = 6u;
// A counter with no queue, shared by both passes: the clusters of all groups that were refined or deferred.
const RESERVED = 7u;

struct Draw {
    vertex_count: u32,
    clusters: atomic<u32>,
    first_vertex: u32,
    first_instance: u32,
}

struct Cut {
    draws: array<Draw, 2>,
    // By pass, then by queue. They keep counting when a queue is full.
    lengths: array<array<atomic<u32>, 8>, 2>,
    overflowed: atomic<u32>,
    // Indexed by the STAT_ constants.
    stats: array<atomic<u32>, 7>,
    clusters: array<vec2u>,
}

@group(0) @binding(0) var<uniform> selection: Selection;
// Bindings 1 to 3, and 5, are those of the modules in `scene`.
@group(0) @binding(4) var<storage, read_write> cut: Cut;
@group(0) @binding(6) var<storage> pyramid: array<u32>;
// All queues, one after another.
@group(0) @binding(7) var<storage, read_write> work: array<vec2u>;
// Bit 0: the pass. Bit 1: the entries are those of pieces.
@group(1) @binding(0) var<uniform> phase: u32;

const THREADS = 256u;

fn this_pass() -> u32 {
    return phase & 1u;
}

// The words of `vgeo_format::gpu`'s RootHeader, Entry and Link. An entry and a link both start with a sphere and an
// error.
const ROOT_CENTER = 0u;
const ROOT_ENTRIES = 3u;
const ROOT_HALF_SIZE = 4u;
const ROOT_CHAIN = 7u;
const ROOT_WORDS = 8u;
const ENTRY_ERROR = 4u;
const ENTRY_BLOCK = 5u;
const ENTRY_OFFSET = 6u;
const ENTRY_COUNT = 7u;
const ENTRY_CENTER = 8u;
const ENTRY_IS_GROUP = 11u;
const ENTRY_HALF_SIZE = 12u;
const ENTRY_ERROR_ONWARD = 15u;
const ENTRY_WORDS = 16u;
const LINK_PAGE = 5u;

fn pool_f32(address: u32) -> f32 {
    return bitcast<f32>(vgeo_pool[address]);
}

fn pool_vec3f(address: u32) -> vec3f {
    return bitcast<vec3f>(vgeo_pool_vec3(address));
}

// A block's address in the pool; 0 if it is not resident.
fn block_address(block: u32) -> u32 {
    return vgeo_table[selection.blocks_start + block];
}

// What the tests need of an instance.
struct CutInstance {
    placement: VgeoPlacement,
    stretch: f32,
    first_block: u32,
}

fn load_instance(index: u32) -> CutInstance {
    let instance = vgeo_instances[index];
    // Block 0 is never resident, so a hidden instance draws nothing.
    let is_shown = (instance.flags & VGEO_HIDDEN) == 0u;
    let first_block = select(0u, vgeo_table[instance.geometry + VGEO_GEOMETRY_FIRST_BLOCK], is_shown);
    return CutInstance(vgeo_place(instance, selection.eye_high, selection.eye_low), instance.stretch, first_block);
}
