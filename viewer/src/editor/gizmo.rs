//! The handles that move, turn and scale an object.
//!
//! It moves and turns about its parent's axes and scales along its own, so that one handle changes one number of its text.

use std::f32::consts::TAU;

use subscene_baking::editing::{Placed, Posing};
use subscene_runtime::glam::{DQuat, DVec3};
use subscene_runtime::prelude::*;

use super::picking::{Lens, REACH};

const HANDLE_PIXELS: f32 = 90.0;
const RING_SEGMENTS: usize = 48;

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Move,
    Turn,
    Scale,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Handle {
    Axis(usize),
    /// It moves along the ground, or scales evenly.
    Middle,
}

/// What a drag's result is a multiple of.
#[derive(Clone, Copy)]
pub struct Steps {
    pub metres: f64,
    pub degrees: f64,
    pub scale: f64,
}

impl Steps {
    /// Without snapping, as nobody wants all of a mouse's digits in a file.
    pub const FINE: Self = Self { metres: 0.01, degrees: 1.0, scale: 0.01 };

    pub fn snapping(metres: f64) -> Self {
        Self { metres, degrees: 15.0, scale: 0.25 }
    }
}

pub fn rounded(number: f64, step: f64) -> f64 {
    (number / step).round() * step
}

pub struct Gizmo<'a> {
    pub tool: Tool,
    pub placed: &'a Placed,
    pub lens: Lens,
}

impl Gizmo<'_> {
    pub fn center(&self) -> Vec3 {
        self.placed.parent_to_world.transform_point3(self.placed.position).as_vec3()
    }

    fn axis(&self, axis: usize) -> Vec3 {
        let local = if self.tool == Tool::Scale { self.placed.rotation * DVec3::AXES[axis] } else { DVec3::AXES[axis] };
        self.placed.parent_to_world.transform_vector3(local).normalize_or_zero().as_vec3()
    }

    /// Each handle as a line through these points.
    pub fn lines(&self) -> Vec<(Handle, Vec<Vec3>)> {
        let center = self.center();
        let length = self.lens.length_of(HANDLE_PIXELS, center);
        let mut lines = Vec::new();
        for axis in 0..3 {
            let [along, side, up] = [0, 1, 2].map(|turn| self.axis((axis + turn) % 3) * length);
            let tip = center + along;
            let points = match self.tool {
                Tool::Move => vec![center, tip, tip - along / 6.0 + side / 14.0, tip - along / 6.0 - side / 14.0, tip],
                Tool::Scale => {
                    vec![center, tip, tip + side / 12.0, tip - side / 12.0, tip, tip + up / 12.0, tip - up / 12.0]
                }
                Tool::Turn => {
                    let angles = (0..=RING_SEGMENTS).map(|step| step as f32 / RING_SEGMENTS as f32 * TAU);
                    angles.map(|angle| center + side * angle.cos() + up * angle.sin()).collect()
                }
            };
            lines.push((Handle::Axis(axis), points));
        }
        if self.tool != Tool::Turn {
            let [x, z] = [0, 2].map(|axis| self.axis(axis) * length / 9.0);
            lines.push((Handle::Middle, [x + z, x - z, -x - z, z - x, x + z].map(|corner| center + corner).into()));
        }
        lines
    }

    pub fn handle_at(&self, pixel: Vec2) -> Option<Handle> {
        if self.tool != Tool::Turn && self.lens.pixel(self.center())?.distance(pixel) < 1.5 * REACH {
            return Some(Handle::Middle);
        }
        let mut nearest = None;
        let mut least = REACH;
        for (handle, points) in self.lines() {
            for ends in points.array_windows::<2>() {
                let [Some(from), Some(to)] = ends.map(|end| self.lens.pixel(end)) else { continue };
                let along = ((pixel - from).dot(to - from) / (to - from).length_squared()).clamp(0.0, 1.0);
                let distance = from.lerp(to, along).distance(pixel);
                if distance < least {
                    least = distance;
                    nearest = Some(handle);
                }
            }
        }
        nearest
    }

    /// The pose after a handle has been dragged from one pixel to another. `None` where the pointer has no meaning, as above the horizon.
    pub fn dragged(&self, handle: Handle, [from, to]: [Vec2; 2], steps: Steps) -> Option<Posing> {
        let middle = self.lens.pixel(self.center())?;
        let lanes: &[usize] = match (handle, self.tool) {
            (Handle::Axis(axis), _) => &[axis],
            (Handle::Middle, Tool::Move) => &[0, 2],
            (Handle::Middle, _) => &[0, 1, 2],
        };
        match self.tool {
            Tool::Move => {
                let shift = self.point_at(handle, to)? - self.point_at(handle, from)?;
                let mut position = self.placed.position;
                for lane in lanes {
                    position[*lane] = rounded(position[*lane] + shift[*lane], steps.metres);
                }
                position.is_finite().then_some(Posing::Position(position))
            }
            Tool::Turn => {
                // The window's Y runs down, so its angles are clockwise. So are those about an axis that points away, or is mirrored.
                let points_away = self.axis(lanes[0]).dot(self.center() - self.lens.eye) > 0.0;
                let is_mirrored = self.placed.parent_to_world.matrix3.determinant() < 0.0;
                let sign = if points_away != is_mirrored { 1.0 } else { -1.0 };
                let degrees =
                    rounded(f64::from(sign * (from - middle).angle_to(to - middle).to_degrees()), steps.degrees);
                let turn = DQuat::from_axis_angle(DVec3::AXES[lanes[0]], degrees.to_radians());
                turn.is_finite().then_some(Posing::Rotation(turn * self.placed.rotation))
            }
            Tool::Scale => {
                let factor = match handle {
                    Handle::Axis(_) => (to - middle).dot(from - middle) / (from - middle).length_squared(),
                    Handle::Middle => ((to.x - from.x + from.y - to.y) / HANDLE_PIXELS).exp2(),
                };
                // The factor snaps, and not the result, as a model in centimetres has a scale of 0.01.
                let factor = rounded(factor.into(), steps.scale).max(steps.scale);
                let mut scale = self.placed.scale;
                for lane in lanes {
                    scale[*lane] *= factor;
                }
                scale.is_finite().then_some(Posing::Scale(scale))
            }
        }
    }

    /// In the parent's space: where a pixel's ray comes nearest to a handle's axis, or meets the ground through the object.
    fn point_at(&self, handle: Handle, pixel: Vec2) -> Option<DVec3> {
        let to_parent = self.placed.parent_to_world.inverse();
        let eye = to_parent.transform_point3(self.lens.eye.into());
        let direction = to_parent.transform_vector3(self.lens.ray(pixel).into());
        let to_object = self.placed.position - eye;
        let normal = match handle {
            // Of the planes through the axis, the one that most faces the eye.
            Handle::Axis(axis) => to_object.reject_from_normalized(DVec3::AXES[axis]),
            Handle::Middle => DVec3::Y,
        };
        let distance = to_object.dot(normal) / direction.dot(normal);
        (distance > 0.0).then(|| eye + direction * distance)
    }
}
