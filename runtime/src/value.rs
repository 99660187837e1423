//! [`Value`]: baked bytes read through their type, for printing and for tools.

use std::fmt;

use subscene_schema::blob::{Cursor, Scope};
use subscene_schema::{Entity, Field, Kind, Layout, PrefabId, SceneId, Type};

use crate::blobs::Blobs;

/// A component's or a blob's contents as a tree. `Display` spells it as RON.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the type that it holds")]
pub enum Value {
    Bool(bool),
    Integer(i128),
    F32(f32),
    F64(f64),
    String(String),
    Bytes(Vec<u8>),
    Entity(Entity),
    PrefabId(PrefabId),
    SceneId(SceneId),
    /// The bits of a `BlobRef`, for [`Value::of_blob`].
    Blob(u64),
    /// A vector, matrix, array, list or buffer; or a map's entries, as lists of two.
    List(Vec<Value>),
    Struct(Vec<(String, Value)>),
    /// An enum's variant and its data.
    Variant(String, Vec<(String, Value)>),
    /// The bits of an `AssetRef`.
    Asset(u64),
}

impl Value {
    /// Reads what `ComponentView::to_bytes` gives.
    pub fn of_component(layout: &Layout, bytes: &[u8]) -> Self {
        let one = |bytes| Self::of_plain(layout.ty(), bytes);
        match layout.kind() {
            Kind::Buffer { .. } => Self::List(bytes.chunks(layout.size()).map(one).collect()),
            _ => one(bytes),
        }
    }

    /// Reads one field, or one buffer element.
    pub fn of_plain(ty: &Type, bytes: &[u8]) -> Self {
        read(ty, &Scope::default(), Cursor::root(bytes))
    }

    /// Reads a blob, whatever its type.
    pub fn of_blob(blobs: &Blobs, bits: u64) -> Option<Self> {
        blobs.data(bits).map(|blob| read(blob.ty().ty(), &Scope::default(), Cursor::root(blob.bytes())))
    }
}

fn read_fields(fields: &[Field], scope: &Scope<'_>, at: Cursor<'_>) -> Vec<(String, Value)> {
    fields.iter().map(|field| (field.name.clone(), read(&field.ty, scope, at.offset(field.offset as usize)))).collect()
}

fn read_list(element: &Type, scope: &Scope<'_>, (first, len): (Cursor<'_>, usize)) -> Vec<Value> {
    let (element, scope) = scope.resolve(element);
    // Even an element with no fields takes a byte.
    let stride = element.size().max(1) as usize;
    (0..len).map(|index| read(element, scope, first.offset(index * stride))).collect()
}

fn read(ty: &Type, scope: &Scope<'_>, at: Cursor<'_>) -> Value {
    match ty {
        Type::Bool => Value::Bool(at.read::<u8>() != 0),
        Type::F32 => Value::F32(at.read()),
        Type::F64 => Value::F64(at.read()),
        _ if let Some((lane, count)) = ty.lanes() => Value::List(read_list(lane, scope, (at, count as usize))),
        Type::ShortString(len) => Value::String(subscene_schema::short_text(at.bytes(*len as usize)).into()),
        Type::Asset(_) => Value::Asset(at.read()),
        Type::Entity => Value::Entity(Entity::from_bits(at.read())),
        Type::PrefabId => Value::PrefabId(PrefabId::from_bits(at.read())),
        Type::SceneId => Value::SceneId(SceneId::from_bits(at.read())),
        Type::Blob(_) => Value::Blob(at.read()),
        Type::String => Value::String(String::from_utf8_lossy(at.string()).into()),
        Type::Bytes => Value::Bytes(at.string().into()),
        Type::Array(element, count) => Value::List(read_list(element, scope, (at, *count as usize))),
        Type::List(element) => Value::List(read_list(element, scope, at.list())),
        Type::Pointer(pointee) => read_list(pointee, scope, (at.pointee(), 1)).swap_remove(0),
        Type::Map(entry) => {
            let pair = |entry| match entry {
                Value::Struct(fields) => Value::List(fields.into_iter().map(|(_, value)| value).collect()),
                other => other,
            };
            Value::List(read_list(entry, scope, at.list()).into_iter().map(pair).collect())
        }
        Type::Struct(body) => Value::Struct(read_fields(&body.fields, &scope.enter(ty), at)),
        Type::Enum(body) => {
            let variant = body.variant(at.read()).unwrap_or(&body.variants[0]);
            Value::Variant(variant.name.clone(), read_fields(&variant.fields, &scope.enter(ty), at))
        }
        integer => Value::Integer(integer.read_integer(at.bytes(integer.size() as usize)).unwrap_or_default()),
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = |fields: &[(String, Value)]| {
            let field = |(name, value): &(String, Value)| match name.parse::<u32>() {
                Ok(_) => value.to_string(),
                Err(_) => format!("{name}: {value}"),
            };
            fields.iter().map(field).collect::<Vec<_>>().join(", ")
        };
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::F32(value) => value.fmt(f),
            Self::F64(value) => value.fmt(f),
            Self::String(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => write!(f, "<{} bytes>", bytes.len()),
            Self::Entity(Entity::NULL)
            | Self::PrefabId(PrefabId::NULL)
            | Self::SceneId(SceneId::NULL)
            | Self::Blob(0)
            | Self::Asset(0) => f.write_str("Null"),
            Self::Entity(entity) => entity.fmt(f),
            Self::PrefabId(id) => write!(f, "Prefab({:016x})", id.to_bits()),
            Self::SceneId(id) => write!(f, "Scene({:016x})", id.to_bits()),
            Self::Blob(bits) => write!(f, "Blob({:016x})", bits.swap_bytes()),
            Self::Asset(bits) => write!(f, "Asset({:016x})", bits.swap_bytes()),
            Self::List(values) => write!(f, "[{}]", values.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            Self::Struct(values) => write!(f, "({})", fields(values)),
            Self::Variant(name, values) if values.is_empty() => f.write_str(name),
            Self::Variant(name, values) => write!(f, "{name}({})", fields(values)),
        }
    }
}

/// Prints a component as it would be authored.
pub fn print_value(f: &mut fmt::Formatter<'_>, layout: &Layout, bytes: &[u8]) -> fmt::Result {
    match Value::of_component(layout, bytes) {
        Value::Struct(fields) if fields.is_empty() => f.write_str(layout.short_name()),
        value @ Value::Struct(_) => write!(f, "{}{value}", layout.short_name()),
        value => write!(f, "{}({value})", layout.short_name()),
    }
}
