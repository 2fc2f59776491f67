// Decides, for a fragment that is being rasterised, how much of it a masked or blended material leaves.
//
// At full resolution a mask is compared with its cutoff. Comparing a mip with it would thin foliage out with distance, so the
// converter stores in a mask's mips the share of texels that pass, and a fragment survives with that probability (Wyman and
// McGuire's hashed alpha). The coverage is then right at every distance, and TAA averages the noise away.

import package::scene::camera::vgeo_camera;
import package::scene::cluster::VgeoCluster;
import package::scene::drawn::VgeoDrawn;
import package::scene::extras::{vgeo_extras, vgeo_has_second_uvs, vgeo_second_uv};
import package::scene::material::{
    VGEO_ALPHA_BLEND, VGEO_ALPHA_MASK, VGEO_MATERIAL_ALPHA_CUTOFF, VGEO_MATERIAL_FLAGS, VGEO_MATERIAL_TRANSMISSION,
    VGEO_TRANSMISSIVE, vgeo_base_color_at,
};
import package::scene::table::{vgeo_table, vgeo_table_f32};
import package::scene::texture::{
    VGEO_BINDING_COVERAGE_MIPS, VGEO_ROLE_BASE_COLOR, VgeoSample, VgeoUv, vgeo_binding, vgeo_finer_level,
    vgeo_has_texture, vgeo_is_on_second_uv, vgeo_lookup, vgeo_sample,
};

// A blended fragment at least this opaque is drawn as opaque, and one at most this clear is not drawn.
const VGEO_SOLID_ALPHA = 0.99;
const VGEO_CLEAR_ALPHA = 0.002;

struct VgeoFragment {
    // The address of its material's record.
    material: u32,
    // Differs between triangles, so that the noise of overlapping ones is independent.
    seed: u32,
    pixel: vec2u,
    // In the set that the base colour's texture uses.
    at: VgeoUv,
    vertex_color: vec4f,
}

fn vgeo_hash(seed: u32) -> u32 {
    let mixed = (seed ^ (seed >> 16u)) * 0x7feb352du;
    let again = (mixed ^ (mixed >> 15u)) * 0x846ca68bu;
    return again ^ (again >> 16u);
}

// From what the triangle is, and not from its place in the cut, which differs from frame to frame.
fn vgeo_triangle_seed(drawn: VgeoDrawn, triangle: u32) -> u32 {
    let origin = bitcast<vec3u>(drawn.cluster.origin);
    return vgeo_hash(dot(origin, vec3u(73856093u, 19349663u, 83492791u)) + vgeo_hash(drawn.instance_index * 128u + triangle));
}

// From 0 to 1: evenly spread over any 3 x 3 pixels, which TAA clamps its history to, and in each pixel over a cycle of jitters.
fn vgeo_screen_noise(fragment: VgeoFragment) -> f32 {
    // The lattice of Jimenez's interleaved gradient noise, in units of 2⁻³².
    let lattice = fragment.pixel.x * 0x8e433b09u + fragment.pixel.y * 0x4f2c44edu;
    // The odd factor keeps the jitters' strata, and reorders them so that the noise does not follow the sample's position.
    let stratum = 5u * u32(16.0 * fract(vgeo_camera.jitter.x));
    return f32((lattice + fragment.seed + (stratum << 28u)) >> 8u) / 16777216.0;
}

// A vertex's UV in the set that a material's base colour uses.
fn vgeo_base_color_uv(cluster: VgeoCluster, vertex: u32, first_uv: vec2f, material: u32) -> vec2f {
    let flags = vgeo_table[material + VGEO_MATERIAL_FLAGS];
    if vgeo_has_texture(flags, VGEO_ROLE_BASE_COLOR) && vgeo_is_on_second_uv(vgeo_binding(material, flags, VGEO_ROLE_BASE_COLOR)) {
        let extras = vgeo_extras(cluster);
        if vgeo_has_second_uvs(extras) {
            return vgeo_second_uv(extras, vertex);
        }
    }
    return first_uv;
}

// A fragment's base colour from one bilinear sample. Alpha is 0 or 1 unless the material is blended. It asks for its tile.
fn vgeo_fragment_color(fragment: VgeoFragment) -> vec4f {
    let material = fragment.material;
    let flags = vgeo_table[material + VGEO_MATERIAL_FLAGS];
    let factor = vgeo_base_color_at(material) * fragment.vertex_color;
    if (flags & (VGEO_ALPHA_MASK | VGEO_ALPHA_BLEND)) == 0u {
        return vec4f(factor.rgb, 1.0);
    }
    var sample = VgeoSample(vec4f(1.0), 0u);
    var is_coverage = false;
    var noise = vgeo_screen_noise(fragment);
    if vgeo_has_texture(flags, VGEO_ROLE_BASE_COLOR) {
        let binding = vgeo_binding(material, flags, VGEO_ROLE_BASE_COLOR);
        var lookup = vgeo_lookup(binding, fragment.at, 0.0);
        lookup.axis = vec2f(0.0);
        sample = vgeo_sample(binding, lookup, 0.0);
        is_coverage = sample.level > 0u && (lookup.flags & VGEO_BINDING_COVERAGE_MIPS) != 0u;
        if all(vgeo_camera.jitter == vec2f(0.0)) {
            // Nothing will average the noise, so it is tied to the surface, where it at least holds still. It must not repeat
            // with the texture, or a distant fence would be all solid or all clear.
            let texels = vec2f(lookup.last_texel + 1u) * exp2(-f32(vgeo_finer_level(lookup)));
            let texel = bitcast<vec2u>(vec2i(floor(lookup.unwrapped_uv * texels)));
            noise = f32(vgeo_hash(vgeo_hash(fragment.seed + texel.x) + texel.y) >> 8u) / 16777216.0;
        }
    }
    let color = factor * sample.value;
    if (flags & VGEO_ALPHA_BLEND) != 0u {
        return color;
    }
    let cutoff = vgeo_table_f32(material + VGEO_MATERIAL_ALPHA_CUTOFF);
    let passes_in_mip = cutoff <= 0.0 || (factor.a >= cutoff && sample.value.a > mix(0.002, 0.998, noise));
    return vec4f(color.rgb, f32(select(color.a >= cutoff, passes_in_mip, is_coverage)));
}

// The share of the light from behind that a fragment of this colour stops.
fn vgeo_opacity(material: u32, color: vec4f) -> f32 {
    let transmission = saturate(vgeo_table_f32(material + VGEO_MATERIAL_TRANSMISSION));
    return saturate(color.a) * (1.0 - transmission * saturate((color.r + color.g + color.b) / 3.0));
}

// Whether a fragment belongs in a depth buffer. With `dithers`, a translucent one does so as often as it is opaque.
fn vgeo_is_solid(fragment: VgeoFragment, dithers: bool) -> bool {
    let color = vgeo_fragment_color(fragment);
    if dithers {
        return vgeo_opacity(fragment.material, color) > vgeo_screen_noise(fragment);
    }
    return color.a >= VGEO_SOLID_ALPHA && (vgeo_table[fragment.material + VGEO_MATERIAL_FLAGS] & VGEO_TRANSMISSIVE) == 0u;
}
