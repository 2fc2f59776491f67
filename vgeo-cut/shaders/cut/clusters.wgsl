// Draws each cluster of a refined group, unless the finer group that it was made from is refined too.

fn visit_cluster(instance: u32, address: u32) -> Push {
    let subject = subject_of(instance);
    tally[TALLY_CLUSTERS]++;
    let link = vgeo_pool[address + VGEO_CLUSTER_LINK];
    let wants_finer = link != 0u && is_too_coarse(subject, address + link);
    if wants_finer && table[subject.first_slot + vgeo_pool[address + link + LINK_PAGE]] != 0u {
        return NOTHING;
    }

    let cluster = vgeo_cluster(address);
    let top_bits = (vec3u(vgeo_pool[address + VGEO_CLUSTER_SIZE]) >> vec3u(0u, 10u, 20u)) & vec3u(1023u);
    let half = 0.5 * vec3f(((top_bits + 1u) << (max(cluster.position_widths, vec3u(10u)) - 10u)) - 1u);
    let seen = sight(subject, (vec3f(cluster.origin) + half) * cluster.step, half * cluster.step);
    if seen == VISIBLE {
        return Push(DRAWN, instance | select(0u, VGEO_CLAMPED, wants_finer), address, 1u);
    }
    return Push(DEFERRED_CLUSTERS, instance, address, u32(seen == DEFERRED));
}

@compute @workgroup_size(THREADS)
fn cut_clusters(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let any_overflowed = atomicLoad(&cut.overflowed) != 0u;
    let spanned = span_threads(CLUSTER_SPANS);
    let queued = spanned + deferred_count(DEFERRED_CLUSTERS);
    // After an overflow, a further thread for each instance looks for its stamp.
    let count = begin_work(lane, queued + select(0u, selection.instance_count, any_overflowed));
    for (var start = workgroup.x * THREADS; start < count; start += workgroups.x * THREADS) {
        let thread = start + lane;
        var outcome = NOTHING;
        if thread < queued {
            let item = take_item(thread, CLUSTER_SPANS, spanned, VGEO_CLUSTER_WORDS, DEFERRED_CLUSTERS);
            if item.y != 0u && !(any_overflowed && overflow_pass(item.x) < 2u) {
                outcome = visit_cluster(item.x, item.y);
            }
        } else if thread < count && overflow_pass(thread - queued) == this_pass() {
            let instance = thread - queued;
            outcome = Push(DRAWN, instance | VGEO_CLAMPED, root_cluster(table[subject_of(instance).first_slot]), 1u);
        }
        push(lane, outcome);
    }
    end_work(lane);
}
