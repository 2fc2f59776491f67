// Empties the visibility buffer, inside the compute pass that goes on to fill it.

import package::scene::planes::vgeo_plane_index;

const THREADS = 256u;

// Two pixels at a time.
@group(1) @binding(0) var<storage, read_write> pixel_pairs: array<vec4u>;

// It may run one pixel into the next plane, so the layers are emptied first.
@compute @workgroup_size(THREADS)
fn clear(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) workgroups: vec3u) {
    let count = (vgeo_plane_index(1u, 0u) + 1u) / 2u;
    for (var index = id.x; index < count; index += workgroups.x * THREADS) {
        pixel_pairs[index] = vec4u(0u);
    }
}
