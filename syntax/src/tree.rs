//! [`Tree`]: a text, its values and its errors.

use std::fmt;

use crate::parse::Parser;
use crate::record::{Literal, Record};
use crate::{Error, ErrorKind, Node};

/// How to parse.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub(crate) depth_limit: usize,
    pub(crate) error_limit: usize,
    pub(crate) threads: usize,
    pub(crate) block_bytes: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { depth_limit: 2048, error_limit: usize::MAX, threads: 1, block_bytes: 256 << 10 }
    }
}

impl Options {
    /// How deep brackets may nest, which is 2,048 unless it is set. A value beyond that is an error, and has no items.
    ///
    /// Nothing in this crate recurses. The limit is for callers that do.
    #[must_use]
    pub fn depth_limit(mut self, levels: usize) -> Self {
        self.depth_limit = levels;
        self
    }

    /// Stops after this many errors, or after one if that is 0. What follows then has no nodes. Unless it is set, there is no limit.
    ///
    /// A [bad escape](crate::ErrorKind::BadEscape) does not count, because a caller may choose to allow those.
    #[must_use]
    pub fn error_limit(mut self, errors: usize) -> Self {
        self.error_limit = errors.max(1);
        self
    }

    /// How many threads may parse, which is 1 unless it is set. No more than one is started for each 2 MiB of text, and the
    /// calling thread joins their work together. The tree is the same however many there are.
    #[must_use]
    pub fn threads(mut self, count: usize) -> Self {
        self.threads = count;
        self
    }

    /// How much text a thread takes at a time. Tests make it small.
    #[doc(hidden)]
    #[must_use]
    pub fn block_bytes(mut self, bytes: usize) -> Self {
        self.block_bytes = bytes.max(1);
        self
    }
}

/// A text, with the values and the errors in it.
#[derive(Clone)]
pub struct Tree {
    pub(crate) text: String,
    /// The first is the root. There always is one.
    pub(crate) records: Vec<Record>,
    /// In the order of the records that refer to them.
    pub(crate) literals: Vec<Literal>,
    pub(crate) errors: Vec<Error>,
    pub(crate) options: Options,
}

impl Tree {
    /// Parses any text. What is wrong with it is in [`errors`](Self::errors).
    pub fn parse(text: impl Into<String>) -> Self {
        Self::parse_with(text, Options::default())
    }

    /// As [`parse`](Self::parse), with options, which hold for later edits too.
    pub fn parse_with(text: impl Into<String>, options: Options) -> Self {
        let text = text.into();
        let mut parser = Parser::new(&text, options);
        parser.reserve(text.len());
        if let Some(start) = parser.begin() {
            parser.run_to_end(start, options);
        }
        let Parser { mut records, literals, mut errors, .. } = parser;
        records.shrink_to_fit();
        errors.sort_by_key(|error| error.span.start);
        // Recovery may pass the same text twice.
        errors.dedup();
        Self { text, records, literals, errors, options }
    }

    /// The text, byte for byte.
    #[inline]
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Gives the text back.
    pub fn into_text(self) -> String {
        self.text
    }

    /// Every error, in the order of the text.
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }

    /// Whether its nodes are as they are written, and none is a guess.
    pub(crate) fn is_sound(&self) -> bool {
        self.errors.iter().all(|error| error.kind == ErrorKind::BadEscape)
    }

    /// The value that the text holds.
    #[inline]
    pub fn root(&self) -> Node<'_> {
        Node { tree: self, record: &self.records[0], index: 0 }
    }

    /// The node with this [index](Node::index).
    #[inline(always)]
    pub fn node(&self, index: usize) -> Option<Node<'_>> {
        Some(Node { tree: self, record: self.records.get(index)?, index })
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tree").field("text", &self.text).field("errors", &self.errors).finish_non_exhaustive()
    }
}
