//! A parsed file: its text, and its values as a flat tree in prefix order.

use std::sync::OnceLock;

use super::parse::{Tree, parse};
use super::{syntax_error, text};
use crate::diagnostic::{Diagnostic, Place};
use crate::path::SourcePath;

#[derive(Clone, Copy)]
pub struct Node {
    pub start: u32,
    pub end: u32,
    /// The name of the field that this is the value of.
    pub key_start: u32,
    pub key_len: u16,
    /// The name that it starts with, as in `Light` or `Health(..)`.
    pub name_len: u16,
    pub payload: Payload,
}

/// Numbers are kept as bytes so that a node needs no 8-byte alignment. A container has the count of nodes below it.
#[derive(Clone, Copy)]
pub enum Payload {
    Name,
    Bool(bool),
    Signed([u8; 8]),
    Unsigned([u8; 8]),
    Float([u8; 8]),
    Text { skip: u32, len: u32 },
    Escaped(u32),
    BadEscape,
    Tuple(u32),
    Struct(u32),
    List(u32),
    Map(u32),
}

impl Node {
    pub fn starting_at(start: u32) -> Self {
        Self { start, end: start, key_start: start, key_len: 0, name_len: 0, payload: Payload::Name }
    }

    #[inline]
    pub fn descendants(&self) -> u32 {
        match self.payload {
            Payload::Tuple(count) | Payload::Struct(count) | Payload::List(count) | Payload::Map(count) => count,
            _ => 0,
        }
    }
}

/// Who wrote a document's text.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Designer,
    Importer,
    Generator,
}

pub struct Document {
    pub path: SourcePath,
    pub(super) text: String,
    pub(super) tree: Tree,
    origin: Origin,
    /// Empty until it has been read again after an edit.
    pub(super) objects: Vec<super::reparse::ObjectSpan>,
    line_starts: OnceLock<Vec<u32>>,
}

impl Document {
    pub fn read(path: &SourcePath, bytes: Vec<u8>) -> Result<Self, Box<Diagnostic>> {
        Self::parse(path, Self::decode(path, bytes)?, Origin::Designer)
    }

    pub(super) fn decode(path: &SourcePath, bytes: Vec<u8>) -> Result<String, Box<Diagnostic>> {
        text::decode(bytes).map_err(|bad| {
            let end = bad.valid.len() as u32;
            let place = Self::unparsed(path, bad.valid, Origin::Designer).place(end, end);
            Diagnostic::error(bad.message, place).help("save it as UTF-8".to_owned()).into()
        })
    }

    pub(super) fn unparsed(path: &SourcePath, text: String, origin: Origin) -> Self {
        Self {
            path: path.clone(),
            text,
            tree: Tree { nodes: vec![], strings: vec![] },
            origin,
            objects: Vec::new(),
            line_starts: OnceLock::new(),
        }
    }

    pub fn parse(path: &SourcePath, text: String, origin: Origin) -> Result<Self, Box<Diagnostic>> {
        let mut document = Self::unparsed(path, text, origin);
        let mut parsed = parse(&document.text);
        if parsed.as_ref().is_err_and(|failure| matches!(failure.error, ron::Error::InvalidEscape(_))) {
            let (masked, starts) = syntax_error::without_bad_escapes(&document.text);
            parsed = parse(&masked);
            for node in parsed.iter_mut().flat_map(|tree| &mut tree.nodes) {
                if starts.binary_search(&node.start).is_ok() {
                    node.payload = Payload::BadEscape;
                }
            }
        }
        document.tree = parsed.map_err(|failure| {
            let error = syntax_error::explain(&document.text, &failure);
            let place = document.place(error.span.start as u32, error.span.end as u32);
            Diagnostic::error(error.message, place).help(error.help.map(String::from))
        })?;
        Ok(document)
    }

