//! Where a shape's triangles come from: a list, a model, or what is drawn.

use foldhash::HashMap;
use subscene_baking::{AssetSource, Authoring, BakeError, Baker, FileRef, MeshName, ModelTopology, ObjectRef, Reader};
use subscene_render::DrawnMesh;
use subscene_runtime::prelude::*;

use super::body::is_body;
use super::collider::Collider;
use super::geometry::check_indices;
use super::hulls::Wrap;

/// A matrix as a key.
pub type MatrixBits = [u32; 16];

pub fn bits_of(matrix: Mat4) -> MatrixBits {
    matrix.to_cols_array().map(|lane| (lane + 0.0).to_bits())
}

pub fn matrix_of(bits: &MatrixBits) -> Mat4 {
    Mat4::from_cols_array(&bits.map(f32::from_bits))
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    Listed {
        points: Vec<[u32; 3]>,
        triangles: Vec<[u32; 3]>,
    },
    Model {
        file: FileRef,
        mesh: Option<MeshName>,
    },
    /// Each with its place in the space of the collider's object.
    Drawn(Vec<(DrawnMesh, MatrixBits)>),
}

#[derive(Default)]
pub struct Triangles {
    pub points: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
}

/// Makes one point of the corners that are in one place. A model repeats a corner for each normal that it has.
#[derive(Default)]
struct Welder {
    mesh: Triangles,
    known: HashMap<[u32; 3], u32>,
}

impl Welder {
    fn add(&mut self, corners: [Vec3; 3]) {
        let points = &mut self.mesh.points;
        let triangle = corners.map(|corner| {
            // Adding zero makes -0 into 0.
            let point = corner + Vec3::ZERO;
            *self.known.entry(point.to_array().map(f32::to_bits)).or_insert_with(|| {
                points.push(point);
                points.len() as u32 - 1
            })
        });
        self.mesh.triangles.push(triangle);
    }
}

impl Source {
    /// The object's own mesh. If it has none, or `whole` is set, also those below it that have no collider or body of their own.
    pub fn drawn(object: ObjectRef, whole: bool, baker: &mut Baker) -> Result<Self, BakeError> {
        let mut meshes = Vec::new();
        let mut waiting = vec![(object, Mat4::IDENTITY)];
        while let Some((next, matrix)) = waiting.pop() {
            meshes.extend(DrawnMesh::of(next, baker)?.map(|mesh| (mesh, bits_of(matrix))));
            if next == object && !whole && !meshes.is_empty() {
                break;
            }
            for child in DrawnMesh::finest_children(next, baker)?.into_iter().rev() {
                let stands_apart = is_body(child, baker) || baker.has(child, Collider::NAME);
                if !stands_apart && baker.is_active(child) == baker.is_active(object) {
                    waiting.push((child, matrix * baker.local_matrix(child)));
                }
            }
        }
        if meshes.is_empty() {
            let error = BakeError::new(
                "nothing is drawn on this object or below it, so this takes either a `file` or `points`",
            );
            return Err(error.help("meshes that have a `Collider` or a `RigidBody` of their own do not count"));
        }
        Ok(Self::Drawn(meshes))
    }

    pub fn load(&self, reader: &mut Reader<'_>) -> Result<Triangles, BakeError> {
        let mut welder = Welder::default();
        match self {
            Self::Listed { points, triangles } => {
                let points = points.iter().map(|point| Vec3::from_array(point.map(f32::from_bits))).collect();
                return Ok(Triangles { points, triangles: triangles.clone() });
            }
            Self::Model { file, mesh } => {
                let model = reader.model(file)?;
                let parts = match mesh {
                    Some(mesh) => model.parts(Some(model.find_mesh(mesh)?))?,
                    None => model.parts_with_hidden()?,
                };
                for part in parts.iter().filter(|part| part.topology == ModelTopology::Triangles) {
                    for corners in part.indices.as_chunks::<3>().0 {
                        welder.add(corners.map(|index| part.positions[index as usize]));
                    }
                }
            }
            Self::Drawn(meshes) => {
                for (mesh, matrix) in meshes {
                    let matrix = matrix_of(matrix);
                    let is_mirrored = matrix.determinant() < 0.0;
                    for corners in mesh.triangles(reader)? {
                        let [a, b, c] = corners.map(|corner| matrix.transform_point3(corner));
                        welder.add(if is_mirrored { [a, c, b] } else { [a, b, c] });
                    }
                }
            }
        }
        Ok(welder.mesh)
    }

    fn file(&self) -> Option<&FileRef> {
        match self {
            Self::Listed { .. } => None,
            Self::Model { file, .. } => Some(file),
            Self::Drawn(meshes) => meshes.iter().find_map(|(mesh, _)| mesh.file()),
        }
    }
}

/// The corners of at most so many hulls around a source, unstretched. It is a `memo`'s function, so that each size of a rock shares it.
pub fn wrap((source, max_parts): &(Source, u32), reader: &mut Reader<'_>) -> Result<Vec<Vec<Vec3>>, BakeError> {
    let mesh = source.load(reader)?;
    let mut triangles = &[][..];
    if *max_parts > 1 {
        check_indices(mesh.points.len(), &mesh.triangles)?;
        if mesh.triangles.is_empty() {
            return Err("this needs triangles, to tell where it is hollow".into());
        }
        triangles = &mesh.triangles;
    }
    if *max_parts == 1 && mesh.points.len() <= 256 {
        // The caller wraps so few points sooner than they are found in the cache.
        return Ok(vec![mesh.points.to_vec()]);
    }
    let wrap = Wrap { points: &mesh.points, triangles, max_parts: *max_parts };
    let origin = source.file().map(|file| AssetSource::inside(file.clone(), "the collider", Default::default()));
    let asset = reader.process(&wrap, origin.as_slice())?;
    Ok(asset.get().hulls.iter().map(|corners| corners.as_slice().to_vec()).collect())
}
