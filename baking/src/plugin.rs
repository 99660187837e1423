//! [`Plugin`]: everything that a game or a library adds to baking, as one value.

use std::any::{TypeId, type_name};
use std::sync::Arc;

use subscene_runtime::reflect::ComponentId;
use subscene_runtime::system::IntoSystem;
use subscene_runtime::{Component, World};
use subscene_schema::{ComponentSpec, Layout};

use crate::values::{Context, Layer, deserialize};
use crate::{
    Authoring, BakeError, Baker, FieldListing, FileRef, Generator, Importer, Model, NewObject, Phase, Reader,
    TransformUsageFlags,
};

/// Components, bakers, generators, importers and baking systems, to give to a [`Project`](crate::Project).
///
/// All of them must be pure: what they produce may depend only on what they read through their context. That is what
/// lets them run in parallel, and be skipped when nothing that they read has changed. The cache notices a
/// change to the program itself; a setting that a closure captures at run time belongs in the plugin's name.
#[derive(Clone)]
pub struct Plugin {
    pub(crate) name: String,
    pub(crate) components: Vec<(RustComponent, TransformUsageFlags)>,
    pub(crate) bakers: Vec<Handler<BakeFn>>,
    pub(crate) generators: Vec<Handler<GenerateFn>>,
    pub(crate) importers: Vec<(Vec<String>, &'static str, Arc<ImportFn>)>,
    pub(crate) model_readers: Vec<(Vec<String>, Arc<ModelFn>)>,
    pub(crate) systems: Vec<BakingSystem>,
    /// The type of each function above.
    functions: Vec<TypeId>,
}

/// Each reads its authoring value from its context.
pub(crate) type BakeFn = dyn Fn(&mut Baker<'_, '_>) -> Result<(), BakeError> + Send + Sync;
pub(crate) type GenerateFn = dyn Fn(&mut Generator<'_, '_>) -> Result<(), BakeError> + Send + Sync;
pub(crate) type ImportFn = dyn Fn(&mut Importer<'_>) -> Result<NewObject, BakeError> + Send + Sync;

pub(crate) type ModelFn = dyn Fn(&FileRef, &mut Reader<'_>) -> Result<Model, BakeError> + Send + Sync;
type SystemFn = dyn Fn(&mut World) -> Result<(), subscene_runtime::Error> + Send + Sync;

#[derive(Clone)]
pub(crate) struct BakingSystem {
    pub name: &'static str,
    pub phase: Phase,
    pub run: Arc<SystemFn>,
}

/// A baker or generator, and the authoring type that it serves.
pub(crate) struct Handler<F: ?Sized> {
    pub name: &'static str,
    pub authoring: AuthoringType,
    pub run: Arc<F>,
}

impl<F: ?Sized> Clone for Handler<F> {
    fn clone(&self) -> Self {
        Self { run: self.run.clone(), ..*self }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct AuthoringType {
    pub id: TypeId,
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub doc: &'static str,
    pub fields: fn() -> Vec<FieldListing>,
    /// Reads a value, only to report its faults.
    pub check: for<'s> fn(&mut Context<'_, 's>, Layer<'s>),
}

impl AuthoringType {
    fn of<T: Authoring>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            name: T::NAME,
            aliases: T::ALIASES,
            doc: T::DOC,
            fields: T::fields,
            check: |context, layer| drop(deserialize::<T>(context, &[layer])),
        }
    }
}

/// A component type, with that type erased.
#[derive(Clone, Copy)]
pub(crate) struct RustComponent {
    pub id: TypeId,
    pub spec: ComponentSpec,
    pub layout: Option<&'static Layout>,
    pub register: fn(&mut World) -> Result<ComponentId, subscene_runtime::Error>,
}

impl RustComponent {
    pub fn of<T: Component>() -> Self {
        Self { id: TypeId::of::<T>(), spec: T::SPEC, layout: T::layout(), register: World::component_id::<T> }
    }
}

/// A function's name without its module, or the name of the function around a closure.
pub(crate) fn function_name<F>() -> &'static str {
    type_name::<F>()
        .split('<')
        .next()
        .and_then(|path| path.rsplit("::").find(|part| !part.starts_with('{')))
        .unwrap_or("closure")
}

impl Plugin {
    /// An empty plugin. Its name appears in `bake components` and in errors about what it registers.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            components: vec![],
            bakers: vec![],
            generators: vec![],
            importers: vec![],
            model_readers: vec![],
            systems: vec![],
            functions: vec![],
        }
    }

    /// What it registers, which tells it from another plugin of the same program.
    pub(crate) fn signature(&self) -> Vec<String> {
        let components = self.components.iter().map(|(rust, usage)| format!("{:?} {usage}", rust.id));
        let systems = self.systems.iter().map(|system| format!("{:?}", system.phase));
        let importers = self.importers.iter().flat_map(|(suffixes, ..)| suffixes.clone());
        let functions = self.functions.iter().map(|id| format!("{id:?}"));
        [self.name.clone()].into_iter().chain(components).chain(systems).chain(importers).chain(functions).collect()
    }

    /// Lets designers write `T` as they write a declared component, with no baker. It requests `usage` on its object,
    /// and omitted fields come from its `Default`. For a buffer, `T` is `Buffer<Element>`.
    pub fn component<T: Component>(mut self, usage: TransformUsageFlags) -> Self {
        self.components.push((RustComponent::of::<T>(), usage));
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
    /// It may add, change and destroy anything. Components marked `baking_only`, and entities with
    /// [`BakingOnly`](crate::BakingOnly), are there for it to see and are not written.
    pub fn system<M, S: IntoSystem<M> + Clone + Send + Sync + 'static>(mut self, phase: Phase, system: S) -> Self {
        let run = Arc::new(move |world: &mut World| world.run_system(system.clone()));
        self.functions.push(TypeId::of::<S>());
        self.systems.push(BakingSystem { name: function_name::<S>(), phase, run });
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
        self.importers.push((suffixes(extensions), function_name::<F>(), Arc::new(import)));
        self
    }

    /// Lets any baker get the geometry of files with these extensions, from [`Reader::model`].
    pub fn model_reader<F>(mut self, extensions: &[&str], read: F) -> Self
    where
        F: Fn(&FileRef, &mut Reader<'_>) -> Result<Model, BakeError> + Send + Sync + 'static,
    {
        self.functions.push(TypeId::of::<F>());
        self.model_readers.push((suffixes(extensions), Arc::new(read)));
        self
    }
}

fn suffixes(extensions: &[&str]) -> Vec<String> {
    extensions.iter().map(|extension| format!(".{}", extension.trim_start_matches('.'))).collect()
}

impl std::fmt::Debug for Plugin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Plugin").field("name", &self.name).finish_non_exhaustive()
    }
}
