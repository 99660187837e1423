//! [`Model`]: geometry in no particular format, so that what reads a format and what uses geometry need not know each other.

use std::sync::Arc;

use glam::{Mat4, Vec2, Vec3, Vec4};

use super::Reader;
use crate::{BakeError, FileRef};

/// The meshes of a model file, and how they look. Every index in it is in range.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Model {
    /// Each mesh, as parts of one material each.
    pub meshes: Vec<Vec<ModelPart>>,
    /// Each use of a mesh: its position in `meshes`, and where it stands in the model.
    pub placements: Vec<(usize, Mat4)>,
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
    /// From the top left of an image.
    pub uvs: Vec<Vec2>,
    /// Linear.
    pub colors: Vec<Vec4>,
    pub material: Option<Arc<ModelMaterial>>,
}

/// A metallic-roughness material, with glTF's meanings.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are glTF's")]
pub struct ModelMaterial {
    pub color: Vec4,
    pub metallic: f32,
    pub roughness: f32,
    pub emissive: Vec3,
    /// If set, what is less opaque than this is cut out.
    pub alpha_cutoff: Option<f32>,
    pub is_blended: bool,
    pub double_sided: bool,
    pub color_texture: Option<ModelImage>,
    pub metallic_roughness_texture: Option<ModelImage>,
    pub normal_texture: Option<ModelImage>,
    pub emissive_texture: Option<ModelImage>,
}

/// A PNG or JPEG image.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ModelImage {
    /// In a file of its own.
    File(FileRef),
    /// Inside the model.
    Embedded(Arc<[u8]>),
}

impl ModelPart {
    /// The same part, moved. If the matrix mirrors it, its triangles are turned so that they still face outwards.
    #[must_use]
    pub fn transformed(&self, matrix: Mat4) -> Self {
        let (mut part, for_normals) = (self.clone(), matrix.inverse().transpose());
        part.positions.iter_mut().for_each(|position| *position = matrix.transform_point3(*position));
        part.normals
            .iter_mut()
            .for_each(|normal| *normal = glam::Mat3::from_mat4(for_normals).mul_vec3(*normal).normalize_or(Vec3::Y));
        if part.topology == ModelTopology::Triangles && matrix.determinant() < 0.0 {
            part.indices.chunks_exact_mut(3).for_each(|corners| corners.swap(1, 2));
        }
        part
    }

    fn is_sound(&self) -> bool {
        let (count, corners) = (self.positions.len(), 3 - self.topology as usize);
        [self.normals.len(), self.uvs.len(), self.colors.len()].iter().all(|len| [0, count].contains(len))
            && self.indices.len().is_multiple_of(corners)
            && self.indices.iter().all(|index| (*index as usize) < count)
            && self.positions.iter().all(|position| position.is_finite())
    }
}

impl Model {
    /// The parts of one mesh as it is stored; or, with `None`, of every placement, moved to where that stands.
    pub fn parts(&self, mesh: Option<usize>) -> Result<Vec<ModelPart>, BakeError> {
        let Some(index) = mesh else {
            return Ok(self
                .placements
                .iter()
                .flat_map(|(mesh, matrix)| self.meshes[*mesh].iter().map(|part| part.transformed(*matrix)))
                .collect());
        };
        Ok(self
            .meshes
            .get(index)
            .ok_or_else(|| format!("there is no mesh {index}: the model has {}", self.meshes.len()))?
            .clone())
    }
}

fn read(file: &FileRef, reader: &mut Reader<'_>) -> Result<Model, BakeError> {
    let readers = reader.plugins().iter().flat_map(|plugin| &plugin.model_readers);
    let takes = |(suffixes, _): &&(Vec<String>, _)| suffixes.iter().any(|suffix| file.0.strip_suffix(suffix).is_some());
    let (_, read) =
        readers.rev().find(takes).ok_or_else(|| format!("no plugin of this `bake` reads `{}` as a model", file.0))?;
    let model = read(file, reader)?;
    match model.meshes.iter().position(|parts| !parts.iter().all(ModelPart::is_sound)) {
        Some(mesh) => Err(format!(
            "in `{}`, the mesh {mesh} has an index out of range, or vertices that are missing or not finite",
            file.0
        )
        .into()),
        None if model.placements.iter().any(|(mesh, _)| *mesh >= model.meshes.len()) => {
            Err(format!("`{}` places a mesh that it lacks", file.0).into())
        }
        None => Ok(model),
    }
}

impl Reader<'_> {
    /// A model file's geometry, through whichever plugin reads its format. It is read once, however many ask.
    pub fn model(&mut self, file: &FileRef) -> Result<Arc<Model>, BakeError> {
        self.leaf_memo(file.clone(), read)
    }
}
