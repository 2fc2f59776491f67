// Without 64-bit atomics, the depths come first and the ids in a later phase. It is one pipeline, so that both phases
// compute the same depth to the bit.

@group(1) @binding(0) var<storage, read_write> visibility: array<atomic<u32>>;

fn write_pixel(index: u32, depth: f32, id: u32) {
    let bits = depth_bits(depth);
    if phase < PHASE_IDS {
        atomicMax(&visibility[2u * index + 1u], bits);
    } else if phase == PHASE_OVERDRAW {
        atomicAdd(&visibility[index], 1u);
    } else if atomicLoad(&visibility[2u * index + 1u]) == bits {
        atomicMax(&visibility[2u * index], id);
    }
}
