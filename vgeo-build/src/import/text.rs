//! A zero-copy tokeniser for the text formats, with chunking for parallel parsing.
//!
//! Text is handled as bytes: the syntax is ASCII, and names may be in any code page. Lines are not counted while
//! parsing; an error computes its line number afterwards.

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use bytes::Bytes;
use rayon::prelude::*;

use super::error::{ImportError, Result, malformed};

const CHUNK_BYTES: usize = 1 << 20;

/// The text without its byte order mark, and in UTF-8 if that said otherwise.
pub(super) fn without_bom(bytes: Bytes) -> Bytes {
    match encoding_rs::Encoding::for_bom(&bytes) {
        None => bytes,
        Some((encoding, mark)) if encoding == encoding_rs::UTF_8 => bytes.slice(mark..),
        Some((encoding, _)) => encoding.decode(&bytes).0.into_owned().into(),
    }
}

/// Cuts `text[start..]` into runs of whole lines, never after a line that a backslash continues.
pub(super) fn chunks(text: &[u8], mut start: usize) -> Vec<Range<usize>> {
    let mut chunks = Vec::new();
    while start < text.len() {
        let least = (start + CHUNK_BYTES).min(text.len());
        let end = memchr::memchr2_iter(b'\n', b'\r', &text[least..])
            .map(|at| least + at)
            .find(|&at| !matches!(text[at - 1], b'\r' | b'\n') && !is_continued(&text[..at]))
            .unwrap_or(text.len());
        chunks.push(start..end);
        start = end;
    }
    chunks
}

/// Maps `items` in parallel, and returns the earliest item's error regardless of scheduling. It skips items after a
/// known error, because each error scans the text for its line number, and every chunk may have one.
pub(super) fn try_map<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    map: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let first_error = AtomicUsize::new(usize::MAX);
    let results = Vec::from_iter(items).into_par_iter().enumerate().filter_map(|(at, item)| {
        (at < first_error.load(Relaxed)).then(|| map(item).inspect_err(|_| _ = first_error.fetch_min(at, Relaxed)))
    });
    results.collect::<Vec<_>>().into_iter().collect()
}

/// Moves `more` to the end of `all`.
pub(super) fn append<T>(all: &mut Vec<T>, mut more: Vec<T>) {
    if all.is_empty() { *all = more } else { all.append(&mut more) }
}

pub(super) fn is_continued(line: &[u8]) -> bool {
    line.iter().rfind(|&&byte| !matches!(byte, b' ' | b'\t')) == Some(&b'\\')
}

/// An iterator over non-blank lines, without their leading whitespace. LF, CRLF and CR all end a line.
#[derive(Clone)]
pub(super) struct Lines<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    /// Where the last line ended.
    pub fn position(&self) -> usize {
        self.at
    }

    /// Extends `line`, which must be the last one returned, over the lines that trailing backslashes join to it.
    pub fn with_continuations(&mut self, line: &'a [u8]) -> &'a [u8] {
        let start = self.at - line.len();
        while is_continued(&self.text[start..self.at]) && self.next().is_some() {}
        &self.text[start..self.at]
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let start = self.at + self.text[self.at..].iter().position(|&byte| byte > b' ')?;
        let rest = &self.text[start..];
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        self.at = start + length;
        Some(&rest[..length])
    }
}

/// Where `part`, which is a slice of `text`, lies in it.
pub(super) fn range_within(text: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// Adds to an error the number of `line`, which is a slice of `text`.
#[cold]
pub(super) fn on_line(text: &[u8], line: &[u8], error: ImportError) -> ImportError {
    let before = &text[..range_within(text, line).start];
    let ends = |end| memchr::memchr_iter(end, before).count();
    error.at(format_args!("line {}", ends(b'\n').max(ends(b'\r')) + 1))
}

/// Quotes up to 40 bytes of a word, for an error message.
pub(super) fn quoted(word: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&word[..word.len().min(40)]))
}

/// An iterator over the remaining words of a line. A `#` starts a comment.
#[derive(Clone, Copy)]
pub(super) struct Words<'a>(pub &'a [u8]);

#[inline]
fn is_gap(byte: u8) -> bool {
    byte <= b' ' || byte == b'\\'
}

impl Words<'_> {
    /// Skips to the next word, and says whether there is one.
    #[inline]
    pub fn has_more(&mut self) -> bool {
        while let [first, rest @ ..] = self.0 {
            if !is_gap(*first) {
                return *first != b'#';
            }
            self.0 = rest;
        }
        false
    }

    #[inline]
    pub fn at_word_end(&self) -> bool {
        self.0.first().is_none_or(|&byte| is_gap(byte) || byte == b'#')
    }

    /// Takes `byte` if it comes next.
    #[inline]
    pub fn take_byte(&mut self, byte: u8) -> bool {
        let Some(rest) = self.0.strip_prefix(&[byte]) else { return false };
        self.0 = rest;
        true
    }

    /// Takes a sign and at most 18 digits, if they come next.
    #[inline]
    pub fn take_integer(&mut self) -> Option<i64> {
        let negative = self.take_byte(b'-');
        if !negative {
            self.take_byte(b'+');
        }
        let (mut value, mut digits) = (0i64, 0);
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0 {
            value = value.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
            digits += 1;
            self.0 = rest;
        }
        (1..=18).contains(&digits).then(|| if negative { -value } else { value })
    }

    /// The next word as a number, which may be NaN or infinite.
    #[inline]
    pub fn number(&mut self) -> Result<f64> {
        self.has_more();
        if let Ok((value, length)) = fast_float2::parse_partial(self.0) {
            let rest = Words(&self.0[length..]);
            // Do not parse MSVC's `-1.#IND` as -1 followed by a comment.
            if rest.at_word_end() && !rest.0.starts_with(b"#IN") && !rest.0.starts_with(b"#QNAN") {
                *self = rest;
                return Ok(value);
            }
        }
        self.unusual_number()
    }

    #[cold]
    fn unusual_number(&mut self) -> Result<f64> {
        let word = self.next().ok_or_else(|| malformed!("a number is missing"))?;
        // Microsoft's C libraries and .NET spell NaN and infinity in their own ways.
        let lower = word.to_ascii_lowercase();
        if ["1.#", "nan(", "∞"].iter().any(|spelling| memchr::memmem::find(&lower, spelling.as_bytes()).is_some()) {
            return Ok(f64::NAN);
        }
        let hint = if word.contains(&b',') { "; write decimals with a point, and spaces between numbers" } else { "" };
        Err(malformed!("{} is not a number{hint}", quoted(word)))
    }

    #[inline]
    pub fn finite_number(&mut self) -> Result<f64> {
        let mut before = *self;
        let value = self.number()?;
        if value.is_finite() {
            return Ok(value);
        }
        Err(malformed!("{} is not a finite number", quoted(before.next().unwrap_or_default())))
    }

    /// The next three numbers, which may be NaN or infinite.
    #[inline]
    pub fn point(&mut self) -> Result<[f64; 3]> {
        Ok([self.number()?, self.number()?, self.number()?])
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        if !self.has_more() {
            return None;
        }
        let (word, rest) = self.0.split_at(self.0.iter().position(|&byte| is_gap(byte)).unwrap_or(self.0.len()));
        self.0 = rest;
        Some(word)
    }
}
