//! The [`Catalog`] of everything that can be written in `components`, from plugins and from `*.components.ron` files.

mod authoring;
mod declarations;
mod exported;
mod listed;
mod registered;
mod types;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use subscene_runtime::World;
use subscene_schema::Layout;
use subscene_schema::blob::{BlobType, Writer};

pub use authoring::{Authoring, FieldListing};
pub(crate) use declarations::{KEYS as DECLARATION_KEYS, KINDS};
pub(crate) use listed::fields_of;
pub(crate) use registered::{AuthoringType, Handler, Handlers, RustComponent};
pub(crate) use types::{COMPOUND as COMPOUND_TYPES, is_identifier};

use crate::diagnostic::{Candidates, Help, one_of};
use crate::log::{Log, Problem, ScopeId, Spot};
use crate::path::SourcePath;
use crate::read::Sources;
use crate::reader::Target;
use crate::syntax::Syntax;
use crate::transform_usage::TransformUsageFlags;
use crate::values::{Context, Encoder, Exported, Layer, Referents};

/// A position in the catalog.
pub type EntryId = u32;

#[derive(Default)]
pub struct Catalog<'s> {
    pub entries: Vec<Entry<'s>>,
    /// What a collection can name: the declared types that fit a blob, those that plugins register, and `Bytes`.
    pub asset_types: BTreeMap<String, Arc<BlobType>>,
    /// The names of those that are declared.
    pub declared_types: Vec<String>,
    /// Each declared component and type: its name as it is written, and what follows that.
    pub declarations: BTreeMap<&'s str, (Layer<'s>, Layer<'s>)>,
    /// What the bake is for, and the components that are not for that.
    pub target: Option<Target>,
    pub left_out: Vec<String>,
    /// The targets of declared `Asset(..)` fields, which hold them only weakly.
    asset_targets: Vec<types::AssetTarget>,
    /// Full names, then whichever short names and aliases are free.
    by_name: HashMap<String, EntryId>,
    short_names: Arc<Candidates>,
    /// The short names that several exported types have, each with the ways to tell them apart.
    ambiguous: HashMap<String, String>,
    /// What has the game export its types again, if it has done so.
    export_command: Option<String>,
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
    /// Set if it is a type of the game's, which is checked here and built there.
    pub exported: Option<Exported>,
    /// Its declaration has errors, or may be in a file that has, so the scenes that use it fail with no more said.
    pub broken: bool,
}

pub struct Data<'s> {
    pub layout: Arc<Layout>,
    pub rust: Option<RustComponent>,
    /// Its former names.
    pub aliases: &'static [&'static str],
    pub is_transient: bool,
    pub usage: TransformUsageFlags,
    /// One value or element.
    pub default: Vec<u8>,
    /// A declaration's `defaults`.
    pub written_default: Option<Syntax<'s>>,
    /// Whether they name a blob or a template, so that `default` alone is not enough.
    pub default_has_referents: bool,
}

impl<'s> Data<'s> {
    /// Appends the bytes of the component that these layers make.
    pub fn encode(
        &self,
        layers: &[Layer<'s>],
        context: &mut Context<'_, 's>,
        referents: &mut dyn Referents<'s>,
        scratch: &mut Writer,
        out: &mut Vec<u8>,
    ) {
        let under = self.default_layer().filter(|_| self.default_has_referents);
        let mut encoder = Encoder::new(context, referents);
        encoder.component(&self.layout, (&self.default, under), layers, scratch, out);
        encoder.build_assets();
    }

    pub fn default_layer(&self) -> Option<Layer<'s>> {
        self.written_default.map(|syntax| Layer { syntax, scope: ScopeId::NONE })
    }
}

impl Entry<'_> {
    pub fn short_name(&self) -> &str {
        self.name.rsplit("::").next().unwrap_or_default()
    }

    pub fn aliases(&self) -> impl Iterator<Item = &'static str> {
        let of_data = self.data.iter().flat_map(|data| data.aliases);
        self.authoring.iter().flat_map(|authoring| authoring.aliases).chain(of_data).copied()
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.short_name() == name || self.aliases().any(|alias| alias == name)
    }
}

impl<'s> Catalog<'s> {
    pub fn keep_only_for(&mut self, component: &str, targets: &[Target]) {
        if self.target.is_some_and(|target| !targets.contains(&target)) {
            self.left_out.push(component.into());
        }
    }

    /// Adds a plugin's component. `world` is shared by all of them, to find two types of one name.
    pub fn add_component(
        &mut self,
        rust: RustComponent,
        usage: TransformUsageFlags,
        plugin: &str,
        world: &mut World,
    ) -> Result<(), String> {
        let name = rust.spec.name;
        let layout = rust.layout.filter(|_| !rust.spec.cleanup);
        let layout =
            layout.ok_or_else(|| format!("`{name}` is managed or a cleanup component, so it cannot be authored"))?;
        let id = (rust.register)(world).map_err(|error| error.to_string())?;
        let entry = self.entry_for(name, plugin, rust.spec.doc);
        self.entries[entry as usize].data = Some(Data {
            layout: Arc::new(layout.clone()),
            rust: Some(rust),
            aliases: rust.spec.aliases,
            is_transient: rust.spec.transient,
            usage,
            default: world.default_bytes(id),
            written_default: None,
            default_has_referents: false,
        });
        Ok(())
    }

