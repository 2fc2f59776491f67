// Where lighting and the diagnostic colours write. The frame is linear HDR. When no pass follows, tone mapping happens
// here instead, which saves writing the frame and reading it again.

import package::post::tone_map::{encode, exact, tone_map};
import package::scene::camera::{vgeo_camera, vgeo_unproject};
import package::shading::look::{look, view_ray};
import package::shading::sky::backdrop;
import package::surface::reconstruct::vgeo_motion;
import package::surface::visibility::vgeo_depth;

@if(!is_last_pass) @group(2) @binding(1) var frame: texture_storage_2d<rgba16float, write>;
@if(is_last_pass) @group(2) @binding(1) var frame: texture_storage_2d<rgba8unorm, write>;
// For TAA: two halves.
@group(2) @binding(2) var motion: texture_storage_2d<r32uint, write>;

// The largest half.
const MAX_LIGHT = 65504.0;

// `texel` is as `post/tone_map.wesl` describes.
fn store_color(pixel: vec2u, texel: vec4f) {
    let held = vec4f(clamp(texel.rgb, vec3f(0.0), vec3f(MAX_LIGHT)), texel.a);
    @if(is_last_pass) textureStore(frame, pixel, encode(tone_map(held)));
    @if(!is_last_pass) textureStore(frame, pixel, held);
}

// `moved` is as `VgeoSurface::motion`. Only a pass that follows can use it.
fn store_motion(pixel: vec2u, moved: vec2f) {
    @if(!is_last_pass) if look.has_motion != 0u {
        textureStore(motion, pixel, vec4u(pack2x16float(clamp(moved, vec2f(-3e4), vec2f(3e4)))));
    }
}

fn background(ray: vec3f) -> vec4f {
    if look.shows_backdrop != 0u {
        return vec4f(backdrop(ray) * look.exposure, 1.0);
    }
    return exact(look.background.rgb, look.background.a);
}

// The sky is infinitely far away. Parallel rays cannot project that, and all that they show moves alike, so a point stands in.
fn background_motion(center: vec2f, ray: vec3f) -> vec2f {
    let is_parallel = any(look.parallel_ray != vec3f(0.0));
    return vgeo_motion(center, select(vec4f(ray, 0.0), vec4f(vgeo_unproject(center, 0.5), 1.0), is_parallel));
}

// Says whether the pixel needs no more work, because it is outside the picture or shows the background.
fn store_background(pixel: vec2u) -> bool {
    if any(pixel >= vgeo_camera.size) {
        return true;
    }
    if vgeo_depth(pixel) > 0.0 {
        return false;
    }
    let center = vec2f(pixel) + 0.5;
    let ray = view_ray(center);
    store_color(pixel, background(ray));
    store_motion(pixel, background_motion(center, ray));
    return true;
}
