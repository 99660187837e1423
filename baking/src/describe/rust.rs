//! Rust source for declared components.

use std::sync::Arc;

use subscene_runtime::reflect::Value;
use subscene_schema::{Kind, Type};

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

pub fn types(catalog: &Catalog<'_>) -> String {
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
    items.0.iter().fold(HEADER.into(), |source: String, item| source + "\n" + &items.definition(item))
}

fn identifier(name: &str) -> String {
    if KEYWORDS.split_whitespace().any(|keyword| keyword == name) { format!("r#{name}") } else { name.into() }
}

fn pascal_case(name: &str) -> String {
    let words = name.split('_').map(|word| word.split_at(word.ceil_char_boundary(1)));
    words.map(|(first, rest)| first.to_uppercase() + rest).collect()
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
        let (own_name, fields) = match ty {
            Type::Blob(inner) => return self.collect(inner, place, true),
            Type::List(inner) | Type::Array(inner, _) => return self.collect(inner, place, in_blob),
            Type::Struct(ty) => (&ty.name, &ty.fields[..]),
            Type::Enum(ty) => (&ty.name, &[][..]),
            _ => return,
        };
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
            for field in fields.iter() {
                self.collect(&field.ty, &(name.clone() + &pascal_case(&field.name)), in_blob);
            }
        }
    }

    fn spell(&self, ty: &Type) -> String {
        match ty {
            Type::Blob(inner) => format!("BlobRef<{}>", self.spell(inner)),
            Type::List(inner) => format!("Vec<{}>", self.spell(inner)),
            Type::Array(inner, count) => format!("[{}; {count}]", self.spell(inner)),
            Type::Bytes => "FileBytes".into(),
            Type::Vec2 | Type::Vec3 | Type::Vec4 | Type::Quat | Type::Mat4 => format!("glam::{ty}"),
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
            (_, Value::Variant(name, _)) => format!("{}::{}", self.spell(ty), identifier(name)),
            (Type::Array(element, count), Value::List(values))
                if *count > 0 && values.iter().all(|value| *value == values[0]) =>
            {
                format!("[{}; {count}]", list(element, &values[..1]))
            }
            (Type::Array(element, _), Value::List(values)) => format!("[{}]", list(element, values)),
            (Type::Mat4, Value::List(values)) => {
                format!("glam::Mat4::from_cols_array(&[{}])", list(&Type::F32, values))
            }
            (_, Value::List(values)) => format!("{}::from_array([{}])", self.spell(ty), list(&Type::F32, values)),
            (Type::Struct(fields), Value::Struct(values)) => {
                let fields = fields.fields.iter().zip(values);
                let fields = fields.map(|(field, (name, value))| {
                    format!("{}: {}", identifier(name), self.expression(&field.ty, value))
                });
                format!("{} {{ {} }}", self.spell(ty), fields.collect::<Vec<_>>().join(", "))
            }
            _ => "Default::default()".into(),
        }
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
        lines.extend(kind.into_iter().chain(enableable).map(|option: String| format!("#[component({option})]")));
        let (head, members): (_, Vec<_>) = match &item.ty {
            Type::Struct(ty) => {
                let fields = ty
                    .fields
                    .iter()
                    .map(|field| format!("    pub {}: {},\n", identifier(&field.name), self.spell(&field.ty)));
                ("#[repr(C)]\npub struct", fields.collect())
            }
            Type::Enum(ty) => (
                "#[repr(u8)]\npub enum",
                ty.variants.iter().map(|variant| format!("    {},\n", identifier(&variant.name))).collect(),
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
