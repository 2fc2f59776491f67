// Culls instances, draws far ones outright, and queues the root entries of the rest.

import package::cut::bindings::{
    DEFERRED_INSTANCES, DRAWN, ENTRY_ERROR_ONWARD, ENTRY_WORDS, ROOT_CENTER, ROOT_CHAIN, ROOT_ENTRIES, ROOT_HALF_SIZE,
    ROOT_SPANS, ROOT_WORDS, THREADS, block_address, load_instance, pool_f32, pool_vec3f, selection, this_pass, work,
};
import package::cut::culling::{DEFERRED, VISIBLE, cull};
import package::cut::lod::{is_too_coarse, nearest_depth, refinement_depth};
import package::cut::queues::{NOTHING, Push, SPAN, deferred_count, push, queue_start, root_cluster};
import package::cut::workgroup::{STAT_CLUSTERS, STAT_NODES, begin_work, end_work, stats};
import package::scene::cluster::{VGEO_CLUSTER_LINK, VGEO_CLUSTER_WORDS, vgeo_pool};

fn visit_instance(index: u32) -> Push {
    let instance = load_instance(index);
    let root = block_address(instance.first_block);
    if root == 0u {
        return NOTHING;
    }
    stats[STAT_NODES]++;
    let visibility = cull(instance, pool_vec3f(root + ROOT_CENTER), pool_vec3f(root + ROOT_HALF_SIZE));
    if visibility != VISIBLE {
        return Push(DEFERRED_INSTANCES, index, 0u, u32(visibility == DEFERRED));
    }

    // The coarsest levels are one cluster each: the first that is fine enough is the instance's whole cut.
    let chain = vgeo_pool[root + ROOT_CHAIN];
    var cluster = root_cluster(root);
    for (var step = 0u; step < chain; step++) {
        let link = vgeo_pool[cluster + VGEO_CLUSTER_LINK];
        if link == 0u || !is_too_coarse(instance, cluster + link) {
            stats[STAT_CLUSTERS]++;
            return Push(DRAWN, index, cluster, 1u);
        }
        cluster += VGEO_CLUSTER_WORDS;
    }

    // The root's sphere holds every group's, so its depth is a bound for all. Stop at the first entry after which every
    // error is small enough at that depth.
    let entries = root + ROOT_WORDS;
    let count = vgeo_pool[root + ROOT_ENTRIES];
    let depth = 0.999 * nearest_depth(instance, entries);
    let first = chain - 1u;
    var end = first + SPAN;
    while end < count && refinement_depth(instance, pool_f32(entries + end * ENTRY_WORDS + ENTRY_ERROR_ONWARD)) > depth {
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
