// Judges pieces and groups: asks for the blocks of those to refine, and queues the children of those that are resident.

fn visit_entry(instance: u32, entry: u32, is_reserved: bool) {
    let subject = subject_of(instance);
    let block = vgeo_pool[entry + ENTRY_BLOCK];
    let slot = subject.first_slot + block;
    let children = table[slot];
    tally[TALLY_NODES]++;
    if !is_too_coarse(subject, entry) {
        return;
    }
    let seen = sight(subject, pool_vec3f(entry + ENTRY_CENTER), pool_vec3f(entry + ENTRY_HALF_SIZE));
    if seen == UNSEEN {
        return;
    }
    // A piece is never deferred: it would have to reserve room for all clusters below it.
    let is_group = vgeo_pool[entry + ENTRY_IS_GROUP] != 0u;
    let is_deferred = is_group && seen == DEFERRED;
    if block != 0u && !is_deferred {
        want(subject, entry, slot);
    }
    let count = vgeo_pool[entry + ENTRY_COUNT];
    if is_group && !is_reserved && (is_deferred || children != 0u) && !reserve_clusters(instance, count) {
        return;
    }
    if is_deferred {
        defer(DEFERRED_GROUPS, instance, entry);
    } else if children != 0u {
        let first = children + vgeo_pool[entry + ENTRY_OFFSET];
        push_spans(select(PIECE_SPANS, CLUSTER_SPANS, is_group), instance, first, count, select(ENTRY_WORDS, VGEO_CLUSTER_WORDS, is_group));
    }
}

@compute @workgroup_size(THREADS)
fn cut_entries(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let queue = select(ROOT_SPANS, PIECE_SPANS, phase >= 2u);
    let spanned = span_threads(queue);
    var count = spanned;
    if phase == 3u {
        count += deferred_count(DEFERRED_GROUPS);
    }
    for (var thread = id.x; thread < count; thread += workgroups.x * THREADS) {
        let item = take_item(thread, queue, spanned, ENTRY_WORDS, DEFERRED_GROUPS);
        if item.y != 0u {
            visit_entry(item.x, item.y, thread >= spanned);
        }
    }
    report_tally(lane);
}
