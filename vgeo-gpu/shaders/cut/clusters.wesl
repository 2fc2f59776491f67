// Draws each cluster of a refined group, unless the finer group that it was made from is refined too.

import package::cut::bindings::{
    CLUSTER_SPANS, DEFERRED_CLUSTERS, DRAWN, LINK_PAGE, THREADS, block_address, cut, load_instance, selection,
    this_pass,
};
import package::cut::culling::{DEFERRED, VISIBLE, cull};
import package::cut::lod::is_too_coarse;
import package::cut::queues::{
    NOTHING, Push, deferred_count, overflow_pass, push, root_cluster, span_threads, take_item,
};
import package::cut::workgroup::{STAT_CLUSTERS, begin_work, end_work, stats};
import package::scene::cluster::{VGEO_CLUSTER_LINK, VGEO_CLUSTER_SIZE, VGEO_CLUSTER_WORDS, vgeo_cluster, vgeo_pool};
import package::scene::instance::VGEO_CLAMPED;

fn visit_cluster(instance_index: u32, address: u32) -> Push {
    let instance = load_instance(instance_index);
    stats[STAT_CLUSTERS]++;
    let link = vgeo_pool[address + VGEO_CLUSTER_LINK];
    let wants_finer = link != 0u && is_too_coarse(instance, address + link);
    if wants_finer && block_address(instance.first_block + vgeo_pool[address + link + LINK_PAGE]) != 0u {
        return NOTHING;
    }

    let cluster = vgeo_cluster(address);
    let top_bits = (vec3u(vgeo_pool[address + VGEO_CLUSTER_SIZE]) >> vec3u(0u, 10u, 20u)) & vec3u(1023u);
    let half = 0.5 * vec3f(((top_bits + 1u) << (max(cluster.position_widths, vec3u(10u)) - 10u)) - 1u);
    let visibility = cull(instance, (vec3f(cluster.origin) + half) * cluster.step, half * cluster.step);
    if visibility == VISIBLE {
        return Push(DRAWN, instance_index | select(0u, VGEO_CLAMPED, wants_finer), address, 1u);
    }
    return Push(DEFERRED_CLUSTERS, instance_index, address, u32(visibility == DEFERRED));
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
            let instance_index = thread - queued;
            outcome = Push(DRAWN, instance_index | VGEO_CLAMPED, root_cluster(block_address(load_instance(instance_index).first_block)), 1u);
        }
        push(lane, outcome);
    }
    end_work(lane);
}
