//! The container format, on DAGs made without the builder.

mod damage;
mod extras;
mod fixtures;
mod golden;
mod manifest;
mod round_trip;
mod scenes;
mod sources;
