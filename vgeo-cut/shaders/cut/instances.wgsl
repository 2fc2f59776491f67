// Culls instances, draws far ones outright, and queues the root entries of the rest.

fn visit_instance(index: u32) -> Push {
    let subject = subject_of(index);
    let root = table[subject.first_slot];
    if root == 0u {
        return NOTHING;
    }
    tally[TALLY_NODES]++;
    let seen = sight(subject, pool_vec3f(root + ROOT_CENTER), pool_vec3f(root + ROOT_HALF_SIZE));
    if seen != VISIBLE {
        return Push(DEFERRED_INSTANCES, index, 0u, u32(seen == DEFERRED));
    }

    // The coarsest levels are one cluster each: the first that is fine enough is the instance's whole cut.
    let chain = vgeo_pool[root + ROOT_CHAIN];
    var cluster = root_cluster(root);
    for (var step = 0u; step < chain; step++) {
        let link = vgeo_pool[cluster + VGEO_CLUSTER_LINK];
        if link == 0u || !is_too_coarse(subject, cluster + link) {
            tally[TALLY_CLUSTERS]++;
            return Push(DRAWN, index, cluster, 1u);
        }
        cluster += VGEO_CLUSTER_WORDS;
    }

    // The root's sphere holds every group's, so no entry from the first that is fine enough at its depth can matter.
    let entries = root + ROOT_WORDS;
    let count = vgeo_pool[root + ROOT_ENTRIES];
    let depth = 0.999 * nearest_depth(subject, entries);
    let first = chain - 1u;
    var end = first + SPAN;
    while end < count && needed_depth(subject, pool_f32(entries + end * ENTRY_WORDS + ENTRY_ERROR_ONWARD)) > depth {
        end += SPAN;
    }
    return Push(ROOT_SPANS, index, entries + first * ENTRY_WORDS, min(end, count) - first);
}

@compute @workgroup_size(THREADS)
fn cut_instances(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let count = begin_work(lane, select(selection.instance_count, deferred_count(DEFERRED_INSTANCES), this_pass() == 1u));
    for (var start = workgroup.x * THREADS; start < count; start += workgroups.x * THREADS) {
        let thread = start + lane;
        var outcome = NOTHING;
        if thread < count {
            var index = thread;
            if this_pass() == 1u {
                index = work[queue_start(DEFERRED_INSTANCES) + thread].x;
            }
            outcome = visit_instance(index);
        }
        push(lane, outcome);
    }
    end_work(lane);
}
