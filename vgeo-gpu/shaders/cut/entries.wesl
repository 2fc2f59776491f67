// Tests pieces and groups: asks for the blocks of those to refine, and queues the children of those that are resident.

import package::cut::bindings::{
    CLUSTER_SPANS, DEFERRED_GROUPS, ENTRY_BLOCK, ENTRY_CENTER, ENTRY_COUNT, ENTRY_HALF_SIZE, ENTRY_IS_GROUP,
    ENTRY_OFFSET, ENTRY_WORDS, PIECE_SPANS, ROOT_SPANS, THREADS, block_address, load_instance, phase, pool_vec3f,
};
import package::cut::culling::{CULLED, DEFERRED, cull};
import package::cut::lod::{is_too_coarse, priority_of};
import package::cut::queues::{NOTHING, Push, deferred_count, push, reserve_clusters, span_threads, take_item};
import package::cut::workgroup::{STAT_NODES, begin_work, end_work, stats};
import package::scene::cluster::vgeo_pool;
import package::scene::feedback::vgeo_want;

// Sets `clusters` to the number of places that the group needs in the cut.
fn visit_entry(instance_index: u32, entry: u32, clusters: ptr<function, u32>) -> Push {
    let instance = load_instance(instance_index);
    let block = instance.first_block + vgeo_pool[entry + ENTRY_BLOCK];
    let children = block_address(block);
    stats[STAT_NODES]++;
    if !is_too_coarse(instance, entry) {
        return NOTHING;
    }
    let visibility = cull(instance, pool_vec3f(entry + ENTRY_CENTER), pool_vec3f(entry + ENTRY_HALF_SIZE));
    if visibility == CULLED {
        return NOTHING;
    }
    // A piece is never deferred: it would have to reserve room for all clusters below it.
    let is_group = vgeo_pool[entry + ENTRY_IS_GROUP] != 0u;
    let is_deferred = is_group && visibility == DEFERRED;
    if block != instance.first_block && !is_deferred {
        vgeo_want(block, priority_of(instance, entry));
    }
    let count = select(vgeo_pool[entry + ENTRY_COUNT], 0u, children == 0u);
    // A deferred group needs a place in its queue even if its page is absent, so it reserves at least one.
    *clusters = select(0u, max(count, u32(is_deferred)), is_group);
    if is_deferred {
        return Push(DEFERRED_GROUPS, instance_index, entry, 1u);
    }
    return Push(select(PIECE_SPANS, CLUSTER_SPANS, is_group), instance_index, children + vgeo_pool[entry + ENTRY_OFFSET], count);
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
            // A group that the first pass deferred has reserved its places already.
            clusters *= u32(thread < spanned);
        }
        outcome.count *= u32(reserve_clusters(lane, outcome.instance, clusters));
        push(lane, outcome);
    }
    end_work(lane);
}
