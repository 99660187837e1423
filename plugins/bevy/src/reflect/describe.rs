//! From Bevy's description of a type to the form in which it is written.

use std::any::TypeId;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use bevy_asset::ReflectHandle;
use bevy_color::{Color, LinearRgba, Srgba};
use bevy_ecs::prelude::*;
use bevy_reflect::enums::VariantInfo;
use bevy_reflect::std_traits::ReflectDefault;
use bevy_reflect::{NamedField, ReflectFromReflect, Type, TypeInfo, TypeRegistry, UnnamedField};
use subscene_runtime::schema::exported::{Fields, Form};

/// By path.
pub type Forms = BTreeMap<String, Form>;

/// The types that are written as one value, whatever they are made of.
fn simple_form(id: TypeId) -> Option<Form> {
    macro_rules! by_type {
        ($($($ty:ty)|+ => $form:expr,)*) => {$(
            if [$(TypeId::of::<$ty>()),+].contains(&id) {
                return Some($form);
            }
        )*};
    }
    by_type! {
        bool => Form::Bool,
        u8 => Form::Integer(0, u8::MAX.into()),
        u16 => Form::Integer(0, u16::MAX.into()),
        u32 => Form::Integer(0, u32::MAX.into()),
        u64 | usize | u128 => Form::Integer(0, u64::MAX),
        i8 => Form::Integer(i8::MIN.into(), i8::MAX as u64),
        i16 => Form::Integer(i16::MIN.into(), i16::MAX as u64),
        i32 => Form::Integer(i32::MIN.into(), i32::MAX as u64),
        i64 | isize | i128 => Form::Integer(i64::MIN, i64::MAX as u64),
        f32 => Form::F32,
        f64 => Form::F64,
        char => Form::Char,
        String | Cow<'static, str> | PathBuf | Name => Form::Text,
        Duration => Form::Seconds,
        Color | LinearRgba | Srgba => Form::Color,
        Entity => Form::Entity,
    }
    None
}

/// What an `Option` holds.
pub fn held_by_option(info: &TypeInfo) -> Option<&UnnamedField> {
    let variants = info.as_enum().ok().filter(|_| info.type_path().starts_with("core::option::Option<"))?;
    variants.variant("Some")?.as_tuple_variant().ok()?.field_at(0)
}

/// A struct's, a tuple's or a variant's.
pub struct Member {
    /// An unnamed one has its position.
    pub name: String,
    pub ty: Type,
}

fn named<'f>(fields: impl Iterator<Item = &'f NamedField>) -> Vec<Member> {
    fields.map(|field| Member { name: field.name().into(), ty: *field.ty() }).collect()
}

fn unnamed<'f>(fields: impl Iterator<Item = &'f UnnamedField>) -> Vec<Member> {
    fields.enumerate().map(|(position, field)| Member { name: position.to_string(), ty: *field.ty() }).collect()
}

/// `None` unless it is a struct or a tuple.
pub fn members_of(info: &TypeInfo) -> Option<Vec<Member>> {
    match info {
        TypeInfo::Struct(info) => Some(named(info.iter())),
        TypeInfo::TupleStruct(info) => Some(unnamed(info.iter())),
        TypeInfo::Tuple(info) => Some(unnamed(info.iter())),
        _ => None,
    }
}

pub fn members_of_variant(variant: &VariantInfo) -> Vec<Member> {
    match variant {
        VariantInfo::Struct(info) => named(info.iter()),
        VariantInfo::Tuple(info) => unnamed(info.iter()),
        VariantInfo::Unit(_) => Vec::new(),
    }
}

/// Adds the form of a type, and those of all the types within it.
pub fn describe(ty: Type, registry: &TypeRegistry, forms: &mut Forms) {
    let mut pending = vec![ty];
    while let Some(ty) = pending.pop() {
        if !forms.contains_key(ty.path()) {
            forms.insert(ty.path().into(), form_of(ty, registry, &mut pending));
        }
    }
}

fn form_of(ty: Type, registry: &TypeRegistry, within: &mut Vec<Type>) -> Form {
    if let Some(form) = simple_form(ty.id()) {
        return form;
    }
    let Some(registration) = registry.get(ty.id()) else { return Form::Opaque };
    let info = registration.type_info();
    let has_default = registration.contains::<ReflectDefault>();
    let mut path_of = |ty: Type| {
        within.push(ty);
        ty.path().to_owned()
    };
    if registration.contains::<ReflectHandle>() {
        return Form::Handle;
    }
    let can_be_made = has_default || registration.contains::<ReflectFromReflect>();
    if !can_be_made && !matches!(info, TypeInfo::Tuple(_) | TypeInfo::Array(_) | TypeInfo::List(_)) {
        return Form::Opaque;
    }
    if let Some(held) = held_by_option(info) {
        return Form::Option(path_of(*held.ty()));
    }
    let mut fields_of =
        |members: Vec<Member>| -> Fields { members.into_iter().map(|it| (it.name, path_of(it.ty))).collect() };
    if let Some(members) = members_of(info) {
        let fields = fields_of(members);
        return match (ty.crate_name(), fields.first()) {
            (Some("bevy_math"), _) if ty.path().ends_with("::Dir2") => Form::Direction(2),
            (Some("bevy_math"), _) if ty.path().ends_with("::Dir3") => Form::Direction(3),
            (Some("glam"), _) if ty.path().ends_with("Quat") => Form::Rotation,
            (Some("glam"), Some((first, lane))) if first == "x" => Form::Vector(lane.clone(), fields.len() as u32),
            _ => Form::Struct { has_default, fields },
        };
    }
    match info {
        TypeInfo::Enum(info) => {
            let variants = info.iter().map(|variant| (variant.name().into(), fields_of(members_of_variant(variant))));
            Form::Enum { has_default, variants: variants.collect() }
        }
        TypeInfo::List(info) => Form::List(path_of(info.item_ty())),
        TypeInfo::Set(info) => Form::List(path_of(info.value_ty())),
        TypeInfo::Array(info) => Form::Array(path_of(info.item_ty()), info.capacity() as u32),
        TypeInfo::Map(info) => Form::Map(path_of(info.key_ty()), path_of(info.value_ty())),
        _ => Form::Opaque,
    }
}

/// A line for each, so that a change to a type is a small change to the file.
pub fn lines_of(forms: &Forms) -> String {
    let line = |(path, form)| format!("        {}: {},\n", as_ron(path), as_ron(form));
    forms.iter().map(line).collect()
}

pub fn as_ron(value: &impl serde::Serialize) -> String {
    let on_one_line = ron::ser::PrettyConfig::new().depth_limit(0);
    ron::ser::to_string_pretty(value, on_one_line).expect("text, numbers and forms can all be written")
}

/// It changes whenever the way in which the type is written does.
pub fn fingerprint(ty: Type, registry: &TypeRegistry) -> u64 {
    let mut forms = Forms::new();
    describe(ty, registry, &mut forms);
    let json = serde_json::to_vec(&forms).expect("text, numbers and forms can all be written");
    u64::from_le_bytes(blake3::hash(&json).as_bytes().as_chunks().0[0])
}
