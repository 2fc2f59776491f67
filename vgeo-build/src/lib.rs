//! Builds vgeo containers from meshes.

mod mesh;

pub use mesh::Mesh;
