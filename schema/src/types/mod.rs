//! [`Type`]: the description of a field or of a blob's contents, as data.

mod check;
mod compare;
mod widen;
pub(crate) mod wire;

use std::fmt;
use std::sync::Arc;

pub use check::TypeError;
pub(crate) use compare::JudgeBlob;

use crate::AssetType;
use crate::blob::Writer;

/// The type of a component's field, or of part of a blob.
///
/// Types match by structure. The names of nested types, docs and aliases are never compared.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "scalars and glam's types are their own description")]
pub enum Type {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Vec2,
    Vec3,
    Vec4,
    Quat,
    Mat4,
    /// An [`Entity`](crate::Entity). Never in a blob.
    Entity,
    /// A [`PrefabId`](crate::PrefabId).
    PrefabId,
    /// A [`SceneId`](crate::SceneId).
    SceneId,
    /// A [`BlobRef`](crate::BlobRef) to the given type.
    Blob(Arc<Type>),
    /// A fixed number of elements.
    Array(Arc<Type>, u32),
    Struct(Arc<StructType>),
    /// A one-byte tag, and then the fields of that variant.
    Enum(Arc<EnumType>),
    /// UTF-8 text. Only in a blob, as are the next five.
    String,
    /// The bytes of a file.
    Bytes,
    /// Any number of elements.
    List(Arc<Type>),
    /// A list of `key` and `value` structs, in order of key.
    Map(Arc<Type>),
    /// One value, stored out of line.
    Pointer(Arc<Type>),
    /// The struct or enum that encloses this one, so many levels out: how a type contains itself.
    Enclosing(u32),
    IVec2,
    IVec3,
    IVec4,
    UVec2,
    UVec3,
    UVec4,
    DVec2,
    DVec3,
    DVec4,
    DQuat,
    DMat4,
    /// A [`ShortString`](crate::ShortString) of so many bytes.
    ShortString(u32),
    /// An [`AssetRef`](crate::AssetRef).
    Asset(Arc<AssetType>),
}

/// A struct's fields, in order of offset.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StructType {
    /// The type's name in its source, or empty.
    pub name: String,
    /// Size in bytes, padding included.
    pub size: u32,
    /// Alignment in bytes.
    pub align: u32,
    /// The fields.
    pub fields: Vec<Field>,
}

/// One field of a struct or variant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// Its name, or its position in a tuple struct.
    pub name: String,
    /// Bytes from the start of the struct or enum.
    pub offset: u32,
    /// Its type.
    pub ty: Type,
    /// Names that it used to have.
    pub aliases: &'static [&'static str],
    /// Its doc comment.
    pub doc: String,
    /// In a blob type that comes from Rust: writes the value that the field has in a blob baked without it, as a blob of its own.
    /// It writes nothing, and returns `false`, if the code states none.
    pub(crate) default: Option<fn(&mut Writer) -> bool>,
}

/// An enum's variants.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EnumType {
    /// The type's name in its source, or empty.
    pub name: String,
    /// Size in bytes of the tag and the largest variant.
    pub size: u32,
    /// Alignment in bytes.
    pub align: u32,
    /// The variants; the first is the default.
    pub variants: Vec<Variant>,
}

/// One variant of an enum.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variant {
    /// Its name.
    pub name: String,
    /// The value of the enum's first byte.
    pub tag: u8,
    /// Its data.
    pub fields: Vec<Field>,
    /// Names that it used to have.
    pub aliases: &'static [&'static str],
}

impl Field {
    /// A field at offset 0, with no doc or alias.
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), offset: 0, ty, aliases: &[], doc: String::new(), default: None }
    }

    /// Whether `name` is this field's name or one of its aliases.
    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.aliases.contains(&name)
    }

    #[doc(hidden)]
    pub fn derived(name: &str, offset: usize, ty: Type, aliases: &'static [&'static str], doc: &str) -> Self {
        Self { name: name.into(), offset: saturate(offset), ty, aliases, doc: doc.into(), default: None }
    }

    #[doc(hidden)]
    pub fn with_default(self, default: fn(&mut Writer) -> bool) -> Self {
        Self { default: Some(default), ..self }
    }

    /// The baked field that this one continues: the one with its name, or else with one of its aliases.
    #[doc(hidden)]
    pub fn predecessor<'f>(&self, baked: &'f [Field]) -> Option<&'f Field> {
        let exact = baked.iter().find(|baked| baked.name == self.name);
        exact.or_else(|| baked.iter().find(|baked| self.answers_to(&baked.name)))
    }
}

