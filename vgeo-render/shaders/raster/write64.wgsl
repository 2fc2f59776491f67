// With 64-bit atomics, one maximum keeps the nearest depth and its triangle together.

@group(1) @binding(0) var<storage, read_write> visibility: array<atomic<u64>>;

fn write_pixel(index: u32, depth: f32, id: u32) {
    atomicMax(&visibility[index], (u64(depth_bits(depth)) << 32u) | u64(id));
}
