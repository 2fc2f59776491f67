// What the cut's three kernels share. They run in this order, once for each pass:
//
//   instances -> entries (of root blocks) -> entries (of pieces) -> clusters
//
// The first pass takes what the previous frame's depth does not hide, and defers the rest. The second takes what this
// frame's depth does not hide of that.

struct Selection {
    clip_from_eye: mat4x4f,
    // Into the clip space in which the pyramid was last built.
    pyramid_clip_from_eye: mat4x4f,
    eye_high: vec3f,
    // Pixels per unit at depth 1, over tau.
    error_scale: f32,
    eye_low: vec3f,
    // The cosine of the widest angle in view; 0 for an orthographic view.
    least_cosine: f32,
    // Zero for an orthographic view, where every depth counts as `least_depth`.
    forward: vec3f,
    least_depth: f32,
    size: vec2f,
    instance_count: u32,
    culls_frustum: u32,
    defers_occluded: u32,
    // Marks an instance that overflowed in this frame's first pass; one more, in its second.
    stamp: u32,
    span_capacity: u32,
    cluster_capacity: u32,
    // Where each queue starts in `work`.
    queues: array<vec4u, 2>,
    levels: PyramidLevels,
}

// The queues. Those of spans are reused by the second pass, under its own counters.
const ROOT_SPANS = 0u;
const PIECE_SPANS = 1u;
const CLUSTER_SPANS = 2u;
const DEFERRED_INSTANCES = 3u;
const DEFERRED_GROUPS = 4u;
const DEFERRED_CLUSTERS = 5u;
// The cut's own list. In `work`, this place holds each instance's overflow stamp instead.
const DRAWN = 6u;
// Only a counter, which the passes share: the clusters of all groups that were refined or deferred.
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
    // Indexed by the TALLY_ constants.
    tallies: array<atomic<u32>, 7>,
    clusters: array<vec2u>,
}

@group(0) @binding(0) var<uniform> selection: Selection;
@group(0) @binding(1) var<storage> vgeo_pool: array<u32>;
@group(0) @binding(2) var<storage> table: array<u32>;
@group(0) @binding(3) var<storage> first_slots: array<u32>;
@group(0) @binding(4) var<storage> instances: array<VgeoInstance>;
@group(0) @binding(5) var<storage> pyramid: array<u32>;
@group(0) @binding(6) var<storage, read_write> priorities: array<atomic<u32>>;
@group(0) @binding(7) var<storage, read_write> work: array<vec2u>;
@group(0) @binding(8) var<storage, read_write> cut: Cut;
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

// An instance, ready to be judged.
struct Subject {
    index: u32,
    placement: VgeoPlacement,
    stretch: f32,
    first_slot: u32,
}

fn subject_of(index: u32) -> Subject {
    let instance = instances[index];
    // Slot 0 is never resident.
    let first_slot = select(0u, first_slots[instance.geometry & VGEO_GEOMETRY_MASK], (instance.geometry & VGEO_HIDDEN) == 0u);
    return Subject(index, vgeo_place(instance, selection.eye_high, selection.eye_low), instance.stretch, first_slot);
}

@compute @workgroup_size(8)
fn reset(@builtin(local_invocation_index) lane: u32) {
    atomicStore(&cut.lengths[0][lane], 0u);
    atomicStore(&cut.lengths[1][lane], 0u);
    atomicStore(&cut.tallies[lane % 7u], 0u);
    if lane < 2u {
        cut.draws[lane].vertex_count = 3u * VGEO_MAX_TRIANGLES;
        cut.draws[lane].first_vertex = lane * 3u * VGEO_MAX_TRIANGLES;
        atomicStore(&cut.draws[lane].clusters, 0u);
        atomicStore(&cut.overflowed, 0u);
    }
}
