//! Files on a web server: hyper on native targets and fetch in a browser, under the same [`rules`].

#[cfg(target_arch = "wasm32")]
mod browser;
#[cfg(not(target_arch = "wasm32"))]
mod native;
#[cfg(not(target_arch = "wasm32"))]
mod options;
mod parts;
mod retry;
mod rules;

#[cfg(target_arch = "wasm32")]
pub(super) use browser::Client;
#[cfg(not(target_arch = "wasm32"))]
pub(super) use native::Client;
#[cfg(not(target_arch = "wasm32"))]
pub use options::HttpOptions;
