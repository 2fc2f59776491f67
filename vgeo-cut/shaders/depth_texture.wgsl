// The pyramid's source: a reversed depth texture.

@group(1) @binding(0) var depth_texture: texture_depth_2d;

fn load_depth(x: u32, y: u32) -> u32 {
    return bitcast<u32>(max(textureLoad(depth_texture, vec2u(x, y), 0), 0.0));
}
