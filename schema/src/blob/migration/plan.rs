//! From two types to the steps that turn one into the other.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Arm, Elements, Member, Migration, Signature, Step, StepId};
use crate::blob::validate::is_only_numbers;
use crate::blob::{BlobType, MAX_BLOB_DEPTH, Scope, Writer};
use crate::{EnumType, Field, Type, TypeError, Variant};

/// Two types that contain themselves can pair their parts in many ways, if one is damaged.
const MAX_STEPS: usize = 1 << 16;

impl Migration {
    /// Fails if `baked`, or the type of a blob that it refers to, differs from `code` in a way that cannot be converted.
    pub fn new(baked: &Type, code: &Type) -> Result<Self, TypeError> {
        let root = Scope::default();
        let migration = Self { steps: Vec::new(), successions: Vec::new(), lost_variant: None };
        let mut planner = Planner { migration, planned: HashMap::new(), path: Vec::new(), depth: 0 };
        planner.blob(Part::new(baked, &root), Part::new(code, &root))?;

        // A loader cannot follow such a reference to see whether the variant is in use.
        let migration = planner.migration;
        let has_dead_end = migration.steps.iter().any(|step| matches!(step, Step::Reference(None)));
        match &migration.lost_variant {
            Some(error) if has_dead_end => Err(error.clone()),
            _ => Ok(migration),
        }
    }
}

/// A part of a type, which is never [`Type::Enclosing`], and the types around it.
#[derive(Clone, Copy)]
struct Part<'a> {
    ty: &'a Type,
    scope: &'a Scope<'a>,
}

impl<'a> Part<'a> {
    fn new(ty: &'a Type, scope: &'a Scope<'a>) -> Self {
        let (ty, scope) = scope.resolve(ty);
        Self { ty, scope }
    }

    fn inner(self, ty: &'a Type) -> Self {
        Self::new(ty, self.scope)
    }

    fn size(self) -> usize {
        self.ty.size() as usize
    }
}

struct Planner {
    migration: Migration,
    /// By the addresses of a baked part, if there is one, and of the code's.
    planned: HashMap<(Option<*const Type>, *const Type), StepId>,
    /// The fields and variants that lead to the part in hand.
    path: Vec<String>,
    depth: usize,
}

impl Planner {
    fn error(&self, error: TypeError) -> TypeError {
        if self.path.is_empty() { error } else { error.within(&self.path.join(".")) }
    }

    fn blob(&mut self, old: Part<'_>, new: Part<'_>) -> Result<StepId, TypeError> {
        self.migration.successions.push((Signature::within(old.ty, old.scope), Signature::within(new.ty, new.scope)));
        self.step(Some(old), new)
    }

    /// With no `old`, the step writes the value of something that was not baked and has no default.
    fn step(&mut self, old: Option<Part<'_>>, new: Part<'_>) -> Result<StepId, TypeError> {
        let key = (old.map(|old| std::ptr::from_ref(old.ty)), std::ptr::from_ref(new.ty));
        if let Some(id) = self.planned.get(&key) {
            return Ok(*id);
        }
        let id = self.migration.steps.len();
        if self.depth > MAX_BLOB_DEPTH / 2 || id > MAX_STEPS {
            return Err(TypeError::new("the blob's type is too unlike the code's to convert"));
        }
        // The step has its number before it is planned, as its own parts may lead back to it.
        self.migration.steps.push(Step::Struct(Vec::new()));
        self.planned.insert(key, id);
        self.depth += 1;
        self.migration.steps[id] = match old {
            Some(old) => self.convert(old, new)?,
            None => self.create(new)?,
        };
        self.depth -= 1;
        Ok(id)
    }

    fn convert(&mut self, old: Part<'_>, new: Part<'_>) -> Result<Step, TypeError> {
        Ok(match (old.ty, new.ty) {
            _ if is_only_numbers(new.ty) && new.ty.matches(old.ty).is_ok() => Step::Copy(new.size()),
            _ if old.ty.widens_to(new.ty) => Step::Widen(old.ty.clone(), new.ty.clone()),
            (Type::String, Type::String) | (Type::Bytes, Type::Bytes) => Step::Bytes,
            (Type::Blob(from), Type::Blob(to)) => {
                self.blob(old.inner(from), new.inner(to))?;
                Step::Reference(BlobType::new(new.inner(to).ty.clone()).ok())
            }
            // A map stays sorted, as its keys can only be widened.
            (Type::List(from), Type::List(to)) | (Type::Map(from), Type::Map(to)) => {
                Step::List(self.elements(Some(old.inner(from)), new.inner(to))?)
            }
            (Type::Pointer(from), Type::Pointer(to)) => {
                Step::Pointer(self.elements(Some(old.inner(from)), new.inner(to))?)
            }
            (Type::Array(from, baked), Type::Array(to, len)) if baked <= len => Step::Array {
                elements: self.elements(Some(old.inner(from)), new.inner(to))?,
                baked: *baked as usize,
                len: *len as usize,
                filler: (baked < len).then(|| self.step(None, new.inner(to))).transpose()?,
            },
            (Type::Struct(from), Type::Struct(to)) => Step::Struct(self.members(old, &from.fields, new, &to.fields)?),
            (Type::Enum(from), Type::Enum(to)) => self.variants(old, from, new, to)?,
            _ => {
                new.ty.matches(old.ty).map_err(|error| self.error(error))?;
                Step::Copy(new.size())
            }
        })
    }

