//! Playing clips at bake time, to learn how far they reach and how far they travel.

use std::collections::HashSet;
use std::f64::consts::TAU;
use std::ops::Range;

use subscene_runtime::Aabb;
use subscene_runtime::glam::{DAffine3, DMat3, DQuat, DVec3, DVec4, Vec4};

use super::authoring::RootMotion;
use super::clips::FittedClip;
use super::curve::{Curve, Local, matrix_of};
use super::shapes::widen;
use crate::Rig;
use crate::rig::{ClipEntry, NONE, SLOTS_PER_JOINT};

const BOUNDS_SAMPLES_A_SECOND: f64 = 60.0;
/// Between two keys, which are at most half a turn apart.
const MOST_BOUNDS_SAMPLES: f64 = 32.0;
/// An arc of up to a quarter turn strays no further than this from its chord, as a fraction of that.
const SAG: f64 = 0.21;
const PATH_POINTS_A_SECOND: f32 = 30.0;
const MOST_PATH_POINTS: f32 = 65_536.0;

/// A skeleton that is posed in double precision.
pub struct Puppet<'r> {
    rig: &'r Rig,
    offsets: Vec<Option<DAffine3>>,
    /// From each joint's space to the animator's, at rest.
    at_rest: Vec<DAffine3>,
}

/// One clip's curves for a puppet, and the matrices that they last gave.
struct Performance<'c> {
    /// The joints that the curves move, in order, each with its own.
    joints: Vec<(usize, [Option<&'c Curve>; SLOTS_PER_JOINT])>,
    matrices: Vec<DAffine3>,
}

impl Performance<'_> {
    fn moves(&self, joint: usize) -> bool {
        self.joints.binary_search_by_key(&joint, |(moved, _)| *moved).is_ok()
    }
}

impl<'r> Puppet<'r> {
    pub fn new(rig: &'r Rig) -> Self {
        let mut offsets = vec![None; rig.parents.len()];
        for (joint, offset) in rig.offset_joints.iter().zip(&rig.offsets) {
            offsets[usize::from(*joint)] = Some(DAffine3::from_mat4(offset.as_dmat4()));
        }
        let mut puppet = Self { rig, offsets, at_rest: Vec::new() };
        for joint in 0..rig.parents.len() {
            let matrix = puppet.placed(joint, puppet.rest(joint), &puppet.at_rest);
            puppet.at_rest.push(matrix);
        }
        puppet
    }

    fn rest(&self, joint: usize) -> Local {
        std::array::from_fn(|slot| self.rig.rest[SLOTS_PER_JOINT * joint + slot].as_dvec4())
    }

    fn parent(&self, joint: usize) -> Option<usize> {
        let parent = self.rig.parents[joint];
        (parent != NONE).then_some(usize::from(parent))
    }

    /// From a joint's space to the animator's. `matrices` has that of its parent.
    fn placed(&self, joint: usize, local: Local, matrices: &[DAffine3]) -> DAffine3 {
        if joint == 0 && self.rig.moves_itself {
            return DAffine3::IDENTITY;
        }
        let mut above = self.parent(joint).map_or(DAffine3::IDENTITY, |parent| matrices[parent]);
        if let Some(offset) = self.offsets[joint] {
            above *= offset;
        }
        above * matrix_of(local)
    }

