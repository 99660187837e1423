//! How a baked component becomes a Bevy one, at spawning and at each edit.

use std::any::TypeId;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bevy_app::App;
use bevy_ecs::bundle::NoBundleEffect;
use bevy_ecs::prelude::*;
use subscene_runtime as ours;
use subscene_runtime::scene::{Edit, patched};
use subscene_runtime::schema::BufferElement;
use subscene_runtime::{Buffer, reflect};

use crate::Link;
use crate::baked::{Baked, Hidden, twin_of};
use crate::bundles::{BakedBundle, Spawner};

/// A baked entity, and its twin.
pub(crate) type Pair = (ours::Entity, Entity);

#[derive(Clone)]
pub(crate) struct Mirror {
    /// Its Bevy component, or its [`Derived`].
    pub makes: TypeId,
    /// The baked components that it reads.
    pub names: Vec<&'static str>,
    pub spawn: fn(&mut World, &[Pair]),
    /// Called for each edit to one of those.
    pub edit: fn(&mut World, Pair, &Edit),
}

/// A Bevy bundle that is made from baked components, and made again when any of them is edited.
pub(crate) trait Derived: 'static {
    /// An entity that lacks this has no bundle.
    type Source: ours::Component + Clone;
    type Bundle: Bundle<Effect: NoBundleEffect>;
    /// The names of what else it reads.
    const ALSO: &[&str] = &[];

    fn derive(bevy: &mut World, baked: ours::Entity, source: Self::Source) -> Option<Self::Bundle>;
}

/// A registered component: the same value, with its references mapped, which an edit changes field by field.
trait Copied: Component + Sized {
    type Source: ours::Component + Clone;

    fn wrap(source: Self::Source) -> Self;
    fn source(&self) -> &Self::Source;
}

/// A baked buffer of `T`, as a Bevy component.
#[derive(Component, Clone)]
pub struct BakedBuffer<T: BufferElement>(pub Buffer<T>);

impl<T: BufferElement> Deref for BakedBuffer<T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.0
    }
}

impl<T: BufferElement> DerefMut for BakedBuffer<T> {
    fn deref_mut(&mut self) -> &mut Buffer<T> {
        &mut self.0
    }
}

impl<T: BufferElement> Copied for BakedBuffer<T> {
    type Source = Buffer<T>;

    fn wrap(source: Buffer<T>) -> Self {
        Self(source)
    }

    fn source(&self) -> &Buffer<T> {
        &self.0
    }
}

impl<T: Component + ours::Component + Clone> Copied for T {
    type Source = T;

    fn wrap(source: T) -> T {
        source
    }

    fn source(&self) -> &T {
        self
    }
}

/// Says which baked components the game wants. The rest are listed once in the log.
pub trait RegisterBaked {
    /// Copies `T` to each entity that was baked with it switched on. Its entity fields should be [`Link`]s.
    fn register_baked<T: Component + ours::Component + Clone>(&mut self) -> &mut Self;

    /// The same for a buffer's element type, which arrives as a [`BakedBuffer`].
    fn register_baked_buffer<T: BufferElement>(&mut self) -> &mut Self;

    /// Registers each type of a tuple, and spawns the entities that have them all in one step, which is faster than adding
    /// one component after another. The largest bundle that fits an entity is used. One that holds a [`Link`] gains nothing.
    fn register_baked_bundle<B: BakedBundle>(&mut self) -> &mut Self;
}

impl RegisterBaked for App {
    fn register_baked<T: Component + ours::Component + Clone>(&mut self) -> &mut Self {
        add::<T, T>(self, &[], spawn_copies::<T>, edit_copy::<T>)
    }

    fn register_baked_buffer<T: BufferElement>(&mut self) -> &mut Self {
        add::<Buffer<T>, BakedBuffer<T>>(self, &[], spawn_copies::<BakedBuffer<T>>, edit_copy::<BakedBuffer<T>>)
    }

    fn register_baked_bundle<B: BakedBundle>(&mut self) -> &mut Self {
        if let Some(members) = B::register(self) {
            let spawners = Arc::make_mut(&mut self.world_mut().resource_mut::<Baked>().into_inner().spawners);
            spawners.push(Spawner::of::<B>(members));
            spawners.sort_by_key(|spawner| std::cmp::Reverse(spawner.members.len()));
        }
        self
    }
}

