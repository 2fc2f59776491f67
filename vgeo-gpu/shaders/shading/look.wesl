// What the shading kernels share.

import package::scene::camera::{vgeo_camera, vgeo_unproject};

const CASCADES = 3u;

const COLORS_CLUSTER = 1u;
const COLORS_LEVEL = 2u;
const COLORS_PAGE = 3u;
const COLORS_INSTANCE = 4u;
const COLORS_TRIANGLE = 5u;
const COLORS_NORMALS = 6u;
const COLORS_OVERDRAW = 7u;
const COLORS_CLAMPED = 8u;
const COLORS_BASE_COLOR = 10u;

struct Look {
    // From the eye's space to each cascade's clip space.
    cascade_from_eye: array<mat4x4f, CASCADES>,
    // A texel of each cascade, in world units.
    cascade_texels: vec3f,
    has_shadows: u32,
    toward_sun: vec3f,
    has_occlusion: u32,
    // A pixel, in world units: at a depth of 1, or for an orthographic view at any.
    pixel_size: f32,
    tau: f32,
    // One over the distance at which haze has taken 63% of the light.
    haze: f32,
    exposure: f32,
    // Shifts the sampling patterns from frame to frame; 0 without TAA.
    noise_offset: f32,
    has_motion: u32,
    // One of the COLORS_ constants.
    colors: u32,
    tints_mirrored: u32,
    // Linear, with its coverage; unused if `shows_backdrop`.
    background: vec4f,
    // The camera's direction for an orthographic view, and otherwise zero.
    parallel_ray: vec3f,
    shows_backdrop: u32,
    // What the environment's textures are to be multiplied by; 0 under the built-in sun and sky.
    environment_scale: f32,
    is_hdr: u32,
}

@group(2) @binding(0) var<uniform> look: Look;

// A kernel that is compiled with one of these false has no code for that feature, and is faster even than one that skips it.
override may_have_shadows = true;
override may_have_occlusion = true;
override may_have_environment = true;

// Whether the light comes from an environment, and not from the built-in sun and sky.
fn has_environment() -> bool {
    return may_have_environment && look.environment_scale > 0.0;
}

// A pixel's size in world units, at a point in the eye's space.
fn pixel_size_at(position: vec3f) -> f32 {
    return look.pixel_size * (vgeo_camera.clip_from_eye * vec4f(position, 1.0)).w;
}

fn toward_eye(position: vec3f) -> vec3f {
    return -select(normalize(position), look.parallel_ray, any(look.parallel_ray != vec3f(0.0)));
}

// The direction in which a pixel looks.
fn view_ray(pixel: vec2f) -> vec3f {
    return normalize(vgeo_unproject(pixel, 0.25) - vgeo_unproject(pixel, 1.0));
}

// A Bayer matrix: from 0 to 1, and evenly spread over any 4 x 4 pixels.
fn bayer(pixel: vec2u) -> f32 {
    let low = pixel & vec2u(1u);
    let high = (pixel >> vec2u(1u)) & vec2u(1u);
    return (f32(8u * (low.x ^ low.y) + 4u * low.y + 2u * (high.x ^ high.y) + high.y) + 0.5) / 16.0;
}

// From 0 to 1, and evenly spread over any 4 x 4 pixels and over TAA's frames.
fn dither(pixel: vec2u) -> f32 {
    return fract(bayer(pixel) + look.noise_offset);
}

// Point `index` of `count` on a sunflower spiral in the unit disc, turned and pushed outward by `noise`.
fn spiral(index: u32, count: u32, noise: f32) -> vec2f {
    let angle = 2.399963 * f32(index) + 6.283185 * noise;
    return vec2f(cos(angle), sin(angle)) * sqrt((f32(index) + fract(noise * 5.0)) / f32(count));
}
