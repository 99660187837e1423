//! `look_at`, and the other changes to a pose that must wait until the objects around it are known.

use foldhash::HashMap;
use glam::{DMat3, DQuat, DVec3};

use super::{Expander, Tree};
use crate::log::{Need, Problem};
use crate::syntax::Shape;
use crate::values::{Layer, ObjectRef, Objects};

/// An object that looks at another.
#[derive(Clone, Copy)]
pub struct Aim<'s> {
    pub object: ObjectRef,
    pub target: ObjectRef,
    written: Layer<'s>,
}

/// The rotation that points -Z along `direction`, with Y as near to up as it can be.
pub fn facing(direction: DVec3, written: Layer<'_>) -> Result<DQuat, Problem<'_>> {
    let Some(back) = (-direction).try_normalize() else {
        return Err(written.error("this is where the object itself is, so there is no direction to look in"));
    };
    // Straight up or down, it is as if it had only been tilted.
    let right = DVec3::Y.cross(back).try_normalize().unwrap_or(DVec3::X);
    Ok(DQuat::from_mat3(&DMat3::from_cols(right, back.cross(right), back)).normalize())
}

impl<'s> Expander<'_, 's> {
    /// Finds the targets of the objects that have been expanded since the last call. An aim comes after those that would move
    /// either of its ends.
    pub fn take_aims(&mut self) -> Vec<Aim<'s>> {
        let mut aims = Vec::new();
        for (object, written) in std::mem::take(&mut self.unaimed) {
            let path = written.object_path().expect("a point needs no waiting");
            let target = self.tree.resolve(path, Some(object), self.log);
            for need in self.log.needs.extract_if(.., |need| matches!(need, Need::Object(_))) {
                self.tree.lacks.push((object, need));
            }
            let Some(target) = self.log.ok(target) else { continue };
            self.tree.ties.push([object, target]);
            aims.push(Aim { object, target, written });
        }
        self.in_order(&aims)
    }

    fn in_order(&mut self, aims: &[Aim<'s>]) -> Vec<Aim<'s>> {
        let by_object: HashMap<_, _> = aims.iter().enumerate().map(|(index, aim)| (aim.object, index)).collect();
        let mut followers = vec![Vec::new(); aims.len()];
        let mut waits_for = vec![0; aims.len()];
        for (index, aim) in aims.iter().enumerate() {
            for end in [aim.object, aim.target] {
                if let Some(earlier) = self.tree.lineage(end).skip(1).find_map(|above| by_object.get(&above)) {
                    followers[*earlier].push(index);
                    waits_for[index] += 1;
                }
            }
        }

        let mut ready: Vec<usize> = (0..aims.len()).filter(|index| waits_for[*index] == 0).collect();
        let mut ordered = Vec::new();
        while let Some(index) = ready.pop() {
            ordered.push(aims[index]);
            for follower in &followers[index] {
                waits_for[*follower] -= 1;
                if waits_for[*follower] == 0 {
                    ready.push(*follower);
                }
            }
        }
        for (aim, _) in aims.iter().zip(waits_for).filter(|(_, waits_for)| *waits_for > 0) {
            let error = aim.written.error("turning towards this object would move it");
            self.log.push(error.help("look at a point, or at an object that is not below one that turns"));
        }
        ordered
    }

    /// Turns each object towards its target, where that is now.
    pub fn aim(&mut self, aims: &[Aim<'s>]) {
        for aim in aims {
            let object = self.tree.object(aim.object);
            let mut target = self.tree.object(aim.target).world.translation;
            if let Some(parent) = object.parent {
                target = self.tree.object(parent).world.inverse().transform_point3(target);
            }
            if let Some(rotation) = self.log.ok(facing(target - object.pose.position, aim.written)) {
                self.tree.objects[aim.object.index()].pose.rotation = rotation;
                self.tree.place_again(aim.object);
            }
        }
    }
}

impl Tree<'_> {
    /// After a change to an object's pose, works out where it and its descendants are, and so their cells of the grid.
    pub fn place_again(&mut self, top: ObjectRef) {
        for id in (top.0..self.object(top).end).map(ObjectRef) {
            let object = self.object(id);
            let parent = object.parent.map(|parent| self.object(parent));
            let world = parent.map_or(object.pose.matrix(), |parent| parent.world * object.pose.matrix());
            let has_number =
                || self.field(id, &["section"]).is_some_and(|own| matches!(own.shape(), Shape::Integer(_)));
            let section = match (self.grid, parent) {
                (Some(grid), _) if object.is_placed_by_grid => grid.section(world.translation),
                (Some(_), Some(parent)) if !has_number() => parent.section,
                _ => object.section,
            };
            let object = &mut self.objects[id.index()];
            object.section = section;
            if world.as_affine3a().is_finite() {
                object.world = world;
            }
        }
    }
}
