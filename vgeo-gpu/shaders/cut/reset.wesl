// Zeroes the counters at the start of a view's frame.

import package::cut::bindings::cut;
import package::scene::cluster::VGEO_MAX_TRIANGLES;

@compute @workgroup_size(8)
fn reset(@builtin(local_invocation_index) lane: u32) {
    atomicStore(&cut.lengths[0][lane], 0u);
    atomicStore(&cut.lengths[1][lane], 0u);
    atomicStore(&cut.stats[lane % 7u], 0u);
    if lane < 2u {
        cut.draws[lane].vertex_count = 3u * VGEO_MAX_TRIANGLES;
        cut.draws[lane].first_vertex = lane * 3u * VGEO_MAX_TRIANGLES;
        atomicStore(&cut.draws[lane].clusters, 0u);
        atomicStore(&cut.overflowed, 0u);
    }
}
