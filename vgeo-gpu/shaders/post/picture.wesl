// The input and the output of the pass that finishes a picture. An `hdr` picture is not tone-mapped.

import package::post::tone_map::{encode, tone_map};

@group(0) @binding(0) var frame: texture_2d<f32>;
@if(hdr) @group(0) @binding(1) var picture: texture_storage_2d<rgba16float, write>;
@if(!hdr) @group(0) @binding(1) var picture: texture_storage_2d<rgba8unorm, write>;

// Linear and premultiplied.
fn load_frame(pixel: vec2u) -> vec4f {
    @if(hdr) return abs(textureLoad(frame, pixel, 0));
    @if(!hdr) return tone_map(textureLoad(frame, pixel, 0));
}

fn store_picture(pixel: vec2u, color: vec4f) {
    @if(hdr) textureStore(picture, pixel, color);
    @if(!hdr) textureStore(picture, pixel, encode(color));
}
