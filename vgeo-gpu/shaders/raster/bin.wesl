// Sorts one pass's clusters into the lists, so that opaque ones go through a rasteriser with no alpha test in it.

import package::raster::common::{phase, phase_range};
import package::raster::lists::{BLENDED_LIST, LISTS, MASKED_LIST, OPAQUE_LIST, bins, lists_of};
import package::scene::cluster::vgeo_slot_range;
import package::scene::drawn::{VgeoDrawn, vgeo_cut, vgeo_drawn};
import package::scene::material::vgeo_material_address;
import package::scene::table::{VGEO_GEOMETRY_SLOT_COUNT, vgeo_table};

const THREADS = 256u;
// A cluster whose slots may span more than this many is taken to have every kind of material.
const MAX_SLOTS_READ = 64u;

var<workgroup> claimed: array<atomic<u32>, LISTS>;
var<workgroup> claimed_from: array<u32, LISTS>;

fn lists_of_cluster(drawn: VgeoDrawn) -> u32 {
    let slots = min(vgeo_slot_range(drawn.cluster), vec2u(vgeo_table[drawn.instance.geometry + VGEO_GEOMETRY_SLOT_COUNT]));
    var lists = 0u;
    if slots.y - slots.x >= MAX_SLOTS_READ {
        lists = (1u << MASKED_LIST) | (u32(bins.dithers == 0u) << BLENDED_LIST);
    } else {
        for (var slot = slots.x; slot <= slots.y; slot++) {
            lists |= lists_of(vgeo_material_address(drawn.instance, slot));
        }
    }
    // The opaque rasteriser draws every triangle that it is given.
    let is_mixed = (lists & (1u << OPAQUE_LIST)) != 0u && lists != (1u << OPAQUE_LIST);
    return select(lists, (lists & ~(1u << OPAQUE_LIST)) | (1u << MASKED_LIST), is_mixed);
}

@compute @workgroup_size(THREADS)
fn bin(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    if lane < LISTS {
        atomicStore(&claimed[lane], 0u);
    }
    workgroupBarrier();
    let range = phase_range(vgeo_cut.draws[0].y, vgeo_cut.draws[1].y);
    for (var start = range.x + workgroup.x * THREADS; start < range.y; start += workgroups.x * THREADS) {
        let cluster = start + lane;
        var lists = 0u;
        if cluster < range.y {
            lists = lists_of_cluster(vgeo_drawn(cluster));
        }
        var offsets: vec3u;
        for (var list = 0u; list < LISTS; list++) {
            if (lists & (1u << list)) != 0u {
                offsets[list] = atomicAdd(&claimed[list], 1u);
            }
        }
        workgroupBarrier();
        if lane < LISTS {
            let counted_pass = select(phase, 0u, lane == BLENDED_LIST);
            let earlier = counted_pass * atomicLoad(&bins.lengths[lane][0]);
            claimed_from[lane] = earlier + atomicAdd(&bins.lengths[lane][counted_pass], atomicExchange(&claimed[lane], 0u));
        }
        workgroupBarrier();
        for (var list = 0u; list < LISTS; list++) {
            if (lists & (1u << list)) != 0u {
                bins.clusters[list * bins.capacity + claimed_from[list] + offsets[list]] = cluster;
            }
        }
    }
}
