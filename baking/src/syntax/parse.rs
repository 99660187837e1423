//! Parsing any RON file, in one pass, into a tree with spans.
//!
//! ron's untyped mode forgets names, as in `Light` or `Health(..)`, and capturing raw values to get spans halves its
//! speed. So a cursor follows ron through the text, and tells from the next token which typed method to call.

use std::fmt;

use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

use super::cursor::{quoted_end, skip_blank, skip_separators, word_end};
use super::document::{Node, Payload};
use crate::limits;

pub struct Tree {
    pub nodes: Vec<Node>,
    /// The strings that have escapes, decoded.
    pub strings: Vec<String>,
}

pub struct Failure {
    pub error: ron::Error,
    /// Where ron stopped.
    pub stopped_at: usize,
    /// The end of the last token that was accepted.
    pub accepted: usize,
    /// The innermost bracket that is open.
    pub open: Option<usize>,
}

struct Parser<'t> {
    text: &'t str,
    /// The end of the last token.
    at: usize,
    /// Where each open bracket is.
    open: Vec<usize>,
    tree: Tree,
}

pub fn parse(text: &str) -> Result<Tree, Failure> {
    parse_within(text, 0)
}

/// Parses a value that stands inside `depth` brackets of its file.
pub fn parse_within(text: &str, depth: usize) -> Result<Tree, Failure> {
    // Depth is limited below instead, with a better message.
    let options = ron::Options::default().without_recursion_limit();
    let mut ron = ron::Deserializer::from_str_with_options(text, &options).map_err(|error| Failure {
        error: error.code,
        stopped_at: skip_blank(text, 0),
        accepted: 0,
        open: None,
    })?;
    let tree = Tree { nodes: Vec::with_capacity(text.len() / 8), strings: Vec::new() };
    let mut parser = Parser { text, at: text.len() - ron.remainder().len(), open: vec![0; depth], tree };
    match (&mut parser).deserialize(&mut ron).and_then(|()| ron.end()) {
        Ok(()) => Ok(parser.tree),
        Err(error) => Err(Failure {
            error,
            stopped_at: text.len() - ron.remainder().len(),
            accepted: parser.at,
            open: parser.open.pop(),
        }),
    }
}

impl<'t> Parser<'t> {
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    fn offset_of(&self, borrowed: &str) -> usize {
        borrowed.as_ptr().addr() - self.text.as_ptr().addr()
    }

    fn current(&mut self) -> &mut Node {
        self.tree.nodes.last_mut().expect("a node is pushed before its value is parsed")
    }

    /// Whether the parenthesis at `at` opens fields rather than a tuple.
    fn has_fields(&self, at: usize) -> bool {
        let first = skip_blank(self.text, at + 1);
        let is_name = !matches!(self.byte(first), b'0'..=b'9' | b'-' | b'(');
        is_name && matches!(self.byte(skip_blank(self.text, word_end(self.text, first))), b':' | b'=')
    }

    /// Parses the contents of the bracket at `at`, as children of the last node.
    fn nested<E: de::Error>(
        &mut self,
        at: usize,
        payload: fn(u32) -> Payload,
        parse: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.open.len() >= limits::SYNTAX_DEPTH {
            return Err(E::custom(format_args!(
                "this is nested too deeply: the limit is {} levels of children",
                limits::OBJECT_DEPTH
            )));
        }
        let index = self.tree.nodes.len() - 1;
        self.at = at + 1;
        self.open.push(at);
        parse(self)?;
        self.open.pop();
        self.at = skip_separators(self.text, self.at) + 1;
        self.tree.nodes[index].payload = payload((self.tree.nodes.len() - index - 1) as u32);
        Ok(())
    }

    fn number<D: de::Deserializer<'t>>(&mut self, ron: D, word: &str) -> Result<(), D::Error> {
        let digits = word.strip_prefix('-').unwrap_or(word);
        match digits.bytes().fold(0, |kind, byte| {
            kind | if byte.is_ascii_digit() {
                0
            } else if byte == b'.' {
                1
            } else {
                2
            }
        }) {
            0 if digits.len() < 19 => ron.deserialize_i64(self),
            0 if digits.len() < 38 => ron.deserialize_i128(self),
            0 | 1 => ron.deserialize_f64(self),
            _ if digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'-' | b'+')) => {
                ron.deserialize_f64(self)
            }
            _ => ron.deserialize_any(self),
        }
    }
}

