//! [`BakedBundle`]: components that an observer is to find together.

use std::any::TypeId;

use bevy_app::App;
use bevy_ecs::bundle::NoBundleEffect;
use bevy_ecs::prelude::*;
use subscene_runtime as ours;

use crate::mirror::RegisterBaked;

/// A tuple of up to eight types that [`RegisterBaked::register_baked`] would take.
pub trait BakedBundle: Members {}

impl<B: Members> BakedBundle for B {}

/// It is not exported, which seals [`BakedBundle`].
pub trait Members: Bundle<Effect: NoBundleEffect> + Sized {
    /// Registers each, and returns their types, unless one has references: those need every twin to exist first.
    fn register(app: &mut App) -> Option<Vec<TypeId>>;

    /// Gives each active entity's values, if it has them all. It is itself `None` if none has. The plugin does not call it, but a
    /// program written for release 0.1 can, through the bound.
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
                let query = world.read::<($(&$T,)*)>().ok().filter(|query| !query.is_empty())?;
                Some(move |entity| query.get(entity).ok().map(|($($T,)*)| ($($T.clone(),)*)))
            }
        }
    };
}
members!(A B C D E F G H);
