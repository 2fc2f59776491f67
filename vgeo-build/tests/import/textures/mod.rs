//! Images and materials, from source files to a scene's textures.

mod alpha;
mod classes;
mod foliage;
mod formats;
mod gltf;
mod names;
mod obj;
#[expect(dead_code, reason = "the texture builder's tests use the rest")]
#[path = "../../texture/support.rs"]
mod pixels;
mod runs;
mod samples;
mod scans;
mod support;
