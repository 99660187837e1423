//! Blobs as Bevy's assets. A blob is named by its content, so each is converted once, and never needs updating.

use std::hash::Hash;

use bevy_asset::{Asset, AssetId, Assets, Handle, RenderAssetUsages};
use bevy_ecs::prelude::*;
use bevy_image::{CompressedImageFormatSupport, Image};
use bevy_mesh::skinning::SkinnedMeshInverseBindposes;
use bevy_mesh::{Indices, Mesh, PrimitiveTopology};
use bevy_pbr::StandardMaterial;
use foldhash::HashMap;
use subscene_render::{
    self as render, BaseColor, EmissiveColor, GpuTexture, Look, MaterialTexture, MeshData, PbrMaterial, Sampler,
    TextureSlot, Topology,
};
use subscene_runtime::BlobRef;
use subscene_runtime::transform::LocalToWorld;
use wgpu_types::Face;

use super::deformation::Deforming;
use super::mappings::Remapping;
use super::{images, materials, warn_once};
use crate::convert::Converter;

/// Bevy has no colour or winding for a single instance, so each of these is a material of its own.
#[derive(PartialEq, Eq, Hash)]
struct Variant {
    material: u64,
    tint: [u32; 4],
    glow: [u32; 3],
    is_mirrored: bool,
}

/// Bevy keeps a sampler in its image, so a texture that is sampled in two ways is two images.
#[derive(PartialEq, Eq, Hash)]
struct ImageKey {
    texture: BlobRef<GpuTexture>,
    sampler: Sampler,
    needs_blue: bool,
}

/// Ids, not handles, so that an asset goes with its last entity. Meshes and materials are known by their references' bits, as
/// they may be of either kind.
#[derive(Resource, Default)]
pub struct Converted {
    meshes: HashMap<(u64, Option<Remapping>, Option<Deforming>), AssetId<Mesh>>,
    /// By the bits of a rig, a skin's first matrix, and how many it has.
    pub(crate) binds: HashMap<(u64, u32, u32), AssetId<SkinnedMeshInverseBindposes>>,
    images: HashMap<ImageKey, AssetId<Image>>,
    materials: HashMap<Variant, AssetId<StandardMaterial>>,
}

/// `None` if the blob is not held, or the app has no such assets.
pub(crate) fn converted<K: Hash + Eq, A: Asset>(
    converter: &mut Converter<'_>,
    known: fn(&mut Converted) -> &mut HashMap<K, AssetId<A>>,
    key: K,
    convert: impl FnOnce(&mut Converter<'_>) -> Option<A>,
) -> Option<Handle<A>> {
    let bevy = converter.world();
    let id = known(&mut bevy.resource_mut()).get(&key).copied();
    let mut assets = bevy.get_resource_mut::<Assets<A>>()?;
    if let Some(handle) = id.and_then(|id| assets.get_strong_handle(id)) {
        return Some(handle);
    }
    let asset = convert(converter)?;
    let bevy = converter.world();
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
    converter: &mut Converter<'_>,
    look: Look,
    deforming: Option<&Deforming>,
) -> Option<(Handle<Mesh>, Handle<StandardMaterial>)> {
    let (mesh_bits, material_bits) = match look {
        Look::Gpu(gpu) => (gpu.mesh.to_bits(), gpu.material.to_bits()),
        Look::Plain(plain) => (plain.mesh.to_bits(), plain.material.to_bits()),
    };
    let tint = converter.get::<BaseColor>().unwrap_or_default().color;
    let glow = converter.get::<EmissiveColor>().unwrap_or_default().color;
    let is_mirrored = converter.get::<LocalToWorld>().is_some_and(|placed| placed.matrix.determinant() < 0.0);
    let variant = Variant {
        material: material_bits,
        tint: tint.to_array().map(f32::to_bits),
        glow: glow.to_array().map(f32::to_bits),
        is_mirrored,
    };
    let mut source = baked_material(converter, look)?;
    let remapping = Remapping::of(&source);
    let make_material = |converter: &mut Converter<'_>| {
        for slot in remapping.map(|remapping| remapping.apply_to_material(&mut source)).unwrap_or_default() {
            warn_once(format!("a material's textures can lie in two ways in Bevy, and a `{slot:?}` one needs a third"));
        }
        if source.transmission > 0.0 {
            converter.world().init_resource::<super::cameras::HasGlass>();
        }
        source.color *= tint;
        source.emissive += glow;
        let mut material = materials::standard(&source, |map| image(converter, map));
        material.cull_mode = (!source.double_sided).then_some(if is_mirrored { Face::Front } else { Face::Back });
        Some(material)
    };
    let material = converted(converter, |known| &mut known.materials, variant, make_material)?;
    let make_mesh = |converter: &mut Converter<'_>| {
        let mut data = baked_mesh(converter, look)?;
        if let Some(remapping) = remapping {
            remapping.apply_to_mesh(&mut data);
        }
        let mut mesh = mesh(data, look);
        if let Some(deforming) = deforming {
            deforming.apply(&converter.blob(deforming.deformation)?, &mut mesh);
        }
        Some(mesh)
    };
    let handle =
        converted(converter, |known| &mut known.meshes, (mesh_bits, remapping, deforming.cloned()), make_mesh)?;

    let bevy = converter.world();
    let made = bevy.resource::<Assets<StandardMaterial>>().get(&material)?;
    let needs_tangents = made.normal_map_texture.is_some() || made.anisotropy_strength > 0.0;
    let mut meshes = bevy.resource_mut::<Assets<Mesh>>();
    // A game may have moved the mesh to the render world, and then it cannot be asked.
    if needs_tangents && !meshes.get(&handle)?.try_contains_attribute(Mesh::ATTRIBUTE_TANGENT).unwrap_or(true) {
        // Lines and points have none, and need none.
        _ = meshes.get_mut(&handle)?.generate_tangents();
    }
    Some((handle, material))
}