impl Variant {
    /// A variant whose fields [`EnumType::new`] will place.
    pub fn new(name: impl Into<String>, tag: u8, fields: Vec<Field>, aliases: &'static [&'static str]) -> Self {
        Self { name: name.into(), tag, fields, aliases }
    }

    /// Whether `name` is this variant's name or one of its aliases.
    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.aliases.contains(&name)
    }
}

fn saturate(bytes: usize) -> u32 {
    u32::try_from(bytes).unwrap_or(u32::MAX)
}

fn round_up(offset: u32, align: u32) -> u32 {
    offset.checked_next_multiple_of(align).unwrap_or(u32::MAX)
}

/// Places fields as `#[repr(C)]` does, from `start`. Returns their end and their alignment.
fn place(fields: &mut [Field], start: u32) -> (u32, u32) {
    fields.iter_mut().fold((start, 1), |(end, align), field| {
        field.offset = round_up(end, field.ty.align());
        (field.offset.saturating_add(field.ty.size()), align.max(field.ty.align()))
    })
}

impl StructType {
    /// Lays `fields` out as `#[repr(C)]` does.
    pub fn new(name: impl Into<String>, mut fields: Vec<Field>) -> Self {
        let (end, align) = place(&mut fields, 0);
        Self { name: name.into(), size: round_up(end, align), align, fields }
    }

    #[doc(hidden)]
    pub fn derived<T>(name: &str, fields: Vec<Field>) -> Self {
        Self { name: name.into(), size: saturate(size_of::<T>()), align: saturate(align_of::<T>()), fields }
    }
}

impl EnumType {
    /// Lays each variant out as a `#[repr(C)]` struct whose first field is the tag.
    pub fn new(name: impl Into<String>, mut variants: Vec<Variant>) -> Self {
        let (end, align) = variants
            .iter_mut()
            .map(|variant| place(&mut variant.fields, 1))
            .fold((1, 1), |(end, align), variant| (variant.0.max(end), variant.1.max(align)));
        Self { name: name.into(), size: round_up(end, align), align, variants }
    }

    /// For variants whose fields have their offsets.
    #[doc(hidden)]
    pub fn derived<T>(name: &str, variants: Vec<Variant>) -> Self {
        Self { name: name.into(), size: saturate(size_of::<T>()), align: saturate(align_of::<T>()), variants }
    }

    /// An option, as a declaration or a blob lays it out.
    #[doc(hidden)]
    pub fn option(value: Type) -> Self {
        let some = Variant::new("Some", 1, vec![Field::new("0", value)], &[]);
        Self::new("Option", vec![Variant::new("None", 0, vec![], &[]), some])
    }

    /// The same for a Rust type, whose alignment glam's features may change.
    pub(crate) fn option_of<T>(value: Type) -> Self {
        let mut option = Self::option(value);
        option.align = saturate(align_of::<T>());
        option.size = saturate(align_of::<T>() + size_of::<T>());
        option.variants[1].fields[0].offset = option.align;
        option
    }

    /// The variant with this tag.
    pub fn variant(&self, tag: u8) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.tag == tag)
    }

    /// The variant that continues the one that was baked with this name.
    #[doc(hidden)]
    pub fn successor(&self, name: &str) -> Result<&Variant, TypeError> {
        let exact = self.variants.iter().find(|variant| variant.name == name);
        let found = exact.or_else(|| self.variants.iter().find(|variant| variant.answers_to(name)));
        found.ok_or_else(|| TypeError::new(format!("it was baked as `{name}`, a variant that the code lacks")))
    }

    /// The field of `Some`, if this is an `Option`.
    pub fn as_option(&self) -> Option<&Field> {
        let [none, some] = &self.variants[..] else { return None };
        let [value] = &some.fields[..] else { return None };
        let is_none = none.name == "None" && none.tag == 0 && none.fields.is_empty();
        (is_none && some.name == "Some" && some.tag == 1).then_some(value)
    }
}

