//! JSON has no NaN or infinity. JavaScript writes `null` for them, but Python and C write bare words, as in the bounds
//! of an accessor with one bad vertex. This rewrites the words as `null`, so that they cost only their own value.

/// How the words start after their sign, in lower case. C libraries add to them, as in `nan(ind)` and `1.#QNAN`.
const STARTS: [&[u8]; 3] = [b"nan", b"inf", b"1.#"];

/// `None` if the text has no such word.
pub(super) fn replace_with_null(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let is_punctuation = |byte: &u8| byte.is_ascii_whitespace() || b",:[]{}\"".contains(byte);
    let (mut rewritten, mut copied, mut at) = (String::new(), 0, 0);
    while at < bytes.len() {
        if bytes[at] == b'"' {
            at = end_of_string(bytes, at + 1);
        } else if is_punctuation(&bytes[at]) {
            at += 1;
        } else {
            let end = bytes[at..].iter().position(is_punctuation).map_or(bytes.len(), |length| at + length);
            let start = text[at..end].trim_start_matches('-').as_bytes().get(..3).unwrap_or_default();
            if STARTS.iter().any(|spelling| start.eq_ignore_ascii_case(spelling)) {
                rewritten.extend([&text[copied..at], "null"]);
                copied = end;
            }
            at = end;
        }
    }
    (copied > 0).then(|| rewritten + &text[copied..])
}

/// The position after the quote that closes the string whose contents start at `at`.
fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    while let Some(offset) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + offset] == b'"' {
            return at + offset + 1;
        }
        at += offset + 2;
    }
    bytes.len()
}
