//! Structural changes that are recorded now and made later, when nothing borrows the world.

mod action;
mod parallel;
mod placeholders;
mod queue;

use std::sync::Mutex;

use subscene_schema::{Buffer, BufferElement, Bundle, Component, Entity};

use action::{Apply, Call, Closure, Everything, New, Target};
pub use parallel::ParallelWriter;
use placeholders::Placeholders;
use queue::Queue;

use crate::components::InstanceOf;
use crate::error::Error;
use crate::query::QueryFilter;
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
    queue: Queue,
    placeholders: Placeholders,
}

impl CommandBuffer {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether nothing is recorded.
    pub fn is_empty(&self) -> bool {
        self.queue.len() == 0
    }

    #[inline]
    fn push<B: Bundle>(&mut self, target: impl Target, bundle: B, apply: impl Apply<B>) {
        self.queue.push(Call { target, bundle: Some(bundle), apply });
    }

    #[inline]
    fn create<B: Bundle>(&mut self, bundle: B, apply: impl Apply<B>) -> Entity {
        self.push(New, bundle, apply);
        self.placeholders.add()
    }

    /// Creates an entity, and returns its placeholder.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let mut commands = CommandBuffer::new();
    /// let troll = commands.spawn(Health(30.0));
    /// commands.spawn(Parent { entity: troll });
    /// commands.play(&mut world)?;
    /// assert_eq!(world.len(), 2);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.create(bundle, |world, entity, bundle| world.storage.add(entity, bundle, true))
    }

    /// Copies an entity and its group, and returns the placeholder of the copy's root.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let mut commands = CommandBuffer::new();
    /// let template = world.spawn((Prefab, Health(9.0)))?;
    /// let copy = commands.instantiate(template);
    /// commands.set(copy, Health(1.0));
    /// commands.play(&mut world)?;
    /// assert_eq!(world.read::<&Health>()?.single()?.0, 1.0);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn instantiate(&mut self, template: Entity) -> Entity {
        self.create(InstanceOf { template }, |world, entity, of| {
            world.instantiate_as(of.template, Some(entity)).map(drop)
        })
    }

    /// Instantiates `count` times, a chunk at a time.
    pub fn instantiate_batch(&mut self, template: Entity, count: usize) {
        self.push(Everything, InstanceOf { template }, move |world, _, of| {
            world.instantiate_batch(of.template, count).map(drop)
        });
    }

    /// Instantiates once for each bundle, and adds that to the copy's root.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let mut commands = CommandBuffer::new();
    /// let template = world.spawn((Prefab, Health(9.0)))?;
    /// commands.instantiate_each(template, [Vec3::X, Vec3::Z].map(LocalTransform::at));
    /// commands.play(&mut world)?;
    /// assert_eq!(world.read::<(&Health, &LocalTransform)>()?.count(), 2);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn instantiate_each(&mut self, template: Entity, bundles: impl IntoIterator<Item: Bundle>) {
        for bundle in bundles {
            self.create((InstanceOf { template }, bundle), |world, entity, (InstanceOf { template }, bundle)| {
                world.instantiate_as(template, Some(entity))?;
                world.add(entity, bundle)
            });
        }
    }

    /// Adds components, replacing those that the entity has.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy)] #[component(enableable)] struct Stunned;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// # let mut commands = CommandBuffer::new();
    /// commands.add(orc, Stunned);
    /// commands.play(&mut world)?;
    /// assert!(world.has::<Stunned>(orc));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn add(&mut self, entity: Entity, bundle: impl Bundle) {
        self.push(entity, bundle, World::add);
    }

    /// Replaces a component that the entity must have by then.
    pub fn set<T: Component>(&mut self, entity: Entity, value: T) {
        self.push(entity, value, World::set);
    }

    /// Appends to a buffer that the entity must have by then.
    pub fn append<T: BufferElement>(&mut self, entity: Entity, elements: impl IntoIterator<Item = T>) {
        self.push(entity, Buffer::from_iter(elements), |world, entity, elements| {
            world.get_mut::<Buffer<T>>(entity).map(|buffer| buffer.extend_from_slice(&elements))
        });
    }

    /// Removes whichever of these components the entity has.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// # let mut commands = CommandBuffer::new();
    /// commands.remove::<Health>(orc);
    /// commands.play(&mut world)?;
    /// assert!(!world.has::<Health>(orc));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn remove<B: Bundle>(&mut self, entity: Entity) {
        self.push(entity, (), |world, entity, ()| world.remove::<B>(entity));
    }

    /// Destroys an entity and its group.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// # let mut commands = CommandBuffer::new();
    /// for entity in world.read_filtered::<Entity, With<Health>>()? {
    ///     commands.destroy(entity);
    /// }
    /// commands.play(&mut world)?;
    /// assert!(!world.is_alive(orc));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn destroy(&mut self, entity: Entity) {
        self.push(entity, (), |world, entity, ()| world.destroy(entity));
    }

    /// Switches an enableable component.
    pub fn set_enabled<T: Component>(&mut self, entity: Entity, enabled: bool) {
        self.push(entity, (), move |world, entity, ()| world.set_enabled::<T>(entity, enabled));
    }

    /// Removes or adds [`Disabled`](crate::Disabled) on an entity and its group.
    pub fn set_active(&mut self, entity: Entity, active: bool) {
        self.push(entity, (), move |world, entity, ()| world.set_active(entity, active));
    }

    /// Adds a clone of `bundle` to every entity that passes `F` at playback.
    pub fn add_to_all<F: QueryFilter>(&mut self, bundle: impl Bundle + Clone) {
        self.push(Everything, bundle, |world, _, bundle| world.add_to_all::<F>(bundle));
    }

    /// Removes `B` from every entity that passes `F` at playback.
    pub fn remove_from_all<F: QueryFilter, B: Bundle>(&mut self) {
        self.push(Everything, (), |world, _, ()| world.remove_from_all::<F, B>());
    }

    /// Destroys every entity that passes `F` at playback.
    pub fn destroy_all<F: QueryFilter>(&mut self) {
        self.push(Everything, (), |world, _, ()| world.destroy_all::<F>());
    }

    /// Runs a function with the whole world, in its turn among the commands. Placeholders that it captures are not replaced: for one of
    /// those, use [`run_on`](Self::run_on).
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// # let mut commands = CommandBuffer::new();
    /// commands.run(|world| world.destroy_all::<With<Health>>());
    /// commands.play(&mut world)?;
    /// assert!(!world.is_alive(orc));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn run(&mut self, function: impl FnOnce(&mut World) -> Result<(), Error> + Send + 'static) {
        let function = Mutex::new(Some(|world: &mut World, _: Entity| function(world)));
        self.queue.push(Closure { target: Everything, function });
    }

    /// Runs a function on an entity, or on a placeholder's, unless that has died by then.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let mut commands = CommandBuffer::new();
    /// let troll = commands.spawn(Health(30.0));
    /// commands.run_on(troll, |world, troll| world.get_mut::<Health>(troll).map(|health| health.0 *= 2.0));
    /// commands.play(&mut world)?;
    /// assert_eq!(world.read::<&Health>()?.single()?.0, 60.0);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn run_on(
        &mut self,
        entity: Entity,
        function: impl FnOnce(&mut World, Entity) -> Result<(), Error> + Send + 'static,
    ) {
        self.queue.push(Closure { target: entity, function: Mutex::new(Some(function)) });
    }

    /// Carries out the commands in order, and empties the buffer. One that fails does not stop the rest; the first error
    /// is returned.
    pub fn play(&mut self, world: &mut World) -> Result<(), Error> {
        let mut first = None;
        self.play_reporting(world, &mut |error| _ = first.get_or_insert(error));
        first.map_or(Ok(()), Err)
    }

    /// The same, but every error goes to `report`.
    pub(crate) fn play_reporting(&mut self, world: &mut World, report: &mut dyn FnMut(Error)) {
        let mut handles = std::mem::take(&mut self.placeholders).reserve(world);
        self.queue.drain(|action| {
            if let Err(error) = action.play(world, &mut handles) {
                report(error);
            }
        });
    }

    /// Carries out the commands and keeps them. Each time, the placeholders stand for new entities.
    pub fn replay(&self, world: &mut World) -> Result<(), Error> {
        let mut copy = Self { queue: Queue::default(), placeholders: self.placeholders.clone() };
        for action in self.queue.iter() {
            action.clone_into_queue(&mut copy.queue)?;
        }
        copy.play(world)
    }

    /// Moves the other's commands to the end of this.
    fn take_over(&mut self, mut other: Self) {
        self.queue.append(&mut other.queue);
        self.placeholders.append(other.placeholders);
    }
}

impl std::fmt::Debug for CommandBuffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CommandBuffer").field("len", &self.queue.len()).finish_non_exhaustive()
    }
}
