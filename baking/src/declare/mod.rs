//! The [`Catalog`] of everything that can be written in `components`, from plugins and from `*.components.ron` files.

mod authoring;
mod declarations;

use std::sync::Arc;

use foldhash::HashMap;
use subscene_runtime::World;
use subscene_schema::Layout;

pub use authoring::{Authoring, FieldListing};

use crate::diagnostic::{Log, Problem, one_of};
use crate::plugin::{AuthoringType, BakeFn, BakingSystem, GenerateFn, Handler, ImportFn, RustComponent};
use crate::read::{SourcePath, Sources, Syntax};
use crate::values::Layer;
use crate::{Error, Plugin, TransformUsageFlags};

/// A position in the catalog.
pub type EntryId = u32;

#[derive(Default)]
pub struct Catalog<'s> {
    pub entries: Vec<Entry<'s>>,
    /// Full names, then whichever short names and aliases are free.
    by_name: HashMap<String, EntryId>,
    importers: Vec<&'s (Vec<String>, &'static str, Arc<ImportFn>)>,
    /// In the order in which they run.
    pub systems: Vec<&'s BakingSystem>,
    /// Set when a declarations file could not be read, so that an unknown name may be no fault of the scene's.
    incomplete: bool,
}

/// One name that designers can write.
#[derive(Default)]
pub struct Entry<'s> {
    pub name: String,
    /// The plugin or the file that it comes from.
    pub origin: String,
    pub doc: String,
    /// Set if it is baked as it is written.
    pub data: Option<Data<'s>>,
    pub authoring: Option<AuthoringType>,
    pub bakers: Vec<&'s Handler<BakeFn>>,
    pub generators: Vec<&'s Handler<GenerateFn>>,
    /// Its declaration has errors, so the scenes that use it fail with no more said.
    pub broken: bool,
}

pub struct Data<'s> {
    pub layout: Arc<Layout>,
    pub rust: Option<RustComponent>,
    pub usage: TransformUsageFlags,
    /// One value or element.
    pub default: Vec<u8>,
    /// A declaration's `defaults`.
    pub written_default: Option<Syntax<'s>>,
    /// Whether they name a blob or a template, so that `default` alone is not enough.
    pub default_has_referents: bool,
}

impl Entry<'_> {
    pub fn short_name(&self) -> &str {
        self.name.rsplit("::").next().unwrap_or_default()
    }

    fn aliases(&self) -> impl Iterator<Item = &'static str> {
        let of_data = self.data.iter().filter_map(|data| data.rust).flat_map(|rust| rust.spec.aliases);
        self.authoring.iter().flat_map(|authoring| authoring.aliases).chain(of_data).copied()
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.short_name() == name || self.aliases().any(|alias| alias == name)
    }
}

impl<'s> Catalog<'s> {
    /// Faults in `files` go to `log`; a fault in a plugin is the program's, and is returned.
    pub fn new(
        plugins: &'s [Plugin],
        sources: &'s Sources<'s>,
        files: &[SourcePath],
        log: &mut Log<'s>,
    ) -> Result<Self, Error> {
        let (mut catalog, mut world) = (Self::default(), World::new());
        for plugin in plugins {
            catalog
                .add_plugin(plugin, &mut world)
                .map_err(|cause| Error::Plugin { plugin: plugin.name.clone(), cause })?;
        }
        declarations::declare(&mut catalog, sources, files, log);
        // A project's own name wins over a plugin's qualified one; among plugins, the later wins.
        for (id, entry) in catalog.entries.iter().enumerate().rev() {
            catalog.by_name.entry(entry.short_name().into()).or_insert(id as EntryId);
        }
        for (id, entry) in catalog.entries.iter().enumerate() {
            // `render::Camera` is no RON identifier, so a shadowed name is written `render_Camera`.
            for name in entry.aliases().map(String::from).chain([entry.name.replace("::", "_")]) {
                catalog.by_name.entry(name).or_insert(id as EntryId);
            }
        }
        Ok(catalog)
    }

