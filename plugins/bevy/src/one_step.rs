//! Giving a twin its place and its plain components at once. Each later insertion moves it to another table, which costs about as
//! much as spawning it.
//!
//! A hook or an observer expects an entity's relatives to be as far along as itself, so a component that has one comes later.

use bevy_ecs::bundle::BundleScratch;
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::lifecycle::{ADD, INSERT};
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipHookMode;
use bevy_transform::prelude::*;
use subscene_runtime as ours;

use crate::baked::{Baked, Hidden};
use crate::kit::{Kit, Registered};
use crate::mirror::{Mirror, Pair};
use crate::place::{Placer, place_one};
use crate::spawn::Site;

/// One component's values for a block of entities.
pub(crate) trait Column {
    fn give(&mut self, row: usize, kit: &mut Kit<'_>);
}

struct Values<C> {
    registered: Registered<C>,
    /// Empty if no entity has it.
    rows: Vec<Option<C>>,
}

impl<C: Component> Column for Values<C> {
    fn give(&mut self, row: usize, kit: &mut Kit<'_>) {
        if let Some(value) = self.rows.get_mut(row).and_then(Option::take) {
            kit.push(&self.registered, value);
        }
    }
}

type ReadColumn = fn(&mut World, &[Pair]) -> Option<Box<dyn Column>>;

/// How a component is read for the one step.
#[derive(Clone, Copy)]
pub(crate) struct Early {
    pub id: ComponentId,
    pub read: ReadColumn,
    /// The game has asked for it to come early, whatever observes it.
    pub is_bundled: bool,
}

/// `None` if none of these entities has an `S`.
pub(crate) fn column<S: ours::Component + Clone, C: Component>(
    bevy: &mut World,
    pairs: &[Pair],
    wrap: impl Fn(S) -> C,
) -> Option<Box<dyn Column>> {
    let registered = Registered::new(bevy);
    let query = bevy.resource::<Baked>().world.read_filtered::<&S, Hidden>().ok().filter(|query| !query.is_empty())?;
    let rows: Vec<_> = pairs.iter().map(|(baked, _)| query.get(*baked).ok().cloned().map(&wrap)).collect();
    rows.iter().any(Option::is_some).then(|| Box::new(Values { registered, rows }) as _)
}

/// Whether any code runs when it arrives, or when something that it requires does.
fn is_watched(bevy: &World, id: ComponentId) -> bool {
    let watches = |id: ComponentId| {
        let mut observers = [ADD, INSERT].into_iter().filter_map(|event| bevy.observers().try_get_observers(event));
        let mut hooks = bevy.components().get_info(id).map(|info| info.hooks().clone()).unwrap_or_default();
        // Hooks cannot be read, but setting one fails if it is there.
        hooks.try_on_add(|_, _| ()).is_none()
            || hooks.try_on_insert(|_, _| ()).is_none()
            || observers.any(|observers| observers.component_observers().contains_key(&id))
    };
    let required = bevy.components().get_info(id).into_iter().flat_map(|info| info.required_components().iter_ids());
    required.chain([id]).any(watches)
}

/// Parents come before their children in `pairs`. Returns the mirrors that are still to be run.
pub(crate) fn furnish<'m>(bevy: &mut World, pairs: &[Pair], mirrors: &'m [Mirror], site: Site) -> Vec<&'m Mirror> {
    let mut columns = Vec::from_iter(column(bevy, pairs, |_: ours::Disabled| Disabled));
    let mut later = Vec::new();
    for mirror in mirrors {
        // An observer of a component can rely on the `Name`, which comes after this step.
        match mirror.early.filter(|early| early.is_bundled && !site.has_names || !is_watched(bevy, early.id)) {
            Some(early) => columns.extend((early.read)(bevy, pairs)),
            None => later.push(mirror),
        }
    }
    let mut places = Vec::with_capacity(pairs.len());
    let mut unusual = Vec::new();
    if let Some(placer) = Placer::new(bevy, site.root) {
        for (baked, _) in pairs {
            let usual = placer.usual(*baked);
            if usual.is_none() {
                unusual.push(placer.target(*baked));
            }
            places.push(usual);
        }
    }
    let mut unusual = unusual.into_iter();

    let of_transform = Registered::<Transform>::new(bevy);
    let of_global = Registered::<GlobalTransform>::new(bevy);
    let of_parent = Registered::<ChildOf>::new(bevy);
    let mut children = Vec::with_capacity(pairs.len());
    let mut scratch = BundleScratch::default();
    for (row, (pair, usual)) in pairs.iter().zip(places).enumerate() {
        if usual.is_none()
            && let Some(target) = unusual.next().flatten()
        {
            place_one(bevy, pair.1, target);
        }
        let Some(mut kit) = Kit::new(&mut scratch, bevy, pair.1) else { continue };
        // The game may have given a parent to a twin that was still empty, and only the hooks take it off that one's list.
        let needs_hooks = kit.has_parent();
        if let Some((transform, global, parent)) = usual {
            kit.push(&of_transform, transform);
            kit.push(&of_global, global);
            children.extend((!needs_hooks).then_some((parent.parent(), pair.1)));
            kit.push(&of_parent, parent);
        }
        for column in &mut columns {
            column.give(row, &mut kit);
        }
        kit.insert(if needs_hooks { RelationshipHookMode::Run } else { RelationshipHookMode::Skip });
    }
    list_children(bevy, children);
    later
}

/// Does what `ChildOf`'s hook would have, for a run of siblings at a time rather than with a command for each.
fn list_children(bevy: &mut World, mut all: Vec<(Entity, Entity)>) {
    // An observer may have despawned or moved any of them.
    all.retain(|(parent, child)| bevy.get::<ChildOf>(*child).is_some_and(|own| own.parent() == *parent));
    for siblings in all.chunk_by(|a, b| a.0 == b.0) {
        let children = siblings.iter().map(|(_, child)| *child);
        let Ok(mut parent) = bevy.get_entity_mut(siblings[0].0) else {
            children.for_each(|orphan| _ = bevy.try_despawn(orphan));
            continue;
        };
        match parent.get_mut::<Children>() {
            Some(mut listed) => listed.collection_mut_risky().extend(children),
            None => _ = parent.insert(Children::from_collection_risky(children.collect())),
        }
    }
}
