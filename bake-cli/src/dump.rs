//! A loaded scene as JSON, an entity a line.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use serde_json::{Map, Value as Json, json};
use subscene_runtime::reflect::Value;
use subscene_runtime::scene::Library;
use subscene_runtime::schema::image::hex;
use subscene_runtime::{Entity, World};

/// Blobs within blobs. A damaged image could make them refer to each other in a circle.
const BLOB_DEPTH: usize = 8;

struct Dump<'a> {
    world: &'a World,
    library: &'a Library,
    /// From each stable name to the one that is shown.
    names: HashMap<String, String>,
}

pub fn dump(world: &World, library: &Library, out: &mut impl Write) -> io::Result<()> {
    let dump = Dump { world, library, names: shown_names(world) };
    let mut entities: Vec<_> = world.entities().map(|entity| (world.path_of(entity), entity)).collect();
    if entities.iter().any(|(path, _)| path.is_none()) {
        return Err(io::Error::other("the scene's table of object paths is damaged"));
    }
    entities.sort_unstable();
    let mut blobs: Vec<_> = world.blobs().all().map(|blob| (hex(blob.hash()), blob.bytes().len())).collect();
    blobs.sort_unstable();

    write!(out, "{{\n  \"entities\": ")?;
    array(entities.into_iter().map(|(path, entity)| dump.entity(path, entity)), out)?;
    write!(out, ",\n  \"blobs\": ")?;
    array(blobs.into_iter().map(|(hash, bytes)| json!({ "hash": hash, "bytes": bytes })), out)?;
    writeln!(out, "\n}}")
}

fn array(items: impl Iterator<Item = Json>, out: &mut impl Write) -> io::Result<()> {
    write!(out, "[")?;
    for (index, item) in items.enumerate() {
        write!(out, "{}\n    {item}", if index == 0 { "" } else { "," })?;
    }
    write!(out, "\n  ]")
}

/// A component goes by its short name, unless another has that too.
fn shown_names(world: &World) -> HashMap<String, String> {
    let all: BTreeSet<_> = world.archetypes().flat_map(|archetype| archetype.components).collect();
    let short = |name: &str| name.rsplit("::").next().unwrap_or_default().to_owned();
    let is_unique = |name: &String| all.iter().all(|other| other == name || short(other) != short(name));
    all.iter().map(|name| (name.clone(), if is_unique(name) { short(name) } else { name.clone() })).collect()
}

impl Dump<'_> {
    fn entity(&self, path: Option<String>, entity: Entity) -> Json {
        let (mut components, mut disabled) = (Map::new(), Vec::new());
        for component in self.world.components(entity).into_iter().flatten() {
            let (Some(layout), name) = (component.layout(), &self.names[component.name()]) else { continue };
            components.insert(name.clone(), self.value(Value::of_component(layout, &component.to_bytes()), 0));
            disabled.extend((!component.is_enabled()).then_some(name));
        }
        json!({ "path": path, "section": self.world.section_of(entity), "disabled": disabled, "components": components })
    }

    fn value(&self, value: Value, depth: usize) -> Json {
        let object = |fields: Vec<(String, Value)>| {
            fields.into_iter().map(|(name, value)| (name, self.value(value, depth))).collect::<Json>()
        };
        match value {
            Value::Bool(value) => json!(value),
            Value::Integer(value) => json!(value),
            // Through its shortest spelling, so that 0.6 is not shown as 0.6000000238418579.
            Value::F32(value) => json!(value.to_string().parse::<f64>().ok()),
            Value::F64(value) => json!(value),
            Value::String(text) => json!(text),
            Value::Bytes(bytes) => json!(bytes),
            Value::Entity(entity) => json!(self.world.path_of(entity)),
            Value::PrefabId(id) => json!(self.world.template(id).and_then(|root| self.world.path_of(root))),
            Value::SceneId(id) => json!(self.library.scene_name(id)),
            Value::Blob(bits) => self.world.blobs().data(bits).map_or(Json::Null, |blob| {
                let value = (depth < BLOB_DEPTH).then(|| Value::of_blob(self.world.blobs(), bits)).flatten();
                json!({ "hash": hex(blob.hash()), "value": value.map(|value| self.value(value, depth + 1)) })
            }),
            Value::List(values) => values.into_iter().map(|value| self.value(value, depth)).collect(),
            Value::Struct(fields) => object(fields),
            Value::Variant(name, fields) if fields.is_empty() => json!(name),
            Value::Variant(name, fields) => json!({ name: object(fields) }),
            other => json!(other.to_string()),
        }
    }
}
