// Keeps each pixel's nearest translucent fragments in order, with 32-bit atomics. `scene/planes.wesl` has the layout.
//
// The first phase sorts their depths. In the second, each fragment looks for its depth among the layers and writes its id
// there, or else adds itself to the tail. The result does not depend on the order of the threads.

import package::raster::common::{PHASE_IDS, depth_bits, phase};
import package::raster::write::visibility;
import package::scene::planes::{VGEO_LAYERS, VGEO_TAIL_PLANE, VGEO_TAIL_UNIT, vgeo_plane_index};

// A key's low bits come from its triangle, so that surfaces at the same depth keep their order from frame to frame.
const TIE_BITS = 6u;
// A decal may lie this little behind the opaque surface, by rounding, and still be drawn.
const DECAL_TOLERANCE = 1.00002;

fn depth_word(plane: u32, index: u32) -> u32 {
    return 2u * vgeo_plane_index(plane, index) + 1u;
}

// Never 0, which marks an empty layer.
fn layer_key(depth: f32, seed: u32) -> u32 {
    return max(insertBits(depth_bits(depth), seed, 0u, TIE_BITS), 1u);
}

// The tests that need no texture fetch.
fn may_be_layer(index: u32, depth: f32, id: u32, key: u32) -> bool {
    let opaque_depth = atomicLoad(&visibility[depth_word(0u, index)]);
    let is_drawn_as_solid = opaque_depth != 0u && atomicLoad(&visibility[2u * index]) == id;
    if depth_bits(depth * DECAL_TOLERANCE) < opaque_depth || is_drawn_as_solid {
        return false;
    }
    return phase >= PHASE_IDS || key > atomicLoad(&visibility[depth_word(VGEO_LAYERS, index)]);
}

// Each layer keeps the nearer of its own key and the one that comes to it, and passes the other on.
fn insert_layer(index: u32, key: u32) {
    var carried = key;
    for (var plane = 1u; plane <= VGEO_LAYERS; plane++) {
        let held = atomicMax(&visibility[depth_word(plane, index)], carried);
        if held == 0u {
            break;
        }
        carried = min(held, carried);
    }
}

// Says whether a layer had room for the id. Layers with equal keys pass ids on in the same way as keys.
fn name_layer(index: u32, key: u32, id: u32) -> bool {
    var carried = id;
    for (var plane = 1u; plane <= VGEO_LAYERS; plane++) {
        if atomicLoad(&visibility[depth_word(plane, index)]) == key {
            let held = atomicMax(&visibility[depth_word(plane, index) - 1u], carried);
            if held == 0u {
                return true;
            }
            carried = min(held, carried);
        }
    }
    return false;
}

// Optical depths add up where transmittances multiply, and sums of integers are the same in any order.
fn add_to_tail(index: u32, color: vec3f, opacity: f32) {
    let terms = vec4u(vec4f(saturate(color), 1.0) * (-log(max(1.0 - opacity, 0.002)) / VGEO_TAIL_UNIT) + 0.5);
    for (var term = 0u; term < 4u; term++) {
        atomicAdd(&visibility[2u * vgeo_plane_index(VGEO_TAIL_PLANE + term / 2u, index) + term % 2u], terms[term]);
    }
}
