// Whether a box can cover a pixel. Every test is conservative, so culling never changes the picture.

import package::cut::bindings::{CutInstance, pyramid, selection, this_pass};
import package::pyramid::levels::PYRAMID_BASE_SHIFT;
import package::scene::instance::vgeo_from_eye;

const CULLED = 0u;
const DEFERRED = 1u;
const VISIBLE = 2u;

// More than the rasteriser's snapping and the rounding of a projection together, in pixels.
const PIXEL_MARGIN = 1.0 / 64.0;
const DEPTH_MARGIN = 1.00002;
const MAX_PIXELS_READ = 24;

// A box in clip space: its centre, and its three half edges.
struct ClipBox {
    center: vec4f,
    x: vec4f,
    y: vec4f,
    z: vec4f,
}

fn clip_box(m: mat4x4f, center: vec3f, edges: mat3x3f) -> ClipBox {
    return ClipBox(m * vec4f(center, 1.0), m * vec4f(edges[0], 0.0), m * vec4f(edges[1], 0.0), m * vec4f(edges[2], 0.0));
}

// How far inside the four side planes a point is.
fn sides(point: vec4f) -> vec4f {
    return point.w + vec4f(point.xy, -point.xy);
}

// How far inside the near and the far plane a point is.
fn ends(point: vec4f) -> vec2f {
    return vec2f(point.w - point.z, point.z);
}

fn is_outside_frustum(box: ClipBox) -> bool {
    let within_sides = sides(box.center) + abs(sides(box.x)) + abs(sides(box.y)) + abs(sides(box.z));
    let within_ends = ends(box.center) + abs(ends(box.x)) + abs(ends(box.y)) + abs(ends(box.z));
    return any(within_sides < vec4f(0.0)) || any(within_ends < vec2f(0.0));
}

// The pixels whose centres a box may cover, and its nearest depth.
struct Footprint {
    first: vec2i,
    last: vec2i,
    depth: f32,
}

fn footprint(box: ClipBox) -> Footprint {
    let last_pixel = selection.size - 1.0;
    if ends(box.center).x <= abs(ends(box.x).x) + abs(ends(box.y).x) + abs(ends(box.z).x) {
        // It reaches the near plane.
        return Footprint(vec2i(0), vec2i(last_pixel), 2.0);
    }
    var least = vec3f(3e38);
    var most = vec3f(-3e38);
    for (var corner = 0u; corner < 4u; corner++) {
        let edge = box.center + select(-box.x, box.x, (corner & 1u) != 0u) + select(-box.y, box.y, corner >= 2u);
        let a = (edge + box.z).xyz / (edge + box.z).w;
        let b = (edge - box.z).xyz / (edge - box.z).w;
        least = min(least, min(a, b));
        most = max(most, max(a, b));
    }
    let half = 0.5 * selection.size;
    let first = ceil(vec2f(least.x, -most.y) * half + (half - 0.5 - PIXEL_MARGIN));
    let last = floor(vec2f(most.x, -least.y) * half + (half - 0.5 + PIXEL_MARGIN));
    return Footprint(vec2i(clamp(first, vec2f(0.0), selection.size)), vec2i(clamp(last, vec2f(-1.0), last_pixel)), most.z);
}

fn is_empty(area: Footprint) -> bool {
    return any(area.first > area.last);
}

// The word that holds a pixel, in its low half for an even x.
fn pixel_word(pixel: vec2u) -> u32 {
    let base_level = selection.levels[0];
    let square = (pixel.y / 4u) * base_level.y + pixel.x / 4u;
    return base_level.w + 8u * square + 2u * (pixel.y % 4u) + (pixel.x / 2u) % 2u;
}

// Depths are not negative, so their bits compare as they do.
fn are_pixels_nearer(first: vec2u, last: vec2u, depth: u32) -> bool {
    for (var y = first.y; y <= last.y; y++) {
        for (var x = first.x; x <= last.x; x++) {
            if ((pyramid[pixel_word(vec2u(x, y))] >> (16u * (x % 2u))) << 16u) <= depth {
                return false;
            }
        }
    }
    return true;
}

// Reads the finest level in which the footprint spans at most 4 x 4 texels and, if it is tiny, the pixels themselves.
fn is_occluded(area: Footprint) -> bool {
    let depth = bitcast<u32>(max(area.depth * DEPTH_MARGIN, 0.0));
    let size = area.last - area.first + 1;
    if size.x * size.y <= MAX_PIXELS_READ && are_pixels_nearer(vec2u(area.first), vec2u(area.last), depth) {
        return true;
    }
    let first = vec2u(area.first) >> vec2u(PYRAMID_BASE_SHIFT);
    let last = vec2u(area.last) >> vec2u(PYRAMID_BASE_SHIFT);
    var index = max(firstLeadingBit(max(last.x - first.x, last.y - first.y) | 1u), 1u) - 1u;
    index += u32(any((last >> vec2u(index)) - (first >> vec2u(index)) > vec2u(3u)));
    let level = selection.levels[index];
    let xs = min((first.x >> index) + vec4u(0u, 1u, 2u, 3u), vec4u(last.x >> index));
    var farthest = vec4u(0xffffffffu);
    for (var step = 0u; step < 4u; step++) {
        let row = level.x + min((first.y >> index) + step, last.y >> index) * level.y + xs;
        farthest = min(farthest, vec4u(pyramid[row.x], pyramid[row.y], pyramid[row.z], pyramid[row.w]));
    }
    return all(farthest > vec4u(depth));
}

// Whether an object-space box is VISIBLE, CULLED, or DEFERRED to the second pass.
fn cull(instance: CutInstance, object_center: vec3f, half_size: vec3f) -> u32 {
    if selection.culls_frustum == 0u {
        return VISIBLE;
    }
    // Covers the rounding of the vertices' own transform.
    let reach = abs(object_center) + half_size;
    let half = half_size + 1e-6 * max(reach.x, max(reach.y, reach.z));
    let axes = instance.placement.axes;
    let edges = mat3x3f(axes[0] * half.x, axes[1] * half.y, axes[2] * half.z);
    let center = vgeo_from_eye(instance.placement, object_center);

    let box = clip_box(selection.clip_from_eye, center, edges);
    if is_outside_frustum(box) {
        return CULLED;
    }
    var area = footprint(box);
    if is_empty(area) {
        return CULLED;
    }
    if this_pass() == 0u {
        if selection.defers_occluded == 0u {
            return VISIBLE;
        }
        area = footprint(clip_box(selection.pyramid_clip_from_eye, center, edges));
    }
    if !is_empty(area) && is_occluded(area) {
        return select(CULLED, DEFERRED, this_pass() == 0u);
    }
    return VISIBLE;
}
