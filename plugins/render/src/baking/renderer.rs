//! `MeshRenderer` and `LodGroup`.

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, TransformUsageFlags as Usage};
use subscene_runtime::WorldBounds;
use subscene_runtime::prelude::*;

use super::geometry::{MeshSource, pieces};
use super::materials::MaterialEdit;
use crate::{BaseColor, DisableRendering, EmissiveColor, LodRange, MaterialMeshInfo, RenderBounds, RenderFilter};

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

/// Makes this object's children its levels of detail, finest first.
#[derive(Authoring, Deserialize)]
#[authoring(name = "render::LodGroup")]
pub struct LodGroup {
    /// For each child, the distance until which it is drawn. A child beyond the list is drawn from there on.
    distances: Vec<f32>,
}

pub fn check_lod_group(group: &LodGroup, baker: &mut Baker) -> Result<(), BakeError> {
    let (levels, count) = (baker.children(baker.object()).count(), group.distances.len());
    if ![&[0.0], &group.distances[..]].concat().is_sorted_by(|a, b| a < b) {
        return Err(BakeError::new("the distances must rise, from above 0").at("distances"));
    }
    if !(count..=count + 1).contains(&levels) {
        let error =
            BakeError::new(format!("{count} distances need {count} or {} children, and there are {levels}", count + 1));
        return Err(error.at("distances"));
    }
    Ok(())
}

/// The range of the nearest `LodGroup` above the object, if there is one.
fn lod_range(baker: &mut Baker, world: Mat4) -> Result<Option<LodRange>, BakeError> {
    let mut below = baker.object();
    while let Some(above) = baker.parent(below) {
        if let Some(LodGroup { distances }) = baker.get(above)? {
            let level = baker.children(above).take_while(|child| *child != below).count();
            let limit = |index: usize| distances.get(index).copied().unwrap_or(f32::MAX);
            let origin = Some((world.inverse() * baker.world_matrix(above).w_axis).truncate())
                .filter(|origin| origin.is_finite());
            return Ok(Some(LodRange {
                from: level.checked_sub(1).map_or(0.0, limit),
                until: limit(level),
                origin: origin.unwrap_or_default(),
            }));
        }
        below = above;
    }
    Ok(None)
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
    let (pieces, own) =
        (baker.memo(renderer.mesh.clone(), pieces).map_err(|error| error.at("mesh"))?, baker.entity(Usage::RENDERABLE));
    let world = baker.world_matrix(baker.object());
    let lod = lod_range(baker, world)?;
    for index in 0..pieces.len().max(renderer.materials.len()) {
        let Some(piece) = pieces.get(index).or(pieces.last()) else { break };
        let mut material = renderer
            .material
            .as_ref()
            .map_or(Ok(piece.material), |edit| edit.apply(piece.material, "material", baker))?;
        if let Some(edit) = renderer.materials.get(index) {
            material = edit.apply(material, &format!("materials.{index}"), baker)?;
        }
        let (entity, material) =
            (if index == 0 { own } else { baker.create_entity(Usage::RENDERABLE) }, baker.blob(&material)?);
        baker.add(entity, MaterialMeshInfo { mesh: piece.mesh, material })?;
        baker.add(entity, RenderBounds { aabb: piece.bounds })?;
        baker.add(entity, WorldBounds { aabb: piece.bounds.transformed(&world) })?;
        baker.add(entity, RenderFilter { layer, casts_shadows, receives_shadows })?;
        lod.map_or(Ok(()), |lod| baker.add(entity, lod))?;
        if index > 0 {
            [share::<BaseColor>, share::<EmissiveColor>, share::<DisableRendering>]
                .into_iter()
                .try_for_each(|share| share(baker, entity))?;
        }
    }
    Ok(())
}
