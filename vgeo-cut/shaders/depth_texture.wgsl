// The pyramid's source: a reversed depth texture.

@group(1) @binding(0) var depth_texture: texture_depth_2d;

fn load_depth(x: u32, y: u32) -> f32 {
    return textureLoad(depth_texture, vec2u(x, y), 0);
}
