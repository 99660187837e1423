//! [`GpuMesh`]: compact vertices and indices, as a GPU takes them.

use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use crate::Topology;

/// Geometry with one material. In a blob, `vertices.as_bytes()` and `indices.as_bytes()` can be uploaded as they are.
///
/// A shader turns what it reads into a position as `position_origin + position_scale * read`, and into texture coordinates by
/// `uv_ranges`. Normals and tangents need normalising. [`unpack`](GpuMeshView::unpack) does all that on the processor.
#[derive(Blob, Clone, Debug, PartialEq)]
#[blob(non_exhaustive)]
#[non_exhaustive]
pub struct GpuMesh {
    /// What the indices describe.
    pub topology: Topology,
    /// How they are stored.
    pub index_format: IndexFormat,
    /// Bytes from one vertex to the next.
    pub stride: u16,
    /// What one vertex has.
    pub layout: Vec<VertexChannel>,
    /// The vertices, end to end.
    pub vertices: Vec<u8>,
    /// Positions among the vertices.
    pub indices: Vec<u8>,
    /// Where a position that reads as zero is.
    pub position_origin: Vec3,
    /// It is the same along each axis, so it can be folded into an instance's matrix with no harm to normals.
    pub position_scale: f32,
    /// For each set of texture coordinates.
    pub uv_ranges: [UvRange; 2],
    /// The box around the vertices.
    pub bounds: Aabb,
}

/// A texture coordinate is `origin + scale * read`.
#[derive(Blob, Clone, Copy, Debug, PartialEq)]
pub struct UvRange {
    /// Where one that reads as zero is.
    pub origin: Vec2,
    /// How far from there one that reads as 1 is.
    pub scale: Vec2,
}

/// How a mesh's indices are stored.
#[derive(Blob, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IndexFormat {
    /// None is 65,535, which some APIs take for a restart.
    Uint16,
    /// For more vertices than that.
    Uint32,
}

/// One thing that each vertex has.
#[derive(Blob, Clone, Copy, Debug, PartialEq, Eq)]
#[blob(non_exhaustive)]
#[non_exhaustive]
pub struct VertexChannel {
    /// What it means.
    pub semantic: Semantic,
    /// How it is stored. Lanes that its meaning does not need are zero.
    pub format: VertexFormat,
    /// Bytes from the start of the vertex, a multiple of 4.
    pub offset: u16,
}

/// What a channel means.
#[derive(Blob, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Semantic {
    /// In the mesh's own space.
    Position,
    /// The way that the surface faces.
    Normal,
    /// As in glTF: the bitangent is `normal × tangent`, times the fourth lane.
    Tangent,
    /// From the top left of a texture.
    Uv0,
    /// A second set.
    Uv1,
    /// Linear red, green, blue and alpha, which multiply the material's.
    Color,
}

/// How a channel is stored.
#[derive(Blob, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are WebGPU's")]
pub enum VertexFormat {
    Float32x2,
    Float32x3,
    Float32x4,
    Unorm16x2,
    Unorm16x4,
    Unorm8x4,
    Snorm8x4,
}

/// A mesh as plain lists. Each list of vertex data is empty, or as long as `positions`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "see `Semantic`")]
pub struct MeshData {
    pub topology: Topology,
    pub indices: Vec<u32>,
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub tangents: Vec<Vec4>,
    pub uv_sets: [Vec<Vec2>; 2],
    pub colors: Vec<Vec4>,
}

impl MeshData {
    /// One that has only positions so far.
    pub fn new(topology: Topology, positions: Vec<Vec3>, indices: Vec<u32>) -> Self {
        let uv_sets = Default::default();
        Self { topology, indices, positions, normals: Vec::new(), tangents: Vec::new(), uv_sets, colors: Vec::new() }
    }

    /// The box around its positions.
    pub fn bounds(&self) -> Aabb {
        self.positions.iter().copied().map(Aabb::at).reduce(Aabb::union).unwrap_or_default()
    }
}

impl GpuMeshView<'_> {
    /// How many vertices it has.
    pub fn vertex_count(&self) -> usize {
        self.vertices.len().checked_div(self.stride.into()).unwrap_or(0)
    }

    /// How many indices it has.
    pub fn index_count(&self) -> usize {
        self.indices.len() / if self.index_format == IndexFormat::Uint16 { 2 } else { 4 }
    }

    /// What a shader reads of a channel, for each vertex; nothing if the mesh has no such channel.
    fn read(&self, semantic: Semantic) -> Option<Vec<Vec4>> {
        let Some(channel) = self.layout.iter().find(|channel| channel.semantic == semantic) else {
            return Some(Vec::new());
        };
        let vertices = self.vertices.as_bytes().chunks_exact(usize::from(self.stride).max(1));
        vertices.map(|vertex| channel.format.read(vertex.get(channel.offset.into()..)?)).collect()
    }

    fn uv_set(&self, set: usize) -> Option<Vec<Vec2>> {
        let range = &self.uv_ranges[set];
        let read = self.read([Semantic::Uv0, Semantic::Uv1][set])?;
        Some(read.iter().map(|read| range.origin + range.scale * Vec2::new(read.x, read.y)).collect())
    }

    /// The mesh as plain lists. `None` if its parts disagree, as only damage makes them.
    pub fn unpack(&self) -> Option<MeshData> {
        let bytes = self.indices.as_bytes();
        let indices: Vec<u32> = match self.index_format {
            IndexFormat::Uint16 => bytes.as_chunks().0.iter().map(|bytes| u16::from_le_bytes(*bytes).into()).collect(),
            IndexFormat::Uint32 => bytes.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect(),
        };
        let place = |read: &Vec4| self.position_origin + self.position_scale * read.truncate();
        let positions: Vec<_> = self.read(Semantic::Position)?.iter().map(place).collect();
        if indices.iter().any(|index| *index as usize >= positions.len()) {
            return None;
        }
        let direction = |read: &Vec4| read.truncate().normalize_or(Vec3::Y);
        Some(MeshData {
            topology: self.topology,
            indices,
            positions,
            normals: self.read(Semantic::Normal)?.iter().map(direction).collect(),
            tangents: self.read(Semantic::Tangent)?.iter().map(|read| direction(read).extend(read.w)).collect(),
            uv_sets: [self.uv_set(0)?, self.uv_set(1)?],
            colors: self.read(Semantic::Color)?,
        })
    }
}
