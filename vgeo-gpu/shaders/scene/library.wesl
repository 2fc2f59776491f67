// What `vgeo_cut::wgsl::drawn` gives a host: all of these modules, and of every module that they import.

import package::scene::extras::vgeo_extras;
import package::scene::texture::vgeo_sample;
import package::scene::vertex::vgeo_vertex;
