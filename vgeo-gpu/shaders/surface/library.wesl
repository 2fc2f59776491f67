// What `vgeo_render::wgsl::surface` gives a host: all of these modules, and of every module that they import.

import package::scene::vertex::vgeo_vertex;
import package::surface::inputs::vgeo_inputs;
import package::surface::layers::vgeo_layer;

// The linker loads a module only if something in it is used. build.rs removes this function afterwards.
fn library_modules() {
    _ = vgeo_vertex;
    _ = vgeo_inputs;
    _ = vgeo_layer;
}
