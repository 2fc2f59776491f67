// Puts pixels into the host's attachments.

import package::scene::camera::vgeo_unproject;

struct Host {
    // From the eye's space to the host's clip space.
    clip_from_eye: mat4x4f,
    // Where the picture's first pixel lies in the attachment.
    origin: vec2u,
    // Whether the attachment takes linear values, as sRGB and float formats do.
    is_linear: u32,
    // Whether the picture holds linear values, as an HDR one does.
    is_picture_linear: u32,
}

struct ColorAndDepth {
    @location(0) color: vec4f,
    @builtin(frag_depth) depth: f32,
}

// A triangle that covers the attachment.
fn corner_of_screen(index: u32) -> vec4f {
    return vec4f(4.0 * vec2f(f32(index & 1u), f32(index >> 1u)) - 1.0, 0.0, 1.0);
}

// The host's depth for one of vgeo's; negative where the host's near or far plane cuts it off, as they cut its meshes.
fn host_depth(host: Host, pixel: vec2u, depth: f32) -> f32 {
    let clip = host.clip_from_eye * vec4f(vgeo_unproject(vec2f(pixel) + 0.5, depth), 1.0);
    return select(clip.z / clip.w, -1.0, depth == 0.0 || clip.z < 0.0 || clip.z > clip.w);
}
