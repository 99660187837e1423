//! Writing a value's layers as bytes, led by its [`Type`]. It reports every fault, and carries on.

use std::sync::Arc;

use subscene_schema::blob::{BlobData, Scope, Writer};
use subscene_schema::{Entity, EnumType, Field, Kind, Layout, PrefabId, SceneId, TextDoesNotFit, Type};

use super::blob_cache::NamedAsset;
use super::{Context, Layer, Referents, merge};
use crate::diagnostic::one_of;
use crate::limits;
use crate::log::Problem;
use crate::syntax::Shape;

pub struct Encoder<'e, 'a, 's> {
    pub(super) context: &'e mut Context<'a, 's>,
    pub(super) referents: &'e mut dyn Referents<'s>,
    depth: usize,
    /// Every blob and asset so far, and how many templates: what lies within a blob must be known to reuse it.
    pub(super) blobs: Vec<Arc<BlobData>>,
    /// Each with the text that led to it.
    pub(super) assets: Vec<(NamedAsset, Layer<'s>)>,
    pub(super) templates: usize,
}

/// Where a value goes, and what to call it in a message.
struct Slot<'w> {
    writer: &'w mut Writer,
    at: usize,
    name: &'w str,
}

impl Slot<'_> {
    fn part<'p>(&'p mut self, offset: usize, name: &'p str) -> Slot<'p> {
        Slot { writer: self.writer, at: self.at + offset, name }
    }

    fn at(&mut self, at: usize) -> Slot<'_> {
        Slot { writer: self.writer, at, name: self.name }
    }

    fn is_color(&self) -> bool {
        ["color", "colour"].iter().any(|word| self.name.ends_with(word))
    }

    fn put(&mut self, bytes: &[u8]) {
        self.writer.put(self.at, bytes);
    }

    fn put_floats(&mut self, lanes: &[f64]) {
        for (index, lane) in lanes.iter().enumerate() {
            self.writer.put(self.at + 4 * index, &(*lane as f32).to_le_bytes());
        }
    }

    fn reset(&mut self, ty: &Type) {
        let bytes = &mut self.writer.bytes_mut()[self.at..][..ty.size() as usize];
        bytes.fill(0);
        ty.write_default(bytes);
    }
}

impl<'e, 'a, 's> Encoder<'e, 'a, 's> {
    pub fn new(context: &'e mut Context<'a, 's>, referents: &'e mut dyn Referents<'s>) -> Self {
        Self { context, referents, depth: 0, blobs: Vec::new(), assets: Vec::new(), templates: 0 }
    }

