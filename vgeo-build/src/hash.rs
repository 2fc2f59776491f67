//! The hash of a grid point, for the builder's open-addressed tables.

/// Every bit of the result depends on every coordinate.
pub(crate) fn hash_point(point: [i32; 3]) -> u64 {
    let [x, y, z] = point.map(|coordinate| u64::from(coordinate as u32));
    let mixed = (x << 32 | y).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ z.wrapping_mul(0xC2B2_AE3D_27D4_EB4F);
    let mixed = (mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    mixed ^ mixed >> 32
}
