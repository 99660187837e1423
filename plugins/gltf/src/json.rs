//! The parts of glTF 2.0's JSON that are used.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

macro_rules! records {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $ty:ty),* })*) => {$(
        #[derive(Deserialize, Default)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$attribute])* pub $field: $ty),* }
    )*};
}

records! {
    Root {
        asset: Asset, extensions_required: Vec<String>, extensions: Extensions, scene: Option<usize>, scenes: Vec<Scene>,
        nodes: Vec<Node>, meshes: Vec<Mesh>, accessors: Vec<Accessor>, buffer_views: Vec<BufferView>, buffers: Vec<Buffer>,
        materials: Vec<Material>, textures: Vec<Texture>, images: Vec<Image>, cameras: Vec<Camera>,
        skins: Vec<IgnoredAny>, animations: Vec<IgnoredAny>
    }
    Asset { version: String }
    Scene { nodes: Vec<usize>, extras: serde_json::Value }
    Node {
        name: String, children: Vec<usize>, mesh: Option<usize>, camera: Option<usize>, matrix: Option<[f32; 16]>,
        translation: Option<[f32; 3]>, rotation: Option<[f32; 4]>, scale: Option<[f32; 3]>,
        extras: serde_json::Value, extensions: Extensions
    }
    Mesh { primitives: Vec<Primitive> }
    Primitive { attributes: BTreeMap<String, usize>, indices: Option<usize>, material: Option<usize>, mode: Option<u32>, targets: Vec<IgnoredAny> }
    Accessor {
        buffer_view: Option<usize>, byte_offset: usize, component_type: u32, normalized: bool, count: usize,
        #[serde(rename = "type")] shape: String, sparse: Option<Box<Sparse>>
    }
    Sparse { count: usize, indices: Accessor, values: Accessor }
    BufferView { buffer: usize, byte_offset: usize, byte_length: usize, byte_stride: Option<usize> }
    Buffer { uri: Option<String> }
    Material {
        pbr_metallic_roughness: Pbr, normal_texture: Option<TextureUse>, emissive_texture: Option<TextureUse>, emissive_factor: [f32; 3],
        alpha_mode: String, alpha_cutoff: Option<f32>, double_sided: bool, extensions: Extensions
    }
    Pbr {
        base_color_factor: Option<[f32; 4]>, metallic_factor: Option<f32>, roughness_factor: Option<f32>,
        base_color_texture: Option<TextureUse>, metallic_roughness_texture: Option<TextureUse>
    }
    TextureUse { index: usize, tex_coord: usize, extensions: Extensions }
    Texture { source: Option<usize> }
    Image { uri: Option<String>, buffer_view: Option<usize> }
    Camera { perspective: Option<Lens>, orthographic: Option<Lens> }
    Lens { yfov: f32, ymag: f32, znear: f32, zfar: Option<f32> }
    Extensions {
        #[serde(rename = "KHR_lights_punctual")] lights: Lights,
        #[serde(rename = "EXT_mesh_gpu_instancing")] instancing: Option<Instancing>,
        #[serde(rename = "KHR_texture_transform")] texture_transform: Option<TextureTransform>,
        #[serde(rename = "KHR_materials_emissive_strength")] emission: Emission
    }
    Lights { lights: Vec<Light>, light: Option<usize> }
    Light { #[serde(rename = "type")] kind: String, color: Option<[f32; 3]>, intensity: Option<f32>, range: Option<f32>, spot: Spot }
    Spot { inner_cone_angle: f32, outer_cone_angle: Option<f32> }
    Instancing { attributes: BTreeMap<String, usize> }
    TextureTransform { offset: [f32; 2], rotation: f32, scale: Option<[f32; 2]>, tex_coord: Option<usize> }
    Emission { emissive_strength: Option<f32> }
}

/// The item that an index in the file names.
pub fn item<'a, T>(items: &'a [T], index: usize, what: &str) -> Result<&'a T, String> {
    items.get(index).ok_or_else(|| format!("there is no {what} {index}"))
}
