//! Checks a blob's bytes against its type, in time linear in their size.

use super::Cursor;
use crate::image::Table;
use crate::{Field, Type, TypeError};

/// How deep a blob's values may nest, which bounds the stack of everything that walks one.
pub const MAX_BLOB_DEPTH: usize = 512;

/// The structs and enums around a position in a type, innermost first, which is what [`Type::Enclosing`] counts.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a>(Option<(&'a Type, &'a Scope<'a>)>);

impl<'a> Scope<'a> {
    /// The scope of the fields of `ty`.
    pub fn enter(&'a self, ty: &'a Type) -> Scope<'a> {
        Scope(Some((ty, self)))
    }

    /// What `ty` stands for here, and the scope of that.
    pub fn resolve(&'a self, ty: &'a Type) -> (&'a Type, &'a Scope<'a>) {
        let Type::Enclosing(levels) = ty else { return (ty, self) };
        std::iter::successors(self.0, |(_, outer)| outer.0).nth(*levels as usize).unwrap_or((ty, self))
    }
}

/// Returns each `BlobRef`, `AssetRef` and `PrefabId` to `found`, with its type.
pub(super) fn validate(ty: &Type, blob: &[u8], found: &mut dyn FnMut(&Type, u64)) -> Result<(), TypeError> {
    Walk { size: blob.len(), end: 0, found, lists: None }.root(ty, blob)
}

/// Where the lists of a valid blob are, in order.
pub(super) fn lists(ty: &Type, blob: &[u8]) -> Vec<Table> {
    let mut walk = Walk { size: blob.len(), end: 0, found: &mut |_, _| {}, lists: Some(Vec::new()) };
    walk.root(ty, blob).ok().and(walk.lists).unwrap_or_default()
}

struct Walk<'a> {
    size: usize,
    /// The end of the last region claimed. Regions may not go back, so none is visited twice.
    end: usize,
    found: &'a mut dyn FnMut(&Type, u64),
    lists: Option<Vec<Table>>,
}

impl Walk<'_> {
    fn root(&mut self, ty: &Type, blob: &[u8]) -> Result<(), TypeError> {
        self.claim(Cursor::root(blob), ty.size() as usize, 1)?;
        self.value(ty, &Scope::default(), Cursor::root(blob), 0)
    }

    fn claim(&mut self, start: Cursor<'_>, bytes: usize, align: u32) -> Result<(), TypeError> {
        let start = start.position();
        if start < self.end || !start.is_multiple_of(align as usize) || start.saturating_add(bytes) > self.size {
            return Err(TypeError::new("an offset or a length is out of place"));
        }
        self.end = start + bytes;
        Ok(())
    }

    fn value(&mut self, ty: &Type, scope: &Scope<'_>, at: Cursor<'_>, depth: usize) -> Result<(), TypeError> {
        if depth > MAX_BLOB_DEPTH {
            return Err(TypeError::new(format!("values nest more than {MAX_BLOB_DEPTH} deep")));
        }
        match ty {
            Type::Bool if at.read::<u8>() > 1 => Err(TypeError::new("a `bool` is neither 0 nor 1")),
            Type::ShortString(len) if !crate::short_string::is_valid(at.bytes(*len as usize)) => {
                Err(TypeError::new("text is not UTF-8"))
            }
            Type::Blob(_) | Type::Asset(_) | Type::PrefabId if at.read::<u64>() != 0 => {
                (self.found)(ty, at.read());
                Ok(())
            }
            Type::Struct(fields) => self.fields(&fields.fields, &scope.enter(ty), at, depth),
            Type::Enum(variants) => match variants.variant(at.read()) {
                Some(variant) => self.fields(&variant.fields, &scope.enter(ty), at, depth),
                None => Err(TypeError::new("an enum's tag matches no variant")),
            },
            Type::Array(element, count) => self.elements(element, scope, (at, *count as usize), depth),
            Type::String | Type::Bytes => {
                self.list(&Type::U8, scope, at.list(), depth)?;
                match ty {
                    Type::String if str::from_utf8(at.string()).is_err() => Err(TypeError::new("text is not UTF-8")),
                    _ => Ok(()),
                }
            }
            Type::List(element) | Type::Map(element) => self.list(element, scope, at.list(), depth),
            Type::Pointer(pointee) => self.list(pointee, scope, (at.pointee(), 1), depth),
            _ => Ok(()),
        }
    }

    fn fields(&mut self, fields: &[Field], scope: &Scope<'_>, at: Cursor<'_>, depth: usize) -> Result<(), TypeError> {
        fields.iter().try_for_each(|field| self.value(&field.ty, scope, at.offset(field.offset as usize), depth + 1))
    }

    fn list(&mut self, ty: &Type, scope: &Scope<'_>, list: (Cursor<'_>, usize), depth: usize) -> Result<(), TypeError> {
        let (ty, scope) = scope.resolve(ty);
        if list.1 > 0 {
            self.claim(list.0, list.1.saturating_mul(ty.size().max(1) as usize), ty.align())?;
            if let Some(lists) = &mut self.lists {
                lists.push(Table { start: list.0.position(), width: ty.size().max(1) as usize, count: list.1 });
            }
        }
        self.elements(ty, scope, list, depth)
    }

    fn elements(
        &mut self,
        ty: &Type,
        scope: &Scope<'_>,
        (first, len): (Cursor<'_>, usize),
        depth: usize,
    ) -> Result<(), TypeError> {
        // Skipping numbers leaves the pages of a large mesh untouched.
        if is_only_numbers(ty) {
            return Ok(());
        }
        (0..len).try_for_each(|index| self.value(ty, scope, first.offset(index * ty.size().max(1) as usize), depth + 1))
    }
}

pub(super) fn is_only_numbers(ty: &Type) -> bool {
    match ty {
        Type::Struct(ty) => ty.fields.iter().all(|field| is_only_numbers(&field.ty)),
        Type::Array(element, _) => is_only_numbers(element),
        Type::F32 | Type::F64 => true,
        other => other.lanes().is_some() || other.integer_range().is_some(),
    }
}
