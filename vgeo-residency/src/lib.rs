//! vgeo-residency.
