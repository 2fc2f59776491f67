// A workgroup for each cluster: it snaps the vertices, lists the triangles that cover a pixel centre, draws the small
// ones and queues the others as tiles.
//
// Drawing with a thread for each triangle would leave most threads idle, since two thirds of them face away or fall between pixel
// centres, and the rest differ a hundredfold in size. So the listed triangles are cut into jobs of about equal size,
// which are dealt to the threads.

import package::raster::alpha_triangle::{AlphaTriangle, alpha_triangle, takes_triangle, write_alpha_pixel};
import package::raster::common::{
    PHASE_IDS, Rect, SUBPIXELS, Snapped, TILE, UNSNAPPED, all_snapped, covered_rect, edges_of, is_empty, is_inside,
    is_small, phase, phase_range, shared_word, signed_area, snap, tiles, whole_picture,
};
import package::raster::lists::{BLENDED_LIST, MASKED_LIST, OPAQUE_LIST, bins};
import package::raster::write::write_pixel;
import package::scene::camera::vgeo_camera;
import package::scene::cluster::{VGEO_MAX_TRIANGLES, VGEO_MAX_VERTICES};
import package::scene::drawn::{VgeoDrawn, vgeo_clip, vgeo_cut, vgeo_drawn, vgeo_shows, vgeo_world_corners};

// In a scene with masks or blending, the list of clusters that this variant draws.
@if(!alpha) const LIST = OPAQUE_LIST;
@if(alpha && masked) const LIST = MASKED_LIST;
@if(alpha && !masked) const LIST = BLENDED_LIST;

const SMALL_THREADS = VGEO_MAX_TRIANGLES;
// About this many pixels of a small triangle's box make a job.
const JOB_PIXELS = 16u;

var<workgroup> vertex_xy: array<vec2i, VGEO_MAX_VERTICES>;
var<workgroup> vertex_depth: array<f32, VGEO_MAX_VERTICES>;

// Two lists share these arrays: small triangles from the front, and large ones from the back. A large one's jobs are its
// tiles.
const SMALL = 0u;
const LARGE = 1u;
// A list's length in the low bits, and above them its count of jobs, so that one atomic orders both.
const JOBS_SHIFT = 8u;
var<workgroup> list_totals: array<atomic<u32>, 2>;
// The triangle's first job, and in the low bits its index.
var<workgroup> listed: array<u32, VGEO_MAX_TRIANGLES>;
// Its three vertices, a byte each, in the order that gives a positive area.
var<workgroup> listed_corners: array<u32, VGEO_MAX_TRIANGLES>;

fn list_place(list: u32, index: u32) -> u32 {
    return select(index, VGEO_MAX_TRIANGLES - 1u - index, list == LARGE);
}

// The place of the triangle that a job belongs to.
fn find_job(list: u32, totals: u32, job: u32) -> u32 {
    // Every triangle has a job, and most have just one, which leaves few places to search.
    let length = totals & 255u;
    let last = min(job, length - 1u);
    var index = job - min(job, (totals >> JOBS_SHIFT) - length);
    for (var step = (1u << firstLeadingBit(2u * (last - index) + 1u)) >> 1u; step != 0u; step >>= 1u) {
        let probe = min(index + step, last);
        index = select(index, probe, (listed[list_place(list, probe)] >> JOBS_SHIFT) <= job);
    }
    return list_place(list, index);
}

fn shared_vertex(index: u32) -> Snapped {
    return Snapped(vertex_xy[index & 255u], vertex_depth[index & 255u]);
}

// A vertex that cannot be snapped keeps what `bounds_of` needs instead: in x, a bit for each side of the picture that
// it is beyond, and for being behind the eye; in y, its pixel.
const BEHIND = 16;

fn sides_beyond(beyond: vec4<bool>) -> i32 {
    return dot(vec4i(beyond), vec4i(1, 2, 4, 8));
}

fn share_vertex(index: u32, clip: vec4f) {
    var snapped = snap(clip);
    if snapped.xy.x >= UNSNAPPED {
        let sides = sides_beyond(clip.w + vec4f(clip.x, -clip.y, -clip.x, clip.y) < vec4f(0.0));
        let pixel = vec2i(saturate(clip.xy / clip.w * vec2f(0.5, -0.5) + 0.5) * vec2f(vgeo_camera.size));
        snapped.xy = vec2i(UNSNAPPED | sides | select(0, BEHIND, clip.w <= 0.0), pixel.x | (pixel.y << 16u));
    }
    vertex_xy[index] = snapped.xy;
    vertex_depth[index] = snapped.depth;
}

