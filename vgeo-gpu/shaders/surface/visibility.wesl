// The visibility buffer. It is in the bind group after the scene's.

import package::scene::camera::vgeo_camera;
import package::scene::group::VGEO_GROUP;

// For each pixel: the cluster's index in the cut × 128 + the triangle's in the cluster, and the depth's bits.
@group(VGEO_GROUP + 1) @binding(0) var<storage> vgeo_visibility: array<vec2u>;

// The reversed depth at a pixel: 0 where nothing is drawn. Ask for its surface only where it is above 0.
fn vgeo_depth(pixel: vec2u) -> f32 {
    return bitcast<f32>(vgeo_visibility[pixel.y * vgeo_camera.size.x + pixel.x].y);
}
