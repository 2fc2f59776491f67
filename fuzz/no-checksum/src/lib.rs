//! Stands in for `crc32fast` while fuzzing. Whoever writes a hostile container can make its checksums right, so the
//! code after the checks must be robust too, but a fuzzer would never get past a real checksum.

/// Returns the same checksum for any input.
pub fn hash(_: &[u8]) -> u32 {
    0
}

/// The same, for checksums that are taken in parts, as those of texture tiles are.
#[derive(Clone, Default, Debug)]
pub struct Hasher;

impl Hasher {
    pub fn new() -> Self {
        Self
    }

    pub fn update(&mut self, _: &[u8]) {}

    pub fn combine(&mut self, _: &Self) {}

    pub fn reset(&mut self) {}

    pub fn finalize(self) -> u32 {
        0
    }
}
