//! Naming images without holding their bytes, which would keep every model's in memory for a whole bake.

use std::sync::Arc;

use foldhash::HashMap;
use subscene_baking::{AssetSource, BakeError, FileRef, Model, ModelImage, Reader};

use super::Factors;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Image {
    File(FileRef),
    /// A file of its own that a model uses.
    Linked {
        file: FileRef,
        model: FileRef,
    },
    /// A model, and a position in its [`Images`].
    Embedded(FileRef, usize),
}

/// What a texture is made from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Image(Image),
    /// The diffuse image and the specular-glossiness one, of which there is at least one.
    SpecularGlossiness(Factors, [Option<Image>; 2]),
}

/// The images inside a model, each once, in the order in which its materials have them.
pub struct Images<'m> {
    file: &'m FileRef,
    /// Each with its name.
    all: Vec<(&'m str, &'m Arc<[u8]>)>,
    positions: HashMap<*const u8, usize>,
}

impl<'m> Images<'m> {
    pub fn of(file: &'m FileRef, model: &'m Model) -> Self {
        let mut images = Self { file, all: Vec::new(), positions: HashMap::default() };
        let used = model.meshes.iter().flatten().flat_map(|part| &part.material);
        for material in model.materials.iter().chain(used) {
            for texture in material.textures.values() {
                images.add(&texture.image_name, &texture.image);
            }
            let basic = [
                &material.color_texture,
                &material.metallic_roughness_texture,
                &material.normal_texture,
                &material.emissive_texture,
            ];
            for image in basic.into_iter().flatten() {
                images.add("", image);
            }
        }
        images
    }

    fn add(&mut self, name: &'m str, image: &'m ModelImage) {
        let ModelImage::Embedded(bytes) = image else { return };
        self.positions.entry(bytes.as_ptr()).or_insert_with(|| {
            self.all.push((name, bytes));
            self.all.len() - 1
        });
    }

    /// `image` is one of the model's.
    pub fn name(&self, image: &ModelImage) -> Result<Image, BakeError> {
        match image {
            ModelImage::File(file) => Ok(Image::Linked { file: file.clone(), model: self.file.clone() }),
            ModelImage::Embedded(bytes) => Ok(Image::Embedded(self.file.clone(), self.positions[&bytes.as_ptr()])),
            _ => Err("this kind of image is not supported".into()),
        }
    }
}

impl Image {
    /// The file that has its bytes.
    fn file(&self) -> &FileRef {
        let (Self::File(file) | Self::Linked { file, .. } | Self::Embedded(file, _)) = self;
        file
    }

    /// The files whose settings count for it.
    pub fn owners(&self) -> Vec<&FileRef> {
        match self {
            Self::Linked { file, model } => vec![file, model],
            _ => vec![self.file()],
        }
    }

    pub fn to_asset_source(&self, reader: &mut Reader<'_>) -> Result<AssetSource, BakeError> {
        let Self::Embedded(file, position) = self else { return Ok(self.file().clone().into()) };
        let model = reader.model(file)?;
        let images = Images::of(file, &model);
        let (name, bytes) =
            *images.all.get(*position).ok_or_else(|| format!("`{}` changed during the bake", file.path()))?;
        let part = if name.is_empty() { "an image".into() } else { format!("the image `{name}`") };
        Ok(AssetSource::inside(file.clone(), part, bytes.clone()))
    }
}

impl Source {
    /// There is at least one.
    pub fn images(&self) -> Vec<&Image> {
        match self {
            Self::Image(image) => vec![image],
            Self::SpecularGlossiness(_, images) => images.iter().flatten().collect(),
        }
    }
}
