//! From baked transforms to `Transform`, `GlobalTransform` and `ChildOf`.

use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use subscene_runtime as ours;
use subscene_runtime::glam::{Affine3A, DMat3, Mat3, Mat4, Quat, Vec3};
use subscene_runtime::scene::Edit;
use subscene_runtime::transform::{LocalToWorld, LocalTransform, Parent, PostTransformMatrix, scale_rotation_position};

use crate::baked::{Baked, Hidden};
use crate::groups::MemberOf;
use crate::mirror::{self, Pair};
use crate::streaming::Holder;

/// Less shear than this is rounding.
pub(crate) const TOLERANCE: f32 = 1e-5;

/// A chain of parents that is longer than this is taken to be a circle.
const DEEPEST: usize = 1024;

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

/// `None` if it has more shear than `tolerance`.
#[inline]
pub(crate) fn transform(matrix: &Mat4, tolerance: f32) -> Option<Transform> {
    scale_rotation_position(matrix, tolerance).map(|(scale, rotation, translation)| Transform {
        translation,
        rotation,
        scale,
    })
}

/// Two transforms whose product is a sheared matrix: its singular value decomposition, by Jacobi's rotations.
pub(crate) fn unshear(matrix: &Mat4) -> (Transform, Transform) {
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
pub(crate) struct Target {
    parent: Option<Entity>,
    matrix: Option<Mat4>,
    global: GlobalTransform,
}

/// Where the entity that a scene hangs on is in the world. It may be new, and not have been propagated to yet.
pub(crate) fn origin_of(bevy: &World, root: Entity) -> Affine3A {
    let mut origin = Affine3A::IDENTITY;
    for entity in chain_from(bevy, root) {
        origin = bevy.get::<Transform>(entity).map_or(Affine3A::IDENTITY, Transform::compute_affine) * origin;
    }
    origin
}

impl<'w> Placer<'w> {
    pub fn new(bevy: &'w World, root: Option<Entity>) -> Option<Self> {
        let baked = bevy.resource::<Baked>();
        let origin = root.map_or(Affine3A::IDENTITY, |root| origin_of(bevy, root));
        Some(Self { bevy, baked, parts: baked.world.read_filtered().ok()?, root, origin })
    }

    /// The twin of a baked parent, if that is there.
    #[inline]
    fn spawned(&self, parent: ours::Entity) -> Option<Entity> {
        let twin = self.baked.twins.get(parent);
        twin.entity.filter(|entity| twin.is_spawned && self.bevy.get_entity(*entity).is_ok())
    }

    #[inline]
    fn global(&self, world: &Mat4) -> GlobalTransform {
        (self.origin * Affine3A::from_mat4(*world)).into()
    }

    /// An entity whose parent is not there is placed as if it had none.
    pub fn target(&self, entity: ours::Entity) -> Option<Target> {
        let parts = self.parts.get(entity).ok()?;
        let place = Place::of(parts);
        let world = parts.0.map(|placed| placed.matrix);
        let parent = place.parent.and_then(|parent| self.spawned(parent));
        Some(Target {
            parent: parent.or(self.root),
            matrix: if parent.is_some() { place.matrix } else { world.or(place.matrix) },
            global: self.global(&world.unwrap_or_default()),
        })
    }

    /// All that places an entity, if one bundle does and its parent is there already.
    #[inline]
    pub fn usual(&self, entity: ours::Entity) -> Option<(Transform, GlobalTransform, ChildOf)> {
        let (placed, parent, local, post) = self.parts.get(entity).ok()?;
        let world = &placed?.matrix;
        let (own, parent) = match (parent.zip(local), post) {
            (None, _) => (transform(world, TOLERANCE)?, self.root?),
            (Some((parent, local)), None) => {
                let own = Transform {
                    translation: local.position,
                    rotation: local.rotation,
                    scale: Vec3::splat(local.scale),
                };
                (own, self.spawned(parent.entity)?)
            }
            (Some((parent, local)), Some(post)) => {
                (transform(&(local.to_matrix() * post.matrix), TOLERANCE)?, self.spawned(parent.entity)?)
            }
        };
        Some((own, self.global(world), ChildOf(parent)))
    }
}

/// Places a twin, whatever it takes.
fn place(bevy: &mut World, (entity, twin): Pair, root: Option<Entity>) {
    if let Some(target) = Placer::new(bevy, root).and_then(|placer| placer.target(entity)) {
        place_one(bevy, twin, target);
    }
}

pub(crate) fn place_one(bevy: &mut World, twin: Entity, Target { mut parent, matrix, global }: Target) {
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

/// What a spawned entity of a scene hangs on if it has no parent.
fn home_of(bevy: &World, entity: ours::Entity) -> Option<Entity> {
    let baked = bevy.resource::<Baked>();
    let scene = baked.world.scene_of(entity)?;
    let holder = baked.holders.get(&(scene, baked.world.section_of(entity)?));
    holder.copied().or_else(|| baked.root_of(entity))
}

/// A twin's extra parent, if it has one, or else itself.
fn outermost(bevy: &World, twin: Entity) -> Entity {
    bevy.get::<ChildOf>(twin).map(ChildOf::parent).filter(|parent| bevy.get::<Shear>(*parent).is_some()).unwrap_or(twin)
}

/// For a twin that is about to be given a new place.
fn shed_extra_parent(bevy: &mut World, twin: Entity) {
    let extra = outermost(bevy, twin);
    if extra != twin {
        mirror::remove::<ChildOf>(bevy, twin);
        _ = bevy.try_despawn(extra);
    }
}

/// Puts a twin back where it was baked.
#[cfg(feature = "pbr")]
pub(crate) fn again(bevy: &mut World, pair: Pair) {
    shed_extra_parent(bevy, pair.1);
    place(bevy, pair, home_of(bevy, pair.0));
}

/// Gives a twin another parent, and leaves it where it is.
fn hang_on(bevy: &mut World, twin: Entity, parent: Entity) {
    let placed = origin_of(bevy, twin);
    let matrix = Mat4::from(origin_of(bevy, parent).inverse() * placed);
    let matrix = bevy.get::<Transform>(twin).and(Some(matrix)).filter(Mat4::is_finite);
    shed_extra_parent(bevy, twin);
    place_one(bevy, twin, Target { parent: Some(parent), matrix, global: placed.into() });
}

fn twin_of_parent(bevy: &World, entity: ours::Entity) -> Option<Entity> {
    let baked = bevy.resource::<Baked>();
    baked.twin(baked.world.get::<Parent>(entity).ok()?.entity).filter(|twin| bevy.get_entity(*twin).is_ok())
}

fn chain_from(bevy: &World, entity: Entity) -> impl Iterator<Item = Entity> {
    std::iter::successors(Some(entity), |below| bevy.get::<ChildOf>(*below).map(ChildOf::parent)).take(DEEPEST)
}

/// For a twin whose baked parent is about to be unloaded. One that the game has taken elsewhere stays there.
pub(crate) fn leave_parent(bevy: &mut World, (entity, twin): Pair) {
    if let Some((home, parent)) = home_of(bevy, entity).zip(twin_of_parent(bevy, entity))
        && chain_from(bevy, twin).any(|above| above == parent)
    {
        hang_on(bevy, twin, home);
    }
}

/// The reverse, once that parent has come.
pub(crate) fn rejoin_parent(bevy: &mut World, (entity, twin): Pair) {
    if let Some(parent) = twin_of_parent(bevy, entity)
        && chain_from(bevy, outermost(bevy, twin)).nth(1) == home_of(bevy, entity)
        && !chain_from(bevy, parent).any(|above| above == twin)
    {
        hang_on(bevy, twin, parent);
    }
}

/// For a twin that hangs on the holder of another section than its own.
pub(crate) fn move_to_holder(bevy: &mut World, twin: Entity, holder: Entity) {
    let outer = outermost(bevy, twin);
    let parent = bevy.get::<ChildOf>(outer).map(ChildOf::parent);
    if parent.is_some_and(|parent| parent != holder && bevy.get::<Holder>(parent).is_some()) {
        mirror::insert(bevy, vec![(outer, ChildOf(holder))]);
    }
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
        if is.matrix.is_none() {
            mirror::remove::<(Transform, GlobalTransform)>(bevy, twin);
        }
        shed_extra_parent(bevy, twin);
        place(bevy, pair, Some(root));
    }
}
