//! The builder, tested through the containers that it writes.

mod attributes;
mod closed;
#[cfg(feature = "import")]
mod corpus;
mod extras;
mod honesty;
mod input;
mod oracle;
mod picture;
mod precision;
mod roots;
mod shapes;
mod support;
mod town;
