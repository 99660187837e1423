//! Skinned and morphed meshes. The renderer has no way to take our matrices, so each is posed on the processor in every frame.

use std::collections::HashMap;

use kiss3d::prelude::{InstanceData3d, SceneNode3d};
use subscene_animation::Deformed;
use subscene_render::{Deformable, MeshData};
use subscene_runtime::prelude::*;

use crate::assets::{Assets, OwnMesh};
use crate::stage::Variant;

struct Figure {
    node: SceneNode3d,
    mesh: OwnMesh,
}

/// A node for each such entity.
#[derive(Default)]
pub struct Figures(HashMap<(Entity, Variant), Figure>);

/// An entity's mesh as it is in this frame, if that changes. `unposed` is called only if it does.
pub fn posed(world: &World, entity: Entity, unposed: impl FnOnce() -> Option<MeshData>) -> Option<MeshData> {
    let deformation = world.blob(world.get::<Deformable>(entity).ok()?.deformation)?;
    let pose = world.get::<Deformed>(entity).ok()?.pose(world)?;
    let mut mesh = unposed()?;
    deformation.apply(&mut mesh, pose.matrices, pose.weights);
    Some(mesh)
}

impl Figures {
    pub fn hide_all(&mut self) {
        for figure in self.0.values_mut() {
            figure.node.set_visible(false);
        }
    }

    pub fn show(
        &mut self,
        world: &World,
        (entity, variant): (Entity, Variant),
        instance: InstanceData3d,
        assets: &mut Assets,
        root: &mut SceneNode3d,
    ) {
        if !self.0.contains_key(&(entity, variant))
            && let Some(material) = variant.material(world)
            && let Some((mut node, mesh)) = assets.own_node(world, variant.surface, material, variant.is_mirrored)
        {
            root.add_child(node.set_casts_shadows(variant.casts_shadows));
            self.0.insert((entity, variant), Figure { node, mesh });
        }
        if let Some(figure) = self.0.get_mut(&(entity, variant))
            && let Some(mesh) = posed(world, entity, || Some(figure.mesh.unposed.clone()))
        {
            figure.mesh.replace(mesh);
            figure.node.set_instances(&[instance]);
            figure.node.set_visible(true);
        }
    }
}
