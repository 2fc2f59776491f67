//! A whole container: its head, its hierarchy, every page, and a cut.

#![no_main]

use vgeo_format::{Container, gpu};

libfuzzer_sys::fuzz_target!(init: vgeo_fuzz::write_seeds("container", vgeo_fuzz::containers()), |bytes: &[u8]| {
    if let Ok(container) = Container::parse(bytes.to_vec().into()) {
        let (valid, cut) = (container.verify().is_ok(), container.cut_within(0.0));
        assert!(cut.is_ok() || !valid, "a verified container has a cut");
        cut.unwrap_or_default().iter().for_each(vgeo_fuzz::check);
        let root = gpu::root_block(container.head(), &mut Default::default());
        assert!(root.is_ok() || !valid, "a verified container opens");
        gpu::piece_block(&container.head().layout, container.pages());
    }
});
