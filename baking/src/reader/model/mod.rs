//! [`Model`]: geometry in no particular format, so that what reads a format and what uses geometry need not know each other.

mod material;
mod reading;
mod rig;

use std::sync::Arc;

use glam::{Mat4, Vec2, Vec3, Vec4};

pub use material::{
    ModelImage, ModelMaterial, ModelSampler, ModelSpecularGlossiness, ModelTexture, ModelTextureSlot, ModelWrap,
};
pub(super) use reading::Recent;
pub use rig::{
    ModelClip, ModelCurve, ModelInfluences, ModelInterpolation, ModelMorph, ModelNode, ModelProperty, ModelSkin,
};

use super::Reader;
use crate::diagnostic::{BakeError, one_of};
use crate::limits;
use crate::path::{Suffixes, composed};
use crate::values::FileRef;

type ReadModel = dyn Fn(&FileRef, &mut Reader<'_>) -> Result<Model, BakeError> + Send + Sync;

/// A plugin's function that reads some format as a [`Model`].
#[derive(Clone)]
pub struct ModelReader {
    pub suffixes: Suffixes,
    pub read: Arc<ReadModel>,
}

/// The meshes of a model file, and how they look. Every index in it is in range.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Model {
    /// Each mesh, as parts of one material each.
    pub meshes: Vec<Vec<ModelPart>>,
    /// Each use of a mesh: its position in `meshes`, and where it stands in the model.
    pub placements: Vec<(usize, Mat4)>,
    /// The same, for uses that are not drawn, such as a stand-in for collisions.
    pub hidden_placements: Vec<(usize, Mat4)>,
    /// What users call each mesh. It may be shorter than `meshes`, and a mesh with no name has an empty one.
    pub mesh_names: Vec<String>,
    /// Every material of the file, whether a part uses it or not.
    pub materials: Vec<Arc<ModelMaterial>>,
    /// Its hierarchy. This and what follows are for animating it, and may be empty.
    pub nodes: Vec<ModelNode>,
    /// The meshes that skins or morph targets change, before they are changed.
    pub unposed_meshes: Vec<Vec<ModelPart>>,
    /// Its skins.
    pub skins: Vec<ModelSkin>,
    /// Its animations.
    pub clips: Vec<ModelClip>,
}

/// What a part's indices describe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ModelTopology {
    /// Three for each triangle, anticlockwise seen from the front.
    #[default]
    Triangles,
    /// Two for each line.
    Lines,
    /// One for each point.
    Points,
}

/// Geometry with one material. Each list of vertex data is empty, or as long as `positions`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are the usual ones")]
pub struct ModelPart {
    pub topology: ModelTopology,
    pub indices: Vec<u32>,
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    /// For a normal map, whose green is up. The fourth number is 1 or -1: the bitangent is `normal × tangent` times that.
    pub tangents: Vec<Vec4>,
    /// From the top left of an image: the set that the material's first texture uses, with that texture's transform applied.
    pub uvs: Vec<Vec2>,
    /// The sets that [`ModelTexture::uv_set`] counts, as the file has them. If there are none, `uvs` is the only one.
    pub uv_sets: Vec<Vec<Vec2>>,
    /// Linear.
    pub colors: Vec<Vec4>,
    pub material: Option<Arc<ModelMaterial>>,
    /// In an unposed mesh, a list for each four joints that a vertex may have.
    pub influences: Vec<Vec<ModelInfluences>>,
    /// In an unposed mesh, the vertices that each morph target changes, in order.
    pub morph_targets: Vec<Vec<ModelMorph>>,
}

impl ModelPart {
    /// The same part, moved. If the matrix mirrors it, its triangles are turned so that they still face outwards.
    #[must_use]
    pub fn transformed(&self, matrix: Mat4) -> Self {
        let mut part = self.clone();
        // In double precision, as glam's inverse of floats differs between processors.
        let for_normals = matrix.as_dmat4().inverse().transpose().as_mat4();
        for position in part.positions.iter_mut() {
            *position = matrix.transform_point3(*position);
        }
        for normal in part.normals.iter_mut() {
            *normal = glam::Mat3::from_mat4(for_normals).mul_vec3(*normal).normalize_or(Vec3::Y);
        }
        for tangent in part.tangents.iter_mut() {
            let direction = matrix.transform_vector3(tangent.truncate()).normalize_or(Vec3::X);
            *tangent = direction.extend(tangent.w * matrix.determinant().signum());
        }
        if part.topology == ModelTopology::Triangles && matrix.determinant() < 0.0 {
            for corners in part.indices.chunks_exact_mut(3) {
                corners.swap(1, 2);
            }
        }
        part
    }

