// What the masked and the blended rasteriser do at each fragment of a triangle.

import package::raster::common::{PHASE_IDS, phase};
import package::raster::layers::{add_to_tail, insert_layer, layer_key, may_be_layer, name_layer};
import package::raster::lists::{BLENDED_LIST, bins, lists_of};
import package::raster::write::{may_be_nearest, write_pixel};
import package::scene::alpha::{
    VGEO_CLEAR_ALPHA, VgeoFragment, vgeo_base_color_uv, vgeo_fragment_color, vgeo_is_solid, vgeo_opacity,
    vgeo_triangle_seed,
};
import package::scene::camera::vgeo_camera;
import package::scene::cluster::{vgeo_attributes, vgeo_slot};
import package::scene::drawn::VgeoDrawn;
import package::scene::material::vgeo_material_address;
import package::scene::texture::VgeoUv;

struct AlphaTriangle {
    // At the anchor's centre, and their change for each pixel: the UV from `first_uv`, the vertex alpha and 1, all over w.
    at_anchor: vec4f,
    dx: vec4f,
    dy: vec4f,
    first_uv: vec2f,
    anchor: vec2i,
    material: u32,
    seed: u32,
    // The mean of the corners' colours, which only tints the tail.
    color: u32,
}

fn material_of(drawn: VgeoDrawn, corners: vec3u) -> u32 {
    return vgeo_material_address(drawn.instance, vgeo_slot(drawn.cluster, corners));
}

// Whether this rasteriser draws a triangle of one of its clusters.
fn takes_triangle(drawn: VgeoDrawn, corners: vec3u) -> bool {
    let lists = lists_of(material_of(drawn, corners));
    @if(masked) return lists != (1u << BLENDED_LIST);
    @if(!masked) return (lists & (1u << BLENDED_LIST)) != 0u;
}

// `x` and `y` are the corners' offsets in pixels from the anchor's centre, each times its `w`.
fn alpha_triangle(drawn: VgeoDrawn, triangle: u32, corners: vec3u, anchor: vec2i, x: vec3f, y: vec3f, w: vec3f) -> AlphaTriangle {
    let a = vgeo_attributes(drawn.cluster, corners.x);
    let b = vgeo_attributes(drawn.cluster, corners.y);
    let c = vgeo_attributes(drawn.cluster, corners.z);
    let material = vgeo_material_address(drawn.instance, min(a.slot, min(b.slot, c.slot)));
    let first_uv = vgeo_base_color_uv(drawn.cluster, corners.x, a.uv, material);
    let values = mat3x4f(
        vec4f(0.0, 0.0, a.color.a, 1.0),
        vec4f(vgeo_base_color_uv(drawn.cluster, corners.y, b.uv, material) - first_uv, b.color.a, 1.0),
        vec4f(vgeo_base_color_uv(drawn.cluster, corners.z, c.uv, material) - first_uv, c.color.a, 1.0),
    );
    return AlphaTriangle(
        values * cross(x, y),
        values * cross(y, w),
        values * cross(w, x),
        first_uv,
        anchor,
        material,
        vgeo_triangle_seed(drawn, triangle),
        pack4x8unorm((a.color + b.color + c.color) / 3.0),
    );
}

fn fragment_of(triangle: AlphaTriangle, pixel: vec2i) -> VgeoFragment {
    let offset = vec2f(pixel - triangle.anchor);
    let over_w = triangle.at_anchor + triangle.dx * offset.x + triangle.dy * offset.y;
    let w = select(1.0 / over_w.w, 0.0, over_w.w == 0.0);
    let values = over_w.xyz * w;
    let at = VgeoUv(
        triangle.first_uv + values.xy,
        (triangle.dx.xy - values.xy * triangle.dx.w) * w,
        (triangle.dy.xy - values.xy * triangle.dy.w) * w,
    );
    // Rounding must not take an alpha of 1 under a cutoff of 1.
    let alpha = min(values.z + 1e-4, 1.0);
    return VgeoFragment(triangle.material, triangle.seed, vec2u(pixel), at, vec4f(unpack4x8unorm(triangle.color).rgb, alpha));
}

// The depth is tested first, since most fragments of foliage are hidden and a texture fetch costs more.
@if(masked) fn write_alpha_pixel(triangle: AlphaTriangle, pixel: vec2i, depth: f32, id: u32) {
    let index = u32(pixel.y) * vgeo_camera.size.x + u32(pixel.x);
    if may_be_nearest(index, depth) && vgeo_is_solid(fragment_of(triangle, pixel), bins.dithers != 0u) {
        write_pixel(index, depth, id);
    }
}

@if(!masked) fn write_alpha_pixel(triangle: AlphaTriangle, pixel: vec2i, depth: f32, id: u32) {
    let index = u32(pixel.y) * vgeo_camera.size.x + u32(pixel.x);
    let key = layer_key(depth, triangle.seed);
    if !may_be_layer(index, depth, id, key) {
        return;
    }
    let color = vgeo_fragment_color(fragment_of(triangle, pixel));
    if color.a <= VGEO_CLEAR_ALPHA {
        return;
    }
    if phase < PHASE_IDS {
        insert_layer(index, key);
    } else if !name_layer(index, key, id) {
        add_to_tail(index, color.rgb, vgeo_opacity(triangle.material, color));
    }
}
