//! A baked collider as avian's.
//!
//! A baked shape has its object's stretch worked in, and avian scales a collider by its entity's `Transform`. So the two must not
//! both count. Where one part can be shrunk by that scale, it goes on the twin itself. Otherwise each part is an entity, below one
//! that undoes the scale.

use avian3d::parry::shape::{HeightField, HeightFieldFlags, SharedShape};
use avian3d::parry::utils::Array2;
use avian3d::prelude::*;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::event::EventPattern;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use foldhash::HashMap;
use subscene_physics::notes::{BakedScale, mean_scale};
use subscene_physics::{ColliderHeights, ColliderPart, Geometry, GeometryView, Heights, PhysicsCollider};
use subscene_runtime::glam::{Quat, Vec3};
use subscene_runtime::transform::{LocalToWorld, LocalTransform, PostTransformMatrix};
use subscene_runtime::{BlobRef, Component as _};

use crate::convert::{Convert, Converter, convert_again};
use crate::mirror;
use crate::warnings::warn_once;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Geometry(BlobRef<Geometry>),
    Heights(BlobRef<Heights>),
}

/// The shapes that were made while scenes have been arriving, each with the bits of its scale.
#[derive(Resource, Default)]
pub(super) struct Shapes {
    made: HashMap<(Source, [u32; 3]), Collider>,
    was_used: bool,
}

pub(super) fn forget_shapes(mut shapes: ResMut<Shapes>) {
    if !std::mem::take(&mut shapes.was_used) {
        shapes.made.clear();
    }
}

/// How an entity stands, as it was baked.
pub(super) struct Stance {
    /// By how much avian will scale a collider on it.
    scale: Vec3,
    /// From the frame that its shapes and its mass were baked in, to avian's. They differ if it is mirrored.
    pub turn: Quat,
    /// How much larger it is than its shapes.
    growth: f32,
}

impl Stance {
    pub fn of(converter: &Converter<'_>) -> Self {
        let matrix = converter.get::<LocalToWorld>().unwrap_or_default().matrix;
        let (scale, rotation, _) = matrix.to_scale_rotation_translation();
        let frame = LocalTransform::decompose(matrix.as_dmat4()).0;
        let size = converter.get::<BakedScale>().map_or(frame.scale, |baked| mean_scale(matrix) / baked.stretch);
        let growth = size / converter.get::<PhysicsCollider>().map_or(1.0, |collider| collider.baked_scale);
        Self { scale, turn: (rotation.inverse() * frame.rotation).normalize(), growth }
    }

    /// Whether the twin itself can have this part.
    fn suits(&self, part: &ColliderPart, converter: &Converter<'_>) -> bool {
        let is_aligned = part.position == Vec3::ZERO && (self.turn * part.rotation).is_near_identity();
        let is_uniform = self.scale.abs_diff_eq(Vec3::splat(self.scale.x), 1e-5 * self.scale.x);
        let can_stretch = matches!(converter.blob(part.geometry), Some(GeometryView::Box { .. }));
        is_aligned && self.scale.min_element() > 0.0 && (is_uniform || can_stretch)
    }
}

fn parts_of(collider: PhysicsCollider, converter: &Converter<'_>) -> Vec<ColliderPart> {
    let parts = converter.blob(collider.shape).into_iter().flat_map(|shape| shape.parts.iter());
    let owned = parts.map(|part| ColliderPart {
        geometry: part.geometry,
        position: part.position,
        rotation: part.rotation,
        friction: part.friction,
        restitution: part.restitution,
        layers: part.layers,
        collides_with: part.collides_with,
        is_trigger: part.is_trigger,
    });
    owned.collect()
}

fn height_field(grid: <Heights as subscene_runtime::Blob>::View<'_>, scale: Vec3) -> Option<Collider> {
    let heights = grid.heights.as_slice();
    let columns = grid.columns as usize;
    let rows = heights.len().checked_div(columns)?;
    if rows < 2 || columns < 2 || !grid.size.is_finite() || !heights.iter().all(|height| height.is_finite()) {
        return None;
    }
    let heights = Array2::from_fn(rows, columns, |row, column| heights[row * columns + column]);
    Some(
        SharedShape::new(HeightField::with_flags(heights, grid.size * scale, HeightFieldFlags::FIX_INTERNAL_EDGES))
            .into(),
    )
}

/// Only a box is given a scale that is not uniform.
fn solid(geometry: GeometryView<'_>, scale: Vec3) -> Option<Collider> {
    let length = |length: f32| Some(length * scale.x).filter(|length| length.is_finite() && *length >= 0.0);
    let checked = |points: &[Vec3], triangles: &[[u32; 3]]| {
        let is_valid = points.iter().all(|point| point.is_finite())
            && triangles.iter().flatten().all(|at| (*at as usize) < points.len());
        is_valid.then(|| points.iter().map(|point| point * scale).collect::<Vec<_>>())
    };
    Some(match geometry {
        GeometryView::Box { half_size } if half_size.is_finite() => {
            let size = 2.0 * half_size.abs() * scale;
            Collider::cuboid(size.x, size.y, size.z)
        }
        GeometryView::Box { .. } => return None,
        GeometryView::Sphere { radius } => Collider::sphere(length(radius)?),
        GeometryView::Capsule { radius, half_height } => Collider::capsule(length(radius)?, 2.0 * length(half_height)?),
        GeometryView::Cylinder { radius, half_height } => {
            Collider::cylinder(length(radius)?, 2.0 * length(half_height)?)
        }
        GeometryView::ConvexHull { points, triangles } => {
            SharedShape::convex_mesh(checked(points.as_slice(), triangles.as_slice())?, triangles.as_slice())?.into()
        }
        GeometryView::TriangleMesh { points, triangles } => {
            let points = checked(points.as_slice(), triangles.as_slice())?;
            let flags = avian3d::parry::shape::TriMeshFlags::FIX_INTERNAL_EDGES_TWO_SIDED;
            SharedShape::trimesh_with_flags(points, triangles.as_slice().into(), flags).ok()?.into()
        }
    })
}

