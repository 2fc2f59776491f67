// The amplified difference between two frames: edges mean shimmer, blobs a dropout.

@group(0) @binding(0) var current: texture_2d<f32>;
@group(0) @binding(1) var previous: texture_2d<f32>;
@group(0) @binding(2) var difference: texture_storage_2d<rgba8unorm, write>;

const GAIN = 16.0;

@compute @workgroup_size(16, 8)
fn subtract(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < textureDimensions(current)) {
        let change = abs(textureLoad(current, id.xy, 0) - textureLoad(previous, id.xy, 0));
        textureStore(difference, id.xy, vec4f(GAIN * change.rgb, 1.0));
    }
}
