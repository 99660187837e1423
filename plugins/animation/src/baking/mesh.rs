//! [`AnimatedMesh`]: what a renderer's baker needs to draw a mesh that an `Animator` deforms.

use subscene_baking::{BakeError, Baker, FileRef, MeshName, ObjectRef, TransformUsageFlags as Usage};
use subscene_runtime::prelude::*;
use subscene_runtime::{Aabb, WorldBounds};

use super::animator::{has_animator, is_about_equal, order_of};
use super::authoring::Animator;
use super::plan::plan;
use crate::Deformed;

/// A mesh of the object being baked, which a skin or morph targets will change. It is for renderers' bakers, and
/// `subscene-render`'s uses it.
#[derive(Debug)]
pub struct AnimatedMesh {
    unposed_mesh: usize,
    animator: ObjectRef,
    deformed: Deformed,
    /// From the space that it is drawn in to the world's.
    world: Mat4,
    bounds: Aabb,
    /// Whether the object's own entity can draw it, and has not been given out yet.
    is_own_entity_free: bool,
}

/// The nearest object with an `Animator`, from the object being baked up to its model's root.
fn animator_above(baker: &mut Baker) -> Option<ObjectRef> {
    let mut object = baker.object();
    while !has_animator(baker, object) {
        baker.model_node(object)?;
        object = baker.parent(object)?;
    }
    Some(object)
}

impl AnimatedMesh {
    /// `None` unless the object is a model's node, this is that node's mesh, and an `Animator` deforms it. What is wrong with the
    /// `Animator` is left for its own baker to report.
    pub fn of(baker: &mut Baker, file: &FileRef, mesh: &MeshName) -> Option<Self> {
        let object = baker.object();
        let (_, node) = baker.model_node(object).filter(|(own_file, _)| own_file == file)?;
        let animator = animator_above(baker)?;
        let written = baker.get::<Animator>(animator).ok()??;
        let order = order_of(&written, animator, baker).ok().filter(|order| order.file == *file)?;
        let plan = baker.memo(order, plan).ok()?;
        let source = plan.deformed.get(&node)?;
        let number = match mesh {
            MeshName::Number(number) => *number,
            name => baker.model(file).ok()?.find_mesh(name).ok()?,
        };
        if source.mesh != Some(number) {
            return None;
        }

        let matrices = source.skin.map_or(0..0, |skin| plan.skeleton.skins[&skin].clone());
        let weights = plan.skeleton.morphs.get(&node).cloned().unwrap_or_default();
        let deformed = Deformed {
            animator: baker.entity_of(animator, Usage::RENDERABLE),
            first_matrix: matrices.start as u32,
            matrices: matrices.len() as u32,
            first_weight: weights.start as u32,
            weights: weights.len() as u32,
            bounds: source.bounds,
        };
        let own_world = baker.world_matrix(object);
        let (unposed_mesh, bounds) = (source.unposed_mesh, source.bounds);
        let mut mesh = Self { unposed_mesh, animator, deformed, world: own_world, bounds, is_own_entity_free: true };
        if source.skin.is_some() && object != animator {
            // Skin matrices lead to the animator's space, so whatever draws the mesh must stand there, and stay.
            mesh.world = baker.world_matrix(animator);
            let joint = plan.skeleton.joint_of.get(&node).map(|joint| &plan.skeleton.joints[*joint]);
            mesh.is_own_entity_free = is_about_equal(&own_world, &mesh.world)
                && !joint.is_some_and(|joint| joint.is_bone || joint.is_animated)
                && baker.children(object).next().is_none();
        }
        if source.skin.is_some() {
            mesh.bounds = plan.bounds;
        }
        Some(mesh)
    }

    /// The mesh to bake: a position in its model's `unposed_meshes`.
    pub fn unposed_mesh(&self) -> usize {
        self.unposed_mesh
    }

    /// From the space that it is drawn in to the world's.
    pub fn world_matrix(&self) -> Mat4 {
        self.world
    }

    /// An entity to draw one more of its parts, with a place, [`Deformed`] and `WorldBounds`; and whether that is the object's own.
    pub fn next_entity(&mut self, baker: &mut Baker) -> Result<(Entity, bool), BakeError> {
        let is_own = std::mem::replace(&mut self.is_own_entity_free, false);
        let hangs_on_animator = self.deformed.matrices > 0 && baker.object() != self.animator;
        let entity = match (is_own, hangs_on_animator) {
            (true, _) => baker.entity(Usage::RENDERABLE),
            (false, true) => baker.create_entity_on(self.animator, Usage::RENDERABLE)?,
            (false, false) => baker.create_entity(Usage::RENDERABLE),
        };
        if is_own && hangs_on_animator {
            baker.pack(baker.object(), self.animator, Usage::NONE)?;
        }
        baker.add(entity, self.deformed)?;
        baker.add(entity, WorldBounds { aabb: self.bounds.transformed(&self.world) })?;
        Ok((entity, is_own))
    }
}
