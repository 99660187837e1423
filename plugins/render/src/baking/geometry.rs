//! From a built-in shape or a model to *pieces*: a mesh for each material and topology, in the order in which they first occur.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;
use subscene_baking::{AssetSource, BakeError, FileRef, MeshName, Model, ModelPart, Reader};
use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use super::heights::HeightField;
use super::materials::{Surface, TEXTURE_COORDINATES};
use super::meshes::deformers::{self, Deformer};
use super::meshes::{Cook, Cooked, NOT_SIMPLIFIED, lists};
use super::settings::{MESHES, MeshSettings};
use super::textures::Images;
use crate::{Deformation, GpuMesh, Mesh, MeshData};

#[derive(Deserialize, Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum MeshSource {
    #[default]
    Cube,
    Sphere,
    Capsule,
    Cylinder,
    Plane,
    /// All of a model.
    File(FileRef),
    /// One of a model's meshes.
    Part {
        file: FileRef,
        mesh: MeshName,
    },
    HeightField(HeightField),
    /// What a `Part` becomes below an `Animator`: also a position among the model's unposed meshes.
    #[serde(skip)]
    Unposed {
        file: FileRef,
        mesh: MeshName,
        unposed: usize,
    },
}

pub struct Piece {
    /// The material that it came with.
    pub surface: Surface,
    /// Which of the two sets of texture coordinates it has.
    pub has_uv_sets: [bool; 2],
    /// Its mesh, in a bake with no target.
    pub plain: Option<Shape<Mesh>>,
}

pub struct Shape<T> {
    pub mesh: BlobRef<T>,
    pub bounds: Aabb,
    /// Null unless the mesh is animated.
    pub deformation: BlobRef<Deformation>,
}

/// What to cook a source's pieces for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Order {
    pub source: MeshSource,
    /// For each piece, see [`Surface::tangent_set`].
    pub tangent_sets: Vec<Option<u8>>,
    /// The bits of the fraction of their triangles to keep.
    pub fraction: u32,
}

impl MeshSource {
    /// Its mesh, unless that is in a model.
    pub fn generated(&self, reader: &mut Reader<'_>) -> Result<Option<MeshData>, BakeError> {
        let built_in = match self {
            Self::Cube => Mesh::cube(),
            Self::Sphere => Mesh::sphere(),
            Self::Capsule => Mesh::capsule(),
            Self::Cylinder => Mesh::cylinder(),
            Self::Plane => Mesh::plane(),
            Self::HeightField(field) => return Ok(Some(field.grid(reader)?.mesh())),
            Self::File(_) | Self::Part { .. } | Self::Unposed { .. } => return Ok(None),
        };
        Ok(Some((&built_in).into()))
    }

    pub fn mesh_name(&self) -> Option<&MeshName> {
        match self {
            Self::Part { mesh, .. } | Self::Unposed { mesh, .. } => Some(mesh),
            _ => None,
        }
    }

    pub fn file(&self) -> Option<&FileRef> {
        match self {
            Self::HeightField(field) => field.image(),
            Self::File(file) | Self::Part { file, .. } | Self::Unposed { file, .. } => Some(file),
            _ => None,
        }
    }

    /// What a message calls it.
    pub fn describe(&self) -> String {
        match self {
            Self::File(file) => format!("`{}`", file.path()),
            Self::Part { file, mesh: MeshName::Name(name) } => format!("the mesh `{name}` of `{}`", file.path()),
            Self::Part { file, .. } | Self::Unposed { file, .. } => format!("this mesh of `{}`", file.path()),
            Self::HeightField(_) => "a `HeightField`".into(),
            shape => format!("a `{shape:?}`"),
        }
    }
}

/// A source's pieces, before they are blobs.
struct Loaded {
    pieces: Vec<(MeshData, Surface)>,
    /// For each piece, those of its vertices. They are empty unless the source is animated.
    deformers: Vec<Vec<Deformer>>,
    /// What a message calls the source, within its file.
    name: String,
}

fn uv_sets_of(part: &ModelPart, surface: &Surface, is_plain: bool) -> [Vec<Vec2>; 2] {
    if is_plain || part.uv_sets.is_empty() {
        return [part.uvs.clone(), Vec::new()];
    }
    surface.uv_sets.0.map(|set| part.uv_sets.get(set).cloned().unwrap_or_default())
}

