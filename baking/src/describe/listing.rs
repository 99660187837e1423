//! What `bake components` lists.

use std::fmt;

use subscene_schema::Kind;

use crate::declare::{Data, EntryId, FieldListing, fields_of};
use crate::plugin::Registry;
use crate::transform_usage::TransformUsageFlags;

/// One name that designers can write in `components`. `Display` gives it with its fields, a line each.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ComponentListing {
    /// How it is written.
    pub name: String,
    /// The plugin or the file that it comes from.
    pub origin: String,
    /// Its doc comment.
    pub doc: String,
    /// Its kind, its usage flags, and its bakers and generators.
    pub traits: Vec<String>,
    /// Its fields; for a buffer, those of an element.
    pub fields: Vec<FieldListing>,
}

pub fn list_components(registry: &Registry<'_>) -> Vec<ComponentListing> {
    let ids = 0..registry.catalog.entries.len() as EntryId;
    let mut listings: Vec<_> = ids.map(|id| listing_of(registry, id)).collect();
    listings.sort_by(|a, b| a.name.cmp(&b.name));
    listings
}

pub fn listing_of(registry: &Registry<'_>, id: EntryId) -> ComponentListing {
    let entry = registry.catalog.entry(id);
    let bakers = registry.bakers.of(id).iter().map(|baker| format!("baker `{}`", baker.name));
    let generators =
        registry.extensions.generators.of(id).iter().map(|generator| format!("generator `{}`", generator.name));
    ComponentListing {
        name: registry.catalog.spelling_of(id),
        origin: entry.origin.clone(),
        doc: entry.doc.clone(),
        traits: entry.data.iter().flat_map(traits).chain(bakers).chain(generators).collect(),
        fields: fields_of(entry),
    }
}

fn traits(data: &Data<'_>) -> impl Iterator<Item = String> {
    let kind = match data.layout.kind() {
        Kind::Buffer { .. } => Some("buffer"),
        Kind::Shared => Some("shared"),
        Kind::Chunk => Some("chunk"),
        _ => None,
    };
    let usage = (data.usage != TransformUsageFlags::NONE).then(|| data.usage.to_string());
    kind.into_iter()
        .chain(data.layout.is_enableable().then_some("enableable"))
        .chain(data.is_transient.then_some("transient"))
        .map(String::from)
        .chain(usage)
}

impl fmt::Display for ComponentListing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let traits: String = self.traits.iter().map(|each| format!("{each}, ")).collect();
        writeln!(f, "{}  ({traits}from {})", self.name, self.origin)?;
        self.doc.lines().try_for_each(|line| writeln!(f, "    // {line}"))?;
        for FieldListing { name, ty, default, doc } in &self.fields {
            let default = default.as_ref().map_or(", required".into(), |default| format!(" = {default}"));
            let doc = if doc.is_empty() { String::new() } else { format!("  // {}", doc.replace('\n', " ")) };
            writeln!(f, "    {name}: {ty}{default}{doc}")?;
        }
        Ok(())
    }
}
