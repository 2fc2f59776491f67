//! Textures, from pixels to a file and back.

mod coverage;
mod damage;
mod mips;
mod support;
mod tiles;
