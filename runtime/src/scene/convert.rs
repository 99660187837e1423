//! Converting values that were baked with an older layout. Fields and variants are matched by name or alias.

use std::sync::Arc;

use subscene_schema::blob::{BlobType, Migration};
use subscene_schema::{EnumType, Kind, Layout, Type, TypeError};

use crate::blobs::Succession;
use crate::storage::ComponentInfo;

pub struct Converter {
    from_size: usize,
    /// One value or element of the new layout, which gives added fields their values.
    default: Vec<u8>,
    is_buffer: bool,
    steps: Vec<Step>,
    /// Whether what cannot be converted takes the default, rather than being an error.
    lenient: bool,
    old_blobs: Vec<OldBlob>,
}

/// A `BlobRef` whose target has another type in the code. The reference is copied as it is.
pub struct OldBlob {
    /// The field's path.
    pub path: String,
    /// Its place in a baked value or element.
    pub offset: usize,
    pub target: Arc<BlobType>,
    migration: Arc<Migration>,
}

struct Step {
    from: usize,
    to: usize,
    action: Action,
}

enum Action {
    Copy(usize),
    /// Between two types of number, of which the second holds every value of the first.
    Widen(Type, Type),
    /// With the field's path.
    Variant(Arc<EnumType>, Arc<EnumType>, String),
}

fn is_buffer(layout: &Layout) -> bool {
    matches!(layout.kind(), Kind::Buffer { .. })
}

impl Converter {
    /// `to` is a component that can be baked.
    pub fn new(from: &Layout, to: &Arc<ComponentInfo>, lenient: bool) -> Result<Self, TypeError> {
        let layout = to.code_layout()?;
        let mut converter = Self {
            from_size: from.size(),
            default: to.default_bytes(),
            is_buffer: is_buffer(layout),
            steps: Vec::new(),
            lenient,
            old_blobs: Vec::new(),
        };
        match is_buffer(from) == converter.is_buffer {
            true => converter.plan((from.ty(), 0), (layout.ty(), 0), "")?,
            false if lenient => converter.from_size = 0,
            false => return Err(TypeError::new("it is a buffer in one and not in the other")),
        }
        Ok(converter)
    }

    fn plan(&mut self, (old, from): (&Type, usize), (new, to): (&Type, usize), path: &str) -> Result<(), TypeError> {
        let action = match (old, new) {
            (Type::Struct(old), Type::Struct(new)) => {
                for field in &new.fields {
                    let Some(baked) = field.predecessor(&old.fields) else { continue };
                    let path = if path.is_empty() { field.name.clone() } else { format!("{path}.{}", field.name) };
                    self.plan(
                        (&baked.ty, from + baked.offset as usize),
                        (&field.ty, to + field.offset as usize),
                        &path,
                    )?;
                }
                return Ok(());
            }
            (Type::Array(old, count), Type::Array(new, room)) if count <= room => {
                let at = |index: u32, ty: &Type| (index * ty.size()) as usize;
                return (0..*count)
                    .try_for_each(|index| self.plan((old, from + at(index, old)), (new, to + at(index, new)), path));
            }
            (Type::Enum(old), Type::Enum(new)) => Action::Variant(old.clone(), new.clone(), path.into()),
            (Type::Blob(baked), Type::Blob(code)) if code.matches(baked).is_err() => {
                match self.plan_blob(baked, code, from, path) {
                    Ok(()) => Action::Copy(old.size() as usize),
                    Err(_) if self.lenient => return Ok(()),
                    Err(error) => return Err(error.within(path)),
                }
            }
            _ if old.widens_to(new) => Action::Widen(old.clone(), new.clone()),
            _ => match new.matches(old) {
                Ok(()) => Action::Copy(old.size() as usize),
                Err(_) if self.lenient => return Ok(()),
                Err(error) => return Err(error.within(path)),
            },
        };
        self.steps.push(Step { from, to, action });
        Ok(())
    }

    fn plan_blob(&mut self, baked: &Type, code: &Type, offset: usize, path: &str) -> Result<(), TypeError> {
        let (target, migration) = match self.old_blobs.last().filter(|last| last.path == path) {
            // The elements of an array share a path and a type.
            Some(last) => (last.target.clone(), last.migration.clone()),
            None => (BlobType::new(code.clone())?, Arc::new(Migration::new(baked, code)?)),
        };
        self.old_blobs.push(OldBlob { path: path.into(), offset, target, migration });
        Ok(())
    }

    pub fn old_blobs(&self) -> &[OldBlob] {
        &self.old_blobs
    }

    /// What a world must know, to read the blobs of converted values.
    pub fn successions(&self) -> impl Iterator<Item = Succession> {
        self.old_blobs.iter().flat_map(|blob| blob.migration.successions()).copied()
    }

    pub fn is_lenient(&self) -> bool {
        self.lenient
    }

    /// Converts one valid value, or a buffer's elements.
    pub fn convert(&self, old: &[u8]) -> Result<Vec<u8>, TypeError> {
        let count = if self.is_buffer { old.len().checked_div(self.from_size).unwrap_or(0) } else { 1 };
        let mut converted = self.default.repeat(count);
        for index in 0..count {
            for step in &self.steps {
                self.apply(
                    &step.action,
                    &old[index * self.from_size + step.from..],
                    &mut converted[index * self.default.len() + step.to..],
                )?;
            }
        }
        Ok(converted)
    }

    fn apply(&self, action: &Action, old: &[u8], new: &mut [u8]) -> Result<(), TypeError> {
        match action {
            Action::Copy(size) => new[..*size].copy_from_slice(&old[..*size]),
            Action::Widen(from, to) => from.widen(old, to, new),
            Action::Variant(from, to, path) => {
                let name = from.variant(old[0]).map_or("", |variant| &variant.name);
                match to.successor(name) {
                    Ok(variant) => new[0] = variant.tag,
                    Err(_) if self.lenient => {}
                    Err(error) => return Err(error.within(path)),
                }
            }
        }
        Ok(())
    }
}