    fn performance<'c>(&self, clip: &'c FittedClip) -> Performance<'c> {
        let mut curves = vec![[None; SLOTS_PER_JOINT]; self.at_rest.len()];
        for (slot, curve) in &clip.curves {
            // The slots past the last joint's are for morph weights.
            if let Some(slot) = slot
                && let Some(of_joint) = curves.get_mut(slot / SLOTS_PER_JOINT)
                && !curve.is_absent
            {
                of_joint[slot % SLOTS_PER_JOINT] = Some(curve);
            }
        }
        let mut is_moved = vec![false; curves.len()];
        let mut joints = Vec::new();
        for (joint, own) in curves.into_iter().enumerate() {
            let is_carried = self.parent(joint).is_some_and(|parent| is_moved[parent]);
            if is_carried || own.iter().any(Option::is_some) {
                is_moved[joint] = true;
                joints.push((joint, own));
            }
        }
        Performance { joints, matrices: self.at_rest.clone() }
    }

    fn pose(&self, performance: &mut Performance<'_>, time: f64) {
        for (joint, curves) in &performance.joints {
            let rest = self.rest(*joint);
            let local = std::array::from_fn(|slot| curves[slot].map_or(rest[slot], |curve| curve.at(time)));
            performance.matrices[*joint] = self.placed(*joint, local, &performance.matrices);
        }
    }

    /// The joints that root motion holds back: its carrier, which has no parent, and so all up to the next that has none.
    fn held_back(&self) -> Range<usize> {
        if self.rig.motion_carrier == NONE {
            return 0..0;
        }
        let carrier = usize::from(self.rig.motion_carrier);
        let count = self.at_rest.len();
        let next_top = (carrier + 1..count).find(|joint| self.parent(*joint).is_none());
        carrier..next_top.unwrap_or(count)
    }

    /// `boxes` has one for each joint, and then one for what no joint moves.
    pub fn bounds_at_rest(&self, boxes: &[Option<Aabb>]) -> Option<Aabb> {
        let mut bounds = None;
        for (own, matrix) in boxes.iter().zip(self.at_rest.iter().chain([&DAffine3::IDENTITY])) {
            if let Some(own) = own {
                widen(&mut bounds, moved(own, matrix, 0.0));
            }
        }
        bounds
    }

    /// Widens `bounds` to hold the boxes throughout the part of a clip that is played.
    pub fn cover(&self, bounds: &mut Option<Aabb>, boxes: &[Option<Aabb>], clip: &FittedClip, entry: &ClipEntry) {
        let mut performance = self.performance(clip);
        let held_back = self.held_back();
        // Each box that moves, with its joint and that joint's matrix at the previous time.
        let mut moving = Vec::new();
        for (joint, own) in boxes.iter().enumerate() {
            if let Some(own) = own
                && (held_back.contains(&joint) || performance.moves(joint))
            {
                moving.push((own, joint, None));
            }
        }
        for time in sample_times(clip, entry) {
            self.pose(&mut performance, time);
            let back = travelled(entry, time - f64::from(entry.start)).inverse();
            for (own, joint, previous) in &mut moving {
                let mut matrix = performance.matrices[*joint];
                if held_back.contains(joint) {
                    matrix = back * matrix;
                }
                // Between two samples the box swings out along an arc, and compression moves it a little more.
                let corners = [own.min.as_dvec3(), own.max.as_dvec3()];
                let chord = previous.replace(matrix).map_or(0.0, |before| furthest_apart(&before, &matrix, corners));
                let margin = SAG * chord + f64::from(clip.error);
                widen(bounds, moved(own, &matrix, margin));
            }
        }
    }

    /// See [`ClipEntry::path`]. It keeps `joint` above its place at rest, and facing as it does in the clip's first frame.
    pub fn path(&self, joint: usize, motion: &RootMotion, clip: &FittedClip, entry: &ClipEntry) -> Vec<Vec4> {
        let mut performance = self.performance(clip);
        // Two keys that are hours apart make a long path, for which no other joint need be posed.
        let lineage: HashSet<_> = std::iter::successors(Some(joint), |below| self.parent(*below)).collect();
        performance.joints.retain(|(moved, _)| lineage.contains(moved));
        self.pose(&mut performance, 0.0);
        let first = performance.matrices[joint];
        let home = self.at_rest[joint].translation.with_y(first.translation.y);
        let gaps = (entry.duration * PATH_POINTS_A_SECOND).ceil().clamp(1.0, MOST_PATH_POINTS) as u32;
        let mut path = Vec::new();
        let mut turn = 0.0;
        for point in 0..=gaps {
            let elapsed = f64::from(entry.duration) * f64::from(point) / f64::from(gaps);
            self.pose(&mut performance, f64::from(entry.start) + elapsed);
            let now = performance.matrices[joint];
            if motion.turning {
                // It may go round more than once.
                let change = twist(&first, &now) - turn;
                turn += change - TAU * (change / TAU).round();
            }
            let mut translation = now.translation - about_y(turn) * home;
            if !motion.climbing {
                translation.y = 0.0;
            }
            // Adding zero turns -0 into 0, so that equal paths have equal bytes.
            path.push(translation.extend(turn).as_vec4() + Vec4::ZERO);
        }
        let stays_put = path.iter().all(|point| point.abs().max_element() < 1e-6);
        if stays_put { Vec::new() } else { path }
    }
}

