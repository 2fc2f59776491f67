// What `vgeo_render::wgsl::surface` gives a host: all of these modules, and of every module that they import.

import package::scene::vertex::vgeo_vertex;
import package::surface::inputs::vgeo_inputs;
import package::surface::reconstruct::vgeo_surface;
