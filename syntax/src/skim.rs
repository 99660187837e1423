//! Finding where things end, without building a tree.
//!
//! Nothing here judges the text. On valid RON each function agrees with the parser, and on anything else it still returns, in
//! time that is linear in what it passes. Positions are byte offsets.
//!
//! ```
//! use subscene_syntax::skim;
//!
//! let text = r#"/* first */ Door(sign: ":)"), Wall"#;
//! let start = skim::skip_blank(text, 0);
//! assert_eq!(&text[start..skim::word_end(text, start)], "Door");
//! assert_eq!(&text[start..skim::value_end(text, start).unwrap()], r#"Door(sign: ":)")"#);
//! ```

use unicode_ident::{is_xid_continue, is_xid_start};

/// The byte at `at`, or 0 past the end.
#[inline(always)]
pub(crate) fn byte_at(text: &str, at: usize) -> u8 {
    text.as_bytes().get(at).copied().unwrap_or(0)
}

pub(crate) fn char_at(text: &str, at: usize) -> Option<char> {
    text.get(at..)?.chars().next()
}

/// Where the `\n` that ends this line is, or else the end of the text.
pub(crate) fn line_end(text: &str, at: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |len| at + len)
}

/// The first position from `at` that is not white space or a comment. A comment that is never closed runs to the end.
#[inline]
pub fn skip_blank(text: &str, mut at: usize) -> usize {
    loop {
        match byte_at(text, at) {
            b' ' | b'\t'..=b'\r' => at += 1,
            b'/' | 0x80.. => match rare_blank_end(text, at) {
                Some(end) if end == at => return at,
                Some(end) => at = end,
                None => return text.len(),
            },
            _ => return at,
        }
    }
}

/// The end of the one comment, or the one space outside ASCII, at `at`. That is `at` if there is neither, and `None` if the
/// comment is never closed.
pub(crate) fn rare_blank_end(text: &str, at: usize) -> Option<usize> {
    match (char_at(text, at), byte_at(text, at + 1)) {
        (Some('/'), b'/') => Some(line_end(text, at)),
        (Some('/'), b'*') => block_comment_end(text, at),
        (Some(space @ ('\u{85}' | '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}')), _) => {
            Some(at + space.len_utf8())
        }
        _ => Some(at),
    }
}

fn block_comment_end(text: &str, start: usize) -> Option<usize> {
    let mut depth = 1usize;
    let mut at = start + 2;
    while depth > 0 {
        at += memchr::memchr2(b'/', b'*', &text.as_bytes()[at..])?;
        match text.as_bytes()[at..] {
            [b'/', b'*', ..] => {
                depth += 1;
                at += 2;
            }
            [b'*', b'/', ..] => {
                depth -= 1;
                at += 2;
            }
            _ => at += 1,
        }
    }
    Some(at)
}

/// A table, because every byte of every name is looked up.
const IS_ASCII_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// The end of the identifier at `at`, which may be a raw one such as `r#type`; or `at`, if none starts there.
#[inline(always)]
pub fn word_end(text: &str, at: usize) -> usize {
    if byte_at(text, at).is_ascii_digit() {
        return at;
    }
    let mut end = at;
    while IS_ASCII_WORD[usize::from(byte_at(text, end))] {
        end += 1;
    }
    match byte_at(text, end) {
        b'#' | 0x80.. => rare_word_end(text, at),
        _ => end,
    }
}

#[cold]
fn rare_word_end(text: &str, at: usize) -> usize {
    let rest = text.get(at..).unwrap_or_default();
    if let Some(raw) = rest.strip_prefix("r#") {
        let after = raw.trim_start_matches(|c| is_xid_continue(c) || matches!(c, '.' | '+' | '-'));
        if after.len() < raw.len() {
            return text.len() - after.len();
        }
    }
    match rest.strip_prefix(|c| is_xid_start(c) || c == '_') {
        Some(tail) => text.len() - tail.trim_start_matches(is_xid_continue).len(),
        None => at,
    }
}

