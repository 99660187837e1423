//! The simulation: rapier's world, kept in step with the entities.
//!
//! Nothing is added to an entity to track it, so static colliders stay in their mapped chunks. Change filters find what is new or
//! edited, and rosters what has gone.
//!
//! | Group | Modules |
//! |---|---|
//! | `BUILD` | `copies`, `bodies`, `parts`, `statics` and `joints`; by way of `places`, `fixtures` and `shapes` |
//! | `STEP` | `step`, with `waiting`, `hooks`, `seams`, `events` and `character` |
//! | `EXPORT` | `export`, and in each frame `smoothing` |

mod bodies;
mod character;
mod copies;
mod events;
mod export;
mod fixtures;
mod hooks;
mod joints;
mod keeping;
mod lazy_mesh;
mod outlines;
mod parts;
mod places;
mod queries;
#[cfg(feature = "rapier")]
mod raw;
mod seams;
mod settings;
mod shapes;
mod sleepers;
mod smoothing;
mod statics;
mod step;
mod waiting;

use rapier3d::prelude::{ColliderSet, PhysicsWorld};
use subscene_runtime::prelude::*;

pub use character::Bump;
pub use events::{Collision, Touch, Trigger};
pub use hooks::Contact;
pub use joints::{JointBroke, JointState};
pub use outlines::Outline;
pub use queries::{Hit, HitFilter};
pub use settings::{InvalidSetting, PhysicsSettings};

/// Inside `Group::FIXED_STEP`. It holds [`BUILD`], [`STEP`] and [`EXPORT`]: add a system to it, and order it around those.
pub const PHYSICS: Group = Group::new("Physics");
/// Tells rapier of what the game has added, changed and removed.
pub const BUILD: Group = Group::new("PhysicsBuild");
/// Simulates one fixed step, moves the characters, and sends the events.
pub const STEP: Group = Group::new("PhysicsStep");
/// Writes the bodies' transforms and velocities.
pub const EXPORT: Group = Group::new("PhysicsExport");
/// What must happen in a frame, whether or not it had a fixed step.
const EACH_FRAME: Group = Group::new("PhysicsFrame");
/// Keeps queries true while no steps are taken.
const IDLE: Group = Group::new("PhysicsIdle");

/// In order of arrival, which makes runs repeat. It is mostly the order of both the chunks and rapier's tables too, so a pass over
/// all three reads memory in order.
type Tracked<T> = indexmap::IndexMap<Entity, T, foldhash::fast::RandomState>;

/// The simulation, as a resource. Its queries see the colliders as of the last step.
pub struct Physics {
    /// An acceleration.
    pub gravity: Vec3,
    /// While set, no step is taken. Colliders still follow their entities, so queries work.
    pub paused: bool,
    settings: PhysicsSettings,
    rapier: PhysicsWorld,
    mirror: Mirror,
    hooks: hooks::Hooks,
    /// The colliders that the game has asked for room for.
    capacity: usize,
}

/// What rapier has been told of the entities, and has told of them.
#[derive(Clone, Default)]
struct Mirror {
    bodies: bodies::Bodies,
    parts: parts::Parts,
    statics: statics::Statics,
    joints: joints::Joints,
    shapes: shapes::Shapes,
    touching: events::Touching,
    waiting: waiting::Waiting,
    /// Until this is set, rapier is empty, and every entity is built whether or not it has changed.
    is_built: bool,
    /// Whether rapier has been told of something that its queries do not see yet.
    has_news: bool,
    /// What a save knew beyond the components, until the next build has put it back.
    resumed: Option<keeping::Resumed>,
}

impl Default for Physics {
    fn default() -> Self {
        let mut physics = Self {
            gravity: Vec3::NEG_Y * 9.81,
            paused: false,
            settings: PhysicsSettings::default(),
            rapier: step::new_rapier(),
            mirror: Mirror::default(),
            hooks: hooks::Hooks::default(),
            capacity: 0,
        };
        physics.apply_settings();
        physics
    }
}

