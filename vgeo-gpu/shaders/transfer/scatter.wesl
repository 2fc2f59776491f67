// Copies many runs of words into one buffer, a workgroup for each.

// The count of runs; each run's source, destination and length; and then their words.
@group(0) @binding(0) var<storage> staging: array<u32>;
@group(0) @binding(1) var<storage, read_write> destination: array<u32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn scatter(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    for (var run = id.x; run < staging[0]; run += workgroups.x) {
        let start = staging[1u + 3u * run];
        let to = staging[2u + 3u * run];
        for (var word = lane; word < staging[3u + 3u * run]; word += THREADS) {
            destination[to + word] = staging[start + word];
        }
    }
}
