//! Stands in for `crc32fast` while fuzzing. Whoever writes a hostile container can make its checksums right, so the
//! code behind them must hold too; a fuzzer alone would never get past one.

/// The same for all bytes.
pub fn hash(_: &[u8]) -> u32 {
    0
}
