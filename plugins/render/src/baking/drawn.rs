//! [`DrawnMesh`]: what another plugin's baker can learn of a `MeshRenderer`.

use subscene_baking::{Authoring, BakeError, Baker, FileRef, ModelTopology, ObjectRef, Reader, Surface};
use subscene_runtime::prelude::*;

use super::geometry::MeshSource;
use super::heights::HeightField;
use super::lod::LodGroup;
use super::renderer::MeshRenderer;

/// The mesh that an object's `MeshRenderer` draws, for a baker that makes a collider or a navigation mesh of it. It is cheap to get, and
/// can be the key of a `memo`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DrawnMesh(MeshSource);

impl DrawnMesh {
    /// `None` if the object has no `MeshRenderer`.
    pub fn of(object: ObjectRef, baker: &mut Baker) -> Result<Option<Self>, BakeError> {
        Ok(baker.get::<MeshRenderer>(object)?.map(|renderer| Self(renderer.mesh.unwrap_or_default())))
    }

    /// An object's children, without those that are coarser levels of detail.
    #[doc(hidden)]
    pub fn finest_children(object: ObjectRef, baker: &mut Baker) -> Result<Vec<ObjectRef>, BakeError> {
        let mut count = usize::MAX;
        if baker.has(object, LodGroup::NAME)
            && baker.get::<LodGroup>(object)?.is_some_and(|group| group.is_of_children())
        {
            count = 1;
        }
        Ok(baker.children(object).take(count).collect())
    }

    /// The model or image that it comes from.
    pub fn file(&self) -> Option<&FileRef> {
        self.0.file()
    }

    /// What it is made from, if that is a height field.
    #[doc(hidden)]
    pub fn height_field(&self) -> Option<&HeightField> {
        match &self.0 {
            MeshSource::HeightField(field) => Some(field),
            _ => None,
        }
    }

    /// The corners of its triangles, in its object's space. Points and lines are left out.
    pub fn triangles(&self, reader: &mut Reader<'_>) -> Result<Vec<[Vec3; 3]>, BakeError> {
        let mut triangles = Vec::new();
        let mut add = |positions: &[Vec3], indices: &[u32]| {
            for corners in indices.as_chunks::<3>().0 {
                triangles.push(corners.map(|index| positions[index as usize]));
            }
        };
        if let Some(mesh) = self.0.generated(reader)? {
            add(&mesh.positions, &mesh.indices);
        } else if let Some(file) = self.0.file() {
            let model = reader.model(file)?;
            let mesh = self.0.mesh_name().map(|name| model.find_mesh(name)).transpose()?;
            for part in model.parts(mesh)?.iter().filter(|part| part.topology == ModelTopology::Triangles) {
                add(&part.positions, &part.indices);
            }
        }
        Ok(triangles)
    }
}

/// What `Scatter` puts things on.
pub fn surface(object: ObjectRef, baker: &mut Baker) -> Result<Surface, BakeError> {
    let triangles = match DrawnMesh::of(object, baker)? {
        Some(mesh) => mesh.triangles(baker)?,
        None => Vec::new(),
    };
    Ok(Surface { triangles, children: DrawnMesh::finest_children(object, baker)? })
}
