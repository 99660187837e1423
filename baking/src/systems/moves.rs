//! [`Moves`]: how a baking system moves an object with all that belongs to it.

use glam::{DMat4, Mat4, Vec3};
use subscene_runtime::transform::{LocalToWorld, LocalTransform, Parent, PostTransformMatrix};
use subscene_runtime::{Entity, Error, World, WorldBounds};

use super::{Findings, slots_by_entity};
use crate::assemble::{Assembled, Extent, Section};

/// Where a baking system moves objects: ask for `ResMut<Moves>`.
///
/// When the system has finished, each entity's transform components and bounds are updated, its descendants and additional
/// entities move with it, and the scene's `grid` gives each its new section. Writing `LocalToWorld` does none of that.
///
/// ```
/// # use subscene_baking::Moves;
/// # use subscene_runtime::prelude::*;
/// # #[derive(Component, Clone, Copy)] struct OnTheGround;
/// fn drop_to_the_ground(all: Query<(Entity, &LocalToWorld), With<OnTheGround>>, mut moves: ResMut<Moves>) {
///     for (entity, placed) in &all {
///         moves.set_position(entity, placed.position().with_y(0.0));
///     }
/// }
/// ```
#[derive(Default)]
pub struct Moves(Vec<(Entity, Destination)>);

#[derive(Clone, Copy)]
enum Destination {
    Position(Vec3),
    Matrix(Mat4),
}

impl Moves {
    /// Puts an entity's origin at this point of the world.
    pub fn set_position(&mut self, entity: Entity, position: Vec3) {
        self.0.push((entity, Destination::Position(position)));
    }

    /// Gives an entity this `LocalToWorld`.
    pub fn set_matrix(&mut self, entity: Entity, matrix: Mat4) {
        self.0.push((entity, Destination::Matrix(matrix)));
    }

    /// Makes the moves, and returns the slots that have moved.
    pub(super) fn apply(self, scene: &mut Assembled<'_, '_>, findings: &mut Findings) -> Vec<usize> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let slots = slots_by_entity(scene);
        let mut destinations = vec![None; scene.assembly.slots.len()];
        let mut made_by_systems = Vec::new();
        for (entity, destination) in self.0 {
            match slots.get(&entity) {
                Some(slot) => destinations[*slot] = Some(destination),
                None => made_by_systems.push((entity, destination)),
            }
        }

        // From each slot's old place in the world to its new one. Parents come before their children.
        let mut changes: Vec<Option<DMat4>> = Vec::with_capacity(destinations.len());
        for (slot, destination) in destinations.into_iter().enumerate() {
            let inherited = scene.assembly.slots.parent(scene.stage.tree, slot).and_then(|parent| changes[parent]);
            let change = move_slot(scene, slot, destination, inherited);
            changes.push(change.map_err(|cause| findings.error(scene.assembly.entities[slot], cause)).ok().flatten());
        }
        for (entity, destination) in made_by_systems {
            if let Err(cause) = move_to(&mut scene.assembly.world, entity, destination) {
                findings.error(entity, cause);
            }
        }
        (0..changes.len()).filter(|slot| changes[*slot].is_some()).collect()
    }
}

fn position_of(world: &World, entity: Entity) -> Option<Vec3> {
    world.get::<LocalToWorld>(entity).ok().map(LocalToWorld::position)
}

/// Moves one slot to its own destination, or else as its parent has moved. Returns how it has moved.
fn move_slot(
    scene: &mut Assembled<'_, '_>,
    slot: usize,
    destination: Option<Destination>,
    inherited: Option<DMat4>,
) -> Result<Option<DMat4>, String> {
    let tree = scene.stage.tree;
    let entity = scene.assembly.entities[slot];
    let world = &mut scene.assembly.world;
    let before = position_of(world, entity);
    let change = match (destination, inherited) {
        (Some(destination), _) => move_to(world, entity, destination)?,
        (None, Some(change)) => {
            if let Ok(placed) = world.get::<LocalToWorld>(entity) {
                let matrix = (change * placed.matrix.as_dmat4()).as_mat4();
                // What has a `Parent` stays where it was, relative to that.
                let update_local = !world.has::<Parent>(entity);
                place(world, entity, matrix, change, update_local).map_err(|error| error.to_string())?;
            }
            change
        }
        (None, None) => return Ok(None),
    };
    if let Some(grid) = tree.grid.filter(|_| tree.objects.get(slot).is_some_and(|object| object.is_placed_by_grid))
        && let Some((before, after)) = before.zip(position_of(world, entity))
        && let Ok(section) = world.get_mut::<Section>(entity)
        // Unless something has chosen another section for it.
        && [before.as_dvec3(), tree.objects[slot].world.translation].iter().any(|at| grid.section(*at) == section.number)
    {
        section.number = grid.section(after.as_dvec3());
    }
    Ok(Some(change))
}

/// Returns the matrix from its old place to its new one.
fn move_to(world: &mut World, entity: Entity, destination: Destination) -> Result<DMat4, String> {
    let help = "request `Renderable` on it";
    let placed = world.get::<LocalToWorld>(entity).map_err(|_| format!("this is moved, but has no place: {help}"))?;
    let old = placed.matrix;
    let (matrix, change) = match destination {
        Destination::Position(position) => {
            let step = position.as_dvec3() - placed.position().as_dvec3();
            (Mat4 { w_axis: position.extend(1.0), ..old }, DMat4::from_translation(step))
        }
        Destination::Matrix(matrix) => (matrix, matrix.as_dmat4() * old.as_dmat4().inverse()),
    };
    if !matrix.is_finite() || !change.is_finite() {
        return Err("this is moved to a place that is not finite, or from a scale of zero".into());
    }
    place(world, entity, matrix, change, true).map_err(|error| error.to_string())?;
    Ok(change)
}

/// Gives an entity a new `LocalToWorld`, and makes its other components agree.
fn place(world: &mut World, entity: Entity, matrix: Mat4, change: DMat4, update_local: bool) -> Result<(), Error> {
    world.get_mut::<LocalToWorld>(entity)?.matrix = matrix;
    if let Ok(bounds) = world.get_mut::<WorldBounds>(entity) {
        bounds.aabb = bounds.aabb.transformed(&change.as_mat4());
    }
    if let Ok(extent) = world.get_mut::<Extent>(entity) {
        extent.aabb = extent.aabb.transformed(&change.as_mat4());
    }
    if !update_local || !world.has::<LocalTransform>(entity) {
        return Ok(());
    }
    let parent = world.get::<Parent>(entity).and_then(|parent| world.get::<LocalToWorld>(parent.entity));
    let relative = parent.map_or(DMat4::IDENTITY, |parent| parent.matrix.as_dmat4().inverse()) * matrix.as_dmat4();
    let only_shifts = DMat4 { w_axis: DMat4::IDENTITY.w_axis, ..change } == DMat4::IDENTITY;
    if only_shifts && !world.has::<Parent>(entity) {
        // This keeps the rotation and the scale as they were authored, to the bit.
        world.get_mut::<LocalTransform>(entity)?.position = matrix.w_axis.truncate();
        return Ok(());
    }
    let (local, post) = LocalTransform::decompose(relative);
    world.set(entity, local)?;
    if post.is_some() || world.has::<PostTransformMatrix>(entity) {
        world.add(entity, post.unwrap_or_default())?;
    }
    Ok(())
}
