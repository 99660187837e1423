//! The forms of the types that only their owners can read: plugins' serde types, and the types that a game has exported.

use subscene_schema::exported::{self, Export, Fields, short_path};

use super::{FileUse, Form, Forms, GroupId, Member, Source};
use crate::values::{ProbeFn, Request};

/// A type can hold itself through wrappers that serde does not see, and so with no name to know it again by.
const DEEPEST_PROBE: usize = 24;

impl<'s> Forms<'s> {
    pub fn of_serde(&mut self, probe: ProbeFn) -> Form {
        self.probed(probe, &[], false)
    }

    /// serde names a variant's fields as it does the whole enum, so those must not be looked up by name.
    fn probed(&mut self, probe: ProbeFn, path: &[usize], is_variant: bool) -> Form {
        let asked = probe(path);
        let source = Source::TypeName(asked.rust_type.into());
        if let Some(known) = self.made.get(&source).filter(|_| !is_variant) {
            return *known;
        }
        let (kind, names): (fn(GroupId) -> Form, Vec<String>) = match asked.request {
            _ if path.len() > DEEPEST_PROBE => return Form::Unknown,
            Request::Anything => return Form::Unknown,
            Request::Integer(least, greatest) => return Form::integer((least, greatest)),
            Request::Float => return Form::Float,
            Request::Text => return Form::Text,
            Request::Vector { lanes, is_whole } => return Form::Vector { lanes, is_whole },
            Request::Rotation => return Form::Rotation,
            Request::Bool => return Form::Bool,
            Request::Color => return Form::Color { has_alpha: true },
            Request::Clip => return Form::Clip,
            Request::Object => return Form::ObjectRef,
            Request::Prefab => return Form::File(FileUse::Prefab),
            Request::Scene => return Form::File(FileUse::Scene),
            Request::File => return Form::File(FileUse::Any),
            Request::Option => return Form::Option(self.probed_part(probe, path, 0)),
            Request::List => return Form::List(self.probed_part(probe, path, 0)),
            Request::Map => return Form::Map(self.probed_part(probe, path, 0), self.probed_part(probe, path, 1)),
            Request::Tuple(count) => (Form::Tuple, (0..count).map(|position| position.to_string()).collect()),
            Request::Struct { fields, .. } => (Form::Struct, fields.iter().copied().map(String::from).collect()),
            Request::Enum(variants) => (Form::Enum, variants.iter().copied().map(String::from).collect()),
        };
        let group = self.add_group(&short_path(asked.rust_type));
        self.groups[group.0 as usize].is_shortened =
            matches!(asked.request, Request::Struct { is_shortened: true, .. });
        if !is_variant {
            self.made.insert(source, kind(group));
        }
        let are_variants = matches!(asked.request, Request::Enum(_));
        let mut members = Vec::new();
        for (position, name) in names.into_iter().enumerate() {
            let path = [path, &[position]].concat();
            let ty = if are_variants { String::new() } else { short_path(probe(&path).rust_type) };
            members.push(Member { ty, ..Member::new(name, self.probed(probe, &path, are_variants)) });
        }
        kind(self.fill(group, members))
    }

    fn probed_part(&mut self, probe: ProbeFn, path: &[usize], position: usize) -> super::Inner {
        let form = self.probed(probe, &[path, &[position]].concat(), false);
        self.add(form)
    }

    pub(super) fn of_exported(&mut self, export: &Export, ty: &str) -> Form {
        let source = || Source::TypeName(format!("{}{ty}", exported::PREFIX));
        if let Some(known) = self.made.get(&source()) {
            return *known;
        }
        // The file may say that a list holds itself.
        self.made.insert(source(), Form::Unknown);
        let mut part = |ty: &str| {
            let form = self.of_exported(export, ty);
            self.add(form)
        };
        let form = match export.types.get(ty) {
            Some(exported::Form::Bool) => Form::Bool,
            Some(exported::Form::Integer(least, greatest)) => Form::integer(((*least).into(), (*greatest).into())),
            Some(exported::Form::F32 | exported::Form::F64 | exported::Form::Seconds) => Form::Float,
            Some(exported::Form::Text | exported::Form::Char | exported::Form::Handle) => Form::Text,
            Some(exported::Form::Vector(lane, lanes)) => Form::Vector {
                lanes: *lanes as u8,
                is_whole: matches!(export.types.get(lane), Some(exported::Form::Integer(..))),
            },
            Some(exported::Form::Direction(lanes)) => Form::Vector { lanes: *lanes as u8, is_whole: false },
            Some(exported::Form::Rotation) => Form::Rotation,
            Some(exported::Form::Color) => Form::Color { has_alpha: true },
            Some(exported::Form::Entity) => Form::Entity,
            Some(exported::Form::Option(inner)) => Form::Option(part(inner)),
            Some(exported::Form::List(element) | exported::Form::Array(element, _)) => Form::List(part(element)),
            Some(exported::Form::Map(key, value)) => Form::Map(part(key), part(value)),
            Some(exported::Form::Struct { fields, .. }) => {
                let group = self.add_group(&short_path(ty));
                self.made.insert(source(), form_of_fields(group, fields));
                self.exported_fields(export, group, fields)
            }
            Some(exported::Form::Enum { variants, .. }) => {
                let group = self.add_group(&short_path(ty));
                self.made.insert(source(), Form::Enum(group));
                let mut members = Vec::new();
                for (name, fields) in variants {
                    let of_variant = self.add_group(name);
                    members.push(Member::new(name, self.exported_fields(export, of_variant, fields)));
                }
                Form::Enum(self.fill(group, members))
            }
            _ => Form::Plain,
        };
        self.made.insert(source(), form);
        form
    }

    fn exported_fields(&mut self, export: &Export, group: GroupId, fields: &Fields) -> Form {
        let mut members = Vec::new();
        for (name, ty) in fields {
            members.push(Member { ty: short_path(ty), ..Member::new(name, self.of_exported(export, ty)) });
        }
        form_of_fields(self.fill(group, members), fields)
    }
}

fn form_of_fields(group: GroupId, fields: &Fields) -> Form {
    if fields.first().is_some_and(|(name, _)| name == "0") { Form::Tuple(group) } else { Form::Struct(group) }
}