fn shape(source: Source, scale: Vec3, converter: &mut Converter<'_>) -> Option<Collider> {
    let key = (source, scale.to_array().map(f32::to_bits));
    let mut shapes = converter.world().resource_mut::<Shapes>();
    shapes.was_used = true;
    if let Some(made) = shapes.made.get(&key) {
        return Some(made.clone());
    }
    let made = match source {
        Source::Geometry(geometry) => solid(converter.blob(geometry)?, scale),
        Source::Heights(heights) => height_field(converter.blob(heights)?, scale),
    };
    match &made {
        Some(made) => drop(converter.world().resource_mut::<Shapes>().made.insert(key, made.clone())),
        None => warn_once("a collider with a damaged or empty shape is left out".into()),
    }
    made
}

type Surface = (Friction, Restitution, CollisionLayers);
/// A trigger is there to be heard of.
type Trigger = (Sensor, CollisionEventsEnabled);

fn surface(part: &ColliderPart) -> Surface {
    let restitution = Restitution::new(part.restitution).with_combine_rule(CoefficientCombine::Max);
    (Friction::new(part.friction), restitution, CollisionLayers::from_bits(part.layers, part.collides_with))
}

pub(super) struct Colliders;

impl Convert for Colliders {
    type Source = PhysicsCollider;
    type Bundle = (Collider, Surface);
    const ALSO: &[&str] =
        &[ColliderHeights::SPEC.name, BakedScale::SPEC.name, LocalToWorld::SPEC.name, PostTransformMatrix::SPEC.name];

    fn convert(collider: PhysicsCollider, converter: &mut Converter<'_>) -> Option<Self::Bundle> {
        let (source, twin) = (converter.source(), converter.entity());
        if converter.world().get::<Disabled>(twin).is_some() {
            mirror::insert(converter.world(), vec![(twin, FollowsActivity(source))]);
            return None;
        }
        let stance = Stance::of(converter);
        if !(stance.scale.recip().is_finite() && stance.growth.is_finite() && stance.turn.is_finite()) {
            warn_once("a collider whose object is scaled to nothing is left out".into());
            return None;
        }
        let parts = parts_of(collider, converter);
        let heights = converter.get::<ColliderHeights>().map(|it| Source::Heights(it.heights));
        let source_of = |part: &ColliderPart| {
            heights.filter(|_| part.geometry.is_null()).unwrap_or(Source::Geometry(part.geometry))
        };
        if let [part] = &parts[..]
            && stance.suits(part, converter)
        {
            return Some((shape(source_of(part), stance.growth / stance.scale, converter)?, surface(part)));
        }

        // Now, as avian stops propagating to an entity's descendants when that loses a collider.
        mirror::remove::<Collider>(converter.world(), twin);
        mirror::insert(converter.world(), vec![(twin, FollowsActivity(source))]);
        let unscaled = converter.spawn_part(Transform::from_scale(stance.scale.recip()));
        for part in &parts {
            let Some(shape) = shape(source_of(part), Vec3::splat(stance.growth), converter) else { continue };
            let place = Transform::from_translation(stance.turn * part.position * stance.growth)
                .with_rotation(stance.turn * part.rotation);
            let mut entity = converter.world().spawn((ChildOf(unscaled), place));
            if part.is_trigger {
                entity.insert(Trigger::default());
            }
            entity.insert((shape, surface(part)));
        }
        None
    }
}

/// For a part that is on the twin itself.
pub(super) struct Triggers;

impl Convert for Triggers {
    type Source = PhysicsCollider;
    type Bundle = Trigger;
    const ALSO: &[&str] = Colliders::ALSO;

    fn convert(collider: PhysicsCollider, converter: &mut Converter<'_>) -> Option<Trigger> {
        let is_trigger = matches!(&parts_of(collider, converter)[..], [part] if part.is_trigger);
        is_trigger.then(Trigger::default)
    }
}

/// On a twin whose colliders are made again when it is disabled or enabled, with its baked entity. `Disabled` does not reach its
/// parts, and avian never attaches a collider that was disabled when it came.
#[derive(Component)]
pub(super) struct FollowsActivity(subscene_runtime::Entity);

pub(super) fn follow_activity<E: EventPattern<Event: EntityEvent>>(
    event: On<E>,
    following: Query<(), (With<FollowsActivity>, Allow<Disabled>)>,
    mut commands: Commands,
) {
    let twin = event.event_target();
    if following.contains(twin) {
        commands.queue(move |bevy: &mut World| {
            let Some(&FollowsActivity(source)) = bevy.get(twin) else { return };
            mirror::keeping_what_is_written(bevy, (source, twin), |bevy| {
                convert_again::<Colliders>(bevy, (source, twin))
            });
        });
    }
}
