//! [`Survey`]: where a type's numbers, references and tags lie in its bytes.
//!
//! The fields of an enum's variants overlap, so each [`Slot`] names the variant that it is part of, and counts only in a value that
//! has that variant.

use std::sync::Arc;

use crate::{EnumType, Field, Type, TypeError};

/// An array of enums has slots for every variant of every element.
const MOST_SLOTS: usize = 1 << 17;

/// Some bytes of a value.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// From the start of the value.
    pub offset: usize,
    /// In bytes.
    pub len: usize,
    /// A position in the survey's `choices`.
    pub(super) choice: Option<u32>,
}

/// That the enum in `tag` is one particular variant.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub tag: Slot,
    pub variant: u8,
}

/// What a slot's bytes must be.
#[derive(Clone, Debug)]
pub(super) enum Rule {
    /// A bit for each value that the byte may have.
    OneOf([u64; 4]),
    Zeroes,
    /// UTF-8, and then zeroes.
    Text,
}

impl Rule {
    fn one_of(values: impl IntoIterator<Item = u8>) -> Self {
        let mut allowed = [0; 4];
        for value in values {
            allowed[usize::from(value / 64)] |= 1 << (value % 64);
        }
        Self::OneOf(allowed)
    }

    #[inline]
    pub fn allows(&self, bytes: &[u8]) -> bool {
        match self {
            Self::OneOf(allowed) => allowed[usize::from(bytes[0] / 64)] >> (bytes[0] % 64) & 1 == 1,
            Self::Zeroes => bytes.iter().all(|byte| *byte == 0),
            Self::Text => crate::short_string::is_valid(bytes),
        }
    }
}

/// Each list is in the order of declaration, so an enum's tag comes before its fields.
#[derive(Clone, Debug, Default)]
pub(super) struct Survey {
    pub choices: Vec<Choice>,
    /// The bytes that are not padding.
    pub data: Vec<Slot>,
    pub entities: Vec<Slot>,
    /// References to blobs and to assets, with the type that each leads to.
    pub blobs: Vec<(Slot, Arc<Type>)>,
    pub rules: Vec<(Slot, Rule)>,
    slots: usize,
}

impl Survey {
    /// `ty` has been checked.
    pub fn of(ty: &Type) -> Result<Self, TypeError> {
        let mut survey = Self::default();
        survey.add(ty, 0, None)?;
        Ok(survey)
    }

    fn count_slot(&mut self) -> Result<(), TypeError> {
        self.slots += 1;
        if self.slots > MOST_SLOTS {
            return Err(TypeError::new(format!("its enums have more than {MOST_SLOTS} variants and fields in all")));
        }
        Ok(())
    }

    fn add(&mut self, ty: &Type, offset: usize, choice: Option<u32>) -> Result<(), TypeError> {
        let slot = Slot { offset, len: ty.size() as usize, choice };
        match ty {
            Type::Struct(ty) => return self.add_fields(&ty.fields, offset, choice),
            Type::Enum(ty) => return self.add_enum(ty, Slot { len: 1, ..slot }),
            Type::Array(element, count) => {
                for index in 0..*count as usize {
                    self.add(element, offset + index * element.size() as usize, choice)?;
                }
                return Ok(());
            }
            Type::Bool => self.rules.push((slot, Rule::one_of([0, 1]))),
            Type::ShortString(_) => self.rules.push((slot, Rule::Text)),
            Type::Entity => self.entities.push(slot),
            Type::Blob(inner) => self.blobs.push((slot, inner.clone())),
            Type::Asset(_) => self.blobs.push((slot, crate::asset::ENTRY_FIELDS.clone())),
            _ => {}
        }
        self.add_data(slot)
    }

    fn add_fields(&mut self, fields: &[Field], offset: usize, choice: Option<u32>) -> Result<(), TypeError> {
        for field in fields {
            self.add(&field.ty, offset + field.offset as usize, choice)?;
        }
        Ok(())
    }

    fn add_enum(&mut self, ty: &EnumType, tag: Slot) -> Result<(), TypeError> {
        self.rules.push((tag, Rule::one_of(ty.variants.iter().map(|variant| variant.tag))));
        self.add_data(tag)?;
        // Rust may give an `Option`'s tag all the room before its value.
        if let Some(some) = ty.as_option().filter(|some| some.offset > 1) {
            self.rules.push((Slot { offset: tag.offset + 1, len: some.offset as usize - 1, ..tag }, Rule::Zeroes));
        }
        for variant in ty.variants.iter().filter(|variant| !variant.fields.is_empty()) {
            self.count_slot()?;
            self.choices.push(Choice { tag, variant: variant.tag });
            self.add_fields(&variant.fields, tag.offset, Some(self.choices.len() as u32 - 1))?;
        }
        Ok(())
    }

    fn add_data(&mut self, slot: Slot) -> Result<(), TypeError> {
        match self.data.last_mut() {
            Some(run) if run.offset + run.len == slot.offset && run.choice == slot.choice => run.len += slot.len,
            _ => self.data.push(slot),
        }
        self.count_slot()
    }
}
