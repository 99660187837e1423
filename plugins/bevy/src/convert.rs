//! [`Convert`]: making Bevy's components from baked ones that are not the same type.

use std::any::TypeId;

use bevy_app::App;
use bevy_ecs::bundle::NoBundleEffect;
use bevy_ecs::prelude::*;
use subscene_runtime as ours;

use crate::baked::{Baked, if_switched_on, twin_of};
use crate::mirror::{self, Pair};

/// Makes a Bevy bundle from a baked component, when its entity is spawned and after each live edit of what it reads.
///
/// The plugin's own lights, colliders and bodies are made in this way. Give it to [`ConvertBaked::convert_baked`].
pub trait Convert: 'static {
    /// An entity that lacks this, or has it switched off, is not converted. Give its entity fields the type
    /// `subscene_runtime::Entity`, and pass them to [`Converter::twin_of`].
    type Source: ours::Component + Clone;
    /// It is removed again if, after an edit, there is none.
    type Bundle: Bundle<Effect: NoBundleEffect>;
    /// The names of the other components that it reads, each a `T::SPEC.name`.
    const ALSO: &[&str] = &[];

    /// `None` adds nothing.
    fn convert(source: Self::Source, converter: &mut Converter<'_>) -> Option<Self::Bundle>;
}

/// Adds conversions.
pub trait ConvertBaked {
    /// Conversions run in the order in which they were added, so one that follows the plugin can replace what that made.
    fn convert_baked<C: Convert>(&mut self) -> &mut Self;
}

/// One baked entity and its twin, during a [`Convert`].
pub struct Converter<'w> {
    bevy: &'w mut World,
    pair: Pair,
    conversion: TypeId,
    /// Finds the world that the source is in.
    world_of: fn(&World) -> &ours::World,
}

/// The children that conversions have made for a twin.
#[derive(Component, Default)]
struct Parts(Vec<(TypeId, Entity)>);

impl<'w> Converter<'w> {
    pub(crate) fn new<C: 'static>(bevy: &'w mut World, pair: Pair, world_of: fn(&World) -> &ours::World) -> Self {
        Self { bevy, pair, conversion: TypeId::of::<C>(), world_of }
    }

    pub(crate) fn of_baked<C: 'static>(bevy: &'w mut World, pair: Pair) -> Self {
        Self::new::<C>(bevy, pair, |bevy| &bevy.resource::<Baked>().world)
    }

    pub(crate) fn source_world(&self) -> &ours::World {
        (self.world_of)(self.bevy)
    }

    /// The baked entity.
    pub(crate) fn source(&self) -> ours::Entity {
        self.pair.0
    }

    /// The Bevy entity that the bundle is for. It has its `Transform` and its parent already, if it was baked with a place.
    pub fn entity(&self) -> Entity {
        self.pair.1
    }

    /// Another of the baked entity's components, unless it is switched off.
    pub fn get<T: ours::Component + Clone>(&self) -> Option<T> {
        if_switched_on(self.source_world(), self.source())
    }

    /// Reads a blob in place.
    pub fn blob<T: ours::Blob>(&self, blob: ours::BlobRef<T>) -> Option<T::View<'_>> {
        self.source_world().blob(blob)
    }

    /// The Bevy entity that a reference leads to, which may still be empty. `None` if it is null.
    pub fn twin_of(&mut self, baked: ours::Entity) -> Option<Entity> {
        twin_of(self.bevy, baked)
    }

    /// Bevy's world, for assets and other resources.
    pub fn world(&mut self) -> &mut World {
        self.bevy
    }

    /// Spawns a child of the entity, which is despawned before this conversion runs again.
    pub fn spawn_part(&mut self, bundle: impl Bundle) -> Entity {
        let twin = self.entity();
        let part = self.bevy.spawn((ChildOf(twin), bundle)).id();
        if let Ok(mut twin) = self.bevy.get_entity_mut(twin) {
            twin.entry::<Parts>().or_default().into_mut().0.push((self.conversion, part));
        }
        part
    }

    fn despawn_parts(&mut self) {
        let Some(mut parts) = self.bevy.get_mut::<Parts>(self.pair.1) else { return };
        let own: Vec<_> = parts.0.extract_if(.., |(conversion, _)| *conversion == self.conversion).collect();
        for (_, part) in own {
            _ = self.bevy.try_despawn(part);
        }
    }

    /// Makes the twin's bundle anew, and returns whether it has one. It is removed only if it was made before.
    pub(crate) fn redo<C: Convert>(mut self, was_converted: bool) -> bool {
        self.despawn_parts();
        let bundle = self.get::<C::Source>().and_then(|source| C::convert(source, &mut self));
        let is_converted = bundle.is_some();
        match bundle {
            Some(bundle) => mirror::insert(self.bevy, vec![(self.pair.1, bundle)]),
            None if was_converted => mirror::remove::<C::Bundle>(self.bevy, self.pair.1),
            None => {}
        }
        is_converted
    }
}

fn spawn<C: Convert>(bevy: &mut World, pairs: &[Pair]) {
    let mut bundles = Vec::new();
    for (pair, source) in mirror::sources(bevy, pairs, |pair, source| (pair, source)) {
        if bevy.get_entity(pair.1).is_ok() {
            let bundle = C::convert(source, &mut Converter::of_baked::<C>(bevy, pair));
            note::<C>(bevy, pair, bundle.is_some());
            bundles.extend(bundle.map(|bundle| (pair.1, bundle)));
        }
    }
    mirror::insert(bevy, bundles);
}

fn note<C: Convert>(bevy: &mut World, (entity, _): Pair, is_converted: bool) {
    let baked = bevy.resource_mut::<Baked>().into_inner();
    if baked.follows_edits && is_converted {
        baked.converted.insert((entity, TypeId::of::<C>()));
    } else if baked.follows_edits {
        baked.converted.remove(&(entity, TypeId::of::<C>()));
    }
}

pub(crate) fn convert_again<C: Convert>(bevy: &mut World, pair: Pair) {
    if bevy.get_entity(pair.1).is_ok() {
        let was_converted = bevy.resource::<Baked>().converted.contains(&(pair.0, TypeId::of::<C>()));
        let is_converted = Converter::of_baked::<C>(bevy, pair).redo::<C>(was_converted);
        note::<C>(bevy, pair, is_converted);
    }
}

impl ConvertBaked for App {
    fn convert_baked<C: Convert>(&mut self) -> &mut Self {
        let edit = |bevy: &mut World, pair, _: &_| convert_again::<C>(bevy, pair);
        mirror::add::<C::Source, Conversion<C>>(self, C::ALSO, spawn::<C>, edit);
        mirror::set_again::<Conversion<C>>(self, convert_again::<C>)
    }
}

/// Tells a type's conversion from its being copied, should it have both.
struct Conversion<C>(std::marker::PhantomData<C>);
