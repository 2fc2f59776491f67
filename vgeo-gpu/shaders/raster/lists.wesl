// The cut's clusters, sorted by how their materials use alpha. A cluster with several materials can be in two lists.

import package::scene::alpha::VGEO_SOLID_ALPHA;
import package::scene::material::{
    VGEO_ALPHA_BLEND, VGEO_ALPHA_MASK, VGEO_MATERIAL_FLAGS, VGEO_TRANSMISSIVE, vgeo_base_color_at,
};
import package::scene::table::vgeo_table;

// Clusters of opaque triangles only; those that need the alpha test; and those with translucent triangles.
const OPAQUE_LIST = 0u;
const MASKED_LIST = 1u;
const BLENDED_LIST = 2u;
const LISTS = 3u;

struct Bins {
    // By list, then by pass. The second pass's clusters follow the first's, but all blended ones count as the first's.
    @if(fills_bins) lengths: array<array<atomic<u32>, 2>, LISTS>,
    @if(!fills_bins) lengths: array<array<u32, 2>, LISTS>,
    // Of each list.
    capacity: u32,
    // Whether translucent triangles are dithered into the depth buffer, for a view that has no layers.
    dithers: u32,
    // Indices into the cut.
    clusters: array<u32>,
}

// The rasterisers only read it, which tells WGSL that its lengths are uniform.
@if(fills_bins) @group(1) @binding(0) var<storage, read_write> bins: Bins;
@if(!fills_bins) @group(1) @binding(2) var<storage> bins: Bins;

// A bit for each list whose rasteriser draws triangles of this material. The masked one can draw opaque triangles too.
fn lists_of(material: u32) -> u32 {
    let flags = vgeo_table[material + VGEO_MATERIAL_FLAGS];
    if (flags & (VGEO_ALPHA_BLEND | VGEO_TRANSMISSIVE)) == 0u {
        return 1u << select(OPAQUE_LIST, MASKED_LIST, (flags & VGEO_ALPHA_MASK) != 0u);
    }
    if bins.dithers != 0u {
        return 1u << MASKED_LIST;
    }
    // Most of a blended leaf is quite opaque. Drawn as such, that part hides the dozens of leaves behind it.
    let may_be_solid = (flags & VGEO_TRANSMISSIVE) == 0u && vgeo_base_color_at(material).a >= VGEO_SOLID_ALPHA;
    return (1u << BLENDED_LIST) | (u32(may_be_solid) << MASKED_LIST);
}