/// A plain material's textures keep their references, so they too can be of either kind.
fn baked_material(converter: &Converter<'_>, look: Look) -> Option<PbrMaterial> {
    Some(match look {
        Look::Gpu(gpu) => converter.blob(gpu.material)?.into(),
        Look::Plain(plain) => {
            PbrMaterial::from_plain(converter.blob(plain.material)?, |texture| BlobRef::from_bits(texture.to_bits()))
        }
    })
}

fn baked_mesh(converter: &Converter<'_>, look: Look) -> Option<MeshData> {
    match look {
        Look::Gpu(gpu) => converter.blob(gpu.mesh)?.unpack(),
        Look::Plain(plain) => MeshData::from_plain(&converter.blob(plain.mesh)?),
    }
}

fn image(converter: &mut Converter<'_>, map: &MaterialTexture) -> Option<Handle<Image>> {
    // Bevy decides whether a coat's normal map has a blue channel by the format of the other normal map.
    let needs_blue = map.slot == TextureSlot::ClearcoatNormal;
    let make = |converter: &mut Converter<'_>| {
        let supported = converter.world().get_resource::<CompressedImageFormatSupport>().map(|support| support.0);
        let mut image = match converter.blob(map.texture) {
            Some(texture) => images::cooked(&texture, supported.unwrap_or_default(), needs_blue)?,
            None => images::plain(&converter.blob(BlobRef::<render::Texture>::from_bits(map.texture.to_bits()))?)?,
        };
        image.sampler = images::sampler(map.sampler);
        Some(image)
    };
    converted(
        converter,
        |known| &mut known.images,
        ImageKey { texture: map.texture, sampler: map.sampler, needs_blue },
        make,
    )
}

fn mesh(source: MeshData, look: Look) -> Mesh {
    let MeshData { topology, indices, positions, normals, tangents, uv_sets: [uv0, uv1], colors, .. } = source;
    let topology = match topology {
        Topology::Triangles => PrimitiveTopology::TriangleList,
        Topology::Lines => PrimitiveTopology::LineList,
        Topology::Points => PrimitiveTopology::PointList,
    };
    let mut mesh = Mesh::new(topology, RenderAssetUsages::default());
    // A game that was written for plain meshes may read their indices, and expect 32 bits.
    mesh.insert_indices(match look {
        Look::Gpu(_) if u16::try_from(positions.len()).is_ok() => {
            Indices::U16(indices.into_iter().map(|index| index as u16).collect())
        }
        _ => Indices::U32(indices),
    });
    mesh.insert_attribute(Mesh::ATTRIBUTE_POSITION, positions);
    let optional: [(_, bevy_mesh::VertexAttributeValues); 5] = [
        (Mesh::ATTRIBUTE_NORMAL, normals.into()),
        (Mesh::ATTRIBUTE_TANGENT, tangents.into()),
        (Mesh::ATTRIBUTE_UV_0, uv0.into()),
        (Mesh::ATTRIBUTE_UV_1, uv1.into()),
        (Mesh::ATTRIBUTE_COLOR, colors.into()),
    ];
    for (attribute, values) in optional {
        if !values.is_empty() {
            mesh.insert_attribute(attribute, values);
        }
    }
    mesh
}
