//! Packing plain lists into a [`GpuMesh`], in as few bits as keep within a stated error.

use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use super::{GpuMesh, IndexFormat, MeshData, Semantic, UvRange, VertexChannel, VertexFormat};

const GREATEST_U16: f32 = u16::MAX as f32;

/// How far packing may move a mesh's vertices. Where 16 bits would move them further, they stay floats.
///
/// Unless it is [`EXACT`](Self::EXACT), normals and tangents take 8 bits a lane, which turns them by less than 0.4°.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "bake", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Precision {
    /// Along each axis, in the mesh's own units. The default is 0.0005.
    pub position_error: f32,
    /// As a fraction of a texture. The default is a quarter of a pixel in 1,024.
    pub uv_error: f32,
    /// Whether directions and colours stay floats.
    pub has_exact_shading: bool,
}

impl Precision {
    /// Everything stays floats.
    pub const EXACT: Self = Self { position_error: 0.0, uv_error: 0.0, has_exact_shading: true };
}

impl Default for Precision {
    fn default() -> Self {
        Self { position_error: 0.0005, uv_error: 1.0 / 4096.0, has_exact_shading: false }
    }
}

impl VertexFormat {
    /// How many numbers it has, and the bytes of each.
    fn shape(self) -> (usize, usize) {
        match self {
            Self::Float32x2 => (2, 4),
            Self::Float32x3 => (3, 4),
            Self::Float32x4 => (4, 4),
            Self::Unorm16x2 => (2, 2),
            Self::Unorm16x4 => (4, 2),
            Self::Unorm8x4 | Self::Snorm8x4 => (4, 1),
        }
    }

    /// What it takes.
    pub fn bytes(self) -> usize {
        let (lanes, size) = self.shape();
        lanes * size
    }

    /// What a shader would read from the start of these bytes.
    pub(super) fn read(self, bytes: &[u8]) -> Option<Vec4> {
        let mut value = [0.0; 4];
        for (lane, bytes) in value.iter_mut().zip(bytes.get(..self.bytes())?.chunks_exact(self.shape().1)) {
            *lane = match *bytes {
                [byte] if self == Self::Snorm8x4 => (f32::from(byte as i8) / 127.0).max(-1.0),
                [byte] => f32::from(byte) / 255.0,
                [low, high] => f32::from(u16::from_le_bytes([low, high])) / GREATEST_U16,
                _ => f32::from_le_bytes(*bytes.first_chunk()?),
            };
        }
        Some(value.into())
    }

    fn write(self, value: Vec4, bytes: &mut [u8]) {
        for (lane, bytes) in value.to_array().into_iter().zip(bytes[..self.bytes()].chunks_exact_mut(self.shape().1)) {
            match bytes {
                [byte] if self == Self::Snorm8x4 => *byte = (lane * 127.0).round() as i8 as u8,
                [byte] => *byte = (lane * 255.0).round() as u8,
                [_, _] => bytes.copy_from_slice(&((lane * GREATEST_U16).round() as u16).to_le_bytes()),
                _ => bytes.copy_from_slice(&lane.to_le_bytes()),
            }
        }
    }
}

/// One channel's values, as a shader is to read them.
struct Column {
    semantic: Semantic,
    format: VertexFormat,
    values: Vec<Vec4>,
}

/// Whether 16 bits across `extent` keep within `error`. Arithmetic in floats adds a little to half a step.
fn fits_16_bits(extent: f32, error: f32) -> bool {
    0.52 * extent / GREATEST_U16 < error
}

fn uv_column(semantic: Semantic, uvs: &[Vec2], error: f32) -> (Column, UvRange) {
    let least = uvs.iter().copied().reduce(Vec2::min).unwrap_or_default();
    let most = uvs.iter().copied().reduce(Vec2::max).unwrap_or_default();
    // From whole numbers, so that most meshes need no range, and the edges of a texture are hit exactly.
    let origin = least.floor() + Vec2::ZERO;
    let scale = (most.ceil() - origin).max(Vec2::ONE);
    let (format, range) = match fits_16_bits(scale.max_element(), error) {
        true => (VertexFormat::Unorm16x2, UvRange { origin, scale }),
        false => (VertexFormat::Float32x2, UvRange { origin: Vec2::ZERO, scale: Vec2::ONE }),
    };
    let values = uvs.iter().map(|uv| ((uv - range.origin) / range.scale).extend(0.0).extend(0.0)).collect();
    (Column { semantic, format, values }, range)
}

