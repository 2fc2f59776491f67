// Puts the shaded picture, and its depth, into the host's attachments.

import package::post::host::{ColorAndDepth, Host, corner_of_screen, host_depth};
import package::scene::color::{vgeo_linear_from_srgb, vgeo_srgb_from_linear};
import package::surface::visibility::vgeo_depth;

@group(2) @binding(0) var<uniform> host: Host;
@group(2) @binding(1) var picture: texture_2d<f32>;

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return corner_of_screen(index);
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

@fragment
fn color_and_depth(@builtin(position) position: vec4f) -> ColorAndDepth {
    let pixel = vec2u(position.xy) - host.origin;
    let depth = host_depth(host, pixel, vgeo_depth(pixel));
    if depth < 0.0 {
        discard;
    }
    return ColorAndDepth(color_at(pixel), depth);
}
