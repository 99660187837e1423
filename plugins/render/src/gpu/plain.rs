//! Converting each way between these types and the plain ones that a bake with no target gives.
//!
//! With these, a renderer needs to understand only one of the two kinds.

use subscene_runtime::prelude::*;

use super::{GpuTexture, MaterialTexture, MeshData, PbrMaterial, TextureFormat, TextureSlot};
use crate::{
    Alpha, AlphaView, Attribute, Material, MaterialView, Mesh, MeshView, Texture, TextureView, Vertex, VertexField,
    VertexFieldView,
};

impl From<AlphaView<'_>> for Alpha {
    fn from(view: AlphaView<'_>) -> Self {
        match view {
            AlphaView::Opaque => Self::Opaque,
            AlphaView::Mask(cutoff) => Self::Mask(cutoff),
            AlphaView::Blend => Self::Blend,
        }
    }
}

/// For the built-in shapes, and any other from [`Mesh::new`].
impl From<&Mesh> for MeshData {
    fn from(mesh: &Mesh) -> Self {
        fn list<const N: usize, T: From<[f32; N]>>(mesh: &Mesh, attribute: Attribute) -> Vec<T> {
            let field = mesh.layout.iter().find(|field| field.attribute == attribute && usize::from(field.lanes) == N);
            let vertices = mesh.vertices.chunks_exact((mesh.stride as usize / 4).max(1));
            vertices
                .map_while(|vertex| Some(T::from(*vertex.get(field?.offset as usize / 4..)?.first_chunk()?)))
                .collect()
        }
        let mut data = Self::new(mesh.topology, list::<3, _>(mesh, Attribute::Position), mesh.indices.clone());
        data.normals = list::<3, _>(mesh, Attribute::Normal);
        data.uv_sets[0] = list::<2, _>(mesh, Attribute::Uv);
        data.colors = list::<4, _>(mesh, Attribute::Color);
        data
    }
}

impl MeshData {
    /// A plain mesh as lists. `None` if its parts disagree, as only damage makes them.
    pub fn from_plain(mesh: &MeshView<'_>) -> Option<Self> {
        let field = |view: VertexFieldView<'_>| VertexField {
            attribute: view.attribute,
            lanes: view.lanes,
            offset: view.offset,
        };
        let data = Self::from(&Mesh {
            topology: mesh.topology,
            layout: mesh.layout.iter().map(field).collect(),
            stride: mesh.stride,
            vertices: mesh.vertices.as_slice().to_vec(),
            indices: mesh.indices.as_slice().to_vec(),
            bounds: Default::default(),
        });
        data.indices.iter().all(|index| (*index as usize) < data.positions.len()).then_some(data)
    }

    /// A plain mesh, which has no tangents and no second set of coordinates.
    pub fn to_plain(&self) -> Mesh {
        let vertex = |index: usize| Vertex {
            position: self.positions[index],
            normal: self.normals.get(index).copied().unwrap_or(Vec3::Y),
            uv: self.uv_sets[0].get(index).copied().unwrap_or_default(),
            color: self.colors.get(index).copied().unwrap_or(Vec4::ONE),
        };
        Mesh::new(self.topology, &Vec::from_iter((0..self.positions.len()).map(vertex)), self.indices.clone())
    }
}

impl GpuTexture {
    /// A plain texture, with no mipmaps. `None` if its size and its pixels disagree.
    pub fn from_plain(texture: &TextureView<'_>) -> Option<Self> {
        let pixels = texture.rgba8()?.to_vec();
        Some(Self::new(texture.width, texture.height, TextureFormat::Rgba8, texture.color_space, pixels))
    }
}

#[cfg(feature = "decode")]
impl super::GpuTextureView<'_> {
    /// Its largest level as a plain texture, where [`to_rgba8`](Self::to_rgba8) can give that. A normal map has no blue.
    pub fn to_plain(&self) -> Option<Texture> {
        let encoding = crate::TextureEncoding::Rgba8;
        let pixels = self.to_rgba8(0)?;
        Some(Texture { width: self.width, height: self.height, encoding, color_space: self.color_space, pixels })
    }
}

impl PbrMaterial {
    /// A plain material. `convert` gives what stands for each of its textures.
    pub fn from_plain(
        plain: MaterialView<'_>,
        mut convert: impl FnMut(BlobRef<Texture>) -> BlobRef<GpuTexture>,
    ) -> Self {
        let MaterialView { color, metallic, roughness, emissive, alpha, double_sided, .. } = plain;
        let mut material =
            Self { color, metallic, roughness, emissive, alpha: alpha.into(), double_sided, ..Self::default() };
        for (slot, texture) in [
            (TextureSlot::Color, plain.color_texture),
            (TextureSlot::MetallicRoughness, plain.metallic_roughness_texture),
            (TextureSlot::Normal, plain.normal_texture),
            (TextureSlot::Emissive, plain.emissive_texture),
        ] {
            if texture != BlobRef::NULL {
                material.textures.push(MaterialTexture::new(slot, convert(texture)));
            }
        }
        material
    }

    /// As much of it as a plain material can hold. `convert` gives what stands for each texture that is kept.
    pub fn to_plain(&self, mut convert: impl FnMut(&MaterialTexture) -> BlobRef<Texture>) -> Material {
        let mut texture = |slot| self.texture(slot).map_or(BlobRef::NULL, &mut convert);
        Material {
            color: self.color,
            metallic: self.metallic,
            roughness: self.roughness,
            emissive: self.emissive,
            alpha: self.alpha,
            double_sided: self.double_sided,
            color_texture: texture(TextureSlot::Color),
            metallic_roughness_texture: texture(TextureSlot::MetallicRoughness),
            normal_texture: texture(TextureSlot::Normal),
            emissive_texture: texture(TextureSlot::Emissive),
        }
    }
}
