//! The cut and the rasterisers on a real adapter, against CPU twins and ray casts. Without an adapter they fail.

mod blending;
mod culling;
mod cut;
mod embedding;
mod host_shader;
mod image;
mod masks;
mod materials;
mod oracle;
mod overflow;
mod props;
mod raster;
mod reference;
mod shading;
mod stage;
mod textures;
