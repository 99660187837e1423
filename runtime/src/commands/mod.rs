//! Structural changes that are recorded now and made later, when nothing borrows the world.

mod parallel;

use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use subscene_schema::{Buffer, BufferElement, Bundle, Component, Entity};

pub use parallel::ParallelWriter;

use crate::components::InstanceOf;
use crate::error::Error;
use crate::query::QueryFilter;
use crate::storage::{find_placeholder, visit_entities};
use crate::world::World;

/// A list of changes to a world, each like the [`World`] method of the same name. In a system, ask for
/// [`Commands`](crate::system::Commands).
///
/// `spawn` and `instantiate` return a *placeholder*. It stands for the new entity in this buffer's commands, and in the
/// component values that they carry. A command for an entity that has died by playback is skipped.
///
/// In a managed component, playback replaces a placeholder in each field that is [`HoldsEntities`](crate::HoldsEntities). One
/// in any other type makes the command fail, if that type is `Debug`. If it is not, the first use of the handle fails.
///
/// ```
/// # use subscene_runtime::prelude::*;
/// let (mut world, mut commands) = (World::new(), CommandBuffer::new());
/// let tank = commands.spawn(LocalTransform::IDENTITY);
/// commands.spawn(Parent { entity: tank });
/// commands.play(&mut world)?;
///
/// let tank = world.read::<&Parent>()?.single()?.entity;
/// assert!(world.has::<LocalTransform>(tank));
/// # Ok::<(), subscene_runtime::Error>(())
/// ```
#[derive(Default)]
pub struct CommandBuffer {
    commands: Vec<(Target, Box<dyn Action>)>,
}

#[derive(Clone, Copy)]
enum Target {
    /// The placeholder that the command brings to life.
    New(Entity),
    Existing(Entity),
    World,
}

/// From placeholders to the handles reserved for them.
type Handles = HashMap<Entity, Entity>;

trait Action: Send + Sync {
    fn apply(self: Box<Self>, world: &mut World, target: Entity, handles: &Handles) -> Result<(), Error>;
    fn try_clone(&self) -> Result<Box<dyn Action>, Error>;
}

type Apply<B> = fn(&mut World, Entity, B) -> Result<(), Error>;

struct Call<B>(B, Apply<B>);

impl<B: Bundle> Action for Call<B> {
    fn apply(self: Box<Self>, world: &mut World, target: Entity, handles: &Handles) -> Result<(), Error> {
        let Self(mut bundle, apply) = *self;
        let mut resolved = Ok(());
        visit_entities(&mut bundle, &mut |entity| match resolve(*entity, handles) {
            Ok(handle) => *entity = handle,
            Err(error) => resolved = Err(error),
        });
        resolved?;
        if !handles.is_empty()
            && let Some((component, field)) = find_placeholder(&mut bundle)
        {
            return Err(Error::UnreachablePlaceholder { component, field });
        }
        apply(world, target, bundle)
    }

    fn try_clone(&self) -> Result<Box<dyn Action>, Error> {
        Ok(Box::new(Self(self.0.try_clone().map_err(|name| Error::NotCloneable(name.into()))?, self.1)))
    }
}

fn resolve(entity: Entity, handles: &Handles) -> Result<Entity, Error> {
    if entity.is_placeholder() { handles.get(&entity).copied().ok_or(Error::ForeignPlaceholder) } else { Ok(entity) }
}

/// Unique in the process, so that one from another buffer is always noticed.
fn placeholder() -> Entity {
    static NEXT: AtomicU64 = AtomicU64::new(Entity::new(0, Entity::MAX_VERSION + 1).to_bits());
    Entity::from_bits(NEXT.fetch_add(1, Ordering::Relaxed))
}

impl CommandBuffer {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether nothing is recorded.
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    fn push<B: Bundle>(&mut self, target: Target, bundle: B, apply: Apply<B>) {
        self.commands.push((target, Box::new(Call(bundle, apply))));
    }

    fn create<B: Bundle>(&mut self, bundle: B, apply: Apply<B>) -> Entity {
        let entity = placeholder();
        self.push(Target::New(entity), bundle, apply);
        entity
    }

