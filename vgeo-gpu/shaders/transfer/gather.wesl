// Lists the blocks that any view wanted in this frame, and clears them for the next.

struct Wants {
    // It keeps counting when the list is full.
    count: atomic<u32>,
    // Each block's id, and its priority's bits.
    list: array<vec2u>,
}

@group(0) @binding(0) var<storage, read_write> priorities: array<u32>;
@group(0) @binding(1) var<storage, read_write> wants: Wants;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn gather(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) workgroups: vec3u) {
    for (var block = id.x; block < arrayLength(&priorities); block += workgroups.x * THREADS) {
        let priority = priorities[block];
        if priority != 0u {
            priorities[block] = 0u;
            let index = atomicAdd(&wants.count, 1u);
            if index < arrayLength(&wants.list) {
                wants.list[index] = vec2u(block, priority);
            }
        }
    }
}
