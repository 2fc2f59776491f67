// Decodes clusters from `vgeo_pool`. The layout is that of `vgeo_format::gpu::ClusterHeader`.

import package::scene::color::vgeo_linear_from_srgb;
import package::scene::group::VGEO_GROUP;

@group(VGEO_GROUP) @binding(1) var<storage> vgeo_pool: array<u32>;

const VGEO_MAX_TRIANGLES = 128u;
const VGEO_MAX_VERTICES = 256u;

// The words of a cluster's header.
const VGEO_CLUSTER_ORIGIN = 0u;
const VGEO_CLUSTER_SIZE = 3u;
const VGEO_CLUSTER_SHAPE = 4u;
const VGEO_CLUSTER_DATA = 5u;
const VGEO_CLUSTER_LINK = 6u;
const VGEO_CLUSTER_LAYOUT = 7u;
const VGEO_CLUSTER_ATTRIBUTES = 8u;
const VGEO_CLUSTER_UV_ORIGIN = 9u;
const VGEO_CLUSTER_PAGE = 11u;
const VGEO_CLUSTER_WORDS = 12u;

// In this struct and the next, no scalar follows a vec3: naga would pack the vector for Metal, and then cast it wrongly.
struct VgeoCluster {
    address: u32,
    step: f32,
    vertex_count: u32,
    triangle_count: u32,
    level: u32,
    index_width: u32,
    // Where its three arrays start.
    indices: u32,
    positions: u32,
    attributes: u32,
    origin: vec3i,
    position_widths: vec3u,
}

// What a vertex has besides its position. Without UVs they are zero; without colours, white.
struct VgeoAttributes {
    slot: u32,
    uv: vec2f,
    normal: vec3f,
    // Linear.
    color: vec4f,
}

fn vgeo_pool_vec3(address: u32) -> vec3u {
    return vec3u(vgeo_pool[address], vgeo_pool[address + 1u], vgeo_pool[address + 2u]);
}

// The 32 bits that start `shift` bits, less than 32, into `low`.
fn vgeo_funnel_shift(low: u32, high: u32, shift: u32) -> u32 {
    // The factor is 2^(32 - shift), which wraps to 0 for no shift. A multiply and add is one instruction on a GPU.
    return (low >> shift) + high * ((0xffffffffu >> shift) + 1u);
}

// The 32 bits that start `bit` bits into an array.
fn vgeo_bits_at(start: u32, bit: u32) -> u32 {
    let address = start + bit / 32u;
    return vgeo_funnel_shift(vgeo_pool[address], vgeo_pool[address + 1u], bit % 32u);
}

// `width` is less than 32.
fn vgeo_low_bits(word: u32, width: u32) -> u32 {
    return word & ((1u << width) - 1u);
}

// The power of two whose biased exponent is `byte`; zero for zero.
fn vgeo_grid_step(byte: u32) -> f32 {
    return bitcast<f32>((byte & 255u) << 23u);
}

fn vgeo_cluster(address: u32) -> VgeoCluster {
    let shape = vgeo_pool[address + VGEO_CLUSTER_SHAPE];
    let bytes = vgeo_pool[address + VGEO_CLUSTER_LAYOUT];
    var cluster: VgeoCluster;
    cluster.address = address;
    cluster.origin = bitcast<vec3i>(vgeo_pool_vec3(address + VGEO_CLUSTER_ORIGIN));
    cluster.step = vgeo_grid_step(bytes);
    cluster.level = bytes >> 24u;
    cluster.vertex_count = (shape & 255u) + 1u;
    cluster.triangle_count = ((shape >> 8u) & 127u) + 1u;
    cluster.index_width = firstLeadingBit(shape & 255u) + 1u;
    cluster.position_widths = (vec3u(shape) >> vec3u(15u, 20u, 25u)) & vec3u(31u);
    let stride = cluster.position_widths.x + cluster.position_widths.y + cluster.position_widths.z;
    cluster.indices = address + vgeo_pool[address + VGEO_CLUSTER_DATA];
    cluster.positions = cluster.indices + (cluster.triangle_count * 3u * cluster.index_width + 31u) / 32u;
    cluster.attributes = cluster.positions + (cluster.vertex_count * stride + 31u) / 32u;
    return cluster;
}

// A triangle's vertices, counter-clockwise in object space.
fn vgeo_corners(cluster: VgeoCluster, triangle: u32) -> vec3u {
    let width = cluster.index_width;
    let bits = vgeo_bits_at(cluster.indices, triangle * 3u * width);
    return (vec3u(bits) >> vec3u(0u, width, 2u * width)) & vec3u((1u << width) - 1u);
}

