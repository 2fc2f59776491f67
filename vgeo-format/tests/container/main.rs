//! The container format, on DAGs made without the builder.

mod damage;
mod fixtures;
mod round_trip;
