//! The entry point of `vgeo-viewer`, native and wasm.

#[cfg(target_arch = "wasm32")]
mod cpp_heap;

#[cfg(not(target_arch = "wasm32"))]
fn main() -> std::process::ExitCode {
    vgeo_viewer::native::main()
}

#[cfg(target_arch = "wasm32")]
fn main() {
    vgeo_viewer::web::main();
}
