// Builds the depth pyramid, from depths' bits. Reversed depths are not negative, so their bits sort as they do.

import package::pyramid::levels::{PYRAMID_LEVELS, PyramidLevels};

struct Shape {
    levels: PyramidLevels,
    size: vec2u,
}

@group(0) @binding(0) var<uniform> shape: Shape;
@group(0) @binding(1) var<storage, read_write> pyramid: array<u32>;
// The pyramid's pixels, bound apart so that they are written 16 bytes at a time.
@group(0) @binding(2) var<storage, read_write> pixels: array<vec4u>;

// The source: a depth texture, or a visibility buffer, whose second word in each pixel is the depth.
@if(from_texture) @group(1) @binding(0) var depth_texture: texture_depth_2d;
@if(!from_texture) @group(1) @binding(0) var<storage> visibility: array<vec2u>;

fn load_depth(x: u32, y: u32) -> u32 {
    // The maximum is of integers, so that −0 becomes 0 too.
    @if(from_texture) return bitcast<u32>(max(bitcast<i32>(textureLoad(depth_texture, vec2u(x, y), 0)), 0));
    @if(!from_texture) return visibility[y * shape.size.x + x].y;
}

// A workgroup reduces this many texels on a side to one.
const SIDE = 16u;
const TILE_LEVELS = 5u;

var<workgroup> tile: array<array<u32, SIDE>, SIDE>;

fn store(index: u32, texel: vec2u, depth: u32) {
    let level = shape.levels[index];
    if all(texel < level.yz) {
        pyramid[level.x + texel.y * level.y + texel.x] = depth;
    }
}

@compute @workgroup_size(SIDE, SIDE)
fn reduce_tiles(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u) {
    // Reads past the edge are clamped to it.
    let last = shape.size - 1u;
    let xs = min(4u * id.x + vec4u(0u, 1u, 2u, 3u), vec4u(last.x));
    var columns = vec4u(0xffffffffu);
    var halves: array<vec2u, 4>;
    for (var row = 0u; row < 4u; row++) {
        let y = min(4u * id.y + row, last.y);
        let depths = vec4u(load_depth(xs.x, y), load_depth(xs.y, y), load_depth(xs.z, y), load_depth(xs.w, y));
        columns = min(columns, depths);
        halves[row] = (depths.xz >> vec2u(16u)) | (depths.yw & vec2u(0xffff0000u));
    }
    if all(id.xy < shape.levels[0].yz) {
        let square = 2u * (id.y * shape.levels[0].y + id.x);
        pixels[square] = vec4u(halves[0], halves[1]);
        pixels[square + 1u] = vec4u(halves[2], halves[3]);
    }
    var farthest = min(min(columns.x, columns.y), min(columns.z, columns.w));
    store(0u, id.xy, farthest);
    tile[local.y][local.x] = farthest;
    for (var level = 1u; level < TILE_LEVELS; level++) {
        workgroupBarrier();
        let step = 1u << (level - 1u);
        if ((local.x | local.y) & (2u * step - 1u)) == 0u {
            let below = min(tile[local.y + step][local.x], tile[local.y + step][local.x + step]);
            farthest = min(min(farthest, tile[local.y][local.x + step]), below);
            tile[local.y][local.x] = farthest;
            store(level, id.xy >> vec2u(level), farthest);
        }
    }
}

// One workgroup finishes the few levels above the tiles. None is needed above one of 4 x 4 texels.
@compute @workgroup_size(SIDE * SIDE)
fn reduce_top(@builtin(local_invocation_index) lane: u32) {
    for (var index = TILE_LEVELS; index < PYRAMID_LEVELS && any(shape.levels[index - 1u].yz > vec2u(4u)); index++) {
        let finer = shape.levels[index - 1u];
        let level = shape.levels[index];
        for (var texel = lane; texel < level.y * level.z; texel += SIDE * SIDE) {
            let first = 2u * vec2u(texel % level.y, texel / level.y);
            let last = min(first + 1u, finer.yz - 1u);
            let rows = finer.x + vec2u(first.y, last.y) * finer.y;
            let upper = min(pyramid[rows.x + first.x], pyramid[rows.x + last.x]);
            pyramid[level.x + texel] = min(upper, min(pyramid[rows.y + first.x], pyramid[rows.y + last.x]));
        }
        storageBarrier();
    }
}
