// Lists the slots that any view wanted in this frame, and clears them for the next.

struct Wants {
    // It keeps counting when the list is full.
    count: atomic<u32>,
    // Each slot, and its priority's bits.
    list: array<vec2u>,
}

@group(0) @binding(0) var<storage, read_write> priorities: array<u32>;
@group(0) @binding(1) var<storage, read_write> wants: Wants;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn gather(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) workgroups: vec3u) {
    for (var slot = id.x; slot < arrayLength(&priorities); slot += workgroups.x * THREADS) {
        let priority = priorities[slot];
        if priority != 0u {
            priorities[slot] = 0u;
            let index = atomicAdd(&wants.count, 1u);
            if index < arrayLength(&wants.list) {
                wants.list[index] = vec2u(slot, priority);
            }
        }
    }
}
