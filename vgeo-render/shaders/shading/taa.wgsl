// Temporal anti-aliasing, on display values.
//
// While anything changes, the history is reprojected and held within the colours now around the pixel, so that it
// leaves no trail. That clamp makes detail finer than a pixel flicker, so while nothing changes it is lifted, and the
// frames are simply averaged.

struct Blend {
    // This frame's share of the result.
    share: f32,
    is_still: u32,
}

@group(0) @binding(0) var<uniform> blend: Blend;
@group(0) @binding(1) var frame: texture_2d<f32>;
@group(0) @binding(2) var motion: texture_2d<f32>;
@group(0) @binding(3) var history: texture_2d<f32>;
@group(0) @binding(4) var bilinear: sampler;
@group(0) @binding(5) var next_history: texture_storage_2d<rgba16float, write>;
@group(0) @binding(6) var resolved: texture_storage_2d<rgba8unorm, write>;

fn history_tap(x: f32, y: f32, weight: f32) -> vec4f {
    return vec4f(textureSampleLevel(history, bilinear, vec2f(x, y), 0.0).rgb, 1.0) * weight;
}

// Catmull-Rom from five bilinear taps, the corners left out; bilinear alone would blur a moving picture.
fn sample_history(position: vec2f, size: vec2f) -> vec3f {
    let center = floor(position - 0.5) + 0.5;
    let t = position - center;
    let before = -0.5 * t * (1.0 - t) * (1.0 - t);
    let after = -0.5 * t * t * (1.0 - t);
    let middle = 1.0 - before - after;
    let first = (center - 1.0) / size;
    let inner = (center + t * (0.5 + t * (2.0 - 1.5 * t)) / middle) / size;
    let last = (center + 2.0) / size;
    let sum = history_tap(inner.x, inner.y, middle.x * middle.y)
        + history_tap(first.x, inner.y, before.x * middle.y) + history_tap(last.x, inner.y, after.x * middle.y)
        + history_tap(inner.x, first.y, middle.x * before.y) + history_tap(inner.x, last.y, middle.x * after.y);
    return sum.rgb / sum.a;
}

@compute @workgroup_size(8, 8)
fn resolve(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(frame);
    if any(id.xy >= size) {
        return;
    }
    let current = textureLoad(frame, id.xy, 0).rgb;
    var past = textureLoad(history, id.xy, 0).rgb;
    if blend.is_still == 0u {
        var sum = vec3f(0.0);
        var squares = vec3f(0.0);
        for (var tap = 0u; tap < 9u; tap++) {
            let color = textureLoad(frame, clamp(vec2i(id.xy + vec2u(tap % 3u, tap / 3u)) - 1, vec2i(0), vec2i(size) - 1), 0).rgb;
            sum += color;
            squares += color * color;
        }
        let mean = sum / 9.0;
        let spread = 1.25 * sqrt(max(squares / 9.0 - mean * mean, vec3f(0.0)));
        let position = vec2f(id.xy) + 0.5 + textureLoad(motion, id.xy, 0).xy;
        let held = clamp(sample_history(position, vec2f(size)), min(mean - spread, current), max(mean + spread, current));
        past = select(current, held, all(position > vec2f(0.0)) && all(position < vec2f(size)));
    }
    let color = vec4f(mix(past, current, blend.share), 1.0);
    textureStore(next_history, id.xy, color);
    textureStore(resolved, id.xy, color);
}
