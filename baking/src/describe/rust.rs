//! Rust source for declared components.

use std::sync::Arc;

use subscene_runtime::reflect::Value;
use subscene_schema::{Field, Kind, Type, Variant};

use crate::declare::{Catalog, Entry};

const HEADER: &str = "// Written by `bake components --rust`. Change the declarations, not this file.

#[allow(unused_imports)]
use subscene_runtime::{Blob, BlobRef, Component, Entity, Plain, PrefabId, SceneId, glam, schema::blob::FileBytes};
";

/// Rust's keywords that can be written as raw identifiers.
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern final fn for gen if \
    impl in let loop macro match mod move mut override priv pub ref return static struct trait try type typeof unsafe \
    unsized use virtual where while yield";

/// A struct or enum to write.
struct Item<'c, 's> {
    name: String,
    ty: Type,
    component: Option<&'c Entry<'s>>,
    is_plain: bool,
    in_blob: bool,
}

struct Items<'c, 's>(Vec<Item<'c, 's>>);

/// A collection can use a named type that no component does, so where there are any, those are written too.
pub fn types(catalog: &Catalog<'_>, has_collections: bool) -> String {
    let declared = catalog
        .entries
        .iter()
        .filter_map(|entry| Some((entry, entry.data.as_ref().filter(|data| data.rust.is_none())?)));
    let mut items = Items(Vec::new());
    for (entry, data) in declared.clone() {
        let ty = data.layout.ty().clone();
        items.0.push(Item { name: entry.name.clone(), ty, component: Some(entry), is_plain: false, in_blob: false });
    }
    for (entry, data) in declared {
        items.collect(data.layout.ty(), &entry.name, false);
    }
    for name in catalog.declared_types.iter().filter(|_| has_collections) {
        items.collect(catalog.asset_types[name].ty(), name, true);
    }
    items.0.iter().fold(HEADER.into(), |source: String, item| source + "\n" + &items.definition(item))
}

fn identifier(name: &str) -> String {
    if KEYWORDS.split_whitespace().any(|keyword| keyword == name) { format!("r#{name}") } else { name.into() }
}

fn pascal_case(name: &str) -> String {
    let words = name.split('_').map(|word| word.split_at(word.ceil_char_boundary(1)));
    words.map(|(first, rest)| first.to_uppercase() + rest).collect()
}

/// Whether Rust would hide the `None` of an option of this type among the type's own bytes.
fn has_spare_values(ty: &Type) -> bool {
    match ty {
        Type::Bool | Type::Enum(_) => true,
        Type::Array(element, _) => has_spare_values(element),
        Type::Struct(ty) => ty.fields.iter().any(|field| has_spare_values(&field.ty)),
        _ => false,
    }
}

fn option_value(ty: &Type) -> Option<&Type> {
    let Type::Enum(ty) = ty else { return None };
    ty.as_option().filter(|_| ty.name == "Option").map(|some| &some.ty)
}

fn is_positional(fields: &[Field]) -> bool {
    fields.first().is_some_and(|first| first.name == "0")
}

fn bracketed(fields: &[Field], written: &[String]) -> String {
    match written.join(", ") {
        none if fields.is_empty() => none,
        all if is_positional(fields) => format!("({all})"),
        all => format!(" {{ {all} }}"),
    }
}

impl Item<'_, '_> {
    /// The attributes that give a field or a variant its former names.
    fn alias_attributes(&self, aliases: &[&str]) -> String {
        let mut attributes = String::new();
        for alias in aliases {
            for (applies, attribute) in [(self.is_plain, "component"), (self.in_blob, "blob")] {
                if applies {
                    attributes += &format!("#[{attribute}(alias = {alias:?})] ");
                }
            }
        }
        attributes
    }
}

impl Items<'_, '_> {
    /// A named type is one allocation, wherever it is used.
    fn position(&self, ty: &Type) -> Option<usize> {
        self.0.iter().position(|item| match (&item.ty, ty) {
            (Type::Struct(a), Type::Struct(b)) => Arc::ptr_eq(a, b),
            (Type::Enum(a), Type::Enum(b)) => Arc::ptr_eq(a, b),
            _ => false,
        })
    }

