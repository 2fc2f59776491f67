// Temporal anti-aliasing and tone mapping.
//
// Samples are tone-mapped before they are averaged, or one bright sample would outweigh all others and leave the edge
// jagged. While anything changes, the history is reprojected and clamped to the colours now around the pixel, so that it
// leaves no trail. That clamp makes detail finer than a pixel flicker, so while nothing changes the frames are simply
// averaged.

import package::post::picture::{frame, load_frame, store_picture};

struct Blend {
    // This frame's share of the result.
    share: f32,
    is_still: u32,
    // With 0, the picture keeps what it shows, and only the history changes.
    is_shown: u32,
    padding: u32,
}

@group(0) @binding(2) var<uniform> blend: Blend;
// Two halves: pixels from here to where the previous frame showed the same point.
@group(0) @binding(3) var motion: texture_2d<u32>;
@group(0) @binding(4) var history: texture_2d<f32>;
@group(0) @binding(5) var bilinear: sampler;
@group(0) @binding(6) var next_history: texture_storage_2d<rgba16float, write>;

fn history_at(x: f32, y: f32) -> vec4f {
    return textureSampleLevel(history, bilinear, vec2f(x, y), 0.0);
}

// Catmull-Rom from five bilinear taps, the corners left out; bilinear alone would blur a moving picture.
fn sample_history(position: vec2f, size: vec2f) -> vec4f {
    let center = floor(position - 0.5) + 0.5;
    let t = position - center;
    let before = -0.5 * t * (1.0 - t) * (1.0 - t);
    let after = -0.5 * t * t * (1.0 - t);
    let middle = 1.0 - before - after;
    let first = (center - 1.0) / size;
    let inner = (center + t * (0.5 + t * (2.0 - 1.5 * t)) / middle) / size;
    let last = (center + 2.0) / size;
    let sum = history_at(inner.x, inner.y) * middle.x * middle.y
        + (history_at(first.x, inner.y) * before.x + history_at(last.x, inner.y) * after.x) * middle.y
        + (history_at(inner.x, first.y) * before.y + history_at(inner.x, last.y) * after.y) * middle.x;
    return sum / (middle.x + middle.y - middle.x * middle.y);
}

fn reprojected_history(pixel: vec2u, size: vec2u, current: vec4f) -> vec4f {
    var sum = current;
    var squares = current * current;
    for (var tap = 0u; tap < 9u; tap++) {
        if tap != 4u {
            let color = load_frame(clamp(pixel + vec2u(tap % 3u, tap / 3u), vec2u(1u), size) - 1u);
            sum += color;
            squares += color * color;
        }
    }
    let mean = sum / 9.0;
    let spread = 1.25 * sqrt(max(squares / 9.0 - mean * mean, vec4f(0.0)));
    let position = vec2f(pixel) + 0.5 + unpack2x16float(textureLoad(motion, pixel, 0).x);
    let clamped = clamp(sample_history(position, vec2f(size)), min(mean - spread, current), max(mean + spread, current));
    let was_in_view = all(position > vec2f(0.0)) && all(position < vec2f(size));
    return select(current, max(clamped, vec4f(0.0)), was_in_view);
}

@compute @workgroup_size(16, 8)
fn resolve(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(frame);
    if any(id.xy >= size) {
        return;
    }
    let current = load_frame(id.xy);
    var past: vec4f;
    if blend.is_still != 0u {
        past = textureLoad(history, id.xy, 0);
    } else {
        past = reprojected_history(id.xy, size, current);
    }
    let color = select(past + (current - past) * blend.share, current, blend.share == 1.0);
    textureStore(next_history, id.xy, color);
    if blend.is_shown != 0u {
        store_picture(id.xy, color);
    }
}
