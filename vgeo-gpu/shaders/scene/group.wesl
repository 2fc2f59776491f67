// The bind group of the scene's buffers. A host that includes a library declares this itself.

const VGEO_GROUP = 0;
