//! `MeshRenderer`.

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, TransformUsageFlags as Usage};
use subscene_runtime::WorldBounds;
use subscene_runtime::prelude::*;

use super::geometry::{MeshSource, pieces};
use super::lod::Levels;
use super::materials::MaterialEdit;
use crate::{BaseColor, DisableRendering, EmissiveColor, MaterialMeshInfo, RenderBounds, RenderFilter};

/// Draws a mesh. Each material after the first is drawn by an additional entity.
#[derive(Authoring, Deserialize)]
#[authoring(name = "render::MeshRenderer")]
#[serde(default)]
pub struct MeshRenderer {
    /// `Cube`, `Sphere`, `Capsule`, `Cylinder`, `Plane`, `File("model.glb")` or `Part(file: "model.glb", mesh: 0)`.
    mesh: MeshSource,
    /// Changes to every material: any of `color`, `metallic`, `roughness`, `emissive`, `alpha`, `double_sided`, `texture`,
    /// `metallic_roughness_texture`, `normal_texture` and `emissive_texture`. In place, or as `File("..")`.
    material: Option<MaterialEdit>,
    /// Further changes, to each material in turn. Any beyond the mesh's own draw its last part again.
    materials: Vec<MaterialEdit>,
    /// From 0 to 31.
    layer: u8,
    casts_shadows: bool,
    receives_shadows: bool,
}

impl Default for MeshRenderer {
    fn default() -> Self {
        Self {
            mesh: MeshSource::Cube,
            material: None,
            materials: Vec::new(),
            layer: 0,
            casts_shadows: true,
            receives_shadows: true,
        }
    }
}

/// Gives an additional entity the object's own `T`, if it has one.
fn share<T: Component + Clone>(baker: &mut Baker, entity: Entity) -> Result<(), BakeError> {
    baker.get_component::<T>(baker.object())?.map_or(Ok(()), |value| baker.add(entity, value))
}

pub fn bake_mesh_renderer(renderer: &MeshRenderer, baker: &mut Baker) -> Result<(), BakeError> {
    let MeshRenderer { layer, casts_shadows, receives_shadows, .. } = *renderer;
    if layer > 31 {
        return Err(BakeError::new("a layer runs from 0 to 31").at("layer"));
    }
    let pieces = baker.memo(renderer.mesh.clone(), pieces).map_err(|error| error.at("mesh"))?;
    let own = baker.entity(Usage::RENDERABLE);
    let world = baker.world_matrix(baker.object());
    let levels = Levels::of_object(baker, world)?;
    for index in 0..pieces.len().max(renderer.materials.len()) {
        let Some(piece) = pieces.get(index).or(pieces.last()) else { break };
        let mut material = renderer
            .material
            .as_ref()
            .map_or(Ok(piece.material), |edit| edit.apply(piece.material, "material", baker))?;
        if let Some(edit) = renderer.materials.get(index) {
            material = edit.apply(material, &format!("materials.{index}"), baker)?;
        }
        let entity = if index == 0 { own } else { baker.create_entity(Usage::RENDERABLE) };
        let material = baker.blob(&material)?;
        baker.add(entity, MaterialMeshInfo { mesh: piece.mesh, material })?;
        baker.add(entity, RenderBounds { aabb: piece.bounds })?;
        baker.add(entity, WorldBounds { aabb: piece.bounds.transformed(&world) })?;
        baker.add(entity, RenderFilter { layer, casts_shadows, receives_shadows })?;
        levels.add_to(entity, baker)?;
        if index > 0 {
            share::<BaseColor>(baker, entity)?;
            share::<EmissiveColor>(baker, entity)?;
            share::<DisableRendering>(baker, entity)?;
        }
    }
    Ok(())
}
