//! The components that a game has exported from its own types, and the names that they go by.

use std::collections::BTreeMap;
use std::sync::Arc;

use subscene_schema::exported::{Export, Fields, Form, Part, short_path};

use super::{Catalog, Entry, EntryId, FieldListing};
use crate::log::Log;
use crate::read::Sources;
use crate::values::{Context, Exported, Layer, deserialize};

impl Exported {
    /// Bevy's and avian's names give way to a plugin's, so that `Camera` and `Collider` mean the same in every project.
    fn is_the_engines(&self) -> bool {
        self.type_path.starts_with("bevy_") || self.type_path.starts_with("avian")
    }

    pub fn fields(&self) -> Vec<FieldListing> {
        let Some(Form::Struct { has_default, fields }) = self.export.types.get(&self.type_path) else {
            let ty = self.describe(&self.type_path);
            return vec![FieldListing { name: "0".into(), ty, default: None, doc: String::new() }];
        };
        let mut listed = Vec::new();
        for (name, ty) in fields {
            let default = match self.export.types.get(ty) {
                _ if *has_default => Some("the game's".into()),
                Some(form) if form.can_be_empty() => Some("empty".into()),
                _ => None,
            };
            listed.push(FieldListing { name: name.clone(), ty: self.describe(ty), default, doc: String::new() });
        }
        listed
    }

    /// With the fields or the variants that it has itself.
    fn describe(&self, ty: &str) -> String {
        let with_fields = |name: &str, fields: &Fields| {
            let field = |(name, ty): &(String, String)| match name.parse::<u32>() {
                Ok(_) => short_path(ty),
                Err(_) => format!("{name}: {}", short_path(ty)),
            };
            let listed: Vec<_> = fields.iter().map(field).collect();
            if listed.is_empty() { name.into() } else { format!("{name}({})", listed.join(", ")) }
        };
        match self.export.types.get(ty) {
            Some(Form::Struct { fields, .. }) if !ty.starts_with('(') => with_fields(&short_path(ty), fields),
            Some(Form::Enum { variants, .. }) => {
                variants.iter().map(|(name, fields)| with_fields(name, fields)).collect::<Vec<_>>().join(" | ")
            }
            _ => short_path(ty),
        }
    }
}

/// `game::doors::Door<game::Key>` gives `game` and `Door`.
fn crate_and_name(type_path: &str) -> (&str, &str) {
    let plain = type_path.split('<').next().unwrap_or_default();
    (plain.split("::").next().unwrap_or_default(), plain.rsplit("::").next().unwrap_or_default())
}

/// Each type's full name in the catalog: its crate and its name, or if another has those, its whole path.
fn full_names(export: &Export) -> impl Iterator<Item = (&String, String)> {
    let mut counts = BTreeMap::new();
    for path in export.components.keys() {
        *counts.entry(crate_and_name(path)).or_insert(0) += 1;
    }
    export.components.keys().map(move |path| {
        let (krate, name) = crate_and_name(path);
        if counts[&(krate, name)] == 1 {
            return (path, format!("{krate}::{name}"));
        }
        let words: Vec<_> = path.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        (path, words.join("_"))
    })
}

impl<'s> Catalog<'s> {
    pub(super) fn add_export(&mut self, root: Layer<'s>, sources: &'s Sources<'s>, log: &mut Log<'s>) {
        let file = &root.syntax.document.path;
        let Some(export) = deserialize::<Export>(&mut Context::new(sources, log), &[root]) else {
            self.incomplete = true;
            return;
        };
        let export = Arc::new(export);
        let assets = export.assets.as_ref().map(|folder| file.resolve(folder));
        for (type_path, name) in full_names(&export) {
            let layout = Part::layout(type_path).map_err(|error| root.head().error(error.to_string()));
            let Some(layout) = log.ok(layout).filter(|_| self.named(&name).is_none()) else { continue };
            let id = self.entry_for(&name, file.as_str(), "");
            self.entries[id as usize].exported = Some(Exported {
                export: export.clone(),
                type_path: type_path.clone(),
                layout: layout.into(),
                assets: assets.clone(),
            });
        }
        self.export_command = Some(export.command.clone());
    }

    /// Gives the short names that are still free to the game's types, or to the engine's. One that several want goes to none.
    pub(super) fn name_exported(&mut self, of_the_engine: bool) {
        let mut claims: BTreeMap<String, Vec<(EntryId, &Entry<'_>)>> = BTreeMap::new();
        for (id, entry) in (0..).zip(&self.entries) {
            if let Some(exported) = entry.exported.as_ref().filter(|it| it.is_the_engines() == of_the_engine) {
                claims.entry(crate_and_name(&exported.type_path).1.into()).or_default().push((id, entry));
            }
        }
        for (name, claimants) in claims {
            if self.ambiguous.contains_key(&name) {
                continue;
            }
            if let [(id, _)] = claimants[..] {
                self.by_name.entry(name).or_insert(id);
            } else {
                let spellings = claimants.iter().map(|(_, entry)| format!("`{}`", entry.name.replace("::", "_")));
                self.ambiguous.insert(name, spellings.collect::<Vec<_>>().join(" or "));
            }
        }
    }
}
