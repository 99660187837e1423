//! `MeshRenderer`.

use std::collections::BTreeMap;

use serde::Deserialize;
use subscene_animation::AnimatedMesh;
use subscene_baking::{Authoring, BakeError, Baker, TransformUsageFlags as Usage};
use subscene_runtime::WorldBounds;
use subscene_runtime::prelude::*;

use super::geometry::{self, MeshSource, Order, Piece, Shape};
use super::lod::Levels;
use super::materials::{MaterialEdit, Surface, TEXTURE_COORDINATES};
use super::overrides::{MaterialOverride, check_edit, check_names};
use crate::{
    BaseColor, Deformable, DisableRendering, Drawable, EmissiveColor, MaterialMeshInfo, RenderBounds, RenderFilter,
    TextureSlot,
};

pub const STRAY_CUBE: &str = "stray-cube";

/// Draws a mesh. Each material after the first is drawn by an additional entity.
#[derive(Authoring, Deserialize)]
#[authoring(name = "render::MeshRenderer")]
#[serde(default)]
pub struct MeshRenderer {
    /// `Cube`, which is the default, `Sphere`, `Capsule`, `Cylinder`, `Plane`, `File("model.glb")`,
    /// `Part(file: "model.glb", mesh: "Door")`, or `HeightField(image: "hills.png", size: (200, 30, 200))`.
    pub mesh: Option<MeshSource>,
    /// Changes to every material, in place or as `File("..")`: any of `color`, `metallic`, `roughness`, `emissive`, `alpha`,
    /// `double_sided`, `texture`, `metallic_roughness_texture`, `normal_texture`, `emissive_texture` and `from`; and with a
    /// target, `occlusion_texture`, `tiling`, `offset`, `wrap`, `filter`, `unlit`, `normal_scale`, `occlusion_strength`,
    /// `transmission`, `thickness`, `attenuation_distance`, `attenuation_color`, `ior`, `specular`, `specular_color`,
    /// `clearcoat`, `clearcoat_roughness`, `anisotropy_strength` and `anisotropy_rotation`.
    material: Option<MaterialEdit>,
    /// Further changes, to each material in turn. Any beyond the mesh's own draw its last part again.
    materials: Vec<MaterialEdit>,
    /// Further changes, to the materials that the model has given these names.
    named_materials: BTreeMap<String, MaterialEdit>,
    /// From 0 to 31.
    layer: u8,
    casts_shadows: bool,
    receives_shadows: bool,
}

