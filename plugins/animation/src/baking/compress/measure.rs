//! How far apart two versions of a clip put the skin.

use subscene_runtime::glam::{DAffine3, DVec3, DVec4};

use super::Compress;
use super::frames::Frames;
use crate::baking::curve::{Curve, Interpolation, Kind, Local, matrix_of, widened};
use crate::baking::extent::furthest_apart;
use crate::clip::SLERP_TERMS;

pub struct Measure<'c> {
    clip: &'c Compress<'c>,
    /// These three are by joint: the curves of its rotation, position and scale; where its descendants end; and room to work in.
    curves: Vec<[Option<usize>; 3]>,
    ends: Vec<usize>,
    matrices: Vec<[DAffine3; 2]>,
    morph_curves: Vec<usize>,
}

/// What the game makes of two frames, as `ClipView::sample` does it.
fn interpolated(curve: &Curve, [from, to]: [DVec4; 2], fraction: f64) -> DVec4 {
    if curve.interpolation == Interpolation::Step || curve.is_constant() {
        return from;
    }
    if curve.kind != Kind::Rotation {
        return from + (to - from) * fraction;
    }
    let cosine = from.dot(to);
    let weight = |t: f64| {
        let mut term = t;
        let mut sum = t;
        for power in 1..SLERP_TERMS {
            let n = power as f64;
            term *= (t * t - n * n) / (n * (2.0 * n + 1.0)) * (cosine.abs() - 1.0);
            sum += term;
        }
        sum
    };
    from * weight(1.0 - fraction) + to * weight(fraction).copysign(cosine)
}

impl<'c> Measure<'c> {
    pub fn new(clip: &'c Compress<'c>) -> Self {
        let count = clip.joints.len();
        let mut curves = vec![[None; 3]; count];
        let mut morph_curves = Vec::new();
        for (position, each) in clip.curves.iter().enumerate() {
            match each.curve.kind {
                Kind::Rotation => curves[each.joint][0] = Some(position),
                Kind::Position => curves[each.joint][1] = Some(position),
                Kind::Scale => curves[each.joint][2] = Some(position),
                Kind::Weights(_) => morph_curves.push(position),
            }
        }
        let mut ends: Vec<_> = (1..=count).collect();
        for (joint, measured) in clip.joints.iter().enumerate().rev() {
            if let Some(parent) = measured.parent {
                ends[parent] = ends[parent].max(ends[joint]);
            }
        }
        Self { clip, curves, ends, matrices: vec![[DAffine3::IDENTITY; 2]; count], morph_curves }
    }

    fn corners(&self, joint: usize) -> [DVec3; 2] {
        self.clip.joints[joint].corners.map(|corner| corner.map(f64::from).into())
    }

    /// A joint's ancestors, itself and its descendants, in order; unless there are more than `most`.
    pub fn lineage(&self, joint: usize, most: usize) -> Option<Vec<usize>> {
        let above = std::iter::successors(self.clip.joints[joint].parent, |below| self.clip.joints[*below].parent);
        let mut joints: Vec<_> = above.take(most).collect();
        joints.reverse();
        joints.extend((joint..self.ends[joint]).take(most + 1));
        (joints.len() <= most).then_some(joints)
    }

    /// The greatest that one of a joint's three values ever is, by some measure.
    fn greatest(&self, joint: usize, slot: usize, size_of: impl Fn(DVec4) -> f64) -> f64 {
        match self.curves[joint][slot] {
            Some(curve) => self.clip.curves[curve].curve.outline().map(size_of).fold(0.0, f64::max),
            None => size_of(widened(self.clip.joints[joint].rest[slot])),
        }
    }

    /// By curve: at most how far the skin moves as the curve changes by 1.
    pub fn levers(&self) -> Vec<f64> {
        let joints = &self.clip.joints;
        let scales: Vec<_> =
            (0..joints.len()).map(|joint| self.greatest(joint, 2, |scale| scale.abs().max_element())).collect();
        // In each joint's own space.
        let mut reaches: Vec<_> = (0..joints.len())
            .map(|joint| self.corners(joint))
            .map(|[min, max]| min.abs().max(max.abs()).length())
            .collect();
        for (joint, measured) in joints.iter().enumerate().rev() {
            if let Some(parent) = measured.parent {
                reaches[parent] =
                    reaches[parent].max(self.greatest(joint, 1, DVec4::length) + scales[joint] * reaches[joint]);
            }
        }
        let mut scales_above = Vec::<f64>::new();
        for measured in joints {
            scales_above.push(measured.parent.map_or(1.0, |parent| scales_above[parent] * scales[parent]));
        }
        let lever = |joint: usize, kind| match kind {
            Kind::Position => scales_above[joint],
            Kind::Scale => scales_above[joint] * reaches[joint],
            _ => scales_above[joint] * scales[joint] * reaches[joint],
        };
        self.clip.curves.iter().map(|each| lever(each.joint, each.curve.kind)).collect()
    }

    /// Over some joints, each of whose ancestors comes before it. The two functions give each curve's value.
    pub fn of_joints(
        &mut self,
        joints: &[usize],
        exact: impl Fn(usize) -> DVec4,
        lossy: impl Fn(usize) -> DVec4,
    ) -> f64 {
        let mut worst: f64 = 0.0;
        for &joint in joints {
            let measured = &self.clip.joints[joint];
            let mut locals: [Local; 2] = [measured.rest.map(widened); 2];
            for (slot, curve) in self.curves[joint].into_iter().enumerate() {
                if let Some(curve) = curve {
                    locals[0][slot] = exact(curve);
                    locals[1][slot] = lossy(curve);
                }
            }
            let mut both = locals.map(matrix_of);
            if let Some(parent) = measured.parent {
                both = [self.matrices[parent][0] * both[0], self.matrices[parent][1] * both[1]];
            }
            self.matrices[joint] = both;
            worst = worst.max(furthest_apart(&both[0], &both[1], self.corners(joint)));
        }
        worst
    }

    /// As if every morph target moved one vertex the same way.
    pub fn of_morphs(&self, exact: impl Fn(usize) -> DVec4, lossy: impl Fn(usize) -> DVec4) -> f64 {
        let of_curve =
            |curve: &usize| (exact(*curve) - lossy(*curve)).abs().dot(widened(self.clip.curves[*curve].morph_reach));
        self.morph_curves.iter().map(of_curve).sum()
    }

    /// The whole error part of the way through a span of time, if each curve goes straight between its `ends`.
    pub fn between(
        &mut self,
        frames: &Frames,
        [from, to]: [f64; 2],
        fraction: f64,
        ends: impl Fn(usize) -> [DVec4; 2],
    ) -> f64 {
        let clip = self.clip;
        let time = from + (to - from) * fraction;
        let exact = |curve: usize| frames.value_of(clip.curves[curve].curve, time);
        let lossy = |curve: usize| interpolated(clip.curves[curve].curve, ends(curve), fraction);
        let all_joints: Vec<_> = (0..clip.joints.len()).collect();
        self.of_joints(&all_joints, exact, lossy) + self.of_morphs(exact, lossy)
    }
}
