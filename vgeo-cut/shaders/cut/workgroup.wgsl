// What a workgroup does together. Atomics on one address run one after another, so each counter in memory is touched
// once for the workgroup, not once for each thread.

const TALLY_NODES = 0u;
const TALLY_CLUSTERS = 1u;
const TALLY_TRIANGLES = 2u;
const TALLY_CLAMPED = 3u;
var<private> tally: vec4u;

var<workgroup> item_count: u32;
// By queue. They are zero between claims.
var<workgroup> claimed: array<atomic<u32>, 8>;
var<workgroup> claimed_from: array<u32, 8>;

// Gives `count` back in a form that barriers may depend on.
fn begin_work(lane: u32, count: u32) -> u32 {
    if lane == 0u {
        item_count = count;
    }
    if lane < 8u {
        atomicStore(&claimed[lane], 0u);
    }
    return workgroupUniformLoad(&item_count);
}

// The first of `count` slots in a queue, which may lie past its end.
fn claim(lane: u32, queue: u32, count: u32) -> u32 {
    var offset = 0u;
    if count != 0u {
        offset = atomicAdd(&claimed[queue], count);
    }
    workgroupBarrier();
    if lane < 8u {
        let total = atomicExchange(&claimed[lane], 0u);
        if total == 0u {
        } else if lane == DRAWN {
            let first_pass = atomicLoad(&cut.draws[0].clusters);
            claimed_from[lane] = atomicAdd(&cut.draws[this_pass()].clusters, total) + this_pass() * first_pass;
        } else {
            claimed_from[lane] = atomicAdd(&cut.lengths[select(this_pass(), 0u, lane == RESERVED)][lane], total);
        }
    }
    workgroupBarrier();
    return claimed_from[queue] + offset;
}

fn end_work(lane: u32) {
    for (var kind = 0u; kind < 4u; kind++) {
        if tally[kind] != 0u {
            atomicAdd(&claimed[kind], tally[kind]);
        }
    }
    workgroupBarrier();
    if lane < 4u && atomicLoad(&claimed[lane]) != 0u {
        atomicAdd(&cut.tallies[lane], atomicLoad(&claimed[lane]));
    }
}