/// The end of the string whose opening quote is at `quote`, and whether it has an escape.
#[inline]
pub(crate) fn string_end(text: &str, quote: usize) -> Option<(usize, bool)> {
    let mut has_escape = false;
    let mut at = quote + 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', text.as_bytes().get(at..)?)?;
        if byte_at(text, at) == b'"' {
            return Some((at + 1, has_escape));
        }
        has_escape = true;
        at += 2;
    }
}

/// How many `#` there are in a row from `at`.
pub(crate) fn count_hashes(text: &str, at: usize) -> usize {
    text.as_bytes()[at..].iter().take_while(|byte| **byte == b'#').count()
}

/// The end of the raw string whose opening quote is at `quote`, after that many `#`.
pub(crate) fn raw_string_end(text: &str, quote: usize, hashes: usize) -> Option<usize> {
    let mut at = quote + 1;
    loop {
        at += memchr::memchr(b'"', &text.as_bytes()[at..])? + 1;
        if count_hashes(text, at) >= hashes {
            return Some(at + hashes);
        }
    }
}

/// Where the opening quote is, if a raw string or a string of bytes starts at `at`.
pub(crate) fn prefixed_quote(text: &str, at: usize) -> Option<usize> {
    let quote = match text.as_bytes().get(at..)? {
        [b'b', b'r', ..] => at + 2 + count_hashes(text, at + 2),
        [b'r', ..] => at + 1 + count_hashes(text, at + 1),
        [b'b', ..] => at + 1,
        _ => return None,
    };
    (byte_at(text, quote) == b'"').then_some(quote)
}

/// The end of the string of any kind whose opening quote is at `quote`. What comes before the quote tells the kind.
#[inline]
pub(crate) fn any_string_end(text: &str, quote: usize) -> Option<usize> {
    let before = &text.as_bytes()[..quote];
    let hashes = before.iter().rev().take_while(|byte| **byte == b'#').count();
    if before[..quote - hashes].ends_with(b"r") {
        return raw_string_end(text, quote, hashes);
    }
    string_end(text, quote).map(|(end, _)| end)
}

/// The end of the character whose opening quote is at `quote`.
pub(crate) fn char_end(text: &str, quote: usize) -> Option<usize> {
    const LONGEST_ESCAPE: usize = r"\u{10ffff}".len();
    let first = char_at(text, quote + 1)?;
    if first != '\\' {
        let closer = quote + 1 + first.len_utf8();
        return (byte_at(text, closer) == b'\'').then_some(closer + 1);
    }
    let closer = (quote + 3..=quote + 1 + LONGEST_ESCAPE).find(|at| byte_at(text, *at) == b'\'')?;
    Some(closer + 1)
}

/// The end of what looks like a number at `start`, or like a range of numbers.
pub(crate) fn number_end(text: &str, start: usize) -> usize {
    let mut at = start;
    loop {
        match byte_at(text, at) {
            b'b' if byte_at(text, at + 1) == b'\'' => at = char_end(text, at + 1).unwrap_or(at + 1),
            b'=' if text.as_bytes()[start..at].ends_with(b"..") => at += 1,
            b'.' | b'+' | b'-' => at += 1,
            byte if IS_ASCII_WORD[usize::from(byte)] => at += 1,
            _ => return at,
        }
    }
}

/// Whether a word is a number, as `inf` is.
#[inline]
pub(crate) fn is_number_word(word: &[u8]) -> bool {
    matches!(word, b"inf" | b"inff32" | b"inff64" | b"NaN" | b"NaNf32" | b"NaNf64")
}

/// The end of the value that starts at `at`; `None` if none starts there, or if it is never closed.
///
/// Brackets are counted and not paired, so `(]` passes for a value.
pub fn value_end(text: &str, at: usize) -> Option<usize> {
    match byte_at(text, at) {
        b'(' | b'[' | b'{' => return bracket_end(text, at),
        b'"' => return string_end(text, at).map(|(end, _)| end),
        b'\'' => return char_end(text, at),
        b'0'..=b'9' | b'+' | b'-' | b'.' => return Some(number_end(text, at)),
        b'b' if byte_at(text, at + 1) == b'\'' => return Some(number_end(text, at)),
        _ => {}
    }
    if let Some(quote) = prefixed_quote(text, at) {
        return any_string_end(text, quote);
    }
    let end = word_end(text, at);
    if end == at {
        return None;
    }
    if is_number_word(&text.as_bytes()[at..end]) {
        return Some(number_end(text, at));
    }
    let next = skip_blank(text, end);
    if byte_at(text, next) == b'(' { bracket_end(text, next) } else { Some(end) }
}