    fn create(&mut self, new: Part<'_>) -> Result<Step, TypeError> {
        Ok(match new.ty {
            Type::Pointer(pointee) => Step::NewPointer(self.elements(None, new.inner(pointee))?),
            Type::Array(element, len) => {
                let elements = self.elements(None, new.inner(element))?;
                Step::Array { filler: Some(elements.step), elements, baked: 0, len: *len as usize }
            }
            Type::Struct(body) => Step::Struct(self.members(new, &[], new, &body.fields)?),
            Type::Enum(body) => Step::NewEnum(self.arm(new, &[], new, &body.variants[0])?),
            other => {
                let mut bytes = vec![0; new.size()];
                other.write_default(&mut bytes);
                Step::Constant(bytes)
            }
        })
    }

    fn elements(&mut self, old: Option<Part<'_>>, new: Part<'_>) -> Result<Elements, TypeError> {
        let step = self.step(old, new)?;
        Ok(Elements { step, old_size: old.map_or(0, Part::size), size: new.size(), align: new.ty.align() as usize })
    }

    fn variants(&mut self, old: Part<'_>, from: &EnumType, new: Part<'_>, to: &EnumType) -> Result<Step, TypeError> {
        let mut arms = Vec::new();
        for baked in &from.variants {
            let arm = match to.successor(&baked.name) {
                Ok(variant) => Ok(self.arm(old, &baked.fields, new, variant)?),
                Err(error) => {
                    let placed = self.error(error.clone());
                    self.migration.lost_variant.get_or_insert(placed);
                    Err(error)
                }
            };
            arms.push((baked.tag, arm));
        }
        Ok(Step::Enum(arms))
    }

    fn arm(&mut self, old: Part<'_>, baked: &[Field], new: Part<'_>, variant: &Variant) -> Result<Arm, TypeError> {
        self.path.push(variant.name.clone());
        let members = self.members(old, baked, new, &variant.fields)?;
        self.path.pop();
        Ok(Arm { name: variant.name.clone(), tag: variant.tag, members })
    }

    /// `baked` are fields of `old`, and `fields` of `new`.
    fn members(
        &mut self,
        old: Part<'_>,
        baked: &[Field],
        new: Part<'_>,
        fields: &[Field],
    ) -> Result<Vec<Member>, TypeError> {
        let old_scope = old.scope.enter(old.ty);
        let new_scope = new.scope.enter(new.ty);
        let mut members = Vec::new();
        for field in fields {
            self.path.push(field.name.clone());
            let part = Part::new(&field.ty, &new_scope);
            let name = field.name.clone();
            let to = field.offset as usize;
            if let Some(baked) = field.predecessor(baked) {
                let step = self.step(Some(Part::new(&baked.ty, &old_scope)), part)?;
                members.push(Member { name, default: None, from: baked.offset as usize, to, step });
                self.fill_grown_array(baked, field, part, &mut members)?;
            } else {
                // A default is a blob of the field's own type, so copying it is a conversion from that type to itself.
                let default = default_of(field);
                let step = self.step(default.is_some().then_some(part), part)?;
                members.push(Member { name, default, from: 0, to, step });
            }
            self.path.pop();
        }
        Ok(members)
    }

    /// Gives the elements that an array has gained the values that they have in the field's default.
    fn fill_grown_array(
        &mut self,
        baked: &Field,
        field: &Field,
        part: Part<'_>,
        members: &mut Vec<Member>,
    ) -> Result<(), TypeError> {
        let (Type::Array(_, baked_len), Type::Array(element, len)) = (&baked.ty, &field.ty) else { return Ok(()) };
        let Some(default) = (baked_len < len).then(|| default_of(field)).flatten() else { return Ok(()) };
        let element = part.inner(element);
        let step = self.step(Some(element), element)?;
        for index in *baked_len..*len {
            let from = index as usize * element.size();
            let to = field.offset as usize + from;
            members.push(Member { name: field.name.clone(), default: Some(default.clone()), from, to, step });
        }
        Ok(())
    }
}

fn default_of(field: &Field) -> Option<Arc<[u8]>> {
    let mut writer = Writer::new(field.ty.size() as usize);
    field.default?(&mut writer).then(|| writer.finish().into())
}