// A vertex in object space. One that clusters share has the same bits in all of them.
fn vgeo_position(cluster: VgeoCluster, vertex: u32) -> vec3f {
    let widths = cluster.position_widths;
    let bit = vertex * (widths.x + widths.y + widths.z);
    let address = cluster.positions + bit / 32u;
    let words = vgeo_pool_vec3(address);
    let shift = bit % 32u;
    let first = vgeo_funnel_shift(words.x, words.y, shift);
    let second = vgeo_funnel_shift(words.y, words.z, shift);
    let third = vgeo_funnel_shift(words.z, vgeo_pool[address + 3u], shift);
    let from_y = vgeo_funnel_shift(first, second, widths.x);
    let from_z = vgeo_funnel_shift(from_y, vgeo_funnel_shift(second, third, widths.x), widths.y);
    let offset = vec3u(first, from_y, from_z) & ((vec3u(1u) << widths) - 1u);
    return vec3f(cluster.origin + vec3i(offset)) * cluster.step;
}

fn vgeo_decode_octahedral(stored: u32) -> vec3f {
    let sides = vec2f(f32(stored & 255u), f32((stored >> 8u) & 255u)) - 127.0;
    let z = 127.0 - abs(sides.x) - abs(sides.y);
    let fold = min(z, 0.0);
    return normalize(vec3f(sides + select(vec2f(fold), vec2f(-fold), sides < vec2f(0.0)), z));
}

// A vertex's attributes are its normal in 16 bits, and then its slot, u, v and colour in these many.
fn vgeo_attribute_widths(cluster: VgeoCluster) -> vec4u {
    let packed = vgeo_pool[cluster.address + VGEO_CLUSTER_ATTRIBUTES];
    let color_width = (vgeo_pool[cluster.address + VGEO_CLUSTER_LAYOUT] >> 16u) & 255u;
    return vec4u((vec3u(packed) >> vec3u(0u, 5u, 10u)) & vec3u(31u), color_width);
}

fn vgeo_attribute_bits(cluster: VgeoCluster) -> u32 {
    let widths = vgeo_attribute_widths(cluster);
    return 16u + widths.x + widths.y + widths.z + widths.w;
}

fn vgeo_has_colors(cluster: VgeoCluster) -> bool {
    return vgeo_attribute_widths(cluster).w != 0u;
}

// Linear. The cluster must have colours.
fn vgeo_color(cluster: VgeoCluster, vertex: u32) -> vec4f {
    let bit = (vertex + 1u) * vgeo_attribute_bits(cluster) - vgeo_attribute_widths(cluster).w;
    let color = unpack4x8unorm(vgeo_bits_at(cluster.attributes, bit));
    return vec4f(vgeo_linear_from_srgb(color.rgb), color.a);
}

fn vgeo_attributes(cluster: VgeoCluster, vertex: u32) -> VgeoAttributes {
    let widths = vgeo_attribute_widths(cluster);
    let bit = vertex * vgeo_attribute_bits(cluster);
    let first = vgeo_bits_at(cluster.attributes, bit);
    var attributes: VgeoAttributes;
    attributes.normal = vgeo_decode_octahedral(first);
    attributes.slot = vgeo_slot_range(cluster).x + vgeo_low_bits(first >> 16u, widths.x);

    let u_bit = bit + 16u + widths.x;
    let from_u = vgeo_bits_at(cluster.attributes, u_bit);
    let from_v = vgeo_funnel_shift(from_u, vgeo_bits_at(cluster.attributes + 1u, u_bit), widths.y);
    let offset = vec2u(vgeo_low_bits(from_u, widths.y), vgeo_low_bits(from_v, widths.z));
    let origin = vgeo_pool_vec3(cluster.address + VGEO_CLUSTER_UV_ORIGIN).xy;
    let step = vgeo_grid_step(vgeo_pool[cluster.address + VGEO_CLUSTER_LAYOUT] >> 8u);
    attributes.uv = vec2f(bitcast<vec2i>(origin + offset)) * step;
    attributes.color = vec4f(1.0);
    if vgeo_has_colors(cluster) {
        attributes.color = vgeo_color(cluster, vertex);
    }
    return attributes;
}

// The least material slot of a cluster, and a bound on its greatest.
fn vgeo_slot_range(cluster: VgeoCluster) -> vec2u {
    let packed = vgeo_pool[cluster.address + VGEO_CLUSTER_ATTRIBUTES];
    return (packed >> 16u) + vec2u(0u, (1u << (packed & 31u)) - 1u);
}

// A triangle's material slot.
fn vgeo_slot(cluster: VgeoCluster, corners: vec3u) -> u32 {
    let range = vgeo_slot_range(cluster);
    if range.x == range.y {
        return range.x;
    }
    let first = vgeo_attributes(cluster, corners.x).slot;
    return min(first, min(vgeo_attributes(cluster, corners.y).slot, vgeo_attributes(cluster, corners.z).slot));
}
