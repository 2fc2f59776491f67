// The mean luminance of each tile of a picture.

const TILE = 4u;

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var<storage, read_write> tiles: array<f32>;

@compute @workgroup_size(8, 8)
fn measure(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(picture);
    let count = (size + TILE - 1u) / TILE;
    if any(id.xy >= count) {
        return;
    }
    var sum = vec3f();
    for (var index = 0u; index < TILE * TILE; index++) {
        sum += textureLoad(picture, min(id.xy * TILE + vec2u(index % TILE, index / TILE), size - 1u), 0).rgb;
    }
    tiles[id.y * count.x + id.x] = dot(sum, vec3f(0.2126, 0.7152, 0.0722)) / f32(TILE * TILE);
}
