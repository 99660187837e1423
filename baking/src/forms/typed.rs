//! The forms of the types that have a layout. A declared one's text is followed alongside, to learn where each field is declared.

use std::sync::Arc;

use subscene_schema::{Field, Type};

use super::{Declared, FileUse, Form, Forms, GroupId, Member, Source};
use crate::syntax::Shape;
use crate::values::Layer;

/// Where a type stands.
#[derive(Clone, Copy)]
struct Site<'a, 's> {
    /// As a declaration spells it, if one does.
    written: Option<Layer<'s>>,
    /// That of its field, which can make it a colour.
    name: &'a str,
}

/// The `x` of `Alias("former", x)`, or anything else as it is.
fn without_alias(written: Layer<'_>) -> Layer<'_> {
    written.items().nth(1).filter(|_| written.name() == "Alias").unwrap_or(written)
}

/// The fields or the variants in a map or a list, each with what is written for its type.
fn declared_in(written: Option<Layer<'_>>) -> Vec<(Declared<'_>, Layer<'_>)> {
    match written {
        Some(map) if map.shape() == Shape::Map => {
            map.entries().map(|(name, aliased)| (Declared { name, aliased }, without_alias(aliased))).collect()
        }
        Some(list) => list.items().map(|item| (Declared { name: without_alias(item), aliased: item }, item)).collect(),
        None => Vec::new(),
    }
}

struct Reading<'f, 's> {
    forms: &'f mut Forms<'s>,
    /// The structs and enums around the type, for [`Type::Enclosing`].
    enclosing: Vec<Form>,
}

impl<'s> Forms<'s> {
    /// `name` is that of its declaration, if it has one.
    pub(super) fn of_declared(&mut self, ty: &Type, name: &str) -> Form {
        let site = Site { written: self.definition_of(name), name };
        Reading { forms: self, enclosing: Vec::new() }.of(ty, site)
    }

    fn definition_of(&self, name: &str) -> Option<Layer<'s>> {
        let (_, body) = self.catalog.declarations.get(name)?;
        ["is", "fields", "variants"].into_iter().find_map(|key| body.field(key))
    }
}

