//! Materials for a bake with no target.

use subscene_baking::{BakeError, Reader};
use subscene_runtime::prelude::*;

use super::{NEEDS_TARGET, Surface, role_by_itself};
use crate::baking::textures::{self, Source};
use crate::{Filter, Material, PbrMaterial, TextureSlot, Wrap};

const SLOTS: [TextureSlot; 4] =
    [TextureSlot::Color, TextureSlot::MetallicRoughness, TextureSlot::Normal, TextureSlot::Emissive];

pub fn needs_target(message: String) -> BakeError {
    BakeError::new(message)
        .code(NEEDS_TARGET)
        .help("pass `--target desktop`, or put `target: Desktop` in `project.settings.ron`")
}

impl Surface {
    /// What it has that a plain material cannot, in words.
    pub(super) fn beyond_plain(&self) -> Vec<&'static str> {
        let factors = &self.factors;
        let usual = PbrMaterial::default();
        let has = |slot| self.maps.contains_key(&slot);
        let maps = || self.maps.values();
        let features = [
            (factors.unlit, "being unlit"),
            (factors.normal_scale != usual.normal_scale, "the scale of its normals"),
            (has(TextureSlot::Occlusion), "its occlusion map"),
            (factors.transmission != usual.transmission, "its transmission"),
            (factors.thickness != usual.thickness, "its volume"),
            (factors.ior != usual.ior, "its index of refraction"),
            (
                factors.specular != usual.specular || factors.specular_color != usual.specular_color,
                "its specular factors",
            ),
            (has(TextureSlot::Specular) || has(TextureSlot::SpecularColor), "its specular maps"),
            (factors.clearcoat != usual.clearcoat, "its clear coat"),
            (factors.anisotropy_strength != usual.anisotropy_strength, "its anisotropy"),
            (maps().any(|map| map.sampler.wrap != [Wrap::Repeat; 2]), "how its textures wrap"),
            (
                maps().any(|map| map.written_filter.unwrap_or(map.sampler.magnify) == Filter::Nearest),
                "its textures' filter",
            ),
        ];
        features.into_iter().filter(|(is_used, _)| *is_used).map(|(_, name)| name).collect()
    }

    /// See [`cook`](Self::cook).
    pub fn to_plain(
        &self,
        reader: &mut Reader<'_>,
        blame: impl Fn(TextureSlot, BakeError) -> BakeError,
    ) -> Result<BlobRef<Material>, BakeError> {
        let mut material = self.factors.to_plain(|_| BlobRef::NULL);
        let Material { color_texture, metallic_roughness_texture, normal_texture, emissive_texture, .. } =
            &mut material;
        for (slot, texture) in
            SLOTS.into_iter().zip([color_texture, metallic_roughness_texture, normal_texture, emissive_texture])
        {
            if let Some(Source::Image(image)) = self.maps.get(&slot).map(|map| &map.source) {
                let key = (image.clone(), role_by_itself(slot).is_color());
                *texture = *reader.memo(key, textures::plain).map_err(|error| blame(slot, error))?;
            }
        }
        reader.blob(&material)
    }
}
