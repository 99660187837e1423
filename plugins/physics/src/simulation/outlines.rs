//! Lines that show the colliders and the joints.

use rapier3d::pipeline::{DebugColor, DebugRenderBackend, DebugRenderMode, DebugRenderObject, DebugRenderPipeline};
use rapier3d::prelude::RigidBodySet;
use subscene_runtime::prelude::Vec3;

use super::Physics;

/// What a line from [`Physics::outlines`] is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outline {
    /// A static collider, or a body that is held still.
    Static,
    /// A body that is awake.
    Dynamic,
    /// A body that is asleep.
    Asleep,
    /// A kinematic body or a character.
    Kinematic,
    /// Any trigger.
    Trigger,
    /// From a joint's bodies to its anchors, and between those.
    Joint,
}

struct Pen<'a, F> {
    bodies: &'a RigidBodySet,
    draw: F,
}

impl<F: FnMut(Vec3, Vec3, Outline)> DebugRenderBackend for Pen<'_, F> {
    fn draw_line(&mut self, object: DebugRenderObject, from: Vec3, to: Vec3, _: DebugColor) {
        let DebugRenderObject::Collider(_, collider) = object else { return };
        let outline = match collider.parent().map(|body| &self.bodies[body]) {
            _ if collider.is_sensor() => Outline::Trigger,
            Some(body) if body.is_kinematic() => Outline::Kinematic,
            Some(body) if body.is_dynamic() && body.is_sleeping() => Outline::Asleep,
            Some(body) if body.is_dynamic() => Outline::Dynamic,
            _ => Outline::Static,
        };
        (self.draw)(from, to, outline);
    }
}

impl Physics {
    /// Calls `draw` with the ends of each line in a wireframe of what is simulated. It prepares every mesh, so it is for debugging.
    pub fn outlines(&self, draw: impl FnMut(Vec3, Vec3, Outline)) {
        let bodies = &self.rapier.bodies;
        let mut pen = Pen { bodies, draw };
        let mut pipeline = DebugRenderPipeline::new(Default::default(), DebugRenderMode::COLLIDER_SHAPES);
        self.rapier.debug_render(&mut pipeline, &mut pen);

        let arm = 0.15 * self.settings.units_per_metre;
        for (_, joint) in self.rapier.impulse_joints.iter() {
            let ends = [(joint.body1(), joint.data.local_frame1), (joint.body2(), joint.data.local_frame2)];
            let [first, second] = ends.map(|(handle, frame)| {
                let body = &bodies[handle];
                let anchor = body.position() * frame;
                // The world's own body has no place to speak of.
                if !body.colliders().is_empty() {
                    (pen.draw)(body.translation(), anchor.translation, Outline::Joint);
                }
                // A cross, with its longest arm along the axis.
                for axis in [Vec3::X * 2.0, Vec3::Y, Vec3::Z] {
                    (pen.draw)(anchor * (axis * -arm), anchor * (axis * arm), Outline::Joint);
                }
                anchor.translation
            });
            (pen.draw)(first, second, Outline::Joint);
        }
    }
}
