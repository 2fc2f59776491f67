// Writes a fragment into the visibility buffer.
//
// With 64-bit atomics, one maximum keeps the nearest depth and its triangle together. Without them, the depths come
// first and the ids in a later phase. Both phases run the same pipeline, so they compute the same depth to the bit.

import package::raster::common::{PHASE_IDS, PHASE_OVERDRAW, depth_bits, phase};

@if(atomic64) @group(1) @binding(0) var<storage, read_write> visibility: array<atomic<u64>>;
@if(!atomic64) @group(1) @binding(0) var<storage, read_write> visibility: array<atomic<u32>>;

@if(atomic64) fn write_pixel(index: u32, depth: f32, id: u32) {
    atomicMax(&visibility[index], (u64(depth_bits(depth)) << 32u) | u64(id));
}

@if(!atomic64) fn write_pixel(index: u32, depth: f32, id: u32) {
    let bits = depth_bits(depth);
    if phase < PHASE_IDS {
        atomicMax(&visibility[2u * index + 1u], bits);
    } else if phase == PHASE_OVERDRAW {
        atomicAdd(&visibility[index], 1u);
    } else if atomicLoad(&visibility[2u * index + 1u]) == bits {
        atomicMax(&visibility[2u * index], id);
    }
}
