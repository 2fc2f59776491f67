// A workgroup for each tile of a large triangle, and a thread for each pixel of a stamp that sweeps it. Triangles that
// cross the near plane or the guard band are clipped here.

const STAMP = vec2i(8, 4);

// Draws the part of a triangle of positive `area` that lies in a rectangle no larger than a tile.
fn draw_tile(a: Snapped, b: Snapped, c: Snapped, area: f32, rect: Rect, id: u32, lane: vec2i) {
    // An edge function can need 45 bits. Pixel centres are whole multiples of 256 apart, so its low 8 bits never
    // change and can go; what remains either fits 32 bits exactly, or is so large that the tile is all on one side.
    let edges = edges_of(a.xy, b.xy, c.xy);
    let x = rect.first.x * SUBPIXELS - edges.start_x;
    let y = rect.first.y * SUBPIXELS - edges.start_y;
    let eight = vec3u(8u);
    let fractions = (edges.dx * (x & vec3i(255)) + edges.dy * (y & vec3i(255)) + edges.bias) >> eight;
    let wrapped = edges.dx * (x >> eight) + edges.dy * (y >> eight) + fractions;
    let rough = (vec3f(edges.dx) * vec3f(x) + vec3f(edges.dy) * vec3f(y)) / f32(SUBPIXELS);
    let corner = select(vec3i(sign(rough) * 1e9), wrapped, abs(rough) < vec3f(1e9));

    let size = rect.last - rect.first;
    if !is_inside(corner + max(edges.dx, vec3i(0)) * size.x + max(edges.dy, vec3i(0)) * size.y) {
        return;
    }
    let slopes = vec2f(b.depth - a.depth, c.depth - a.depth) * (f32(SUBPIXELS) / area);
    let gradient = vec2f(dot(slopes, vec2f(edges.dx.yz)), dot(slopes, vec2f(edges.dy.yz)));
    let limits = vec2f(min(a.depth, min(b.depth, c.depth)), max(a.depth, max(b.depth, c.depth)));
    for (var row = lane.y; row <= size.y; row += STAMP.y) {
        for (var column = lane.x; column <= size.x; column += STAMP.x) {
            if is_inside(corner + edges.dx * column + edges.dy * row) {
                // From the pixel alone, and not from its tile, so that a spilled triangle gets the same bits.
                let pixel = rect.first + vec2i(column, row);
                let offset = vec2f(pixel * SUBPIXELS - a.xy) / f32(SUBPIXELS);
                let depth = fma(gradient.x, offset.x, fma(gradient.y, offset.y, a.depth));
                write_pixel(u32(pixel.y) * vgeo_camera.size.x + u32(pixel.x), clamp(depth, limits.x, limits.y), id);
            }
        }
    }
}

// A convex polygon in clip space. Each of the five planes can add a corner.
var<private> polygon: array<vec4f, 8>;
var<private> kept: array<vec4f, 8>;

fn within_plane(clip: vec4f, plane: u32) -> f32 {
    return select(within_guard(clip)[plane % 4u], clip.w - clip.z, plane == 4u);
}

// Clips the triangle in `polygon`, and gives how many corners are left. The sides come before the near plane, which
// may be too close to the eye for a long edge's rounding to find.
fn clip_polygon() -> u32 {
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
    return count;
}

fn draw_large(id: u32, region: Rect, lane: vec2i) {
    let drawn = vgeo_drawn(id / VGEO_MAX_TRIANGLES);
    if id % VGEO_MAX_TRIANGLES >= drawn.cluster.triangle_count {
        return;
    }
    let corners = vgeo_world_corners(drawn, id % VGEO_MAX_TRIANGLES);
    let clip = array(vgeo_clip(drawn, corners.x), vgeo_clip(drawn, corners.y), vgeo_clip(drawn, corners.z));
    var a = snap(clip[0]);
    var b = snap(clip[1]);
    var c = snap(clip[2]);
    var count = 3u;
    let is_clipped = !all_snapped(a, b, c);
    if is_clipped {
        polygon[0] = clip[0];
        polygon[1] = clip[1];
        polygon[2] = clip[2];
        count = clip_polygon();
    } else if is_small(a, b, c) {
        return;
    }

    for (var corner = 2u; corner < count; corner++) {
        if is_clipped {
            a = snap_within_guard(polygon[0]);
            b = snap_within_guard(polygon[corner - 1u]);
            c = snap_within_guard(polygon[corner]);
        }
        let area = signed_area(a, b, c);
        let rect = covered_rect(a, b, c, region);
        if area == 0.0 || is_empty(rect) || !vgeo_shows(drawn, corners, area < 0.0) {
            continue;
        }
        if area < 0.0 {
            let swapped = b;
            b = c;
            c = swapped;
        }
        // Only a spilled triangle has more than one tile here.
        for (var y = rect.first.y; y <= rect.last.y; y += TILE) {
            for (var x = rect.first.x; x <= rect.last.x; x += TILE) {
                draw_tile(a, b, c, abs(area), Rect(vec2i(x, y), min(vec2i(x, y) + (TILE - 1), rect.last)), id, lane);
            }
        }
    }
}

@compute @workgroup_size(u32(STAMP.x), u32(STAMP.y))
fn raster_large(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_id) lane: vec3u,
) {
    let queued = min(phase_range(atomicLoad(&tiles.lengths[0]), atomicLoad(&tiles.lengths[1])), vec2u(tiles.capacity));
    let spilled = phase_range(atomicLoad(&tiles.spilled[0]), atomicLoad(&tiles.spilled[1]));
    let end = queued.y + (spilled.y - spilled.x) * VGEO_MAX_TRIANGLES;
    for (var item = queued.x + workgroup.x; item < end; item += workgroups.x) {
        var id: u32;
        var region = whole_picture();
        if item < queued.y {
            let tile = tiles.items[item];
            id = tile.x;
            region.first = vec2i(vec2u(tile.y & 0xffffu, tile.y >> 16u));
            region.last = min(region.last, region.first + (TILE - 1));
        } else {
            let cluster = tiles.items[tiles.capacity + spilled.x + (item - queued.y) / VGEO_MAX_TRIANGLES].x;
            id = cluster * VGEO_MAX_TRIANGLES + (item - queued.y) % VGEO_MAX_TRIANGLES;
        }
        draw_large(id, region, vec2i(lane.xy));
    }
}
