//! Colliders and bodies as avian's.

#[cfg(feature = "reflect")]
mod joints;
mod shapes;
mod waiting;

use avian3d::prelude::*;
use bevy_app::{App, PreUpdate};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use subscene_physics::notes::{ChildCollider, PartOf, StartsWithRoot};
use subscene_physics::{
    Kinematic, PhysicsBody, PhysicsCollider, PhysicsMass, PhysicsVelocity, SmoothMotion, WaitsForGround,
};
use subscene_runtime::transform::LocalToWorld;
use subscene_runtime::{Buffer, Component as _};

use crate::SubsceneSystems;
use crate::convert::{Convert, ConvertBaked, Converter};
use crate::place::origin_of;
#[cfg(feature = "reflect")]
pub(crate) use joints::expect as expect_joints;
use shapes::Stance;
pub(crate) use waiting::start_with_root;

pub(crate) fn register(app: &mut App) {
    app.init_resource::<shapes::Shapes>();
    // A body is there before its colliders, so that those are attached to it and not to one above.
    app.convert_baked::<Fixed>().convert_baked::<Moving>().convert_baked::<Weighed>().convert_baked::<Moves>();
    app.convert_baked::<Swept>().convert_baked::<Smooth>().convert_baked::<waiting::Waits>();
    app.convert_baked::<shapes::Triggers>().convert_baked::<shapes::Colliders>();
    let moved = (shapes::forget_shapes, waiting::hold_bodies.run_if(resource_exists::<Gravity>));
    app.add_systems(PreUpdate, moved.after(SubsceneSystems));
    #[cfg(feature = "reflect")]
    {
        use joints::hold;
        let all = (
            hold::<FixedJoint>,
            hold::<RevoluteJoint>,
            hold::<PrismaticJoint>,
            hold::<SphericalJoint>,
            hold::<DistanceJoint>,
        );
        app.add_systems(PreUpdate, all.after(waiting::hold_bodies).after(SubsceneSystems));
    }
    app.add_observer(shapes::follow_activity::<Add<Disabled>>)
        .add_observer(shapes::follow_activity::<Remove<Disabled>>);
    app.add_systems(bevy_app::FixedFirst, waiting::follow_roots)
        .add_systems(bevy_app::PostUpdate, waiting::follow_roots);
}

/// A collider with no body.
struct Fixed;

impl Convert for Fixed {
    type Source = PhysicsCollider;
    type Bundle = RigidBody;
    // The rest are the bakers' notes for Subscene's own simulation.
    const ALSO: &[&str] =
        &[PhysicsBody::SPEC.name, PartOf::SPEC.name, Buffer::<ChildCollider>::SPEC.name, StartsWithRoot::SPEC.name];

    /// It has the body's kind if there is one, so that neither conversion takes away what the other has made.
    fn convert(_: PhysicsCollider, converter: &mut Converter<'_>) -> Option<RigidBody> {
        Some(kind_of(converter))
    }
}

fn kind_of(converter: &Converter<'_>) -> RigidBody {
    match (converter.get::<PhysicsBody>(), converter.get::<Kinematic>()) {
        (None, _) => RigidBody::Static,
        (Some(_), None) => RigidBody::Dynamic,
        (Some(_), Some(_)) => RigidBody::Kinematic,
    }
}

struct Moving;

impl Convert for Moving {
    type Source = PhysicsBody;
    type Bundle = (LinearDamping, AngularDamping, GravityScale, waiting::Arriving);
    const ALSO: &[&str] = &[Kinematic::SPEC.name, PhysicsCollider::SPEC.name];

    fn convert(body: PhysicsBody, converter: &mut Converter<'_>) -> Option<Self::Bundle> {
        let (twin, kind) = (converter.entity(), kind_of(converter));
        if converter.world().get::<RigidBody>(twin) != Some(&kind) {
            converter.world().entity_mut(twin).insert(kind);
        }
        let arriving = waiting::Arriving::of(converter);
        Some((
            LinearDamping(body.linear_damping),
            AngularDamping(body.angular_damping),
            GravityScale(body.gravity_factor),
            arriving,
        ))
    }
}

struct Weighed;

impl Convert for Weighed {
    type Source = PhysicsMass;
    type Bundle = (Mass, CenterOfMass, AngularInertia, NoAutoMass, NoAutoCenterOfMass, NoAutoAngularInertia);
    const ALSO: &[&str] = &[LocalToWorld::SPEC.name];

    fn convert(mass: PhysicsMass, converter: &mut Converter<'_>) -> Option<Self::Bundle> {
        let turn = Stance::of(converter).turn;
        let inertia = AngularInertia::try_new_with_local_frame(mass.inertia, turn * mass.orientation).ok()?;
        Some((
            Mass(mass.mass),
            CenterOfMass(turn * mass.center),
            inertia,
            NoAutoMass,
            NoAutoCenterOfMass,
            NoAutoAngularInertia,
        ))
    }
}

struct Moves;

impl Convert for Moves {
    type Source = PhysicsVelocity;
    type Bundle = (LinearVelocity, AngularVelocity);

    /// A scene that is turned turns its velocities too.
    fn convert(velocity: PhysicsVelocity, converter: &mut Converter<'_>) -> Option<Self::Bundle> {
        let turn = waiting::root_of(converter)
            .map(|root| origin_of(converter.world(), root).to_scale_rotation_translation().1);
        let turn = turn.unwrap_or_default();
        Some((LinearVelocity(turn * velocity.linear), AngularVelocity(turn * velocity.angular)))
    }
}

struct Swept;

impl Convert for Swept {
    type Source = PhysicsBody;
    type Bundle = SweptCcd;

    fn convert(body: PhysicsBody, _: &mut Converter<'_>) -> Option<SweptCcd> {
        body.is_fast.then(SweptCcd::default)
    }
}

struct Smooth;

impl Convert for Smooth {
    type Source = SmoothMotion;
    type Bundle = TransformInterpolation;

    fn convert(_: SmoothMotion, _: &mut Converter<'_>) -> Option<TransformInterpolation> {
        Some(TransformInterpolation)
    }
}

impl Convert for waiting::Waits {
    type Source = WaitsForGround;
    type Bundle = Self;

    fn convert(_: WaitsForGround, _: &mut Converter<'_>) -> Option<Self> {
        Some(Self)
    }
}
