//! What a renderer needs from a scene, and nothing that ties it to one: meshes, materials, textures, cameras and lights as
//! blobs and components, and [`cull`], which turns a world into instanced batches.
//!
//! ```
//! use subscene_render::{Material, Mesh, View};
//! use subscene_runtime::prelude::*;
//!
//! let mut world = World::new();
//! let (mesh, material) = (world.add_blob(&Mesh::cube())?, world.add_blob(&Material::default())?);
//! let cube = world.spawn(LocalTransform::at(Vec3::NEG_Z * 5.0))?;
//! subscene_render::make_renderable(&mut world, cube, mesh, material)?;
//!
//! let view = View::of(&Default::default(), &LocalToWorld::default(), 16.0 / 9.0);
//! assert_eq!(subscene_render::cull(&world, &view)?[0].instances[0].entity, cube);
//! # Ok::<(), subscene_runtime::Error>(())
//! ```
#![forbid(unsafe_code)]

#[cfg(feature = "bake")]
mod baking;
mod bounds;
mod components;
mod cull;
mod material;
mod mesh;
mod primitives;
mod view;

#[cfg(feature = "bake")]
pub use baking::plugin;
pub use bounds::{make_renderable, update_bounds};
pub use components::{
    BaseColor, Camera, DisableRendering, EmissiveColor, Light, LightKind, LodRange, MaterialMeshInfo, OuterLodRange,
    RenderBounds, RenderFilter,
};
pub use cull::{Batch, Instance, cull};
pub use material::{Alpha, AlphaView, ColorSpace, Material, MaterialView, Texture, TextureEncoding, TextureView};
pub use mesh::{Attribute, Mesh, MeshView, Topology, Vertex, VertexField, VertexFieldView};
pub use view::View;
