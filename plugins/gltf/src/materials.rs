//! Materials, with their textures, samplers and images.

use std::collections::HashMap;
use std::sync::Arc;

use subscene_baking::{
    ModelImage, ModelMaterial, ModelSampler, ModelSpecularGlossiness, ModelTexture, ModelTextureSlot as Slot, ModelWrap,
};
use subscene_runtime::glam::{Affine2, Mat2, Vec2, Vec3};

use crate::file::{Gltf, Located, locate};
use crate::json::{Material, Sampler, TextureUse, item, shortened, subject};

/// The slots that `ModelMaterial` has a field for. The first that a material fills decides `ModelPart::uvs`.
const BASIC_SLOTS: [Slot; 4] = [Slot::Color, Slot::Emissive, Slot::Normal, Slot::MetallicRoughness];

/// Each of a material's textures, with its key. The basic ones come first, in their order.
fn textures_of(material: &Material) -> impl Iterator<Item = (Slot, &'static str, &TextureUse)> {
    let pbr = &material.pbr_metallic_roughness;
    let more = &material.extensions;
    let mut all = vec![
        (Slot::Color, "baseColorTexture", &pbr.base_color_texture),
        (Slot::Emissive, "emissiveTexture", &material.emissive_texture),
        (Slot::Normal, "normalTexture", &material.normal_texture),
        (Slot::MetallicRoughness, "metallicRoughnessTexture", &pbr.metallic_roughness_texture),
        (Slot::Occlusion, "occlusionTexture", &material.occlusion_texture),
        (Slot::Transmission, "transmissionTexture", &more.transmission.transmission_texture),
        (Slot::Thickness, "thicknessTexture", &more.volume.thickness_texture),
        (Slot::Specular, "specularTexture", &more.specular.specular_texture),
        (Slot::SpecularColor, "specularColorTexture", &more.specular.specular_color_texture),
        (Slot::Clearcoat, "clearcoatTexture", &more.clearcoat.clearcoat_texture),
        (Slot::ClearcoatRoughness, "clearcoatRoughnessTexture", &more.clearcoat.clearcoat_roughness_texture),
        (Slot::ClearcoatNormal, "clearcoatNormalTexture", &more.clearcoat.clearcoat_normal_texture),
        (Slot::Anisotropy, "anisotropyTexture", &more.anisotropy.anisotropy_texture),
    ];
    if let Some(older) = &more.specular_glossiness {
        all.push((Slot::Diffuse, "diffuseTexture", &older.diffuse_texture));
        all.push((Slot::SpecularGlossiness, "specularGlossinessTexture", &older.specular_glossiness_texture));
    }
    all.into_iter().filter_map(|(slot, key, texture)| Some((slot, key, texture.as_ref()?)))
}

/// The set of coordinates that a texture uses, and how it transforms them.
fn coordinates(texture: &TextureUse) -> (usize, Affine2) {
    let Some(transform) = &texture.extensions.transform else { return (texture.tex_coord, Affine2::IDENTITY) };
    let (sine, cosine) = libm::sincosf(transform.rotation);
    let scale = transform.scale.map_or(Vec2::ONE, Vec2::from);
    let linear = Mat2::from_cols(Vec2::new(cosine, -sine) * scale.x, Vec2::new(sine, cosine) * scale.y);
    (transform.tex_coord.unwrap_or(texture.tex_coord), Affine2::from_mat2_translation(linear, transform.offset.into()))
}

/// Those of a material's first basic texture.
pub fn basic_coordinates(material: &Material) -> (usize, Affine2) {
    let first = textures_of(material).find(|(slot, ..)| BASIC_SLOTS.contains(slot));
    first.map_or((0, Affine2::IDENTITY), |(.., texture)| coordinates(texture))
}

fn wrap(mode: Option<u32>) -> Result<ModelWrap, String> {
    match mode {
        None | Some(10497) => Ok(ModelWrap::Repeat),
        Some(33071) => Ok(ModelWrap::Clamp),
        Some(33648) => Ok(ModelWrap::Mirror),
        Some(other) => Err(format!("{other} is not a way to wrap")),
    }
}

