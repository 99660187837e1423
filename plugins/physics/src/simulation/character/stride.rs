//! One step of one character: it is carried, then walks, then rises or falls.

use rapier3d::prelude::{ColliderHandle, Pose};
use smallvec::SmallVec;
use subscene_runtime::prelude::*;

use super::probe::{Obstacle, Probe};
use crate::Character;
use crate::character::Drift;

/// How many surfaces one move may slide along.
const MOST_SLIDES: usize = 5;

pub struct Stride {
    pub feet: Vec3,
    pub rotation: Quat,
    pub ground: Option<Obstacle>,
    pub bumps: SmallVec<[Obstacle; 2]>,
}

/// What a character stands on, with where that was and is.
#[derive(Clone, Copy)]
pub struct Platform {
    pub collider: ColliderHandle,
    pub then: Pose,
    pub now: Pose,
    /// If not, only the game or an animation moves it.
    pub has_velocity: bool,
}

/// Where a move ended, and what was in its way.
struct Slide {
    feet: Vec3,
    bumps: SmallVec<[Obstacle; 2]>,
}

/// What is left of a motion that meets a surface. Between two surfaces, it runs along their crease.
fn deflect(motion: Vec3, normal: Vec3, earlier: Option<Vec3>) -> Vec3 {
    let along = motion.reject_from_normalized(normal);
    match earlier {
        Some(earlier) if along.dot(earlier) < 0.0 => {
            motion.project_onto_normalized(normal.cross(earlier).normalize_or_zero())
        }
        _ => along,
    }
}

/// Moves across the ground. Walkable slopes are climbed with no loss of pace, and steeper ones are taken for upright walls.
fn walk(probe: &Probe<'_>, mut feet: Vec3, mut across: Vec3, mut ground_normal: Vec3) -> Slide {
    let up = probe.up;
    let mut bumps = SmallVec::new();
    let mut last_wall = None;
    for _ in 0..MOST_SLIDES {
        // Going down is left to snapping, which knows whether the ground goes on.
        let motion = across + up * (-across.dot(ground_normal) / ground_normal.dot(up)).max(0.0);
        let Some(direction) = motion.try_normalize() else { break };
        let Some(hit) = probe.cast(feet, direction, motion.length()) else {
            feet += motion;
            break;
        };
        let distance = hit.distance.max(0.0);
        feet += direction * distance;
        across *= 1.0 - distance / motion.length();
        if probe.is_walkable(hit.normal) {
            ground_normal = hit.normal;
            continue;
        }
        bumps.push(hit);
        let Some(wall) = hit.normal.reject_from_normalized(up).try_normalize() else { break };
        across = deflect(across, wall, last_wall.replace(wall)).reject_from_normalized(up);
    }
    Slide { feet, bumps }
}

/// Tries the same walk from higher up, and comes down on a ledge that is no more than `height` above the ground.
fn step_up(probe: &Probe<'_>, feet: Vec3, across: Vec3, ground: &Obstacle, height: f32) -> Option<Slide> {
    let up = probe.up;
    // On an edge, the round end of the capsule hangs below what it stands on.
    let wanted = height + (ground.point - feet).dot(up).max(0.0) + probe.skin;
    let lift = probe.cast(feet, up, wanted).map_or(wanted, |ceiling| ceiling.distance.max(0.0));
    let mut slide = walk(probe, feet + up * lift, across, up);
    let ledge = probe.ground_below(slide.feet, lift + probe.skin)?;
    slide.feet -= up * ledge.distance;
    ((ledge.point - ground.point).dot(up) <= height + probe.skin / 4.0).then_some(slide)
}

impl Stride {
    pub fn take(
        probe: &Probe<'_>,
        character: &mut Character,
        frame: LocalTransform,
        platform: Option<Platform>,
        gravity: Vec3,
        seconds: f32,
    ) -> Self {
        let up = probe.up;
        let mut stride = Self { feet: frame.position, rotation: frame.rotation, ground: None, bumps: SmallVec::new() };
        if let Some(platform) = platform {
            let shift = if platform.now == platform.then { Vec3::ZERO } else { stride.ride(probe, platform) };
            if platform.has_velocity {
                character.drift = Drift::at(shift / seconds);
            } else if shift.length() < character.height * frame.scale {
                // Any further, and the platform has been teleported.
                character.drift.follow(shift / seconds, seconds);
            }
        }
        (stride.feet, character.is_squeezed) = probe.pushed_out(stride.feet);

        if !character.rise.is_finite() {
            character.rise = 0.0;
        }
        let is_footed = character.is_grounded && character.rise <= 0.0;
        let ground = if is_footed { probe.ground_below(stride.feet, 2.0 * probe.skin) } else { None };
        let mut velocity = if character.walk.is_finite() { character.walk } else { Vec3::ZERO };
        if !character.is_grounded {
            velocity += character.drift.velocity;
        }
        let across = velocity.reject_from_normalized(up) * seconds;
        stride.cross(probe, across, ground.as_ref(), character.step_height * frame.scale);

        if ground.is_some() {
            stride.ground = probe.ground_below(stride.feet, character.snap * frame.scale + 2.0 * probe.skin);
            stride.feet -= up * stride.ground.map_or(0.0, |ground| ground.distance);
        }
        if stride.ground.is_none() {
            if character.is_grounded {
                // A jump from a rising lift goes that much higher. One from a sinking lift is not spoilt.
                character.rise += character.drift.velocity.dot(up).max(0.0);
            }
            let before = character.rise;
            character.rise += gravity.dot(up) * seconds;
            // The mean of the two speeds gives a jump its true height at any rate of steps.
            if stride.fly(probe, (before + character.rise) / 2.0 * seconds) {
                character.rise = 0.0;
            }
        }
        character.is_grounded = stride.ground.is_some();
        if let Some(ground) = stride.ground {
            character.rise = 0.0;
            character.ground_normal = ground.normal;
        }
        stride
    }

