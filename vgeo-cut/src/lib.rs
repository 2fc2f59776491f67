//! vgeo-cut.
