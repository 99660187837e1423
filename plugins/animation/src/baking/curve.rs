//! A model's curves in one shape, four numbers to a key, and their exact values.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use subscene_baking::{Model, ModelClip, ModelCurve, ModelInterpolation, ModelNode, ModelProperty};
use subscene_runtime::glam::{DAffine3, DQuat, DVec4, Vec4};

/// The first three are a joint's slots, in order.
#[derive(Serialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Rotation,
    Position,
    Scale,
    /// Four morph weights, from four times this one on.
    Weights(usize),
}

#[derive(Serialize, Clone, Copy, PartialEq)]
pub enum Interpolation {
    Step,
    Linear,
    Cubic,
}

#[derive(Serialize)]
pub struct Curve {
    pub kind: Kind,
    pub interpolation: Interpolation,
    pub times: Arc<[f32]>,
    /// One for each key, or three if it is cubic. There is only one if the curve is constant.
    pub values: Vec<[f32; 4]>,
    /// Its node's value at rest.
    pub rest: [f32; 4],
    /// Whether it only stands in for a channel that the clip lacks.
    pub is_absent: bool,
}

/// A joint's rotation, position and scale.
pub type Local = [DVec4; 3];

pub fn rest_of(node: &ModelNode) -> [Vec4; 3] {
    [node.rotation.as_quat().into(), node.position.as_vec3().extend(0.0), node.scale.as_vec3().extend(0.0)]
}

pub fn matrix_of([rotation, position, scale]: Local) -> DAffine3 {
    let rotation = DQuat::from_vec4(rotation.normalize_or(DVec4::W));
    DAffine3::from_scale_rotation_translation(scale.truncate(), rotation, position.truncate())
}

pub fn widened(lanes: [f32; 4]) -> DVec4 {
    lanes.map(f64::from).into()
}

/// The `group`th four of some numbers, padded with zeroes.
pub fn four_of(numbers: &[f32], group: usize) -> [f32; 4] {
    std::array::from_fn(|lane| numbers.get(4 * group + lane).copied().unwrap_or(0.0))
}

/// A clip's curves, each with its node, in an order that does not depend on the file's.
pub fn curves_of(clip: &ModelClip, model: &Model) -> Vec<(usize, Curve)> {
    let mut curves = Vec::new();
    for source in &clip.curves {
        let node = &model.nodes[source.node];
        let [rotation, position, scale] = rest_of(node).map(<[f32; 4]>::from);
        let mut add = |kind, lanes, rest| curves.push((source.node, Curve::new(source, kind, lanes, rest)));
        match source.property {
            ModelProperty::Rotation => add(Kind::Rotation, 4, rotation),
            ModelProperty::Position => add(Kind::Position, 3, position),
            ModelProperty::Scale => add(Kind::Scale, 3, scale),
            _ => {
                for group in 0..node.morph_weights.len().div_ceil(4) {
                    add(Kind::Weights(group), node.morph_weights.len(), four_of(&node.morph_weights, group));
                }
            }
        }
    }
    // Exporters drop different channels from each clip. With those filled in, a file's clips mostly have the same, and share a binding.
    let present: BTreeSet<_> = curves.iter().map(|(node, curve)| (*node, curve.kind)).collect();
    let moved: BTreeSet<_> = present.iter().filter(|(_, kind)| *kind <= Kind::Scale).map(|(node, _)| *node).collect();
    for node in moved {
        for (kind, rest) in [Kind::Rotation, Kind::Position, Kind::Scale].into_iter().zip(rest_of(&model.nodes[node])) {
            if !present.contains(&(node, kind)) {
                curves.push((node, Curve::absent(kind, rest.into())));
            }
        }
    }
    curves.sort_by_key(|(node, curve)| (*node, curve.kind));
    curves
}

/// Until its last key, even if that changes nothing.
pub fn duration_of(clip: &ModelClip) -> f32 {
    clip.curves.iter().filter_map(|curve| curve.times.last().copied()).fold(0.0, f32::max)
}

impl Curve {
    fn new(source: &ModelCurve, kind: Kind, lanes: usize, rest: [f32; 4]) -> Self {
        let group = if let Kind::Weights(group) = kind { group } else { 0 };
        let values: Vec<_> = source.values.chunks(lanes).map(|run| four_of(run, group)).collect();
        let interpolation = match source.interpolation {
            ModelInterpolation::Step => Interpolation::Step,
            ModelInterpolation::Cubic => Interpolation::Cubic,
            _ => Interpolation::Linear,
        };
        let curve = Self { kind, interpolation, times: source.times.clone(), values, rest, is_absent: false };
        let first = curve.key(0);
        if curve.outline().all(|point| point == first) {
            let values = vec![first.as_vec4().into()];
            return Self { interpolation: Interpolation::Linear, times: [0.0].into(), values, ..curve };
        }
        curve
    }

    fn absent(kind: Kind, rest: [f32; 4]) -> Self {
        Self {
            kind,
            interpolation: Interpolation::Linear,
            times: [0.0].into(),
            values: vec![rest],
            rest,
            is_absent: true,
        }
    }

    pub fn is_constant(&self) -> bool {
        self.times.len() == 1
    }

    fn key(&self, key: usize) -> DVec4 {
        widened(self.values[if self.interpolation == Interpolation::Cubic { 3 * key + 1 } else { key }])
    }

    /// The control points of the Bézier curve from this key to the next.
    fn controls(&self, key: usize) -> [DVec4; 4] {
        let [from, to] = [self.key(key), self.key(key + 1)];
        if self.interpolation != Interpolation::Cubic {
            return [from, from, to, to];
        }
        let third = (f64::from(self.times[key + 1]) - f64::from(self.times[key])) / 3.0;
        [from, from + widened(self.values[3 * key + 2]) * third, to - widened(self.values[3 * key + 3]) * third, to]
    }

    /// Points that the curve stays among.
    pub fn outline(&self) -> impl Iterator<Item = DVec4> {
        (0..self.times.len() - 1).flat_map(|key| self.controls(key)).chain([self.key(0)])
    }

    /// Its value as glTF defines it. Before its first key and after its last, it holds those.
    pub fn at(&self, time: f64) -> DVec4 {
        let passed = self.times.partition_point(|key| f64::from(*key) <= time);
        let key = passed.saturating_sub(1);
        let value = if passed == 0 || passed == self.times.len() || self.interpolation == Interpolation::Step {
            self.key(key)
        } else {
            let start = f64::from(self.times[key]);
            let t = (time - start) / (f64::from(self.times[key + 1]) - start);
            let s = 1.0 - t;
            let [a, b, c, d] = self.controls(key);
            match (self.interpolation, self.kind) {
                (Interpolation::Cubic, _) => {
                    a * (s * s * s) + b * (3.0 * s * s * t) + c * (3.0 * s * t * t) + d * (t * t * t)
                }
                (_, Kind::Rotation) => slerp(a, d, t),
                _ => a + (d - a) * t,
            }
        };
        if self.kind == Kind::Rotation { value.normalize_or(DVec4::W) } else { value }
    }
}

/// With libm, as glam's differs between machines. The result is not normalised.
fn slerp(from: DVec4, to: DVec4, t: f64) -> DVec4 {
    let from = from.normalize_or(DVec4::W);
    let to = to.normalize_or(DVec4::W);
    let cosine = from.dot(to);
    let to = if cosine < 0.0 { -to } else { to };
    let angle = libm::acos(cosine.abs().min(1.0));
    if angle < 1e-4 { from + (to - from) * t } else { from * libm::sin((1.0 - t) * angle) + to * libm::sin(t * angle) }
}
