//! Skins and morph weights that a running world has worked out. Bevy reads a skin from entities, so each matrix gets one that has
//! nothing but a `GlobalTransform`.

use bevy_camera::primitives::Aabb;
use bevy_camera::visibility::NoAutoAabb;
use bevy_ecs::prelude::*;
use bevy_mesh::morph::MeshMorphWeights;
use bevy_mesh::skinning::SkinnedMesh;
use bevy_transform::prelude::*;
use foldhash::HashMap;
use subscene_animation::{Animator, Deformed, MorphWeight, Posed, SkinMatrix};
use subscene_render::Deformable;
use subscene_runtime as ours;
use subscene_runtime::Buffer;
use subscene_runtime::glam::Mat4;
use subscene_runtime::transform::LocalToWorld;

use super::world_of;
use crate::convert::Converter;
use crate::mirror;
use crate::pbr::assets::converted;
use crate::pbr::deformation::Deforming;
use crate::pbr::skins::Morphed;

#[derive(Default)]
struct Figure {
    /// For the animator's skin matrices.
    joints: Vec<Entity>,
    meshes: Vec<(Entity, Deformed)>,
}

#[derive(Default)]
pub(super) struct Poses {
    /// By animator.
    figures: HashMap<ours::Entity, Figure>,
    /// By the twin of a mesh.
    animators: HashMap<Entity, ours::Entity>,
    newly_bound: Vec<ours::Entity>,
}

impl Poses {
    pub fn animators(&self) -> impl Iterator<Item = ours::Entity> {
        self.figures.keys().copied()
    }

    pub fn unbind(&mut self, bevy: &mut World, twin: Entity) {
        let Some(animator) = self.animators.remove(&twin) else { return };
        let Some(figure) = self.figures.get_mut(&animator) else { return };
        figure.meshes.retain(|(mesh, _)| *mesh != twin);
        if figure.meshes.is_empty() {
            for joint in self.figures.remove(&animator).unwrap_or_default().joints {
                _ = bevy.try_despawn(joint);
            }
        }
    }

    /// Gives the twin what its mesh will need. `None` if the mesh is to be drawn as it is.
    pub fn bind(&mut self, converter: &mut Converter<'_>) -> Option<Deforming> {
        let twin = converter.entity();
        self.unbind(converter.world(), twin);
        let (deformable, deformed) = converter.get::<Deformable>().zip(converter.get::<Deformed>())?;
        let rig = converter.blob(converter.source_world().get::<Animator>(deformed.animator).ok()?.rig)?;
        rig.skin_of(&deformed)?;
        let deforming =
            Deforming::new(deformable, &converter.blob(deformable.deformation)?, &deformed, &rig.morphs_of(&deformed));

        let figure = self.figures.entry(deformed.animator).or_default();
        figure.meshes.push((twin, deformed));
        self.animators.insert(twin, deformed.animator);
        self.newly_bound.push(deformed.animator);
        if deforming.joints > 0 {
            let (first, count) = (deformed.first_matrix as usize, deforming.joints as usize);
            while figure.joints.len() < first + count {
                figure.joints.push(converter.world().spawn(GlobalTransform::IDENTITY).id());
            }
            let make = |_: &mut Converter<'_>| Some(vec![Mat4::IDENTITY; count].into());
            let inverse_bindposes = converted(converter, |known| &mut known.binds, (0, 0, deforming.joints), make)?;
            let joints = figure.joints[first..][..count].to_vec();
            mirror::insert(converter.world(), vec![(twin, SkinnedMesh { inverse_bindposes, joints })]);
        }
        if !deforming.morph_names.is_empty() {
            let weights = vec![0.0; deforming.morph_names.len()];
            mirror::insert(converter.world(), vec![(twin, (MeshMorphWeights::Value { weights }, Morphed))]);
        }
        mirror::insert(
            converter.world(),
            vec![(twin, (Aabb::from_min_max(deformed.bounds.min, deformed.bounds.max), NoAutoAabb))],
        );
        Some(deforming)
    }

    pub fn update(&mut self, bevy: &mut World, mut posed: Vec<ours::Entity>) {
        posed.append(&mut self.newly_bound);
        posed.sort_unstable();
        posed.dedup();
        for animator in posed {
            if let Some(figure) = self.figures.get(&animator) {
                figure.pose(bevy, animator);
            }
        }
    }
}

impl Figure {
    fn pose(&self, bevy: &mut World, animator: ours::Entity) -> Option<()> {
        let world = world_of(bevy);
        let placed = world.get::<LocalToWorld>(animator).map_or(Mat4::IDENTITY, |placed| placed.matrix);
        let matrices: Vec<_> =
            world.get::<Buffer<SkinMatrix>>(animator).ok()?.iter().map(|skin| placed * skin.matrix).collect();
        let weights: Vec<_> =
            world.get::<Buffer<MorphWeight>>(animator).ok()?.iter().map(|morph| morph.weight).collect();
        let bounds = world.get::<Posed>(animator).ok()?.bounds;

        for (joint, matrix) in self.joints.iter().zip(matrices) {
            if let Some(mut shown) = bevy.get_mut::<GlobalTransform>(*joint) {
                shown.set_if_neq(matrix.into());
            }
        }
        for (twin, deformed) in &self.meshes {
            if let Some(mut shown) = bevy.get_mut::<Aabb>(*twin).filter(|_| deformed.matrices > 0) {
                shown.set_if_neq(Aabb::from_min_max(bounds.min, bounds.max));
            }
            let own =
                weights.get(deformed.first_weight as usize..).and_then(|rest| rest.get(..deformed.weights as usize));
            if let Some((own, mut shown)) = own.zip(bevy.get_mut::<MeshMorphWeights>(*twin))
                && !matches!(&*shown, MeshMorphWeights::Value { weights } if weights == own)
            {
                *shown = MeshMorphWeights::Value { weights: own.into() };
            }
        }
        Some(())
    }
}
