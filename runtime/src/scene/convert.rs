//! Converting values that were baked with an older layout. Fields and variants are matched by name or alias.

use std::sync::Arc;

use subscene_schema::blob::{BlobType, Migration};
use subscene_schema::{EnumType, Field, Kind, Layout, Type, TypeError};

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
    /// The offset and the value of each tag that the baked value must have, for this field to be there.
    pub tags: Vec<(usize, u8)>,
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
    /// By the baked tag; an error for a variant that the code lacks.
    Variant(Vec<(u8, Result<Arm, TypeError>)>),
}

/// How one baked variant is converted.
struct Arm {
    /// The new variant, with its fields' defaults.
    blank: Vec<u8>,
    steps: Vec<Step>,
}

/// Where a part of a value is. Offsets count from the start of the whole value.
#[derive(Clone, Copy)]
struct Position<'a> {
    from: usize,
    to: usize,
    path: &'a str,
    /// See [`OldBlob::tags`].
    tags: &'a [(usize, u8)],
}

fn joined(path: &str, name: &str) -> String {
    if path.is_empty() { name.into() } else { format!("{path}.{name}") }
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
            true => converter.plan(from.ty(), layout.ty(), Position { from: 0, to: 0, path: "", tags: &[] })?,
            false if lenient => converter.from_size = 0,
            false => return Err(TypeError::new("it is a buffer in one and not in the other")),
        }
        Ok(converter)
    }

    /// The same for one value that is part of a component.
    pub fn between(old: &Type, new: &Type, default: Vec<u8>) -> Result<Self, TypeError> {
        let from_size = old.size() as usize;
        let mut converter =
            Self { from_size, default, is_buffer: false, steps: Vec::new(), lenient: false, old_blobs: Vec::new() };
        converter.plan(old, new, Position { from: 0, to: 0, path: "", tags: &[] })?;
        Ok(converter)
    }

    fn plan(&mut self, old: &Type, new: &Type, at: Position<'_>) -> Result<(), TypeError> {
        let action = match (old, new) {
            (Type::Struct(old), Type::Struct(new)) => return self.plan_fields(&old.fields, &new.fields, at),
            (Type::Array(old, count), Type::Array(new, room)) if count <= room => {
                for index in 0..*count as usize {
                    let from = at.from + index * old.size() as usize;
                    let to = at.to + index * new.size() as usize;
                    self.plan(old, new, Position { from, to, ..at })?;
                }
                return Ok(());
            }
            (Type::Enum(old), Type::Enum(new)) => self.plan_variants(old, new, at)?,
            (Type::Blob(baked), Type::Blob(code)) if code.matches(baked).is_err() => {
                match self.plan_blob(baked, code, at) {
                    Ok(()) => Action::Copy(old.size() as usize),
                    Err(_) if self.lenient => return Ok(()),
                    Err(error) => return Err(error.within(at.path)),
                }
            }
            _ if old.widens_to(new) => Action::Widen(old.clone(), new.clone()),
            _ => match new.matches(old) {
                Ok(()) => Action::Copy(old.size() as usize),
                Err(_) if self.lenient => return Ok(()),
                Err(error) => return Err(error.within(at.path)),
            },
        };
        self.steps.push(Step { from: at.from, to: at.to, action });
        Ok(())
    }

    fn plan_fields(&mut self, old: &[Field], new: &[Field], at: Position<'_>) -> Result<(), TypeError> {
        for field in new {
            let Some(baked) = field.predecessor(old) else { continue };
            let from = at.from + baked.offset as usize;
            let to = at.to + field.offset as usize;
            self.plan(&baked.ty, &field.ty, Position { from, to, path: &joined(at.path, &field.name), ..at })?;
        }
        Ok(())
    }

    fn plan_variants(&mut self, old: &EnumType, new: &EnumType, at: Position<'_>) -> Result<Action, TypeError> {
        let mut arms = Vec::new();
        for baked in &old.variants {
            let variant = match new.successor(&baked.name) {
                Ok(variant) => variant,
                Err(error) => {
                    arms.push((baked.tag, Err(error.within(at.path))));
                    continue;
                }
            };
            let mut blank = vec![0; new.size as usize];
            blank[0] = variant.tag;
            for field in &variant.fields {
                field.ty.write_default(&mut blank[field.offset as usize..]);
            }
            let tags = [at.tags, &[(at.from, baked.tag)]].concat();
            let outer_steps = std::mem::take(&mut self.steps);
            self.plan_fields(
                &baked.fields,
                &variant.fields,
                Position { path: &joined(at.path, &variant.name), tags: &tags, ..at },
            )?;
            arms.push((baked.tag, Ok(Arm { blank, steps: std::mem::replace(&mut self.steps, outer_steps) })));
        }
        Ok(Action::Variant(arms))
    }

    fn plan_blob(&mut self, baked: &Type, code: &Type, at: Position<'_>) -> Result<(), TypeError> {
        let (target, migration) = match self.old_blobs.last().filter(|last| last.path == at.path) {
            // The elements of an array share a path and a type.
            Some(last) => (last.target.clone(), last.migration.clone()),
            None => (BlobType::new(code.clone())?, Arc::new(Migration::new(baked, code)?)),
        };
        self.old_blobs.push(OldBlob { path: at.path.into(), offset: at.from, tags: at.tags.into(), target, migration });
        Ok(())
    }

    pub fn old_blobs(&self) -> &[OldBlob] {
        &self.old_blobs
    }

    /// What a world must know, to read the blobs of converted values.
    pub fn successions(&self) -> impl Iterator<Item = Succession> {
        self.old_blobs.iter().flat_map(|blob| blob.migration.successions()).copied()
    }

    /// Why each variant that the new type lacks cannot be converted.
    pub fn lost_variants(&self) -> Vec<&TypeError> {
        let mut lost = Vec::new();
        let mut pending: Vec<_> = self.steps.iter().collect();
        while let Some(step) = pending.pop() {
            let Action::Variant(arms) = &step.action else { continue };
            for (_, arm) in arms {
                match arm {
                    Ok(arm) => pending.extend(&arm.steps),
                    Err(error) => lost.push(error),
                }
            }
        }
        lost
    }

    pub fn is_lenient(&self) -> bool {
        self.lenient
    }

    /// Converts one valid value, or a buffer's elements.
    pub fn convert(&self, old: &[u8]) -> Result<Vec<u8>, TypeError> {
        let count = if self.is_buffer { old.len().checked_div(self.from_size).unwrap_or(0) } else { 1 };
        let mut converted = self.default.repeat(count);
        for index in 0..count {
            self.apply(&self.steps, &old[index * self.from_size..], &mut converted[index * self.default.len()..])?;
        }
        Ok(converted)
    }

    fn apply(&self, steps: &[Step], old: &[u8], new: &mut [u8]) -> Result<(), TypeError> {
        for &Step { from, to, ref action } in steps {
            match action {
                Action::Copy(size) => new[to..][..*size].copy_from_slice(&old[from..][..*size]),
                Action::Widen(narrow, wide) => narrow.widen(&old[from..], wide, &mut new[to..]),
                Action::Variant(arms) => match arms.iter().find(|(tag, _)| *tag == old[from]) {
                    Some((_, Ok(arm))) => {
                        // Where the default has the same variant, it has the values for fields that are new.
                        if new[to] != arm.blank[0] {
                            new[to..][..arm.blank.len()].copy_from_slice(&arm.blank);
                        }
                        self.apply(&arm.steps, old, new)?;
                    }
                    Some((_, Err(error))) if !self.lenient => return Err(error.clone()),
                    _ => {}
                },
            }
        }
        Ok(())
    }
}
