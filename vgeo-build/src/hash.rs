//! Hashes for the builder's tables.

/// Hashes a grid position. Every bit of the result depends on every coordinate.
pub(crate) fn hash_point(point: [i32; 3]) -> u64 {
    let [x, y, z] = point.map(|coordinate| u64::from(coordinate as u32));
    let mixed = (x << 32 | y).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ z.wrapping_mul(0xC2B2_AE3D_27D4_EB4F);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    mixed ^ mixed >> 32
}

/// A corner's term in the sum that detects border points, given the next and previous points of its triangle.
///
/// Around an interior point, every neighbour appears once as `next` and once as `previous`, so the terms cancel. On a
/// border they do not. The hash must be strongly non-linear, because the indices around a point are often evenly
/// spaced.
pub(crate) fn border_balance(next: u32, previous: u32) -> u32 {
    let hash = |point: u32| {
        let mixed = point.wrapping_add(1).wrapping_mul(0x9E37_79B9);
        let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85EB_CA6B);
        mixed ^ mixed >> 13
    };
    hash(next).wrapping_sub(hash(previous))
}