    /// Adds a plugin's authoring type, unless it is there already.
    pub fn add_authoring(&mut self, authoring: AuthoringType, plugin: &str) -> Result<EntryId, String> {
        let id = self.entry_for(authoring.name, plugin, authoring.doc);
        let entry = &mut self.entries[id as usize];
        if entry.authoring.get_or_insert(authoring).id != authoring.id {
            return Err(format!("another authoring type, from `{}`, is also named `{}`", entry.origin, authoring.name));
        }
        Ok(id)
    }

    /// Adds what the declarations files have, after all that the plugins do. Faults in the files go to `log`.
    pub fn finish(&mut self, sources: &'s Sources<'s>, files: &[SourcePath], log: &mut Log<'s>) {
        declarations::declare(self, sources, files, log);
        // A project's own name wins over a plugin's qualified one; among plugins, the later wins.
        self.name_exported(false);
        for (id, entry) in self.entries.iter().enumerate().rev().filter(|(_, entry)| entry.exported.is_none()) {
            self.by_name.entry(entry.short_name().into()).or_insert(id as EntryId);
        }
        for (id, entry) in self.entries.iter().enumerate() {
            // `render::Camera` is no RON identifier, so a shadowed name is written `render_Camera`.
            for name in entry.aliases().map(String::from).chain([entry.name.replace("::", "_")]) {
                self.by_name.entry(name).or_insert(id as EntryId);
            }
        }
        self.name_exported(true);
        self.short_names = Arc::new(Candidates::new(self.entries.iter().map(Entry::short_name)));
    }

    fn entry_for(&mut self, name: &str, origin: &str, doc: &str) -> EntryId {
        *self.by_name.entry(name.into()).or_insert_with(|| {
            self.entries.push(Entry { name: name.into(), origin: origin.into(), doc: doc.into(), ..Entry::default() });
            self.entries.len() as EntryId - 1
        })
    }

    #[inline]
    pub fn entry(&self, id: EntryId) -> &Entry<'s> {
        &self.entries[id as usize]
    }

    #[inline]
    pub fn named(&self, name: &str) -> Option<EntryId> {
        self.by_name.get(name).copied()
    }

    /// How a scene writes an entry's name.
    pub fn spelling_of(&self, id: EntryId) -> String {
        let entry = self.entry(id);
        let is_shadowed = self.named(entry.short_name()) != Some(id);
        if is_shadowed { entry.name.replace("::", "_") } else { entry.short_name().into() }
    }

    /// The entry that `name`, written `at`, stands for. If there is none, or it is broken, the scene fails.
    #[inline]
    pub fn find(&self, name: &str, at: Spot<'s>, log: &mut Log<'s>) -> Option<EntryId> {
        match self.named(name) {
            Some(id) if !self.entry(id).broken => return Some(id),
            None if !self.incomplete => log.push(self.unknown(name, at)),
            _ => log.fail(),
        }
        None
    }

    fn unknown(&self, name: &str, at: Spot<'s>) -> Problem<'s> {
        if let Some(spellings) = self.ambiguous.get(name) {
            return at.error(format!("the game has several types named `{name}`")).help(format!("write {spellings}"));
        }
        let error = at.error(format!("there is no component `{name}`"));
        let Some(command) = &self.export_command else {
            let advice = "declare it in a `*.components.ron` file; `bake components` lists those that exist";
            return error.help(Help::nearest(name, &self.short_names, advice.to_owned()));
        };
        if matches!(name, "Transform" | "GlobalTransform" | "ChildOf" | "Children") {
            return error.help("give the object a `position`, a `rotation`, a `scale` or `children`");
        }
        // A new type's name is often near one of the engine's hundreds, so a suggestion must not hide this.
        let advice = format!(
            "if it is new in the game, give it `#[reflect(Component)]`, and `register_type` if it is generic, and run `{command}`"
        );
        error.help(Help::nearest(name, &self.short_names, None).and(advice))
    }
}

/// Reads a list of flags such as `[Dynamic, WorldSpace]`.
pub fn usage_flags(list: Layer<'_>) -> Result<TransformUsageFlags, Problem<'_>> {
    let mut flags = TransformUsageFlags::NONE;
    for item in list.list()? {
        let name = item.word().map_err(|_| item.expected("a usage flag"))?;
        let Some((_, flag)) = TransformUsageFlags::NAMED.iter().find(|(known, _)| *known == name) else {
            let help = one_of(name, TransformUsageFlags::NAMED.map(|(name, _)| name));
            return Err(item.error(format!("there is no usage flag `{name}`")).help(help));
        };
        flags |= *flag;
    }
    Ok(flags)
}
