// Empties the visibility buffer and the tile queue, inside the compute pass that goes on to fill them.

@group(0) @binding(0) var<storage, read_write> pixels: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> tile_counters: vec4u;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn clear(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) workgroups: vec3u) {
    if id.x == 0u {
        tile_counters = vec4u(0u);
    }
    for (var index = id.x; index < arrayLength(&pixels); index += workgroups.x * THREADS) {
        pixels[index] = vec4u(0u);
    }
}
