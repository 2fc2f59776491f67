// Judges pieces and groups: asks for the blocks of those to refine, and queues the children of those that are resident.

// `clusters` becomes the room to reserve.
fn visit_entry(instance: u32, entry: u32, clusters: ptr<function, u32>) -> Push {
    let subject = subject_of(instance);
    let block = vgeo_pool[entry + ENTRY_BLOCK];
    let slot = subject.first_slot + block;
    let children = table[slot];
    tally[TALLY_NODES]++;
    if !is_too_coarse(subject, entry) {
        return NOTHING;
    }
    let seen = sight(subject, pool_vec3f(entry + ENTRY_CENTER), pool_vec3f(entry + ENTRY_HALF_SIZE));
    if seen == UNSEEN {
        return NOTHING;
    }
    // A piece is never deferred: it would have to reserve room for all clusters below it.
    let is_group = vgeo_pool[entry + ENTRY_IS_GROUP] != 0u;
    let is_deferred = is_group && seen == DEFERRED;
    if block != 0u && !is_deferred {
        want(subject, entry, slot);
    }
    let count = select(vgeo_pool[entry + ENTRY_COUNT], 0u, children == 0u);
    // A deferred group takes a place of its own, even if it has no clusters to bring.
    *clusters = select(0u, max(count, u32(is_deferred)), is_group);
    if is_deferred {
        return Push(DEFERRED_GROUPS, instance, entry, 1u);
    }
    return Push(select(PIECE_SPANS, CLUSTER_SPANS, is_group), instance, children + vgeo_pool[entry + ENTRY_OFFSET], count);
}

@compute @workgroup_size(THREADS)
fn cut_entries(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let queue = select(ROOT_SPANS, PIECE_SPANS, phase >= 2u);
    let spanned = span_threads(queue);
    let count = begin_work(lane, spanned + select(0u, deferred_count(DEFERRED_GROUPS), phase >= 2u));
    for (var start = workgroup.x * THREADS; start < count; start += workgroups.x * THREADS) {
        let thread = start + lane;
        var outcome = NOTHING;
        var clusters = 0u;
        if thread < count {
            let item = take_item(thread, queue, spanned, ENTRY_WORDS, DEFERRED_GROUPS);
            if item.y != 0u {
                outcome = visit_entry(item.x, item.y, &clusters);
            }
            // A group that was deferred has its room already.
            clusters *= u32(thread < spanned);
        }
        outcome.count *= u32(reserve_clusters(lane, outcome.instance, clusters));
        push(lane, outcome);
    }
    end_work(lane);
}
