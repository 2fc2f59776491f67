// How shaders tell residency which blocks they want.

import package::scene::group::VGEO_GROUP;

// By block id, the bits of the highest priority that any view gave it in this frame; 0 if none wanted it.
@group(VGEO_GROUP) @binding(5) var<storage, read_write> vgeo_priorities: array<atomic<u32>>;

// `Want::PROVISIONAL_SCALE` in Rust: 2⁻¹⁰⁰, in decimal because the linker turns the hexadecimal form into 0. It puts a priority
// under 1, and so under any that is not provisional.
const VGEO_PROVISIONAL_SCALE = 7.888609e-31f;

// Positive floats sort as their bits do.
fn vgeo_priority_bits(priority: f32, is_provisional: bool) -> u32 {
    return bitcast<u32>(clamp(priority, 1.0, 1e30) * select(1.0, VGEO_PROVISIONAL_SCALE, is_provisional));
}

fn vgeo_priority_so_far(block: u32) -> u32 {
    return atomicLoad(&vgeo_priorities[block]);
}

fn vgeo_raise_priority(block: u32, bits: u32) {
    atomicMax(&vgeo_priorities[block], bits);
}

fn vgeo_want(block: u32, priority: f32) {
    let bits = vgeo_priority_bits(priority, false);
    // The load spares most threads the slower atomic.
    if vgeo_priority_so_far(block) < bits {
        vgeo_raise_priority(block, bits);
    }
}
