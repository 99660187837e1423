//! From a baked value's JSON to the game's own type. What does not fit is an error that names the field, and never a panic.

use std::any::TypeId;
use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use bevy_asset::{AssetPath, AssetServer, ReflectHandle};
use bevy_color::{Color, ColorToComponents, LinearRgba, Srgba};
use bevy_ecs::prelude::*;
use bevy_reflect::array::DynamicArray;
use bevy_reflect::enums::{DynamicEnum, DynamicVariant, EnumInfo, VariantInfo};
use bevy_reflect::list::DynamicList;
use bevy_reflect::map::DynamicMap;
use bevy_reflect::set::DynamicSet;
use bevy_reflect::std_traits::ReflectDefault;
use bevy_reflect::structs::DynamicStruct;
use bevy_reflect::tuple::DynamicTuple;
use bevy_reflect::tuple_struct::DynamicTupleStruct;
use bevy_reflect::{
    PartialReflect, Reflect, ReflectFromReflect, ReflectMut, ReflectRef, Type, TypeInfo, TypeRegistration, TypeRegistry,
};
use serde::Deserialize;
use serde_json::{Map, Value};
use subscene_runtime::schema::exported::LINK;

use super::describe::{Member, held_by_option, members_of, members_of_variant};

type Made = Box<dyn PartialReflect>;
type Outcome<T> = Result<T, String>;

pub struct Builder<'b> {
    pub registry: &'b TypeRegistry,
    pub server: Option<&'b AssetServer>,
}

fn misfit(json: &Value, ty: Type) -> String {
    format!("`{json}` is no `{}`", ty.short_path())
}

/// `None` unless it is one of the types that are written as one value. `Some(None)` if the JSON does not fit.
fn simple(json: &Value, id: TypeId) -> Option<Option<Made>> {
    macro_rules! by_type {
        ($($ty:ty),*; $($made:ty = |$from:ident: $read:ty| $make:expr,)*) => {
            $(if id == TypeId::of::<$ty>() {
                return Some(<$ty>::deserialize(json).ok().map(|value| Box::new(value) as Made));
            })*
            $(if id == TypeId::of::<$made>() {
                let value: Option<$made> = <$read>::deserialize(json).ok().and_then(|$from| $make);
                return Some(value.map(|value| Box::new(value) as Made));
            })*
        };
    }
    by_type! {
        bool, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64, char, String, PathBuf;
        Cow<'static, str> = |text: String| Some(text.into()),
        Name = |text: String| Some(Name::new(text)),
        Duration = |seconds: f64| Duration::try_from_secs_f64(seconds).ok(),
        LinearRgba = |lanes: [f32; 4]| Some(LinearRgba::from_f32_array(lanes)),
        Srgba = |lanes: [f32; 4]| Some(LinearRgba::from_f32_array(lanes).into()),
        Color = |lanes: [f32; 4]| Some(LinearRgba::from_f32_array(lanes).into()),
        Entity = |link: Value| Entity::try_from_bits(link.get(LINK)?.as_u64()?),
    }
    None
}

fn field_mut(value: &mut dyn PartialReflect, position: usize) -> Option<&mut dyn PartialReflect> {
    match value.reflect_mut() {
        ReflectMut::Struct(value) => value.field_at_mut(position),
        ReflectMut::TupleStruct(value) => value.field_mut(position),
        ReflectMut::Tuple(value) => value.field_mut(position),
        _ => None,
    }
}

fn field(value: &dyn PartialReflect, position: usize) -> Option<&dyn PartialReflect> {
    match value.reflect_ref() {
        ReflectRef::Struct(value) => value.field_at(position),
        ReflectRef::TupleStruct(value) => value.field(position),
        ReflectRef::Tuple(value) => value.field(position),
        _ => None,
    }
}

/// Applying would leave a longer list its last elements, so that is only for a value which has no concrete type.
fn overwrite(target: &mut dyn PartialReflect, value: Made) -> Option<()> {
    match value.try_into_reflect() {
        Ok(concrete) => target.try_as_reflect_mut()?.set(concrete).ok(),
        Err(dynamic) => target.try_apply(&*dynamic).ok(),
    }
}

fn check_names(written: &Map<String, Value>, members: &[Member]) -> Outcome<()> {
    let unknown = written.keys().find(|name| !members.iter().any(|member| member.name == **name));
    unknown.map_or(Ok(()), |name| Err(format!("there is no field `{name}`")))
}

