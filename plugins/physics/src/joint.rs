//! Joints between bodies.

use subscene_runtime::prelude::*;

/// What a joint leaves free. Its axis is the X of its frames.
#[derive(Plain, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u8)]
pub enum JointKind {
    /// Nothing.
    Fixed,
    /// Turning about the axis.
    Hinge,
    /// Moving along the axis.
    Slider,
    /// All turning.
    Ball,
    /// Everything, but it pulls the anchors towards the joint's `length` apart.
    Spring,
    /// Everything, while the anchors are within the joint's `length`.
    Rope,
}

/// Drives a hinge, a slider or a ball joint, in radians or in lengths.
#[derive(Plain, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[repr(C)]
pub struct Motor {
    /// How fast it goes, if it has no `target`. At 0, the motor is a brake.
    pub speed: f32,
    /// Where it goes.
    pub target: Maybe<f32>,
    /// How briskly it goes to its `target`, in hertz. It is nearly there after `1 / frequency` seconds.
    pub frequency: f32,
    /// The greatest force or torque that it uses.
    pub max_force: f32,
}

impl Motor {
    /// One that keeps a speed.
    pub fn at_speed(speed: f32) -> Self {
        Self { speed, target: None.into(), frequency: 2.0, max_force: f32::MAX }
    }

    /// One that goes to an angle or an offset, and holds it.
    pub fn towards(target: f32) -> Self {
        Self { target: Some(target).into(), ..Self::at_speed(0.0) }
    }
}

/// Holds a body to another, or to the world. It can be on any entity, and acts while that and its bodies are alive and active. The game
/// may change it between steps.
///
/// ```
/// # use subscene_physics::*;
/// # use subscene_runtime::prelude::*;
/// # let mut world = World::new();
/// # let wheel = world.spawn(LocalTransform::IDENTITY)?;
/// let mut axle = PhysicsJoint::new(JointKind::Hinge, wheel, Entity::NULL);
/// axle.other_frame = LocalTransform::at(Vec3::Y * 2.0);
/// axle.motor = Some(Motor::at_speed(3.0)).into();
/// world.spawn(axle)?;
/// # Ok::<(), subscene_runtime::Error>(())
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "physics::PhysicsJoint")]
#[non_exhaustive]
#[repr(C)]
pub struct PhysicsJoint {
    /// The anchor and the axes, in the space of `body`. Its scale is not used.
    pub frame: LocalTransform,
    /// The same, in the space of `other`.
    pub other_frame: LocalTransform,
    /// The transform that `body` was baked with; in a prefab, as seen from the root. Lengths grow if its scale does.
    pub(crate) baked: Maybe<LocalTransform>,
    /// From where `body` was baked to where it was first simulated. A frame that was baked in the world is moved by that.
    pub(crate) placement: Maybe<LocalTransform>,
    /// What `baked` was when the joint last acted. It differs once a patch has moved the body.
    pub(crate) last_baked: Maybe<LocalTransform>,
    /// The body that is held.
    pub body: Entity,
    /// What holds it. Null is the world, if `holds_to_world` is set.
    pub other: Entity,
    /// The least and the greatest angle about the axis, in radians from -π to π; or for a slider, offset along it.
    pub limits: Maybe<[f32; 2]>,
    /// How far a ball joint's axis may lean, in radians.
    pub swing: Maybe<f32>,
    /// Drives it.
    pub motor: Maybe<Motor>,
    /// Of a rope, or of a spring at rest.
    pub length: f32,
    /// A spring's force for each unit of stretch.
    pub stiffness: f32,
    /// A spring's force for each unit of speed.
    pub damping: f32,
    /// It breaks under more than this.
    pub break_force: f32,
    /// It breaks under more than this.
    pub break_torque: f32,
    /// What it leaves free.
    pub kind: JointKind,
    /// Whether its two bodies collide.
    pub collides: bool,
    /// A broken joint does nothing. Clear this to mend it.
    pub is_broken: bool,
    /// Whether a null `other` means the world, and not a body that a save has lost. The simulation clears it if `other` is not null.
    pub holds_to_world: bool,
}

impl PhysicsJoint {
    /// One between the origins of two bodies, with no limit and no motor. A null `other` is the world.
    pub fn new(kind: JointKind, body: Entity, other: Entity) -> Self {
        Self {
            frame: LocalTransform::IDENTITY,
            other_frame: LocalTransform::IDENTITY,
            baked: None.into(),
            placement: None.into(),
            last_baked: None.into(),
            body,
            other,
            limits: None.into(),
            swing: None.into(),
            motor: None.into(),
            length: 1.0,
            stiffness: 100.0,
            damping: 1.0,
            break_force: f32::MAX,
            break_torque: f32::MAX,
            kind,
            collides: matches!(kind, JointKind::Spring | JointKind::Rope),
            is_broken: false,
            holds_to_world: other.is_null(),
        }
    }
}
