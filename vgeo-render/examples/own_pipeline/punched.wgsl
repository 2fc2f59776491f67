// The host's shaders. `vgeo_cut::wgsl::drawn` comes before this.

struct Varyings {
    @builtin(position) clip: vec4f,
    @location(0) normal: vec3f,
    @location(1) uv: vec2f,
    @location(2) color: vec3f,
    @location(3) @interpolate(flat) user_id: u32,
    // Whether the back is drawn, and the front.
    @location(4) @interpolate(flat) shows: vec2u,
}

@vertex
fn vertex(@builtin(vertex_index) vertex_index: u32, @builtin(instance_index) instance_index: u32) -> Varyings {
    let vertex = vgeo_vertex(vertex_index, instance_index);
    let color = vertex.material.base_color.rgb * vertex.color.rgb;
    return Varyings(vertex.clip, vertex.normal, vertex.uv, color, vertex.user_id, vec2u(vertex.shows));
}

// Stands in for a texture's alpha: a sheet with round holes.
fn alpha(uv: vec2f) -> f32 {
    return step(0.35, distance(fract(uv * vec2f(12.0, 6.0)), vec2f(0.5)));
}

@fragment
fn fragment(in: Varyings, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    if in.shows[u32(front)] == 0u || (in.user_id % 2u == 0u && alpha(in.uv) < 0.5) {
        discard;
    }
    let normal = normalize(in.normal) * select(-1.0, 1.0, front);
    return vec4f(in.color * (0.2 + 0.8 * saturate(dot(normal, vec3f(0.45, 0.7, 0.55)))), 1.0);
}
