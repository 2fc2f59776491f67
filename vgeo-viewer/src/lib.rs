//! The viewer of vgeo scenes: in a window, in a browser, or headless.
//!
//! All three read the same [`Options`] and drive the same session, whose [`State`](state::State) the panel shows. This
//! library exists for the program and its tests; an engine should use `vgeo-render`.

pub mod catcher;
pub mod link;
#[cfg(not(target_arch = "wasm32"))]
pub mod native;
mod opening;
pub mod options;
mod environment;
mod overview;
mod platform;
mod pose;
mod sample;
mod session;
pub mod state;
mod trace;
mod ui;
#[cfg(target_arch = "wasm32")]
pub mod web;

use opening::Opening;
pub use options::Options;
use overview::Viewpoint;
pub use pose::Pose;
use session::Session;
