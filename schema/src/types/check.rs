//! Whether a [`Type`] is well formed. Everything that walks bytes by a type relies on this having passed.

use super::{Field, Type};

/// Why a type cannot be baked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}", if field.is_empty() { String::new() } else { format!("field `{field}`: ") })]
#[non_exhaustive]
pub struct TypeError {
    /// The dotted path to the field at fault; empty for the type as a whole.
    pub field: String,
    /// What is wrong.
    pub cause: String,
}

impl TypeError {
    #[doc(hidden)]
    pub fn new(cause: impl Into<String>) -> Self {
        Self { field: String::new(), cause: cause.into() }
    }

    #[doc(hidden)]
    pub fn within(mut self, field: &str) -> Self {
        self.field = if self.field.is_empty() { field.into() } else { format!("{field}.{}", self.field) };
        self
    }
}

pub(crate) const MAX_DEPTH: usize = 64;
const MAX_PARTS: usize = 8192;
const MAX_SIZE: u32 = 1 << 24;
const MAX_ALIGN: u32 = 4096;

#[derive(Clone, Copy)]
struct Place {
    in_blob: bool,
    depth: usize,
    /// How many structs and enums enclose this place.
    enclosing: u32,
    /// Whether the value is stored out of line, so that its size does not count towards its container's.
    indirect: bool,
}

impl Type {
    /// Checks that this can be a baked component's type.
    pub fn check_plain(&self) -> Result<(), TypeError> {
        check(self, Place { in_blob: false, depth: 0, enclosing: 0, indirect: false }, &mut 0)
    }

    /// Checks that this can be a blob's type.
    pub fn check_blob(&self) -> Result<(), TypeError> {
        check(self, Place { in_blob: true, depth: 0, enclosing: 0, indirect: false }, &mut 0)
    }
}

fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<(), TypeError> {
    if holds { Ok(()) } else { Err(TypeError::new(cause())) }
}

fn check(ty: &Type, place: Place, parts: &mut usize) -> Result<(), TypeError> {
    *parts += 1;
    require(*parts <= MAX_PARTS, || format!("the type has more than {MAX_PARTS} parts"))?;
    require(place.depth <= MAX_DEPTH, || format!("types nest more than {MAX_DEPTH} deep"))?;
    let inline = Place { depth: place.depth + 1, indirect: false, ..place };
    let member = Place { enclosing: place.enclosing + 1, ..inline };
    let blob_only = |name: &str| require(place.in_blob, || format!("a `{name}` can only be inside a `Blob(..)`"));
    match ty {
        Type::Entity => require(!place.in_blob, || "a blob cannot hold an `Entity`; use a `PrefabId`".into())?,
        Type::String => require(place.in_blob, || {
            "a `String` can only be inside a `Blob(..)`; for a few words, use `ShortString(32)`".into()
        })?,
        Type::ShortString(bytes) => require(*bytes > 0, || "a short string needs room for a byte".into())?,
        Type::Bytes => blob_only("Bytes")?,
        Type::Blob(inner) => {
            let enclosing = if place.in_blob { place.enclosing } else { 0 };
            check(inner, Place { in_blob: true, indirect: true, enclosing, ..inline }, parts)?;
        }
        Type::List(inner) | Type::Pointer(inner) => {
            blob_only("List")?;
            check(inner, Place { indirect: true, ..inline }, parts)?;
        }
        Type::Map(entry) => {
            blob_only("Map")?;
            let is_key = |key: &Type| matches!(key, Type::String) || key.integer_range().is_some();
            let keyed =
                matches!(&**entry, Type::Struct(entry) if entry.fields.len() == 2 && is_key(&entry.fields[0].ty));
            require(keyed, || "a map's keys must be strings or integers".into())?;
            check(entry, inline, parts)?;
        }
        Type::Enclosing(levels) => require(place.in_blob && place.indirect && *levels < place.enclosing, || {
            "a type can contain itself only as the element of a `Vec`, `Box` or `BlobRef`".into()
        })?,
        Type::Array(element, _) => {
            check(element, inline, parts)?;
            require(element.size() > 0, || "an array's elements cannot be empty".into())?;
        }
        Type::Struct(ty) => check_fields(&ty.fields, 0..ty.size, member, parts)?,
        Type::Enum(ty) => {
            require((1..=256).contains(&ty.variants.len()), || "an enum needs from 1 to 256 variants".into())?;
            require(ty.size > 0, || "an enum has no room for its tag".into())?;
            for (index, variant) in ty.variants.iter().enumerate() {
                let repeats = ty.variants[..index].iter().any(|v| v.tag == variant.tag || v.name == variant.name);
                require(!repeats, || format!("the variant `{}` is repeated", variant.name))?;
                check_fields(&variant.fields, 1..ty.size, member, parts)?;
            }
        }
        _ => {}
    }
    let size = ty.size();
    let align = ty.align();
    require(size <= MAX_SIZE, || format!("the type is larger than {MAX_SIZE} bytes"))?;
    require(align.is_power_of_two() && align <= MAX_ALIGN, || format!("the alignment {align} is not supported"))?;
    require(size.is_multiple_of(align), || "the size is not a multiple of the alignment".into())
}

fn check_fields(
    fields: &[Field],
    room: std::ops::Range<u32>,
    place: Place,
    parts: &mut usize,
) -> Result<(), TypeError> {
    let mut end = room.start;
    for field in fields {
        check(&field.ty, place, parts).map_err(|error| error.within(&field.name))?;
        let overlaps = field.offset < end;
        end = field.offset.saturating_add(field.ty.size());
        if overlaps || end > room.end {
            return Err(TypeError::new("it overlaps another field, or the end").within(&field.name));
        }
    }
    Ok(())
}
