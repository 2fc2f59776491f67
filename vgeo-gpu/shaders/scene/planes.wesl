// The layout of the visibility buffer. It is made of planes of two words a pixel, row by row.
//
// The first plane holds the nearest opaque fragment: a triangle's id, which is its cluster's index in the cut × 128 + its
// index in the cluster, and its depth's bits. A view of a scene with blended materials has more planes. The layers hold the
// nearest translucent fragments in the same form, nearest first, with a depth of 0 after the last. The two planes of the tail
// hold sums over all farther ones: of the optical depth times red, green and blue, and of the optical depth.

import package::scene::camera::vgeo_camera;

const VGEO_LAYERS = 4u;
const VGEO_TAIL_PLANE = 1u + VGEO_LAYERS;
const VGEO_PLANES = VGEO_TAIL_PLANE + 2u;
// The tail's sums are in these units.
const VGEO_TAIL_UNIT = 1.0 / 4096.0;

// Where a pixel of a plane is, counted in pairs of words. `index` is the pixel's place in a plane.
fn vgeo_plane_index(plane: u32, index: u32) -> u32 {
    return plane * vgeo_camera.size.x * vgeo_camera.size.y + index;
}