    pub fn root(&self) -> Syntax<'_> {
        self.syntax(0)
    }

    pub fn syntax(&self, index: u32) -> Syntax<'_> {
        Syntax { document: self, index }
    }

    /// Whether a plugin wrote it, and not a designer.
    pub fn is_from_plugin(&self) -> bool {
        self.origin != Origin::Designer
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.text.contains(word)
    }

    pub fn is_generated(&self) -> bool {
        self.origin == Origin::Generator
    }

    pub fn place(&self, start: u32, end: u32) -> Place {
        /// How much of a long line is shown on each side.
        const CONTEXT: usize = 100;
        if self.origin != Origin::Designer {
            return Place::whole_file(self.path.as_str());
        }
        let text = &self.text;
        let starts = self
            .line_starts
            .get_or_init(|| [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect());
        let locate = |at: usize| {
            let line = starts.partition_point(|start| *start as usize <= at);
            let line_start = starts[line - 1] as usize;
            (line, text[line_start..at].chars().count() as u32 + 1, line_start)
        };
        let (start, end) = (text.floor_char_boundary(start as usize), text.ceil_char_boundary(end.max(start) as usize));
        let ((line, column, line_start), (end_line, end_column, _)) = (locate(start), locate(end));
        let line_end = starts.get(line).map_or(text.len(), |next| *next as usize - 1);
        let within = text.floor_char_boundary(end.min(line_end).min(start + CONTEXT));
        let before = text.ceil_char_boundary(line_start.max(start.saturating_sub(CONTEXT)));
        let after = text.floor_char_boundary(line_end.min(within + CONTEXT));
        let excerpt = Some([before..start, start..within, within..after].map(|range| text[range].to_owned()));
        Place { file: self.path.to_string(), line: line as u32, column, end_line: end_line as u32, end_column, excerpt }
    }
}

/// What kind of value something is. A name, a tuple or a struct may have a [`Syntax::name`].
#[derive(Clone, Copy, PartialEq)]
pub enum Shape<'s> {
    Name,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(&'s str),
    /// A string with a `\` that starts no escape. It is no text, but may be a path.
    BadEscape,
    Tuple,
    Struct,
    List,
    Map,
}

/// One value in a document.
#[derive(Clone, Copy)]
pub struct Syntax<'s> {
    pub document: &'s Document,
    pub index: u32,
}

impl<'s> Syntax<'s> {
    #[inline]
    pub fn node(self) -> &'s Node {
        &self.document.tree.nodes[self.index as usize]
    }

    #[inline]
    fn text(self, start: u32, len: u32) -> &'s str {
        self.document.text.get(start as usize..(start + len) as usize).unwrap_or_default()
    }

    #[inline(always)]
    pub fn shape(self) -> Shape<'s> {
        match self.node().payload {
            Payload::Name => Shape::Name,
            Payload::Bool(value) => Shape::Bool(value),
            Payload::Signed(bytes) => Shape::Integer(i64::from_le_bytes(bytes).into()),
            Payload::Unsigned(bytes) => Shape::Integer(u64::from_le_bytes(bytes).into()),
            Payload::Float(bytes) => Shape::Float(f64::from_le_bytes(bytes)),
            Payload::Text { skip, len } => Shape::Text(self.text(self.node().start + skip, len)),
            Payload::Escaped(index) => Shape::Text(&self.document.tree.strings[index as usize]),
            Payload::BadEscape => Shape::BadEscape,
            Payload::Tuple(_) => Shape::Tuple,
            Payload::Struct(_) => Shape::Struct,
            Payload::List(_) => Shape::List,
            Payload::Map(_) => Shape::Map,
        }
    }

    /// The name that the value starts with, or nothing.
    #[inline]
    pub fn name(self) -> &'s str {
        if self.node().name_len == 0 {
            return "";
        }
        let name = self.text(self.node().start, self.node().name_len.into());
        name.strip_prefix("r#").unwrap_or(name)
    }

    /// The name of the field that this is the value of, or nothing.
    #[inline]
    pub fn key(self) -> &'s str {
        self.text(self.node().key_start, self.node().key_len.into())
    }

    /// What tells it from every other value, for as long as its document lives.
    pub fn identity(self) -> (usize, u32) {
        (std::ptr::from_ref(self.document).addr(), self.index)
    }

    /// The value as it is written.
    pub fn source(self) -> &'s str {
        self.text(self.node().start, self.node().end.saturating_sub(self.node().start))
    }

    /// The elements or field values; for a map, keys and values in turn.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Syntax<'s>> + Clone + use<'s> {
        let (mut next, end) = (self.index + 1, self.index + 1 + self.node().descendants());
        std::iter::from_fn(move || {
            let item = (next < end).then_some(Syntax { index: next, ..self })?;
            next += 1 + item.node().descendants();
            Some(item)
        })
    }
}