impl From<StructType> for Type {
    fn from(ty: StructType) -> Self {
        Self::Struct(Arc::new(ty))
    }
}

impl From<EnumType> for Type {
    fn from(ty: EnumType) -> Self {
        Self::Enum(Arc::new(ty))
    }
}

impl Type {
    /// Bytes that a value takes in place, saturating. [`Enclosing`](Self::Enclosing) has none until it is resolved.
    #[inline]
    pub fn size(&self) -> u32 {
        match self {
            Self::Enclosing(_) => 0,
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 | Self::Pointer(_) => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::Vec2 => 8,
            Self::Entity | Self::PrefabId | Self::SceneId | Self::Blob(_) | Self::Asset(_) => 8,
            Self::String | Self::Bytes | Self::List(_) | Self::Map(_) => 8,
            Self::IVec2 | Self::UVec2 => 8,
            Self::Vec3 | Self::IVec3 | Self::UVec3 => 12,
            Self::Vec4 | Self::Quat | Self::IVec4 | Self::UVec4 | Self::DVec2 => 16,
            Self::DVec3 => 24,
            Self::DVec4 | Self::DQuat => 32,
            Self::Mat4 => 64,
            Self::DMat4 => 128,
            Self::ShortString(bytes) => *bytes,
            Self::Array(element, count) => element.size().saturating_mul(*count),
            Self::Struct(ty) => ty.size,
            Self::Enum(ty) => ty.size,
        }
    }

    /// The alignment that declared types and blobs give a value.
    pub fn align(&self) -> u32 {
        match self {
            Self::Vec2 | Self::Vec3 | Self::Entity => 4,
            Self::String | Self::Bytes | Self::List(_) | Self::Map(_) => 4,
            Self::Vec4 | Self::Quat | Self::Mat4 => 16,
            Self::Array(element, _) => element.align(),
            Self::Struct(ty) => ty.align,
            Self::Enum(ty) => ty.align,
            Self::ShortString(_) => 1,
            other => other.lanes().map_or(other, |(lane, _)| lane).size().max(1),
        }
    }

    /// The type and the count of its numbers, if this is a vector, a quaternion or a matrix.
    #[doc(hidden)]
    pub fn lanes(&self) -> Option<(&'static Type, u32)> {
        let lane = match self {
            Self::Vec2 | Self::Vec3 | Self::Vec4 | Self::Quat | Self::Mat4 => &Self::F32,
            Self::DVec2 | Self::DVec3 | Self::DVec4 | Self::DQuat | Self::DMat4 => &Self::F64,
            Self::IVec2 | Self::IVec3 | Self::IVec4 => &Self::I32,
            Self::UVec2 | Self::UVec3 | Self::UVec4 => &Self::U32,
            _ => return None,
        };
        Some((lane, self.size() / lane.size()))
    }

    /// The name that a struct or an enum has in its source. Otherwise, and in an image, it is empty.
    #[doc(hidden)]
    pub fn own_name(&self) -> &str {
        match self {
            Self::Struct(ty) => &ty.name,
            Self::Enum(ty) => &ty.name,
            _ => "",
        }
    }

    /// The type that a declaration spells with this one word, such as `F32`.
    pub fn from_keyword(word: &str) -> Option<Self> {
        Self::KEYWORDS.iter().find(|(keyword, _)| *keyword == word).map(|(_, ty)| ty.clone())
    }

