//! Finding where tokens start and end. It judges nothing: ron decides what is valid, and what it means.

/// The first position from `at` that is not white space or a comment.
#[inline]
pub fn skip_blank(text: &str, at: usize) -> usize {
    skip(text, at, |byte| byte.is_ascii_whitespace())
}

/// Likewise, also passing the commas and colons between values.
#[inline]
pub fn skip_separators(text: &str, at: usize) -> usize {
    skip(text, at, |byte| byte.is_ascii_whitespace() || byte == b',' || byte == b':')
}

#[inline]
fn skip(text: &str, mut at: usize, passes: impl Fn(u8) -> bool) -> usize {
    let bytes = text.as_bytes();
    loop {
        match bytes.get(at) {
            Some(byte) if passes(*byte) => at += 1,
            Some(b'/' | 0x0b | 0x80..) => match rare_blank(text.get(at..).unwrap_or_default()) {
                0 => return at,
                len => at += len,
            },
            _ => return at,
        }
    }
}

/// The length of the comment, or of the unusual white space, that `rest` starts with.
#[cold]
fn rare_blank(rest: &str) -> usize {
    if rest.starts_with("//") {
        return rest.find('\n').unwrap_or(rest.len());
    }
    if !rest.starts_with("/*") {
        let is_blank = |c: &char| matches!(c, '\u{b}' | '\u{85}' | '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}');
        return rest.chars().next().filter(is_blank).map_or(0, char::len_utf8);
    }
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < rest.len() {
        (depth, at) = match rest.as_bytes()[at..] {
            [b'/', b'*', ..] => (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    at
}

/// The end of the name or number at `at`.
#[inline]
pub fn word_end(text: &str, at: usize) -> usize {
    let (bytes, mut end) = (text.as_bytes(), at);
    loop {
        match bytes.get(end) {
            Some(byte) if ASCII_WORD[usize::from(*byte)] => end += 1,
            // The rest of a character is no blank's start.
            Some(0x80..) if rare_blank(text.get(end..).unwrap_or_default()) == 0 => end += 1,
            _ => return end,
        }
    }
}

/// By byte, as a table, because every name and number passes through it.
const ASCII_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'+' | b'-' | b'#');
        byte += 1;
    }
    table
};

/// The end of the string or character at `at`, or `None` if none starts there.
#[inline]
pub fn quoted_end(text: &str, at: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    match *bytes.get(at)? {
        quote @ (b'"' | b'\'') => {
            // `'''` is a quote mark, so a character is never empty.
            let mut end = at + 1 + usize::from(quote == b'\'' && bytes.get(at + 1) == Some(&quote));
            while bytes.get(end).is_some_and(|byte| *byte != quote) {
                end += if bytes[end] == b'\\' { 2 } else { 1 };
            }
            Some(text.len().min(end + 1))
        }
        b'r' => {
            let hashes = bytes[at + 1..].iter().take_while(|byte| **byte == b'#').count();
            let body = text[at + 1 + hashes..].strip_prefix('"')?;
            let close = format!("\"{}", "#".repeat(hashes));
            Some(body.find(&close).map_or(text.len(), |len| text.len() - body.len() + len + close.len()))
        }
        _ => None,
    }
}