    fn add_plugin(&mut self, plugin: &'s Plugin, world: &mut World) -> Result<(), String> {
        for &(rust, usage) in &plugin.components {
            let name = rust.spec.name;
            let layout = rust.layout.filter(|_| !rust.spec.cleanup);
            let layout = layout
                .ok_or_else(|| format!("`{name}` is managed or a cleanup component, so it cannot be authored"))?;
            let default =
                (rust.register)(world).map(|id| world.default_bytes(id)).map_err(|error| error.to_string())?;
            let data = Data {
                layout: Arc::new(layout.clone()),
                rust: Some(rust),
                usage,
                default,
                written_default: None,
                default_has_referents: false,
            };
            self.entry_for(name, &plugin.name, rust.spec.doc).data = Some(data);
        }
        for baker in &plugin.bakers {
            self.entry_of_type(baker.authoring, plugin)?.bakers.push(baker);
        }
        for generator in &plugin.generators {
            self.entry_of_type(generator.authoring, plugin)?.generators.push(generator);
        }
        self.importers.extend(&plugin.importers);
        self.systems.extend(&plugin.systems);
        self.systems.sort_by_key(|system| system.phase);
        Ok(())
    }

    fn entry_of_type(&mut self, authoring: AuthoringType, plugin: &Plugin) -> Result<&mut Entry<'s>, String> {
        let entry = self.entry_for(authoring.name, &plugin.name, authoring.doc);
        if entry.authoring.get_or_insert(authoring).id != authoring.id {
            return Err(format!("another authoring type, from `{}`, is also named `{}`", entry.origin, authoring.name));
        }
        Ok(entry)
    }

    fn entry_for(&mut self, name: &str, origin: &str, doc: &str) -> &mut Entry<'s> {
        let id = *self.by_name.entry(name.into()).or_insert_with(|| {
            self.entries.push(Entry { name: name.into(), origin: origin.into(), doc: doc.into(), ..Entry::default() });
            self.entries.len() as EntryId - 1
        });
        &mut self.entries[id as usize]
    }

    #[inline]
    pub fn entry(&self, id: EntryId) -> &Entry<'s> {
        &self.entries[id as usize]
    }

    #[inline]
    pub fn named(&self, name: &str) -> Option<EntryId> {
        self.by_name.get(name).copied()
    }

    /// The entry that `name`, written `at`, stands for. If there is none, or it is broken, the scene fails.
    #[inline]
    pub fn find(&self, name: &str, at: crate::diagnostic::Spot<'s>, log: &mut Log<'s>) -> Option<EntryId> {
        match self.named(name) {
            Some(id) if !self.entry(id).broken => return Some(id),
            None if !self.incomplete => log.push(self.unknown(name, at)),
            _ => log.fail(),
        }
        None
    }

    fn unknown(&self, name: &str, at: crate::diagnostic::Spot<'s>) -> Problem<'s> {
        let help = crate::diagnostic::did_you_mean(name, self.entries.iter().map(Entry::short_name));
        let advice = "declare it in a `*.components.ron` file; `bake components` lists those that exist";
        at.error(format!("there is no component `{name}`")).help(help.unwrap_or(advice.into()))
    }

    /// The importer for a file; the last registered, if several take it.
    pub fn importer(&self, path: &SourcePath) -> Option<(&'static str, &'s ImportFn)> {
        let takes =
            |(suffixes, ..): &&&(Vec<String>, _, _)| suffixes.iter().any(|suffix| path.strip_suffix(suffix).is_some());
        self.importers.iter().rfind(takes).map(|(_, name, import)| (*name, &**import))
    }

    pub fn prefab_suffixes(&self) -> impl Iterator<Item = &str> {
        [".prefab.ron"]
            .into_iter()
            .chain(self.importers.iter().flat_map(|(suffixes, ..)| suffixes.iter().map(String::as_str)))
    }
}

/// Reads a list of flags such as `[Dynamic, WorldSpace]`.
pub fn usage_flags(list: Layer<'_>) -> Result<TransformUsageFlags, Problem<'_>> {
    list.list()?.try_fold(TransformUsageFlags::NONE, |flags, item| {
        let name = item.word().map_err(|_| item.expected("a usage flag"))?;
        let known = TransformUsageFlags::NAMED.iter().find(|(known, _)| *known == name);
        let help = || one_of(name, TransformUsageFlags::NAMED.map(|(name, _)| name));
        Ok(flags | known.ok_or_else(|| item.error(format!("there is no usage flag `{name}`")).help(help()))?.1)
    })
}
