//! Khronos's glTF test models, drawn by the real viewer: each must show what its test intends.
//!
//! The models are read from `textured/` in the folder that `VGEO_CORPUS` names. Without that variable only a
//! generated one is drawn.
//!
//! Most checks are repeated on a scene that was broken on purpose, and must fail there. `VGEO_PICTURES` may name a folder
//! that gets every picture.

mod base_color;
mod camera;
mod comparison;
mod emission;
mod generated;
mod glass;
mod model;
mod normal_maps;
mod oracle;
mod picture;
mod roughness;
mod texture_slots;
