// The queues between the kernels, and what happens when one is full.
//
// A dropped item would be a hole. So an instance whose push fails is stamped, and the cluster kernel draws only its root.
// That must never happen to an instance that the first pass has partly drawn. So a group
// reserves room for all its clusters when it is first refined or deferred; past that point no push can fail.

import package::cut::bindings::{
    CLUSTER_SPANS, DEFERRED_INSTANCES, DRAWN, ENTRY_OFFSET, ENTRY_WORDS, RESERVED, ROOT_WORDS, cut, selection,
    this_pass, work,
};
import package::cut::workgroup::{STAT_CLAMPED, STAT_TRIANGLES, claim, stats};
import package::scene::cluster::{VGEO_CLUSTER_WORDS, vgeo_cluster, vgeo_low_bits, vgeo_pool};
import package::scene::instance::VGEO_CLAMPED;

// A span is up to this many entries or clusters in a row, and takes a thread for each.
const SPAN = 8u;
const SPAN_COUNT_SHIFT = 28u;

// What a thread passes on: `count` records from `address`. Only a queue of spans takes more than one.
struct Push {
    queue: u32,
    // With VGEO_CLAMPED, for a cluster that is drawn.
    instance: u32,
    address: u32,
    count: u32,
}

const NOTHING = Push();

fn queue_start(queue: u32) -> u32 {
    return selection.queues[queue / 4u][queue % 4u];
}

fn overflow(instance: u32) {
    work[queue_start(DRAWN) + instance].x = selection.stamp + this_pass();
    atomicAdd(&cut.overflowed, 1u);
}

// The pass in which an instance overflowed in this frame, or more than 1.
fn overflow_pass(instance: u32) -> u32 {
    return work[queue_start(DRAWN) + instance].x - selection.stamp;
}

fn span_capacity(queue: u32) -> u32 {
    return select(selection.span_capacity, selection.cluster_capacity, queue == CLUSTER_SPANS);
}

// All threads of the workgroup call this together.
fn reserve_clusters(lane: u32, instance: u32, count: u32) -> bool {
    let end = claim(lane, RESERVED, count) + count;
    let fits = count == 0u || end <= selection.cluster_capacity;
    if !fits {
        overflow(instance);
    }
    return fits;
}

// All threads of the workgroup call this together.
fn push(lane: u32, item: Push) {
    let places = (item.count + SPAN - 1u) / SPAN;
    let first = claim(lane, item.queue, places);
    if places == 0u {
        return;
    }
    if item.queue == DRAWN {
        // The cut has room for all reserved clusters, and for one more for each instance.
        cut.clusters[first] = vec2u(item.instance, item.address);
        stats[STAT_TRIANGLES] += vgeo_cluster(item.address).triangle_count;
        stats[STAT_CLAMPED] += item.instance / VGEO_CLAMPED;
    } else if item.queue >= DEFERRED_INSTANCES {
        work[queue_start(item.queue) + first] = vec2u(item.instance, item.address);
    } else {
        let room = span_capacity(item.queue) - min(first, span_capacity(item.queue));
        let span_words = SPAN * select(ENTRY_WORDS, VGEO_CLUSTER_WORDS, item.queue == CLUSTER_SPANS);
        for (var span = 0u; span < min(places, room); span++) {
            let owner = item.instance | (min(item.count - span * SPAN, SPAN) << SPAN_COUNT_SHIFT);
            work[queue_start(item.queue) + first + span] = vec2u(owner, item.address + span * span_words);
        }
        if places > room {
            overflow(item.instance);
        }
    }
}

// How many items the first pass has left for this one.
fn deferred_count(queue: u32) -> u32 {
    return this_pass() * atomicLoad(&cut.lengths[0][queue]);
}

// How many threads the spans that this pass has queued take.
fn span_threads(queue: u32) -> u32 {
    return SPAN * min(atomicLoad(&cut.lengths[this_pass()][queue]), span_capacity(queue));
}

// A thread's instance and record: from the spans or, past them, from a deferred queue. The address is 0 for a thread
// past the end of its span.
fn take_item(thread: u32, spans: u32, spanned: u32, words: u32, deferred: u32) -> vec2u {
    if thread >= spanned {
        return work[queue_start(deferred) + thread - spanned];
    }
    let span = work[queue_start(spans) + thread / SPAN];
    let is_within = thread % SPAN < (span.x >> SPAN_COUNT_SHIFT);
    return vec2u(vgeo_low_bits(span.x, SPAN_COUNT_SHIFT), select(0u, span.y + thread % SPAN * words, is_within));
}

// The root cluster of the root block at `root`.
fn root_cluster(root: u32) -> u32 {
    return root + vgeo_pool[root + ROOT_WORDS + ENTRY_OFFSET];
}
