//! Bodies: adding and removing them, and telling rapier of what the game has done to them.

use rapier3d::prelude::{
    ColliderHandle, MassProperties, PhysicsWorld, Pose, RigidBodyBuilder, RigidBodyHandle, RigidBodyType,
};
use subscene_runtime::prelude::*;
use subscene_runtime::query::Roster;

use super::fixtures::{self, Fixtures, Holder};
use super::hooks::Hooks;
use super::places::{self, Places, pose_of};
use super::shapes::growth;
use super::{Physics, Tracked};
use crate::notes::BakedScale;
use crate::{Character, Kinematic, PhysicsBody, PhysicsCollider, PhysicsMass, PhysicsVelocity, ReportsObstacles};

#[derive(Clone, Default)]
pub struct Bodies {
    pub all: Tracked<TrackedBody>,
    roster: Roster,
    /// Those whose colliders may be out of date.
    pub misshapen: Vec<Entity>,
    /// Whether one has come, gone or been resized since the joints were built.
    pub have_changed: bool,
}

/// What moves a body.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Drive {
    Forces,
    Velocity,
    Character,
}

#[derive(Clone)]
pub struct TrackedBody {
    pub handle: RigidBodyHandle,
    pub drive: Drive,
    /// The entity's components as the simulation last left them, so that anything else is the game's doing.
    pub local: LocalTransform,
    pub velocity: PhysicsVelocity,
    /// Where `local` put it in the world.
    pub frame: LocalTransform,
    /// Where it was before the last step.
    pub previous: Pose,
    pub has_parent: bool,
    pub is_asleep: bool,
    pub is_orphan: bool,
    pub lacks_ground: bool,
    /// What each step need not read.
    pub details: Box<Details>,
}

#[derive(Clone, Default)]
pub struct Details {
    pub fixtures: Fixtures,
    made_of: Option<Makeup>,
    /// What a character stands on, and where that was then.
    pub footing: Option<(ColliderHandle, Pose)>,
    /// Where its last step ended.
    pub left_at: Option<Vec3>,
    /// Where the scene or the game last put it.
    pub put_at: Pose,
}

#[derive(Clone, Copy, PartialEq)]
struct Makeup {
    body: PhysicsBody,
    mass: PhysicsMass,
    /// The entity's scale when `mass` was worked out.
    mass_scale: Option<f32>,
    reports_obstacles: bool,
}

impl TrackedBody {
    fn new(handle: RigidBodyHandle, local: LocalTransform, frame: LocalTransform) -> Self {
        Self {
            handle,
            drive: Drive::Forces,
            local,
            velocity: PhysicsVelocity::default(),
            frame,
            previous: pose_of(&frame),
            has_parent: false,
            is_asleep: false,
            is_orphan: false,
            lacks_ground: false,
            details: Box::new(Details { put_at: pose_of(&frame), ..Details::default() }),
        }
    }

    pub fn is_held(&self) -> bool {
        self.is_orphan || self.lacks_ground
    }

    /// Its gravity factor, its mass, and where that mass is.
    pub fn weight(&self) -> [f32; 5] {
        let Some(Makeup { body, mass, .. }) = self.details.made_of else { return [0.0; 5] };
        [body.gravity_factor, mass.mass, mass.center.x, mass.center.y, mass.center.z]
    }

    pub fn holder(&self, entity: Entity) -> Holder {
        let reports_obstacles = self.details.made_of.is_some_and(|made_of| made_of.reports_obstacles);
        Holder { entity, body: Some(self.handle), reports_obstacles }
    }

    /// Gives rapier its type, its mass and its settings.
    pub fn configure(&self, rapier: &mut PhysicsWorld, hooks: &Hooks) {
        let (Some(body), Some(made_of)) = (rapier.bodies.get_mut(self.handle), self.details.made_of) else { return };
        let kind = match self.drive {
            Drive::Forces if self.is_held() => RigidBodyType::Fixed,
            Drive::Forces => RigidBodyType::Dynamic,
            Drive::Velocity | Drive::Character => RigidBodyType::KinematicPositionBased,
        };
        body.set_body_type(kind, true);
        body.set_linear_damping(made_of.body.linear_damping);
        body.set_angular_damping(made_of.body.angular_damping);
        body.set_gravity_scale(made_of.body.gravity_factor, true);
        body.enable_ccd(made_of.body.is_fast);
        let growth = made_of.mass_scale.map_or(1.0, |baked| growth(self.frame.scale / baked));
        let PhysicsMass { orientation, center, mass, inertia } = made_of.mass;
        let inertia = inertia * growth * growth;
        let properties = MassProperties::with_principal_inertia_frame(center * growth, mass, inertia, orientation);
        body.set_additional_mass_properties(properties, true);
        if body.is_dynamic() {
            body.set_linvel(self.velocity.linear, true);
            body.set_angvel(self.velocity.angular, true);
        }
        hooks.activate_for_body(rapier, self.handle);
    }
}

#[derive(Aspect)]
pub struct BodyData<'a> {
    entity: Entity,
    body: &'a PhysicsBody,
    mass: &'a PhysicsMass,
    velocity: &'a PhysicsVelocity,
    local: &'a LocalTransform,
    collider: Option<&'a PhysicsCollider>,
    scale: Option<&'a BakedScale>,
    kinematic: Option<&'a Kinematic>,
    character: Option<&'a Character>,
    reports_obstacles: Option<&'a ReportsObstacles>,
}

/// An entity that arrives in a chunk counts as a change too, so this finds one that has gained or lost a tag.
type Edited = Or<(Changed<PhysicsBody>, Changed<PhysicsMass>, Changed<PhysicsCollider>)>;

