//! Checking a value against a type that the game has exported, and writing it as [`subscene_schema::exported`] describes.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use subscene_schema::blob::{BlobType, Writer};
use subscene_schema::exported::{Export, Fields, Form, LINK, Part, short_path};
use subscene_schema::{BlobRef, Entity, Layout, Type};

use super::{Context, Encoder, Layer, Layers, Referents, merge};
use crate::diagnostic::one_of;
use crate::log::Problem;
use crate::path::SourcePath;
use crate::syntax::Shape;

/// A level here may be two in the JSON, of which its reader takes 128.
const MOST_DEPTH: usize = 60;

type Outcome<'s> = Result<Value, Problem<'s>>;

/// One component type of an export.
pub struct Exported {
    pub export: Arc<Export>,
    pub type_path: String,
    pub layout: Arc<Layout>,
    /// Where asset paths start.
    pub assets: Option<SourcePath>,
}

/// Appends the bytes of the component that these layers make.
pub fn encode_exported<'s>(
    exported: &Exported,
    layers: &[Layer<'s>],
    context: &mut Context<'_, 's>,
    referents: &mut dyn Referents<'s>,
    out: &mut Vec<u8>,
) {
    let mut checker = Checker { encoder: Encoder::new(context, referents), exported, links: Vec::new(), depth: 0 };
    let value = checker.component(&merge::component(layers));
    let json = value.and_then(|value| checker.keep(&value).map_err(|cause| merge::whole(layers).head().error(cause)));
    let json = checker.encoder.context.log.ok(json).unwrap_or_default();

    let mut links = checker.links.into_iter();
    let form = exported.export.components[&exported.type_path];
    Part { json, form, link: links.next().unwrap_or_default() }.append_to(out);
    for link in links {
        Part { link, ..Part::default() }.append_to(out);
    }
}

fn direction(layer: Layer<'_>, count: u32) -> Outcome<'_> {
    let lanes = layer.lanes(count as usize)?.map(Layer::float).collect::<Result<Vec<_>, _>>()?;
    let length = lanes.iter().map(|lane| lane * lane).sum::<f64>().sqrt();
    if length == 0.0 {
        return Err(layer.error("a direction cannot be zero"));
    }
    Ok(json!({ "0": lanes.iter().map(|lane| lane / length).collect::<Vec<_>>() }))
}

struct Checker<'x, 'e, 'a, 's> {
    encoder: Encoder<'e, 'a, 's>,
    exported: &'x Exported,
    links: Vec<Entity>,
    depth: usize,
}

/// A struct or a variant.
#[derive(Clone, Copy)]
struct Owner<'x> {
    name: &'x str,
    fields: &'x Fields,
    /// Whether the game has values for the fields that are left out.
    has_default: bool,
}

impl<'x, 's> Checker<'x, '_, '_, 's> {
    fn keep(&mut self, value: &Value) -> Result<BlobRef<String>, String> {
        let ty = BlobType::new(Type::String).map_err(|error| error.to_string())?;
        let mut writer = Writer::new(ty.ty().size() as usize);
        writer.string(0, value.to_string().as_bytes());
        Ok(BlobRef::from_bits(self.encoder.keep_bytes(&ty, &writer.finish())?.id()))
    }

