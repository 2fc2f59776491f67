// What `vgeo_cut::wgsl::drawn` gives a host: all of this module, and of every module that it imports.

import package::scene::vertex::vgeo_vertex;
