//! Fitting each texture's own transform into a renderer that has one transform for a whole material.

use subscene_render::{MaterialTexture, MeshData, PbrMaterial, TextureSlot};
use subscene_runtime::glam::{Affine2, Vec2};

/// A set of the mesh's coordinates, and the bits of a transform.
type Mapping = (u8, [u32; 6]);

fn mapping(map: &MaterialTexture) -> Mapping {
    (map.uv_set.min(1), map.uv_transform().to_cols_array().map(f32::to_bits))
}

/// Where a material's textures have different transforms, as a tiled colour and a baked occlusion do, the first two ways in which
/// they lie are worked into a copy of the mesh, as its two sets of coordinates.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Remapping([Mapping; 2]);

impl Remapping {
    /// `None` if one transform serves every texture.
    pub fn of(material: &PbrMaterial) -> Option<Self> {
        let first = mapping(material.texture(TextureSlot::Color).or(material.textures.first())?);
        let mut all = material.textures.iter().map(mapping);
        all.clone().find(|other| other.1 != first.1)?;
        Some(Self([first, all.find(|other| *other != first)?]))
    }

    /// Makes the textures use the new sets. Returns the slots of any that lie in a third way, and so will lie wrongly.
    pub fn apply_to_material(self, material: &mut PbrMaterial) -> Vec<TextureSlot> {
        let mut misplaced = Vec::new();
        for map in &mut material.textures {
            let position = self.0.iter().position(|own| *own == mapping(map));
            if position.is_none() {
                misplaced.push(map.slot);
            }
            map.uv_set = u8::from(position == Some(1));
            map.transform = [Vec2::X, Vec2::Y, Vec2::ZERO];
        }
        misplaced
    }

    pub fn apply_to_mesh(self, mesh: &mut MeshData) {
        mesh.uv_sets = self.0.map(|(set, bits)| {
            let transform = Affine2::from_cols_array(&bits.map(f32::from_bits));
            mesh.uv_sets[usize::from(set)].iter().map(|uv| transform.transform_point2(*uv)).collect()
        });
    }
}
