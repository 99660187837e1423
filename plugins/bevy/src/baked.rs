//! [`Baked`]: the scenes as they were baked, and which Bevy entity is whose twin.

use std::any::TypeId;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use foldhash::{HashMap, HashSet};
use subscene_runtime as ours;
use subscene_runtime::scene::SceneInstance;

use crate::mirror::Mirror;
use crate::templates::{Copies, TemplateRoot};

/// The loaded scenes, as they were baked. Blobs are read through it.
#[derive(Resource, Default)]
pub struct Baked {
    pub(crate) world: ours::World,
    pub(crate) twins: Twins,
    /// By the entity that has the `BakedScene`.
    pub(crate) instances: HashMap<Entity, SceneInstance>,
    /// The parent of each streamed section's entities, from when the first of those is spawned until the last has gone.
    pub(crate) holders: HashMap<(SceneInstance, u32), Entity>,
    /// The streamed section that is being spawned at this moment.
    pub(crate) arriving_section: Option<(SceneInstance, u32)>,
    /// The bounds, in Bevy's world, of the streamed sections that are not all there.
    #[cfg(feature = "avian")]
    pub(crate) missing: Vec<ours::Aabb>,
    pub(crate) follows_edits: bool,
    /// While edits are followed, the conversions that have given each entity a bundle.
    pub(crate) converted: HashSet<(ours::Entity, TypeId)>,
    pub(crate) mirrors: Arc<Vec<Mirror>>,
    pub(crate) copies: Copies,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Twin {
    /// It exists from when anything first refers to it, and is empty until it is spawned.
    pub entity: Option<Entity>,
    pub is_spawned: bool,
    /// Whether something outside its section refers to it.
    pub is_wanted_afar: bool,
}

/// By the index of a baked entity.
#[derive(Default)]
pub(crate) struct Twins(Vec<Twin>);

impl Twins {
    pub fn get(&self, baked: ours::Entity) -> Twin {
        self.0.get(baked.index() as usize).copied().unwrap_or_default()
    }

    #[inline]
    pub fn slot(&mut self, baked: ours::Entity) -> &mut Twin {
        let index = baked.index() as usize;
        if index >= self.0.len() {
            self.0.resize((index + 1).next_multiple_of(4096), Twin::default());
        }
        &mut self.0[index]
    }
}

impl Baked {
    /// Reads a blob in place. `None` if the reference is null, or its scene and all copies of its templates are gone.
    pub fn blob<T: ours::Blob>(&self, blob: ours::BlobRef<T>) -> Option<T::View<'_>> {
        self.world.blob(blob)
    }

    /// The entity made from the object at `path`, such as `Mill/Sails`, in the [`BakedScene`](crate::BakedScene) of `root`.
    pub fn find(&self, root: Entity, path: &str) -> Option<Entity> {
        self.twin(self.world.find(*self.instances.get(&root)?, path)?)
    }

    /// The entity whose `BakedScene` brought a baked one.
    pub(crate) fn root_of(&self, baked: ours::Entity) -> Option<Entity> {
        let scene = self.world.scene_of(baked)?;
        self.instances.iter().find(|(_, own)| **own == scene).map(|(root, _)| *root)
    }

    pub(crate) fn twin(&self, baked: ours::Entity) -> Option<Entity> {
        self.twins.get(baked).entity
    }

    /// Parts a baked entity from its twin, and returns that.
    pub(crate) fn forget(&mut self, baked: ours::Entity) -> Option<Entity> {
        std::mem::take(self.twins.0.get_mut(baked.index() as usize)?).entity
    }

    /// A baked component, unless it is switched off.
    pub(crate) fn get<T: ours::Component + Clone>(&self, baked: ours::Entity) -> Option<T> {
        if_switched_on(&self.world, baked)
    }
}

pub(crate) fn if_switched_on<T: ours::Component + Clone>(world: &ours::World, entity: ours::Entity) -> Option<T> {
    let value = world.get::<T>(entity).ok()?;
    // Only an enableable type may be asked directly.
    let is_off = |view: ours::reflect::ComponentView<'_>| !view.is_enabled() && view.name() == T::SPEC.name;
    (!T::SPEC.enableable || !world.components(entity).ok()?.any(is_off)).then(|| value.clone())
}

/// Inactive entities have twins too.
pub(crate) type Hidden = ours::query::Include<ours::Disabled>;

/// The twin that a reference leads to, made now if need be. A template's only stands for it.
pub(crate) fn twin_of(bevy: &mut World, baked: ours::Entity) -> Option<Entity> {
    let scenes = bevy.resource::<Baked>();
    let world = &scenes.world;
    let is_alive = world.is_alive(baked);
    let section_of = |entity| world.scene_of(entity).zip(world.section_of(entity));
    // One that is not alive may be in a section that has yet to come.
    if !is_alive && (baked.is_null() || section_of(baked).is_none()) {
        return None;
    }
    let is_afar = !is_alive || !scenes.holders.is_empty() && section_of(baked) != scenes.arriving_section;
    let twin = match scenes.twin(baked) {
        Some(twin) => twin,
        None if world.has::<ours::Prefab>(baked) => bevy.spawn(TemplateRoot(baked)).id(),
        None => bevy.spawn_empty().id(),
    };
    let slot = bevy.resource_mut::<Baked>().into_inner().twins.slot(baked);
    slot.entity = Some(twin);
    slot.is_wanted_afar |= is_afar;
    Some(twin)
}
