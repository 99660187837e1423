//! Reading a tree.

use std::fmt;
use std::ops::Range;

use crate::record::{Kind, Literal, Record};
use crate::{Tree, skim};

/// What a [`Node`] is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'t> {
    /// A [name](Node::name) with no brackets, such as `Static` or `None`.
    Name,
    /// `true` or `false`.
    Bool(bool),
    /// A whole number, in any base, or a byte such as `b'a'`.
    Integer(i128),
    /// A whole number that is above `i128::MAX`.
    LargeInteger(u128),
    /// Any other number.
    Float(f64),
    /// A string, with its escapes decoded.
    Text(&'t str),
    /// A character, as a string of one.
    Char(&'t str),
    /// `b".."`, with its escapes decoded.
    Bytes(&'t [u8]),
    /// Such as `1..=6`, which [`Node::source`] gives.
    Range,
    /// `(1, 2)`, `Some(1)` or `()`.
    Tuple,
    /// `(x: 1)` or `Point(x: 1)`. Each item has a [key](Node::key).
    Struct,
    /// `[1, 2]`.
    List,
    /// `{"x": 1}`. Its items are keys and values in turn.
    Map,
    /// A string with a `\` that starts no escape. The tree has an error for it.
    BadEscape,
    /// What is missing or cannot be read. The tree has an error that explains it.
    Invalid,
}

/// One value in a [`Tree`].
#[derive(Clone, Copy)]
pub struct Node<'t> {
    pub(crate) tree: &'t Tree,
    pub(crate) record: &'t Record,
    pub(crate) index: usize,
}

/// Both these and a record's digits are exact in an `f64`, so one division gives the correctly rounded number.
pub(crate) const POWERS_OF_TEN: [f64; 19] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18];

#[inline(always)]
fn without_raw_prefix(name: &str) -> &str {
    name.strip_prefix("r#").unwrap_or(name)
}

impl<'t> Node<'t> {
    /// What it is.
    #[inline(always)]
    pub fn value(self) -> Value<'t> {
        match self.record.kind {
            Kind::Invalid => Value::Invalid,
            Kind::Name => Value::Name,
            Kind::True => Value::Bool(true),
            Kind::False => Value::Bool(false),
            Kind::Integer => Value::Integer(self.record.data.cast_signed().into()),
            Kind::Decimal => Value::Float(self.magnitude()),
            Kind::NegativeDecimal => Value::Float(-self.magnitude()),
            Kind::Text => Value::Text(self.between_quotes()),
            Kind::Literal => match &self.tree.literals[self.record.data as usize] {
                Literal::Integer(value) => Value::Integer(*value),
                Literal::LargeInteger(value) => Value::LargeInteger(*value),
                Literal::Float(value) => Value::Float(*value),
                Literal::Text(text) => Value::Text(text),
                Literal::Char(text) => Value::Char(text),
                Literal::Bytes(bytes) => Value::Bytes(bytes),
                Literal::Range => Value::Range,
                Literal::BadEscape => Value::BadEscape,
            },
            Kind::Tuple => Value::Tuple,
            Kind::Struct => Value::Struct,
            Kind::List => Value::List,
            Kind::Map => Value::Map,
        }
    }

    // This and the next cannot panic, so the compiler drops them where a caller only asks for the kind of value.
    #[inline(always)]
    fn magnitude(self) -> f64 {
        f64::from(self.record.data) / POWERS_OF_TEN.get(self.record.detail()).unwrap_or(&1.0)
    }

    #[inline(always)]
    fn slice(self, span: Range<usize>) -> &'t str {
        self.tree.text.get(span).unwrap_or_default()
    }

    #[inline(always)]
    fn between_quotes(self) -> &'t str {
        let opening = self.record.data as usize;
        // The closing of a raw string has no `r`.
        let closing = opening.max(2) - 1;
        self.slice(self.span().start + opening..self.span().end - closing)
    }

    /// The name that it starts with, as in `Light` or `Health(..)`, without any `r#`. It is empty if there is none.
    #[inline]
    pub fn name(self) -> &'t str {
        if self.record.name_len() == 0 { "" } else { without_raw_prefix(self.slice(self.name_span())) }
    }

    /// The name of the field that it is the value of, without any `r#`. It is empty if this is not a field's value.
    #[inline]
    pub fn key(self) -> &'t str {
        without_raw_prefix(self.slice(self.key_span()))
    }

    /// The value as it is written.
    #[inline]
    pub fn source(self) -> &'t str {
        self.slice(self.span())
    }

    /// Where the value is, in bytes. That includes its name, and not its key.
    #[inline]
    pub fn span(self) -> Range<usize> {
        self.record.start as usize..self.record.end as usize
    }

    /// Where its name is. Without a name, this is empty, and at the start of the value.
    #[inline]
    pub fn name_span(self) -> Range<usize> {
        let start = self.record.start as usize;
        start..start + self.record.name_len()
    }

    /// Where its key is. Without a key, this is empty, and at the start of the value.
    #[inline]
    pub fn key_span(self) -> Range<usize> {
        let start = self.record.item_start as usize;
        start..start + self.record.key_len()
    }

    /// Its elements, or its fields' values; or a map's keys and values in turn.
    #[inline]
    pub fn items(self) -> Items<'t> {
        Items { tree: self.tree, next: self.index + 1, end: self.index + 1 + self.descendants() }
    }

    /// The value of the first field with this name.
    #[inline]
    pub fn field(self, key: &str) -> Option<Node<'t>> {
        self.items().find(|item| item.record.key_len() > 0 && item.key() == key)
    }

    /// Its number in the order of the text, which [`Tree::node`] takes. The root's is 0.
    #[inline]
    pub fn index(self) -> usize {
        self.index
    }

    /// How many nodes are within it, at any depth. They have the indices that follow its own.
    #[inline]
    pub fn descendants(self) -> usize {
        self.record.descendants()
    }

    /// What is between its brackets, if it has any. The tree must be sound.
    pub(crate) fn inside(self) -> Option<Range<usize>> {
        let is_container = self.record.kind.is_container();
        is_container.then(|| skim::skip_blank(&self.tree.text, self.name_span().end) + 1..self.span().end - 1)
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {:?}", self.value(), self.span())
    }
}

/// The iterator of [`Node::items`].
#[derive(Clone)]
pub struct Items<'t> {
    tree: &'t Tree,
    next: usize,
    end: usize,
}

impl<'t> Iterator for Items<'t> {
    type Item = Node<'t>;

    #[inline]
    fn next(&mut self) -> Option<Node<'t>> {
        if self.next >= self.end {
            return None;
        }
        let item = self.tree.node(self.next)?;
        self.next += 1 + item.descendants();
        Some(item)
    }
}
