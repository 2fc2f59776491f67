// A workgroup for each cluster, and a thread for each small triangle. The others are queued as tiles.

const SMALL_THREADS = 64u;

var<workgroup> vertex_xy: array<vec2i, VGEO_MAX_VERTICES>;
var<workgroup> vertex_depth: array<f32, VGEO_MAX_VERTICES>;
var<workgroup> has_spilled: atomic<u32>;

fn shared_vertex(index: u32) -> Snapped {
    return Snapped(vertex_xy[index], vertex_depth[index]);
}

// The triangle has the positive `area`.
fn draw_small(a: Snapped, b: Snapped, c: Snapped, area: f32, rect: Rect, id: u32) {
    let edges = edges_of(a.xy, b.xy, c.xy);
    let corner = rect.first * SUBPIXELS;
    var row = edges.dx * (corner.x - edges.start_x) + edges.dy * (corner.y - edges.start_y) + edges.bias;
    let slopes = vec2f(b.depth - a.depth, c.depth - a.depth) / area;
    let base = a.depth - dot(slopes, vec2f(edges.bias.yz));
    let across = edges.dx * SUBPIXELS;
    let down = edges.dy * SUBPIXELS;

    // One flat loop: nested ones would make every thread wait for the widest row of its neighbours, on every row.
    var values = row;
    let width = u32(rect.last.x - rect.first.x) + 1u;
    var left = width;
    var pixel = u32(rect.first.y) * vgeo_camera.size.x + u32(rect.first.x);
    let last = u32(rect.last.y) * vgeo_camera.size.x + u32(rect.last.x);
    while pixel <= last {
        if is_inside(values) {
            write_pixel(pixel, fma(slopes.x, f32(values.y), fma(slopes.y, f32(values.z), base)), id);
        }
        left--;
        pixel++;
        values += across;
        if left == 0u {
            left = width;
            pixel += vgeo_camera.size.x - width;
            row += down;
            values = row;
        }
    }
}

// A rectangle around what is in view of a triangle that must be clipped.
fn clipped_rect(drawn: VgeoDrawn, corners: vec3u) -> Rect {
    // Bounds on x/w and y/w: from the corners in front of the eye, and open toward where an edge passes beside it.
    var least = vec2f(1.0);
    var most = vec2f(-1.0);
    var outside = vec4(true);
    var previous = vgeo_clip(drawn, corners.z);
    for (var corner = 0u; corner < 3u; corner++) {
        let clip = vgeo_clip(drawn, corners[corner]);
        outside &= clip.w + vec4f(clip.xy, -clip.xy) < vec4f(0.0);
        if clip.w > 0.0 {
            least = min(least, clip.xy / clip.w);
            most = max(most, clip.xy / clip.w);
        }
        if (clip.w > 0.0) != (previous.w > 0.0) {
            let beside = clip.xy * abs(previous.w) + previous.xy * abs(clip.w);
            let doubt = 1e-5 * (abs(clip.xy * previous.w) + abs(previous.xy * clip.w));
            least = select(least, vec2f(-1.0), beside <= doubt);
            most = select(most, vec2f(1.0), beside >= -doubt);
        }
        previous = clip;
    }
    if any(outside) {
        return Rect(vec2i(1), vec2i(0));
    }
    let half = 0.5 * vec2f(vgeo_camera.size);
    let first = vec2i(clamp(vec2f(least.x, -most.y), vec2f(-1.0), vec2f(1.0)) * half + half) - 2;
    let last = vec2i(clamp(vec2f(most.x, -least.y), vec2f(-1.0), vec2f(1.0)) * half + half) + 2;
    return Rect(max(first, vec2i(0)), min(last, whole_picture().last));
}

fn push_tiles(rect: Rect, id: u32, cluster: u32) {
    let across = u32((rect.last.x - rect.first.x) / TILE + 1);
    let count = across * u32((rect.last.y - rect.first.y) / TILE + 1);
    var first = atomicAdd(&tiles.lengths[phase], count);
    var spilled_before = 0u;
    if phase == 1u {
        first += atomicLoad(&tiles.lengths[0]);
        spilled_before = atomicLoad(&tiles.spilled[0]);
    }
    let room = tiles.capacity - min(first, tiles.capacity);
    for (var tile = 0u; tile < min(count, room); tile++) {
        let origin = vec2u(rect.first) + vec2u(tile % across, tile / across) * u32(TILE);
        tiles.items[first + tile] = vec2u(id, origin.x | (origin.y << 16u));
    }
    // The list of spilled clusters has room for all, and `raster_large` goes through their triangles itself.
    if count > room && atomicMax(&has_spilled, cluster + 1u) <= cluster {
        tiles.items[tiles.capacity + spilled_before + atomicAdd(&tiles.spilled[phase], 1u)].x = cluster;
    }
}

fn draw_triangle(drawn: VgeoDrawn, cluster: u32, triangle: u32) {
    let id = cluster * VGEO_MAX_TRIANGLES + triangle;
    let corners = vgeo_world_corners(drawn, triangle);
    let a = shared_vertex(corners.x);
    var b = shared_vertex(corners.y);
    var c = shared_vertex(corners.z);
    var rect = covered_rect(a, b, c, whole_picture());
    if all_snapped(a, b, c) {
        if is_empty(rect) {
            return;
        }
        let area = signed_area(a, b, c);
        if area == 0.0 || !vgeo_shows(drawn, corners, area < 0.0) {
            return;
        }
        if is_small(a, b, c) {
            if area < 0.0 {
                let swapped = b;
                b = c;
                c = swapped;
            }
            draw_small(a, b, c, abs(area), rect, id);
            return;
        }
    } else {
        rect = clipped_rect(drawn, corners);
    }
    if phase < PHASE_IDS && !is_empty(rect) {
        push_tiles(rect, id, cluster);
    }
}

@compute @workgroup_size(SMALL_THREADS)
fn raster_small(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let range = phase_range(vgeo_cut.draws[0].y, vgeo_cut.draws[1].y);
    if lane == 0u {
        atomicStore(&has_spilled, 0u);
    }
    for (var cluster = range.x + workgroup.x; cluster < range.y; cluster += workgroups.x) {
        let drawn = vgeo_drawn(cluster);
        for (var vertex = lane; vertex < drawn.cluster.vertex_count; vertex += SMALL_THREADS) {
            let snapped = snap(vgeo_clip(drawn, vertex));
            vertex_xy[vertex] = snapped.xy;
            vertex_depth[vertex] = snapped.depth;
        }
        workgroupBarrier();
        for (var triangle = lane; triangle < drawn.cluster.triangle_count; triangle += SMALL_THREADS) {
            draw_triangle(drawn, cluster, triangle);
        }
        workgroupBarrier();
    }
}
