//! The built-in meshes. Each is centred on the origin, and has the size of Unity's, except that the plane is 1 by 1.

use std::f32::consts::{FRAC_PI_2, TAU};

use subscene_runtime::prelude::*;

use crate::{Mesh, Topology, Vertex};

const SEGMENTS: u32 = 32;
/// In a quarter of a circle.
const RINGS: u32 = 8;

/// A point of an outline that is turned about Y: its distance from the axis and its height, and its normal likewise.
type Ring = (Vec2, Vec2);

/// With libm, so that every machine bakes the same bits.
fn direction(radians: f32) -> Vec2 {
    let (sine, cosine) = libm::sincosf(radians);
    Vec2::new(cosine, sine)
}

/// Squares of side 1, each facing along a normal, at this distance from the origin.
fn squares(normals: &[Vec3], distance: f32) -> Mesh {
    let corners = |&normal: &Vec3| {
        let up = if normal.y == 0.0 { Vec3::Y } else { Vec3::NEG_Z * normal.y };
        [Vec2::Y, Vec2::ONE, Vec2::X, Vec2::ZERO].map(|uv| {
            let position = normal * distance + up.cross(normal) * (uv.x - 0.5) + up * (0.5 - uv.y);
            Vertex { position, normal, uv, color: Vec4::ONE }
        })
    };
    let indices = (0..normals.len() as u32).flat_map(|square| [0, 1, 2, 0, 2, 3].map(|corner| 4 * square + corner));
    Mesh::new(Topology::Triangles, &normals.iter().flat_map(corners).collect::<Vec<_>>(), indices.collect())
}

/// Turns an outline, given from the bottom up, about Y.
fn lathe(outline: &[Ring]) -> Mesh {
    let top = outline[outline.len() - 1].0.y;
    let mut vertices = Vec::new();
    let mut indices = Vec::new();
    for (ring, &(point, normal)) in outline.iter().enumerate() {
        for segment in 0..=SEGMENTS {
            let around = direction(TAU * (segment % SEGMENTS) as f32 / SEGMENTS as f32);
            let turned = |flat: Vec2| Vec3::new(flat.x * around.x, flat.y, -flat.x * around.y);
            let uv = Vec2::new(segment as f32 / SEGMENTS as f32, 0.5 - 0.5 * point.y / top);
            let above = vertices.len() as u32;
            let below = (vertices.len() as u32).wrapping_sub(SEGMENTS + 1);
            vertices.push(Vertex { position: turned(point), normal: turned(normal), uv, color: Vec4::ONE });
            if let Some((lower, _)) = outline[..ring].last().filter(|(lower, _)| segment < SEGMENTS && *lower != point)
            {
                indices.extend([below, below + 1, above + 1].into_iter().filter(|_| lower.x > 0.0));
                indices.extend([below, above + 1, above].into_iter().filter(|_| point.x > 0.0));
            }
        }
    }
    Mesh::new(Topology::Triangles, &vertices, indices)
}

/// Two hemispheres, whose centres are this far above and below the origin.
fn pill(offset: f32) -> Mesh {
    let upper = (0..=RINGS).map(|ring| {
        let normal = if ring == RINGS { Vec2::Y } else { direction(FRAC_PI_2 * ring as f32 / RINGS as f32) };
        (normal * 0.5 + Vec2::Y * offset, normal)
    });
    let lower = upper.clone().rev().map(|(point, normal)| (point.with_y(-point.y), normal.with_y(-normal.y)));
    lathe(&lower.chain(upper).collect::<Vec<_>>())
}

impl Mesh {
    /// A cube of side 1.
    pub fn cube() -> Self {
        squares(&[Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z], 0.5)
    }

    /// A square of side 1 that faces up.
    pub fn plane() -> Self {
        squares(&[Vec3::Y], 0.0)
    }

    /// A sphere 1 across.
    pub fn sphere() -> Self {
        pill(0.0)
    }

    /// An upright capsule, 1 across and 2 high.
    pub fn capsule() -> Self {
        pill(0.5)
    }

    /// An upright cylinder, 1 across and 2 high.
    pub fn cylinder() -> Self {
        let low = Vec2::new(0.5, -1.0);
        let high = Vec2::new(0.5, 1.0);
        lathe(&[
            (Vec2::NEG_Y, Vec2::NEG_Y),
            (low, Vec2::NEG_Y),
            (low, Vec2::X),
            (high, Vec2::X),
            (high, Vec2::Y),
            (Vec2::Y, Vec2::Y),
        ])
    }
}
