//! From baked transforms to `Transform`, `GlobalTransform` and `ChildOf`.

use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use subscene_runtime as ours;
use subscene_runtime::glam::{Affine3A, DMat3, Mat3, Mat4, Quat};
use subscene_runtime::scene::Edit;
use subscene_runtime::transform::{LocalToWorld, LocalTransform, Parent, PostTransformMatrix, scale_rotation_position};

use crate::baked::{Baked, Hidden};
use crate::groups::MemberOf;
use crate::mirror::{self, Pair};

/// Less shear than this is rounding.
const TOLERANCE: f32 = 1e-5;

/// Marks an extra parent. A `Transform` cannot shear, but a scale on this followed by a rotation on its child can.
#[derive(Component)]
pub(crate) struct Shear;

/// What an entity's baked components say of its place.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    parent: Option<ours::Entity>,
    /// From its space to its parent's, or else to its scene's; `None` if it has no transform.
    matrix: Option<Mat4>,
}

type Parts<'a> =
    (Option<&'a LocalToWorld>, Option<&'a Parent>, Option<&'a LocalTransform>, Option<&'a PostTransformMatrix>);

impl Place {
    #[inline]
    fn of((placed, parent, local, post): Parts<'_>) -> Self {
        let relative =
            parent.and(local).map(|local| local.to_matrix() * post.map_or(Mat4::IDENTITY, |post| post.matrix));
        Self {
            parent: parent.and(local).and(parent).map(|parent| parent.entity),
            matrix: relative.or(placed.map(|placed| placed.matrix)),
        }
    }
}

#[inline]
fn transform(matrix: &Mat4, tolerance: f32) -> Option<Transform> {
    scale_rotation_position(matrix, tolerance).map(|(scale, rotation, translation)| Transform {
        translation,
        rotation,
        scale,
    })
}

/// Two transforms whose product is a sheared matrix: its singular value decomposition, by Jacobi's rotations.
fn unshear(matrix: &Mat4) -> (Transform, Transform) {
    let linear = Mat3::from_mat4(*matrix).as_dmat3();
    let mut turned = DMat3::IDENTITY;
    for (a, b) in [(0, 1), (1, 2), (0, 2)].repeat(8) {
        let [first, second] = [a, b].map(|axis| linear * turned.col(axis));
        let (sine, cosine) =
            (0.5 * (2.0 * first.dot(second)).atan2(first.length_squared() - second.length_squared())).sin_cos();
        let before = turned;
        *turned.col_mut(a) = cosine * before.col(a) + sine * before.col(b);
        *turned.col_mut(b) = cosine * before.col(b) - sine * before.col(a);
    }
    let outer = Mat4 { w_axis: matrix.w_axis, ..Mat4::from_mat3((linear * turned).as_mat3()) };
    (
        transform(&outer, f32::INFINITY).unwrap_or_default(),
        Transform::from_rotation(Quat::from_mat3(&turned.transpose().as_mat3()).normalize()),
    )
}

/// Works out where twins go. Those with no parent go under `root`, if there is one.
pub(crate) struct Placer<'w> {
    bevy: &'w World,
    baked: &'w Baked,
    parts: ours::query::Query<'w, Parts<'static>, Hidden>,
    root: Option<Entity>,
    origin: Affine3A,
}

/// A twin's place in Bevy's terms.
struct Target {
    parent: Option<Entity>,
    matrix: Option<Mat4>,
    global: GlobalTransform,
}

impl Target {
    /// `None` unless it has a parent, and a transform without shear.
    #[inline]
    fn bundle(&self) -> Option<(Transform, GlobalTransform, ChildOf)> {
        Some((transform(self.matrix.as_ref()?, TOLERANCE)?, self.global, ChildOf(self.parent?)))
    }
}

impl<'w> Placer<'w> {
    pub fn new(bevy: &'w World, root: Option<Entity>) -> Option<Self> {
        let origin = |root| {
            let own = bevy.get::<Transform>(root)?;
            let global = bevy.get::<GlobalTransform>(root)?;
            // A root that is new has not been propagated yet.
            Some(if bevy.get::<ChildOf>(root).is_some() { global.affine() } else { own.compute_affine() })
        };
        let baked = bevy.resource::<Baked>();
        let origin = root.and_then(origin).unwrap_or_default();
        Some(Self { bevy, baked, parts: baked.world.read_filtered().ok()?, root, origin })
    }