// A rectangle around the pixels that a triangle can cover.
fn bounds_of(a: Snapped, b: Snapped, c: Snapped) -> Rect {
    let picture = whole_picture();
    if all_snapped(a, b, c) {
        return covered_rect(a, b, c, picture);
    }
    // A vertex behind the eye has no pixel. It pulls its edges toward the sides that it is beyond, and only those.
    var rect = Rect(picture.last + 3, vec2i(-3));
    var beyond_all = 31;
    var beyond_any = 0;
    for (var corner = 0u; corner < 3u; corner++) {
        let xy = select(select(a.xy, b.xy, corner == 1u), c.xy, corner == 2u);
        var pixel = xy >> vec2u(8u);
        var beyond = sides_beyond(vec4((pixel < vec2i(-1)), (pixel > picture.last)));
        if xy.x >= UNSNAPPED {
            pixel = vec2i(xy.y & 0xffff, xy.y >> 16u);
            beyond = xy.x & 31;
        }
        if (beyond & BEHIND) == 0 {
            rect = Rect(min(rect.first, pixel), max(rect.last, pixel));
        }
        beyond_all &= beyond;
        beyond_any |= beyond;
    }
    let is_open = (vec4i(beyond_any) & vec4i(1, 2, 4, 8)) != vec4i(0);
    let first = select(max(rect.first - 2, picture.first), picture.first, is_open.xy);
    let last = select(min(rect.last + 2, picture.last), picture.last, is_open.zw);
    return Rect(first, select(last, vec2i(-1), beyond_all != 0));
}

// With n jobs, each job of a small triangle takes every nth column, so that neighbouring threads write neighbouring pixels.
fn small_jobs(size: vec2u) -> u32 {
    return min((size.x * size.y + JOB_PIXELS - 1u) / JOB_PIXELS, size.x);
}

fn size_of(rect: Rect) -> vec2u {
    return vec2u(rect.last - rect.first + 1);
}

fn tiles_of(rect: Rect) -> vec2u {
    return (size_of(rect) + u32(TILE - 1)) / u32(TILE);
}

fn list_triangle(drawn: VgeoDrawn, triangle: u32, world_corners: vec3u) {
    var corners = world_corners;
    @if(alpha) if !takes_triangle(drawn, corners) {
        return;
    }
    let a = shared_vertex(corners.x);
    let b = shared_vertex(corners.y);
    let c = shared_vertex(corners.z);
    var list = LARGE;
    var rect: Rect;
    if all_snapped(a, b, c) {
        rect = covered_rect(a, b, c, whole_picture());
        let area = signed_area(a, b, c);
        if is_empty(rect) || area == 0.0 || !vgeo_shows(drawn, corners, area < 0.0) {
            return;
        }
        corners = select(corners, corners.xzy, area < 0.0);
        list = select(LARGE, SMALL, is_small(a, b, c));
    } else {
        rect = bounds_of(a, b, c);
        if is_empty(rect) {
            return;
        }
    }
    var jobs = small_jobs(size_of(rect));
    if list == LARGE {
        jobs = tiles_of(rect).x * tiles_of(rect).y;
    }
    let before = atomicAdd(&list_totals[list], (jobs << JOBS_SHIFT) + 1u);
    let place = list_place(list, before & 255u);
    listed[place] = (before & ~255u) | triangle;
    listed_corners[place] = corners.x | (corners.y << 8u) | (corners.z << 16u);
}

fn small_alpha_triangle(drawn: VgeoDrawn, place: u32, anchor: vec2i, a: Snapped, b: Snapped, c: Snapped) -> AlphaTriangle {
    let corners = (vec3u(listed_corners[place]) >> vec3u(0u, 8u, 16u)) & vec3u(255u);
    // In perspective, reversed depth is in proportion to 1 / w. An orthographic view's clip space has w = 1.
    let is_perspective = vgeo_camera.clip_from_eye[3].w == 0.0;
    let w = select(vec3f(1.0), a.depth / vec3f(a.depth, b.depth, c.depth), is_perspective);
    let x = vec3f(vec3i(a.xy.x, b.xy.x, c.xy.x) - anchor.x * SUBPIXELS) / f32(SUBPIXELS);
    let y = vec3f(vec3i(a.xy.y, b.xy.y, c.xy.y) - anchor.y * SUBPIXELS) / f32(SUBPIXELS);
    return alpha_triangle(drawn, listed[place] & 255u, corners, anchor, x * w, y * w, w);
}

