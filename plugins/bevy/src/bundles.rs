//! Spawning a twin with its place and several components at once. Each later insertion moves it to another table, which
//! costs about as much as spawning it.

use std::any::TypeId;

use bevy_app::App;
use bevy_ecs::bundle::NoBundleEffect;
use bevy_ecs::prelude::*;
use subscene_runtime as ours;

use crate::baked::Baked;
use crate::mirror::{Pair, RegisterBaked};
use crate::place::Placer;

/// A tuple of up to eight types that [`RegisterBaked::register_baked`] would take.
pub trait BakedBundle: Members {}

impl<B: Members> BakedBundle for B {}

/// It is not exported, which seals [`BakedBundle`].
pub trait Members: Bundle<Effect: NoBundleEffect> + Sized {
    /// Registers each, and returns their types, unless one has references: those need every twin to exist first.
    fn register(app: &mut App) -> Option<Vec<TypeId>>;

    /// Gives each entity's values, if it has them all. It is itself `None` if none has.
    fn reader(world: &ours::World) -> Option<impl Fn(ours::Entity) -> Option<Self>>;
}

impl Members for () {
    fn register(_: &mut App) -> Option<Vec<TypeId>> {
        None
    }

    fn reader(_: &ours::World) -> Option<impl Fn(ours::Entity) -> Option<Self>> {
        Some(|_| Some(()))
    }
}

macro_rules! members {
    () => {};
    ($first:ident $($rest:ident)*) => {
        members!(@each $first $($rest)*);
        members!($($rest)*);
    };
    (@each $($T:ident)*) => {
        impl<$($T: Component + ours::Component + Clone),*> Members for ($($T,)*) {
            fn register(app: &mut App) -> Option<Vec<TypeId>> {
                $(app.register_baked::<$T>();)*
                let has_links = [$($T::layout()),*].into_iter().flatten().any(|layout| layout.has_entities());
                (!has_links).then(|| vec![$(TypeId::of::<$T>()),*])
            }

            #[allow(non_snake_case)]
            fn reader(world: &ours::World) -> Option<impl Fn(ours::Entity) -> Option<Self>> {
                // It passes over inactive entities, which must be `Disabled` before their components arrive.
                let query = world.read::<($(&$T,)*)>().ok().filter(|query| !query.is_empty())?;
                Some(move |entity| query.get(entity).ok().map(|($($T,)*)| ($($T.clone(),)*)))
            }
        }
    };
}
members!(A B C D E F G H);

/// One way to spawn twins whole.
#[derive(Clone)]
pub(crate) struct Spawner {
    pub members: Vec<TypeId>,
    /// Takes the entities that it can spawn out of the list.
    pub spawn: fn(&mut World, &mut Vec<ours::Entity>, Option<Entity>) -> Vec<Pair>,
}

impl Spawner {
    pub fn of<B: Members>(members: Vec<TypeId>) -> Self {
        Self { members, spawn: spawn_placed::<B> }
    }
}

fn spawn_placed<B: Members>(bevy: &mut World, waiting: &mut Vec<ours::Entity>, root: Option<Entity>) -> Vec<Pair> {
    let mut taken = Vec::with_capacity(waiting.len());
    let mut bundles = Vec::with_capacity(waiting.len());
    if let Some((read, placer)) = B::reader(&bevy.resource::<Baked>().world).zip(Placer::new(bevy, root)) {
        waiting.retain(|&entity| {
            let Some(values) = read(entity) else { return true };
            let Some(place) = placer.usual(entity) else { return true };
            taken.push(entity);
            bundles.push((values, place));
            false
        });
    }
    spawn_twins(bevy, taken, bundles)
}

pub(crate) fn spawn_twins<B>(bevy: &mut World, entities: Vec<ours::Entity>, bundles: Vec<B>) -> Vec<Pair>
where
    B: Bundle<Effect: NoBundleEffect>,
{
    if entities.is_empty() {
        return Vec::new();
    }
    let pairs: Vec<_> = entities.into_iter().zip(bevy.spawn_batch(bundles)).collect();
    let twins = &mut bevy.resource_mut::<Baked>().into_inner().twins;
    for (entity, twin) in pairs.iter() {
        twins.slot(*entity).entity = Some(*twin);
    }
    bevy.flush();
    pairs
}
