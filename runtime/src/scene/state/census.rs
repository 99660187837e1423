//! Working out which section each entity lives in. The first of these that applies decides:
//!
//! 1. The game has moved it.
//! 2. It has a *leader*, which is its parent or else the owner of its group, and lives where that does. A link that was baked across
//!    sections does not count, as the designer meant the two to stream apart.
//! 3. It roams a grid, and lives in the cell that it is in.
//! 4. It lives at its origin, or nowhere if it was spawned.

use std::collections::BTreeMap;

use foldhash::HashSet;
use glam::Vec3;
use subscene_schema::image::Grid;
use subscene_schema::{Component, Entity};

use super::{Bases, Place};
use crate::components::{LinkedEntityGroup, LocalToWorld, LocalTransform, Parent, Prefab, Static};
use crate::paged::Paged;
use crate::scene::instance::Scenes;
use crate::scene::{OwnedBy, SceneInstance};
use crate::storage::from_bytes;
use crate::world::World;

/// The living entities that rule 4 does not cover, or whose origin is unloaded, each with its residence.
pub type Census = BTreeMap<Entity, Option<Place>>;

/// No bake gives a section this number.
const NO_SECTION: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
enum Verdict {
    #[default]
    Unknown,
    /// Its leader's is being worked out.
    Pending,
    /// In an instance that keeps no state, so that its followers are left alone.
    Incidental,
    Firm(Option<Place>),
}

struct Taker<'w> {
    world: &'w World,
    scenes: &'w Scenes,
    bases: &'w mut Bases,
    closing: Option<SceneInstance>,
    /// By entity index.
    owners: Paged<Entity>,
    verdicts: Paged<Verdict>,
    census: Census,
}

impl World {
    pub(in crate::scene) fn census(&self, bases: &mut Bases) -> Census {
        self.take_census(bases, None)
    }

    /// The same, for an instance that is about to go. What it owns counts as coming from it, and is always listed.
    pub(super) fn census_for_closing(&self, scene: SceneInstance) -> Census {
        self.take_census(&mut self.bases(), Some(scene))
    }

    fn take_census(&self, bases: &mut Bases, closing: Option<SceneInstance>) -> Census {
        let scenes = self.scenes();
        if scenes.memory.is_unused() {
            return Census::new();
        }
        let mut taker = Taker {
            world: self,
            scenes,
            bases,
            closing,
            owners: Paged::default(),
            verdicts: Paged::default(),
            census: Census::new(),
        };
        let mut candidates = taker.note_groups();
        candidates.extend(scenes.memory.moved.keys());
        candidates.extend(scenes.memory.away.iter());
        candidates.retain(|entity| self.is_alive(*entity));
        candidates.extend(self.entities_with_any(&[LocalTransform::SPEC.name, Parent::SPEC.name, OwnedBy::SPEC.name]));
        let mut chain = Vec::new();
        for entity in candidates {
            taker.decide(entity, &mut chain);
        }
        taker.census
    }

    /// Inactive ones too, but no template's.
    fn entities_with_any(&self, components: &[&str]) -> Vec<Entity> {
        let mut entities = Vec::new();
        for archetype in self.storage.archetypes() {
            let has = |name: &str| archetype.columns.iter().any(|column| column.info.name == name);
            if components.iter().any(|name| has(name)) && !has(Prefab::SPEC.name) {
                for chunk in &archetype.chunks {
                    entities.extend((0..chunk.len()).map(|row| chunk.entity(row)));
                }
            }
        }
        entities
    }
}

