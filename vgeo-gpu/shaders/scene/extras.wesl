// Decodes a cluster's tangents and second UVs. The layout is that of `vgeo_format::gpu::ExtrasHeader`.

import package::scene::cluster::{
    VGEO_CLUSTER_ATTRIBUTES, VgeoCluster, vgeo_attribute_bits, vgeo_bits_at, vgeo_decode_octahedral, vgeo_grid_step,
    vgeo_low_bits, vgeo_pool, vgeo_pool_vec3,
};

const VGEO_HAS_EXTRAS = 1u << 15u;
const VGEO_HAS_TANGENTS = 1u << 10u;
const VGEO_EXTRAS_WORDS = 3u;

struct VgeoExtras {
    address: u32,
    // The header's first word; 0 for a cluster without extras.
    format: u32,
    tangent_width: u32,
    uv_widths: vec2u,
}

fn vgeo_extras(cluster: VgeoCluster) -> VgeoExtras {
    let packed = vgeo_pool[cluster.address + VGEO_CLUSTER_ATTRIBUTES];
    var extras: VgeoExtras;
    if (packed & VGEO_HAS_EXTRAS) != 0u {
        extras.address = cluster.attributes + (cluster.vertex_count * vgeo_attribute_bits(cluster) + 31u) / 32u;
        extras.format = vgeo_pool[extras.address];
        extras.tangent_width = select(0u, 17u, (extras.format & VGEO_HAS_TANGENTS) != 0u);
        extras.uv_widths = vec2u(extras.format, extras.format >> 5u) & vec2u(31u);
    }
    return extras;
}

fn vgeo_has_second_uvs(extras: VgeoExtras) -> bool {
    return (extras.format >> 16u) != 0u;
}

fn vgeo_extras_bit(extras: VgeoExtras, vertex: u32) -> u32 {
    return vertex * (extras.tangent_width + extras.uv_widths.x + extras.uv_widths.y);
}

// In object space, as in glTF.
fn vgeo_tangent(extras: VgeoExtras, vertex: u32) -> vec4f {
    let bits = vgeo_bits_at(extras.address + VGEO_EXTRAS_WORDS, vgeo_extras_bit(extras, vertex));
    return vec4f(vgeo_decode_octahedral(bits), select(1.0, -1.0, (bits & 0x10000u) != 0u));
}

fn vgeo_second_uv(extras: VgeoExtras, vertex: u32) -> vec2f {
    let start = extras.address + VGEO_EXTRAS_WORDS;
    let u_bit = vgeo_extras_bit(extras, vertex) + extras.tangent_width;
    let u = vgeo_low_bits(vgeo_bits_at(start, u_bit), extras.uv_widths.x);
    let v = vgeo_low_bits(vgeo_bits_at(start, u_bit + extras.uv_widths.x), extras.uv_widths.y);
    let origin = vgeo_pool_vec3(extras.address).yz;
    return vec2f(bitcast<vec2i>(origin + vec2u(u, v))) * vgeo_grid_step(extras.format >> 16u);
}
