// A surface's material at one pixel: its factors, times its textures and its vertex colour.

import package::scene::extras::{vgeo_extras, vgeo_has_second_uvs, vgeo_second_uv};
import package::scene::material::VGEO_EXTENDED;
import package::scene::table::vgeo_table;
import package::scene::texture::{
    VGEO_BINDING_FLAGS, VGEO_BINDING_WORDS, VGEO_LOOKUP_PROVISIONAL, VGEO_ROLES_SHIFT, VGEO_ROLE_BASE_COLOR,
    VGEO_ROLE_CLEARCOAT, VGEO_ROLE_CLEARCOAT_NORMAL, VGEO_ROLE_CLEARCOAT_ROUGHNESS, VGEO_ROLE_EMISSIVE,
    VGEO_ROLE_METALLIC_ROUGHNESS, VGEO_ROLE_NORMAL, VGEO_ROLE_OCCLUSION, VGEO_ROLE_SPECULAR, VGEO_ROLE_SPECULAR_COLOR,
    VGEO_ROLE_SPECULAR_GLOSSINESS, VGEO_ROLE_TRANSMISSION, VGEO_SRGB_STACK_SHIFT, VGEO_STACK_SHIFT, VGEO_STACK_SLOTS,
    VgeoLookup, VgeoStack, VgeoStackTexels, VgeoUv, vgeo_binding, vgeo_coarser_share, vgeo_has_slot, vgeo_has_texture,
    vgeo_is_on_second_uv, vgeo_lookup, vgeo_sample, vgeo_sample_stack,
};
import package::surface::type::VgeoSurface;

// The fields mean what they do in glTF. Colours are linear.
struct VgeoInputs {
    base_color: vec4f,
    metallic: f32,
    // Perceptual. It includes what the normal map's mips have averaged away.
    roughness: f32,
    occlusion: f32,
    specular: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
    transmission: f32,
    // In world axes, of unit length, and on the side that is seen.
    normal: vec3f,
    clearcoat_normal: vec3f,
    emissive: vec3f,
    specular_color: vec3f,
}

// The second UV set, or the first where the container has only one.
fn vgeo_second_uv_of(surface: VgeoSurface) -> VgeoUv {
    let extras = vgeo_extras(surface.drawn.cluster);
    if !vgeo_has_second_uvs(extras) {
        return VgeoUv(surface.uv, surface.uv_dx, surface.uv_dy);
    }
    let first = vgeo_second_uv(extras, surface.corners.x);
    let edges = mat2x2f(vgeo_second_uv(extras, surface.corners.y) - first, vgeo_second_uv(extras, surface.corners.z) - first);
    return VgeoUv(first + edges * surface.barycentrics, edges * surface.barycentrics_dx, edges * surface.barycentrics_dy);
}

// Where a surface falls in a binding's texture.
fn vgeo_surface_lookup(surface: VgeoSurface, binding: u32) -> VgeoLookup {
    var at = VgeoUv(surface.uv, surface.uv_dx, surface.uv_dy);
    if (surface.material.flags & VGEO_EXTENDED) != 0u && vgeo_is_on_second_uv(binding) {
        at = vgeo_second_uv_of(surface);
    }
    var lookup = vgeo_lookup(binding, at, surface.least_aspect);
    // The cluster that replaces a clamped one may need other tiles.
    lookup.flags |= select(0u, VGEO_LOOKUP_PROVISIONAL, surface.drawn.clamped);
    return lookup;
}

// The surface's texture for one of the VGEO_ROLE_ constants, sampled as its material says; white if it has none.
fn vgeo_texture(surface: VgeoSurface, role: u32) -> vec4f {
    if !vgeo_has_texture(surface.material.flags, role) {
        return vec4f(1.0);
    }
    let binding = vgeo_binding(surface.material.address, surface.material.flags, role);
    let lookup = vgeo_surface_lookup(surface, binding);
    return vgeo_sample(binding, lookup, vgeo_coarser_share(lookup)).value;
}

// The same for all the roles of glTF's core material, a stack at a time.
fn vgeo_core_textures(surface: VgeoSurface) -> VgeoStackTexels {
    let roles = (surface.material.flags >> VGEO_ROLES_SHIFT) & ((1u << VGEO_STACK_SLOTS) - 1u);
    var texels: VgeoStackTexels;
    for (var slot = 0u; slot < VGEO_STACK_SLOTS; slot++) {
        texels[slot] = vec4f(f32(!vgeo_has_slot(roles, slot)));
    }
    var binding = vgeo_binding(surface.material.address, surface.material.flags, 0u);
    for (var remaining = roles; remaining != 0u;) {
        let flags = vgeo_table[binding + VGEO_BINDING_FLAGS];
        let stack = VgeoStack(binding, (flags >> VGEO_STACK_SHIFT) & roles, flags >> VGEO_SRGB_STACK_SHIFT);
        let lookup = vgeo_surface_lookup(surface, binding);
        vgeo_sample_stack(stack, lookup, vgeo_coarser_share(lookup), &texels);
        binding += countOneBits(stack.slots) * VGEO_BINDING_WORDS;
        // A stack has at least the first remaining role.
        remaining &= (remaining - 1u) & ~stack.slots;
    }
    return texels;
}

