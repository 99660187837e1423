//! [`Signature`]: enough of a blob's type to tell it from an unrelated one.

use std::fmt::Write;

use crate::blob::Scope;
use crate::{Field, Type};

/// A type down to the members of its outermost struct or enum.
///
/// A type that contains itself is described differently on its own and behind another blob's `BlobRef`, so its hash cannot tell that
/// the two are one. Its signature is the same in both places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Signature([u8; 32]);

impl Signature {
    pub fn of(ty: &Type) -> Self {
        Self::within(ty, &Scope::default())
    }

    pub(super) fn within(ty: &Type, scope: &Scope<'_>) -> Self {
        let mut text = String::new();
        spell(ty, scope, &mut text);
        Self(blake3::hash(text.as_bytes()).into())
    }
}

fn spell(ty: &Type, scope: &Scope<'_>, text: &mut String) {
    let (ty, scope) = scope.resolve(ty);
    match ty {
        Type::Blob(inner) | Type::List(inner) | Type::Map(inner) | Type::Pointer(inner) | Type::Array(inner, _) => {
            text.push('[');
            spell(inner, scope, text);
        }
        Type::Struct(body) => spell_fields("", &body.fields, text),
        Type::Enum(body) => {
            for variant in &body.variants {
                spell_fields(&variant.name, &variant.fields, text);
            }
        }
        Type::Asset(_) => text.push_str("Asset"),
        keyword => text.push_str(&keyword.to_string()),
    }
}

fn spell_fields(variant: &str, fields: &[Field], text: &mut String) {
    let _ = write!(text, "{variant:?}(");
    for field in fields {
        let _ = write!(text, "{:?} {} {:?},", field.name, field.offset, field.ty.keyword_index());
    }
}
