// What the two compute rasterisers share. Both snap vertices to the same grid and test pixel centres against exact
// integer edge functions with the top-left rule, so no gap opens between a small triangle and a large one.

import package::scene::camera::vgeo_camera;

struct Tiles {
    // By pass, how many tiles were pushed. It keeps counting when the queue is full.
    lengths: array<atomic<u32>, 2>,
    // By pass, how many clusters could not push all their tiles.
    spilled: array<atomic<u32>, 2>,
    capacity: u32,
    padding: u32,
    // Up to `capacity` tiles: a triangle's id, and the first pixel's x and y. Then the spilled clusters' indices.
    items: array<vec2u>,
}

@group(1) @binding(1) var<storage, read_write> tiles: Tiles;
@group(2) @binding(0) var<uniform> phase: u32;

// Broadcasts one thread's word, through `workgroupUniformLoad`.
var<workgroup> shared_word: u32;

// Phases 0 and 1 draw that pass's clusters. The later ones go over both passes again, without 64-bit atomics.
const PHASE_IDS = 2u;
const PHASE_OVERDRAW = 3u;

// Pixel centres lie at multiples of this.
const SUBPIXELS = 256;
// Vertices within this many pixels of the picture's centre are snapped; triangles that reach further are clipped.
const GUARD_PIXELS = 8000.0;
// A cluster's own workgroup draws a triangle whose box spans at most this many pixels, and `SMALL_SIDE` on a side:
// its edge functions then fit 32 bits.
const SMALL_AREA = 256;
const SMALL_SIDE = 100;
// Larger triangles are shared out in tiles of this many pixels on a side.
const TILE = 64;

// The range of a list that this phase takes, given how many items each pass added to it.
fn phase_range(first_pass: u32, second_pass: u32) -> vec2u {
    return vec2u(select(0u, first_pass, phase == 1u), first_pass + select(second_pass, 0u, phase == 0u));
}

// A vertex on the subpixel grid, with y down.
struct Snapped {
    xy: vec2i,
    depth: f32,
}

// A vertex that cannot be snapped has an x of at least this.
const UNSNAPPED = 0x40000000;

fn guard_band() -> vec2f {
    return 2.0 * GUARD_PIXELS / vec2f(vgeo_camera.size);
}

// How far inside the guard band's four sides a point is.
fn within_guard(clip: vec4f) -> vec4f {
    return fma(guard_band().xyxy, clip.wwww, vec4f(clip.xy, -clip.xy));
}

fn snap_within_guard(clip: vec4f) -> Snapped {
    let half = vec2f(vgeo_camera.size) * f32(SUBPIXELS / 2);
    let ndc = clip.xyz * (1.0 / clip.w);
    let xy = fma(clamp(ndc.xy, -guard_band(), guard_band()), vec2f(half.x, -half.y), half - f32(SUBPIXELS / 2));
    return Snapped(vec2i(round(xy)), ndc.z);
}

fn snap(clip: vec4f) -> Snapped {
    var snapped = snap_within_guard(clip);
    if !(all(within_guard(clip) >= vec4f(0.0)) && clip.w >= clip.z) {
        snapped.xy.x = UNSNAPPED;
    }
    return snapped;
}

fn all_snapped(a: Snapped, b: Snapped, c: Snapped) -> bool {
    return max(a.xy.x, max(b.xy.x, c.xy.x)) < UNSNAPPED;
}

// Pixels, both corners included.
struct Rect {
    first: vec2i,
    last: vec2i,
}

fn whole_picture() -> Rect {
    return Rect(vec2i(0), vec2i(vgeo_camera.size) - 1);
}

// The pixel centres of `within` that lie in a triangle's box.
fn covered_rect(a: Snapped, b: Snapped, c: Snapped, within: Rect) -> Rect {
    let first = (min(a.xy, min(b.xy, c.xy)) + (SUBPIXELS - 1)) >> vec2u(8u);
    let last = max(a.xy, max(b.xy, c.xy)) >> vec2u(8u);
    return Rect(max(first, within.first), min(last, within.last));
}

fn is_empty(rect: Rect) -> bool {
    return any(rect.first > rect.last);
}

fn is_small(a: Snapped, b: Snapped, c: Snapped) -> bool {
    let size = min((max(a.xy, max(b.xy, c.xy)) - min(a.xy, min(b.xy, c.xy))) >> vec2u(8u), vec2i(SMALL_SIDE)) + 1;
    return size.x * size.y <= SMALL_AREA && max(size.x, size.y) <= SMALL_SIDE;
}

// Twice the signed area, negative for a front face. The integer product is exact but can wrap; where the float
// estimate says that it would, the estimate's sign is right.
fn signed_area(a: Snapped, b: Snapped, c: Snapped) -> f32 {
    let u = b.xy - a.xy;
    let v = c.xy - a.xy;
    let rough = f32(u.x) * f32(v.y) - f32(u.y) * f32(v.x);
    return select(rough, f32(u.x * v.y - u.y * v.x), abs(rough) < 1e9);
}

// The edge functions of a triangle of positive area: lane i is dx[i] * x + dy[i] * y from the start of the edge
// opposite corner i, plus a bias that gives a pixel centre on a shared edge to one side only.
struct Edges {
    dx: vec3i,
    dy: vec3i,
    bias: vec3i,
    start_x: vec3i,
    start_y: vec3i,
}

fn edges_of(a: vec2i, b: vec2i, c: vec2i) -> Edges {
    let start_x = vec3i(b.x, c.x, a.x);
    let start_y = vec3i(b.y, c.y, a.y);
    let dx = start_y - start_y.yzx;
    let dy = start_x.yzx - start_x;
    let is_top_left = select(dx, dy, dx == vec3i(0)) > vec3i(0);
    return Edges(dx, dy, vec3i(is_top_left) - 1, start_x, start_y);
}

fn is_inside(edges: vec3i) -> bool {
    return (edges.x | edges.y | edges.z) >= 0;
}

// A depth as bits that sort as it does. The first maximum may give −0, whose bits would beat every depth, so the
// second removes it.
fn depth_bits(depth: f32) -> u32 {
    return bitcast<u32>(max(bitcast<i32>(max(depth, 0.0)), 0));
}
