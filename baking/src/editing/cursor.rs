//! What is being typed, and a text in which that does not confuse the parser.

use std::ops::Range;

use subscene_syntax::{Options, Tree};

pub enum Typing {
    /// The span of a name, which may still be empty.
    Word {
        span: Range<usize>,
        /// The `key` of `key: ` before it. That of a map's entry is empty.
        after_key: Option<String>,
        /// Whether the `:` or the `(` that follows a name is there already.
        is_continued: bool,
    },
    /// The span between a string's quotes.
    Text(Range<usize>),
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Where the string or the comment starts that the end of `line` is in.
fn open_at_end(line: &str) -> Option<usize> {
    let mut rest = line;
    loop {
        let start = rest.find(['"', '\'', '/'])?;
        let opened = &rest[start..];
        let length = match opened.as_bytes() {
            [b'/', b'/', ..] => None,
            [b'/', b'*', ..] => opened.find("*/").map(|end| end + 2),
            [b'/', ..] => Some(1),
            [quote, ..] => closing_quote(&opened[1..], *quote).map(|end| end + 2),
            [] => None,
        };
        let Some(length) = length else { return Some(line.len() - opened.len()) };
        rest = &opened[length..];
    }
}

fn closing_quote(text: &str, quote: u8) -> Option<usize> {
    let mut is_escaped = false;
    text.bytes().position(|byte| {
        let closes = byte == quote && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    })
}

/// `None` in a comment. The mended text is the same as far as what is being typed.
pub fn typing_at(text: &str, offset: usize) -> Option<(Typing, String)> {
    let (typing, mended) = mend_word(text, offset)?;
    Some((typing, close_brackets(mended, text[..offset].rfind('\n').map_or(0, |end| end + 1))))
}

/// Where brackets are typed one by one, those that are still open would take in the lines below. So as many of this line's are closed
/// at its end as gives the fewest errors.
fn close_brackets(text: String, line_start: usize) -> String {
    /// Each try parses the whole text.
    const MOST_CLOSED: usize = 8;
    let errors_of = |text: &str| Tree::parse_with(text, Options::default().error_limit(MOST_CLOSED)).errors().len();
    let line = text[line_start..].split('\n').next().unwrap_or_default();
    let line = &line[..open_at_end(line).unwrap_or(line.len())];
    let mut closers = Vec::new();
    for (at, bracket) in line.match_indices(['(', '[', '{', ')', ']', '}']).take(64 * MOST_CLOSED) {
        match "([{".find(bracket) {
            _ if open_at_end(&line[..at]).is_some() => {}
            Some(kind) => closers.push(&")]}"[kind..=kind]),
            None => drop(closers.pop()),
        }
    }
    let (before, after) = text.split_at(line_start + line.len());
    let mut best = (errors_of(&text), text.clone());
    let mut closed = before.to_owned();
    for closer in closers.into_iter().rev().take(MOST_CLOSED) {
        if best.0 == 0 {
            break;
        }
        closed += closer;
        let candidate = format!("{closed},{after}");
        let errors = errors_of(&candidate);
        if errors < best.0 {
            best = (errors, candidate);
        }
    }
    best.1
}

fn mend_word(text: &str, offset: usize) -> Option<(Typing, String)> {
    let line_start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
    let before = &text[line_start..offset];
    let after = text[offset..].split('\n').next().unwrap_or_default();
    let mended = |span: Range<usize>, with: &str| [&text[..span.start], with, &text[span.end..]].concat();

    if let Some(opening) = open_at_end(before) {
        let start = line_start + opening + before[opening..].strip_prefix('"').map(|_| 1)?;
        // The next quote may open another string, and then an even number of them follow.
        let closing = closing_quote(after, b'"')
            .filter(|end| open_at_end(&after[end + 1..]).is_none_or(|at| after[end + 1 + at..].starts_with('/')));
        return Some(match closing {
            Some(length) => (Typing::Text(start..offset + length), text.into()),
            None => (Typing::Text(start..offset), mended(offset..offset, "\"")),
        });
    }

    let head = before.trim_end_matches(is_in_word);
    let tail = after.trim_start_matches(is_in_word);
    let span = line_start + head.len()..offset + after.len() - tail.len();
    let after_key = head.trim_end().strip_suffix(':').map(|rest| {
        let rest = rest.trim_end();
        rest[rest.trim_end_matches(is_in_word).len()..].to_owned()
    });
    let is_continued = !span.is_empty() && tail.trim_start().starts_with([':', '(']);
    let text = match &after_key {
        _ if is_continued => text.into(),
        Some(_) if tail.trim_start().starts_with(',') => mended(span.clone(), "x"),
        Some(_) => mended(span.clone(), "x,"),
        None => mended(span.clone(), ""),
    };
    Some((Typing::Word { span, after_key, is_continued }, text))
}