impl Taker<'_> {
    fn origin(&self, entity: Entity) -> Option<Place> {
        self.scenes.place_of(entity).map(|(place, _)| place)
    }

    /// Its origin, or else the instance that is closing, if that owns it.
    fn home(&self, entity: Entity) -> Option<Place> {
        let owner = self.closing.filter(|scene| self.world.get(entity) == Ok(&OwnedBy(*scene)));
        self.origin(entity).or(owner.map(|scene| (scene, NO_SECTION)))
    }

    fn keeps(&self, place: Option<Place>) -> bool {
        place.is_some_and(|(scene, _)| self.scenes.memory.keeping.contains(&scene))
    }

    /// Whether both were baked, in different sections of one instance.
    fn were_baked_apart(&self, one: Entity, other: Entity) -> bool {
        self.origin(one).zip(self.origin(other)).is_some_and(|(one, other)| one.0 == other.0 && one.1 != other.1)
    }

    /// Returns the members that have an owner to follow.
    fn note_groups(&mut self) -> Vec<Entity> {
        let mut followers = Vec::new();
        for owner in self.world.entities_with_any(&[LinkedEntityGroup::SPEC.name]) {
            let mut baked_members: Option<HashSet<Entity>> = None;
            for member in self.world.listed_members(owner).filter(|member| *member != owner) {
                if self.were_baked_apart(owner, member) {
                    let read = || self.bases.members(self.scenes, owner).into_iter().flatten().collect();
                    if baked_members.get_or_insert_with(read).contains(&member) {
                        continue;
                    }
                }
                if self.world.is_alive(member) {
                    *self.owners.get_mut(member.index()) = owner;
                    followers.push(member);
                }
            }
        }
        followers
    }

    fn leader(&mut self, entity: Entity) -> Option<Entity> {
        if let Ok(&parent) = self.world.get::<Parent>(entity)
            && self.world.is_alive(parent.entity)
            && !(self.were_baked_apart(entity, parent.entity) && self.baked_parent(entity) == Some(parent.entity))
        {
            return Some(parent.entity);
        }
        Some(self.owners.get(entity.index())).filter(|owner| !owner.is_null())
    }

    fn baked_parent(&mut self, entity: Entity) -> Option<Entity> {
        let part = self.bases.part::<Parent>(self.scenes, entity).ok()??;
        Some(from_bytes::<Parent>(&part.bytes).ok()?.entity)
    }

    /// Decides for an entity, and for its leaders on the way. `chain` is only room for those.
    fn decide(&mut self, entity: Entity, chain: &mut Vec<Entity>) {
        let mut next = Some(entity);
        let mut above = None;
        while let Some(entity) = next {
            match self.verdicts.get(entity.index()) {
                Verdict::Unknown => {}
                // They lead each other in a circle, so the last one stands alone.
                Verdict::Pending => break,
                known => {
                    above = Some(known);
                    break;
                }
            }
            *self.verdicts.get_mut(entity.index()) = Verdict::Pending;
            chain.push(entity);
            next = if self.scenes.memory.moved.contains_key(&entity) { None } else { self.leader(entity) };
        }
        while let Some(entity) = chain.pop() {
            let home = self.home(entity);
            let verdict = match (self.scenes.memory.moved.get(&entity), above) {
                (Some(residence), _) => Verdict::Firm(*residence),
                (None, Some(Verdict::Firm(residence))) => Verdict::Firm(residence),
                // What is picked up by the player, who is in no scene, has left its own.
                (None, Some(_)) if self.keeps(home) => Verdict::Firm(None),
                (None, Some(_)) => Verdict::Incidental,
                (None, None) => match self.cell_of(entity).or(home) {
                    residence if self.keeps(residence) => Verdict::Firm(residence),
                    _ => Verdict::Incidental,
                },
            };
            *self.verdicts.get_mut(entity.index()) = verdict;
            above = Some(verdict);
            let residence = if let Verdict::Firm(residence) = verdict { residence } else { home };
            if residence != home || home.is_some_and(|home| !self.scenes.is_loaded(home)) {
                self.census.insert(entity, residence);
            }
        }
    }

    /// `None` unless it roams: it was baked into a cell and can move, or it was spawned for an instance with a grid.
    fn cell_of(&self, entity: Entity) -> Option<Place> {
        let scene = match self.origin(entity) {
            Some((scene, number)) => {
                let can_move = || self.world.has::<LocalTransform>(entity) && !self.world.has::<Static>(entity);
                (Grid::is_cell(number) && can_move()).then_some(scene)?
            }
            None => self.world.get::<OwnedBy>(entity).ok()?.0,
        };
        let instance = self.scenes.get(scene).ok().filter(|_| self.scenes.memory.keeping.contains(&scene))?;
        Some((scene, instance.cell_at(self.position(entity)?)?))
    }

    fn position(&self, entity: Entity) -> Option<Vec3> {
        match self.world.get::<LocalTransform>(entity) {
            Ok(local) if !self.world.has::<Parent>(entity) => Some(local.position),
            _ => Some(self.world.get::<LocalToWorld>(entity).ok()?.matrix.w_axis.truncate()),
        }
    }
}
