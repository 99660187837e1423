//! Telling `Prefab("slime")` from `Object(".")` inside the slime's own template.
//!
//! Both bake to the template's root. In a copy, the second must become the copy, and the first must stay the template.

use subscene_schema::{Component, Layout, PrefabId, Type};

/// On an entity of a template, a buffer of the fields that name the template itself. Copies do not have it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::TemplateReferences", buffer = 1)]
#[repr(C)]
pub struct TemplateReference {
    /// A hash of the component's name and the field's, which outlasts a conversion to another layout as no offset would.
    field: u64,
    /// Which element, if the component is a buffer.
    element: u32,
}

impl TemplateReference {
    /// For one of the entities that a component's `bytes` hold, counted from 0 through all its elements.
    pub fn new(layout: &Layout, bytes: &[u8], position: usize) -> Option<Self> {
        let (element, field) = held_entities(layout, bytes).nth(position)?;
        Some(Self { field: entity_fields(layout, &[])[field][0], element })
    }

    /// The inverse of [`new`](Self::new): the positions of those of `all` that are in this component.
    pub(crate) fn positions(all: &[Self], layout: &Layout, bytes: &[u8], former_names: &[&str]) -> Vec<usize> {
        let fields = entity_fields(layout, former_names);
        let mut positions = Vec::new();
        for (position, (element, field)) in held_entities(layout, bytes).enumerate() {
            if all.iter().any(|reference| reference.element == element && fields[field].contains(&reference.field)) {
                positions.push(position);
            }
        }
        positions
    }
}

/// For each entity that `bytes` hold, its element, and its field's position among those of all variants.
fn held_entities(layout: &Layout, bytes: &[u8]) -> impl Iterator<Item = (u32, usize)> {
    bytes.chunks_exact(layout.size()).zip(0..).flat_map(move |(value, element)| {
        let held = layout.entity_slots().iter().enumerate().filter(move |(_, slot)| layout.is_in(**slot, value));
        held.map(move |(field, _)| (element, field))
    })
}

/// For each of a layout's entity slots: the hash of its field's path, and then of each path that the field used to have.
fn entity_fields(layout: &Layout, former_names: &[&str]) -> Vec<Vec<u64>> {
    let mut fields = Vec::new();
    collect(layout.ty(), &extended(&[String::new()], layout.name(), former_names), &mut fields);
    fields
}

fn collect(ty: &Type, paths: &[String], fields: &mut Vec<Vec<u64>>) {
    match ty {
        Type::Entity => fields.push(paths.iter().map(|path| PrefabId::of(path).to_bits()).collect()),
        Type::Struct(ty) => {
            for field in &ty.fields {
                collect(&field.ty, &extended(paths, &field.name, field.aliases), fields);
            }
        }
        Type::Enum(ty) => {
            for variant in &ty.variants {
                let paths = extended(paths, &variant.name, variant.aliases);
                for field in &variant.fields {
                    collect(&field.ty, &extended(&paths, &field.name, field.aliases), fields);
                }
            }
        }
        Type::Array(element, count) => {
            for index in 0..*count {
                collect(element, &extended(paths, &index.to_string(), &[]), fields);
            }
        }
        _ => {}
    }
}

/// Each of `paths`, followed by each name. The first is the one with no former name in it.
fn extended(paths: &[String], name: &str, former_names: &[&str]) -> Vec<String> {
    let mut longer = Vec::new();
    for path in paths {
        for name in [name].iter().chain(former_names) {
            longer.push(format!("{path}.{name}"));
        }
    }
    longer
}
