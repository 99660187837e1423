//! Baking systems that see one entity at a time.

use foldhash::HashSet;
use subscene_runtime::{Component, Entity, World};

use super::Findings;
use crate::diagnostic::BakeError;

/// One entity, as the bakers and any earlier systems have left it. See [`Plugin::entity_system`](crate::Plugin::entity_system).
pub struct BakedEntity<'w> {
    world: &'w mut World,
    findings: &'w mut Findings,
    entity: Entity,
}

impl BakedEntity<'_> {
    /// Its component `T`, if it has one.
    pub fn get<T: Component>(&self) -> Option<&T> {
        self.world.get(self.entity).ok()
    }

    /// Whether it has a `T`.
    pub fn has<T: Component>(&self) -> bool {
        self.world.has::<T>(self.entity)
    }

    /// Gives it a component, in place of any of that type.
    pub fn add<T: Component>(&mut self, component: T) -> Result<(), BakeError> {
        Ok(self.world.add(self.entity, component)?)
    }

    /// Takes away its component `T`, if it has one.
    pub fn remove<T: Component>(&mut self) -> Result<(), BakeError> {
        Ok(self.world.remove::<T>(self.entity)?)
    }

    /// Warns, at its object.
    pub fn warn(&mut self, warning: impl Into<BakeError>) {
        self.findings.warn(self.entity, warning);
    }
}

/// Calls `visit` on each entity but those that are `skipped`. An error is reported at its entity.
pub fn visit_each(
    world: &mut World,
    skipped: &HashSet<Entity>,
    visit: impl Fn(&mut BakedEntity<'_>) -> Result<(), BakeError>,
) {
    let mut findings: Findings = world.remove_resource().unwrap_or_default();
    let mut entities: Vec<_> = world.entities().filter(|entity| !skipped.contains(entity)).collect();
    entities.sort_unstable();
    for entity in entities {
        if let Err(error) = visit(&mut BakedEntity { world, findings: &mut findings, entity }) {
            findings.error(entity, error);
        }
    }
    world.insert_resource(findings);
}
