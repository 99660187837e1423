//! A loaded scene as JSON, an entity a line. It is written as it is read, so only one blob is held at a time.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::json;
use subscene_runtime::AssetRef;
use subscene_runtime::reflect::Value;
use subscene_runtime::scene::Library;
use subscene_runtime::schema::AssetEntry;
use subscene_runtime::schema::image::hex;
use subscene_runtime::{Entity, World};

/// Blobs within blobs. A damaged image could make them refer to each other in a circle.
const BLOB_DEPTH: usize = 8;

struct Dump<'a> {
    world: &'a World,
    library: &'a Library,
    /// From each stable name to the one that is shown.
    names: HashMap<String, String>,
    /// Whether a blob is given by its hash alone.
    is_shallow: bool,
}

/// Something to be written, and how many blobs deep it lies.
struct Shown<'a, T: ?Sized> {
    dump: &'a Dump<'a>,
    item: &'a T,
    depth: usize,
}

pub fn dump(world: &World, library: &Library, is_shallow: bool, out: &mut impl Write) -> io::Result<()> {
    let dump = Dump { world, library, names: shown_names(world), is_shallow };
    let mut entities = Vec::new();
    for entity in world.entities() {
        let path =
            world.path_of(entity).ok_or_else(|| io::Error::other("the scene's table of object paths is damaged"))?;
        entities.push((path, entity));
    }
    entities.sort_unstable();
    let mut blobs: Vec<_> = world.blobs().all().map(|blob| (hex(blob.hash()), blob.bytes().len())).collect();
    blobs.sort_unstable();
    let mut assets: Vec<_> = world.blobs().all().filter_map(|blob| AssetEntry::of(blob)).collect();
    assets.sort_unstable_by_key(|asset| asset.path);

    write!(out, "{{\n  \"entities\": ")?;
    array(entities.iter().map(|item| Shown { dump: &dump, item, depth: 0 }), out)?;
    write!(out, ",\n  \"assets\": ")?;
    array(assets.iter().map(|item| Shown { dump: &dump, item, depth: 0 }), out)?;
    write!(out, ",\n  \"blobs\": ")?;
    array(blobs.into_iter().map(|(hash, bytes)| json!({ "hash": hash, "bytes": bytes })), out)?;
    writeln!(out, "\n}}")
}

fn array(items: impl Iterator<Item = impl Serialize>, out: &mut impl Write) -> io::Result<()> {
    write!(out, "[")?;
    for (index, item) in items.enumerate() {
        write!(out, "{}\n    ", if index == 0 { "" } else { "," })?;
        serde_json::to_writer(&mut *out, &item)?;
    }
    write!(out, "\n  ]")
}

fn short(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or_default()
}

/// A component goes by its short name, unless another has that too.
fn shown_names(world: &World) -> HashMap<String, String> {
    let all: BTreeSet<_> = world.archetypes().flat_map(|archetype| archetype.components).collect();
    let mut uses = HashMap::<&str, usize>::new();
    for name in &all {
        *uses.entry(short(name)).or_default() += 1;
    }
    let mut names = HashMap::new();
    for name in &all {
        let shown = if uses[short(name)] == 1 { short(name) } else { name };
        names.insert(name.clone(), shown.to_owned());
    }
    names
}

impl<T: ?Sized> Shown<'_, T> {
    fn part<'p, U: ?Sized>(&'p self, item: &'p U) -> Shown<'p, U> {
        Shown { dump: self.dump, item, depth: self.depth }
    }

    fn blob<S: Serializer>(&self, bits: u64, out: S) -> Result<S::Ok, S::Error> {
        let blobs = self.dump.world.blobs();
        let Some(blob) = blobs.data(bits) else { return out.serialize_none() };
        let mut map = out.serialize_map(None)?;
        map.serialize_entry("hash", &hex(blob.hash()))?;
        if !self.dump.is_shallow {
            let value = if self.depth < BLOB_DEPTH { Value::of_blob(blobs, bits) } else { None };
            let shown = value.as_ref().map(|item| Shown { dump: self.dump, item, depth: self.depth + 1 });
            map.serialize_entry("value", &shown)?;
        }
        map.end()
    }
}

/// An entity, and its path.
impl Serialize for Shown<'_, (String, Entity)> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (path, entity) = self.item;
        let mut components = Vec::new();
        let mut disabled = Vec::new();
        for component in self.dump.world.components(*entity).into_iter().flatten() {
            let Some(layout) = component.layout() else { continue };
            let name = &self.dump.names[component.name()];
            components.push((name.clone(), Value::of_component(layout, &component.to_bytes())));
            if !component.is_enabled() {
                disabled.push(name);
            }
        }
        let mut map = out.serialize_map(None)?;
        map.serialize_entry("path", path)?;
        map.serialize_entry("section", &self.dump.world.section_of(*entity))?;
        map.serialize_entry("disabled", &disabled)?;
        map.serialize_entry("components", &self.part(&components[..]))?;
        map.end()
    }
}

impl Serialize for Shown<'_, AssetEntry<'_>> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        map.serialize_entry("path", self.item.path)?;
        map.serialize_entry("type", self.item.kind)?;
        map.serialize_entry("blob", &self.part(&Value::Blob(self.item.value)))?;
        map.end()
    }
}

/// Fields.
impl Serialize for Shown<'_, [(String, Value)]> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.item.iter().map(|(name, value)| (name, self.part(value))))
    }
}

impl Serialize for Shown<'_, Value> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let world = self.dump.world;
        match self.item {
            Value::Bool(value) => value.serialize(out),
            Value::Integer(value) => value.serialize(out),
            // Through its shortest spelling, so that 0.6 is not shown as 0.6000000238418579.
            Value::F32(value) => value.to_string().parse::<f64>().ok().serialize(out),
            Value::F64(value) => value.serialize(out),
            Value::String(text) => text.serialize(out),
            Value::Bytes(bytes) => bytes.serialize(out),
            Value::Entity(entity) => world.path_of(*entity).serialize(out),
            Value::PrefabId(id) => world.template(*id).and_then(|root| world.path_of(root)).serialize(out),
            Value::SceneId(id) => self.dump.library.scene_name(*id).serialize(out),
            Value::Asset(bits) => world.blobs().asset_path(AssetRef::<()>::from_bits(*bits)).serialize(out),
            Value::Blob(bits) => self.blob(*bits, out),
            Value::List(values) => out.collect_seq(values.iter().map(|value| self.part(value))),
            Value::Struct(fields) => self.part(&fields[..]).serialize(out),
            Value::Variant(name, fields) if fields.is_empty() => name.serialize(out),
            Value::Variant(name, fields) => out.collect_map([(name, self.part(&fields[..]))]),
            other => out.collect_str(other),
        }
    }
}
