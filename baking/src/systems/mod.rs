//! Baking systems: ordinary systems, run once on the fresh world of the bakers' output.

mod entity;
mod moves;
mod watch;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use subscene_runtime::query::Include;
use subscene_runtime::{Disabled, Entity, Prefab, World};

pub use entity::BakedEntity;
pub(crate) use entity::visit_each;
pub use moves::Moves;

use crate::assemble::Assembled;
use crate::diagnostic::{BakeError, Level, catch_panic};
use crate::log::Log;
use watch::Watch;

/// It is also given the entities that are only there for their descendants' sake, which a whole scene has none of.
type SystemFn = dyn Fn(&mut World, &HashSet<Entity>) -> Result<(), subscene_runtime::Error> + Send + Sync;

#[derive(Clone)]
pub(crate) struct BakingSystem {
    pub name: &'static str,
    pub phase: Phase,
    /// Such a system needs all of a scene's objects to be baked together.
    pub sees_whole_scene: bool,
    pub run: Arc<SystemFn>,
}

/// When a baking system runs. Systems run one at a time, by phase and then in the order of registering, and each one's
/// commands are played before the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Phase(pub i32);

impl Phase {
    /// For systems that prepare what others use.
    pub const EARLY: Self = Self(-100);
    /// For most.
    pub const MAIN: Self = Self(0);
    /// For systems that sum up what others have made.
    pub const LATE: Self = Self(100);
}

/// A query filter that takes in templates and inactive objects, which queries otherwise skip.
pub type Everything = (Include<Prefab>, Include<Disabled>);

/// Where a baking system reports on the content: ask for `ResMut<Findings>`. Each finding is shown at its entity's object.
#[derive(Default)]
pub struct Findings(Vec<(Level, Entity, BakeError)>);

impl Findings {
    /// Fails the scene.
    pub fn error(&mut self, entity: Entity, error: impl Into<BakeError>) {
        self.0.push((Level::Error, entity, error.into()));
    }

    /// Warns.
    pub fn warn(&mut self, entity: Entity, warning: impl Into<BakeError>) {
        self.0.push((Level::Warning, entity, warning.into()));
    }
}

/// The slot of each entity that the bakers made.
fn slots_by_entity(scene: &Assembled<'_, '_>) -> HashMap<Entity, usize> {
    scene.assembly.entities.iter().copied().zip(0..).filter(|(entity, _)| !entity.is_null()).collect()
}

/// Runs the systems, up to the first that fails.
pub(crate) fn run<'s>(systems: &[&BakingSystem], scene: &mut Assembled<'_, 's>, log: &mut Log<'s>) {
    if systems.is_empty() {
        return;
    }
    let tree = scene.stage.tree;
    let guests = tree.units.iter().filter(|unit| tree.object(**unit).role.is_guest());
    let guests = guests.map(|guest| scene.assembly.entities[guest.index()]).collect();
    let mut watch = Watch::new(scene);
    for system in systems {
        let world = &mut scene.assembly.world;
        world.insert_resource(Findings::default());
        world.insert_resource(Moves::default());
        let outcome =
            catch_panic(|| format!("the baking system `{}`", system.name), || Ok((system.run)(world, &guests)?));
        let mut findings: Findings = world.remove_resource().unwrap_or_default();
        let moves: Moves = world.remove_resource().unwrap_or_default();
        if let Err(error) = outcome {
            findings.error(Entity::NULL, error);
        }

        watch.note_direct_moves(system.name, scene);
        for slot in moves.apply(scene, &mut findings) {
            watch.accept_move(slot, scene);
        }
        watch.bring_groups_along(system.name, scene);
        report(findings, scene, log);
        if log.errors() > 0 {
            return;
        }
    }
    watch.warn(scene, log);
}

fn report<'s>(Findings(findings): Findings, scene: &Assembled<'_, 's>, log: &mut Log<'s>) {
    if findings.is_empty() {
        return;
    }
    let slots = slots_by_entity(scene);
    for (level, entity, BakeError(cause)) in findings {
        let at = slots.get(&entity).map_or(scene.start, |slot| scene.spot(*slot));
        log.push(at.quote(level, *cause));
    }
}
