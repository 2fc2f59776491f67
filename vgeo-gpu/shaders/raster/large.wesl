// Draws the tiles of large triangles, clipping those that cross the near plane or the guard band.
//
// Each thread of a workgroup sets up a tile of its own, and most find it empty. The whole workgroup then fills the other
// tiles one by one, in stamps of 8 x 8 pixels.

import package::raster::common::{
    Edges, Rect, SUBPIXELS, Snapped, TILE, all_snapped, covered_rect, edges_of, is_empty, is_inside, is_small,
    phase_range, shared_word, signed_area, snap, snap_within_guard, tiles, whole_picture, within_guard,
};
import package::raster::write::write_pixel;
import package::scene::camera::vgeo_camera;
import package::scene::cluster::{VGEO_MAX_TRIANGLES, vgeo_low_bits};
import package::scene::drawn::{vgeo_clip, vgeo_drawn, vgeo_shows, vgeo_world_corners};

const STAMP = vec2i(8, 8);
const LARGE_THREADS = u32(STAMP.x * STAMP.y);

// Depth over the subpixel grid.
struct Plane {
    anchor: vec2i,
    gradient: vec2f,
    depth: f32,
}

// The part of a triangle of positive area that lies in a rectangle.
struct Part {
    corners: array<vec2i, 3>,
    rect: Rect,
    depth_limits: vec2f,
    plane: Plane,
    id: u32,
}

var<workgroup> parts: array<Part, LARGE_THREADS>;
// How many parts there are, and from `MORE_SHIFT` up how many polygons have more triangles to come.
var<workgroup> part_totals: atomic<u32>;
const MORE_SHIFT = 16u;

// The edge functions at a tile's first pixel, over 256.
//
// One can need 45 bits. Pixel centres are whole multiples of 256 apart, so its low 8 bits never change and can go; what
// remains either fits 32 bits exactly, or is so large that the whole tile is on one side.
fn edges_at(edges: Edges, pixel: vec2i) -> vec3i {
    let x = pixel.x * SUBPIXELS - edges.start_x;
    let y = pixel.y * SUBPIXELS - edges.start_y;
    let eight = vec3u(8u);
    let fractions = (edges.dx * (x & vec3i(255)) + edges.dy * (y & vec3i(255)) + edges.bias) >> eight;
    let wrapped = edges.dx * (x >> eight) + edges.dy * (y >> eight) + fractions;
    let rough = (vec3f(edges.dx) * vec3f(x) + vec3f(edges.dy) * vec3f(y)) / f32(SUBPIXELS);
    return select(vec3i(sign(rough) * 1e9), wrapped, abs(rough) < vec3f(1e9));
}

fn misses_tile(part: Part) -> bool {
    let edges = edges_of(part.corners[0], part.corners[1], part.corners[2]);
    let size = part.rect.last - part.rect.first;
    let most = edges_at(edges, part.rect.first) + max(edges.dx, vec3i(0)) * size.x + max(edges.dy, vec3i(0)) * size.y;
    return all(size < vec2i(TILE)) && !is_inside(most);
}

fn sweep(part: Part, lane: vec2i) {
    let edges = edges_of(part.corners[0], part.corners[1], part.corners[2]);
    let plane = part.plane;
    // Only a spilled triangle has more than one tile here.
    for (var top = part.rect.first.y; top <= part.rect.last.y; top += TILE) {
        for (var left = part.rect.first.x; left <= part.rect.last.x; left += TILE) {
            let last = min(vec2i(left, top) + (TILE - 1), part.rect.last);
            var row = edges_at(edges, vec2i(left, top)) + edges.dx * lane.x + edges.dy * lane.y;
            for (var y = top + lane.y; y <= last.y; y += STAMP.y) {
                // From the pixel alone, and not from its tile, so that a spilled triangle gets the same bits.
                let row_depth = fma(plane.gradient.y, f32(y * SUBPIXELS - plane.anchor.y), plane.depth);
                var values = row;
                for (var x = left + lane.x; x <= last.x; x += STAMP.x) {
                    if is_inside(values) {
                        let depth = fma(plane.gradient.x, f32(x * SUBPIXELS - plane.anchor.x), row_depth);
                        let held = clamp(depth, part.depth_limits.x, part.depth_limits.y);
                        write_pixel(u32(y) * vgeo_camera.size.x + u32(x), held, part.id);
                    }
                    values += edges.dx * STAMP.x;
                }
                row += edges.dy * STAMP.y;
            }
        }
    }
}

