//! The byte order mark that some Windows editors put at the start of a text file.

/// `text` without its leading UTF-8 byte order mark, if it has one.
pub fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