    /// Creates an entity, and returns its placeholder.
    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.create(bundle, |world, entity, bundle| world.storage.add(entity, bundle, true))
    }

    /// Copies an entity and its group, and returns the placeholder of the copy's root.
    pub fn instantiate(&mut self, template: Entity) -> Entity {
        self.create(InstanceOf { template }, |world, entity, of| {
            world.instantiate_as(of.template, 1, Some(entity)).map(drop)
        })
    }

    /// Adds components, replacing those that the entity has.
    pub fn add(&mut self, entity: Entity, bundle: impl Bundle) {
        self.push(Target::Existing(entity), bundle, World::add);
    }

    /// Replaces a component that the entity must have by then.
    pub fn set<T: Component>(&mut self, entity: Entity, value: T) {
        self.push(Target::Existing(entity), value, World::set);
    }

    /// Appends to a buffer that the entity must have by then.
    pub fn append<T: BufferElement>(&mut self, entity: Entity, elements: impl IntoIterator<Item = T>) {
        self.push(Target::Existing(entity), Buffer::from_iter(elements), |world, entity, elements| {
            world.get_mut::<Buffer<T>>(entity).map(|buffer| buffer.extend_from_slice(&elements))
        });
    }

    /// Removes whichever of these components the entity has.
    pub fn remove<B: Bundle>(&mut self, entity: Entity) {
        self.push(Target::Existing(entity), (), |world, entity, ()| world.remove::<B>(entity));
    }

    /// Destroys an entity and its group.
    pub fn destroy(&mut self, entity: Entity) {
        self.push(Target::Existing(entity), (), |world, entity, ()| world.destroy(entity));
    }

    /// Switches an enableable component.
    pub fn set_enabled<T: Component>(&mut self, entity: Entity, enabled: bool) {
        let on: Apply<()> = |world, entity, ()| world.set_enabled::<T>(entity, true);
        let off: Apply<()> = |world, entity, ()| world.set_enabled::<T>(entity, false);
        self.push(Target::Existing(entity), (), if enabled { on } else { off });
    }

    /// Removes or adds [`Disabled`](crate::Disabled) on an entity and its group.
    pub fn set_active(&mut self, entity: Entity, active: bool) {
        let on: Apply<()> = |world, entity, ()| world.set_active(entity, true);
        let off: Apply<()> = |world, entity, ()| world.set_active(entity, false);
        self.push(Target::Existing(entity), (), if active { on } else { off });
    }

    /// Adds a clone of `bundle` to every entity that passes `F` at playback.
    pub fn add_to_all<F: QueryFilter>(&mut self, bundle: impl Bundle + Clone) {
        self.push(Target::World, bundle, |world, _, bundle| world.add_to_all::<F>(bundle));
    }

    /// Removes `B` from every entity that passes `F` at playback.
    pub fn remove_from_all<F: QueryFilter, B: Bundle>(&mut self) {
        self.push(Target::World, (), |world, _, ()| world.remove_from_all::<F, B>());
    }

    /// Destroys every entity that passes `F` at playback.
    pub fn destroy_all<F: QueryFilter>(&mut self) {
        self.push(Target::World, (), |world, _, ()| world.destroy_all::<F>());
    }

    /// Carries out the commands in order, and empties the buffer. One that fails does not stop the rest; the first error
    /// is returned.
    pub fn play(&mut self, world: &mut World) -> Result<(), Error> {
        // Every handle is reserved first, so that a value can refer to an entity that is made after it.
        let mut handles = Handles::default();
        for (target, _) in &self.commands {
            if let Target::New(placeholder) = target {
                handles.insert(*placeholder, world.reserve_entity());
            }
        }
        let mut outcome = Ok(());
        for (target, action) in self.commands.drain(..) {
            outcome = outcome.and(play_one(world, target, action, &handles));
        }
        outcome
    }

    /// Carries out the commands and keeps them. Each time, the placeholders stand for new entities.
    pub fn replay(&self, world: &mut World) -> Result<(), Error> {
        let copies = self.commands.iter().map(|(target, action)| Ok((*target, action.try_clone()?)));
        Self { commands: copies.collect::<Result<_, Error>>()? }.play(world)
    }
}

fn play_one(world: &mut World, target: Target, action: Box<dyn Action>, handles: &Handles) -> Result<(), Error> {
    match target {
        Target::World => action.apply(world, Entity::NULL, handles),
        Target::New(placeholder) => {
            let entity = handles[&placeholder];
            action.apply(world, entity, handles).inspect_err(|_| world.storage.cancel_reservation(entity))
        }
        Target::Existing(entity) => match action.apply(world, resolve(entity, handles)?, handles) {
            // It was sorted before the command that makes its entity.
            Err(Error::NotAlive(unborn))
                if handles.get(&entity) == Some(&unborn) && world.storage.is_vacant(unborn) =>
            {
                Err(Error::NotAlive(unborn))
            }
            // Its entity has died since it was recorded.
            Err(Error::NotAlive(dead) | Error::MissingComponent(dead, _))
                if !dead.is_null() && !world.is_alive(dead) =>
            {
                Ok(())
            }
            other => other,
        },
    }
}

impl std::fmt::Debug for CommandBuffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CommandBuffer").field("len", &self.commands.len()).finish_non_exhaustive()
    }
}
