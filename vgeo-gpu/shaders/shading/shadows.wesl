// Reads the sun's shadow map.

import package::shading::look::{CASCADES, dither, look, may_have_shadows, pixel_size_at, spiral};
import package::surface::type::VgeoSurface;

// The cascades' reversed depths, side by side.
@group(2) @binding(6) var shadow_map: texture_2d<f32>;

const SHADOW_TAPS = 6u;

// From 0 in shadow to 1 in sunlight.
fn sun_visibility(pixel: vec2u, surface: VgeoSurface) -> f32 {
    let side = f32(textureDimensions(shadow_map).y);
    for (var cascade = 0u; may_have_shadows && cascade < CASCADES * look.has_shadows; cascade++) {
        // The sun's cut and the camera's may each be off the source by their tau, so the point is lifted clear of both.
        let lift = 2.2 * look.cascade_texels[cascade] + look.tau * pixel_size_at(surface.position);
        let lifted = surface.position + lift * (surface.normal + 0.5 * look.toward_sun);
        let clip = look.cascade_from_eye[cascade] * vec4f(lifted, 1.0);
        let edge = max(abs(clip.x), abs(clip.y));
        if edge < 0.99 && clip.z > 0.0 {
            let texel = (clip.xy * vec2f(0.5, -0.5) + vec2f(0.5 + f32(cascade), 0.5)) * side;
            var lit = 0.0;
            for (var tap = 0u; tap < SHADOW_TAPS; tap++) {
                lit += f32(textureLoad(shadow_map, vec2i(texel + 1.6 * spiral(tap, SHADOW_TAPS, dither(pixel))), 0).x <= clip.z);
            }
            return mix(lit / f32(SHADOW_TAPS), 1.0, f32(cascade == CASCADES - 1u) * smoothstep(0.85, 0.99, edge));
        }
    }
    return 1.0;
}
