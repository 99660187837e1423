//! [`Syntax`]: one value in a document.

use std::ops::Range;

use subscene_syntax::{Node, Value};

use super::Document;

/// What kind of value something is. A name, a tuple or a struct may have a [`Syntax::name`].
#[derive(Clone, Copy, PartialEq)]
pub enum Shape<'s> {
    Name,
    Bool(bool),
    /// It fits an `i64` or a `u64`. Any other whole number is a `Float`.
    Integer(i128),
    Float(f64),
    /// A string or a character.
    Text(&'s str),
    /// A string with a `\` that starts no escape. It is no text, but may be a path.
    BadEscape,
    Tuple,
    Struct,
    List,
    Map,
    /// RON that nothing in a scene is written as: a range, or a string of bytes.
    Other,
}

/// One value in a document.
#[derive(Clone, Copy)]
pub struct Syntax<'s> {
    pub document: &'s Document,
    index: u32,
    /// The node that has its key. In `key: Some(x)`, that of `x` may be the `Some`.
    keyed_index: u32,
}

#[inline]
fn narrow(span: Range<usize>) -> Range<u32> {
    span.start as u32..span.end as u32
}

impl<'s> Syntax<'s> {
    pub(super) fn root_of(document: &'s Document) -> Self {
        Self { document, index: 0, keyed_index: 0 }
    }

    #[inline(always)]
    fn node_at(self, index: u32) -> Node<'s> {
        self.document.tree.node(index as usize).expect("the index is from this tree")
    }

    #[inline(always)]
    pub fn node(self) -> Node<'s> {
        self.node_at(self.index)
    }

    #[inline(always)]
    pub fn shape(self) -> Shape<'s> {
        const LEAST: i128 = i64::MIN as i128;
        const GREATEST: i128 = u64::MAX as i128;
        match self.node().value() {
            Value::Name => Shape::Name,
            Value::Bool(value) => Shape::Bool(value),
            Value::Integer(value @ LEAST..=GREATEST) => Shape::Integer(value),
            Value::Integer(value) => Shape::Float(value as f64),
            Value::LargeInteger(value) => Shape::Float(value as f64),
            Value::Float(value) => Shape::Float(value),
            Value::Text(text) | Value::Char(text) => Shape::Text(text),
            Value::BadEscape => Shape::BadEscape,
            Value::Tuple => Shape::Tuple,
            Value::Struct => Shape::Struct,
            Value::List => Shape::List,
            Value::Map => Shape::Map,
            _ => Shape::Other,
        }
    }

    /// The name that the value starts with, or nothing.
    #[inline]
    pub fn name(self) -> &'s str {
        self.node().name()
    }

    /// The name of the field that this is the value of, or nothing.
    #[inline]
    pub fn key(self) -> &'s str {
        self.node_at(self.keyed_index).key()
    }

    /// The same value, standing in for the field that it is wrapped in.
    #[inline]
    pub fn with_key_of(self, field: Self) -> Self {
        Self { keyed_index: field.keyed_index, ..self }
    }

    #[inline]
    pub fn span(self) -> Range<u32> {
        narrow(self.node().span())
    }

    pub fn name_span(self) -> Range<u32> {
        narrow(self.node().name_span())
    }

    pub fn key_span(self) -> Range<u32> {
        narrow(self.node_at(self.keyed_index).key_span())
    }

    /// What tells it from every other value, of any document that there has been.
    pub fn identity(self) -> (usize, u32) {
        (self.document.serial, self.index)
    }

    /// The value as it is written.
    pub fn source(self) -> &'s str {
        self.node().source()
    }

    #[inline]
    pub fn has_items(self) -> bool {
        self.node().descendants() > 0
    }

    /// The elements or field values; for a map, keys and values in turn.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Syntax<'s>> + Clone + use<'s> {
        let document = self.document;
        self.node().items().map(move |item| {
            let index = item.index() as u32;
            Syntax { document, index, keyed_index: index }
        })
    }
}