    /// Appends a component to `out`. One value or element starts as `default`, under `default_layer` if there is one.
    /// [`build_assets`](Self::build_assets) must follow.
    pub fn component(
        &mut self,
        layout: &Layout,
        default: (&[u8], Option<Layer<'s>>),
        layers: &[Layer<'s>],
        scratch: &mut Writer,
        out: &mut Vec<u8>,
    ) {
        let mut one = |encoder: &mut Self, layers: &[Layer<'s>]| {
            match default {
                (bytes, Some(under)) => encoder.element(layout, bytes, &[&[under], layers].concat(), scratch),
                (bytes, None) => encoder.element(layout, bytes, layers, scratch),
            }
            out.extend_from_slice(scratch.bytes_mut());
        };
        let is_buffer = matches!(layout.kind(), Kind::Buffer { .. });
        if !is_buffer && layout.as_struct().is_some() {
            let may_name_a_file =
                layers.iter().any(|layer| layer.shape() == Shape::Tuple) && !is_positional(layout.ty());
            return if may_name_a_file { one(self, &merge::component(layers)) } else { one(self, layers) };
        }
        let written = layers.iter().rfind(|layer| !layer.is_bare()).and_then(|layer| {
            let form = if is_buffer { "[element, ..]" } else { "Variant" };
            self.context.log.ok(layer
                .only_item()
                .ok_or_else(|| layer.head().error(format!("this is written `{}({form})`", layout.short_name()))))
        });
        if !is_buffer {
            return one(self, written.as_slice());
        }
        let list =
            self.context.open_files(written.as_slice()).and_then(|opened| self.context.log.ok(opened.first()?.list()));
        for element in list.into_iter().flatten() {
            one(self, &[element]);
        }
    }

    /// Leaves one value, or one buffer element, in `writer`.
    pub fn element(&mut self, layout: &Layout, default: &[u8], layers: &[Layer<'s>], writer: &mut Writer) {
        writer.reset(default);
        self.value(layout.ty(), &Scope::default(), layers, Slot { writer, at: 0, name: layout.name() });
    }

    /// The bytes of a blob.
    pub(super) fn root(&mut self, ty: &Type, layers: &[Layer<'s>], name: &str) -> Vec<u8> {
        let mut writer = Writer::new(ty.size() as usize);
        ty.write_default(writer.bytes_mut());
        self.value(ty, &Scope::default(), layers, Slot { writer: &mut writer, at: 0, name });
        writer.finish()
    }

    /// Overwrites what the layers say of the value in `slot`, which holds its default.
    fn value(&mut self, ty: &Type, scope: &Scope<'_>, layers: &[Layer<'s>], slot: Slot<'_>) {
        let Some(&last) = layers.last() else { return };
        self.depth += 1;
        let reads_bytes = matches!(ty, Type::Bytes | Type::Asset(_))
            || matches!(ty, Type::Blob(inner) if matches!(**inner, Type::Bytes));
        let written = if self.depth > limits::VALUE_DEPTH {
            Err(last.head().error(format!("this value is nested more than {} deep", limits::VALUE_DEPTH)))
        } else if !reads_bytes && layers.iter().any(|layer| layer.name() == "File") && !matches!(ty, Type::Enum(_)) {
            self.context.open_files(layers).map_or(Ok(()), |opened| self.opened(ty, scope, &opened, slot))
        } else {
            self.opened(ty, scope, layers, slot)
        };
        self.context.log.ok(written);
        self.depth -= 1;
    }

    fn opened(
        &mut self,
        ty: &Type,
        scope: &Scope<'_>,
        layers: &[Layer<'s>],
        mut slot: Slot<'_>,
    ) -> Result<(), Problem<'s>> {
        let last = merge::whole(layers);
        match ty {
            Type::Bool => slot.put(&[last.bool()?.into()]),
            Type::F32 => slot.put_floats(&[last.float()?]),
            Type::F64 => slot.put(&last.f64()?.to_le_bytes()),
            Type::Vec2 => slot.put_floats(&last.vector::<2>()?),
            Type::Vec3 if slot.is_color() => slot.put_floats(&last.color::<3>()?),
            Type::Vec4 if slot.is_color() => slot.put_floats(&last.color::<4>()?),
            Type::Vec3 => slot.put_floats(&last.vector::<3>()?),
            Type::Vec4 => slot.put_floats(&last.vector::<4>()?),
            Type::Mat4 => slot.put_floats(&last.vector::<16>()?),
            Type::Quat => slot.put_floats(&last.rotation()?.to_array()),
            Type::DQuat => slot.put(bytemuck::bytes_of(&last.rotation()?.to_array())),
            _ if let Some((lane, count)) = ty.lanes() => {
                for (index, number) in last.lanes(count as usize)?.enumerate() {
                    self.opened(lane, scope, &[number], slot.at(slot.at + index * lane.size() as usize))?;
                }
            }
            Type::ShortString(room) => {
                let text = last.text()?;
                TextDoesNotFit::check(text, *room as usize).map_err(|cause| last.error(cause.to_string()))?;
                slot.reset(ty);
                slot.put(text.as_bytes());
            }
            Type::Entity | Type::PrefabId | Type::SceneId | Type::Blob(_) | Type::Asset(_) if last.is_null() => {
                slot.put(&[0; 8])
            }
            Type::Asset(asset) => slot.put(&self.asset(asset, last)?.to_le_bytes()),
            Type::Entity => slot.put(&self.entity(last)?.to_bits().to_le_bytes()),
            Type::PrefabId => {
                let path = self.context.file("Prefab", last)?;
                slot.put(&PrefabId::of(path.as_str()).to_bits().to_le_bytes());
                self.referents.template(path, last.spot());
                self.templates += 1;
            }
            Type::SceneId => slot.put(&SceneId::of(&self.context.scene(last)?).to_bits().to_le_bytes()),
            Type::Blob(inner) => {
                let bits =
                    self.blob(inner, merge::blob(layers), slot.name).map_err(|cause| last.head().error(cause))?;
                slot.put(&bits.to_le_bytes());
            }
            Type::String => slot.writer.string(slot.at, last.text()?.as_bytes()),
            Type::Bytes => {
                let path = self.context.file("File", last)?;
                let bytes = self.context.sources.bytes(&path, &mut self.context.log.inputs);
                let bytes = bytes.map_err(|cause| last.error(cause.message).help(cause.help))?;
                if u32::try_from(slot.writer.bytes_mut().len().saturating_add(bytes.len())).is_err() {
                    return Err(last.error("with this file, the blob is larger than the limit of 4 GiB"));
                }
                slot.writer.string(slot.at, bytes);
            }
            Type::Struct(fields) => self.fields(&fields.fields, &scope.enter(ty), layers, slot),
            Type::Enum(variants) => self.variant(variants, &scope.enter(ty), layers, slot)?,
            Type::Array(element, count) if last.list()?.count() == *count as usize => {
                self.elements(element, scope, last, slot)
            }
            Type::Array(_, count) => return Err(last.wrong_count(&format!("{count} elements"))),
            Type::List(element) => {
                let (element, scope) = scope.resolve(element);
                let first = allocate(&mut slot, last, last.list()?.count(), element)?;
                self.elements(element, scope, last, slot.at(first));
            }
            Type::Pointer(pointee) => {
                let (pointee, scope) = scope.resolve(pointee);
                let at = slot.writer.pointer(slot.at, pointee.size() as usize, pointee.align() as usize);
                slot.at(at).reset(pointee);
                self.value(pointee, scope, layers, slot.at(at));
            }
            Type::Map(entry) => self.map(entry, scope, last, slot)?,
            integer => {
                let range =
                    integer.integer_range().ok_or_else(|| last.error("this type cannot be written in a scene"))?;
                slot.put(&last.integer(range)?.to_le_bytes()[..integer.size() as usize]);
            }
        }
        Ok(())
    }

    pub(super) fn entity(&mut self, layer: Layer<'s>) -> Result<Entity, Problem<'s>> {
        match (layer.object_path(), layer.call("Prefab")) {
            (Some(path), _) => Ok(self.referents.object(self.context.object(path)?)),
            (_, Some(path)) => Ok(self.referents.template(path.path()?, path.spot())),
            _ => Err(layer.expected("`Object(\"path\")`, `Prefab(\"file\")` or `Null`")),
        }
    }

    fn fields(&mut self, fields: &[Field], scope: &Scope<'_>, layers: &[Layer<'s>], mut slot: Slot<'_>) {
        let mut written = merge::Fields::default();
        let names = fields.iter().map(|field| field.name.as_str()).enumerate();
        let aliases =
            fields.iter().enumerate().flat_map(|(index, field)| field.aliases.iter().map(move |alias| (index, *alias)));
        for layer in layers {
            if fields.first().is_none_or(|first| first.name != "0") {
                let owner = || format!("`{}`", slot.name);
                written.add_named(*layer, &owner, names.clone().chain(aliases.clone()), self.context.log);
            } else if layer.shape() == Shape::Tuple && layer.items().count() == fields.len() {
                for (position, value) in layer.items().enumerate() {
                    written.add(position, value);
                }
            } else if fields.len() == 1 && self.depth > 1 {
                // A newtype within another value need not have brackets of its own.
                written.add(0, *layer);
            } else if !layer.is_bare() {
                let noun = if fields.len() == 1 { "value" } else { "values" };
                self.context.log.push(layer.expected(&format!("{} {noun} in `( )`", fields.len())));
            }
        }
        for (index, field) in fields.iter().enumerate() {
            let slot = slot.part(field.offset as usize, &field.name);
            match &written.of(index)[..] {
                [] => self.omitted(&field.ty, scope, slot),
                layers => self.value(&field.ty, scope, layers, slot),
            }
        }
    }

    /// A `Box` in a blob cannot be null, so an omitted one points to a default.
    fn omitted(&mut self, ty: &Type, scope: &Scope<'_>, mut slot: Slot<'_>) {
        if let Type::Pointer(pointee) = ty {
            let (pointee, _) = scope.resolve(pointee);
            let at = slot.writer.pointer(slot.at, pointee.size() as usize, pointee.align() as usize);
            slot.at(at).reset(pointee);
        }
    }

    fn variant(
        &mut self,
        ty: &EnumType,
        scope: &Scope<'_>,
        layers: &[Layer<'s>],
        mut slot: Slot<'_>,
    ) -> Result<(), Problem<'s>> {
        slot.writer.bytes_mut()[slot.at..][..ty.size as usize].fill(0);
        if let Some(some) = ty.as_option() {
            let values = merge::option(layers);
            if !values.is_empty() {
                slot.put(&[1]);
                slot.at(slot.at + some.offset as usize).reset(&some.ty);
                self.value(&some.ty, scope, &values, slot.at(slot.at + some.offset as usize));
            }
            return Ok(());
        }
        let (name, last) = merge::variant(layers)?;
        let variant = ty.variants.iter().find(|variant| variant.answers_to(name)).ok_or_else(|| {
            last.spot()
                .error(format!("`{}` has no variant `{name}`", slot.name))
                .help(one_of(name, ty.variants.iter().map(|variant| &variant.name)))
        })?;
        slot.put(&[variant.tag]);
        for field in variant.fields.iter() {
            slot.part(field.offset as usize, "").reset(&field.ty);
        }
        // A name in quotes has no fields after it.
        let written = (!last.is_string()).then_some(last);
        self.fields(&variant.fields, scope, written.as_slice(), slot.part(0, name));
        Ok(())
    }

    fn elements(&mut self, ty: &Type, scope: &Scope<'_>, list: Layer<'s>, mut first: Slot<'_>) {
        if matches!(ty, Type::F32 | Type::F64) {
            list.check_decimal_commas(self.context.log);
        }
        for (index, element) in list.items().enumerate() {
            let mut slot = first.at(first.at + index * ty.size().max(1) as usize);
            slot.reset(ty);
            self.value(ty, scope, &[element], slot);
        }
    }

    fn map(&mut self, entry: &Type, scope: &Scope<'_>, map: Layer<'s>, mut slot: Slot<'_>) -> Result<(), Problem<'s>> {
        let Type::Struct(pair) = entry else { unreachable!("a checked map has struct entries") };
        let order = |key: Layer<'s>| {
            pair.fields[0]
                .ty
                .integer_range()
                .map_or_else(|| key.text().map(|text| (0, text)), |range| Ok((key.integer(range)?, "")))
        };
        let mut entries =
            map.map()?.map(|(key, value)| Ok((order(key)?, [key, value]))).collect::<Result<Vec<_>, _>>()?;
        entries.sort_by_key(|(order, _)| *order);
        if let Some([_, (_, [key, _])]) = entries.array_windows().find(|[a, b]| a.0 == b.0) {
            return Err(key.error("this key is given twice"));
        }
        let first = allocate(&mut slot, map, entries.len(), entry)?;
        for (index, (_, halves)) in entries.iter().enumerate() {
            let at = first + index * entry.size() as usize;
            slot.at(at).reset(entry);
            for (field, half) in pair.fields.iter().zip(halves) {
                self.value(&field.ty, &scope.enter(entry), &[*half], slot.at(at + field.offset as usize));
            }
        }
        Ok(())
    }
}

/// Whether this is a tuple struct.
fn is_positional(ty: &Type) -> bool {
    matches!(ty, Type::Struct(ty) if ty.fields.first().is_some_and(|first| first.name == "0"))
}

/// Makes room for a list's elements, and returns where.
fn allocate<'s>(slot: &mut Slot<'_>, list: Layer<'s>, len: usize, element: &Type) -> Result<usize, Problem<'s>> {
    if len.saturating_mul(element.size() as usize).saturating_add(slot.writer.bytes_mut().len())
        > limits::AUTHORED_BLOB_BYTES
    {
        return Err(list
            .head()
            .error(format!("this blob is larger than the limit of {} GiB", limits::AUTHORED_BLOB_BYTES >> 30)));
    }
    Ok(slot.writer.list(slot.at, len, element.size() as usize, element.align() as usize))
}
