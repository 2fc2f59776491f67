// The pyramid's source: a reversed depth texture.

@group(1) @binding(0) var depth_texture: texture_depth_2d;

fn load_depth(x: u32, y: u32) -> u32 {
    // As an integer, so that −0 becomes 0 too.
    return bitcast<u32>(max(bitcast<i32>(textureLoad(depth_texture, vec2u(x, y), 0)), 0));
}
