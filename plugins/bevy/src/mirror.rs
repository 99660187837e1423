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
use crate::bundles::BakedBundle;
use crate::one_step::{Early, column};

/// A baked entity, and its twin.
pub(crate) type Pair = (ours::Entity, Entity);

#[derive(Clone)]
pub(crate) struct Mirror {
    /// Its Bevy component, or what stands for its conversion.
    pub makes: TypeId,
    /// The baked components that it reads.
    pub names: Vec<&'static str>,
    pub spawn: fn(&mut World, &[Pair]),
    /// Called for each edit to one of those.
    pub edit: fn(&mut World, Pair, &Edit),
    /// Set if it makes what an ordinary component may have replaced. It makes that anew.
    pub again: Option<fn(&mut World, Pair)>,
    /// Set if it can be given with the twin's place, instead of by `spawn`.
    pub early: Option<Early>,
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

    /// Registers each type of a tuple, and has them inserted together with the entity's place, even if hooks or observers watch them.
    /// Those that nothing watches always are. It does no more than register them if one holds a [`Link`].
    fn register_baked_bundle<B: BakedBundle>(&mut self) -> &mut Self;
}

impl RegisterBaked for App {
    fn register_baked<T: Component + ours::Component + Clone>(&mut self) -> &mut Self {
        add_copied::<T>(self)
    }

    fn register_baked_buffer<T: BufferElement>(&mut self) -> &mut Self {
        add_copied::<BakedBuffer<T>>(self)
    }

    fn register_baked_bundle<B: BakedBundle>(&mut self) -> &mut Self {
        for member in B::register(self).unwrap_or_default() {
            if let Some(early) = find(self, member).and_then(|mirror| mirror.early.as_mut()) {
                early.is_bundled = true;
            }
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
            again: None,
            early: None,
        }),
        Err(error) => log::error!("`{}` will not be loaded: {error}", T::SPEC.name),
    }
    app
}

fn find(app: &mut App, makes: TypeId) -> Option<&mut Mirror> {
    let mirrors = &mut app.world_mut().get_resource_mut::<Baked>()?.into_inner().mirrors;
    Arc::make_mut(mirrors).iter_mut().find(|mirror| mirror.makes == makes)
}

pub(crate) fn set_again<Makes: 'static>(app: &mut App, again: fn(&mut World, Pair)) -> &mut App {
    if let Some(mirror) = find(app, TypeId::of::<Makes>()) {
        mirror.again = Some(again);
    }
    app
}

fn add_copied<C: Copied>(app: &mut App) -> &mut App {
    add::<C::Source, C>(app, &[], spawn_copies::<C>, edit_copy::<C>);
    let has_links = <C::Source as ours::Component>::layout().is_some_and(|layout| layout.has_entities());
    let id = app.world_mut().register_component::<C>();
    if let Some(mirror) = find(app, TypeId::of::<C>()).filter(|_| !has_links) {
        mirror.early.get_or_insert(Early { id, read: |bevy, pairs| column(bevy, pairs, C::wrap), is_bundled: false });
    }
    app
}

/// Runs conversions again, without letting them replace the ordinary components that the scene gives the twin.
pub(crate) fn keeping_what_is_written(bevy: &mut World, _pair: Pair, convert: impl FnOnce(&mut World)) {
    #[cfg(feature = "reflect")]
    let kept = crate::reflect::Kept::of(bevy, _pair);
    convert(bevy);
    #[cfg(feature = "reflect")]
    kept.restore(bevy, None);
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
