//! Giving baked entities their twins, a block at a time.

use std::iter::Peekable;
use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_platform::time::Instant;
use subscene_runtime as ours;
use subscene_runtime::scene::SceneInstance;
use subscene_runtime::transform::Parent;

use crate::baked::{Baked, Hidden};
use crate::mirror::{self, Pair};
use crate::one_step::furnish;

/// How many handles are spawned between looks at the clock. Few enough to stay in the cache while each component is added.
pub(crate) const BLOCK: usize = 1024;

/// Where a scene's entities go.
#[derive(Clone, Copy, Default)]
pub(crate) struct Site {
    /// The entity that has the `BakedScene`, or in a streamed scene, their section's. A template's copy has none.
    pub root: Option<Entity>,
    pub has_names: bool,
    /// Set in a streamed scene.
    pub section: Option<(SceneInstance, u32)>,
}

/// Spawns those of these entities that are not yet, with their ancestors, so that no child is ever seen without its parent.
/// Returns all that it has spawned.
pub(crate) fn spawn(bevy: &mut World, entities: impl IntoIterator<Item = ours::Entity>, site: Site) -> Vec<Pair> {
    let claimed = claim(&mut bevy.resource_mut::<Baked>(), entities, site);
    let pairs = pair_up(bevy, claimed);
    let baked = bevy.resource_mut::<Baked>().into_inner();
    let mirrors = baked.mirrors.clone();
    // An observer may spawn a template meanwhile.
    let outer_section = std::mem::replace(&mut baked.arriving_section, site.section);

    // Each step goes over the whole block, so that an observer finds an entity's relatives as far along as itself.
    let later = furnish(bevy, &pairs, &mirrors, site);
    name(bevy, &pairs, site);
    for mirror in later {
        (mirror.spawn)(bevy, &pairs);
    }
    #[cfg(feature = "reflect")]
    crate::reflect::spawn(bevy, &pairs);
    bevy.resource_mut::<Baked>().arriving_section = outer_section;
    pairs
}

/// Marks those that are yet to be spawned, and returns them, each after its parent.
fn claim(baked: &mut Baked, entities: impl IntoIterator<Item = ours::Entity>, site: Site) -> Vec<ours::Entity> {
    let mut claimed = Vec::with_capacity(BLOCK);
    // It passes over templates.
    let Ok(parents) = baked.world.read_filtered::<Option<&Parent>, Hidden>() else { return claimed };
    let is_here =
        |parent: &ours::Entity| site.section.is_none_or(|(_, here)| baked.world.section_of(*parent) == Some(here));
    for entity in entities {
        let start = claimed.len();
        let mut next = Some(entity);
        while let Some((entity, Ok(parent))) = next.map(|entity| (entity, parents.get(entity))) {
            if std::mem::replace(&mut baked.twins.slot(entity).is_spawned, true) {
                break;
            }
            claimed.push(entity);
            next = parent.map(|parent| parent.entity).filter(is_here);
        }
        claimed[start..].reverse();
    }
    claimed
}

/// Makes an empty twin for each that nothing has referred to yet.
fn pair_up(bevy: &mut World, entities: Vec<ours::Entity>) -> Vec<Pair> {
    let baked = bevy.resource::<Baked>();
    let lacking = entities.iter().filter(|entity| baked.twin(**entity).is_none()).count();
    let mut fresh = bevy.spawn_batch(std::iter::repeat_n((), lacking)).collect::<Vec<_>>().into_iter();
    let twins = &mut bevy.resource_mut::<Baked>().into_inner().twins;
    let mut pairs = Vec::with_capacity(entities.len());
    for entity in entities {
        let slot = twins.slot(entity);
        slot.entity = slot.entity.or_else(|| fresh.next());
        pairs.extend(slot.entity.map(|twin| (entity, twin)));
    }
    pairs
}

pub(crate) fn name(bevy: &mut World, pairs: &[Pair], site: Site) {
    if site.has_names {
        let world = &bevy.resource::<Baked>().world;
        let names =
            pairs.iter().filter_map(|(entity, twin)| Some((*twin, Name::new(world.path_of(*entity)?)))).collect();
        mirror::insert(bevy, names);
    }
}

/// Those of a scene or a section that are still to be spawned.
pub(crate) type Handles = Peekable<Box<dyn Iterator<Item = ours::Entity> + Send + Sync>>;

pub(crate) fn handles(all: impl Iterator<Item = ours::Entity> + Send + Sync + 'static) -> Handles {
    (Box::new(all) as Box<dyn Iterator<Item = _> + Send + Sync>).peekable()
}

/// What is left of a frame's time.
pub(crate) struct Budget {
    started: Instant,
    length: Duration,
    is_untouched: bool,
}

impl Budget {
    pub fn new(started: Instant, length: Duration) -> Self {
        Self { started, length, is_untouched: true }
    }

    /// The first piece of work is always allowed.
    pub fn allows_more(&mut self) -> bool {
        std::mem::take(&mut self.is_untouched) || self.started.elapsed() < self.length
    }
}