fn sampler(source: &Sampler) -> Result<ModelSampler, String> {
    // OpenGL's numbers.
    const NEAREST: u32 = 9728;
    const LINEAR: u32 = 9729;
    const NEAREST_MIPMAP_NEAREST: u32 = 9984;
    const LINEAR_MIPMAP_NEAREST: u32 = 9985;
    const NEAREST_MIPMAP_LINEAR: u32 = 9986;
    const LINEAR_MIPMAP_LINEAR: u32 = 9987;

    let magnify = source.mag_filter.unwrap_or(LINEAR);
    let minify = source.min_filter.unwrap_or(LINEAR_MIPMAP_LINEAR);
    for filter in [magnify, minify] {
        if !matches!(filter, NEAREST | LINEAR | NEAREST_MIPMAP_NEAREST..=LINEAR_MIPMAP_LINEAR) {
            return Err(format!("{filter} is not a filter"));
        }
    }
    let nearest = [NEAREST, NEAREST_MIPMAP_NEAREST, NEAREST_MIPMAP_LINEAR];
    let mut sampler = ModelSampler::default();
    sampler.wrap = [wrap(source.wrap_s)?, wrap(source.wrap_t)?];
    sampler.magnifies_nearest = nearest.contains(&magnify);
    sampler.minifies_nearest = nearest.contains(&minify);
    sampler.picks_nearest_mipmap = matches!(minify, NEAREST_MIPMAP_NEAREST | LINEAR_MIPMAP_NEAREST);
    sampler.ignores_mipmaps = matches!(minify, NEAREST | LINEAR);
    Ok(sampler)
}

/// All of a material but its textures. Where the file is silent, `ModelMaterial`'s default is glTF's, but for the basic factors.
fn factors(source: &Material) -> ModelMaterial {
    let pbr = &source.pbr_metallic_roughness;
    let more = &source.extensions;
    let mut material = ModelMaterial::default();
    material.name.clone_from(&source.name);
    material.color = pbr.base_color_factor.unwrap_or([1.0; 4]).into();
    material.metallic = pbr.metallic_factor.unwrap_or(1.0);
    material.roughness = pbr.roughness_factor.unwrap_or(1.0);
    material.emissive = Vec3::from(source.emissive_factor) * more.emission.emissive_strength.unwrap_or(1.0);
    material.double_sided = source.double_sided;
    material.is_unlit = more.unlit.is_some();
    material.normal_scale = source.normal_texture.as_ref().and_then(|map| map.scale).unwrap_or(1.0);
    material.occlusion_strength = source.occlusion_texture.as_ref().and_then(|map| map.strength).unwrap_or(1.0);
    material.transmission = more.transmission.transmission_factor;
    material.thickness = more.volume.thickness_factor;
    material.attenuation_distance = more.volume.attenuation_distance.unwrap_or(material.attenuation_distance);
    material.attenuation_color = more.volume.attenuation_color.map_or(material.attenuation_color, Vec3::from);
    material.ior = more.ior.ior.unwrap_or(material.ior);
    material.specular = more.specular.specular_factor.unwrap_or(material.specular);
    material.specular_color = more.specular.specular_color_factor.map_or(material.specular_color, Vec3::from);
    material.clearcoat = more.clearcoat.clearcoat_factor;
    material.clearcoat_roughness = more.clearcoat.clearcoat_roughness_factor;
    material.clearcoat_normal_scale =
        more.clearcoat.clearcoat_normal_texture.as_ref().and_then(|map| map.scale).unwrap_or(1.0);
    material.anisotropy_strength = more.anisotropy.anisotropy_strength;
    material.anisotropy_rotation = more.anisotropy.anisotropy_rotation;
    if let Some(older) = &more.specular_glossiness {
        let factors = material.specular_glossiness.insert(ModelSpecularGlossiness::default());
        factors.diffuse = older.diffuse_factor.map_or(factors.diffuse, Into::into);
        factors.specular = older.specular_factor.map_or(factors.specular, Into::into);
        factors.glossiness = older.glossiness_factor.unwrap_or(factors.glossiness);
    }
    material
}

/// Reads materials, and copies each embedded image once.
struct MaterialReader<'g> {
    gltf: &'g Gltf<'g>,
    images: HashMap<usize, Result<ModelImage, String>>,
    /// Several images may be one buffer view.
    views: HashMap<usize, Arc<[u8]>>,
}

