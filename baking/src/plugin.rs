//! [`Plugin`]: everything that a game or a library adds to baking, as one value.

use std::any::TypeId;
use std::sync::Arc;

use glam::Vec3;
use serde::de::DeserializeOwned;
use subscene_runtime::system::IntoSystem;
use subscene_runtime::{Blob, Component, World};
use subscene_schema::AssetType;

use crate::bakers::{BakeFn, Baker};
use crate::declare::{Authoring, AuthoringType, Catalog, Handler, Handlers, RustComponent};
use crate::diagnostic::{BakeError, function_name};
use crate::expand::{Extensions, GenerateFn, Generator, ImportHandler, Importer, NewObject};
use crate::path::Suffixes;
use crate::reader::{Model, ModelReader, Reader, Target};
use crate::report::Error;
use crate::systems::{BakedEntity, BakingSystem, Phase, visit_each};
use crate::transform_usage::TransformUsageFlags;
use crate::values::{Context, FileRef, Layer, ObjectRef, ProbeFn, deserialize, probe};

/// Components, bakers, generators, importers and baking systems, to give to a [`Project`](crate::Project).
///
/// All of them must be pure: what they produce may depend only on what they read through their context. That is what
/// lets them run in parallel, and be skipped when nothing that they read has changed. The cache notices a
/// change to the program itself; a setting that a closure captures at run time belongs in the plugin's name.
#[derive(Clone)]
pub struct Plugin {
    name: String,
    components: Vec<(RustComponent, TransformUsageFlags)>,
    assets: Vec<AssetType>,
    bakers: Vec<Handler<BakeFn>>,
    generators: Vec<Handler<GenerateFn>>,
    importers: Vec<ImportHandler>,
    pub(crate) model_readers: Vec<ModelReader>,
    systems: Vec<BakingSystem>,
    surfaces: Vec<FindSurface>,
    /// The type of each function above.
    functions: Vec<TypeId>,
    pub(crate) warnings: Vec<&'static str>,
    pub(crate) settings: Vec<SettingsSection>,
    /// Each with the reason.
    refused_targets: Vec<(Target, String)>,
    /// The components that are only for some targets.
    targets: Vec<(&'static str, Vec<Target>)>,
}

/// What one object draws, for `Scatter` to put things on.
#[doc(hidden)]
pub struct Surface {
    /// In the object's space.
    pub triangles: Vec<[Vec3; 3]>,
    /// Those of its children that are drawn with it.
    pub children: Vec<ObjectRef>,
}

pub(crate) type FindSurface = fn(ObjectRef, &mut Baker<'_, '_>) -> Result<Surface, BakeError>;

/// A part of `project.settings.ron` that a plugin reads.
#[derive(Clone, Copy)]
pub(crate) struct SettingsSection {
    pub name: &'static str,
    /// Reports what is wrong with one value of it.
    pub check: for<'s> fn(&mut Context<'_, 's>, Layer<'s>),
    pub probe: ProbeFn,
}

/// What all of a project's plugins register, sorted by the stage that uses it.
#[derive(Default)]
pub(crate) struct Registry<'s> {
    pub catalog: Catalog<'s>,
    pub extensions: Extensions<'s>,
    pub bakers: Handlers<'s, BakeFn>,
    /// In the order in which they run.
    pub systems: Vec<&'s BakingSystem>,
    pub surfaces: Vec<FindSurface>,
}

impl<'s> Registry<'s> {
    /// Its catalog has yet to be given the project's declarations.
    pub fn new(plugins: &'s [Plugin], target: Option<Target>) -> Result<Self, Error> {
        let mut registry = Self::default();
        registry.catalog.target = target;
        let mut world = World::new();
        for plugin in plugins {
            if let Some((_, reason)) = plugin.refused_targets.iter().find(|(refused, _)| Some(*refused) == target) {
                return Err(Error::Plugin { plugin: plugin.name.clone(), cause: reason.clone() });
            }
            registry.add(plugin, &mut world).map_err(|cause| Error::Plugin { plugin: plugin.name.clone(), cause })?;
        }
        registry.systems.sort_by_key(|system| system.phase);
        Ok(registry)
    }

