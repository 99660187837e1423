//! Collision and trigger events, as pairs of entities.

use std::sync::{Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use rapier3d::prelude::*;
use serde::{Deserialize, Serialize};
use subscene_runtime::{Entity, World};

use super::fixtures::owners_of;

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
    /// For each, the entity whose collider touched first: the same one, or one below it.
    pub parts: [Entity; 2],
    /// Which it was.
    pub touch: Touch,
}

/// An event: something entered or left a trigger. One of the two is a body. Each of a body's triggers sends its own.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trigger {
    /// The entity with the trigger, or the body that the trigger is part of.
    pub trigger: Entity,
    /// The entity whose collider the trigger is: `trigger`, or one below it.
    pub trigger_part: Entity,
    /// The other.
    pub other: Entity,
    /// The entity whose collider entered first: `other`, or one below it.
    pub other_part: Entity,
    /// Which it was.
    pub touch: Touch,
}

/// One of the two colliders in a touch. Triggers sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
struct Side {
    is_solid: bool,
    entity: Entity,
    part: Entity,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Pair([Side; 2]);

impl Pair {
    fn new(mut sides: [Side; 2]) -> Self {
        sides.sort();
        Self(sides)
    }

    /// What touches have in common if they are reported as one: all of an entity's solid parts count together.
    fn topic(self) -> Self {
        Self::new(self.0.map(|side| Side { part: if side.is_solid { Entity::NULL } else { side.part }, ..side }))
    }

    fn send(self, touch: Touch, world: &mut World) {
        let [first, second] = self.0;
        if first.is_solid {
            let entities = [first.entity, second.entity];
            world.events().send(Collision { entities, parts: [first.part, second.part], touch });
        } else {
            let (trigger, trigger_part) = (first.entity, first.part);
            world.events().send(Trigger {
                trigger,
                trigger_part,
                other: second.entity,
                other_part: second.part,
                touch,
            });
        }
    }
}

/// Two colliders, and whose they are if they have begun to touch.
type Change = ([ColliderHandle; 2], Option<Pair>);

#[derive(Default)]
pub struct Collector(Mutex<Vec<Change>>);

impl EventHandler for Collector {
    fn handle_collision_event(
        &self,
        _: &RigidBodySet,
        colliders: &ColliderSet,
        event: CollisionEvent,
        _: Option<&ContactPair>,
    ) {
        let mut handles = [event.collider1(), event.collider2()];
        handles.sort_by_key(|handle| handle.into_raw_parts());
        let side_of = |handle: ColliderHandle| {
            let collider = colliders.get(handle)?;
            let [entity, part] = owners_of(collider);
            Some(Side { is_solid: !collider.is_sensor(), entity, part })
        };
        let began = || Some(Pair::new([side_of(handles[0])?, side_of(handles[1])?]));
        let pair = if event.started() { began() } else { None };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((handles, pair));
    }

    fn handle_contact_force_event(&self, _: Real, _: &RigidBodySet, _: &ColliderSet, _: &ContactPair, _: Real) {}

    fn handle_soft_body_tear_event(&self, _: &SoftBodySet, _: &SoftBodyTearEvent) {}
}

/// An entity may have several colliders, and a removed one no longer says whose it was.
#[derive(Clone, Default)]
pub struct Touching {
    topics: HashMap<[ColliderHandle; 2], Pair>,
    /// By topic: how many pairs of colliders touch, and the first that did.
    counts: HashMap<Pair, (u32, Pair)>,
    /// What has not been reported yet. A pause sends no events.
    held: Vec<Change>,
    /// Topics that were touching when a save was made. Each counts as one more touch, until the next report.
    inherited: Vec<Pair>,
}

impl Touching {
    pub fn inheriting(pairs: &[Pair]) -> Self {
        let mut touching = Self::default();
        // The entities have new handles, which may be in another order.
        for pair in pairs.iter().map(|pair| Pair::new(pair.0)) {
            if touching.counts.insert(pair.topic(), (1, pair)).is_none() {
                touching.inherited.push(pair.topic());
            }
        }
        touching
    }

    /// Those that have been reported to have begun, and not to have ended.
    pub fn pairs(&self) -> Vec<Pair> {
        let mut pairs: Vec<Pair> = self.counts.values().map(|(_, first)| *first).collect();
        pairs.sort();
        pairs
    }

    /// The entities and the parts in each solid touch that one of these bodies is in.
    pub fn touched_by(&self, bodies: &HashSet<Entity>) -> Vec<Entity> {
        let mut touched = Vec::new();
        for (_, Pair([first, second])) in self.counts.values() {
            if first.is_solid && (bodies.contains(&first.entity) || bodies.contains(&second.entity)) {
                touched.extend([first.entity, first.part, second.entity, second.part]);
            }
        }
        touched
    }

    /// After the first build from a save: the entities that do not touch just what they did.
    pub fn disturbed(&self) -> Vec<Entity> {
        let before: HashSet<Pair> = self.inherited.iter().copied().collect();
        let now: HashSet<Pair> = self.held.iter().filter_map(|(_, began)| Some(began.as_ref()?.topic())).collect();
        let solid = before.symmetric_difference(&now).filter(|pair| pair.0[0].is_solid);
        solid.flat_map(|pair| pair.0.map(|side| side.entity)).collect()
    }

    pub fn hold(&mut self, collector: Collector) {
        self.held.extend(collector.0.into_inner().unwrap_or_else(PoisonError::into_inner));
    }

    pub fn report(&mut self, world: &mut World) {
        // Beginnings first, so that a body which rolls from one of its parts to the next never seems to let go. A pair that both
        // ends and begins again keeps its order.
        let mut ended = HashSet::default();
        let mut late = Vec::new();
        for (handles, began) in std::mem::take(&mut self.held) {
            if began.is_none() {
                ended.insert(handles);
            }
            if ended.contains(&handles) { late.push((handles, began)) } else { self.count(handles, began, world) }
        }
        for (handles, began) in late {
            self.count(handles, began, world);
        }
        for topic in std::mem::take(&mut self.inherited) {
            self.end(topic, world);
        }
    }

    fn count(&mut self, handles: [ColliderHandle; 2], began: Option<Pair>, world: &mut World) {
        let Some(pair) = began else {
            if let Some(topic) = self.topics.remove(&handles) {
                self.end(topic, world);
            }
            return;
        };
        if self.topics.insert(handles, pair.topic()).is_some() {
            return;
        }
        let (count, _) = self.counts.entry(pair.topic()).or_insert((0, pair));
        *count += 1;
        if *count == 1 {
            pair.send(Touch::Began, world);
        }
    }

    fn end(&mut self, topic: Pair, world: &mut World) {
        let Some((count, first)) = self.counts.get_mut(&topic) else { return };
        *count -= 1;
        if *count == 0 {
            first.send(Touch::Ended, world);
            self.counts.remove(&topic);
        }
    }
}
