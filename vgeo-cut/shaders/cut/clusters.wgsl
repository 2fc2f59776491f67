// Draws each cluster of a refined group, unless the finer group that it was made from is refined too.

fn visit_cluster(instance: u32, address: u32) {
    let subject = subject_of(instance);
    tally[TALLY_CLUSTERS]++;
    let link = vgeo_pool[address + VGEO_CLUSTER_LINK];
    let wants_finer = link != 0u && is_too_coarse(subject, address + link);
    if wants_finer && table[subject.first_slot + vgeo_pool[address + link + LINK_PAGE]] != 0u {
        return;
    }

    let cluster = vgeo_cluster(address);
    let top_bits = (vec3u(vgeo_pool[address + VGEO_CLUSTER_SIZE]) >> vec3u(0u, 10u, 20u)) & vec3u(1023u);
    let half = 0.5 * vec3f(((top_bits + 1u) << (max(cluster.position_widths, vec3u(10u)) - 10u)) - 1u);
    let seen = sight(subject, (vec3f(cluster.origin) + half) * cluster.step, half * cluster.step);
    if seen == VISIBLE {
        draw(instance, address, wants_finer);
    } else if seen == DEFERRED {
        defer(DEFERRED_CLUSTERS, instance, address);
    }
}

@compute @workgroup_size(THREADS)
fn cut_clusters(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let stride = workgroups.x * THREADS;
    let any_overflowed = atomicLoad(&cut.overflowed) != 0u;
    let spanned = span_threads(CLUSTER_SPANS);
    var count = spanned;
    if this_pass() == 1u {
        count += deferred_count(DEFERRED_CLUSTERS);
    }
    for (var thread = id.x; thread < count; thread += stride) {
        let item = take_item(thread, CLUSTER_SPANS, spanned, VGEO_CLUSTER_WORDS, DEFERRED_CLUSTERS);
        if item.y != 0u && !(any_overflowed && overflow_pass(item.x) < 2u) {
            visit_cluster(item.x, item.y);
        }
    }
    for (var instance = id.x; any_overflowed && instance < selection.instance_count; instance += stride) {
        if overflow_pass(instance) == this_pass() {
            draw(instance, root_cluster(table[subject_of(instance).first_slot]), true);
        }
    }
    report_tally(lane);
}
