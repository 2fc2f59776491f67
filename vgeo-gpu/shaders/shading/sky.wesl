// The light from all around: the built-in sun and sky, or an environment's panorama and the cube maps made from it.

import package::environment::panorama::panorama_uv;
import package::shading::look::{has_environment, look};

@group(2) @binding(3) var bilinear: sampler;
@group(2) @binding(4) var panorama: texture_2d<f32>;

// The radiance of white paper that faces the sun, from the sun alone.
const SUN = vec3f(1.0, 0.95, 0.85);
const ZENITH = vec3f(0.17, 0.31, 0.64);
const HORIZON = vec3f(0.53, 0.61, 0.72);
// The radiance of white paper that faces up, and down, in the shade. They are paler than the sky, so that shaded things
// keep their colours.
const SKY_LIGHT = vec3f(0.46, 0.51, 0.6);
const GROUND_LIGHT = vec3f(0.31, 0.28, 0.24);

fn sky(ray: vec3f) -> vec3f {
    let above = mix(HORIZON, ZENITH, 1.0 - exp(-3.5 * max(ray.y, 0.0)));
    let glow = pow(saturate(dot(ray, look.toward_sun)), 24.0);
    return mix(above + 0.35 * SUN * glow, 0.5 * HORIZON, 1.0 - exp(-5.0 * max(-ray.y, 0.0)));
}

// What is seen in a direction where nothing is drawn.
fn backdrop(ray: vec3f) -> vec3f {
    if has_environment() {
        return textureSampleLevel(panorama, bilinear, panorama_uv(ray), 0.0).rgb * look.environment_scale;
    }
    return sky(ray);
}