// `texel` is x and y of a normal map, as `vgeo_format::texture::TextureKind` describes it.
fn vgeo_mapped_normal(surface: VgeoSurface, texel: vec2f, scale: f32) -> vec3f {
    let xy = (texel * 255.0 - 128.0) / 127.0;
    let z = sqrt(max(1.0 - dot(xy, xy), 1e-4));
    // From behind, the whole mapped normal is reversed, and `surface.normal` already is.
    let tilt = xy * scale * select(-1.0, 1.0, surface.front);
    let bitangent = cross(surface.normal, surface.tangent.xyz) * surface.tangent.w;
    return normalize(surface.tangent.xyz * tilt.x + bitangent * tilt.y + surface.normal * z);
}

// Adds the variance of the normals that a mip's texel has averaged to that of the microfacets (Toksvig).
fn vgeo_widened_roughness(roughness: f32, spread: f32) -> f32 {
    let alpha = roughness * roughness;
    return sqrt(sqrt(min(alpha * alpha + 2.0 * spread * spread, 1.0)));
}

// Samples all of a surface's textures, and asks for their tiles.
fn vgeo_inputs(surface: VgeoSurface) -> VgeoInputs {
    return vgeo_inputs_with(surface, vgeo_core_textures(surface));
}

// The same, given the result of `vgeo_core_textures`.
fn vgeo_inputs_with(surface: VgeoSurface, core: VgeoStackTexels) -> VgeoInputs {
    let material = surface.material;
    var inputs = VgeoInputs(
        material.base_color * surface.color * core[VGEO_ROLE_BASE_COLOR],
        material.metallic * core[VGEO_ROLE_METALLIC_ROUGHNESS].b,
        material.roughness * core[VGEO_ROLE_METALLIC_ROUGHNESS].g,
        1.0,
        material.specular,
        material.clearcoat,
        material.clearcoat_roughness,
        material.transmission,
        surface.normal,
        surface.normal,
        material.emissive * core[VGEO_ROLE_EMISSIVE].rgb,
        material.specular_color,
    );
    if vgeo_has_texture(material.flags, VGEO_ROLE_OCCLUSION) {
        inputs.occlusion = mix(1.0, core[VGEO_ROLE_OCCLUSION].r, material.occlusion_strength);
    }
    var spread = 0.0;
    if vgeo_has_texture(material.flags, VGEO_ROLE_NORMAL) {
        inputs.normal = vgeo_mapped_normal(surface, core[VGEO_ROLE_NORMAL].xy, material.normal_scale);
        spread = core[VGEO_ROLE_NORMAL].z * material.normal_scale;
    }
    // A loop over the extensions' roles that it has, so that the code for sampling them is compiled once.
    for (var roles = material.flags >> (VGEO_ROLES_SHIFT + VGEO_STACK_SLOTS); roles != 0u; roles &= roles - 1u) {
        let role = VGEO_STACK_SLOTS + firstTrailingBit(roles);
        let texel = vgeo_texture(surface, role);
        switch role {
            case VGEO_ROLE_SPECULAR: { inputs.specular *= texel.a; }
            case VGEO_ROLE_SPECULAR_COLOR: { inputs.specular_color *= texel.rgb; }
            case VGEO_ROLE_CLEARCOAT: { inputs.clearcoat *= texel.r; }
            case VGEO_ROLE_CLEARCOAT_ROUGHNESS: { inputs.clearcoat_roughness *= texel.g; }
            case VGEO_ROLE_CLEARCOAT_NORMAL: {
                let scale = material.clearcoat_normal_scale;
                inputs.clearcoat_normal = vgeo_mapped_normal(surface, texel.xy, scale);
                inputs.clearcoat_roughness = vgeo_widened_roughness(inputs.clearcoat_roughness, texel.z * scale);
            }
            case VGEO_ROLE_SPECULAR_GLOSSINESS: {
                inputs.specular_color *= texel.rgb;
                inputs.roughness = 1.0 - (1.0 - inputs.roughness) * texel.a;
            }
            case VGEO_ROLE_TRANSMISSION, default: { inputs.transmission *= texel.r; }
        }
    }
    if vgeo_has_texture(material.flags, VGEO_ROLE_NORMAL) {
        inputs.roughness = vgeo_widened_roughness(inputs.roughness, spread);
    }
    return inputs;
}
