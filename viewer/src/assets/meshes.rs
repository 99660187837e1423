//! Meshes as the renderer takes them: positions, normals and one set of texture coordinates, with only their fronts lit.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use kiss3d::prelude::GpuMesh3d;
use kiss3d::resource::Texture;
use subscene_render::{MeshData, PbrMaterial};
use subscene_runtime::prelude::*;

use super::{Surface, textures};
use crate::notes::note;

/// What a material and an instance ask of a mesh, that the shader cannot do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The set of coordinates that the textures use, and the bits of their transform.
    mapping: Option<(u8, [[u32; 2]; 3])>,
    is_mirrored: bool,
    is_double_sided: bool,
}

impl Shape {
    pub fn new(material: &PbrMaterial, is_mirrored: bool) -> Self {
        let bits = |column: Vec2| column.to_array().map(f32::to_bits);
        let mapping = material.textures.first().map(|map| (map.uv_set, map.transform.map(bits)));
        Self { mapping, is_mirrored, is_double_sided: material.double_sided }
    }
}

pub struct Mesh {
    pub gpu: Rc<RefCell<GpuMesh3d>>,
    /// Its vertex colours as a texture, where no other texture needs its coordinates.
    pub palette: Option<Arc<Texture>>,
    /// Otherwise their mean.
    pub tint: Vec4,
    pub has_uvs: bool,
}

#[derive(Default)]
pub struct Meshes(HashMap<(u64, Shape), Mesh>);

impl Meshes {
    pub fn retain(&mut self, world: &World) {
        self.0.retain(|(mesh, _), _| Surface { mesh: *mesh, material: 0 }.topology(world).is_some());
    }

    pub fn get(&mut self, world: &World, surface: Surface, shape: Shape) -> Option<&Mesh> {
        Some(match self.0.entry((surface.mesh, shape)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(room) => {
                room.insert(upload(surface.mesh(world).filter(|mesh| mesh.indices.len() >= 3)?, shape))
            }
        })
    }
}

/// A mesh that one node has to itself, so that it can change.
pub struct OwnMesh {
    pub unposed: MeshData,
    pub uploaded: Mesh,
    shape: Shape,
}

impl OwnMesh {
    pub fn new(world: &World, surface: Surface, shape: Shape) -> Option<Self> {
        let unposed = surface.mesh(world).filter(|mesh| mesh.indices.len() >= 3)?;
        Some(Self { uploaded: upload(unposed.clone(), shape), unposed, shape })
    }

    pub fn replace(&self, posed: MeshData) {
        self.uploaded.gpu.swap(&upload(posed, self.shape).gpu);
    }
}

struct Triangles {
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
    uvs: Vec<Vec2>,
    faces: Vec<[u32; 3]>,
}

fn upload(data: MeshData, shape: Shape) -> Mesh {
    let MeshData { indices, positions, mut normals, uv_sets, colors, .. } = data;
    let faces = indices.as_chunks().0.to_vec();
    if normals.is_empty() {
        normals = GpuMesh3d::compute_normals_array(&positions, &faces);
    }
    // Anisotropy takes its direction from these even if there is no texture.
    let has_uvs = !uv_sets[0].is_empty();
    let mut uvs = uv_sets[0].clone();
    uvs.resize(positions.len(), Vec2::ZERO);
    if let Some((set, transform)) = shape.mapping {
        let [x_axis, y_axis, offset] = transform.map(|bits| Vec2::from(bits.map(f32::from_bits)));
        for (uv, baked) in uvs.iter_mut().zip(&uv_sets[usize::from(set.min(1))]) {
            *uv = x_axis * baked.x + y_axis * baked.y + offset;
        }
    }
    let mut triangles = Triangles { positions, normals, uvs, faces };

    let mut tint = colors.first().copied().unwrap_or(Vec4::ONE);
    let mut palette = None;
    if colors.iter().any(|color| *color != tint) {
        palette = shape.mapping.is_none().then(|| triangles.paint(&colors)).flatten();
        tint = Vec4::ONE;
        if palette.is_none() {
            note("the viewer shows the vertex colours of a textured or very large mesh as their mean");
            tint = colors.iter().sum::<Vec4>() / colors.len() as f32;
        }
    }
    if shape.is_double_sided {
        triangles.add_backs();
    }
    if shape.is_mirrored {
        for face in &mut triangles.faces {
            face.swap(1, 2);
        }
    }
    let Triangles { positions, normals, uvs, faces } = triangles;
    let gpu = GpuMesh3d::new(positions, faces, Some(normals), Some(uvs), false);
    Mesh { gpu: Rc::new(RefCell::new(gpu)), palette, tint, has_uvs }
}

impl Triangles {
    /// Gives each triangle corners of its own, and maps them to three pixels of a 2 by 2 patch. The fourth pixel completes a
    /// parallelogram of colours, which makes bilinear filtering blend the corners exactly as a rasteriser would.
    fn paint(&mut self, colors: &[Vec4]) -> Option<Arc<Texture>> {
        let patches_across = self.faces.len().isqrt() + 1;
        let side = 2 * patches_across;
        if side > textures::largest_side() as usize {
            return None;
        }
        let mut pixels = vec![Vec4::ZERO; side * side];
        let mut apart = Self { positions: Vec::new(), normals: Vec::new(), uvs: Vec::new(), faces: Vec::new() };
        for (index, face) in self.faces.iter().enumerate() {
            let left = 2 * (index % patches_across);
            let top = 2 * (index / patches_across);
            let [a, b, c] = face.map(|vertex| colors[vertex as usize]);
            pixels[top * side + left..][..2].copy_from_slice(&[a, b]);
            pixels[(top + 1) * side + left..][..2].copy_from_slice(&[c, b + c - a]);

            let first = apart.positions.len() as u32;
            apart.faces.push([first, first + 1, first + 2]);
            for (vertex, corner) in face.iter().zip([Vec2::ZERO, Vec2::X, Vec2::Y]) {
                apart.positions.push(self.positions[*vertex as usize]);
                apart.normals.push(self.normals[*vertex as usize]);
                apart.uvs.push((Vec2::new(left as f32, top as f32) + corner + 0.5) / side as f32);
            }
        }
        *self = apart;
        Some(textures::palette(side as u32, &pixels))
    }

    /// The shader would light a triangle's back as if it faced the other way.
    fn add_backs(&mut self) {
        let count = self.positions.len() as u32;
        self.positions.extend_from_within(..);
        self.uvs.extend_from_within(..);
        self.normals.extend(self.normals.clone().into_iter().map(|normal| -normal));
        self.faces.extend(self.faces.clone().into_iter().map(|[a, b, c]| [a + count, c + count, b + count]));
    }
}