impl<'s> Reading<'_, 's> {
    /// What is within the brackets of `List(..)`, `Struct(..)` and their like. A declaration's own `fields` has none around it.
    fn argument(&self, mut written: Option<Layer<'s>>) -> Option<Layer<'s>> {
        // A type that names itself has errors, and so no layout to get here with.
        while let Some(name) = written?.call("Named") {
            written = self.forms.definition_of(name.word().ok()?);
        }
        written.and_then(|written| if written.name().is_empty() { Some(written) } else { written.items().next() })
    }

    fn of(&mut self, ty: &Type, site: Site<'_, 's>) -> Form {
        let within = Site { written: self.argument(site.written), ..site };
        let is_named = |endings: [&str; 2]| endings.iter().any(|ending| site.name.ends_with(ending));
        match ty {
            Type::Bool => Form::Bool,
            Type::Vec3 | Type::Vec4 if is_named(["color", "colour"]) => {
                Form::Color { has_alpha: matches!(ty, Type::Vec4) }
            }
            Type::String | Type::ShortString(_) if is_named(["clip", "clips"]) => Form::Clip,
            Type::String | Type::ShortString(_) => Form::Text,
            Type::F32 | Type::F64 => Form::Float,
            Type::Quat | Type::DQuat => Form::Rotation,
            _ if let Some((lane, lanes)) = ty.lanes() => {
                Form::Vector { lanes: lanes as u8, is_whole: lane.integer_range().is_some() }
            }
            _ if let Some(range) = ty.integer_range() => Form::integer(range),
            Type::Entity => Form::Entity,
            Type::PrefabId => Form::File(FileUse::Prefab),
            Type::SceneId => Form::File(FileUse::Scene),
            Type::Bytes => Form::File(FileUse::Any),
            Type::Blob(inner) | Type::Pointer(inner) => self.of(inner, within),
            Type::List(element) | Type::Array(element, _) => {
                let element = self.of(element, within);
                Form::List(self.forms.add(element))
            }
            Type::Map(entry) => match self.of(entry, within) {
                Form::Struct(pair) | Form::Tuple(pair) if let [key, value] = &self.forms.group(pair).members[..] => {
                    let [key, value] = [key.form, value.form].map(|form| self.forms.add(form));
                    Form::Map(key, value)
                }
                _ => Form::Unknown,
            },
            Type::Enclosing(levels) => {
                self.enclosing.iter().rev().nth(*levels as usize).copied().unwrap_or(Form::Unknown)
            }
            Type::Asset(asset) => {
                asset.target().map_or(Form::Unknown, |target| self.asset(target.ty(), asset.name(), within))
            }
            Type::Enum(variants) if let Some(some) = variants.as_option() => {
                let inner = self.forms.add(Form::Unknown);
                self.enclosing.push(Form::Option(inner));
                self.forms.inner[inner.0 as usize] = self.of(&some.ty, within);
                self.enclosing.pop();
                Form::Option(inner)
            }
            Type::Struct(fields) => self.once(Arc::as_ptr(fields).addr(), ty, within.written),
            Type::Enum(variants) => self.once(Arc::as_ptr(variants).addr(), ty, within.written),
            _ => Form::Plain,
        }
    }

    /// An asset's type may be the very one that names the asset.
    fn asset(&mut self, target: &Type, name: &str, site: Site<'_, 's>) -> Form {
        let source = site.written.map_or(Source::TypeName(format!("Asset<{name}>")), |written| {
            Source::TypeName(format!("Asset at {:?}", written.syntax.identity()))
        });
        if let Some(known) = self.forms.made.get(&source) {
            return *known;
        }
        let contents = self.forms.add(Form::Plain);
        self.forms.made.insert(source, Form::Asset(contents));
        if !matches!(target, Type::Bytes) {
            self.forms.inner[contents.0 as usize] =
                Reading { forms: self.forms, enclosing: Vec::new() }.of(target, site);
        }
        Form::Asset(contents)
    }

    /// A struct or an enum, whose fields or variants are `written`.
    fn once(&mut self, address: usize, ty: &Type, written: Option<Layer<'s>>) -> Form {
        let source = written.map_or(Source::Address(address), |written| Source::Declaration(written.syntax.identity()));
        if let Some(known) = self.forms.made.get(&source) {
            return *known;
        }
        let group = self.forms.add_group(ty.own_name());
        let form =
            if let Type::Struct(fields) = ty { form_of_fields(group, &fields.fields) } else { Form::Enum(group) };
        self.forms.made.insert(source, form);
        self.enclosing.push(form);
        let members = match ty {
            Type::Enum(variants) => self.variants(&variants.variants, written),
            Type::Struct(fields) => self.fields(&fields.fields, written),
            _ => Vec::new(),
        };
        self.enclosing.pop();
        self.forms.fill(group, members);
        form
    }

    fn fields(&mut self, fields: &[Field], written: Option<Layer<'s>>) -> Vec<Member<'s>> {
        let mut declared = declared_in(written).into_iter();
        let mut members = Vec::new();
        for field in fields {
            let (place, written) = declared.next().unzip();
            members.push(Member {
                aliases: field.aliases,
                ty: field.ty.to_string(),
                doc: field.doc.clone(),
                declared: place.filter(|_| field.name.parse::<u32>().is_err()),
                ..Member::new(&field.name, self.of(&field.ty, Site { written, name: &field.name }))
            });
        }
        members
    }

    fn variants(&mut self, variants: &[subscene_schema::Variant], written: Option<Layer<'s>>) -> Vec<Member<'s>> {
        let mut declared = declared_in(written).into_iter();
        let mut members = Vec::new();
        for variant in variants {
            let (declared, written) = declared.next().unzip();
            let fields = self.fields(&variant.fields, written);
            let form = form_of_fields(self.forms.group_of(fields), &variant.fields);
            members.push(Member { aliases: variant.aliases, declared, ..Member::new(&variant.name, form) });
        }
        members
    }
}

fn form_of_fields(group: GroupId, fields: &[Field]) -> Form {
    if fields.first().is_some_and(|first| first.name == "0") { Form::Tuple(group) } else { Form::Struct(group) }
}
