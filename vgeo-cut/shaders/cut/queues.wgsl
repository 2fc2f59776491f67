// The queues between the kernels, and what happens when one is full.
//
// A dropped item would be a hole, so an instance that cannot push is stamped, and the cluster kernel draws its root in
// place of all else of it. That must never hit an instance of which the first pass has drawn a part. So a group
// reserves room for all its clusters when it is first refined or deferred; past that point no push can fail.

// A span is up to this many entries or clusters in a row, and takes a thread for each.
const SPAN = 8u;
const SPAN_COUNT_SHIFT = 28u;

fn queue_start(queue: u32) -> u32 {
    return selection.queues[queue / 4u][queue % 4u];
}

fn overflow(instance: u32) {
    work[queue_start(STAMPS) + instance].x = selection.stamp + this_pass();
    atomicAdd(&cut.overflowed, 1u);
}

// The pass in which an instance overflowed in this frame, or more than 1.
fn overflow_pass(instance: u32) -> u32 {
    return work[queue_start(STAMPS) + instance].x - selection.stamp;
}

fn span_capacity(queue: u32) -> u32 {
    return select(selection.span_capacity, selection.cluster_capacity, queue == CLUSTER_SPANS);
}

// Queues `count` records of `words` each.
fn push_spans(queue: u32, instance: u32, address: u32, count: u32, words: u32) {
    let spans = (count + SPAN - 1u) / SPAN;
    let first = atomicAdd(&cut.lengths[this_pass()][queue], spans);
    let room = span_capacity(queue) - min(first, span_capacity(queue));
    for (var span = 0u; span < min(spans, room); span++) {
        let length = min(count - span * SPAN, SPAN);
        work[queue_start(queue) + first + span] = vec2u(instance | (length << SPAN_COUNT_SHIFT), address + span * SPAN * words);
    }
    if spans > room {
        overflow(instance);
    }
}

fn reserve_clusters(instance: u32, count: u32) -> bool {
    let fits = atomicAdd(&cut.reserved, count) + count <= selection.cluster_capacity;
    if !fits {
        overflow(instance);
    }
    return fits;
}

fn defer(queue: u32, instance: u32, address: u32) {
    work[queue_start(queue) + atomicAdd(&cut.lengths[0][queue], 1u)] = vec2u(instance, address);
}

fn deferred_count(queue: u32) -> u32 {
    return atomicLoad(&cut.lengths[0][queue]);
}

// How many threads the spans that this pass has queued take.
fn span_threads(queue: u32) -> u32 {
    return SPAN * min(atomicLoad(&cut.lengths[this_pass()][queue]), span_capacity(queue));
}

// A thread's instance and record: from the spans or, past them, from a deferred queue. The address is 0 for a thread
// past the end of its span.
fn take_item(thread: u32, spans: u32, span_threads: u32, words: u32, deferred: u32) -> vec2u {
    if thread >= span_threads {
        return work[queue_start(deferred) + thread - span_threads];
    }
    let span = work[queue_start(spans) + thread / SPAN];
    let lane = thread % SPAN;
    return vec2u(vgeo_low_bits(span.x, SPAN_COUNT_SHIFT), select(0u, span.y + lane * words, lane < (span.x >> SPAN_COUNT_SHIFT)));
}

// The cut has room for all reserved clusters, and for one more for each instance.
fn draw(instance: u32, cluster: u32, clamped: bool) {
    var index = atomicAdd(&cut.draws[this_pass()].clusters, 1u);
    if this_pass() == 1u {
        index += atomicLoad(&cut.draws[0].clusters);
    }
    cut.clusters[index] = vec2u(instance | select(0u, VGEO_CLAMPED, clamped), cluster);
    tally[TALLY_TRIANGLES] += vgeo_cluster(cluster).triangle_count;
    tally[TALLY_CLAMPED] += u32(clamped);
}

// The root cluster of the root block at `root`.
fn root_cluster(root: u32) -> u32 {
    return root + vgeo_pool[root + ROOT_WORDS + ENTRY_OFFSET];
}
