// Image-based light.

import package::shading::look::{has_environment, look};
import package::shading::sky::{GROUND_LIGHT, HORIZON, SKY_LIGHT, ZENITH, bilinear};

// Its mips are filtered for ever rougher surfaces, at even steps of the perceptual roughness.
@group(2) @binding(7) var radiance_cube: texture_cube<f32>;
// The radiance of white paper, by its normal.
@group(2) @binding(8) var irradiance_cube: texture_cube<f32>;

// The radiance of white paper with this normal.
fn ambient_diffuse(normal: vec3f) -> vec3f {
    if has_environment() {
        return textureSampleLevel(irradiance_cube, bilinear, normal, 0.0).rgb * look.environment_scale;
    }
    return mix(GROUND_LIGHT, SKY_LIGHT, 0.5 + 0.5 * normal.y);
}

// The mean radiance over the specular lobe.
fn ambient_specular(normal: vec3f, toward_eye: vec3f, roughness: f32) -> vec3f {
    // A rough lobe leans from the mirror direction toward the normal (Lagarde and de Rousiers).
    let alpha = roughness * roughness;
    let direction = normalize(mix(normal, reflect(-toward_eye, normal), (1.0 - alpha) * (sqrt(1.0 - alpha) + alpha)));
    if has_environment() {
        // A lobe widens with the square of the roughness. Between the mirror's mip and the next, blending by the roughness
        // itself would put a haze around every lamp in a polished surface.
        let steps = roughness * f32(textureNumLevels(radiance_cube) - 1u);
        let level = steps * min(steps, 1.0);
        return textureSampleLevel(radiance_cube, bilinear, direction, level).rgb * look.environment_scale;
    }
    // The built-in sky is simple enough to blur by a formula. Its horizon gives a polished surface something to reflect.
    let blur = 0.02 + 2.0 * alpha;
    let above = mix(1.25 * HORIZON, 0.5 * (ZENITH + SKY_LIGHT), saturate(1.5 * direction.y));
    let sharp = mix(GROUND_LIGHT * (0.7 - 0.4 * direction.y), above, smoothstep(-blur, blur, direction.y));
    return mix(sharp, mix(GROUND_LIGHT, SKY_LIGHT, 0.5 + 0.5 * direction.y), saturate(2.0 * alpha));
}