    fn is_sound(&self) -> bool {
        let count = self.positions.len();
        let corners = 3 - self.topology as usize;
        let lens = [self.normals.len(), self.tangents.len(), self.uvs.len(), self.colors.len()];
        lens.into_iter().chain(self.uv_sets.iter().map(Vec::len)).all(|len| [0, count].contains(&len))
            && self.indices.len().is_multiple_of(corners)
            && self.indices.iter().all(|index| (*index as usize) < count)
            && self.positions.iter().all(|position| position.is_finite())
            && self.has_sound_deformation()
    }
}

/// One of a model's meshes. As a field, it is written as the mesh's name or its number: `"Door"`, or `0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(untagged, expecting = "expected a mesh's name in quotes, or its number")]
#[non_exhaustive]
pub enum MeshName {
    /// Its position in [`Model::meshes`], which another export may change.
    Number(usize),
    /// One of [`Model::mesh_names`].
    Name(String),
}

impl Model {
    /// The position of a mesh in `meshes`.
    pub fn find_mesh(&self, mesh: &MeshName) -> Result<usize, BakeError> {
        match mesh {
            MeshName::Number(number) if *number < self.meshes.len() => Ok(*number),
            MeshName::Number(number) => {
                Err(format!("there is no mesh {number}: the model has {}", self.meshes.len()).into())
            }
            MeshName::Name(name) => find_named("mesh", name, self.mesh_names.iter().take(self.meshes.len())),
        }
    }

    /// The material that has this name.
    pub fn find_material(&self, name: &str) -> Result<&Arc<ModelMaterial>, BakeError> {
        Ok(&self.materials[find_named("material", name, self.materials.iter().map(|material| &material.name))?])
    }

    /// The parts of one mesh as it is stored; or, with `None`, of every placement, moved to where that stands.
    pub fn parts(&self, mesh: Option<usize>) -> Result<Vec<ModelPart>, BakeError> {
        if let Some(index) = mesh {
            let parts = self.meshes.get(index);
            return Ok(parts
                .ok_or_else(|| format!("there is no mesh {index}: the model has {}", self.meshes.len()))?
                .clone());
        }
        self.merge(&self.placements)
    }

    /// The parts of every placement, hidden or not, moved to where that stands.
    pub fn parts_with_hidden(&self) -> Result<Vec<ModelPart>, BakeError> {
        self.merge(&[&self.placements[..], &self.hidden_placements].concat())
    }

    fn merge(&self, placements: &[(usize, Mat4)]) -> Result<Vec<ModelPart>, BakeError> {
        self.check_merged_size(placements)?;
        let mut parts = Vec::new();
        for (mesh, matrix) in placements {
            parts.extend(self.meshes[*mesh].iter().map(|part| part.transformed(*matrix)));
        }
        Ok(parts)
    }

    /// A small file can place a large mesh very many times.
    fn check_merged_size(&self, placements: &[(usize, Mat4)]) -> Result<(), BakeError> {
        let size_of = |part: &ModelPart| part.positions.len().max(part.indices.len() / 3).max(1) as u64;
        let sizes: Vec<u64> = self.meshes.iter().map(|parts| parts.iter().map(size_of).sum()).collect();
        let total: u64 = placements.iter().map(|(mesh, _)| sizes[*mesh]).sum();
        if total <= limits::MERGED_ELEMENTS {
            return Ok(());
        }
        let limit = limits::MERGED_ELEMENTS;
        let message = format!("merged, this model has {total} vertices or triangles, and the limit is {limit}");
        Err(BakeError::new(message).help("place it with `prefab`, which shares each mesh among its nodes"))
    }
}

fn find_named<'n>(kind: &str, name: &str, names: impl Iterator<Item = &'n String> + Clone) -> Result<usize, BakeError> {
    let mut matches = names.clone().enumerate().filter(|(_, known)| composed(known) == composed(name));
    match (matches.next(), matches.next()) {
        (Some((position, _)), None) => Ok(position),
        (Some(_), Some(_)) => Err(format!("the model has more than one {kind} named `{name}`").into()),
        (None, _) => {
            let help = one_of(name, names.filter(|known| !known.is_empty()));
            let error = BakeError::new(format!("the model has no {kind} `{name}`"));
            Err(error.help(help.unwrap_or("`bake inspect` lists what a model has".into())))
        }
    }
}
