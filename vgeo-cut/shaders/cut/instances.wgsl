// Culls instances, draws far ones outright, and queues the root entries of the rest.

fn visit_instance(index: u32) {
    let subject = subject_of(index);
    let root = table[subject.first_slot];
    if root == 0u {
        return;
    }
    tally[TALLY_NODES]++;
    let seen = sight(subject, pool_vec3f(root + ROOT_CENTER), pool_vec3f(root + ROOT_HALF_SIZE));
    if seen == DEFERRED {
        defer(DEFERRED_INSTANCES, index, 0u);
    }
    if seen != VISIBLE {
        return;
    }

    // The coarsest levels are one cluster each: the first that is fine enough is the instance's whole cut.
    let chain = vgeo_pool[root + ROOT_CHAIN];
    var cluster = root_cluster(root);
    for (var step = 0u; step < chain; step++) {
        let link = vgeo_pool[cluster + VGEO_CLUSTER_LINK];
        if link == 0u || !is_too_coarse(subject, cluster + link) {
            tally[TALLY_CLUSTERS]++;
            draw(index, cluster, false);
            return;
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
    push_spans(ROOT_SPANS, index, entries + first * ENTRY_WORDS, min(end, count) - first, ENTRY_WORDS);
}

@compute @workgroup_size(THREADS)
fn cut_instances(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    var count = selection.instance_count;
    if this_pass() == 1u {
        count = deferred_count(DEFERRED_INSTANCES);
    }
    for (var thread = id.x; thread < count; thread += workgroups.x * THREADS) {
        var index = thread;
        if this_pass() == 1u {
            index = work[queue_start(DEFERRED_INSTANCES) + thread].x;
        }
        visit_instance(index);
    }
    report_tally(lane);
}
