//! [`Surface`]: a material whose textures are still images. Models give one, designers edit it, and then it is baked.

mod edit;
mod imported;
mod plain;

use std::collections::BTreeMap;

use subscene_baking::{BakeError, Reader};
use subscene_runtime::glam::Affine2;
use subscene_runtime::prelude::*;

pub use edit::MaterialEdit;

use super::textures::{self, Request, Role, Source};
use crate::{Alpha, Filter, MaterialTexture, PbrMaterial, Sampler, TextureSlot};

pub const NEEDS_TARGET: &str = "needs-target";
pub const UNUSED_MATERIAL_FIELD: &str = "unused-material-field";
pub const TEXTURE_COORDINATES: &str = "texture-coordinates";

#[derive(Clone, Default)]
pub struct Surface {
    /// What the model calls it.
    pub name: Option<std::sync::Arc<str>>,
    /// It has no textures.
    factors: PbrMaterial,
    maps: BTreeMap<TextureSlot, Map>,
    /// Which of a model's sets of coordinates are the mesh's two.
    pub uv_sets: UvSets,
}

#[derive(Clone, Copy)]
pub struct UvSets(pub [usize; 2]);

impl Default for UvSets {
    fn default() -> Self {
        Self([0, 1])
    }
}

/// An image, and how it is laid on.
#[derive(Clone)]
struct Map {
    source: Source,
    uv_set: u8,
    transform: Affine2,
    sampler: Sampler,
    has_mipmaps: bool,
    written_filter: Option<Filter>,
}

impl Map {
    fn new(source: Source) -> Self {
        let sampler = Sampler::default();
        Self { source, uv_set: 0, transform: Affine2::IDENTITY, sampler, has_mipmaps: true, written_filter: None }
    }
}

fn role_by_itself(slot: TextureSlot) -> Role {
    match slot {
        TextureSlot::Color | TextureSlot::Emissive | TextureSlot::SpecularColor => Role::Color,
        TextureSlot::Normal | TextureSlot::ClearcoatNormal => Role::Normal,
        TextureSlot::Occlusion | TextureSlot::Transmission | TextureSlot::Clearcoat => Role::Single,
        _ => Role::Data,
    }
}

impl Surface {
    /// The set of coordinates that tangents must follow, if it needs any.
    pub fn tangent_set(&self) -> Option<u8> {
        let slots = [TextureSlot::Normal, TextureSlot::ClearcoatNormal, TextureSlot::Anisotropy];
        let mapped = slots.iter().find_map(|slot| self.maps.get(slot)).map(|map| map.uv_set);
        mapped.or((self.factors.anisotropy_strength > 0.0).then_some(0))
    }

    /// Whether a texture uses one of the mesh's two sets of coordinates.
    pub fn uses_uv_set(&self, set: u8) -> bool {
        self.maps.values().any(|map| map.uv_set == set)
    }

    fn role(&self, slot: TextureSlot, map: &Map) -> Role {
        let is_also_data =
            || self.maps.iter().any(|(slot, other)| role_by_itself(*slot) == Role::Data && other.source == map.source);
        match role_by_itself(slot) {
            Role::Color if slot == TextureSlot::Color && self.factors.alpha != Alpha::Opaque => Role::SeeThroughColor,
            // Occlusion, roughness and metalness often share an image, and so can share a texture.
            Role::Single if is_also_data() => Role::Data,
            role => role,
        }
    }

    fn cook_map(&self, slot: TextureSlot, map: &Map, reader: &mut Reader<'_>) -> Result<MaterialTexture, BakeError> {
        let cutoff = match self.factors.alpha {
            Alpha::Mask(cutoff) if slot == TextureSlot::Color => Some(cutoff / self.factors.color.w),
            _ => None,
        };
        let request = Request {
            cutoff: cutoff.filter(|cutoff| cutoff.is_finite()).map(f32::to_bits),
            written_filter: map.written_filter,
            is_pixel_art: map.sampler.magnify == Filter::Nearest,
            has_mipmaps: map.has_mipmaps,
            ..Request::new(map.source.clone(), self.role(slot, map))
        };
        let cooked = reader.memo(request, textures::cooked)?;
        let sampler =
            cooked.filter.map_or(map.sampler, |filter| Sampler { magnify: filter, minify: filter, ..map.sampler });
        let transform = [map.transform.matrix2.x_axis, map.transform.matrix2.y_axis, map.transform.translation];
        Ok(MaterialTexture { slot, texture: cooked.texture, uv_set: map.uv_set, transform, sampler })
    }

    /// `blame` points an error about a texture at where that was chosen.
    pub fn cook(
        &self,
        reader: &mut Reader<'_>,
        blame: impl Fn(TextureSlot, BakeError) -> BakeError,
    ) -> Result<BlobRef<PbrMaterial>, BakeError> {
        let mut material = self.factors.clone();
        for (slot, map) in &self.maps {
            material.textures.push(self.cook_map(*slot, map, reader).map_err(|error| blame(*slot, error))?);
        }
        reader.blob(&material)
    }
}
