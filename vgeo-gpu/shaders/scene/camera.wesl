// The view that is drawn.

import package::scene::group::VGEO_GROUP;

struct VgeoCamera {
    // From world axes with the eye at the origin. Depth is reversed, and the jitter is in it.
    clip_from_eye: mat4x4f,
    // From the same space to the previous frame's clip space, without jitter.
    previous_clip_from_eye: mat4x4f,
    // The inverse of `clip_from_eye`.
    eye_from_clip: mat4x4f,
    eye_high: vec3f,
    // VGEO_SIDE_...
    side: u32,
    eye_low: vec3f,
    // VGEO_MIRROR_...
    mirroring: u32,
    // In pixels.
    size: vec2u,
    // How far the picture is shifted, in pixels, right and down.
    jitter: vec2f,
    // How many instances there are, and how many moved ones are listed after them.
    instance_count: u32,
    moved_count: u32,
    // Where the blocks' addresses start in the table.
    blocks_start: u32,
    padding: u32,
    // Of a texel of the atlas, in its UVs.
    atlas_texel_size: vec2f,
    // One over `size`.
    inverse_size: vec2f,
}

const VGEO_SIDE_MATERIAL = 0u;
const VGEO_SIDE_FRONT = 1u;
const VGEO_SIDE_BACK = 2u;
const VGEO_SIDE_DOUBLE = 3u;

const VGEO_MIRROR_CORRECT = 0u;
const VGEO_MIRROR_FLIP = 1u;
const VGEO_MIRROR_DOUBLE = 2u;

@group(VGEO_GROUP) @binding(0) var<uniform> vgeo_camera: VgeoCamera;

// Where a pixel position (centres at halves) with a reversed depth lies, in world axes with the eye at the origin.
fn vgeo_unproject(pixel: vec2f, depth: f32) -> vec3f {
    let ndc = (pixel * vgeo_camera.inverse_size - 0.5) * vec2f(2.0, -2.0);
    let point = vgeo_camera.eye_from_clip * vec4f(ndc, depth, 1.0);
    return point.xyz / point.w;
}
