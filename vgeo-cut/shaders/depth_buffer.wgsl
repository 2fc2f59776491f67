// The pyramid's source: a visibility buffer, whose second word in each pixel is the depth.

@group(1) @binding(0) var<storage> visibility: array<vec2u>;

fn load_depth(x: u32, y: u32) -> u32 {
    return visibility[y * shape.size.x + x].y;
}
