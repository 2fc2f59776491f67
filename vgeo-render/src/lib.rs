//! vgeo-render.
