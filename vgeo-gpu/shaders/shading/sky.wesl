// The built-in sun and sky.

import package::shading::look::look;

const SUN = vec3f(2.5, 2.2, 1.8);
const ZENITH = vec3f(0.16, 0.32, 0.72);
const HORIZON = vec3f(0.62, 0.72, 0.86);
const SKY_LIGHT = vec3f(0.36, 0.43, 0.56);
const GROUND_LIGHT = vec3f(0.27, 0.22, 0.17);

fn sky(ray: vec3f) -> vec3f {
    let above = mix(HORIZON, ZENITH, 1.0 - exp(-3.5 * max(ray.y, 0.0)));
    let glow = pow(saturate(dot(ray, look.toward_sun)), 24.0);
    return mix(above + 0.2 * SUN * glow, 0.4 * HORIZON, 1.0 - exp(-5.0 * max(-ray.y, 0.0)));
}