    /// Notes each struct and enum in `ty`. One with no name of its own is called after its place.
    fn collect(&mut self, ty: &Type, place: &str, in_blob: bool) {
        // Each with what it adds to the name of an unnamed type.
        let fields: Vec<(String, &Field)> = match ty {
            _ if let Some(value) = option_value(ty) => return self.collect(value, place, in_blob),
            Type::Asset(asset) if let Ok(target) = asset.target() => return self.collect(target.ty(), place, true),
            Type::Blob(inner) => return self.collect(inner, place, true),
            Type::List(inner) | Type::Array(inner, _) => return self.collect(inner, place, in_blob),
            Type::Struct(ty) => ty.fields.iter().map(|field| (pascal_case(&field.name), field)).collect(),
            Type::Enum(ty) => {
                let all =
                    ty.variants.iter().flat_map(|variant| variant.fields.iter().map(move |field| (variant, field)));
                all.map(|(variant, field)| (variant.name.clone() + &pascal_case(&field.name), field)).collect()
            }
            _ => return,
        };
        let own_name = ty.own_name();
        let position = self.position(ty).unwrap_or_else(|| {
            let mut name = if own_name.is_empty() { place } else { own_name }.to_owned();
            while self.0.iter().any(|item| item.name == name) {
                name.push_str("Type");
            }
            self.0.push(Item { name, ty: ty.clone(), component: None, is_plain: false, in_blob: false });
            self.0.len() - 1
        });
        let item = &mut self.0[position];
        let name = item.name.clone();
        let used = if in_blob { &mut item.in_blob } else { &mut item.is_plain };
        if !std::mem::replace(used, true) {
            for (suffix, field) in fields {
                self.collect(&field.ty, &(name.clone() + &suffix), in_blob);
            }
        }
    }

    /// For a type that could be in a component.
    fn is_copy(&self, ty: &Type) -> bool {
        match ty {
            Type::Array(element, _) => self.is_copy(element),
            _ if let Some(value) = option_value(ty) => self.is_copy(value),
            _ => self.position(ty).is_none_or(|at| self.0[at].is_plain),
        }
    }

    fn spell(&self, ty: &Type) -> String {
        match ty {
            Type::Blob(inner) => format!("BlobRef<{}>", self.spell(inner)),
            Type::List(inner) => format!("Vec<{}>", self.spell(inner)),
            Type::Array(inner, count) => format!("[{}; {count}]", self.spell(inner)),
            Type::Bytes => "FileBytes".into(),
            Type::ShortString(bytes) => format!("subscene_runtime::ShortString<{bytes}>"),
            Type::Asset(asset) if let Ok(target) = asset.target() => {
                format!("subscene_runtime::AssetRef<{}>", self.spell(target.ty()))
            }
            _ if let Some(value) = option_value(ty) => {
                // Only a `Copy` type can be in a component, and so only that can need a `Maybe`.
                let needs_maybe = has_spare_values(value) && ty.check_plain().is_ok() && self.is_copy(value);
                format!("{}<{}>", if needs_maybe { "subscene_runtime::Maybe" } else { "Option" }, self.spell(value))
            }
            _ if ty.lanes().is_some() => format!("glam::{ty}"),
            Type::Entity | Type::PrefabId | Type::SceneId | Type::String => ty.to_string(),
            _ => self.position(ty).map_or_else(|| ty.to_string().to_lowercase(), |at| identifier(&self.0[at].name)),
        }
    }

    fn expression(&self, ty: &Type, value: &Value) -> String {
        let list = |element: &Type, values: &[Value]| {
            values.iter().map(|value| self.expression(element, value)).collect::<Vec<_>>().join(", ")
        };
        match (ty, value) {
            (_, Value::F32(number)) => format!("{number:?}"),
            (_, Value::F64(number)) => format!("{number:?}"),
            (_, Value::Bool(_) | Value::Integer(_)) => value.to_string(),
            (_, Value::String(text)) => format!("subscene_runtime::ShortString::truncated({text:?})"),
            (Type::Enum(body), Value::Variant(name, values)) => {
                let fields =
                    body.variants.iter().find(|variant| variant.name == *name).map_or(&[][..], |found| &found.fields);
                // Without any `<T>`, which a pattern or an expression cannot have there.
                let owner = self.spell(ty);
                let owner = owner.split('<').next().unwrap_or_default();
                format!("{owner}::{}{}", identifier(name), self.field_values(fields, values))
            }
            (Type::Array(element, count), Value::List(values))
                if *count > 0 && values.iter().all(|value| *value == values[0]) =>
            {
                format!("[{}; {count}]", list(element, &values[..1]))
            }
            (Type::Array(element, _), Value::List(values)) => format!("[{}]", list(element, values)),
            (_, Value::List(values)) if let Some((lane, count)) = ty.lanes() => {
                let make = if count == 16 { "from_cols_array(&" } else { "from_array(" };
                format!("{}::{make}[{}])", self.spell(ty), list(lane, values))
            }
            (Type::Struct(body), Value::Struct(values)) => self.spell(ty) + &self.field_values(&body.fields, values),
            _ => "Default::default()".into(),
        }
    }

