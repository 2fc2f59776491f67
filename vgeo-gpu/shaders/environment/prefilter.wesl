// Makes the cube maps that light a scene from a panorama: each kernel fills the six faces of one mip level.

import package::environment::ggx::{PI, ggx_distribution, ggx_visibility};
import package::environment::panorama::panorama_uv;

struct Filter {
    // Of the lobe that `convolve` filters with; negative for the cosine lobe of diffuse light.
    roughness: f32,
    samples: u32,
    padding: vec2u,
}

@group(0) @binding(0) var<uniform> settings: Filter;
@group(0) @binding(1) var faces: texture_storage_2d_array<rgba16float, write>;
@group(0) @binding(2) var trilinear: sampler;
@if(from_panorama) @group(0) @binding(3) var source: texture_2d<f32>;
@if(!from_panorama) @group(0) @binding(3) var source: texture_cube<f32>;

// The direction through a position, in texels, of a cube map's face.
fn direction_of(position: vec2f, face: u32) -> vec3f {
    let p = 2.0 * position / f32(textureDimensions(faces).x) - 1.0;
    let sign = select(1.0, -1.0, (face & 1u) != 0u);
    let on_x = vec3f(sign, -p.y, -sign * p.x);
    let on_y = vec3f(p.x, sign, sign * p.y);
    let on_z = vec3f(sign * p.x, -p.y, sign);
    return normalize(select(select(on_z, on_y, face < 4u), on_x, face < 2u));
}

// Each texel is the mean of `samples` x `samples` points of the source, so that a small sun keeps its energy.
@compute @workgroup_size(8, 8)
fn resample(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(faces)) {
        return;
    }
    var sum = vec3f(0.0);
    for (var index = 0u; index < settings.samples * settings.samples; index++) {
        let offset = (vec2f(vec2u(index % settings.samples, index / settings.samples)) + 0.5) / f32(settings.samples);
        let direction = direction_of(vec2f(id.xy) + offset, id.z);
        @if(from_panorama) sum += textureSampleLevel(source, trilinear, panorama_uv(direction), 0.0).rgb;
        @if(!from_panorama) sum += textureSampleLevel(source, trilinear, direction, 0.0).rgb;
    }
    textureStore(faces, id.xy, id.z, vec4f(sum / f32(settings.samples * settings.samples), 1.0));
}

// Filtered importance sampling (Křivánek and Colbert): each sample reads the mip whose texels match its share of the lobe.
@if(!from_panorama) @compute @workgroup_size(8, 8)
fn convolve(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(faces)) {
        return;
    }
    let normal = direction_of(vec2f(id.xy) + 0.5, id.z);
    let tangent = normalize(cross(select(vec3f(0.0, 1.0, 0.0), vec3f(1.0, 0.0, 0.0), abs(normal.y) > 0.999), normal));
    let world_from_lobe = mat3x3f(tangent, cross(normal, tangent), normal);
    let alpha = settings.roughness * settings.roughness;
    let side = f32(textureDimensions(source).x);
    let texel_solid_angle = 4.0 * PI / (6.0 * side * side);
    var sum = vec4f(0.0);
    for (var index = 0u; index < settings.samples; index++) {
        // A Fibonacci lattice.
        let share = (f32(index) + 0.5) / f32(settings.samples);
        let around = vec2f(cos(2.399963 * f32(index)), sin(2.399963 * f32(index)));
        var light = vec3f(around * sqrt(share), sqrt(1.0 - share));
        var density = light.z / PI;
        var weight = 1.0;
        if settings.roughness >= 0.0 {
            // The eye is taken to be along the normal.
            let cos_squared = (1.0 - share) / (1.0 + (alpha * alpha - 1.0) * share);
            let half_vector = vec3f(around * sqrt(1.0 - cos_squared), sqrt(cos_squared));
            light = 2.0 * half_vector.z * half_vector - vec3f(0.0, 0.0, 1.0);
            density = ggx_distribution(half_vector.z, alpha) / 4.0;
            weight = ggx_visibility(max(light.z, 1e-4), 1.0, alpha) * max(light.z, 0.0);
        }
        if weight > 0.0 {
            let level = 0.5 * log2(1.0 / (f32(settings.samples) * density * texel_solid_angle)) + 0.5;
            sum += vec4f(textureSampleLevel(source, trilinear, world_from_lobe * light, level).rgb, 1.0) * weight;
        }
    }
    textureStore(faces, id.xy, id.z, vec4f(sum.rgb / sum.a, 1.0));
}