impl Builder<'_> {
    fn registration(&self, ty: Type) -> Outcome<&TypeRegistration> {
        self.registry.get(ty.id()).ok_or_else(|| format!("the type `{}` is not registered", ty.path()))
    }

    /// It is concrete, unless it is a tuple or an array, which only what holds it can make so.
    pub fn make(&self, json: &Value, ty: Type) -> Outcome<Made> {
        if let Some(made) = simple(json, ty.id()) {
            return made.ok_or_else(|| misfit(json, ty));
        }
        let registration = self.registration(ty)?;
        let info = registration.type_info();
        if let Some(handle) = registration.data::<ReflectHandle>() {
            return self.load(json.as_str().ok_or_else(|| misfit(json, ty))?, handle);
        }
        let is_all_fields = json.is_object() && members_of(info).is_some();
        if let Some(default) = registration.data::<ReflectDefault>().filter(|_| is_all_fields || json.is_null()) {
            let mut value = default.default().into_partial_reflect();
            if is_all_fields {
                self.patch(json, ty, &mut *value)?;
            }
            return Ok(value);
        }

        let dynamic = self.dynamic(json, info)?;
        let Some(conversion) = registration.data::<ReflectFromReflect>() else { return Ok(dynamic) };
        let mut made = conversion.from_reflect(&*dynamic).ok_or_else(|| misfit(json, ty))?.into_partial_reflect();
        self.fill(json, info, &mut *made)?;
        Ok(made)
    }

    fn load(&self, path: &str, handle: &ReflectHandle) -> Outcome<Made> {
        let server = self.server.ok_or("the app has no `AssetPlugin`")?;
        let path = AssetPath::try_parse(path).map_err(|error| format!("`{path}` is no asset path: {error}"))?;
        Ok(handle.typed(server.load_builder().load_erased(handle.asset_type_id(), path)).into_partial_reflect())
    }

    /// Sets the fields that are written, and leaves the rest.
    fn patch(&self, json: &Value, ty: Type, target: &mut dyn PartialReflect) -> Outcome<()> {
        let members = self.registry.get_type_info(ty.id()).and_then(members_of);
        let Some((written, members)) = json.as_object().zip(members) else {
            return overwrite(target, self.make(json, ty)?).ok_or_else(|| misfit(json, ty));
        };
        check_names(written, &members)?;
        for (position, Member { name, ty }) in members.iter().enumerate() {
            if let Some((json, target)) = written.get(name).zip(field_mut(target, position)) {
                self.patch(json, *ty, target).map_err(|cause| format!("in `{name}`, {cause}"))?;
            }
        }
        Ok(())
    }

    /// A map or a set is left empty, as a dynamic one would need each key to have a reflected hash.
    fn dynamic(&self, json: &Value, info: &TypeInfo) -> Outcome<Made> {
        let items = |ty: Type| -> Outcome<Vec<Made>> {
            json.as_array().ok_or_else(|| misfit(json, *info.ty()))?.iter().map(|item| self.make(item, ty)).collect()
        };
        if let Some(held) = held_by_option(info) {
            return Ok(Box::new(match items(*held.ty())?.pop() {
                Some(value) => DynamicEnum::new("Some", DynamicTuple::from_iter([value])),
                None => DynamicEnum::new("None", ()),
            }));
        }
        let members = members_of(info).unwrap_or_default();
        Ok(match info {
            TypeInfo::Struct(_) => Box::new(self.named(json, &members)?),
            TypeInfo::TupleStruct(_) => Box::new(DynamicTupleStruct::from_iter(self.fields(json, &members)?)),
            TypeInfo::Tuple(_) => Box::new(DynamicTuple::from_iter(self.fields(json, &members)?)),
            TypeInfo::Enum(variants) => Box::new(self.variant(json, variants)?),
            TypeInfo::List(list) => Box::new(DynamicList::from_iter(items(list.item_ty())?)),
            // Inserting into a map or a set would panic on one of another length.
            TypeInfo::Array(array) if json.as_array().map(Vec::len) == Some(array.capacity()) => {
                Box::new(DynamicArray::new(items(array.item_ty())?.into()))
            }
            TypeInfo::Map(_) | TypeInfo::Set(_) if !self.registration(*info.ty())?.contains::<ReflectFromReflect>() => {
                return Err(misfit(json, *info.ty()));
            }
            TypeInfo::Map(_) => Box::new(DynamicMap::default()),
            TypeInfo::Set(_) => Box::new(DynamicSet::default()),
            _ => return Err(misfit(json, *info.ty())),
        })
    }

    /// Gives a concrete map or set its entries.
    fn fill(&self, json: &Value, info: &TypeInfo, made: &mut dyn PartialReflect) -> Outcome<()> {
        let entries = || json.as_array().ok_or_else(|| misfit(json, *info.ty()));
        match (made.reflect_mut(), info) {
            (ReflectMut::Set(set), TypeInfo::Set(info)) => {
                for entry in entries()? {
                    set.insert_boxed(self.make(entry, info.value_ty())?);
                }
            }
            (ReflectMut::Map(map), TypeInfo::Map(info)) => {
                for entry in entries()? {
                    map.insert_boxed(self.make(&entry[0], info.key_ty())?, self.make(&entry[1], info.value_ty())?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn variant(&self, json: &Value, variants: &EnumInfo) -> Outcome<DynamicEnum> {
        let written = json.as_object().and_then(|written| written.iter().next());
        let (name, fields) = written.ok_or_else(|| misfit(json, *variants.ty()))?;
        let variant = variants.variant(name).ok_or_else(|| format!("there is no variant `{name}`"))?;
        let members = members_of_variant(variant);
        let data = match variant {
            VariantInfo::Struct(_) => self.named(fields, &members)?.into(),
            VariantInfo::Tuple(_) => DynamicTuple::from_iter(self.fields(fields, &members)?).into(),
            VariantInfo::Unit(_) => self.fields(fields, &members).map(|_| DynamicVariant::Unit)?,
        };
        Ok(DynamicEnum::new(name.clone(), data))
    }

    fn named(&self, json: &Value, members: &[Member]) -> Outcome<DynamicStruct> {
        let names = members.iter().map(|member| member.name.clone());
        Ok(names.zip(self.fields(json, members)?).collect())
    }

    /// Every field, where there is no default to start from. A vector's are in an array.
    fn fields(&self, json: &Value, members: &[Member]) -> Outcome<Vec<Made>> {
        match json {
            Value::Object(written) => check_names(written, members)?,
            Value::Array(lanes) if lanes.len() == members.len() => {}
            _ => return Err(format!("`{json}` does not have its {} fields", members.len())),
        }
        let mut fields = Vec::new();
        for (position, Member { name, ty }) in members.iter().enumerate() {
            fields.push(match json.get(name).or(json.get(position)) {
                Some(json) => self.make(json, *ty).map_err(|cause| format!("in `{name}`, {cause}"))?,
                None => self.empty(*ty).ok_or_else(|| format!("the field `{name}` has no value"))?,
            });
        }
        Ok(fields)
    }

    fn empty(&self, ty: Type) -> Option<Made> {
        let info = self.registry.get_type_info(ty.id())?;
        let is_collection = matches!(info, TypeInfo::List(_) | TypeInfo::Map(_) | TypeInfo::Set(_));
        (is_collection || held_by_option(info).is_some()).then(|| self.make(&Value::Array(Vec::new()), ty).ok())?
    }
}

/// A copy through `FromReflect` has defaults for the fields that are hidden from reflection, so it is the second choice.
pub fn copy_of(value: &dyn PartialReflect, registry: &TypeRegistry) -> Option<Box<dyn Reflect>> {
    let conversion = || registry.get_type_data::<ReflectFromReflect>(value.get_represented_type_info()?.type_id());
    value.reflect_clone().ok().or_else(|| conversion()?.from_reflect(value))
}

/// Gives `current` the fields of `fresh` that are written differently than before. `None` if one cannot be copied.
pub fn take_edits(
    [before, after]: [Option<&Value>; 2],
    fresh: &dyn PartialReflect,
    current: &mut dyn PartialReflect,
    registry: &TypeRegistry,
) -> Option<()> {
    if before == after {
        return Some(());
    }
    let has_fields = [before, after].into_iter().flatten().all(Value::is_object);
    let Some(members) = fresh.get_represented_type_info().and_then(members_of).filter(|_| has_fields) else {
        return overwrite(current, copy_of(fresh, registry)?.into_partial_reflect());
    };
    for (position, Member { name, .. }) in members.iter().enumerate() {
        let written = [before, after].map(|json| json?.get(name));
        take_edits(written, field(fresh, position)?, field_mut(current, position)?, registry)?;
    }
    Some(())
}