impl Physics {
    /// With room for so many colliders. Otherwise rapier doubles its room whenever that is full, which makes one step long.
    /// Insert it before [`install`].
    pub fn with_capacity(colliders: usize) -> Self {
        let mut physics = Self { capacity: colliders, ..Self::default() };
        physics.rapier.colliders = ColliderSet::with_capacity(colliders);
        physics
    }

    /// How many bodies are simulated.
    pub fn body_count(&self) -> usize {
        self.mirror.bodies.all.len()
    }

    /// How many colliders rapier has: one for each part of a shape.
    pub fn collider_count(&self) -> usize {
        self.rapier.colliders.len()
    }

    /// Whether a body has come to rest, and costs nothing until something disturbs it.
    pub fn is_asleep(&self, body: Entity) -> bool {
        self.mirror.bodies.all.get(&body).is_some_and(|tracked| tracked.is_asleep)
    }

    /// Whether a body is held still: until its ground loads, or while its `Parent` is not alive.
    pub fn is_waiting(&self, body: Entity) -> bool {
        self.mirror.bodies.all.get(&body).is_some_and(bodies::TrackedBody::is_held)
    }
}

fn add_build_systems(schedule: &mut Schedule, group: Group) {
    schedule.add(group, (copies::start_with_roots, copies::adopt_uncopied_parts, joints::pins::carry_with_anchors));
    schedule.add(group, (bodies::add_and_remove, bodies::follow_game, parts::shape_bodies));
    schedule.add(group, (statics::build_statics, joints::pins::pin_to_world, joints::build_joints, step::finish_build));
}

/// So that images and saves of an older release are converted.
fn register_types(world: &mut World) {
    // This fails only for a type that is loaded already in another layout, and the first update then reports that.
    let _ = world.register::<crate::PhysicsBody>();
    let _ = world.register::<crate::PhysicsMass>();
    let _ = world.register::<crate::PhysicsVelocity>();
    let _ = world.register::<crate::PhysicsCollider>();
    let _ = world.register::<crate::ColliderHeights>();
    let _ = world.register::<crate::PhysicsJoint>();
    let _ = world.register::<crate::Character>();
    let _ = world.register::<crate::Kinematic>();
    let _ = world.register::<crate::SmoothMotion>();
    let _ = world.register::<crate::WaitsForGround>();
    let _ = world.register::<crate::ReportsObstacles>();
    let _ = world.register::<crate::notes::BakedScale>();
    let _ = world.register::<crate::notes::PartOf>();
    let _ = world.register::<crate::notes::StartsWithRoot>();
    let _ = world.register::<Buffer<crate::notes::ChildCollider>>();
}

/// Adds the [`Physics`] resource to a world, and the [`PHYSICS`] group to its schedule.
pub fn install(world: &mut World, schedule: &mut Schedule) {
    register_types(world);
    world.resource_or_default::<Physics>();
    keeping::join(world);
    schedule.add(Group::FIXED_STEP, PHYSICS);
    schedule.add(PHYSICS, BUILD).add(PHYSICS, STEP.after(BUILD)).add(PHYSICS, EXPORT.after(STEP));
    add_build_systems(schedule, BUILD);
    let is_running = |physics: Res<Physics>| !physics.paused;
    schedule.add(STEP, step::step.run_if(is_running)).add(EXPORT, export::export.run_if(is_running));

    let is_idle = |physics: Res<Physics>| physics.paused || !physics.mirror.is_built;
    schedule.add(Group::FRAME, IDLE.after(Group::FIXED_STEP).before(Group::SIMULATION).run_if(is_idle));
    add_build_systems(schedule, IDLE);
    schedule.add(Group::FRAME, EACH_FRAME.after(Group::SIMULATION).before(Group::TRANSFORM));
    schedule.add(EACH_FRAME, (copies::start_with_roots, smoothing::smooth));
}

impl std::fmt::Debug for Physics {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Physics")
            .field("bodies", &self.body_count())
            .field("colliders", &self.collider_count())
            .field("paused", &self.paused)
            .finish_non_exhaustive()
    }
}