    fn add(&mut self, plugin: &'s Plugin, world: &mut World) -> Result<(), String> {
        for &(rust, usage) in &plugin.components {
            self.catalog.add_component(rust, usage, &plugin.name, world)?;
        }
        for asset in &plugin.assets {
            let ty = asset.target().map_err(|error| format!("`{}` cannot be an asset: {error}", asset.name()))?;
            self.catalog.asset_types.insert(asset.name().into(), ty);
        }
        for baker in &plugin.bakers {
            self.bakers.add(self.catalog.add_authoring(baker.authoring, &plugin.name)?, baker);
        }
        for generator in &plugin.generators {
            self.extensions.generators.add(self.catalog.add_authoring(generator.authoring, &plugin.name)?, generator);
        }
        for (name, targets) in &plugin.targets {
            self.catalog.keep_only_for(name, targets);
        }
        self.extensions.importers.extend(&plugin.importers);
        self.systems.extend(&plugin.systems);
        self.surfaces.extend(&plugin.surfaces);
        Ok(())
    }
}

impl Plugin {
    /// An empty plugin. Its name appears in `bake components` and in errors about what it registers.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            components: vec![],
            assets: vec![],
            bakers: vec![],
            generators: vec![],
            importers: vec![],
            model_readers: vec![],
            systems: vec![],
            surfaces: vec![],
            functions: vec![],
            warnings: vec![],
            settings: vec![],
            refused_targets: vec![],
            targets: vec![],
        }
    }

    /// What it registers, which tells it from another plugin of the same program.
    pub(crate) fn signature(&self) -> Vec<String> {
        let components = self.components.iter().map(|(rust, usage)| format!("{:?} {usage}", rust.id));
        let systems = self.systems.iter().map(|system| format!("{:?}", system.phase));
        let importers = self.importers.iter().map(|importer| format!("{:?}", importer.suffixes));
        let functions = self.functions.iter().map(|id| format!("{id:?}"));
        let targets = self.targets.iter().map(|only_for| format!("{only_for:?}"));
        let name = [self.name.clone()].into_iter();
        name.chain(components).chain(systems).chain(importers).chain(functions).chain(targets).collect()
    }

    /// Lets designers write `T` as they write a declared component, with no baker. It requests `usage` on its object,
    /// and omitted fields come from its `Default`. For a buffer, `T` is `Buffer<Element>`.
    pub fn component<T: Component>(mut self, usage: TransformUsageFlags) -> Self {
        self.components.push((RustComponent::of::<T>(), usage));
        self
    }

    /// Lets a `*.collection.ron` name `T` as the type of a folder's assets. A component's `AssetRef<T>` needs no such call.
    pub fn asset<T: Blob>(mut self) -> Self {
        self.functions.push(TypeId::of::<T>());
        self.assets.push(AssetType::of::<T>());
        self
    }

    /// Runs `bake` for each object that has a `T`. Several bakers may serve one type.
    pub fn baker<T: Authoring, F>(mut self, bake: F) -> Self
    where
        F: Fn(&T, &mut Baker<'_, '_>) -> Result<(), BakeError> + Send + Sync + 'static,
    {
        let run = Arc::new(move |baker: &mut Baker<'_, '_>| bake(&baker.own_value()?, baker));
        self.functions.push(TypeId::of::<F>());
        self.bakers.push(Handler { name: function_name::<F>(), authoring: AuthoringType::of::<T>(), run });
        self
    }

    /// Runs a system once for each scene, on a world of what the bakers made, before that is written.
    ///
    /// It may add, change and destroy anything, and moves objects through [`Moves`](crate::Moves).
    /// Components marked `baking_only`, and entities with
    /// [`BakingOnly`](crate::BakingOnly), are there for it to see and are not written.
    ///
    /// Every edit then bakes its whole scene again. Where one entity is all that a system needs, an
    /// [`entity_system`](Self::entity_system) avoids that.
    pub fn system<M, S: IntoSystem<M> + Clone + Send + Sync + 'static>(mut self, phase: Phase, system: S) -> Self {
        let run = Arc::new(move |world: &mut World, _: &_| world.run_system(system.clone()));
        self.functions.push(TypeId::of::<S>());
        self.systems.push(BakingSystem { name: function_name::<S>(), phase, sees_whole_scene: true, run });
        self
    }

    /// Runs `visit` on each entity by itself, in turn with the [`system`](Self::system)s.
    ///
    /// As it sees no other entity, an edit still bakes only the objects that it touches.
    ///
    /// ```
    /// # use subscene_baking::{BakeError, BakedEntity, Phase, Plugin};
    /// # use subscene_runtime::prelude::*;
    /// #[derive(Component, Clone, Copy)]
    /// struct Underground;
    ///
    /// fn mark_underground(entity: &mut BakedEntity) -> Result<(), BakeError> {
    ///     if entity.get::<LocalToWorld>().is_some_and(|placed| placed.position().y < 0.0) {
    ///         entity.add(Underground)?;
    ///     }
    ///     Ok(())
    /// }
    /// let plugin = Plugin::new("caves").entity_system(Phase::MAIN, mark_underground);
    /// ```
    pub fn entity_system<F>(mut self, phase: Phase, visit: F) -> Self
    where
        F: Fn(&mut BakedEntity<'_>) -> Result<(), BakeError> + Send + Sync + 'static,
    {
        let run = Arc::new(move |world: &mut World, skipped: &_| {
            visit_each(world, skipped, &visit);
            Ok(())
        });
        self.functions.push(TypeId::of::<F>());
        self.systems.push(BakingSystem { name: function_name::<F>(), phase, sees_whole_scene: false, run });
        self
    }

    /// Runs `generate` during expansion, to give children to each object that has a `T`.
    pub fn generator<T: Authoring, F>(mut self, generate: F) -> Self
    where
        F: Fn(&T, &mut Generator<'_, '_>) -> Result<(), BakeError> + Send + Sync + 'static,
    {
        let run = Arc::new(move |generator: &mut Generator<'_, '_>| generate(&generator.own_value()?, generator));
        self.functions.push(TypeId::of::<F>());
        self.generators.push(Handler { name: function_name::<F>(), authoring: AuthoringType::of::<T>(), run });
        self
    }

    /// Makes files with these extensions usable as prefabs. `import` runs once per file, and returns its root.
    pub fn importer<F>(mut self, extensions: &[&str], import: F) -> Self
    where
        F: Fn(&mut Importer<'_>) -> Result<NewObject, BakeError> + Send + Sync + 'static,
    {
        self.functions.push(TypeId::of::<F>());
        self.importers.push(ImportHandler {
            name: function_name::<F>(),
            suffixes: Suffixes::new(extensions),
            run: Arc::new(import),
        });
        self
    }

    /// Lets any baker get the geometry of files with these extensions, from [`Reader::model`].
    pub fn model_reader<F>(mut self, extensions: &[&str], read: F) -> Self
    where
        F: Fn(&FileRef, &mut Reader<'_>) -> Result<Model, BakeError> + Send + Sync + 'static,
    {
        self.functions.push(TypeId::of::<F>());
        self.model_readers.push(ModelReader { suffixes: Suffixes::new(extensions), read: Arc::new(read) });
        self
    }

    /// Lets users write a `T` as `name: (..)` in `project.settings.ron`: for the whole project, for a target, or for the files that
    /// match a pattern. Read it with [`Reader::settings`]. Each of its fields needs a default.
    pub fn settings<T: DeserializeOwned + Default>(mut self, name: &'static str) -> Self {
        self.settings.push(SettingsSection {
            name,
            check: |context, value| drop(deserialize::<T>(context, &[value])),
            probe: probe::<T>,
        });
        self
    }

    /// Leaves the component `T` out of the output for every other target, with the blobs that only it needs. A bake with no target keeps it.
    ///
    /// Bakers add it all the same, and baking systems see it. That is what gives each entity the same handle in every target's output.
    pub fn only_for<T: Component>(mut self, targets: &[Target]) -> Self {
        self.targets.push((T::SPEC.name, targets.into()));
        self
    }

    /// Lets `Scatter` put things on what this plugin draws.
    #[doc(hidden)]
    pub fn surface(mut self, find: FindSurface) -> Self {
        self.surfaces.push(find);
        self
    }

    /// Makes a bake for this target fail at once, with this reason.
    pub fn refuse_target(mut self, target: Target, reason: impl Into<String>) -> Self {
        self.refused_targets.push((target, reason.into()));
        self
    }

    /// Makes known a name that the plugin gives its warnings with [`BakeError::code`], so that allowing it is not taken for a
    /// misspelling. Users will put it in their settings, so it should never change.
    pub fn warning(mut self, code: &'static str) -> Self {
        self.warnings.push(code);
        self
    }
}

impl std::fmt::Debug for Plugin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Plugin").field("name", &self.name).finish_non_exhaustive()
    }
}
