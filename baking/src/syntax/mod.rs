//! From text to syntax trees.

mod cursor;
mod document;
mod parse;
mod reparse;
mod syntax_error;
mod text;

pub use document::{Document, Origin, Shape, Syntax};
pub use reparse::Reused;

/// The name that a text file starts with.
pub fn first_word(head: Vec<u8>) -> String {
    let text = text::decode(head).unwrap_or_else(|bad| bad.valid);
    let start = cursor::skip_blank(&text, 0);
    text[start..cursor::word_end(&text, start)].into()
}

/// Whether a text file has this word anywhere in it, even if the file cannot be parsed.
pub fn mentions(bytes: &[u8], word: &str) -> bool {
    text::decode(bytes.into()).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into()).contains(word)
}
