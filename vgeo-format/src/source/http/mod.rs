//! Reads files from a web server: with hyper on native targets, and with `fetch` in a browser.
//!
//! Both clients share the checks in [`response`], the [`retry`] policy, the least [`pace`], and the assembly of a
//! range from [`parts`].

#[cfg(target_arch = "wasm32")]
mod browser;
#[cfg(not(target_arch = "wasm32"))]
mod native;
mod pace;
mod parts;
mod request;
mod response;
mod retry;

#[cfg(target_arch = "wasm32")]
pub(super) use browser::Client;
#[cfg(not(target_arch = "wasm32"))]
pub(super) use native::Client;
#[cfg(not(target_arch = "wasm32"))]
pub use native::HttpOptions;
