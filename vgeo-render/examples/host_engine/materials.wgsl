// The host's camera, materials and light, which both kinds of geometry share.

struct Camera {
    // From world axes with the eye at the origin.
    clip_from_eye: mat4x4f,
    eye: vec3f,
}

@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var textures: texture_2d_array<f32>;
@group(0) @binding(2) var trilinear: sampler;

fn lit(albedo: vec3f, normal: vec3f) -> vec4f {
    return vec4f(albedo * (0.25 + 0.75 * saturate(dot(normal, vec3f(0.45, 0.7, 0.55)))), 1.0);
}
