// What `vgeo_cut::wgsl::drawn` gives a host: all of this module, and of every module that it imports.

import package::scene::vertex::vgeo_vertex;

// The linker loads a module only if something in it is used. build.rs removes this function afterwards.
fn library_modules() {
    _ = vgeo_vertex;
}
