//! The importers and the conversion, tested on files that the tests write.

mod corpus;
mod damage;
mod gltf;
mod joining;
mod mutation;
mod obj;
mod pipeline;
mod ply;
mod poses;
mod scene;
mod stl;
mod support;
mod tangents;
mod textures;
mod writers;
mod zip;