fn from_model(
    file: &FileRef,
    model: &Model,
    mesh: Option<usize>,
    unposed: Option<usize>,
    reader: &mut Reader<'_>,
) -> Result<Loaded, BakeError> {
    let name = match mesh.map(|mesh| (mesh, model.mesh_names.get(mesh))) {
        Some((_, Some(name))) if !name.is_empty() => format!("the mesh `{name}`"),
        Some((number, _)) => format!("the mesh {number}"),
        None => "the geometry".into(),
    };
    let is_plain = reader.target().is_none();
    let parts = unposed.map_or_else(|| model.parts(mesh), |unposed| Ok(model.unposed_meshes[unposed].clone()))?;
    let images = Images::of(file, model);
    let mut pieces: Vec<(MeshData, Surface)> = Vec::new();
    let mut positions = HashMap::<_, usize>::default();
    let mut all_deformers = Vec::<Vec<Deformer>>::new();
    let mut most_uv_sets = 0;
    for part in parts.into_iter().filter(|part| !part.indices.is_empty()) {
        most_uv_sets = most_uv_sets.max(part.uv_sets.iter().filter(|uvs| !uvs.is_empty()).count());
        let key = (part.topology as u8, part.material.as_ref().map(Arc::as_ptr));
        let deformers = if unposed.is_some() { deformers::from_part(&part) } else { Vec::new() };
        if let Some(position) = positions.get(&key) {
            all_deformers[*position].extend(deformers);
            let (mesh, surface) = &mut pieces[*position];
            lists::append(mesh, lists::from_part(&part, uv_sets_of(&part, surface, is_plain)));
            continue;
        }
        let surface = part.material.as_ref().map(|material| Surface::imported(material, file, &images, reader));
        let surface = surface.transpose()?.unwrap_or_default();
        positions.insert(key, pieces.len());
        all_deformers.push(deformers);
        pieces.push((lists::from_part(&part, uv_sets_of(&part, &surface, is_plain)), surface));
    }
    if most_uv_sets > 2 && !is_plain {
        let message =
            format!("{name} of `{}` has {most_uv_sets} sets of texture coordinates, and two are kept", file.path());
        reader.warn(BakeError::new(message).code(TEXTURE_COORDINATES));
    }
    Ok(Loaded { pieces, deformers: all_deformers, name })
}

fn load(source: &MeshSource, reader: &mut Reader<'_>) -> Result<Loaded, BakeError> {
    if let Some(mesh) = source.generated(reader)? {
        let pieces = vec![(mesh, Surface::default())];
        return Ok(Loaded { pieces, deformers: vec![Vec::new()], name: "the mesh".into() });
    }
    let file = source.file().expect("what is not generated is in a model");
    let model = reader.model(file)?;
    let mesh = source.mesh_name().map(|name| model.find_mesh(name)).transpose()?;
    let unposed = match source {
        MeshSource::Unposed { unposed, .. } => Some(*unposed),
        _ => None,
    };
    from_model(file, &model, mesh, unposed, reader)
}

pub fn pieces(source: &MeshSource, reader: &mut Reader<'_>) -> Result<Vec<Piece>, BakeError> {
    let mut pieces = Vec::new();
    let loaded = load(source, reader)?;
    for ((data, surface), deformers) in loaded.pieces.into_iter().zip(loaded.deformers) {
        let mut plain = None;
        let mut has_uv_sets = data.uv_sets.each_ref().map(|uvs| !uvs.is_empty());
        if reader.target().is_none() {
            let mesh = data.to_plain();
            let deformation =
                if deformers.is_empty() { BlobRef::NULL } else { reader.blob(&deformers::to_blob(&deformers))? };
            plain = Some(Shape { mesh: reader.blob(&mesh)?, bounds: mesh.bounds, deformation });
            // Its one set serves every texture.
            has_uv_sets[1] = has_uv_sets[0];
        }
        pieces.push(Piece { surface, has_uv_sets, plain });
    }
    Ok(pieces)
}

/// The mesh of each piece, in a bake with a target.
pub fn cooked(order: &Order, reader: &mut Reader<'_>) -> Result<Vec<Shape<GpuMesh>>, BakeError> {
    let Loaded { pieces, deformers, name } = load(&order.source, reader)?;
    let file = order.source.file();
    let precision = reader.settings::<MeshSettings>(MESHES, file.as_slice())?.precision();
    let Aabb { min, max } = pieces.iter().map(|(mesh, _)| mesh.bounds()).reduce(Aabb::union).unwrap_or_default();
    let mut shapes = Vec::new();
    for (((mesh, _), deformers), &tangent_set) in pieces.iter().zip(&deformers).zip(&order.tangent_sets) {
        let cook = Cook {
            mesh,
            deformers,
            precision,
            space: [min.into(), max.into()],
            tangent_set,
            fraction: f32::from_bits(order.fraction),
        };
        let Some(file) = file else {
            // A built-in shape is cooked sooner than it is found in the cache.
            let Cooked { mesh, shortfall, .. } = cook.cook()?;
            if let Some(message) = shortfall {
                reader.warn(BakeError::new(message).within(&order.source.describe()).code(NOT_SIMPLIFIED));
            }
            shapes.push(Shape { mesh: reader.blob(&mesh)?, bounds: mesh.bounds, deformation: BlobRef::NULL });
            continue;
        };
        let asset = reader.process(&cook, &[AssetSource::inside(file.clone(), &name, Arc::default())])?;
        let summary = asset.get();
        let bounds = Aabb { min: summary.bounds.min, max: summary.bounds.max };
        shapes.push(Shape { mesh: summary.mesh, bounds, deformation: summary.deformation });
    }
    Ok(shapes)
}
