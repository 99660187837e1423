//! The parts of glTF 2.0's JSON that are imported.
//!
//! `parse` reports each key of a file that has no field here, and the compiler reports each field that nothing reads. So nothing
//! is dropped unnoticed.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

macro_rules! records {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $ty:ty),* })*) => {$(
        #[derive(Deserialize, Default)]
        #[serde(default, rename_all = "camelCase", expecting = "an object")]
        pub struct $name { $($(#[$attribute])* pub $field: $ty),* }
    )*};
}

/// From an attribute's name to its accessor.
pub type Attributes = BTreeMap<String, usize>;

records! {
    Root {
        extensions_required: Vec<String>, extensions: RootExtensions, scene: Option<usize>, scenes: Vec<Scene>,
        nodes: Vec<Node>, meshes: Vec<Mesh>, accessors: Vec<Accessor>, buffer_views: Vec<BufferView>, buffers: Vec<Buffer>,
        materials: Vec<Material>, textures: Vec<Texture>, samplers: Vec<Sampler>, images: Vec<Image>, cameras: Vec<Camera>,
        skins: Vec<Skin>, animations: Vec<Animation>
    }
    RootExtensions { #[serde(rename = "KHR_lights_punctual")] lights: Lights }
}

// What stands where.
records! {
    Scene { name: String, nodes: Vec<usize>, extras: Value, extensions: OnlySkein }
    OnlySkein { #[serde(rename = "BEVY_skein")] skein: Skein }
    Skein { components: Value }
    Node {
        name: String, children: Vec<usize>, mesh: Option<usize>, camera: Option<usize>, skin: Option<usize>,
        weights: Option<Vec<f32>>, matrix: Option<[f64; 16]>, translation: Option<[f64; 3]>, rotation: Option<[f64; 4]>,
        scale: Option<[f64; 3]>, extras: Value, extensions: NodeExtensions
    }
    NodeExtensions {
        #[serde(rename = "KHR_lights_punctual")] lights: LightUse,
        #[serde(rename = "EXT_mesh_gpu_instancing")] instancing: Option<Instancing>,
        #[serde(rename = "KHR_node_visibility")] visibility: Visibility,
        #[serde(rename = "BEVY_skein")] skein: Skein
    }
    LightUse { light: Option<usize> }
    Instancing { attributes: Attributes }
    Visibility { visible: Option<bool> }
    Skin { joints: Vec<usize>, inverse_bind_matrices: Option<usize> }
    Camera { name: String, perspective: Option<Lens>, orthographic: Option<Lens>, extras: Value, extensions: OnlySkein }
    Lens { yfov: f32, ymag: f32, znear: f32, zfar: Option<f32> }
    Lights { lights: Vec<Light> }
    Light {
        name: String, #[serde(rename = "type")] kind: String, color: Option<[f32; 3]>, intensity: Option<f32>,
        range: Option<f32>, spot: Spot, extras: Value, extensions: OnlySkein
    }
    Spot { inner_cone_angle: f32, outer_cone_angle: Option<f32> }
}

// Motion. A clip's parts are parsed only as it is read, so that a damaged one does not spoil its file.
records! {
    Animation { name: String, channels: Vec<Value>, samplers: Value }
    Channel { sampler: usize, target: ChannelTarget }
    ChannelTarget { node: Option<usize>, path: String, extensions: BTreeMap<String, Value> }
    AnimationSampler { input: Option<usize>, output: Option<usize>, interpolation: Option<String> }
}

// Geometry.
records! {
    Mesh { name: String, primitives: Vec<Primitive>, weights: Vec<f32>, extras: Value, extensions: OnlySkein }
    Primitive {
        attributes: Attributes, indices: Option<usize>, material: Option<usize>, mode: Option<u32>, targets: Vec<Attributes>,
        extras: Value, extensions: PrimitiveExtensions
    }
    PrimitiveExtensions { #[serde(rename = "KHR_draco_mesh_compression")] draco: Option<Draco> }
    Draco { buffer_view: usize, attributes: BTreeMap<String, u32> }
    Accessor {
        buffer_view: Option<usize>, byte_offset: usize, component_type: u32, normalized: bool, count: usize,
        #[serde(rename = "type")] shape: String, sparse: Option<Box<Sparse>>, max: Value
    }
    Sparse { count: usize, indices: Accessor, values: Accessor }
    BufferView { buffer: usize, byte_offset: usize, byte_length: usize, byte_stride: Option<usize>, extensions: ViewExtensions }
    ViewExtensions { #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")] meshopt: Option<Meshopt> }
    Meshopt {
        buffer: usize, byte_offset: usize, byte_length: usize, byte_stride: usize, count: usize, mode: String,
        filter: Option<String>
    }
    Buffer { uri: Option<String>, extensions: BufferExtensions }
    BufferExtensions { #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")] meshopt: MeshoptBuffer }
    MeshoptBuffer { fallback: bool }
}

// Surfaces.
records! {
    Material {
        name: String, pbr_metallic_roughness: Pbr, normal_texture: Option<TextureUse>, occlusion_texture: Option<TextureUse>,
        emissive_texture: Option<TextureUse>, emissive_factor: [f32; 3], alpha_mode: Option<String>, alpha_cutoff: Option<f32>,
        double_sided: bool, extras: Value, extensions: MaterialExtensions
    }
    Pbr {
        base_color_factor: Option<[f32; 4]>, metallic_factor: Option<f32>, roughness_factor: Option<f32>,
        base_color_texture: Option<TextureUse>, metallic_roughness_texture: Option<TextureUse>
    }
    MaterialExtensions {
        #[serde(rename = "BEVY_skein")] skein: Skein,
        #[serde(rename = "KHR_materials_anisotropy")] anisotropy: Anisotropy,
        #[serde(rename = "KHR_materials_clearcoat")] clearcoat: Clearcoat,
        #[serde(rename = "KHR_materials_emissive_strength")] emission: Emission,
        #[serde(rename = "KHR_materials_ior")] ior: Ior,
        #[serde(rename = "KHR_materials_pbrSpecularGlossiness")] specular_glossiness: Option<SpecularGlossiness>,
        #[serde(rename = "KHR_materials_specular")] specular: Specular,
        #[serde(rename = "KHR_materials_transmission")] transmission: Transmission,
        #[serde(rename = "KHR_materials_unlit")] unlit: Option<Unlit>,
        #[serde(rename = "KHR_materials_volume")] volume: Volume
    }
    Anisotropy { anisotropy_strength: f32, anisotropy_rotation: f32, anisotropy_texture: Option<TextureUse> }
    Clearcoat {
        clearcoat_factor: f32, clearcoat_roughness_factor: f32, clearcoat_texture: Option<TextureUse>,
        clearcoat_roughness_texture: Option<TextureUse>, clearcoat_normal_texture: Option<TextureUse>
    }
    Emission { emissive_strength: Option<f32> }
    Ior { ior: Option<f32> }
    SpecularGlossiness {
        diffuse_factor: Option<[f32; 4]>, specular_factor: Option<[f32; 3]>, glossiness_factor: Option<f32>,
        diffuse_texture: Option<TextureUse>, specular_glossiness_texture: Option<TextureUse>
    }
    Specular {
        specular_factor: Option<f32>, specular_color_factor: Option<[f32; 3]>, specular_texture: Option<TextureUse>,
        specular_color_texture: Option<TextureUse>
    }
    Transmission { transmission_factor: f32, transmission_texture: Option<TextureUse> }
    Unlit {}
    Volume {
        thickness_factor: f32, attenuation_distance: Option<f32>, attenuation_color: Option<[f32; 3]>,
        thickness_texture: Option<TextureUse>
    }
    TextureUse { index: usize, tex_coord: usize, scale: Option<f32>, strength: Option<f32>, extensions: TextureUseExtensions }
    TextureUseExtensions { #[serde(rename = "KHR_texture_transform")] transform: Option<TextureTransform> }
    TextureTransform { offset: [f32; 2], rotation: f32, scale: Option<[f32; 2]>, tex_coord: Option<usize> }
    Texture { source: Option<usize>, sampler: Option<usize>, extensions: TextureExtensions }
    TextureExtensions {
        #[serde(rename = "EXT_texture_webp")] webp: TextureSource,
        #[serde(rename = "KHR_texture_basisu")] basis: TextureSource
    }
    TextureSource { source: Option<usize> }
    Sampler { mag_filter: Option<u32>, min_filter: Option<u32>, wrap_s: Option<u32>, wrap_t: Option<u32> }
    Image { name: String, uri: Option<String>, buffer_view: Option<usize> }
}

/// The item that an index in the file names.
pub fn item<'a, T>(items: &'a [T], index: usize, what: &str) -> Result<&'a T, String> {
    items.get(index).ok_or_else(|| format!("there is no {what} {index}"))
}

/// A name from the file, cut to a length that suits a message.
pub fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(200)]
}

/// What a message calls an item: "the node `Door`", or "the node 7" if it has no name.
pub fn subject(what: &str, name: &str, index: usize) -> String {
    if name.is_empty() { format!("the {what} {index}") } else { format!("the {what} `{}`", shortened(name)) }
}

impl Root {
    pub fn node_subject(&self, index: usize) -> String {
        subject("node", &self.nodes[index].name, index)
    }

    pub fn mesh_subject(&self, index: usize) -> String {
        subject("mesh", &self.meshes[index].name, index)
    }

    pub fn material_subject(&self, index: usize) -> String {
        subject("material", &self.materials[index].name, index)
    }
}

impl Node {
    /// Whether it has a mesh, a camera or a light.
    pub fn has_contents(&self) -> bool {
        self.mesh.or(self.camera).or(self.extensions.lights.light).is_some()
    }
}
