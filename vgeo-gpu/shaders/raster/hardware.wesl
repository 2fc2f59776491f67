// The hardware rasteriser: vertices pulled from the pool, and each triangle's id as the colour.

import package::scene::alpha::{VgeoFragment, vgeo_is_solid};
import package::scene::camera::vgeo_camera;
import package::scene::texture::VgeoUv;
import package::scene::vertex::vgeo_vertex;

struct Varying {
    @builtin(position) clip: vec4f,
    @location(0) @interpolate(flat) id: u32,
    // Bit 0: it is drawn from its back. Bit 1: from its front.
    @location(1) @interpolate(flat) shows: u32,
    // The material's address, and the triangle's seed.
    @if(alpha) @location(2) @interpolate(flat) material_and_seed: vec2u,
    @if(alpha) @location(3) uv: vec2f,
    @if(alpha) @location(4) color: vec4f,
}

// The pixels by which the viewport exceeds the picture on each side. It must equal `guard_band` in hardware.rs.
fn guard_band() -> vec2u {
    return min(vgeo_camera.size, 8192u - vgeo_camera.size) / 2u;
}

@vertex
fn vertex(@builtin(vertex_index) vertex_index: u32, @builtin(instance_index) instance_index: u32) -> Varying {
    let pulled = vgeo_vertex(vertex_index, instance_index);
    var out: Varying;
    let picture_share = vec2f(vgeo_camera.size) / vec2f(vgeo_camera.size + 2u * guard_band());
    out.clip = vec4f(pulled.clip.xy * picture_share, pulled.clip.zw);
    out.id = pulled.triangle;
    out.shows = u32(pulled.shows.x) + 2u * u32(pulled.shows.y);
    @if(alpha) out.material_and_seed = vec2u(pulled.material.address, pulled.seed);
    @if(alpha) out.uv = pulled.base_color_uv;
    @if(alpha) out.color = pulled.color;
    return out;
}

@fragment
fn write_id(in: Varying, @builtin(front_facing) front: bool) -> @location(0) u32 {
    @if(alpha) let at = VgeoUv(in.uv, dpdx(in.uv), dpdy(in.uv));
    var is_drawn = (in.shows & select(1u, 2u, front)) != 0u;
    @if(alpha) if is_drawn {
        let color = vec4f(in.color.rgb, min(in.color.a + 1e-4, 1.0));
        let fragment = VgeoFragment(in.material_and_seed.x, in.material_and_seed.y, vec2u(in.clip.xy), at, color);
        @if(dithers) is_drawn = vgeo_is_solid(fragment, true);
        @if(!dithers) is_drawn = vgeo_is_solid(fragment, false);
    }
    if !is_drawn {
        discard;
    }
    return in.id;
}
