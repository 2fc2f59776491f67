// Ambient occlusion from the depth alone. Its radius is a share of the picture, so it suits any scale. The pattern
// repeats every 4 x 4 pixels, over which lighting averages it.

import package::scene::camera::{vgeo_camera, vgeo_unproject};
import package::shading::look::{dither, pixel_size_at, spiral};
import package::surface::visibility::vgeo_depth;

// The share of ambient light that is not occluded, and the depth.
@group(2) @binding(1) var occlusion: texture_storage_2d<rg32float, write>;

const TAPS = 8u;
const RADIUS_OF_HEIGHT = 0.045;

fn position_at(pixel: vec2i) -> vec3f {
    let within = vec2u(clamp(pixel, vec2i(0), vec2i(vgeo_camera.size) - 1));
    return vgeo_unproject(vec2f(pixel) + 0.5, max(vgeo_depth(within), 1e-18));
}

// The shorter of the steps to the neighbours on either side, which is the likelier to stay on the surface.
fn surface_step(pixel: vec2i, position: vec3f, step: vec2i) -> vec3f {
    let ahead = position_at(pixel + step) - position;
    let behind = position - position_at(pixel - step);
    return normalize(select(ahead, behind, dot(behind, behind) < dot(ahead, ahead)));
}

@compute @workgroup_size(16, 8)
fn occlude(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= vgeo_camera.size) {
        return;
    }
    let depth = vgeo_depth(id.xy);
    var hidden = 0.0;
    if depth > 0.0 {
        let pixel = vec2i(id.xy);
        let position = position_at(pixel);
        let normal = normalize(cross(surface_step(pixel, position, vec2i(0, 1)), surface_step(pixel, position, vec2i(1, 0))));
        let radius_pixels = RADIUS_OF_HEIGHT * f32(vgeo_camera.size.y);
        let radius = radius_pixels * pixel_size_at(position);
        for (var tap = 0u; tap < TAPS; tap++) {
            // Squaring crowds the taps near the pixel, where creases are.
            let offset = spiral(tap, TAPS, dither(id.xy));
            let toward = (position_at(pixel + vec2i(round(offset * (length(offset) * radius_pixels + 2.0)))) - position) / radius;
            let reach = max(length(toward), 1e-6);
            hidden += saturate(dot(normal, toward) / reach - 0.12) * saturate(2.0 - reach);
        }
    }
    textureStore(occlusion, id.xy, vec4f(saturate(1.0 - 2.2 * hidden / f32(TAPS)), depth, 0.0, 0.0));
}
