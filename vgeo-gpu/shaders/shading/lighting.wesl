// Lights each pixel once, in linear HDR.

import package::scene::camera::vgeo_camera;
import package::scene::planes::{VGEO_LAYERS, vgeo_plane_index};
import package::shading::composite::{Blended, Composite, add_behind, blend, blend_tail, texel_of};
import package::shading::lit::light_surface;
import package::shading::look::{look, may_have_occlusion, view_ray};
import package::shading::output::{background, background_motion, store_background, store_color, store_motion};
import package::surface::layers::{vgeo_layer_count, vgeo_layer_tail};
import package::surface::reconstruct::{vgeo_surface, vgeo_surface_of};
import package::surface::visibility::{vgeo_depth, vgeo_visibility};

// From `ambient_occlusion.wesl`.
@group(2) @binding(5) var noisy_occlusion: texture_2d<f32>;

// The share of ambient light that reaches a pixel: the mean over 4 x 4 neighbours of about the same depth.
fn ambient_occlusion(pixel: vec2u, depth: f32) -> f32 {
    if !may_have_occlusion || look.has_occlusion == 0u {
        return 1.0;
    }
    var sum = vec2f(0.0);
    for (var tap = 0u; tap < 16u; tap++) {
        let at = clamp(vec2i(pixel + vec2u(tap % 4u, tap / 4u)) - 1, vec2i(0), vec2i(vgeo_camera.size) - 1);
        let neighbour = textureLoad(noisy_occlusion, at, 0).xy;
        sum += vec2f(neighbour.x, 1.0) * saturate(1.0 - 25.0 * abs(neighbour.y / depth - 1.0));
    }
    return sum.x / sum.y;
}

@if(!layered) @compute @workgroup_size(16, 8)
fn shade(@builtin(global_invocation_id) id: vec3u) {
    if store_background(id.xy) {
        return;
    }
    let surface = vgeo_surface(id.xy);
    store_motion(id.xy, surface.motion);
    let shaded = light_surface(id.xy, surface, ambient_occlusion(id.xy, vgeo_depth(id.xy)));
    store_color(id.xy, vec4f(shaded.light.reflected, select(1.0, -1.0, shaded.is_exact)));
}

// The layers come first, and the opaque surface last, in one loop so that the lighting is compiled once.
@if(layered) @compute @workgroup_size(16, 8)
fn shade(@builtin(global_invocation_id) id: vec3u) {
    let pixel = id.xy;
    if any(pixel >= vgeo_camera.size) {
        return;
    }
    let layers = vgeo_layer_count(pixel);
    let depth = vgeo_depth(pixel);
    var composite = Composite(vec4f(0.0), vec4f(0.0), vec3f(1.0));
    // TAA follows the surface that makes the pixel half opaque.
    var moved: vec2f;
    for (var index = 0u; index < layers + u32(depth > 0.0) && any(composite.through > vec3f(0.002)); index++) {
        let is_opaque = index == layers;
        var ambient_share = 1.0;
        if is_opaque {
            ambient_share = ambient_occlusion(pixel, depth);
        }
        let plane = select(1u + index, 0u, is_opaque);
        let surface = vgeo_surface_of(pixel, vgeo_visibility[vgeo_plane_index(plane, pixel.y * vgeo_camera.size.x + pixel.x)]);
        moved = select(moved, surface.motion, composite.through.g > 0.5);
        let shaded = light_surface(pixel, surface, ambient_share);
        var blended = blend(shaded);
        if is_opaque {
            blended = Blended(vec4f(shaded.light.reflected, 1.0), vec3f(0.0));
        }
        add_behind(&composite, blended, shaded.is_exact);
        if index + 1u == VGEO_LAYERS && !is_opaque {
            add_behind(&composite, blend_tail(vgeo_layer_tail(pixel), shaded), shaded.is_exact);
        }
    }
    if depth == 0.0 {
        let center = vec2f(pixel) + 0.5;
        let ray = view_ray(center);
        let behind = background(ray);
        // Over the bare sky, the outline of the glass is all that there is to follow.
        moved = select(moved, background_motion(center, ray), layers == 0u);
        add_behind(&composite, Blended(vec4f(behind.rgb, abs(behind.a)), vec3f(1.0 - abs(behind.a))), behind.a < 0.0);
    } else {
        composite.through = vec3f(0.0);
    }
    store_color(pixel, texel_of(composite));
    store_motion(pixel, moved);
}
