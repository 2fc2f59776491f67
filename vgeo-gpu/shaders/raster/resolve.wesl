// Copies the hardware rasteriser's two attachments into the visibility buffer.

@group(0) @binding(0) var ids: texture_2d<u32>;
@group(0) @binding(1) var depths: texture_depth_2d;
@group(0) @binding(2) var<storage, read_write> visibility: array<vec2u>;

@compute @workgroup_size(16, 8)
fn resolve(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(ids);
    if all(id.xy < size) {
        visibility[id.y * size.x + id.x] = vec2u(textureLoad(ids, id.xy, 0).x, bitcast<u32>(textureLoad(depths, id.xy, 0)));
    }
}
