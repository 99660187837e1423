//! Bakes with a target: the asset stage, textures, meshes and materials.

mod assets;
mod materials;
mod meshes;
mod textures;

use std::io::Cursor;

use image::{DynamicImage, ImageFormat, Rgba, RgbaImage};
use subscene_baking::{Project, Target};
use subscene_render::{Drawable, GpuMeshView, GpuTextureView, PbrMaterial, TextureSlot};

use crate::support::*;

pub fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn png(width: u32, height: u32, pixel: impl Fn(u32, u32) -> [u8; 4]) -> Vec<u8> {
    encoded(RgbaImage::from_fn(width, height, |x, y| Rgba(pixel(x, y))), ImageFormat::Png)
}

/// Smooth, and different for each seed.
pub fn gradient(side: u32, seed: u8) -> Vec<u8> {
    png(side, side, |x, y| [(x * 255 / side) as u8, (y * 255 / side) as u8, seed, 255])
}

/// The scene `main` of these objects, and these other files, for the desktop.
pub fn desktop(objects: &str, files: &[(&str, &[u8])]) -> Project {
    let scene = scene(objects);
    let files = files.iter().copied().chain([("main.subscene.ron", scene.as_bytes())]);
    Project::in_memory(files).plugins(bake_cli::bundled_plugins()).target(Target::Desktop)
}

/// A plane `A` with this material.
pub fn plane(material: &str) -> String {
    format!(r#"(name: "A", components: [MeshRenderer(mesh: Plane, material: ({material}))])"#)
}

impl Loaded {
    pub fn gpu_mesh(&self, path: &str) -> GpuMeshView<'_> {
        self.world.blob(self.get::<Drawable>(path).mesh).unwrap()
    }

    pub fn pbr(&self, path: &str) -> PbrMaterial {
        self.world.blob(self.get::<Drawable>(path).material).unwrap().into()
    }

    pub fn gpu_texture(&self, path: &str, slot: TextureSlot) -> GpuTextureView<'_> {
        self.world.blob(self.pbr(path).texture(slot).unwrap().texture).unwrap()
    }
}