pub fn add_and_remove(
    mut physics: ResMut<Physics>,
    all: Query<BodyData>,
    edited: Query<BodyData, Edited>,
    places: Places,
) {
    let Physics { rapier, mirror, hooks, settings, .. } = &mut *physics;
    let bodies = &mut mirror.bodies;
    let departed = bodies.roster.departed(&all);
    for entity in &departed {
        if let Some(tracked) = bodies.all.swap_remove(entity) {
            rapier.remove_body(tracked.handle);
            bodies.have_changed = true;
            mirror.has_news = true;
        }
    }

    let frame_of = |data: &BodyData| places::frame(&places, data.entity).unwrap_or(*data.local);
    let mut work: Vec<BodyData> = if mirror.is_built { edited.iter().collect() } else { all.iter().collect() };
    if mirror.resumed.is_some() {
        work.sort_by_cached_key(|data| places::order_of(&frame_of(data)));
    }
    for data in work {
        let tracked = bodies.all.entry(data.entity).or_insert_with(|| {
            let frame = frame_of(&data);
            let mut body = RigidBodyBuilder::dynamic().pose(pose_of(&frame)).build();
            settings.apply_to_body(&mut body);
            bodies.have_changed = true;
            TrackedBody::new(rapier.insert_body(body), *data.local, frame)
        });
        let drive = match (data.character, data.kinematic) {
            (Some(_), _) => Drive::Character,
            (None, Some(_)) => Drive::Velocity,
            (None, None) => Drive::Forces,
        };
        let made_of = Makeup {
            body: *data.body,
            mass: *data.mass,
            mass_scale: data
                .collider
                .map(|collider| collider.baked_scale * data.scale.map_or(1.0, |scale| scale.growth)),
            reports_obstacles: data.reports_obstacles.is_some(),
        };
        let former = tracked.details.made_of.replace(made_of);
        if former.is_some_and(|former| former.reports_obstacles != made_of.reports_obstacles) {
            fixtures::remove_all(rapier, &mut tracked.details.fixtures);
        }
        if std::mem::replace(&mut tracked.drive, drive) != drive || former != Some(made_of) {
            tracked.velocity = *data.velocity;
            tracked.configure(rapier, hooks);
        }
        bodies.misshapen.push(data.entity);
    }
}

type Motion<'a> = (Entity, &'a LocalTransform, &'a PhysicsVelocity, Option<&'a Parent>);
type MayHaveMoved = Or<(Changed<LocalTransform>, Changed<PhysicsVelocity>, With<Kinematic>, With<Parent>)>;

/// Tells rapier of places and velocities that are not what the simulation left, and of where each kinematic body is going.
pub fn follow_game(
    mut physics: ResMut<Physics>,
    all: Query<Motion, With<PhysicsBody>>,
    moved: Query<Motion, (With<PhysicsBody>, MayHaveMoved)>,
    places: Places,
    time: Res<Time>,
) {
    let Physics { rapier, mirror, hooks, paused, .. } = &mut *physics;
    let is_idle = *paused || !mirror.is_built;
    let bodies = &mut mirror.bodies;
    let mut next = 0;
    let mut follow = |(entity, local, velocity, parent): Motion| {
        // Most often it is the one after the last, which saves hashing.
        if bodies.all.get_index(next).is_none_or(|(expected, _)| *expected != entity) {
            let Some(index) = bodies.all.get_index_of(&entity) else { return };
            next = index;
        }
        let tracked = &mut bodies.all[next];
        next += 1;
        let is_free = tracked.drive != Drive::Velocity && parent.is_none() && !tracked.has_parent;
        if is_free && tracked.frame == *local && tracked.velocity == *velocity {
            return;
        }
        let found = if parent.is_some() { places::frame(&places, entity) } else { Some(*local) };
        let frame = found.unwrap_or(tracked.frame);
        let former = std::mem::replace(&mut tracked.frame, frame);
        let has_new_velocity = std::mem::replace(&mut tracked.velocity, *velocity) != *velocity;
        tracked.local = *local;
        tracked.has_parent = parent.is_some();
        let was_orphan = std::mem::replace(&mut tracked.is_orphan, found.is_none());
        let is_resized = frame.scale != former.scale && growth(frame.scale) != growth(former.scale);
        if is_resized {
            bodies.misshapen.push(entity);
            bodies.have_changed = true;
        }
        if is_resized || was_orphan != tracked.is_orphan {
            tracked.configure(rapier, hooks);
        }

        // Borrowing a body mutably makes rapier look at it again, so that waits until something is known to differ.
        let is_displaced = (frame.position, frame.rotation) != (former.position, former.rotation);
        let jumps = is_displaced && (tracked.drive != Drive::Velocity || is_idle);
        if jumps && let Some(body) = rapier.bodies.get_mut(tracked.handle) {
            body.set_position(pose_of(&frame), true);
            tracked.details.put_at = pose_of(&frame);
            mirror.has_news = true;
        }
        if has_new_velocity
            && tracked.drive == Drive::Forces
            && let Some(body) = rapier.bodies.get_mut(tracked.handle)
        {
            body.set_linvel(velocity.linear, true);
            body.set_angvel(velocity.angular, true);
        }
        if tracked.drive == Drive::Velocity
            && !*paused
            && let Some(body) = rapier.bodies.get_mut(tracked.handle)
        {
            let ahead = places::frame_after(&places, entity, time.fixed_delta().as_secs_f32());
            body.set_next_kinematic_position(pose_of(&ahead.filter(|_| !tracked.lacks_ground).unwrap_or(frame)));
        }
    };
    if mirror.is_built { moved.iter().for_each(&mut follow) } else { all.iter().for_each(&mut follow) }
}
