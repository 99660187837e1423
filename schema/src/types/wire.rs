//! A [`Type`] as images store it: a flat list of parts in prefix order, so that decoding bytes never recurses.

use std::sync::Arc;

use super::check::MAX_DEPTH;
use super::{EnumType, Field, StructType, Type, TypeError, Variant};
use crate::AssetType;

/// One part of a type. Tags below `BLOB` are positions in [`Type::KEYWORDS`].
#[derive(Clone, Debug, PartialEq, Eq, bincode::Encode, bincode::Decode)]
pub struct TypePart {
    tag: u32,
    name: String,
    numbers: Vec<u32>,
}

const BLOB: u32 = 64;
const ARRAY: u32 = 65;
const STRUCT: u32 = 66;
const ENUM: u32 = 67;
const LIST: u32 = 68;
const MAP: u32 = 69;
const POINTER: u32 = 70;
const ENCLOSING: u32 = 71;
const FIELD: u32 = 72;
const VARIANT: u32 = 73;
const SHORT_STRING: u32 = 74;
const ASSET: u32 = 75;

impl Type {
    #[doc(hidden)]
    pub fn to_parts(&self) -> Vec<TypePart> {
        let mut parts = Vec::new();
        flatten(self, &mut parts);
        parts
    }

    /// The result is not yet checked.
    #[doc(hidden)]
    pub fn from_parts(parts: &[TypePart]) -> Result<Self, TypeError> {
        let mut parts = parts.iter();
        let ty = rebuild(&mut parts, 0)?;
        parts.next().map_or(Ok(ty), |_| Err(malformed()))
    }
}

fn part(tag: u32, name: &str, numbers: &[u32]) -> TypePart {
    TypePart { tag, name: name.into(), numbers: numbers.into() }
}

fn flatten(ty: &Type, parts: &mut Vec<TypePart>) {
    let mut wrap = |tag, numbers: &[u32], inner| {
        parts.push(part(tag, "", numbers));
        flatten(inner, parts);
    };
    match ty {
        Type::Blob(inner) => wrap(BLOB, &[], inner),
        Type::List(inner) => wrap(LIST, &[], inner),
        Type::Map(inner) => wrap(MAP, &[], inner),
        Type::Pointer(inner) => wrap(POINTER, &[], inner),
        Type::Array(inner, count) => wrap(ARRAY, &[*count], inner),
        Type::Enclosing(levels) => parts.push(part(ENCLOSING, "", &[*levels])),
        Type::ShortString(bytes) => parts.push(part(SHORT_STRING, "", &[*bytes])),
        Type::Asset(_) => parts.push(part(ASSET, "", &[])),
        Type::Struct(ty) => {
            parts.push(part(STRUCT, "", &[ty.size, ty.align, ty.fields.len() as u32]));
            flatten_fields(&ty.fields, parts);
        }
        Type::Enum(ty) => {
            parts.push(part(ENUM, "", &[ty.size, ty.align, ty.variants.len() as u32]));
            for variant in &ty.variants {
                parts.push(part(VARIANT, &variant.name, &[variant.tag.into(), variant.fields.len() as u32]));
                flatten_fields(&variant.fields, parts);
            }
        }
        keyword => parts.extend(keyword.keyword_index().map(|index| part(index as u32, "", &[]))),
    }
}

fn flatten_fields(fields: &[Field], parts: &mut Vec<TypePart>) {
    for field in fields {
        parts.push(part(FIELD, &field.name, &[field.offset]));
        flatten(&field.ty, parts);
    }
}

type Parts<'a> = std::slice::Iter<'a, TypePart>;

fn malformed() -> TypeError {
    TypeError::new("the type's description is malformed")
}

fn rebuild(parts: &mut Parts<'_>, depth: usize) -> Result<Type, TypeError> {
    let part = parts.next().filter(|_| depth <= MAX_DEPTH).ok_or_else(malformed)?;
    let mut inner = || rebuild(parts, depth + 1).map(Arc::new);
    Ok(match (part.tag, &part.numbers[..]) {
        (BLOB, []) => Type::Blob(inner()?),
        (LIST, []) => Type::List(inner()?),
        (MAP, []) => Type::Map(inner()?),
        (POINTER, []) => Type::Pointer(inner()?),
        (ARRAY, &[count]) => Type::Array(inner()?, count),
        (ENCLOSING, &[levels]) => Type::Enclosing(levels),
        (SHORT_STRING, &[bytes]) => Type::ShortString(bytes),
        (ASSET, []) => Type::Asset(Arc::new(AssetType::unknown())),
        (STRUCT, &[size, align, count]) => {
            StructType { name: String::new(), size, align, fields: rebuild_fields(parts, count, depth)? }.into()
        }
        (ENUM, &[size, align, count]) => {
            let variants = (0..count).map(|_| rebuild_variant(parts, depth)).collect::<Result<_, _>>()?;
            EnumType { name: String::new(), size, align, variants }.into()
        }
        (BLOB..=ASSET, _) => return Err(malformed()),
        (tag, _) => match Type::KEYWORDS.get(tag as usize) {
            Some((_, ty)) => ty.clone(),
            None => return Err(TypeError::new(format!("the type tag {tag} needs a newer version of Subscene"))),
        },
    })
}

fn rebuild_variant(parts: &mut Parts<'_>, depth: usize) -> Result<Variant, TypeError> {
    let part = parts.next().ok_or_else(malformed)?;
    let (VARIANT, &[tag @ 0..=255, count]) = (part.tag, &part.numbers[..]) else { return Err(malformed()) };
    Ok(Variant::new(&part.name, tag as u8, rebuild_fields(parts, count, depth)?, &[]))
}

fn rebuild_fields(parts: &mut Parts<'_>, count: u32, depth: usize) -> Result<Vec<Field>, TypeError> {
    let field = |_| {
        let part = parts.next().ok_or_else(malformed)?;
        let (FIELD, &[offset]) = (part.tag, &part.numbers[..]) else { return Err(malformed()) };
        Ok(Field { offset, ..Field::new(&part.name, rebuild(parts, depth + 1)?) })
    };
    (0..count).map(field).collect()
}