impl Default for MeshRenderer {
    fn default() -> Self {
        Self {
            mesh: None,
            material: None,
            materials: Vec::new(),
            named_materials: BTreeMap::new(),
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

/// Where in a `MeshRenderer` an edit is written.
#[derive(Clone, Copy)]
enum Field<'r> {
    All,
    Numbered(usize),
    Named(&'r str),
}

impl Field<'_> {
    fn path(self) -> String {
        match self {
            Self::All => "material".into(),
            Self::Numbered(number) => format!("materials.{number}"),
            Self::Named(name) => format!("named_materials.{name}"),
        }
    }
}

impl MeshRenderer {
    /// The edits to the material at this position, in the order in which they apply.
    fn edits_of(
        &self,
        position: usize,
        name: Option<&str>,
    ) -> impl DoubleEndedIterator<Item = (Field<'_>, &MaterialEdit)> + use<'_> {
        let all = self.material.as_ref().map(|edit| (Field::All, edit));
        let numbered = self.materials.get(position).map(|edit| (Field::Numbered(position), edit));
        let named = name.and_then(|name| self.named_materials.get_key_value(name));
        all.into_iter().chain(numbered).chain(named.map(|(name, edit)| (Field::Named(name), edit)))
    }

    /// Points an error about a texture at the field that chose it.
    fn blame(&self, position: usize, surface: &Surface, slot: TextureSlot, error: BakeError) -> BakeError {
        let mut edits = self.edits_of(position, surface.name.as_deref()).rev();
        let field = edits.find_map(|(field, edit)| Some(format!("{}.{}", field.path(), edit.field_for(slot)?)));
        error.at(field.unwrap_or("mesh".into()))
    }

    /// The material of each piece, and of each further time that the last is drawn.
    fn surfaces(&self, pieces: &[Piece], baker: &mut Baker) -> Result<Vec<Surface>, BakeError> {
        check_names(&self.named_materials, pieces.iter().filter_map(|piece| piece.surface.name.as_deref()))?;
        let overrides = MaterialOverride::all_above(baker)?;
        let mut surfaces = Vec::new();
        for position in 0..pieces.len().max(self.materials.len()) {
            let Some(piece) = pieces.get(position).or(pieces.last()) else { break };
            let mut surface = piece.surface.clone();
            for (field, edit) in self.edits_of(position, piece.surface.name.as_deref()) {
                check_edit(edit, || field.path(), baker)?;
                edit.apply(&mut surface, baker).map_err(|error| error.at(format!("{}.from", field.path())))?;
            }
            for written in &overrides {
                written.apply(&mut surface, baker);
            }
            if (0..2).any(|set| surface.uses_uv_set(set) && !piece.has_uv_sets[usize::from(set)]) {
                let mesh = self.mesh.clone().unwrap_or_default().describe();
                let message =
                    format!("{mesh} lacks the coordinates that a texture needs, so it gets one pixel of that");
                baker.warn(BakeError::new(message).code(TEXTURE_COORDINATES).help("unwrap it, and export its UVs"));
            }
            surfaces.push(surface);
        }
        if let Some((name, warning)) = self.material.as_ref().and_then(|edit| edit.unused_field(surfaces.iter())) {
            baker.warn(warning.at(format!("material.{name}")));
        }
        Ok(surfaces)
    }
}

/// Makes the entities that draw one object. The first is usually the object's own.
struct Entities {
    own: Option<Entity>,
    /// If there is one, it makes the entities, and gives them their bounds.
    animated: Option<AnimatedMesh>,
    world: Mat4,
    filter: RenderFilter,
}

impl Entities {
    /// Also returns whether it is the object's own.
    fn next<T>(&mut self, shape: &Shape<T>, baker: &mut Baker) -> Result<(Entity, bool), BakeError> {
        if let Some(animated) = &mut self.animated {
            let (entity, is_own) = animated.next_entity(baker)?;
            baker.add(entity, Deformable { deformation: shape.deformation })?;
            return Ok((entity, is_own));
        }
        let own = self.own.take();
        let entity = own.unwrap_or_else(|| baker.create_entity(Usage::RENDERABLE));
        baker.add(entity, RenderBounds { aabb: shape.bounds })?;
        baker.add(entity, WorldBounds { aabb: shape.bounds.transformed(&self.world) })?;
        Ok((entity, own.is_some()))
    }

    fn add<T>(
        &mut self,
        looks: impl Component + Clone,
        shape: &Shape<T>,
        levels: &Levels,
        baker: &mut Baker,
    ) -> Result<(), BakeError> {
        let (entity, is_own) = self.next(shape, baker)?;
        baker.add(entity, looks)?;
        baker.add(entity, self.filter)?;
        levels.add_to(entity, baker)?;
        if !is_own {
            share::<BaseColor>(baker, entity)?;
            share::<EmissiveColor>(baker, entity)?;
            share::<DisableRendering>(baker, entity)?;
        }
        Ok(())
    }
}

fn warn_of_stray_cube(baker: &mut Baker) {
    let warning =
        BakeError::new("this adds a cube to the model, and leaves its materials as they are").code(STRAY_CUBE);
    baker.warn(
        warning.help("to change those, write `MaterialOverride(material: (..))`; for a cube, write `mesh: Cube`"),
    );
}

pub fn bake_mesh_renderer(renderer: &MeshRenderer, baker: &mut Baker) -> Result<(), BakeError> {
    let MeshRenderer { layer, casts_shadows, receives_shadows, .. } = *renderer;
    if layer > 31 {
        return Err(BakeError::new("a layer runs from 0 to 31").at("layer"));
    }
    if renderer.mesh.is_none() && baker.is_imported(baker.object()) {
        warn_of_stray_cube(baker);
    }
    let mut source = renderer.mesh.clone().unwrap_or_default();
    let mut animated = None;
    if let MeshSource::Part { file, mesh } = &source
        && let Some(found) = AnimatedMesh::of(baker, file, mesh)
    {
        source = MeshSource::Unposed { file: file.clone(), mesh: mesh.clone(), unposed: found.unposed_mesh() };
        animated = Some(found);
    }
    let pieces = baker.memo(source.clone(), geometry::pieces).map_err(|error| error.at("mesh"))?;
    let surfaces = renderer.surfaces(&pieces, baker)?;
    let piece_of = |position: usize| position.min(pieces.len() - 1);
    let world = animated.as_ref().map_or_else(|| baker.world_matrix(baker.object()), AnimatedMesh::world_matrix);
    let filter = RenderFilter { layer, casts_shadows, receives_shadows };
    let mut entities = Entities { own: Some(baker.entity(Usage::RENDERABLE)), animated, world, filter };
    let all_levels = Levels::of_object(baker, world)?;

    if baker.target().is_none() {
        for (position, surface) in surfaces.iter().enumerate() {
            let shape = pieces[piece_of(position)].plain.as_ref().expect("there is no target");
            let material = surface.to_plain(baker, |slot, error| renderer.blame(position, surface, slot, error))?;
            entities.add(MaterialMeshInfo { mesh: shape.mesh, material }, shape, &all_levels[0], baker)?;
        }
        return Ok(());
    }

    let mut materials = Vec::new();
    let mut tangent_sets = vec![None; pieces.len()];
    for (position, surface) in surfaces.iter().enumerate() {
        materials.push(surface.cook(baker, |slot, error| renderer.blame(position, surface, slot, error))?);
        let wanted = &mut tangent_sets[piece_of(position)];
        *wanted = wanted.or(surface.tangent_set());
    }
    for levels in &all_levels {
        let order =
            Order { source: source.clone(), tangent_sets: tangent_sets.clone(), fraction: levels.fraction.to_bits() };
        let shapes = baker.memo(order, geometry::cooked).map_err(|error| error.at("mesh"))?;
        for (position, &material) in materials.iter().enumerate() {
            let shape = &shapes[piece_of(position)];
            entities.add(Drawable { mesh: shape.mesh, material }, shape, levels, baker)?;
        }
    }
    Ok(())
}
