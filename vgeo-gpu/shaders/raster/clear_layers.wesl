// Empties the layers and the tail. Most pixels have none, and cost one read in place of six writes.

import package::scene::planes::{VGEO_PLANES, vgeo_plane_index};

const THREADS = 256u;

@group(1) @binding(0) var<storage, read_write> texels: array<vec2u>;

@compute @workgroup_size(THREADS)
fn clear_layers(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) workgroups: vec3u) {
    for (var index = id.x; index < vgeo_plane_index(1u, 0u); index += workgroups.x * THREADS) {
        if texels[vgeo_plane_index(1u, index)].y != 0u {
            for (var plane = 1u; plane < VGEO_PLANES; plane++) {
                texels[vgeo_plane_index(plane, index)] = vec2u(0u);
            }
        }
    }
}
