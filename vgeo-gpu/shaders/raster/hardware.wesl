// The hardware rasteriser: vertices pulled from the pool, and each triangle's id as the colour.

import package::scene::vertex::vgeo_vertex;

struct Varying {
    @builtin(position) clip: vec4f,
    @location(0) @interpolate(flat) id: u32,
    // Bit 0: it is drawn from its back. Bit 1: from its front.
    @location(1) @interpolate(flat) shows: u32,
}

@vertex
fn vertex(@builtin(vertex_index) vertex_index: u32, @builtin(instance_index) instance_index: u32) -> Varying {
    let pulled = vgeo_vertex(vertex_index, instance_index);
    return Varying(pulled.clip, pulled.triangle, u32(pulled.shows.x) + 2u * u32(pulled.shows.y));
}

@fragment
fn write_id(in: Varying, @builtin(front_facing) front: bool) -> @location(0) u32 {
    if (in.shows & select(1u, 2u, front)) == 0u {
        discard;
    }
    return in.id;
}
