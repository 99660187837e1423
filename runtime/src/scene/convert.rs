//! Converting values that were baked with an older layout. Fields and variants are matched by name or alias.

use std::sync::Arc;

use subscene_schema::{EnumType, Kind, Layout, Type, TypeError};

use crate::storage::ComponentInfo;

pub struct Converter {
    from_size: usize,
    /// One value or element of the new layout, which gives added fields their values.
    default: Vec<u8>,
    is_buffer: bool,
    steps: Vec<Step>,
    /// Whether what cannot be converted takes the default, rather than being an error.
    lenient: bool,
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

fn widens(from: &Type, to: &Type) -> bool {
    let exact = match to {
        Type::F32 => Some((-(1 << 24), 1 << 24)),
        Type::F64 => Some((-(1 << 53), 1 << 53)),
        other => other.integer_range(),
    };
    matches!((from, to), (Type::F32, Type::F64))
        || from.integer_range().zip(exact).is_some_and(|(from, to)| to.0 <= from.0 && from.1 <= to.1)
}

impl Converter {
    /// `to` is a component that can be baked.
    pub fn new(from: &Layout, to: &Arc<ComponentInfo>, lenient: bool) -> Result<Self, TypeError> {
        let layout = to.baked_layout()?;
        let mut converter = Self {
            from_size: from.size(),
            default: to.default_bytes(),
            is_buffer: is_buffer(layout),
            steps: Vec::new(),
            lenient,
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
                    let exact = old.fields.iter().find(|baked| baked.name == field.name);
                    let Some(baked) = exact.or_else(|| old.fields.iter().find(|baked| field.answers_to(&baked.name)))
                    else {
                        continue;
                    };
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
            _ if widens(old, new) => Action::Widen(old.clone(), new.clone()),
            _ => match new.matches(old) {
                Ok(()) => Action::Copy(old.size() as usize),
                Err(_) if self.lenient => return Ok(()),
                Err(error) => return Err(error.within(path)),
            },
        };
        self.steps.push(Step { from, to, action });
        Ok(())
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
        let mut put = |bytes: &[u8]| new[..bytes.len()].copy_from_slice(bytes);
        match action {
            Action::Copy(size) => put(&old[..*size]),
            Action::Widen(from, to) => match (from.read_integer(old), to) {
                (None, _) => put(&f64::from(bytemuck::pod_read_unaligned::<f32>(&old[..4])).to_le_bytes()),
                (Some(value), Type::F32) => put(&(value as f32).to_le_bytes()),
                (Some(value), Type::F64) => put(&(value as f64).to_le_bytes()),
                (Some(value), _) => put(&value.to_le_bytes()[..to.size() as usize]),
            },
            Action::Variant(from, to, path) => {
                let name = from.variant(old[0]).map_or("", |variant| &variant.name);
                let exact = to.variants.iter().find(|variant| variant.name == name);
                match exact.or_else(|| to.variants.iter().find(|variant| variant.answers_to(name))) {
                    Some(variant) => put(&[variant.tag]),
                    None if self.lenient => {}
                    None => {
                        return Err(TypeError::new(format!("it was baked as `{name}`, a variant that the code lacks"))
                            .within(path));
                    }
                }
            }
        }
        Ok(())
    }
}
