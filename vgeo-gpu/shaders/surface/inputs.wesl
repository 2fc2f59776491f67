// A surface's material at one pixel: its factors, times its textures and its vertex colour.

import package::scene::extras::{vgeo_extras, vgeo_has_second_uvs, vgeo_second_uv};
import package::scene::texture::{
    VGEO_ROLES_SHIFT, VGEO_ROLE_BASE_COLOR, VGEO_ROLE_CLEARCOAT, VGEO_ROLE_CLEARCOAT_NORMAL,
    VGEO_ROLE_CLEARCOAT_ROUGHNESS, VGEO_ROLE_EMISSIVE, VGEO_ROLE_METALLIC_ROUGHNESS, VGEO_ROLE_NORMAL,
    VGEO_ROLE_OCCLUSION, VGEO_ROLE_SPECULAR, VGEO_ROLE_SPECULAR_COLOR, VGEO_ROLE_SPECULAR_GLOSSINESS,
    VGEO_ROLE_TRANSMISSION, VgeoUv, vgeo_binding, vgeo_has_texture, vgeo_is_on_second_uv, vgeo_sample,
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

// The same as `vgeo_inputs`, for a material that is known to have no textures.
fn vgeo_untextured_inputs(surface: VgeoSurface) -> VgeoInputs {
    let material = surface.material;
    return VgeoInputs(
        material.base_color * surface.color,
        material.metallic,
        material.roughness,
        1.0,
        material.specular,
        material.clearcoat,
        material.clearcoat_roughness,
        material.transmission,
        surface.normal,
        surface.normal,
        material.emissive,
        material.specular_color,
    );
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

// The surface's texture for one of the VGEO_ROLE_ constants, sampled as its material says; white if it has none.
fn vgeo_texture(surface: VgeoSurface, role: u32) -> vec4f {
    if !vgeo_has_texture(surface.material.flags, role) {
        return vec4f(1.0);
    }
    let binding = vgeo_binding(surface.material.address, surface.material.flags, role);
    var at = VgeoUv(surface.uv, surface.uv_dx, surface.uv_dy);
    if vgeo_is_on_second_uv(binding) {
        at = vgeo_second_uv_of(surface);
    }
    return vgeo_sample(binding, at);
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
    let material = surface.material;
    var inputs = vgeo_untextured_inputs(surface);
    // Of the normal map, and of the clear coat's.
    var normal_texels = array(vec3f(0.0), vec3f(0.0));
    // A loop over the roles that it has, so that the code for sampling is compiled once.
    for (var roles = material.flags >> VGEO_ROLES_SHIFT; roles != 0u; roles &= roles - 1u) {
        let role = firstTrailingBit(roles);
        let texel = vgeo_texture(surface, role);
        switch role {
            case VGEO_ROLE_BASE_COLOR: { inputs.base_color *= texel; }
            case VGEO_ROLE_METALLIC_ROUGHNESS: { inputs.roughness *= texel.g; inputs.metallic *= texel.b; }
            case VGEO_ROLE_NORMAL: { normal_texels[0] = texel.xyz; }
            case VGEO_ROLE_OCCLUSION: { inputs.occlusion = mix(1.0, texel.r, material.occlusion_strength); }
            case VGEO_ROLE_EMISSIVE: { inputs.emissive *= texel.rgb; }
            case VGEO_ROLE_SPECULAR: { inputs.specular *= texel.a; }
            case VGEO_ROLE_SPECULAR_COLOR: { inputs.specular_color *= texel.rgb; }
            case VGEO_ROLE_CLEARCOAT: { inputs.clearcoat *= texel.r; }
            case VGEO_ROLE_CLEARCOAT_ROUGHNESS: { inputs.clearcoat_roughness *= texel.g; }
            case VGEO_ROLE_CLEARCOAT_NORMAL: { normal_texels[1] = texel.xyz; }
            case VGEO_ROLE_SPECULAR_GLOSSINESS: {
                inputs.specular_color *= texel.rgb;
                inputs.roughness = 1.0 - (1.0 - inputs.roughness) * texel.a;
            }
            case VGEO_ROLE_TRANSMISSION, default: { inputs.transmission *= texel.r; }
        }
    }
    if vgeo_has_texture(material.flags, VGEO_ROLE_NORMAL) {
        inputs.normal = vgeo_mapped_normal(surface, normal_texels[0].xy, material.normal_scale);
        inputs.roughness = vgeo_widened_roughness(inputs.roughness, normal_texels[0].z * material.normal_scale);
    }
    if vgeo_has_texture(material.flags, VGEO_ROLE_CLEARCOAT_NORMAL) {
        let scale = material.clearcoat_normal_scale;
        inputs.clearcoat_normal = vgeo_mapped_normal(surface, normal_texels[1].xy, scale);
        inputs.clearcoat_roughness = vgeo_widened_roughness(inputs.clearcoat_roughness, normal_texels[1].z * scale);
    }
    return inputs;
}
