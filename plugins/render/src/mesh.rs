//! [`Mesh`]: vertices and indices, laid out as a GPU takes them.

use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

/// Geometry with one material. In a blob, `vertices.as_bytes()` and `indices.as_bytes()` can be uploaded as they are.
#[derive(Blob, Clone, Debug, PartialEq)]
pub struct Mesh {
    /// What the indices describe.
    pub topology: Topology,
    /// The fields of one vertex.
    pub layout: Vec<VertexField>,
    /// Bytes from one vertex to the next.
    pub stride: u32,
    /// The vertices, end to end.
    pub vertices: Vec<f32>,
    /// Positions among the vertices.
    pub indices: Vec<u32>,
    /// The box around the vertices.
    pub bounds: Aabb,
}

/// What a mesh's indices describe.
#[derive(Blob, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    /// Three for each triangle, anticlockwise seen from the front.
    Triangles,
    /// Two for each line.
    Lines,
    /// One for each point.
    Points,
}

/// What a field of a vertex means.
#[derive(Blob, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// In the mesh's own space.
    Position,
    /// Of length 1.
    Normal,
    /// From the top left of a texture.
    Uv,
    /// Linear red, green, blue and alpha, which multiply the material's.
    Color,
}

/// One field of a vertex, made of `f32`s.
#[derive(Blob, Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexField {
    /// What it means.
    pub attribute: Attribute,
    /// How many `f32`s it has.
    pub lanes: u8,
    /// Bytes from the start of the vertex.
    pub offset: u32,
}

/// One vertex, for [`Mesh::new`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "see `Attribute`")]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    pub color: Vec4,
}

impl Mesh {
    /// Interleaves vertices. Their colours are left out if all are white.
    pub fn new(topology: Topology, vertices: &[Vertex], indices: Vec<u32>) -> Self {
        let has_colors = vertices.iter().any(|vertex| vertex.color != Vec4::ONE);
        let fields = [
            (Attribute::Position, 3, 0),
            (Attribute::Normal, 3, 12),
            (Attribute::Uv, 2, 24),
            (Attribute::Color, 4, 32),
        ];
        let layout = fields.map(|(attribute, lanes, offset)| VertexField { attribute, lanes, offset })
            [..3 + usize::from(has_colors)]
            .to_vec();
        let lanes = layout.iter().map(|field| usize::from(field.lanes)).sum();
        let flatten = |Vertex { position, normal, uv, color }: &Vertex| {
            [position.to_array(), normal.to_array()]
                .into_iter()
                .flatten()
                .chain(uv.to_array())
                .chain(color.to_array())
                .take(lanes)
        };
        let bounds = vertices.iter().map(|vertex| Aabb::at(vertex.position)).reduce(Aabb::union).unwrap_or_default();
        Self {
            topology,
            layout,
            stride: 4 * lanes as u32,
            vertices: vertices.iter().flat_map(flatten).collect(),
            indices,
            bounds,
        }
    }
}

impl<'a> MeshView<'a> {
    /// Each vertex's value of an attribute; nothing if the mesh has none of `N` lanes.
    pub fn attribute<const N: usize>(&self, attribute: Attribute) -> impl Iterator<Item = [f32; N]> + use<'a, N> {
        let field = self.layout.iter().find(|field| field.attribute == attribute && usize::from(field.lanes) == N);
        let vertices = self.vertices.as_slice().chunks_exact((self.stride as usize / 4).max(1));
        vertices.map_while(move |vertex| vertex.get(field.as_ref()?.offset as usize / 4..)?.first_chunk().copied())
    }
}
