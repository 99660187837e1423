//! From text to syntax trees. `subscene-syntax` parses; this adds files, encodings and the limits of a bake.

mod document;
mod text;
mod value;

pub use document::{Document, Origin};
pub use subscene_syntax::skim;
pub use text::{Stored, unix_lines};
pub use value::{Shape, Syntax};

/// The name that a text file starts with.
pub fn first_word(head: Vec<u8>) -> String {
    let text = text::decode(head).unwrap_or_else(|bad| bad.valid);
    let start = skim::skip_blank(&text, 0);
    text[start..skim::word_end(&text, start)].into()
}

/// Whether a text file has this word anywhere in it, even if the file cannot be parsed.
pub fn mentions(bytes: &[u8], word: &str) -> bool {
    text::decode(bytes.into()).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into()).contains(word)
}
