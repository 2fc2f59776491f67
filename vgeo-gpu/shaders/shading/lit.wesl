// From a surface to its colour in the frame.

import package::scene::drawn::vgeo_is_mirrored;
import package::scene::material::{VGEO_ALPHA_BLEND, VGEO_DEFAULT_MATERIAL_ID, VGEO_UNLIT, vgeo_material_at};
import package::shading::ambient::ambient_diffuse;
import package::shading::brdf::{Incoming, Outgoing, shade_surface};
import package::shading::look::{COLORS_BASE_COLOR, has_environment, look, toward_eye};
import package::shading::shadows::sun_visibility;
import package::shading::sky::{HORIZON, SUN};
import package::surface::inputs::{vgeo_core_textures, vgeo_inputs_with};
import package::surface::type::VgeoSurface;

// The flags that the scene's materials may have. The code for any other is not compiled, which saves registers too.
override possible_flags: u32 = 0xffffffffu;

// The albedo of a surface that has neither a material nor vertex colours. Pure white would hide its shape.
const CLAY = 0.55;

struct Shaded {
    // Linear HDR, after exposure and haze.
    light: Outgoing,
    base_color: vec3f,
    // What a matte white surface would reflect in its place.
    diffuse_light: vec3f,
    // 1 unless the material is blended.
    alpha: f32,
    // Whether the colour is to be shown as it is, without tone mapping.
    is_exact: bool,
}

// `ambient_share` is the share of the ambient light that other surfaces do not occlude.
fn light_surface(pixel: vec2u, given: VgeoSurface, ambient_share: f32) -> Shaded {
    var surface = given;
    surface.material.flags &= possible_flags;
    let core_texels = vgeo_core_textures(surface);
    // The factors are loaded only now, so that they take no registers while the textures are sampled.
    surface.material = vgeo_material_at(surface.material.address, possible_flags);
    var inputs = vgeo_inputs_with(surface, core_texels);
    if look.tints_mirrored != 0u && vgeo_is_mirrored(surface.drawn.instance) {
        inputs.base_color = vec4f(mix(inputs.base_color.rgb, vec3f(0.8, 0.05, 0.55), 0.7), inputs.base_color.a);
    }
    let alpha = select(1.0, saturate(inputs.base_color.a), (surface.material.flags & VGEO_ALPHA_BLEND) != 0u);
    if look.colors == COLORS_BASE_COLOR || (surface.material.flags & VGEO_UNLIT) != 0u {
        return Shaded(Outgoing(inputs.base_color.rgb, vec3f(0.0)), inputs.base_color.rgb, vec3f(1.0), alpha, true);
    }
    if surface.material.id == VGEO_DEFAULT_MATERIAL_ID && all(inputs.base_color.rgb > vec3f(0.999)) {
        inputs.base_color *= vec4f(vec3f(CLAY), 1.0);
    }

    var incoming = Incoming(vec3f(0.0), ambient_share);
    if !has_environment() && dot(surface.normal, look.toward_sun) > 0.0 {
        incoming.sun = SUN * sun_visibility(pixel, surface) * (0.7 + 0.3 * ambient_share);
    }
    var light = shade_surface(surface.material, inputs, toward_eye(surface.position), incoming);
    let haze = 1.0 - exp(-look.haze * length(surface.position));
    light.reflected = mix(light.reflected, HORIZON * (1.0 - light.transmitted), haze) * look.exposure;
    let diffuse = ambient_diffuse(inputs.normal) * ambient_share + incoming.sun * saturate(dot(inputs.normal, look.toward_sun));
    return Shaded(light, inputs.base_color.rgb, diffuse * (1.0 - haze) * look.exposure, alpha, false);
}