fn within_plane(clip: vec4f, plane: u32) -> f32 {
    return select(within_guard(clip)[plane % 4u], clip.w - clip.z, plane == 4u);
}

// One triangle of a fan, and how many the fan has.
struct Fan {
    corners: array<Snapped, 3>,
    count: u32,
}

// Triangle `index` of what clipping leaves. The side planes go first: the near plane may be so close to the eye that a
// long edge's rounding error exceeds its distance.
fn clip_triangle(triangle: array<vec4f, 3>, index: u32) -> Fan {
    // Each of the five planes can add a corner.
    var polygon: array<vec4f, 8>;
    var kept: array<vec4f, 8>;
    polygon[0] = triangle[0];
    polygon[1] = triangle[1];
    polygon[2] = triangle[2];
    var count = 3u;
    for (var plane = 0u; plane < 5u && count >= 3u; plane++) {
        var length = 0u;
        var previous = polygon[count - 1u];
        for (var corner = 0u; corner < count; corner++) {
            let current = polygon[corner];
            let is_in = within_plane(current, plane) >= 0.0;
            if is_in != (within_plane(previous, plane) >= 0.0) && length < 8u {
                // Always from the inside out, so that both triangles of an edge find the same point.
                let inner = select(previous, current, is_in);
                let outer = select(current, previous, is_in);
                let share = within_plane(inner, plane) / (within_plane(inner, plane) - within_plane(outer, plane));
                kept[length] = fma(outer - inner, vec4f(share), inner);
                length++;
            }
            if is_in && length < 8u {
                kept[length] = current;
                length++;
            }
            previous = current;
        }
        polygon = kept;
        count = length;
    }
    let second = min(index, 5u) + 1u;
    let corners = array(snap_within_guard(polygon[0]), snap_within_guard(polygon[second]), snap_within_guard(polygon[second + 1u]));
    return Fan(corners, max(count, 2u) - 2u);
}

fn snapped_plane(a: Snapped, b: Snapped, c: Snapped, area: f32) -> Plane {
    let u = vec2f(b.xy - a.xy);
    let v = vec2f(c.xy - a.xy);
    return Plane(a.xy, ((b.depth - a.depth) * vec2f(v.y, -v.x) + (c.depth - a.depth) * vec2f(-u.y, u.x)) / area, a.depth);
}

// A clipped triangle's plane comes from its own corners. Those of its fan can be a thousand times nearer than anything
// in view, and snapping them would tilt it.
fn unclipped_plane(clip: array<vec4f, 3>) -> Plane {
    let a = clip[0];
    let u = clip[1] - a;
    let v = clip[2] - a;
    let normal = cross(u.xyw, v.xyw);
    let volume = dot(a.xyw, normal);
    let terms = select((a.z * normal + u.z * cross(v.xyw, a.xyw) + v.z * cross(a.xyw, u.xyw)) / volume, vec3f(0.0), volume == 0.0);
    let half = vec2i(vgeo_camera.size) * (SUBPIXELS / 2);
    return Plane(half - SUBPIXELS / 2, vec2f(terms.x, -terms.y) / vec2f(half), terms.z);
}

