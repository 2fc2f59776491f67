//! ZBrush's vertex colours, which other sculpting programs write too: after an object's vertices come comments
//! `#MRGB`, with eight hexadecimal digits for each of them, of a mask, red, green and blue.

use std::ops::Range;

use crate::import::{
    color::WHITE,
    error::{Result, malformed},
    text,
};

/// One `#MRGB` comment.
pub(super) struct Paint {
    pub vertices_before: usize,
    /// Where its digits are in the text.
    pub digits: Range<usize>,
}

/// Writes the comments' colours into `colors`, extending it as needed.
pub(super) fn apply(text: &[u8], comments: &[Paint], colors: &mut Vec<[u8; 4]>) -> Result<()> {
    for block in comments.chunk_by(|a, b| a.vertices_before == b.vertices_before) {
        let entries = block.iter().flat_map(|comment| text[comment.digits.clone()].chunks(8));
        let end = block[0].vertices_before;
        let start = end.saturating_sub(entries.clone().count());
        colors.resize(colors.len().max(end), WHITE);
        for (color, entry) in colors[start..end].iter_mut().zip(entries) {
            let number = str::from_utf8(entry).ok().and_then(|digits| u32::from_str_radix(digits, 16).ok());
            let unreadable = || text::on_line(text, entry, malformed!("{} is not a colour", text::quoted(entry)));
            let [_, red, green, blue] = number.filter(|_| entry.len() == 8).ok_or_else(unreadable)?.to_be_bytes();
            *color = [red, green, blue, u8::MAX];
        }
    }
    Ok(())
}
