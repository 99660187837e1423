//! Collision and trigger events, as pairs of entities.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use rapier3d::prelude::*;
use subscene_runtime::{Entity, World};

use super::entity_of;

/// Which end of a touch an event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Touch {
    /// They did not touch before.
    Began,
    /// They no longer do, perhaps because one is gone.
    Ended,
}

/// An event: two solid entities began or ceased to touch. One of them is a body.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Collision {
    /// The two, in the order of their handles.
    pub entities: [Entity; 2],
    /// Which it was.
    pub touch: Touch,
}

/// An event: something entered or left a trigger. One of the two is a body.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trigger {
    /// The entity with the trigger.
    pub trigger: Entity,
    /// The other.
    pub other: Entity,
    /// Which it was.
    pub touch: Touch,
}

/// Two entities, and whether the first is a trigger.
type Pair = ([Entity; 2], bool);

/// One step's events: two colliders, and their entities if they have begun to touch.
#[derive(Default)]
pub struct Collector(Mutex<Vec<([ColliderHandle; 2], Option<Pair>)>>);

impl EventHandler for Collector {
    fn handle_collision_event(
        &self,
        _: &RigidBodySet,
        colliders: &ColliderSet,
        event: CollisionEvent,
        _: Option<&ContactPair>,
    ) {
        let mut handles = [event.collider1(), event.collider2()];
        let pair = event.started().then(|| {
            handles.sort_by_key(|handle| {
                (!colliders.get(*handle).is_some_and(Collider::is_sensor), entity_of(colliders, *handle))
            });
            (handles.map(|handle| entity_of(colliders, handle)), event.sensor())
        });
        handles.sort_by_key(|handle| handle.into_raw_parts());
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((handles, pair));
    }

    fn handle_contact_force_event(&self, _: Real, _: &RigidBodySet, _: &ColliderSet, _: &ContactPair, _: Real) {}

    fn handle_soft_body_tear_event(&self, _: &SoftBodySet, _: &SoftBodyTearEvent) {}
}

/// An entity may have several colliders, and a removed one no longer says whose it was.
#[derive(Clone, Default)]
pub struct Touching {
    colliders: HashMap<[ColliderHandle; 2], Pair>,
    counts: HashMap<Pair, u32>,
}

impl Touching {
    pub fn report(&mut self, collector: Collector, world: &mut World) {
        let events = collector.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        // Beginnings first, so that a body which rolls from one of its parts to the next never seems to let go. A pair that both
        // ends and begins again keeps its order.
        let mut ended = foldhash::HashSet::default();
        let is_late = |(handles, pair): &(_, Option<Pair>)| {
            ended.extend(pair.is_none().then_some(*handles));
            ended.contains(handles)
        };
        let (late, early): (Vec<_>, _) = events.into_iter().partition(is_late);
        for ((entities, is_trigger), touch) in
            early.into_iter().chain(late).filter_map(|(handles, pair)| self.count(handles, pair))
        {
            match is_trigger {
                true => world.events().send(Trigger { trigger: entities[0], other: entities[1], touch }),
                false => world.events().send(Collision { entities, touch }),
            }
        }
    }

    /// The event, if this is the first of two entities' touches to begin, or the last to end.
    fn count(&mut self, handles: [ColliderHandle; 2], began: Option<Pair>) -> Option<(Pair, Touch)> {
        if let Some(pair) = began {
            let count = self.counts.entry(pair).or_default();
            *count += u32::from(self.colliders.insert(handles, pair).is_none());
            return (*count == 1).then_some((pair, Touch::Began));
        }
        let pair = self.colliders.remove(&handles)?;
        let left = self.counts.remove(&pair)? - 1;
        self.counts.extend((left > 0).then_some((pair, left)));
        (left == 0).then_some((pair, Touch::Ended))
    }
}
