// Diagnostic colours in place of lighting.

import package::post::tone_map::exact;
import package::scene::alpha::vgeo_hash;
import package::scene::camera::vgeo_camera;
import package::scene::cluster::{VGEO_CLUSTER_PAGE, vgeo_pool};
import package::scene::color::vgeo_linear_from_srgb;
import package::shading::look::{
    COLORS_CLAMPED, COLORS_CLUSTER, COLORS_INSTANCE, COLORS_LEVEL, COLORS_NORMALS, COLORS_OVERDRAW, COLORS_PAGE,
    COLORS_TRIANGLE, look,
};
import package::shading::output::{store_background, store_color, store_motion};
import package::surface::reconstruct::vgeo_surface;

@group(2) @binding(5) var<storage> overdraw: array<u32>;

fn random_color(seed: u32) -> vec3f {
    return 0.2 + 0.8 * unpack4x8unorm(vgeo_hash(seed + 1u)).rgb;
}

// Blue at 0, through green, to red at 1.
fn heat(share: f32) -> vec3f {
    return saturate(1.5 - abs(4.0 * saturate(share) - vec3f(3.2, 2.0, 0.8)));
}

@compute @workgroup_size(16, 8)
fn diagnose(@builtin(global_invocation_id) id: vec3u) {
    if store_background(id.xy) {
        return;
    }
    let surface = vgeo_surface(id.xy);
    let cluster = surface.drawn.cluster;
    let page = vgeo_pool[cluster.address + VGEO_CLUSTER_PAGE];
    // Hashed from the cluster's contents and not its address, so that it keeps its colour when it moves in the pool.
    let origin = bitcast<vec3u>(cluster.origin);
    let cluster_hash = vgeo_hash(origin.x + vgeo_hash(origin.y + vgeo_hash(origin.z + vgeo_hash(page + cluster.vertex_count * 65536u))));
    var relief = 0.65 + 0.35 * dot(surface.normal, look.toward_sun);
    var color: vec3f;
    switch look.colors {
        case COLORS_CLUSTER: { color = random_color(cluster_hash); }
        case COLORS_LEVEL: { color = heat(1.0 - f32(cluster.level % 12u) / 11.0); }
        case COLORS_PAGE: { color = random_color(page); }
        case COLORS_INSTANCE: { color = random_color(surface.drawn.instance_index); }
        case COLORS_TRIANGLE: { color = random_color(cluster_hash + surface.triangle); }
        case COLORS_NORMALS: { color = 0.5 + 0.5 * surface.normal; relief = 1.0; }
        case COLORS_OVERDRAW: { color = heat(f32(overdraw[id.y * vgeo_camera.size.x + id.x] - 1u) / 7.0); relief = 1.0; }
        case COLORS_CLAMPED, default: { color = select(vec3f(0.8), vec3f(1.0, 0.15, 0.1), surface.drawn.clamped); }
    }
    store_color(id.xy, exact(vgeo_linear_from_srgb(color * relief), 1.0));
    store_motion(id.xy, surface.motion);
}
