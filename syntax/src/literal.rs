//! What the less usual literals mean. `ron` defines the language, so it decodes them, one token at a time.

use std::fmt;

use serde::de::{self, Deserializer, Visitor};

use crate::record::Literal;

/// A number of any form, or a range of numbers.
pub(crate) fn number_or_range(token: &str) -> Option<Literal> {
    let Some((from, to)) = token.split_once("..") else { return number(token) };
    let from_is_valid = from.is_empty() || number(from).is_some();
    let to_is_valid = to.is_empty() || number(to.strip_prefix('=').unwrap_or(to)).is_some();
    (from_is_valid && to_is_valid).then_some(Literal::Range)
}

fn number(token: &str) -> Option<Literal> {
    // Exporters write long plain numbers by the million. `ron` reads them as the standard library does, but far slower.
    if let Ok(integer) = token.parse() {
        return Some(Literal::Integer(integer));
    }
    if token.contains(['.', 'e', 'E'])
        && let Ok(float) = token.parse()
    {
        return Some(Literal::Float(float));
    }
    // Anything else would be a name or a range to `ron`, which may nest.
    if token.contains("..") {
        return None;
    }
    any(token).filter(|literal| matches!(literal, Literal::Integer(_) | Literal::LargeInteger(_) | Literal::Float(_)))
}

/// A token that is one number, character, string or string of bytes.
pub(crate) fn any(token: &str) -> Option<Literal> {
    let mut reader = ron::Deserializer::from_str(token).ok()?;
    let literal = reader.deserialize_any(LiteralVisitor).ok()?;
    reader.remainder().is_empty().then_some(literal)
}

/// Whether this is an attribute that `ron` knows, such as `#![enable(implicit_some)]`.
pub(crate) fn is_attribute(token: &str) -> bool {
    ron::Deserializer::from_str(token).is_ok_and(|reader| reader.remainder().is_empty())
}

struct LiteralVisitor;

impl Visitor<'_> for LiteralVisitor {
    type Value = Literal;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a literal")
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Literal, E> {
        Ok(Literal::Integer(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Literal, E> {
        Ok(Literal::Integer(value.into()))
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Literal, E> {
        Ok(Literal::Integer(value))
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Literal, E> {
        Ok(i128::try_from(value).map_or(Literal::LargeInteger(value), Literal::Integer))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Literal, E> {
        Ok(Literal::Float(value))
    }

    fn visit_char<E: de::Error>(self, value: char) -> Result<Literal, E> {
        Ok(Literal::Char(value.to_string().into()))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Literal, E> {
        Ok(Literal::Text(value.into()))
    }

    fn visit_bytes<E: de::Error>(self, value: &[u8]) -> Result<Literal, E> {
        Ok(Literal::Bytes(value.into()))
    }
}