    /// Follows a platform as far as walls allow, and turns with it. Returns how far the platform moved the spot.
    fn ride(&mut self, probe: &Probe<'_>, Platform { collider: platform, then, now, .. }: Platform) -> Vec3 {
        let shift = now * then.inverse_transform_point(self.feet) - self.feet;
        let turn = (now.rotation * then.rotation.inverse()).to_scaled_axis().project_onto_normalized(probe.up);
        if now.rotation != then.rotation {
            self.rotation = (Quat::from_scaled_axis(turn) * self.rotation).normalize();
        }
        // The platform is at its new place already, and would be in the way.
        let body = probe.scene.colliders[platform].parent();
        let is_other = |handle: ColliderHandle, collider: &rapier3d::prelude::Collider| {
            let is_platform = handle == platform || body.is_some() && collider.parent() == body;
            !is_platform && probe.scene.filter.predicate.is_none_or(|is_obstacle| is_obstacle(handle, collider))
        };
        let mut others = *probe;
        others.scene.filter.predicate = Some(&is_other);
        let rise = shift.dot(probe.up);
        let slide = walk(&others, self.feet, shift - probe.up * rise, probe.up);
        self.bumps.extend(slide.bumps);
        let direction = probe.up * rise.signum();
        self.feet = slide.feet;
        self.feet +=
            direction * others.cast(self.feet, direction, rise.abs()).map_or(rise.abs(), |hit| hit.distance.max(0.0));
        shift
    }

    fn cross(&mut self, probe: &Probe<'_>, across: Vec3, ground: Option<&Obstacle>, step_height: f32) {
        let start = self.feet;
        let mut slide = walk(probe, start, across, ground.map_or(probe.up, |ground| ground.normal));
        let progress = |slide: &Slide| (slide.feet - start).dot(across.normalize_or_zero());
        if let Some(ground) = ground.filter(|_| !slide.bumps.is_empty() && step_height > 0.0)
            && let Some(higher) = step_up(probe, start, across, ground, step_height)
            && progress(&higher) > progress(&slide) + 0.01 * across.length()
        {
            slide = higher;
        }
        self.feet = slide.feet;
        self.bumps.extend(slide.bumps);
    }

    /// Moves up or down, sliding along what is steep. Returns whether a ceiling stopped it.
    fn fly(&mut self, probe: &Probe<'_>, rise: f32) -> bool {
        let start = self.feet;
        let mut motion = probe.up * rise;
        let mut last_normal = None;
        let mut last_hit = None;
        for _ in 0..MOST_SLIDES {
            let Some(direction) = motion.try_normalize() else { break };
            let Some(hit) = probe.cast(self.feet, direction, motion.length()) else {
                self.feet += motion;
                return false;
            };
            self.feet += direction * hit.distance.max(0.0);
            if rise > 0.0 && hit.normal.dot(probe.up) < -std::f32::consts::FRAC_1_SQRT_2 {
                self.bumps.push(hit);
                return true;
            }
            if rise < 0.0
                && let Some(normal) = probe.surface_at(&hit)
            {
                self.ground = Some(Obstacle { normal, ..hit });
                return false;
            }
            motion -= direction * hit.distance.max(0.0);
            motion = deflect(motion, hit.normal, last_normal.replace(hit.normal));
            last_hit = Some(hit);
        }
        // Wedged between steep slopes, it stands, so that it can jump out.
        let is_wedged = (self.feet - start).dot(probe.up).abs() < 0.05 * rise.abs();
        if is_wedged && rise < 0.0 {
            self.ground = last_hit.map(|hit| Obstacle { normal: probe.up, ..hit });
        }
        is_wedged
    }
}
