// Blends the translucent layers over what the host has drawn, each at its own depth, so that the host's meshes can stand
// between them. The picture has them too, but only over vgeo's own opaque surface.
//
// Each layer takes two draws: one multiplies the attachment by what the layer lets through, and one adds its light. A draw's
// first vertex is three times the layer's index, which is VGEO_LAYERS for the tail.

import package::post::host::{ColorAndDepth, Host, corner_of_screen, host_depth};
import package::post::tone_map::tone_map;
import package::scene::color::{vgeo_linear_from_srgb, vgeo_srgb_from_linear};
import package::scene::planes::VGEO_LAYERS;
import package::shading::composite::{Blended, blend, blend_tail, opacity_of};
import package::shading::lit::light_surface;
import package::surface::layers::{vgeo_layer_count, vgeo_layer_tail, vgeo_layer_texel};
import package::surface::reconstruct::vgeo_surface_of;

@group(3) @binding(0) var<uniform> host: Host;

struct Varying {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) layer: u32,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Varying {
    return Varying(corner_of_screen(index % 3u), index / 3u);
}

struct HostLayer {
    blended: Blended,
    depth: f32,
}

// For an attachment that blends sRGB-encoded values. Blending is then a curve, and this is the line that meets it over a dark
// grey and a light one.
fn encoded_blend(blended: Blended) -> Blended {
    const DARK = 0.2;
    const LIGHT = 0.8;
    let over_dark = vgeo_srgb_from_linear(blended.added.rgb + blended.through * vgeo_linear_from_srgb(vec3f(DARK)));
    let over_light = vgeo_srgb_from_linear(blended.added.rgb + blended.through * vgeo_linear_from_srgb(vec3f(LIGHT)));
    let through = (over_light - over_dark) / (LIGHT - DARK);
    return Blended(vec4f(over_dark - through * DARK, blended.added.a), through);
}

fn host_layer(in: Varying) -> HostLayer {
    let pixel = vec2u(in.position.xy) - host.origin;
    // The tail is lit like the last layer, and stands at its depth.
    let layer = min(in.layer, VGEO_LAYERS - 1u);
    if layer >= vgeo_layer_count(pixel) {
        return HostLayer(Blended(), -1.0);
    }
    let texel = vgeo_layer_texel(pixel, layer);
    let shaded = light_surface(pixel, vgeo_surface_of(pixel, texel), 1.0);
    var blended = blend(shaded);
    if in.layer == VGEO_LAYERS {
        blended = blend_tail(vgeo_layer_tail(pixel), shaded);
    }
    if !shaded.is_exact && host.is_picture_linear == 0u {
        blended.added = tone_map(blended.added);
    }
    // The attachment's alpha gains the opacity, as that of an HDR picture does.
    blended.added.a = opacity_of(blended.through);
    if host.is_linear == 0u {
        blended = encoded_blend(blended);
    }
    return HostLayer(blended, host_depth(host, pixel, bitcast<f32>(texel.y)));
}

@fragment
fn multiply(in: Varying) -> ColorAndDepth {
    let layer = host_layer(in);
    if layer.depth < 0.0 {
        discard;
    }
    return ColorAndDepth(vec4f(layer.blended.through, 1.0 - layer.blended.added.a), layer.depth);
}

@fragment
fn add(in: Varying) -> ColorAndDepth {
    let layer = host_layer(in);
    if layer.depth < 0.0 {
        discard;
    }
    return ColorAndDepth(layer.blended.added, layer.depth);
}
