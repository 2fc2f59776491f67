//! Stands in for `crc32fast` while fuzzing. Whoever writes a hostile container can make its checksums right, so the
//! code behind them must hold too; a fuzzer alone would never get past one.

/// The same for all bytes.
pub fn hash(_: &[u8]) -> u32 {
    0
}

/// For the viewer's image libraries, which no target calls.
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
