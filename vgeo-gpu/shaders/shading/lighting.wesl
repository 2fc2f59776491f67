// Lights each pixel once, in linear HDR.

import package::scene::camera::vgeo_camera;
import package::shading::lit::light_surface;
import package::shading::look::look;
import package::shading::output::{store_background, store_pixel};
import package::surface::reconstruct::vgeo_surface;
import package::surface::visibility::vgeo_depth;

// From `ambient_occlusion.wesl`.
@group(2) @binding(5) var noisy_occlusion: texture_2d<f32>;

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

@compute @workgroup_size(8, 8)
fn shade(@builtin(global_invocation_id) id: vec3u) {
    if store_background(id.xy) {
        return;
    }
    let surface = vgeo_surface(id.xy);
    let shaded = light_surface(id.xy, surface, ambient_occlusion(id.xy, vgeo_depth(id.xy)));
    store_pixel(id.xy, vec4f(shaded.light.reflected, select(1.0, -1.0, shaded.is_exact)), surface.motion);
}
