//! Baking systems: ordinary systems, run once on the fresh world of the bakers' output.

use subscene_runtime::query::Include;
use subscene_runtime::{Disabled, Entity, Prefab};

use crate::diagnostic::{Log, catch_panic};
use crate::scene::Assembled;
use crate::{BakeError, Level};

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

/// Runs the systems, up to the first that fails.
pub(crate) fn run<'s>(scene: &mut Assembled<'_, 's>, log: &mut Log<'s>) {
    for system in &scene.stage.catalog.systems {
        let world = &mut scene.assembly.world;
        world.insert_resource(Findings::default());
        let outcome = catch_panic(|| format!("the baking system `{}`", system.name), || Ok((system.run)(world)?));
        let Findings(mut findings) = world.remove_resource().unwrap_or_default();
        findings.extend(outcome.err().map(|error| (Level::Error, Entity::NULL, error)));
        if findings.is_empty() {
            continue;
        }
        let slots: foldhash::HashMap<_, _> =
            scene.assembly.entities.iter().zip(0..).filter(|(entity, _)| !entity.is_null()).collect();
        for (level, entity, BakeError(cause)) in findings {
            let at =
                slots.get(&entity).map_or(scene.start, |slot| scene.stage.tree.spot(scene.assembly.slots.owner(*slot)));
            log.push(at.problem(level, cause.message).help(cause.help));
        }
        if log.errors() > 0 {
            return;
        }
    }
}
