// Puts the shaded picture, and its depth, into the host's attachments.

import package::scene::camera::vgeo_unproject;
import package::scene::color::{vgeo_linear_from_srgb, vgeo_srgb_from_linear};
import package::surface::visibility::vgeo_depth;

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

@group(2) @binding(0) var<uniform> host: Host;
@group(2) @binding(1) var picture: texture_2d<f32>;

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(4.0 * vec2f(f32(index & 1u), f32(index >> 1u)) - 1.0, 0.0, 1.0);
}

fn color_at(pixel: vec2u) -> vec4f {
    let color = textureLoad(picture, pixel, 0);
    if host.is_linear == host.is_picture_linear {
        return color;
    }
    return vec4f(select(vgeo_srgb_from_linear(color.rgb), vgeo_linear_from_srgb(color.rgb), host.is_linear != 0u), color.a);
}

@fragment
fn color_only(@builtin(position) position: vec4f) -> @location(0) vec4f {
    return color_at(vec2u(position.xy) - host.origin);
}

struct ColorAndDepth {
    @location(0) color: vec4f,
    @builtin(frag_depth) depth: f32,
}

@fragment
fn color_and_depth(@builtin(position) position: vec4f) -> ColorAndDepth {
    let pixel = vec2u(position.xy) - host.origin;
    let depth = vgeo_depth(pixel);
    if depth == 0.0 {
        discard;
    }
    let clip = host.clip_from_eye * vec4f(vgeo_unproject(vec2f(pixel) + 0.5, depth), 1.0);
    // The host's near and far planes cut this picture as they cut its meshes.
    if clip.z < 0.0 || clip.z > clip.w {
        discard;
    }
    return ColorAndDepth(color_at(pixel), clip.z / clip.w);
}