    /// What follows the name of a struct or a variant in an expression.
    fn field_values(&self, fields: &[Field], values: &[(String, Value)]) -> String {
        let mut written = Vec::new();
        for (field, (name, value)) in fields.iter().zip(values) {
            let value = self.expression(&field.ty, value);
            written.push(if is_positional(fields) { value } else { format!("{}: {value}", identifier(name)) });
        }
        bracketed(fields, &written)
    }

    fn variant_definition(&self, item: &Item<'_, '_>, variant: &Variant) -> String {
        let mut written = Vec::new();
        for field in &variant.fields {
            let name = if is_positional(&variant.fields) { String::new() } else { identifier(&field.name) + ": " };
            written.push(format!("{}{name}{}", item.alias_attributes(field.aliases), self.spell(&field.ty)));
        }
        let fields = bracketed(&variant.fields, &written);
        format!("    {}{}{fields},\n", item.alias_attributes(variant.aliases), identifier(&variant.name))
    }

    fn definition(&self, item: &Item<'_, '_>) -> String {
        let name = identifier(&item.name);
        let data = item.component.and_then(|entry| entry.data.as_ref());
        let is_unit = matches!(&item.ty, Type::Struct(ty) if ty.fields.is_empty());
        let has_defaults =
            data.is_some_and(|data| data.written_default.is_some() || data.default.iter().any(|byte| *byte != 0));
        let derives = [
            (data.is_some(), "Component"),
            (data.is_none() && item.is_plain, "Plain"),
            (item.in_blob, "Blob"),
            (true, "Clone"),
            (item.is_plain, "Copy"),
            (true, "Debug"),
            (is_unit, "Default"),
            (true, "PartialEq"),
        ];
        let derives: Vec<_> = derives.into_iter().filter_map(|(applies, name)| applies.then_some(name)).collect();
        let mut lines: Vec<_> =
            item.component.iter().flat_map(|entry| entry.doc.lines()).map(|line| format!("/// {line}")).collect();
        lines.push(format!("#[derive({})]", derives.join(", ")));
        let kind = data.and_then(|data| match data.layout.kind() {
            Kind::Buffer { capacity } => Some(format!("buffer = {capacity}")),
            Kind::Shared => Some("shared".into()),
            Kind::Chunk => Some("chunk".into()),
            _ => None,
        });
        let enableable = data.filter(|data| data.layout.is_enableable()).map(|_| "enableable".into());
        let transient = data.filter(|data| data.is_transient).map(|_| "transient".into());
        let aliases = data.iter().flat_map(|data| data.aliases).map(|alias| format!("alias = {alias:?}"));
        lines.extend(
            kind.into_iter()
                .chain(enableable)
                .chain(transient)
                .chain(aliases)
                .map(|option: String| format!("#[component({option})]")),
        );
        let (head, members): (_, Vec<_>) = match &item.ty {
            Type::Struct(ty) => {
                let fields = ty.fields.iter().map(|field| {
                    format!(
                        "    {}pub {}: {},\n",
                        item.alias_attributes(field.aliases),
                        identifier(&field.name),
                        self.spell(&field.ty)
                    )
                });
                ("#[repr(C)]\npub struct", fields.collect())
            }
            Type::Enum(ty) => (
                "#[repr(u8)]\npub enum",
                ty.variants.iter().map(|variant| self.variant_definition(item, variant)).collect(),
            ),
            _ => unreachable!("only structs and enums are collected"),
        };
        lines.push(if is_unit {
            format!("{head} {name};")
        } else {
            format!("{head} {name} {{\n{}}}", members.concat())
        });
        if let Some(data) = data.filter(|_| has_defaults && !is_unit) {
            let value = self.expression(&item.ty, &Value::of_plain(&item.ty, &data.default));
            lines.push(format!(
                "\nimpl Default for {name} {{\n    fn default() -> Self {{\n        {value}\n    }}\n}}"
            ));
        }
        lines.join("\n") + "\n"
    }
}