// Lists the part in `region` of a triangle or, if it is clipped, of triangle `round` of its fan. A spilled cluster
// includes small triangles, which are drawn already and skipped here. A queued triangle's size is not tested again: the
// two kernels could round differently, and both skip it.
fn list_part(id: u32, region: Rect, round: u32, is_spilled: bool) {
    let drawn = vgeo_drawn(id / VGEO_MAX_TRIANGLES);
    if id % VGEO_MAX_TRIANGLES >= drawn.cluster.triangle_count {
        return;
    }
    let corners = vgeo_world_corners(drawn, id % VGEO_MAX_TRIANGLES);
    let clip = array(vgeo_clip(drawn, corners.x), vgeo_clip(drawn, corners.y), vgeo_clip(drawn, corners.z));
    var fan = Fan(array(snap(clip[0]), snap(clip[1]), snap(clip[2])), 1u);
    let is_clipped = !all_snapped(fan.corners[0], fan.corners[1], fan.corners[2]);
    if is_clipped {
        fan = clip_triangle(clip, round);
    } else if is_spilled && is_small(fan.corners[0], fan.corners[1], fan.corners[2]) {
        return;
    }
    if round + 1u < fan.count {
        atomicAdd(&part_totals, 1u << MORE_SHIFT);
    }

    let a = fan.corners[0];
    let b = fan.corners[1];
    let c = fan.corners[2];
    let area = signed_area(a, b, c);
    var part: Part;
    part.corners = array(a.xy, select(b.xy, c.xy, area < 0.0), select(c.xy, b.xy, area < 0.0));
    part.rect = covered_rect(a, b, c, region);
    if round < fan.count && area != 0.0 && !is_empty(part.rect) && !misses_tile(part) && vgeo_shows(drawn, corners, area < 0.0) {
        part.id = id;
        part.depth_limits = vec2f(min(a.depth, min(b.depth, c.depth)), max(a.depth, max(b.depth, c.depth)));
        part.plane = snapped_plane(a, b, c, area);
        if is_clipped {
            part.plane = unclipped_plane(clip);
        }
        parts[atomicAdd(&part_totals, 1u) % LARGE_THREADS] = part;
    }
}

@compute @workgroup_size(LARGE_THREADS)
fn raster_large(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let queued = min(phase_range(atomicLoad(&tiles.lengths[0]), atomicLoad(&tiles.lengths[1])), vec2u(tiles.capacity));
    let spilled = phase_range(atomicLoad(&tiles.spilled[0]), atomicLoad(&tiles.spilled[1]));
    if lane == 0u {
        shared_word = queued.y - queued.x + (spilled.y - spilled.x) * VGEO_MAX_TRIANGLES;
    }
    let count = workgroupUniformLoad(&shared_word);
    // Neighbouring tiles go to different workgroups, so that a few huge triangles still occupy them all.
    for (var start = workgroup.x; start < count; start += workgroups.x * LARGE_THREADS) {
        let item = start + lane * workgroups.x;
        var id: u32;
        var region = whole_picture();
        if item < queued.y - queued.x {
            let tile = tiles.items[queued.x + item];
            id = tile.x;
            region.first = vec2i(vec2u(tile.y & 0xffffu, tile.y >> 16u));
            region.last = min(region.last, region.first + (TILE - 1));
        } else if item < count {
            let index = item - (queued.y - queued.x);
            id = tiles.items[tiles.capacity + spilled.x + index / VGEO_MAX_TRIANGLES].x * VGEO_MAX_TRIANGLES + index % VGEO_MAX_TRIANGLES;
        }
        var totals = 1u << MORE_SHIFT;
        for (var round = 0u; (totals >> MORE_SHIFT) != 0u; round++) {
            if lane == 0u {
                atomicStore(&part_totals, 0u);
            }
            workgroupBarrier();
            if item < count {
                list_part(id, region, round, item >= queued.y - queued.x);
            }
            totals = workgroupUniformLoad(&part_totals);
            for (var index = 0u; index < vgeo_low_bits(totals, MORE_SHIFT); index++) {
                sweep(parts[index], vec2i(i32(lane) % STAMP.x, i32(lane) / STAMP.x));
            }
        }
    }
}