    fn form(&self, ty: &str) -> &'x Form {
        self.exported.export.types.get(ty).unwrap_or(&Form::Opaque)
    }

    /// Whatever is not in the export may be in the game by now.
    fn or_export_again(&self, help: Option<String>) -> String {
        let again = format!("the game's types have changed, run `{}`", self.exported.export.command);
        help.map_or(format!("if {again}"), |help| {
            format!("{}{} If {again}", help, if help.ends_with('?') { "" } else { "." })
        })
    }

    fn component(&mut self, layers: &[Layer<'s>]) -> Outcome<'s> {
        let ty = &self.exported.type_path;
        if matches!(self.form(ty), Form::Struct { .. } | Form::Opaque) {
            return self.value(ty, layers, false);
        }
        match layers.iter().rfind(|layer| !layer.is_bare()).map(|layer| layer.only_item()) {
            None if matches!(self.form(ty), Form::Enum { has_default: true, .. }) => Ok(Value::Null),
            Some(Some(inner)) => self.value(ty, &[inner], false),
            _ => {
                let what = if matches!(self.form(ty), Form::Enum { .. }) { "Variant" } else { "value" };
                Err(merge::whole(layers).head().error(format!("this is written `{}({what})`", short_path(ty))))
            }
        }
    }

    /// Reports a fault and carries on, so that one bake finds them all.
    fn part(&mut self, ty: &str, layers: &[Layer<'s>], has_default: bool) -> Value {
        self.depth += 1;
        let value = if self.depth > MOST_DEPTH {
            Err(merge::whole(layers).head().error(format!("this value is nested more than {MOST_DEPTH} deep")))
        } else {
            self.value(ty, layers, has_default)
        };
        self.depth -= 1;
        self.encoder.context.log.ok(value).unwrap_or_default()
    }

    fn value(&mut self, ty: &str, layers: &[Layer<'s>], is_within_default: bool) -> Outcome<'s> {
        let form = self.form(ty);
        let opened: Layers<'s> = match form {
            Form::Struct { .. } | Form::List(_) | Form::Map(..) => {
                let Some(opened) = self.encoder.context.open_files(layers) else { return Ok(Value::Null) };
                opened
            }
            _ => layers.into(),
        };
        let last = merge::whole(&opened);
        Ok(match form {
            Form::Bool => last.bool()?.into(),
            Form::Integer(least, greatest) => {
                let number = last.integer(((*least).into(), (*greatest).into()))?;
                i64::try_from(number).map_or((number as u64).into(), Value::from)
            }
            Form::F32 => last.float()?.into(),
            Form::F64 => last.f64()?.into(),
            Form::Text => last.text()?.into(),
            Form::Char if last.text()?.chars().count() == 1 => last.text()?.into(),
            Form::Char => return Err(last.error("this is not one character")),
            Form::Seconds if (0.0..1e18).contains(&last.f64()?) => last.f64()?.into(),
            Form::Seconds => return Err(last.error("a duration is from 0 to 10¹⁸ seconds")),
            Form::Vector(lane, count) => self.each(lane, last.lanes(*count as usize)?),
            Form::Direction(count) => direction(last, *count)?,
            Form::Rotation => json!(last.rotation()?.to_array()),
            Form::Color => json!(last.color::<4>()?),
            Form::Entity => self.link(last)?,
            Form::Handle => self.asset_path(last)?,
            Form::Struct { has_default, fields } => {
                let name = short_path(ty);
                let owner = Owner { name: &name, fields, has_default: *has_default || is_within_default };
                self.fields(owner, &opened, self.depth == 0)
            }
            Form::Enum { variants, .. } => self.variant(ty, variants, &opened)?,
            Form::Option(inner) => match &merge::option(&opened)[..] {
                [] => json!([]),
                held => json!([self.part(inner, held, false)]),
            },
            Form::List(element) => {
                if matches!(self.form(element), Form::F32 | Form::F64) {
                    last.check_decimal_commas(self.encoder.context.log);
                }
                self.each(element, last.list()?)
            }
            Form::Array(element, count) if last.list()?.count() == *count as usize => self.each(element, last.items()),
            Form::Array(_, count) => return Err(last.wrong_count(&format!("{count} elements"))),
            Form::Map(key, value) => self.map(key, value, last)?,
            Form::Opaque => {
                let message = format!("a `{}` cannot be written in a scene", short_path(ty));
                return Err(last
                    .error(message)
                    .help("leave it out, give what holds it `#[reflect(Default)]`, and set it in the game"));
            }
        })
    }

    fn each(&mut self, ty: &str, items: impl Iterator<Item = Layer<'s>>) -> Value {
        items.map(|item| self.part(ty, &[item], false)).collect()
    }

    fn map(&mut self, key_type: &str, value_type: &str, map: Layer<'s>) -> Outcome<'s> {
        let mut keys = foldhash::HashSet::default();
        let mut entries = Vec::new();
        for (written, value) in map.map()? {
            let key = self.part(key_type, &[written], false);
            // Two links differ even where they lead to one object.
            let identity = if key.get(LINK).is_some() { written.syntax.source().into() } else { key.to_string() };
            if !key.is_null() && !keys.insert(identity) {
                return Err(written.error("this key is given twice"));
            }
            entries.push(json!([key, self.part(value_type, &[value], false)]));
        }
        Ok(entries.into())
    }

    fn link(&mut self, layer: Layer<'s>) -> Outcome<'s> {
        if layer.is_null() {
            let error = layer.error("this `Entity` cannot be null");
            return Err(error.help("name an object, or make the field an `Option<Entity>`"));
        }
        self.links.push(self.encoder.entity(layer)?);
        Ok(json!({ LINK: self.links.len() - 1 }))
    }

    /// The file is looked for only in a folder that the bake may read.
    fn asset_path(&mut self, layer: Layer<'s>) -> Outcome<'s> {
        let text = layer.path_text()?.replace('\\', "/");
        // Elsewhere in a scene, `/` is the top of the folder. Bevy would take it for the top of the disk.
        let text = text.trim_start_matches('/');
        let file = text.split('#').next().unwrap_or_default();
        let Context { sources, log, .. } = &mut *self.encoder.context;
        if let Some(folder) = &self.exported.assets
            && !file.contains("://")
            && sources.folder.may_read(folder)
        {
            let path = SourcePath::new(&format!("{folder}/{file}"));
            sources
                .check_exists(&path, &mut log.inputs)
                .map_err(|cause| layer.error(cause.message).help(cause.help))?;
        }
        Ok(text.into())
    }

    fn variant(&mut self, ty: &str, variants: &[(String, Fields)], layers: &[Layer<'s>]) -> Outcome<'s> {
        let (name, last) = merge::variant(layers)?;
        let Some((_, fields)) = variants.iter().find(|(known, _)| known == name) else {
            let help = self.or_export_again(one_of(name, variants.iter().map(|(known, _)| known)));
            return Err(last.error(format!("`{}` has no variant `{name}`", short_path(ty))).help(help));
        };
        let is_quoted_name = last.is_string() && fields.is_empty();
        let owner = Owner { name, fields, has_default: false };
        Ok(json!({ name: if is_quoted_name { json!({}) } else { self.fields(owner, &[last], true) } }))
    }

    /// `needs_brackets` is for a component or a variant, whose one unnamed field cannot stand in for it.
    fn fields(&mut self, owner: Owner<'_>, layers: &[Layer<'s>], needs_brackets: bool) -> Value {
        let errors = self.encoder.context.log.errors();
        let mut written = merge::Fields::default();
        for layer in layers {
            let added = self.add_layer(owner, *layer, needs_brackets, &mut written);
            self.encoder.context.log.ok(added);
        }
        // A field that is misspelt is not also missing.
        let is_well_formed = self.encoder.context.log.errors() == errors;

        let mut object = Map::new();
        let mut missing = Vec::new();
        for (position, (name, ty)) in owner.fields.iter().enumerate() {
            match &written.of(position)[..] {
                [] if owner.has_default || self.form(ty).can_be_empty() => {}
                [] if *self.form(ty) == Form::Opaque => {
                    let message =
                        format!("`{}` cannot be written, as its `{name}` is a `{}`", owner.name, short_path(ty));
                    let help = "give the struct `#[reflect(Default)]`, or that field `#[reflect(ignore)]`";
                    self.encoder.context.log.push(merge::whole(layers).head().error(message).help(help));
                }
                [] => missing.push(format!("`{name}`")),
                layers => drop(object.insert(name.clone(), self.part(ty, layers, owner.has_default))),
            }
        }
        if is_well_formed && !missing.is_empty() {
            let message = format!("`{}` needs a value for {}", owner.name, missing.join(", "));
            let help = "write each field; only a struct with `#[reflect(Default)]` can leave some out".to_owned();
            let error = merge::whole(layers).head().error(message).help(self.or_export_again(Some(help)));
            self.encoder.context.log.push(error);
        }
        object.into()
    }

    fn add_layer(
        &mut self,
        Owner { name, fields, .. }: Owner<'_>,
        layer: Layer<'s>,
        needs_brackets: bool,
        written: &mut merge::Fields<'s>,
    ) -> Result<(), Problem<'s>> {
        let names = fields.iter().map(|(name, _)| name.as_str());
        if fields.first().is_none_or(|(first, _)| first != "0") {
            let is_unknown = |item: &Layer<'_>| !names.clone().any(|name| name == item.key());
            if let Some(item) = layer.items().find(is_unknown).filter(|_| layer.shape() == Shape::Struct) {
                let help = self.or_export_again(one_of(item.key(), names));
                return Err(item.key_spot().error(format!("`{name}` has no field `{}`", item.key())).help(help));
            }
            written.add_named(layer, &|| format!("`{name}`"), names.enumerate(), self.encoder.context.log);
            return Ok(());
        }

        let has_own_brackets = needs_brackets || layer.name() == name.split('<').next().unwrap_or(name);
        let is_each_given = layer.shape() == Shape::Tuple && layer.items().count() == fields.len();
        if is_each_given && (has_own_brackets || fields.len() > 1) {
            for (position, value) in layer.items().enumerate() {
                written.add(position, value);
            }
        } else if fields.len() == 1 && (!has_own_brackets || layer.shape() == Shape::Struct) {
            written.add(0, layer);
        } else if !layer.is_bare() {
            let types: Vec<_> = fields.iter().map(|(_, ty)| short_path(ty)).collect();
            return Err(layer.expected(&format!("`({})`", types.join(", "))));
        }
        Ok(())
    }
}
