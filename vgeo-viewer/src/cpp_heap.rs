//! C++'s `new` and `delete` for wasm, which has no C++ runtime. meshopt calls them while the sample is built.
#![expect(unsafe_code, reason = "C++ calls these by their linker names, with raw pointers")]

use std::alloc::{self, Layout};

/// The alignment that C++ expects. `delete` is not given the size, so a header of this size before each block holds its
/// layout.
const HEADER_BYTES: usize = 16;

#[unsafe(export_name = "_Znwm")]
extern "C" fn new(bytes: usize) -> *mut u8 {
    let layout = Layout::from_size_align(bytes.saturating_add(HEADER_BYTES), HEADER_BYTES);
    let layout = layout.unwrap_or_else(|_| std::process::abort());
    // SAFETY: the layout is not empty, and its first `HEADER_BYTES` are enough for a `Layout` and aligned for one.
    unsafe {
        let header = alloc::alloc(layout);
        if header.is_null() {
            alloc::handle_alloc_error(layout);
        }
        header.cast::<Layout>().write(layout);
        header.add(HEADER_BYTES)
    }
}

#[unsafe(export_name = "_ZdlPv")]
unsafe extern "C" fn delete(block: *mut u8) {
    if !block.is_null() {
        // SAFETY: C++ deletes only what `new` gave it, and that once.
        unsafe {
            let header = block.sub(HEADER_BYTES);
            alloc::dealloc(header, header.cast::<Layout>().read());
        }
    }
}
