//! [`Model`]: geometry in no particular format, so that what reads a format and what uses geometry need not know each other.

use std::sync::Arc;

use glam::{Mat4, Vec2, Vec3, Vec4};

use super::Reader;
use crate::diagnostic::BakeError;
use crate::limits;
use crate::path::Suffixes;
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
        let mut part = self.clone();
        // In double precision, as glam's inverse of floats differs between processors.
        let for_normals = matrix.as_dmat4().inverse().transpose().as_mat4();
        for position in part.positions.iter_mut() {
            *position = matrix.transform_point3(*position);
        }
        for normal in part.normals.iter_mut() {
            *normal = glam::Mat3::from_mat4(for_normals).mul_vec3(*normal).normalize_or(Vec3::Y);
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
        [self.normals.len(), self.uvs.len(), self.colors.len()].iter().all(|len| [0, count].contains(len))
            && self.indices.len().is_multiple_of(corners)
            && self.indices.iter().all(|index| (*index as usize) < count)
            && self.positions.iter().all(|position| position.is_finite())
    }
}

impl Model {
    /// The parts of one mesh as it is stored; or, with `None`, of every placement, moved to where that stands.
    pub fn parts(&self, mesh: Option<usize>) -> Result<Vec<ModelPart>, BakeError> {
        if let Some(index) = mesh {
            let parts = self.meshes.get(index);
            return Ok(parts
                .ok_or_else(|| format!("there is no mesh {index}: the model has {}", self.meshes.len()))?
                .clone());
        }
        self.check_merged_size()?;
        let mut parts = Vec::new();
        for (mesh, matrix) in &self.placements {
            parts.extend(self.meshes[*mesh].iter().map(|part| part.transformed(*matrix)));
        }
        Ok(parts)
    }

    /// A small file can place a large mesh very many times.
    fn check_merged_size(&self) -> Result<(), BakeError> {
        let size_of = |part: &ModelPart| part.positions.len().max(part.indices.len() / 3).max(1) as u64;
        let sizes: Vec<u64> = self.meshes.iter().map(|parts| parts.iter().map(size_of).sum()).collect();
        let total: u64 = self.placements.iter().map(|(mesh, _)| sizes[*mesh]).sum();
        if total <= limits::MERGED_ELEMENTS {
            return Ok(());
        }
        let limit = limits::MERGED_ELEMENTS;
        let message = format!("merged, this model has {total} vertices or triangles, and the limit is {limit}");
        Err(BakeError::new(message).help("place it with `prefab`, which shares each mesh among its nodes"))
    }
}

fn read(file: &FileRef, reader: &mut Reader<'_>) -> Result<Model, BakeError> {
    let path = &file.0;
    let mut readers = reader.environment.model_readers.iter();
    let found = readers.rfind(|found| found.suffixes.include(path));
    let found = found.ok_or_else(|| format!("no plugin of this `bake` reads `{path}` as a model"))?;
    let model = (found.read)(file, reader)?;
    if let Some(mesh) = model.meshes.iter().position(|parts| !parts.iter().all(ModelPart::is_sound)) {
        let fault = "has an index out of range, or vertices that are missing or not finite";
        return Err(format!("in `{path}`, the mesh {mesh} {fault}").into());
    }
    if model.placements.iter().any(|(mesh, _)| *mesh >= model.meshes.len()) {
        return Err(format!("`{path}` places a mesh that it lacks").into());
    }
    Ok(model)
}

impl Reader<'_> {
    /// A model file's geometry, through whichever plugin reads its format. It is read once, however many ask.
    pub fn model(&mut self, file: &FileRef) -> Result<Arc<Model>, BakeError> {
        self.leaf_memo(file.clone(), read)
    }
}
