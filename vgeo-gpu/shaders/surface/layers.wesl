// The translucent fragments in front of a pixel's opaque surface.

import package::scene::camera::vgeo_camera;
import package::scene::planes::{VGEO_LAYERS, VGEO_PLANES, VGEO_TAIL_UNIT, vgeo_plane_index};
import package::surface::reconstruct::vgeo_surface_of;
import package::surface::type::VgeoSurface;
import package::surface::visibility::vgeo_visibility;

// A layer's triangle id and depth's bits, as `vgeo_surface_of` takes them.
fn vgeo_layer_texel(pixel: vec2u, layer: u32) -> vec2u {
    return vgeo_visibility[vgeo_plane_index(1u + layer, pixel.y * vgeo_camera.size.x + pixel.x)];
}

// How many layers a pixel has: at most VGEO_LAYERS.
fn vgeo_layer_count(pixel: vec2u) -> u32 {
    var count = 0u;
    if arrayLength(&vgeo_visibility) >= vgeo_plane_index(VGEO_PLANES, 0u) {
        while count < VGEO_LAYERS && vgeo_layer_texel(pixel, count).y != 0u {
            count++;
        }
    }
    return count;
}

// The surface of a layer. Layer 0 is the nearest.
fn vgeo_layer(pixel: vec2u, layer: u32) -> VgeoSurface {
    return vgeo_surface_of(pixel, vgeo_layer_texel(pixel, layer));
}

// All that lies between the last layer and the opaque surface, as one more: its mean base colour, and its opacity. Ask for
// it only where a pixel has all VGEO_LAYERS layers.
fn vgeo_layer_tail(pixel: vec2u) -> vec4f {
    let sums = vec4f(vec4u(vgeo_layer_texel(pixel, VGEO_LAYERS), vgeo_layer_texel(pixel, VGEO_LAYERS + 1u)));
    return vec4f(sums.rgb / max(sums.a, 1.0), 1.0 - exp(-sums.a * VGEO_TAIL_UNIT));
}
