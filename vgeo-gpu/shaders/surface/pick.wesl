// Describes the surface at one pixel: the nearest that is opaque, or whose alpha is at least a half.

import package::scene::camera::vgeo_camera;
import package::scene::cluster::vgeo_slot;
import package::scene::material::VGEO_ALPHA_BLEND;
import package::scene::planes::vgeo_plane_index;
import package::scene::texture::VGEO_ROLE_BASE_COLOR;
import package::surface::inputs::vgeo_texture;
import package::surface::layers::vgeo_layer_count;
import package::surface::reconstruct::vgeo_surface_of;
import package::surface::visibility::{vgeo_depth, vgeo_visibility};

struct Pick {
    position: vec3f,
    is_hit: u32,
    normal: vec3f,
    user_id: u32,
    // The host sets this.
    pixel: vec2u,
    material_id: u32,
    slot: u32,
}

@group(2) @binding(0) var<storage, read_write> picked: Pick;

@compute @workgroup_size(1)
fn pick() {
    let pixel = picked.pixel;
    if any(pixel >= vgeo_camera.size) {
        return;
    }
    let layers = vgeo_layer_count(pixel);
    for (var index = 0u; index < layers + u32(vgeo_depth(pixel) > 0.0); index++) {
        let plane = select(1u + index, 0u, index == layers);
        let surface = vgeo_surface_of(pixel, vgeo_visibility[vgeo_plane_index(plane, pixel.y * vgeo_camera.size.x + pixel.x)]);
        let alpha = surface.material.base_color.a * surface.color.a * vgeo_texture(surface, VGEO_ROLE_BASE_COLOR).a;
        if index == layers || (surface.material.flags & VGEO_ALPHA_BLEND) == 0u || alpha >= 0.5 {
            let slot = vgeo_slot(surface.drawn.cluster, surface.corners);
            picked = Pick(surface.position, 1u, surface.normal, surface.user_id, pixel, surface.material.id, slot);
            return;
        }
    }
}
