//! The viewer's tests. Those of the program run the real binary, on whatever GPU adapter there is.

mod catcher;
mod links;
mod outputs;
mod poses;
mod refusals;
mod shading;
mod slow_server;
mod support;
#[cfg(target_os = "linux")]
mod window;
