//! Blobs as Bevy's assets. A blob is named by its content, so each is converted once, and never needs updating.

use std::hash::Hash;

use bevy_asset::{Asset, AssetId, Assets, Handle, RenderAssetUsages};
use bevy_color::{ColorToComponents, LinearRgba};
use bevy_ecs::prelude::*;
use bevy_image::{Image, ImageAddressMode, ImageSampler, ImageSamplerDescriptor};
use bevy_material::AlphaMode;
use bevy_mesh::{Indices, Mesh, PrimitiveTopology};
use bevy_pbr::StandardMaterial;
use foldhash::HashMap;
use subscene_render::{
    self as render, AlphaView, Attribute, BaseColor, ColorSpace, EmissiveColor, MaterialMeshInfo, Topology,
};
use subscene_runtime as ours;
use subscene_runtime::BlobRef;
use subscene_runtime::transform::LocalToWorld;
use wgpu_types::{Extent3d, Face, TextureDimension, TextureFormat};

use crate::baked::Baked;

/// Bevy has no colour or winding for a single instance, so each of these is a material of its own.
#[derive(PartialEq, Eq, Hash)]
struct Variant {
    material: BlobRef<render::Material>,
    tint: [u32; 4],
    glow: [u32; 3],
    is_mirrored: bool,
}

/// Ids, not handles, so that an asset goes with its last entity.
#[derive(Resource, Default)]
pub struct Converted {
    meshes: HashMap<BlobRef<render::Mesh>, AssetId<Mesh>>,
    images: HashMap<BlobRef<render::Texture>, AssetId<Image>>,
    materials: HashMap<Variant, AssetId<StandardMaterial>>,
}

/// `None` if the blob is not held, or the app has no such assets.
fn converted<K: Hash + Eq, A: Asset>(
    bevy: &mut World,
    known: fn(&mut Converted) -> &mut HashMap<K, AssetId<A>>,
    key: K,
    convert: impl FnOnce(&mut World) -> Option<A>,
) -> Option<Handle<A>> {
    let id = known(&mut bevy.resource_mut()).get(&key).copied();
    let mut assets = bevy.get_resource_mut::<Assets<A>>()?;
    if let Some(handle) = id.and_then(|id| assets.get_strong_handle(id)) {
        return Some(handle);
    }
    let asset = convert(bevy)?;
    let handle = bevy.resource_mut::<Assets<A>>().add(asset);
    let mut ids = std::mem::take(known(&mut bevy.resource_mut()));
    if ids.len() == ids.capacity() {
        ids.retain(|_, id| bevy.resource::<Assets<A>>().contains(*id));
    }
    ids.insert(key, handle.id());
    *known(&mut bevy.resource_mut()) = ids;
    Some(handle)
}

pub fn look(
    bevy: &mut World,
    entity: ours::Entity,
    info: MaterialMeshInfo,
) -> Option<(Handle<Mesh>, Handle<StandardMaterial>)> {
    let world = &bevy.resource::<Baked>().world;
    let tint = world.get::<BaseColor>(entity).copied().unwrap_or_default().color;
    let glow = world.get::<EmissiveColor>(entity).copied().unwrap_or_default().color;
    let is_mirrored = world.get::<LocalToWorld>(entity).is_ok_and(|placed| placed.matrix.determinant() < 0.0);
    let source = world.blob(info.material)?;
    let textures =
        [source.color_texture, source.metallic_roughness_texture, source.normal_texture, source.emissive_texture];
    let untextured = StandardMaterial {
        base_color: LinearRgba::from_vec4(source.color * tint).into(),
        emissive: LinearRgba::from_vec3(source.emissive + glow),
        metallic: source.metallic,
        perceptual_roughness: source.roughness,
        double_sided: source.double_sided,
        cull_mode: (!source.double_sided).then_some(if is_mirrored { Face::Front } else { Face::Back }),
        alpha_mode: match source.alpha {
            AlphaView::Opaque => AlphaMode::Opaque,
            AlphaView::Mask(cutoff) => AlphaMode::Mask(cutoff),
            AlphaView::Blend => AlphaMode::Blend,
        },
        ..Default::default()
    };
    let variant = Variant {
        material: info.material,
        tint: tint.to_array().map(f32::to_bits),
        glow: glow.to_array().map(f32::to_bits),
        is_mirrored,
    };
    let material = converted(
        bevy,
        |known| &mut known.materials,
        variant,
        |bevy| {
            let [base_color_texture, metallic_roughness_texture, normal_map_texture, emissive_texture] =
                textures.map(|blob| {
                    converted(bevy, |known| &mut known.images, blob, |bevy| image(bevy.resource::<Baked>().blob(blob)?))
                });
            Some(StandardMaterial {
                base_color_texture,
                metallic_roughness_texture,
                normal_map_texture,
                emissive_texture,
                ..untextured
            })
        },
    )?;
    let handle = converted(
        bevy,
        |known| &mut known.meshes,
        info.mesh,
        |bevy| bevy.resource::<Baked>().blob(info.mesh).map(mesh),
    )?;
    let mut meshes = bevy.resource_mut::<Assets<Mesh>>();
    if !textures[2].is_null() && !meshes.get(&handle)?.contains_attribute(Mesh::ATTRIBUTE_TANGENT) {
        // Lines and points have none, and need none.
        _ = meshes.get_mut(&handle)?.generate_tangents();
    }
    Some((handle, material))
}

fn mesh(source: render::MeshView<'_>) -> Mesh {
    let topology = match source.topology {
        Topology::Triangles => PrimitiveTopology::TriangleList,
        Topology::Lines => PrimitiveTopology::LineList,
        Topology::Points => PrimitiveTopology::PointList,
    };
    let mut mesh = Mesh::new(topology, RenderAssetUsages::default());
    mesh.insert_indices(Indices::U32(source.indices.as_slice().into()));
    mesh.insert_attribute(Mesh::ATTRIBUTE_POSITION, Vec::<[f32; 3]>::from_iter(source.attribute(Attribute::Position)));
    mesh.insert_attribute(Mesh::ATTRIBUTE_NORMAL, Vec::<[f32; 3]>::from_iter(source.attribute(Attribute::Normal)));
    mesh.insert_attribute(Mesh::ATTRIBUTE_UV_0, Vec::<[f32; 2]>::from_iter(source.attribute(Attribute::Uv)));
    let colors = Vec::<[f32; 4]>::from_iter(source.attribute(Attribute::Color));
    if colors.is_empty() { mesh } else { mesh.with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, colors) }
}

fn image(source: render::TextureView<'_>) -> Option<Image> {
    let format =
        if source.color_space == ColorSpace::Srgb { TextureFormat::Rgba8UnormSrgb } else { TextureFormat::Rgba8Unorm };
    let size = Extent3d { width: source.width, height: source.height, depth_or_array_layers: 1 };
    let mut image =
        Image::new(size, TextureDimension::D2, source.rgba8()?.into(), format, RenderAssetUsages::default());
    let address_mode_u = ImageAddressMode::Repeat;
    let address_mode_v = ImageAddressMode::Repeat;
    image.sampler = ImageSampler::Descriptor(ImageSamplerDescriptor {
        address_mode_u,
        address_mode_v,
        ..ImageSamplerDescriptor::linear()
    });
    Some(image)
}
