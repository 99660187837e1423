//! Blobs as the renderer's meshes, textures and materials. A blob is named by its content, so none ever needs updating.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use kiss3d::prelude::{AlphaMode, Color, GpuMesh3d, SceneNode3d};
use subscene_render::{AlphaView, Attribute, ColorSpace, Material, Mesh, Texture};
use subscene_runtime::prelude::*;

type GpuTexture = Arc<kiss3d::resource::Texture>;

#[derive(Default)]
pub struct Assets {
    /// With whether it is turned inside out, for instances that are mirrored.
    meshes: HashMap<(BlobRef<Mesh>, bool), Rc<RefCell<GpuMesh3d>>>,
    textures: HashMap<BlobRef<Texture>, GpuTexture>,
}

pub fn color(linear: Vec4) -> Color {
    Color::new(linear.x, linear.y, linear.z, linear.w)
}

impl Assets {
    /// Drops what the world no longer holds.
    pub fn retain(&mut self, world: &World) {
        self.meshes.retain(|(mesh, _), _| world.blob(*mesh).is_some());
        self.textures.retain(|texture, _| world.blob(*texture).is_some());
    }

    fn texture(&mut self, world: &World, id: BlobRef<Texture>) -> Option<GpuTexture> {
        let texture = world.blob(id)?;
        let pixels = texture.rgba8()?;
        let format = if texture.color_space == ColorSpace::Srgb {
            wgpu::TextureFormat::Rgba8UnormSrgb
        } else {
            wgpu::TextureFormat::Rgba8Unorm
        };
        let upload = || {
            let (repeat, smooth) = (wgpu::AddressMode::Repeat, wgpu::FilterMode::Linear);
            kiss3d::resource::Texture::new(texture.width, texture.height, pixels, format, repeat, smooth, true, 1)
        };
        Some(self.textures.entry(id).or_insert_with(upload).clone())
    }

    /// A node that draws this mesh of triangles with this material.
    pub fn node(
        &mut self,
        world: &World,
        id: BlobRef<Mesh>,
        material: BlobRef<Material>,
        is_mirrored: bool,
    ) -> Option<SceneNode3d> {
        let (mesh, material) = (world.blob(id)?, world.blob(material)?);
        let upload = || {
            let faces = mesh
                .indices
                .as_slice()
                .as_chunks()
                .0
                .iter()
                .map(|&[a, b, c]| if is_mirrored { [a, c, b] } else { [a, b, c] });
            let vectors = |attribute| mesh.attribute(attribute).map(Vec3::from_array).collect();
            let uvs = mesh.attribute(Attribute::Uv).map(Vec2::from_array).collect();
            Rc::new(RefCell::new(GpuMesh3d::new(
                vectors(Attribute::Position),
                faces.collect(),
                Some(vectors(Attribute::Normal)),
                Some(uvs),
                false,
            )))
        };
        let mut node =
            SceneNode3d::mesh(self.meshes.entry((id, is_mirrored)).or_insert_with(upload).clone(), Vec3::ONE);
        // The renderer has no vertex colours, so their mean stands in.
        let (sum, count) = mesh
            .attribute(Attribute::Color)
            .fold((Vec4::ZERO, 0.0), |(sum, count), each| (sum + Vec4::from_array(each), count + 1.0));
        node.set_color(color(material.color * if count > 0.0 { sum / count } else { Vec4::ONE }));
        node.set_metallic(material.metallic)
            .set_roughness(material.roughness)
            .set_emissive(color(material.emissive.extend(1.0)));
        node.enable_backface_culling(!material.double_sided).set_alpha_mode(match material.alpha {
            AlphaView::Opaque => AlphaMode::Opaque,
            AlphaView::Mask(cutoff) => AlphaMode::Mask(cutoff),
            AlphaView::Blend => AlphaMode::Blend,
        });
        let setters = [
            SceneNode3d::set_texture,
            SceneNode3d::set_metallic_roughness_map,
            SceneNode3d::set_normal_map,
            SceneNode3d::set_emissive_map,
        ];
        let textures = [
            material.color_texture,
            material.metallic_roughness_texture,
            material.normal_texture,
            material.emissive_texture,
        ];
        for (set, texture) in setters.into_iter().zip(textures) {
            self.texture(world, texture).into_iter().for_each(|texture| drop(set(&mut node, texture)));
        }
        Some(node)
    }
}