impl<'t> DeserializeSeed<'t> for &mut Parser<'t> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'t>>(self, ron: D) -> Result<(), D::Error> {
        let (text, start, index) = (self.text, skip_separators(self.text, self.at), self.tree.nodes.len());
        self.tree.nodes.push(Node::starting_at(start as u32));
        match self.byte(start) {
            b'(' if self.has_fields(start) => {
                self.nested(start, Payload::Struct, |parser| ron.deserialize_struct("", &[], Fields(parser)))?
            }
            b'(' => self.nested(start, Payload::Tuple, |parser| ron.deserialize_tuple(0, Items(parser)))?,
            b'[' => self.nested(start, Payload::List, |parser| ron.deserialize_seq(Items(parser)))?,
            b'{' => self.nested(start, Payload::Map, |parser| ron.deserialize_map(Items(parser)))?,
            first => {
                let quoted = quoted_end(text, start);
                let end = quoted.unwrap_or_else(|| word_end(text, start));
                match (first, text.get(start..end).unwrap_or_default()) {
                    (b'\'', _) => ron.deserialize_char(&mut *self)?,
                    _ if quoted.is_some() => ron.deserialize_str(&mut *self)?,
                    (b'0'..=b'9' | b'-' | b'+' | b'.', word) => self.number(ron, word)?,
                    (_, "true" | "false") => ron.deserialize_bool(&mut *self)?,
                    (_, "inf" | "NaN") => ron.deserialize_f64(&mut *self)?,
                    _ => ron.deserialize_enum("", &[], &mut *self)?,
                }
                self.at = self.at.max(end);
            }
        }
        self.tree.nodes[index].end = self.at as u32;
        Ok(())
    }
}

/// Scalars and names.
impl<'t> Visitor<'t> for &mut Parser<'t> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.current().payload = Payload::Bool(value);
        Ok(())
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.current().payload = Payload::Signed(value.to_le_bytes());
        Ok(())
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.current().payload = Payload::Unsigned(value.to_le_bytes());
        Ok(())
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<(), E> {
        match (i64::try_from(value), u64::try_from(value)) {
            (Ok(value), _) => self.visit_i64(value),
            (_, Ok(value)) => self.visit_u64(value),
            _ => self.visit_f64(value as f64),
        }
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.current().payload = Payload::Float(value.to_le_bytes());
        Ok(())
    }

    fn visit_char<E: de::Error>(self, value: char) -> Result<(), E> {
        self.visit_string(value.into())
    }

    fn visit_borrowed_str<E>(self, value: &'t str) -> Result<(), E> {
        let skip = self.offset_of(value) as u32 - self.current().start;
        self.current().payload = Payload::Text { skip, len: value.len() as u32 };
        Ok(())
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.current().payload = Payload::Escaped(self.tree.strings.len() as u32);
        self.tree.strings.push(value.into());
        Ok(())
    }

    fn visit_enum<A: EnumAccess<'t>>(self, access: A) -> Result<(), A::Error> {
        let (name, variant) = access.variant_seed(Name)?;
        self.at = self.offset_of(name) + name.len();
        self.current().name_len = (self.at as u32 - self.current().start) as u16;
        let next = skip_blank(self.text, self.at);
        match self.byte(next) {
            b'(' if self.has_fields(next) => {
                self.nested(next, Payload::Struct, |parser| variant.struct_variant(&[], Fields(parser)))
            }
            b'(' => self.nested(next, Payload::Tuple, |parser| variant.tuple_variant(0, Items(parser))),
            _ => variant.unit_variant(),
        }
    }
}

/// An identifier, borrowed from the text.
struct Name;

impl<'t> DeserializeSeed<'t> for Name {
    type Value = &'t str;

    fn deserialize<D: de::Deserializer<'t>>(self, ron: D) -> Result<&'t str, D::Error> {
        ron.deserialize_identifier(self)
    }
}

impl<'t> Visitor<'t> for Name {
    type Value = &'t str;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_borrowed_str<E: de::Error>(self, name: &'t str) -> Result<&'t str, E> {
        if name.len() > 1024 { Err(E::custom("this name is too long: the limit is 1024 bytes")) } else { Ok(name) }
    }
}

struct Fields<'p, 't>(&'p mut Parser<'t>);

impl<'t> Visitor<'t> for Fields<'_, 't> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("fields")
    }

    fn visit_map<A: MapAccess<'t>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key_seed(Name)? {
            let (index, start) = (self.0.tree.nodes.len(), self.0.offset_of(key));
            self.0.at = start + key.len();
            fields.next_value_seed(&mut *self.0)?;
            let node = &mut self.0.tree.nodes[index];
            (node.key_start, node.key_len) = (start as u32, key.len() as u16);
        }
        Ok(())
    }
}

/// The elements of a list or tuple, or a map's keys and values in turn.
struct Items<'p, 't>(&'p mut Parser<'t>);

impl<'t> Visitor<'t> for Items<'_, 't> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("items")
    }

    fn visit_seq<A: SeqAccess<'t>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(&mut *self.0)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'t>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_key_seed(&mut *self.0)?.is_some() {
            entries.next_value_seed(&mut *self.0)?;
        }
        Ok(())
    }
}
