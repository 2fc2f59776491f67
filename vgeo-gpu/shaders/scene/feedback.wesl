// How shaders tell residency which blocks they want.

import package::scene::group::VGEO_GROUP;

// By block id, the bits of the highest priority that any view gave it in this frame; 0 if none wanted it.
@group(VGEO_GROUP) @binding(5) var<storage, read_write> vgeo_priorities: array<atomic<u32>>;

fn vgeo_want(block: u32, priority: f32) {
    // Positive floats sort as their bits do. The load spares most threads the slower atomic.
    let bits = bitcast<u32>(clamp(priority, 1.0, 1e30));
    if atomicLoad(&vgeo_priorities[block]) < bits {
        atomicMax(&vgeo_priorities[block], bits);
    }
}