fn draw_job(drawn: VgeoDrawn, cluster: u32, place: u32, job: u32) {
    let a = shared_vertex(listed_corners[place]);
    let b = shared_vertex(listed_corners[place] >> 8u);
    let c = shared_vertex(listed_corners[place] >> 16u);
    let id = cluster * VGEO_MAX_TRIANGLES + (listed[place] & 255u);
    let rect = covered_rect(a, b, c, whole_picture());
    let size = size_of(rect);
    let stride = small_jobs(size);
    var column = job - (listed[place] >> JOBS_SHIFT);

    let edges = edges_of(a.xy, b.xy, c.xy);
    let start = (rect.first + vec2i(i32(column), 0)) * SUBPIXELS;
    var top = edges.dx * (start.x - edges.start_x) + edges.dy * (start.y - edges.start_y);
    let slopes = vec2f(b.depth - a.depth, c.depth - a.depth) / f32(top.x + top.y + top.z);
    top += edges.bias;
    let base = a.depth - dot(slopes, vec2f(edges.bias.yz));
    let across = edges.dx * (i32(stride) * SUBPIXELS);
    let down = edges.dy * SUBPIXELS;

    @if(alpha) let triangle = small_alpha_triangle(drawn, place, rect.first, a, b, c);

    // One flat loop: with nested ones, every thread would wait at each column for the neighbour with the longest.
    let corner = u32(rect.first.y) * vgeo_camera.size.x + u32(rect.first.x);
    var values = top;
    var pixel = corner + column;
    var rows_left = size.y;
    while column < size.x {
        if is_inside(values) {
            let depth = fma(slopes.x, f32(values.y), fma(slopes.y, f32(values.z), base));
            @if(!alpha) write_pixel(pixel, depth, id);
            @if(alpha) write_alpha_pixel(triangle, rect.first + vec2i(vec2u(column, size.y - rows_left)), depth, id);
        }
        values += down;
        pixel += vgeo_camera.size.x;
        rows_left--;
        if rows_left == 0u {
            column += stride;
            top += across;
            values = top;
            pixel = corner + column;
            rows_left = size.y;
        }
    }
}

// All threads of the workgroup call this together.
fn push_tiles(cluster: u32, totals: u32, lane: u32) {
    let count = totals >> JOBS_SHIFT;
    if lane == 0u {
        let first = atomicAdd(&tiles.lengths[phase], count) + phase * atomicLoad(&tiles.lengths[0]);
        shared_word = first;
        // The list of spilled clusters has room for all, and `raster_large` goes through their triangles itself.
        if first + count > tiles.capacity {
            let index = atomicAdd(&tiles.spilled[phase], 1u) + phase * atomicLoad(&tiles.spilled[0]);
            tiles.items[tiles.capacity + index].x = cluster;
        }
    }
    let first = workgroupUniformLoad(&shared_word);
    for (var job = lane; job < count && first + job < tiles.capacity; job += SMALL_THREADS) {
        let place = find_job(LARGE, totals, job);
        let corners = listed_corners[place];
        let rect = bounds_of(shared_vertex(corners), shared_vertex(corners >> 8u), shared_vertex(corners >> 16u));
        let tile = job - (listed[place] >> JOBS_SHIFT);
        let origin = vec2u(rect.first) + vec2u(tile % tiles_of(rect).x, tile / tiles_of(rect).x) * u32(TILE);
        // A spilled cluster's tiles lie outside the picture, or its translucent fragments would count twice.
        let packed = select(origin.x | (origin.y << 16u), 0xffffffffu, first + count > tiles.capacity);
        tiles.items[first + job] = vec2u(cluster * VGEO_MAX_TRIANGLES + (listed[place] & 255u), packed);
    }
}

@compute @workgroup_size(SMALL_THREADS)
fn raster_small(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    @if(!binned) let range = phase_range(vgeo_cut.draws[0].y, vgeo_cut.draws[1].y);
    @if(binned) let range = phase_range(bins.lengths[LIST][0], bins.lengths[LIST][1]);
    for (var item = range.x + workgroup.x; item < range.y; item += workgroups.x) {
        @if(!binned) let cluster = item;
        @if(binned) let cluster = bins.clusters[LIST * bins.capacity + item];
        let drawn = vgeo_drawn(cluster);
        // Read early, so that it arrives with the vertices.
        let corners = vgeo_world_corners(drawn, min(lane, drawn.cluster.triangle_count - 1u));
        if lane < 2u {
            atomicStore(&list_totals[lane], 0u);
        }
        for (var vertex = lane; vertex < drawn.cluster.vertex_count; vertex += SMALL_THREADS) {
            share_vertex(vertex, vgeo_clip(drawn, vertex));
        }
        workgroupBarrier();
        if lane < drawn.cluster.triangle_count {
            list_triangle(drawn, lane, corners);
        }

        let large = workgroupUniformLoad(&list_totals[LARGE]);
        if large != 0u && phase < PHASE_IDS {
            push_tiles(cluster, large, lane);
        }
        let small = atomicLoad(&list_totals[SMALL]);
        for (var job = lane; job < (small >> JOBS_SHIFT); job += SMALL_THREADS) {
            draw_job(drawn, cluster, find_job(SMALL, small, job), job);
        }
        workgroupBarrier();
    }
}
