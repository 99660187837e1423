//! Linked groups: who is in one, and switching one off and on.

use foldhash::{HashMap, HashSet};
use subscene_schema::Entity;

use crate::components::{Disabled, LinkedEntityGroup, StaysInactive};
use crate::error::Error;
use crate::world::World;

impl World {
    /// The entities in this one's own `LinkedEntityGroup`, dead or alive.
    pub(crate) fn listed_members(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        self.get::<LinkedEntityGroup>(entity).into_iter().flat_map(|group| group.iter().map(|member| member.entity))
    }

    /// The living members of the entity's linked group and of theirs, or just itself: each once, and itself first.
    #[doc(hidden)]
    pub fn group_of(&self, root: Entity) -> Result<Vec<Entity>, Error> {
        if !self.is_alive(root) {
            return Err(Error::NotAlive(root));
        }
        let mut members = vec![root];
        let mut seen = HashSet::default();
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            for listed in self.listed_members(member) {
                if listed != root && self.is_alive(listed) && seen.insert(listed) {
                    members.push(listed);
                }
            }
            next += 1;
        }
        Ok(members)
    }

    /// The members of all these entities' groups, each once, and the position of each of `entities` among them.
    pub(super) fn groups_of(&self, entities: &[Entity]) -> Result<(Vec<Entity>, Vec<usize>), Error> {
        let mut members = Vec::new();
        let mut positions = HashMap::default();
        for entity in entities {
            for member in self.group_of(*entity)? {
                positions.entry(member).or_insert_with(|| {
                    members.push(member);
                    members.len() - 1
                });
            }
        }
        Ok((members, entities.iter().map(|entity| positions[entity]).collect()))
    }

    /// Adds or removes [`Disabled`] on an entity, and on its [`LinkedEntityGroup`] if it has one.
    ///
    /// A member that is inactive by itself, whether it was baked so or switched off since, stays inactive when the group wakes.
    ///
    /// ```
    /// # use subscene_runtime::{LinkedEntity, prelude::*};
    /// # let mut world = World::new();
    /// let wreck = world.spawn(Disabled)?;
    /// let car = world.spawn(LinkedEntityGroup::from_iter([LinkedEntity { entity: wreck }]))?;
    /// world.set_active(car, false)?;
    /// world.set_active(car, true)?;
    /// assert!(world.has::<Disabled>(wreck) && !world.has::<Disabled>(car));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn set_active(&mut self, entity: Entity, active: bool) -> Result<(), Error> {
        let members = self.group_of(entity)?;
        if active { self.wake_group(entity, &members) } else { self.put_to_sleep(entity, &members) }
    }

    /// Whether a member waits for some other entity within the group, and not for its root or anything around that.
    fn waits_for_inner(&self, member: Entity, inner: &HashSet<Entity>) -> bool {
        self.get::<StaysInactive>(member).is_ok_and(|stays| inner.contains(&stays.until))
    }

    fn wake_group(&mut self, root: Entity, members: &[Entity]) -> Result<(), Error> {
        // Whatever is inactive in an active group is so by itself.
        if !self.has::<Disabled>(root) {
            return Ok(());
        }
        let inner = members[1..].iter().copied().collect();
        for &member in members {
            if member == root || !self.waits_for_inner(member, &inner) {
                self.remove::<(Disabled, StaysInactive)>(member)?;
            }
        }
        Ok(())
    }

    /// Only what is inactive already gets a `StaysInactive`, so the usual case adds nothing but `Disabled`.
    fn put_to_sleep(&mut self, root: Entity, members: &[Entity]) -> Result<(), Error> {
        let inner = members[1..].iter().copied().collect();
        let was_active = !self.has::<Disabled>(root);
        for &member in members {
            if !self.has::<Disabled>(member) {
                continue;
            }
            if member != root && self.waits_for_inner(member, &inner) {
                continue;
            }
            if !was_active {
                // The root may be off only with a group around it. From now on it is off by itself.
                self.add(member, StaysInactive { until: root })?;
                continue;
            }
            // It went off by itself, and took its own group along.
            for follower in self.group_of(member)? {
                if self.has::<Disabled>(follower) && !self.waits_for_inner(follower, &inner) {
                    self.add(follower, StaysInactive { until: member })?;
                }
            }
        }
        for &member in members {
            if !self.has::<Disabled>(member) {
                // The game may have woken it by hand, and left the mark behind.
                if self.has::<StaysInactive>(member) {
                    self.remove::<StaysInactive>(member)?;
                }
                self.add(member, Disabled)?;
            }
        }
        Ok(())
    }
}
