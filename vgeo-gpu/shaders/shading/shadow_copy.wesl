// Copies a cascade's depths into its square of the shadow map, so that shading needs no storage buffer for each.

@group(0) @binding(0) var<storage> visibility: array<vec2u>;
@group(0) @binding(1) var shadow_map: texture_storage_2d<r32float, write>;
@group(1) @binding(0) var<uniform> cascade: u32;

// The side is a multiple of the workgroup's.
@compute @workgroup_size(16, 16)
fn copy_cascade(@builtin(global_invocation_id) id: vec3u) {
    let side = textureDimensions(shadow_map).y;
    textureStore(shadow_map, id.xy + vec2u(cascade * side, 0u), vec4f(bitcast<f32>(visibility[id.y * side + id.x].y)));
}
