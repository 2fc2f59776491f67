// The host's shading of vgeo's visibility buffer. `vgeo_render::wgsl::surface` comes before this.

const REPEATS = vec2f(12.0, 5.0);

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(select(vec2f(-1.0), vec2f(3.0), vec2(index == 1u, index == 2u)), 0.0, 1.0);
}

struct Fragment {
    @location(0) color: vec4f,
    @builtin(frag_depth) depth: f32,
}

@fragment
fn fragment(@builtin(position) position: vec4f) -> Fragment {
    let pixel = vec2u(position.xy);
    if vgeo_depth(pixel) == 0.0 {
        discard;
    }
    let surface = vgeo_surface(pixel);

    // The next pixel may show another triangle, so the derivatives that choose the mip level come from vgeo.
    let uv = surface.uv * REPEATS;
    let texel = textureSampleGrad(textures, trilinear, uv, surface.material.id, surface.uv_dx * REPEATS, surface.uv_dy * REPEATS);

    // Stands in for a normal map.
    let bump = vec3f(0.3 * sin(12.566 * uv), 1.0);
    let bitangent = cross(surface.normal, surface.tangent.xyz) * surface.tangent.w;
    let normal = normalize(mat3x3f(surface.tangent.xyz, bitangent, surface.normal) * bump);

    let clip = camera.clip_from_eye * vec4f(surface.position, 1.0);
    return Fragment(lit(texel.rgb * surface.color.rgb, normal), clip.z / clip.w);
}
