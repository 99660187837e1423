//! Making sure that a live edit will succeed, before any of it is made.
//!
//! An edit is made in three steps: entities and components go, redeclared components are converted, and then the rest are
//! added. An entity can therefore be too large for a chunk only after the second step or the third.

use foldhash::{HashMap, HashSet};
use subscene_schema::Entity;
use subscene_schema::image::Columns;

use super::diff::Difference;
use super::plan::Plan;
use super::redeclare::Redeclarations;
use crate::blobs::check_pair;
use crate::error::Error;
use crate::world::World;

/// A component's name, and the size and alignment that it takes in a row.
type Extent<'a> = (&'a str, (usize, usize));

fn check_fit(mut extents: Vec<Extent<'_>>) -> Result<(), Error> {
    extents.sort_unstable();
    let sizes: Vec<_> = extents.iter().map(|(_, extent)| *extent).collect();
    if Columns::fit(&sizes).is_some() {
        return Ok(());
    }
    let listed: Vec<_> = extents.iter().map(|(name, (size, _))| format!("{name} ({size} bytes)")).collect();
    Err(Error::TooLarge(listed.join(", ")))
}

/// Checks what depends on the world: that blobs do not clash, and that each entity will fit a chunk.
pub fn check(world: &World, plans: &[Plan], redeclarations: &Redeclarations) -> Result<(), Error> {
    let mut blobs = HashMap::default();
    for blob in plans.iter().flat_map(|plan| &plan.blobs) {
        world.blobs.check(blob)?;
        check_pair(blobs.entry(blob.id()).or_insert(blob), blob)?;
    }
    for (_, parts) in plans.iter().flat_map(|plan| &plan.added) {
        check_fit(parts.iter().map(|part| (part.layout.name(), Columns::extent(&part.layout))).collect())?;
    }

    let mut unedited: HashSet<Entity> = redeclarations.holders(world).into_iter().collect();
    for entity in plans.iter().flat_map(|plan| &plan.removed) {
        unedited.remove(entity);
    }
    for (entity, differences) in plans.iter().flat_map(|plan| &plan.changed) {
        let gains = differences.iter().any(|difference| matches!(difference, Difference::Added(_)));
        if (unedited.remove(entity) || gains) && world.is_alive(*entity) {
            check_entity(world, *entity, differences, redeclarations)?;
        }
    }
    // The others are alike within an archetype.
    let mut archetypes = HashSet::default();
    for entity in unedited {
        if archetypes.insert(world.storage.locate(entity)?.archetype()) {
            check_entity(world, entity, &[], redeclarations)?;
        }
    }
    Ok(())
}

fn check_entity(
    world: &World,
    entity: Entity,
    differences: &[Difference],
    redeclarations: &Redeclarations,
) -> Result<(), Error> {
    let mut extents: Vec<Extent<'_>> = Vec::new();
    for view in world.components(entity)? {
        extents.push((view.name(), redeclarations.new_layout(view.id()).map_or(view.extent(), Columns::extent)));
    }
    for difference in differences {
        let layout = difference.layout();
        if !matches!(difference, Difference::Changed(..)) {
            extents.retain(|(name, _)| *name != layout.name());
        }
        if matches!(difference, Difference::Added(_)) {
            extents.push((layout.name(), Columns::extent(layout)));
        }
    }
    check_fit(extents)
}