#[inline]
fn bracket_end(text: &str, opener: usize) -> Option<usize> {
    let mut depth = 0;
    for bracket in Brackets::new(text, opener) {
        depth += bracket.step;
        if depth == 0 {
            return Some(bracket.at + 1);
        }
    }
    None
}

pub(crate) struct Bracket {
    pub at: usize,
    /// 1 if it opens, and -1 if it closes.
    pub step: isize,
}

/// The brackets that are outside strings, characters and comments. It ends early at one of those that is never closed.
pub(crate) struct Brackets<'t> {
    text: &'t str,
    /// The start of the block that is being read.
    block: usize,
    /// A bit for each byte of the block that may matter, and has not been looked at.
    marks: u64,
}

const BLOCK: usize = 64;

/// By byte: how it changes the depth of brackets.
const STEPS: [i8; 256] = {
    let mut steps = [0; 256];
    let mut kind = 0;
    while kind < 3 {
        steps[b"([{"[kind] as usize] = 1;
        steps[b")]}"[kind] as usize] = -1;
        kind += 1;
    }
    steps
};

/// A bit for each bracket, quote and slash in the block that starts at `at`.
#[inline]
fn marks_from(text: &str, at: usize) -> u64 {
    let rest = text.as_bytes().get(at..).unwrap_or_default();
    if let Some(block) = rest.first_chunk() {
        return marks_in(block);
    }
    let mut padded = [0; BLOCK];
    padded[..rest.len()].copy_from_slice(rest);
    marks_in(&padded)
}

/// It has no branches, so that the compiler turns it into vector instructions.
#[inline(never)]
fn marks_in(block: &[u8; BLOCK]) -> u64 {
    let mut flags = [0u8; BLOCK];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        // Each mask hides the one bit by which two characters differ.
        let is_round = byte & !0x01 == b'(';
        let is_other_opener = byte & !0x20 == b'[';
        let is_other_closer = byte & !0x20 == b']';
        let is_apostrophe_or_slash = byte & !0x08 == b'\'';
        *flag = u8::from(is_round | is_other_opener | is_other_closer | is_apostrophe_or_slash | (byte == b'"'));
    }
    let mut marks = 0;
    for (index, eight) in flags.as_chunks::<8>().0.iter().enumerate() {
        // The product has the lowest bits of the eight bytes side by side in its highest byte.
        let gathered = u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        marks |= gathered << (8 * index);
    }
    marks
}

impl<'t> Brackets<'t> {
    #[inline]
    pub fn new(text: &'t str, at: usize) -> Self {
        Self { text, block: at, marks: marks_from(text, at) }
    }

    #[inline]
    fn jump_to(&mut self, at: usize) {
        if at - self.block < BLOCK {
            self.marks &= u64::MAX << (at - self.block);
        } else {
            *self = Self::new(self.text, at);
        }
    }
}

impl Iterator for Brackets<'_> {
    type Item = Bracket;

    #[inline(always)]
    fn next(&mut self) -> Option<Bracket> {
        loop {
            while self.marks == 0 {
                if self.block + BLOCK >= self.text.len() {
                    return None;
                }
                self.jump_to(self.block + BLOCK);
            }
            let at = self.block + self.marks.trailing_zeros() as usize;
            self.marks &= self.marks - 1;
            let byte = byte_at(self.text, at);
            let step = isize::from(STEPS[usize::from(byte)]);
            if step != 0 {
                return Some(Bracket { at, step });
            }
            let end = match byte {
                b'"' => any_string_end(self.text, at)?,
                b'\'' => char_end(self.text, at).unwrap_or(at),
                _ => rare_blank_end(self.text, at)?,
            };
            self.jump_to(end);
        }
    }
}
