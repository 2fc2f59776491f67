// What a workgroup does together. Atomics on one address run one after another, so each counter in memory is touched
// once for the workgroup, not once for each thread.

import package::cut::bindings::{DRAWN, RESERVED, cut, this_pass};

const STAT_NODES = 0u;
const STAT_CLUSTERS = 1u;
const STAT_TRIANGLES = 2u;
const STAT_CLAMPED = 3u;
var<private> stats: vec4u;

var<workgroup> item_count: u32;
// By queue: how many places the workgroup's threads have claimed, which is zero between claims, and where they start.
var<workgroup> claimed: array<atomic<u32>, 8>;
var<workgroup> claimed_from: array<u32, 8>;

// Gives `count` back as a value that WGSL knows to be uniform, so that a loop with barriers may depend on it.
fn begin_work(lane: u32, count: u32) -> u32 {
    if lane == 0u {
        item_count = count;
    }
    if lane < 8u {
        atomicStore(&claimed[lane], 0u);
    }
    return workgroupUniformLoad(&item_count);
}

// Claims `count` places in a queue, and gives the first. They may lie past the queue's end.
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
        if stats[kind] != 0u {
            atomicAdd(&claimed[kind], stats[kind]);
        }
    }
    workgroupBarrier();
    if lane < 4u && atomicLoad(&claimed[lane]) != 0u {
        atomicAdd(&cut.stats[lane], atomicLoad(&claimed[lane]));
    }
}
