//! The cut and the rasterisers on a real adapter, against CPU twins and ray casts. Without an adapter they fail.

mod shaders;
mod stage;
