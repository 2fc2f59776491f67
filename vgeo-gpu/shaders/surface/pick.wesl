// Describes the surface at one pixel.

import package::scene::camera::vgeo_camera;
import package::surface::reconstruct::vgeo_surface;
import package::surface::visibility::vgeo_depth;

struct Pick {
    position: vec3f,
    is_hit: u32,
    normal: vec3f,
    user_id: u32,
    // The host sets this.
    pixel: vec2u,
    material_id: u32,
}

@group(2) @binding(0) var<storage, read_write> picked: Pick;

@compute @workgroup_size(1)
fn pick() {
    let pixel = picked.pixel;
    if all(pixel < vgeo_camera.size) && vgeo_depth(pixel) > 0.0 {
        let surface = vgeo_surface(pixel);
        picked = Pick(surface.position, 1u, surface.normal, surface.user_id, pixel, surface.material.id);
    }
}
