//! Blobs as the renderer's meshes, textures and materials. A blob is named by its content, so none ever needs updating.

mod materials;
mod meshes;
mod textures;

use kiss3d::prelude::{Color, SceneNode3d};
use subscene_render::{Look, MeshData, PbrMaterial};
use subscene_runtime::prelude::*;

pub use meshes::OwnMesh;
use meshes::{Mesh, Meshes, Shape};
use textures::Textures;

/// The bits of the references to a mesh and a material, of either kind. Reading a blob as the other kind gives `None`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Surface {
    mesh: u64,
    material: u64,
}

impl From<Look> for Surface {
    fn from(look: Look) -> Self {
        match look {
            Look::Gpu(gpu) => Self { mesh: gpu.mesh.to_bits(), material: gpu.material.to_bits() },
            Look::Plain(plain) => Self { mesh: plain.mesh.to_bits(), material: plain.material.to_bits() },
        }
    }
}

impl Surface {
    pub fn mesh(self, world: &World) -> Option<MeshData> {
        match world.blob(BlobRef::<subscene_render::GpuMesh>::from_bits(self.mesh)) {
            Some(mesh) => mesh.unpack(),
            None => MeshData::from_plain(&world.blob(BlobRef::<subscene_render::Mesh>::from_bits(self.mesh))?),
        }
    }

    pub fn topology(self, world: &World) -> Option<subscene_render::Topology> {
        match world.blob(BlobRef::<subscene_render::GpuMesh>::from_bits(self.mesh)) {
            Some(mesh) => Some(mesh.topology),
            None => Some(world.blob(BlobRef::<subscene_render::Mesh>::from_bits(self.mesh))?.topology),
        }
    }

    /// A plain material's textures keep their references, so they too can be of either kind.
    pub fn material(self, world: &World) -> Option<PbrMaterial> {
        if let Some(material) = world.blob(BlobRef::<PbrMaterial>::from_bits(self.material)) {
            return Some(material.into());
        }
        let plain = world.blob(BlobRef::<subscene_render::Material>::from_bits(self.material))?;
        Some(PbrMaterial::from_plain(plain, |texture| BlobRef::from_bits(texture.to_bits())))
    }
}

#[derive(Default)]
pub struct Assets {
    meshes: Meshes,
    textures: Textures,
}

pub fn color(linear: Vec4) -> Color {
    Color::new(linear.x, linear.y, linear.z, linear.w)
}

impl Assets {
    /// Drops what the world no longer holds.
    pub fn retain(&mut self, world: &World) {
        self.meshes.retain(world);
        self.textures.retain(world);
    }

    /// A node that draws a mesh of triangles with `material`, which is the surface's own or a variant of that.
    pub fn node(
        &mut self,
        world: &World,
        surface: Surface,
        mut material: PbrMaterial,
        is_mirrored: bool,
    ) -> Option<SceneNode3d> {
        materials::drop_unusable_textures(&mut material);
        let mesh = self.meshes.get(world, surface, Shape::new(&material, is_mirrored))?;
        Some(dressed_node(world, mesh, material, &mut self.textures))
    }

    /// The same, with a mesh that no other node shares.
    pub fn own_node(
        &mut self,
        world: &World,
        surface: Surface,
        mut material: PbrMaterial,
        is_mirrored: bool,
    ) -> Option<(SceneNode3d, OwnMesh)> {
        materials::drop_unusable_textures(&mut material);
        let mesh = OwnMesh::new(world, surface, Shape::new(&material, is_mirrored))?;
        Some((dressed_node(world, &mesh.uploaded, material, &mut self.textures), mesh))
    }
}

fn dressed_node(world: &World, mesh: &Mesh, mut material: PbrMaterial, textures: &mut Textures) -> SceneNode3d {
    let mut node = SceneNode3d::mesh(mesh.gpu.clone(), Vec3::ONE);
    material.color *= mesh.tint;
    // With no coordinates it has no direction, and the shader would divide by zero.
    if !mesh.has_uvs {
        material.anisotropy_strength = 0.0;
    }
    materials::dress(&mut node, &material, mesh.palette.clone(), |map, recipe| textures.get(world, map, recipe));
    node
}