    /// The target, and whether the entity has a parent with no twin. It is then placed as if it had none.
    #[inline]
    fn target(&self, entity: ours::Entity) -> Option<(Target, bool)> {
        let parts = self.parts.get(entity).ok()?;
        let place = Place::of(parts);
        let world = parts.0.map(|placed| placed.matrix);
        let parent =
            place.parent.and_then(|parent| self.baked.twin(parent)).filter(|twin| self.bevy.get_entity(*twin).is_ok());
        let target = Target {
            parent: parent.or(self.root),
            matrix: if parent.is_some() { place.matrix } else { world.or(place.matrix) },
            global: GlobalTransform::from(self.origin * Affine3A::from_mat4(world.unwrap_or_default())),
        };
        Some((target, place.parent.is_some() && parent.is_none()))
    }

    /// All that places an entity, if one bundle does and its parent is there already.
    #[inline]
    pub fn usual(&self, entity: ours::Entity) -> Option<(Transform, GlobalTransform, ChildOf)> {
        self.target(entity).filter(|(_, lacks_parent)| !lacks_parent)?.0.bundle()
    }
}

/// Places twins whose parents' twins exist.
pub(crate) fn place(bevy: &mut World, pairs: &[Pair], root: Option<Entity>) {
    let mut usual = Vec::with_capacity(pairs.len());
    let mut unusual = Vec::new();
    if let Some(placer) = Placer::new(bevy, root) {
        for ((target, _), twin) in pairs.iter().filter_map(|(entity, twin)| Some((placer.target(*entity)?, *twin))) {
            match target.bundle() {
                Some(bundle) => usual.push((twin, bundle)),
                None => unusual.push((twin, target)),
            }
        }
    }
    mirror::insert(bevy, usual);
    for (twin, target) in unusual {
        place_one(bevy, twin, target);
    }
}

fn place_one(bevy: &mut World, twin: Entity, Target { mut parent, matrix, global }: Target) {
    let mut own = matrix.and_then(|matrix| transform(&matrix, TOLERANCE));
    if let (Some(matrix), None, true) = (matrix, own, bevy.get_entity(twin).is_ok()) {
        let (outer, inner) = unshear(&matrix);
        let extra = bevy.spawn((Shear, outer, MemberOf { owner: twin, is_baked: false })).id();
        mirror::insert(bevy, parent.map(|parent| (extra, ChildOf(parent))).into_iter().collect());
        parent = Some(extra);
        own = Some(inner);
    }
    mirror::insert(bevy, own.map(|own| (twin, (own, global))).into_iter().collect());
    mirror::insert(bevy, parent.map(|parent| (twin, ChildOf(parent))).into_iter().collect());
}

/// Follows one entity's edits. Of its position, rotation and scale, those that the designer left alone keep the game's values.
pub(crate) fn edit(bevy: &mut World, pair @ (entity, twin): Pair, root: Entity, edits: &[Edit]) {
    fn versions<T: ours::Component + Clone>(baked: &Baked, entity: ours::Entity, edits: &[Edit]) -> [Option<T>; 2] {
        let now = baked.get::<T>(entity);
        let edit = edits.iter().find(|edit| edit.component() == T::SPEC.name);
        [edit.map_or(now.clone(), Edit::before), now]
    }
    let baked = bevy.resource::<Baked>();
    let placed = versions(baked, entity, edits);
    let parent = versions(baked, entity, edits);
    let local = versions(baked, entity, edits);
    let post = versions(baked, entity, edits);
    let [was, is] =
        [0, 1].map(|at| Place::of((placed[at].as_ref(), parent[at].as_ref(), local[at].as_ref(), post[at].as_ref())));
    let [before, after] = [was, is].map(|place| transform(&place.matrix?, TOLERANCE));
    if let (Some(before), Some(after), true) = (before, after, was.parent == is.parent) {
        let Some(mut current) = bevy.get_mut::<Transform>(twin).filter(|_| before != after) else { return };
        if before.translation != after.translation {
            current.translation = after.translation;
        }
        if [after.rotation, -after.rotation].iter().all(|after| !before.rotation.abs_diff_eq(*after, TOLERANCE)) {
            current.rotation = after.rotation;
        }
        if !before.scale.abs_diff_eq(after.scale, TOLERANCE * after.scale.abs().max_element()) {
            current.scale = after.scale;
        }
    } else if was != is {
        let extra =
            bevy.get::<ChildOf>(twin).map(ChildOf::parent).filter(|parent| bevy.get::<Shear>(*parent).is_some());
        if is.matrix.is_none() {
            mirror::remove::<(Transform, GlobalTransform)>(bevy, twin);
        }
        place(bevy, &[pair], Some(root));
        if let Some(extra) = extra {
            let _ = bevy.try_despawn(extra);
        }
    }
}
