// Lights each pixel once, in linear HDR.

import package::scene::camera::vgeo_camera;
import package::scene::drawn::vgeo_is_mirrored;
import package::shading::look::look;
import package::shading::output::{store_background, store_pixel};
import package::shading::shadows::sun_visibility;
import package::shading::sky::{GROUND_LIGHT, HORIZON, SKY_LIGHT, SUN};
import package::surface::reconstruct::vgeo_surface;
import package::surface::type::VgeoSurface;
import package::surface::visibility::vgeo_depth;

// From `ambient_occlusion.wesl`.
@group(2) @binding(3) var noisy_occlusion: texture_2d<f32>;

// The share of ambient light that reaches a pixel: the mean over 4 x 4 neighbours of about the same depth.
fn ambient_occlusion(pixel: vec2u, depth: f32) -> f32 {
    if look.has_occlusion == 0u {
        return 1.0;
    }
    var sum = vec2f(0.0);
    for (var tap = 0u; tap < 16u; tap++) {
        let at = clamp(vec2i(pixel + vec2u(tap % 4u, tap / 4u)) - 1, vec2i(0), vec2i(vgeo_camera.size) - 1);
        let neighbour = textureLoad(noisy_occlusion, at, 0).xy;
        sum += vec2f(neighbour.x, 1.0) * saturate(1.0 - 25.0 * abs(neighbour.y / depth - 1.0));
    }
    return sum.x / sum.y;
}

fn base_color(surface: VgeoSurface) -> vec3f {
    // Real surfaces reflect far less than white, which is what every untextured material says. Dimming the brightest
    // most keeps their shape readable.
    let stated = surface.material.base_color.rgb * surface.color.rgb;
    let color = stated * 0.72 / (1.0 + max(stated.r, max(stated.g, stated.b)));
    return select(color, mix(color, vec3f(0.45, 0.03, 0.3), 0.7), look.tints_mirrored != 0u && vgeo_is_mirrored(surface.drawn.instance));
}

@compute @workgroup_size(8, 8)
fn shade(@builtin(global_invocation_id) id: vec3u) {
    if store_background(id.xy) {
        return;
    }
    let surface = vgeo_surface(id.xy);
    let unoccluded = ambient_occlusion(id.xy, vgeo_depth(id.xy));
    var light = mix(GROUND_LIGHT, SKY_LIGHT, 0.5 + 0.5 * surface.normal.y) * unoccluded;
    let facing = dot(surface.normal, look.toward_sun);
    if facing > 0.0 {
        light += SUN * facing * sun_visibility(id.xy, surface) * (0.7 + 0.3 * unoccluded);
    }
    let transmittance = exp(-look.haze * length(surface.position));
    store_pixel(id.xy, vec4f(mix(HORIZON, base_color(surface) * light, transmittance) * look.exposure, 1.0), surface.motion);
}