impl MaterialReader<'_> {
    fn view(&mut self, index: usize) -> Result<Arc<[u8]>, String> {
        if !self.views.contains_key(&index) {
            let (bytes, _) = self.gltf.view(index)?;
            self.gltf.budget.spend_bytes(bytes.len())?;
            self.views.insert(index, bytes.into());
        }
        Ok(self.views[&index].clone())
    }

    fn load_image(&mut self, index: usize) -> Result<ModelImage, String> {
        let image = &self.gltf.root.images[index];
        match (image.uri.as_deref().map(|uri| locate(&self.gltf.file, uri)).transpose()?, image.buffer_view) {
            (Some(Located::File(file)), _) => Ok(ModelImage::File(file)),
            (Some(Located::Embedded(bytes)), _) => Ok(ModelImage::Embedded(bytes.into())),
            (None, Some(view)) => self.view(view).map(ModelImage::Embedded),
            (None, None) => Err("it has no data".into()),
        }
    }

    fn image(&mut self, index: usize) -> Result<ModelTexture, String> {
        let name = &item(&self.gltf.root.images, index, "image")?.name;
        if !self.images.contains_key(&index) {
            let image = self.load_image(index);
            let image = image.map_err(|cause| format!("{} cannot be read: {cause}", subject("image", name, index)));
            self.images.insert(index, image);
        }
        let mut texture = ModelTexture::new(self.images[&index].clone()?);
        texture.image_name = if name.is_empty() { index.to_string() } else { shortened(name).into() };
        Ok(texture)
    }

    /// `None` for one that has no image, which has been noted.
    fn texture(&mut self, used: &TextureUse, key: &str, owner: &str) -> Result<Option<ModelTexture>, String> {
        let Gltf { root, losses, .. } = self.gltf;
        let source = item(&root.textures, used.index, "texture")?;
        // The image will be encoded again, so the best to start from is the one that has lost least.
        let Some(image) = source.source.or(source.extensions.webp.source).or(source.extensions.basis.source) else {
            losses.damaged(owner, &format!("`{key}`"), "it has no image in a format that can be read");
            return Ok(None);
        };
        let mut texture = self.image(image)?;
        (texture.uv_set, texture.transform) = coordinates(used);
        if let Some(index) = source.sampler {
            let sampler = item(&root.samplers, index, "sampler").and_then(sampler);
            texture.sampler = losses.tolerate(owner, "a texture's sampler", sampler).unwrap_or_default();
        }
        Ok(Some(texture))
    }

    fn material(&mut self, source: &Material, owner: &str) -> Result<ModelMaterial, String> {
        let losses = &self.gltf.losses;
        let mut material = factors(source);
        match source.alpha_mode.as_deref() {
            None | Some("OPAQUE") => {}
            Some("MASK") => material.alpha_cutoff = Some(source.alpha_cutoff.unwrap_or(0.5)),
            Some("BLEND") => material.is_blended = true,
            Some(other) => losses.damaged(owner, "`alphaMode`", &format!("`{}` is not one", shortened(other))),
        }
        for (slot, key, used) in textures_of(source) {
            match self.texture(used, key, owner) {
                Ok(texture) => material.textures.extend(texture.map(|texture| (slot, texture))),
                Err(cause) if BASIC_SLOTS.contains(&slot) => return Err(format!("in `{key}`: {cause}")),
                Err(cause) => losses.damaged(owner, &format!("`{key}`"), &cause),
            }
        }
        [
            material.color_texture,
            material.emissive_texture,
            material.normal_texture,
            material.metallic_roughness_texture,
        ] = BASIC_SLOTS.map(|slot| material.textures.get(&slot).map(|texture| texture.image.clone()));
        Ok(material)
    }
}

pub fn read_all(gltf: &Gltf<'_>) -> Result<Vec<Arc<ModelMaterial>>, String> {
    let mut reader = MaterialReader { gltf, images: HashMap::new(), views: HashMap::new() };
    let mut materials = Vec::new();
    for (index, source) in gltf.root.materials.iter().enumerate() {
        let owner = gltf.root.material_subject(index);
        materials.push(Arc::new(reader.material(source, &owner).map_err(|cause| format!("in {owner}: {cause}"))?));
    }
    Ok(materials)
}