    /// Every type that has no parameter, with its spelling. Positions are the image format's type tags: append only.
    pub const KEYWORDS: &'static [(&'static str, Type)] = &[
        ("Bool", Self::Bool),
        ("U8", Self::U8),
        ("U16", Self::U16),
        ("U32", Self::U32),
        ("U64", Self::U64),
        ("I8", Self::I8),
        ("I16", Self::I16),
        ("I32", Self::I32),
        ("I64", Self::I64),
        ("F32", Self::F32),
        ("F64", Self::F64),
        ("Vec2", Self::Vec2),
        ("Vec3", Self::Vec3),
        ("Vec4", Self::Vec4),
        ("Quat", Self::Quat),
        ("Mat4", Self::Mat4),
        ("Entity", Self::Entity),
        ("PrefabId", Self::PrefabId),
        ("SceneId", Self::SceneId),
        ("String", Self::String),
        ("Bytes", Self::Bytes),
        ("IVec2", Self::IVec2),
        ("IVec3", Self::IVec3),
        ("IVec4", Self::IVec4),
        ("UVec2", Self::UVec2),
        ("UVec3", Self::UVec3),
        ("UVec4", Self::UVec4),
        ("DVec2", Self::DVec2),
        ("DVec3", Self::DVec3),
        ("DVec4", Self::DVec4),
        ("DQuat", Self::DQuat),
        ("DMat4", Self::DMat4),
    ];

    pub(crate) fn keyword_index(&self) -> Option<usize> {
        Self::KEYWORDS.iter().position(|(_, ty)| std::mem::discriminant(ty) == std::mem::discriminant(self))
    }

    /// The least and greatest value, if this is an integer.
    pub fn integer_range(&self) -> Option<(i128, i128)> {
        let bits = || self.size() * 8;
        match self {
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some((0, (1 << bits()) - 1)),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Some((-(1 << (bits() - 1)), (1 << (bits() - 1)) - 1)),
            _ => None,
        }
    }

    /// Reads an integer of this type from the start of `bytes`.
    pub fn read_integer(&self, bytes: &[u8]) -> Option<i128> {
        let (least, _) = self.integer_range()?;
        let bytes = bytes.get(..self.size() as usize)?;
        let mut wide = [if least < 0 && *bytes.last()? >= 0x80 { 0xff } else { 0 }; 16];
        wide[..bytes.len()].copy_from_slice(bytes);
        Some(i128::from_le_bytes(wide))
    }

    /// Writes the value of a field that has no default into zeroed `bytes`: the identity, or the first variant.
    pub fn write_default(&self, bytes: &mut [u8]) {
        let mut put_at = |lanes: &[usize], one: &[u8]| {
            for lane in lanes.iter() {
                bytes[lane * one.len()..][..one.len()].copy_from_slice(one);
            }
        };
        let fields = match self {
            Self::Quat => return put_at(&[3], &1f32.to_le_bytes()),
            Self::Mat4 => return put_at(&[0, 5, 10, 15], &1f32.to_le_bytes()),
            Self::DQuat => return put_at(&[3], &1f64.to_le_bytes()),
            Self::DMat4 => return put_at(&[0, 5, 10, 15], &1f64.to_le_bytes()),
            Self::Array(element, count) => {
                let stride = element.size() as usize;
                return (0..*count as usize).for_each(|i| element.write_default(&mut bytes[i * stride..]));
            }
            Self::Struct(ty) => &ty.fields,
            Self::Enum(ty) => {
                bytes[0] = ty.variants[0].tag;
                &ty.variants[0].fields
            }
            _ => return,
        };
        for field in fields.iter() {
            field.ty.write_default(&mut bytes[field.offset as usize..]);
        }
    }
}

/// Spelled as in a `*.components.ron` file.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |fields: &[Field]| {
            fields.iter().map(|field| format!("{:?}: {}", field.name, field.ty)).collect::<Vec<_>>().join(", ")
        };
        match self {
            Self::Blob(inner) => write!(f, "Blob({inner})"),
            Self::List(inner) => write!(f, "List({inner})"),
            Self::Pointer(inner) => write!(f, "{inner}"),
            Self::Array(inner, count) => write!(f, "Array({inner}, {count})"),
            Self::Map(entry) => write!(f, "Map({entry})"),
            Self::Enclosing(_) => f.write_str("Self"),
            Self::ShortString(bytes) => write!(f, "ShortString({bytes})"),
            Self::Asset(asset) => write!(f, "Asset({})", asset.name()),
            Self::Struct(ty) => write!(f, "Struct({{{}}})", list(&ty.fields)),
            Self::Enum(ty) => {
                if let Some(some) = ty.as_option() {
                    return write!(f, "Option({})", some.ty);
                }
                let variants = ty.variants.iter().map(|variant| match &variant.fields[..] {
                    [] => format!("{:?}", variant.name),
                    fields => format!("{:?}({})", variant.name, list(fields)),
                });
                write!(f, "Enum([{}])", variants.collect::<Vec<_>>().join(", "))
            }
            keyword => f.write_str(keyword.keyword_index().map_or("?", |index| Self::KEYWORDS[index].0)),
        }
    }
}