/// The smallest format that loses nothing to be seen. Linear colours in 8 bits would band, unless they came that way.
fn color_format(colors: &[Vec4]) -> VertexFormat {
    let mut lanes = colors.iter().flat_map(|color| color.to_array());
    if !lanes.clone().all(|lane| (0.0..=1.0).contains(&lane)) {
        VertexFormat::Float32x4
    } else if lanes.all(|lane| ((lane * 255.0).round() - lane * 255.0).abs() < 0.01) {
        VertexFormat::Unorm8x4
    } else {
        VertexFormat::Unorm16x4
    }
}

fn shading_columns(data: &MeshData, is_exact: bool) -> [Column; 3] {
    let [normal, tangent, color] = match is_exact {
        true => [VertexFormat::Float32x3, VertexFormat::Float32x4, VertexFormat::Float32x4],
        false => [VertexFormat::Snorm8x4, VertexFormat::Snorm8x4, color_format(&data.colors)],
    };
    let normals = data.normals.iter().map(|normal| normal.extend(0.0)).collect();
    [
        Column { semantic: Semantic::Normal, format: normal, values: normals },
        Column { semantic: Semantic::Tangent, format: tangent, values: data.tangents.clone() },
        Column { semantic: Semantic::Color, format: color, values: data.colors.clone() },
    ]
}

impl GpuMesh {
    /// Packs a mesh, with its vertices and indices in the order that they have.
    pub fn new(data: &MeshData, precision: Precision) -> Self {
        Self::within(data, precision, data.bounds())
    }

    /// The same, with positions on a lattice that fills `space`. Parts that share one have no cracks between them.
    pub(crate) fn within(data: &MeshData, precision: Precision, space: Aabb) -> Self {
        let extent = (space.max - space.min).max_element().max(f32::MIN_POSITIVE);
        let (format, origin, scale) = match fits_16_bits(extent, precision.position_error) {
            // Adding zero gives a zero the same sign on every processor.
            true => (VertexFormat::Unorm16x4, space.min + Vec3::ZERO, extent),
            false => (VertexFormat::Float32x3, Vec3::ZERO, 1.0),
        };
        let values = data.positions.iter().map(|position| ((position - origin) / scale).extend(0.0)).collect();
        let mut columns = vec![Column { semantic: Semantic::Position, format, values }];
        columns.extend(shading_columns(data, precision.has_exact_shading));
        let (first_uvs, first_range) = uv_column(Semantic::Uv0, &data.uv_sets[0], precision.uv_error);
        let (second_uvs, second_range) = uv_column(Semantic::Uv1, &data.uv_sets[1], precision.uv_error);
        columns.extend([first_uvs, second_uvs]);
        columns.retain(|column| !column.values.is_empty() || column.semantic == Semantic::Position);

        let mut mesh = Self {
            topology: data.topology,
            index_format: IndexFormat::Uint16,
            stride: columns.iter().map(|column| column.format.bytes() as u16).sum(),
            layout: Vec::new(),
            vertices: Vec::new(),
            indices: Vec::new(),
            position_origin: origin,
            position_scale: scale,
            uv_ranges: [first_range, second_range],
            bounds: Aabb::default(),
        };
        mesh.interleave(&columns, data.positions.len());
        mesh.set_indices(&data.indices);
        let stored = mesh.vertices.chunks_exact(mesh.stride.into()).filter_map(|vertex| format.read(vertex));
        mesh.bounds =
            stored.map(|read| Aabb::at(origin + scale * read.truncate())).reduce(Aabb::union).unwrap_or_default();
        mesh
    }

    fn interleave(&mut self, columns: &[Column], count: usize) {
        self.vertices = vec![0; count * usize::from(self.stride)];
        let mut offset = 0;
        for &Column { semantic, format, ref values } in columns {
            for (vertex, value) in self.vertices.chunks_exact_mut(self.stride.into()).zip(values) {
                format.write(*value, &mut vertex[offset..]);
            }
            self.layout.push(VertexChannel { semantic, format, offset: offset as u16 });
            offset += format.bytes();
        }
    }

    /// Stores them in 16 bits if they fit.
    pub(crate) fn set_indices(&mut self, indices: &[u32]) {
        if indices.iter().all(|index| *index < u16::MAX.into()) {
            self.index_format = IndexFormat::Uint16;
            self.indices = indices.iter().flat_map(|index| (*index as u16).to_le_bytes()).collect();
        } else {
            self.index_format = IndexFormat::Uint32;
            self.indices = indices.iter().flat_map(|index| index.to_le_bytes()).collect();
        }
    }
}
