//! The cut and the rasterisers on a real adapter, against CPU twins and ray casts. Without an adapter they fail.

mod culling;
mod cut;
mod embedding;
mod materials;
mod overflow;
mod raster;
mod reference;
mod shading;
mod stage;