fn about_y(angle: f64) -> DMat3 {
    let (sine, cosine) = libm::sincos(angle);
    DMat3::from_cols(DVec3::new(cosine, 0.0, -sine), DVec3::Y, DVec3::new(sine, 0.0, cosine))
}

/// How far a joint has turned about Y, however it leans.
fn twist(from: &DAffine3, to: &DAffine3) -> f64 {
    let change = to.matrix3 * from.matrix3.inverse();
    let axes = [change.x_axis, change.y_axis, change.z_axis].map(|axis| axis.try_normalize());
    let [Some(x), Some(y), Some(z)] = axes else { return 0.0 };
    let rotation = DQuat::from_mat3(&DMat3::from_cols(x, y, z));
    2.0 * libm::atan2(rotation.y, rotation.w)
}

/// What the runtime makes of a path.
fn travelled(entry: &ClipEntry, time: f64) -> DAffine3 {
    let Some(last) = entry.path.len().checked_sub(1) else { return DAffine3::IDENTITY };
    let position = (time / f64::from(entry.duration) * last as f64).max(0.0).min(last as f64);
    let before = position as usize;
    let [from, to] = [before, (before + 1).min(last)].map(|point| entry.path[point].as_dvec4());
    let point: DVec4 = from + (to - from) * (position - before as f64);
    DAffine3::from_mat3_translation(about_y(point.w), point.truncate())
}

/// Every key in the part that is played, and some times between.
fn sample_times(clip: &FittedClip, entry: &ClipEntry) -> Vec<f64> {
    let end = entry.start + entry.duration;
    let mut keys = vec![entry.start, end];
    for (_, curve) in &clip.curves {
        keys.extend(curve.times.iter().copied().filter(|time| (entry.start..end).contains(time)));
    }
    keys.sort_by(f32::total_cmp);
    keys.dedup();
    let mut times = vec![f64::from(keys[0])];
    for pair in keys.array_windows::<2>() {
        let [from, to] = pair.map(f64::from);
        let steps = ((to - from) * BOUNDS_SAMPLES_A_SECOND).round().clamp(2.0, MOST_BOUNDS_SAMPLES) as u32;
        times.extend((1..=steps).map(|step| from + (to - from) * f64::from(step) / f64::from(steps)));
    }
    times
}

fn moved(own: &Aabb, matrix: &DAffine3, margin: f64) -> Aabb {
    let center = matrix.transform_point3(own.center().as_dvec3());
    let half = matrix.matrix3.abs() * own.half_size().as_dvec3() + margin;
    Aabb { min: (center - half).as_vec3(), max: (center + half).as_vec3() }
}

/// The furthest apart that two matrices put any point of the box between two corners.
pub fn furthest_apart(one: &DAffine3, other: &DAffine3, [min, max]: [DVec3; 2]) -> f64 {
    let change = one.matrix3 - other.matrix3;
    let mut furthest: f64 = 0.0;
    for x in [change.x_axis * min.x, change.x_axis * max.x] {
        let x = x + (one.translation - other.translation);
        for y in [change.y_axis * min.y, change.y_axis * max.y] {
            for z in [change.z_axis * min.z, change.z_axis * max.z] {
                furthest = furthest.max((x + y + z).length_squared());
            }
        }
    }
    furthest.sqrt()
}
