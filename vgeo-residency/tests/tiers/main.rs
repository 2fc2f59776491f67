//! Residency against a stand-in for the GPU that sees only what the changes put into its pool, atlas and table.

mod budgets;
mod claims;
mod faults;
mod machine;
mod stalls;
mod textures;
mod tiles;