pub(crate) fn add<'a, T: ours::Component, Makes: 'static>(
    app: &'a mut App,
    also: &[&'static str],
    spawn: fn(&mut World, &[Pair]),
    edit: fn(&mut World, Pair, &Edit),
) -> &'a mut App {
    let mut baked = app.world_mut().get_resource_or_init::<Baked>();
    let makes = TypeId::of::<Makes>();
    match baked.world.register::<T>() {
        Ok(()) if baked.mirrors.iter().any(|mirror| mirror.makes == makes) => {}
        Ok(()) => Arc::make_mut(&mut baked.mirrors).push(Mirror {
            makes,
            names: [&[T::SPEC.name], also].concat(),
            spawn,
            edit,
        }),
        Err(error) => log::error!("`{}` will not be loaded: {error}", T::SPEC.name),
    }
    app
}

pub(crate) fn add_derived<D: Derived>(app: &mut App) {
    let spawn = |bevy: &mut World, pairs: &[Pair]| {
        let sources = sources(bevy, pairs, |pair, source| (pair, source)).into_iter();
        let bundles =
            sources.filter_map(|((baked, twin), source)| Some((twin, D::derive(bevy, baked, source)?))).collect();
        insert(bevy, bundles);
    };
    let edit = |bevy: &mut World, (baked, twin): Pair, edit: &Edit| {
        let source = bevy.resource::<Baked>().get::<D::Source>(baked);
        match source.and_then(|source| D::derive(bevy, baked, source)) {
            Some(bundle) => insert(bevy, vec![(twin, bundle)]),
            None if edit.before::<D::Source>().is_some() => remove::<D::Bundle>(bevy, twin),
            None => {}
        }
    };
    add::<D::Source, D>(app, D::ALSO, spawn, edit);
}

/// The game, or one of its observers, may have despawned any twin at any time.
pub(crate) fn insert<B: Bundle<Effect: NoBundleEffect>>(bevy: &mut World, bundles: Vec<(Entity, B)>) {
    _ = bevy.try_insert_batch(bundles);
    bevy.flush();
}

pub(crate) fn remove<B: Bundle>(bevy: &mut World, twin: Entity) {
    if let Ok(mut twin) = bevy.get_entity_mut(twin) {
        twin.remove::<B>();
    }
}

/// What `make` makes of each `T` that these entities have.
pub(crate) fn sources<T: ours::Component + Clone, R>(
    bevy: &World,
    pairs: &[Pair],
    make: impl Fn(Pair, T) -> R,
) -> Vec<R> {
    let Ok(query) = bevy.resource::<Baked>().world.read_filtered::<&T, Hidden>() else { return Vec::new() };
    if query.is_empty() {
        return Vec::new();
    }
    pairs.iter().filter_map(|pair| Some(make(*pair, query.get(pair.0).ok()?.clone()))).collect()
}

/// The same value, with each reference leading to a twin.
fn linked<T: ours::Component>(bevy: &mut World, value: T) -> T {
    let Some(layout) = T::layout().filter(|layout| layout.has_entities()) else { return value };
    let mut bytes = Vec::new();
    reflect::append_bytes(&value, &mut bytes);
    for element in bytes.chunks_mut(layout.size()) {
        layout.map_entities(element, |baked| twin_of(bevy, baked).map(Link::from).unwrap_or_default().0);
    }
    reflect::from_bytes(&bytes).unwrap_or(value)
}

fn spawn_copies<C: Copied>(bevy: &mut World, pairs: &[Pair]) {
    let values = sources::<C::Source, _>(bevy, pairs, |(_, twin), value| (twin, value));
    let values = values.into_iter().map(|(twin, value)| (twin, C::wrap(linked(bevy, value)))).collect();
    insert(bevy, values);
}

fn edit_copy<C: Copied>(bevy: &mut World, (_, twin): Pair, edit: &Edit) {
    let value = match [edit.before::<C::Source>(), edit.after()].map(|value| value.map(|value| linked(bevy, value))) {
        // What the game has removed stays removed.
        [Some(before), Some(after)] => {
            bevy.get::<C>(twin).and_then(|current| patched(&before, &after, current.source()).ok())
        }
        [Some(_), None] => return remove::<C>(bevy, twin),
        [None, added] => added,
    };
    insert(bevy, value.map(|value| (twin, C::wrap(value))).into_iter().collect());
}
