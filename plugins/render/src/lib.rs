//! What a renderer needs from a scene, and nothing that ties it to one: meshes, materials, textures, cameras and lights as
//! blobs and components, and [`draw_list`], which turns a world into instanced batches.
//!
//! A bake with a target gives each entity a [`Drawable`]. One with none gives a [`MaterialMeshInfo`], whose *plain* types have no
//! compression, no mipmaps and only the basic material.
//!
//! ```
//! use subscene_render::{Drawable, GpuMesh, MeshData, PbrMaterial, Precision, Topology, View};
//! use subscene_runtime::prelude::*;
//!
//! let mut world = World::new();
//! let corners = MeshData::new(Topology::Triangles, vec![Vec3::ZERO, Vec3::X, Vec3::Y], vec![0, 1, 2]);
//! let mesh = world.add_blob(&GpuMesh::new(&corners, Precision::default()))?;
//! let material = world.add_blob(&PbrMaterial::default())?;
//! let triangle = world.spawn(LocalTransform::at(Vec3::NEG_Z * 5.0))?;
//! subscene_render::make_drawable(&mut world, triangle, Drawable { mesh, material })?;
//!
//! let view = View::of(&Default::default(), &LocalToWorld::default(), 16.0 / 9.0);
//! assert_eq!(subscene_render::draw_list(&world, &view)?[0].instances[0].entity, triangle);
//! # Ok::<(), subscene_runtime::Error>(())
//! ```
#![forbid(unsafe_code)]

#[cfg(feature = "bake")]
mod baking;
mod bounds;
mod components;
mod cull;
mod gpu;
mod material;
mod mesh;
mod primitives;
mod view;

#[cfg(feature = "bake")]
pub use baking::{DrawnMesh, plugin};
#[cfg(feature = "bake")]
#[doc(hidden)]
pub use baking::{HeightField, HeightGrid};
pub use bounds::{make_drawable, make_renderable, refit_bounds, update_bounds};
pub use components::{
    BaseColor, Camera, DisableRendering, EmissiveColor, Light, LightKind, LodRange, MaterialMeshInfo, OuterLodRange,
    RenderBounds, RenderFilter,
};
pub use cull::{Batch, DrawBatch, Instance, Look, cull, draw_list};
pub use gpu::*;
pub use material::{Alpha, AlphaView, ColorSpace, Material, MaterialView, Texture, TextureEncoding, TextureView};
pub use mesh::{Attribute, Mesh, MeshView, Topology, Vertex, VertexField, VertexFieldView};
pub use view::View;
