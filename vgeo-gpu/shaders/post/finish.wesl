// Turns a frame into a picture, without TAA.

import package::post::picture::{frame, load_frame, store_picture};

@compute @workgroup_size(16, 8)
fn finish(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < textureDimensions(frame)) {
        store_picture(id.xy, load_frame(id.xy));
    }
}
