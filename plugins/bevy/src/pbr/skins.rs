//! Tying a baked mesh to its animator's joints and morph weights.

use bevy_asset::Handle;
use bevy_camera::primitives::Aabb;
use bevy_camera::visibility::{DynamicSkinnedMeshBounds, NoAutoAabb, ViewVisibility};
use bevy_ecs::prelude::*;
use bevy_mesh::morph::{MeshMorphWeights, MorphWeights};
use bevy_mesh::skinning::{SkinnedMesh, SkinnedMeshInverseBindposes};
use bevy_transform::prelude::*;
use subscene_animation::Deformed;
use subscene_render::Deformable;

use super::assets::converted;
use super::deformation::Deforming;
use super::skeleton::{BakedSkeleton, depend_on};
use crate::baked::Baked;
use crate::convert::Converter;
use crate::mirror;

pub(crate) type Bindings = (SkinnedMesh, DynamicSkinnedMeshBounds, MeshMorphWeights, Morphed, Aabb, NoAutoAabb);

pub(crate) fn unbind(bevy: &mut World, twin: Entity) {
    if bevy.get_entity(twin).is_ok_and(|twin| twin.contains::<SkinnedMesh>() || twin.contains::<MeshMorphWeights>()) {
        mirror::remove::<Bindings>(bevy, twin);
    }
}

/// Gives the twin what its mesh will need. `None` if the mesh is to be drawn as it is.
pub(super) fn bind(converter: &mut Converter<'_>) -> Option<Deforming> {
    let (deformable, deformed) = converter.get::<Deformable>().zip(converter.get::<Deformed>())?;
    let pair @ (_, twin) = (converter.source(), converter.entity());
    let bevy = converter.world();
    let animator = depend_on(bevy, deformed.animator, pair)?;

    let baked = bevy.resource::<Baked>();
    let rig = baked.blob(bevy.get::<BakedSkeleton>(animator)?.rig)?;
    let morphs = rig.morphs_of(&deformed);
    let deforming = Deforming::new(deformable, &baked.blob(deformable.deformation)?, &deformed, &morphs);
    let at_rest: Vec<_> = morphs.iter().map(|(_, weight)| *weight).collect();

    if deforming.joints > 0 {
        let skin = skin(converter, animator, &deformed)?;
        mirror::insert(converter.world(), vec![(twin, (skin, DynamicSkinnedMeshBounds))]);
    } else if deformed.matrices == 0 {
        // Bevy would measure it with no morph target applied.
        let bounds = Aabb::from_min_max(deformed.bounds.min, deformed.bounds.max);
        mirror::insert(converter.world(), vec![(twin, (bounds, NoAutoAabb))]);
    }
    if !deforming.morph_names.is_empty() {
        let bevy = converter.world();
        let holder = weights_holder(bevy, animator, &deformed, at_rest);
        mirror::insert(bevy, vec![(twin, (MeshMorphWeights::Reference(holder), Morphed))]);
    }
    Some(deforming)
}

fn skin(converter: &mut Converter<'_>, animator: Entity, deformed: &Deformed) -> Option<SkinnedMesh> {
    let bevy = converter.world();
    let skeleton = bevy.get::<BakedSkeleton>(animator)?;
    let rig = skeleton.rig;
    let (joints, _) = bevy.resource::<Baked>().blob(rig)?.skin_of(deformed)?;
    let joints = joints.iter().map(|joint| Some(skeleton.joints.get(usize::from(*joint))?.1)).collect::<Option<_>>()?;

    let make = |converter: &mut Converter<'_>| Some(converter.blob(rig)?.skin_of(deformed)?.1.to_vec().into());
    let key = (rig.to_bits(), deformed.first_matrix, deformed.matrices);
    let inverse_bindposes: Handle<SkinnedMeshInverseBindposes> =
        converted(converter, |known| &mut known.binds, key, make)?;
    Some(SkinnedMesh { inverse_bindposes, joints })
}

/// The parts of one mesh share their weights.
fn weights_holder(bevy: &mut World, animator: Entity, deformed: &Deformed, at_rest: Vec<f32>) -> Entity {
    let known = bevy.get::<BakedSkeleton>(animator).and_then(|skeleton| skeleton.weights.get(&deformed.first_weight));
    if let Some(holder) = known {
        return *holder;
    }
    let holder = bevy.spawn((MorphWeights::new(at_rest, None).unwrap_or_default(), ChildOf(animator))).id();
    if let Some(mut skeleton) = bevy.get_mut::<BakedSkeleton>(animator) {
        skeleton.weights.insert(deformed.first_weight, holder);
    }
    #[cfg(feature = "animation")]
    crate::animation::animate_weights(bevy, animator, holder, deformed);
    holder
}

/// On a mesh with morph targets.
#[derive(Component)]
pub(crate) struct Morphed;

/// Bevy 0.20 notes where a mesh's weights are on the GPU only when the mesh changes, and finds that out a frame after the mesh comes
/// into view. One that stood still would never morph.
pub(super) fn touch_morphed(meshes: Query<(&mut GlobalTransform, &ViewVisibility), With<Morphed>>) {
    for (mut placed, visibility) in meshes {
        if visibility.get() {
            placed.set_changed();
        }
    }
}
