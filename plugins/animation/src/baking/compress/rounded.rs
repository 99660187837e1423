//! A curve as whole numbers of some step: the keys, bends and residuals that `clip` describes.

use subscene_runtime::glam::{DQuat, DVec4};

use crate::baking::curve::{Curve, Kind, widened};
use crate::clip::{SEGMENT_FIELDS, SHEAR_BITS, Station, WIDEST, step_of};

/// A rotation is scaled so that its `w` is 1 and needs no bits, unless `w` ever falls below this. That is at 145° from rest.
const LEAST_W: f64 = 0.3;
/// In steps. A float holds no more exactly, and a sheared lane's bend, which can be four times this, still fits.
const GREATEST_LANE: f64 = (1 << 23) as f64;
/// A lane that never changes by more than this many steps is constant. Noise that lies across a rounding boundary should not make it move.
const STILL: f64 = 0.75;
/// A number may be rounded this many steps astray, and not just half of one, if that makes its whole segment narrower.
const LEEWAY: f64 = 0.65;

#[derive(Default)]
pub struct Segment {
    pub code: usize,
    /// Its bend, unless it is one frame long, and its residuals.
    pub bend: Option<i64>,
    pub residuals: Vec<i64>,
}

#[derive(Default)]
pub struct Lane {
    /// Only one, and no segments, if it does not move.
    pub keys: Vec<i64>,
    pub segments: Vec<Segment>,
    /// What the game makes of those in each frame, in steps.
    decoded: Vec<f64>,
}

#[derive(Clone, Copy)]
pub struct Shear {
    pub leader: usize,
    pub multiples: [i8; 4],
}

pub struct Rounded {
    pub code: u8,
    pub shear: Option<Shear>,
    pub lanes: [Lane; 4],
    /// What the game makes of it in each frame. There is one if it does not move.
    pub values: Vec<DVec4>,
}

/// Each value as its difference from rest. A hinge then has one lane, whichever way its joint lies.
fn differences(curve: &Curve, values: &[DVec4]) -> Vec<DVec4> {
    let rest = widened(curve.rest);
    if curve.kind != Kind::Rotation {
        return values.iter().map(|value| *value - rest).collect();
    }
    let back = DQuat::from_vec4(rest).conjugate();
    let mut turns = Vec::new();
    let mut previous = DVec4::W;
    for value in values {
        let turn = DVec4::from(back * DQuat::from_vec4(*value));
        // Either sign is the same rotation, and a jump from one to the other would cost bits.
        previous = if turn.dot(previous) < 0.0 { -turn } else { turn };
        turns.push(previous);
    }
    let keeps_w = turns.iter().all(|turn| turn.w > LEAST_W);
    turns.into_iter().map(|turn| if keeps_w { turn / turn.w } else { turn } - DVec4::W).collect()
}

fn restored(curve: &Curve, difference: DVec4) -> DVec4 {
    let rest = widened(curve.rest);
    if curve.kind != Kind::Rotation {
        return rest + difference;
    }
    (DQuat::from_vec4(rest) * DQuat::from_vec4((difference + DVec4::W).normalize_or(DVec4::W))).into()
}

/// The nearest whole number that has so many bits, if that is near enough. The widest take any.
fn fitted(number: f64, width: u32) -> Option<i64> {
    let limit = if width == 0 { 0.0 } else { f64::from(1u32 << (width - 1)) };
    let nearest = number.round_ties_even().clamp(-limit, (limit - 1.0).max(0.0));
    ((nearest - number).abs() <= LEEWAY || width == WIDEST).then_some(nearest as i64)
}

impl Segment {
    /// With the narrowest code that holds the values from one key to the next. It appends what the game makes of all but the first.
    fn new(values: &[f64], keys: [f64; 2], decoded: &mut Vec<f64>) -> Self {
        let start = decoded.len();
        let with_code = |code| {
            decoded.truncate(start);
            Self::with_code(values, keys, code, decoded)
        };
        (0..16).find_map(with_code).expect("the widest code takes any number")
    }

    fn with_code(values: &[f64], [earlier, later]: [f64; 2], code: usize, decoded: &mut Vec<f64>) -> Option<Self> {
        let gaps = values.len() - 1;
        let [bend_width, residual_width] = SEGMENT_FIELDS[code].map(|field| field.width);
        let straight = |station: Station| earlier + (later - earlier) * f64::from(station.later);
        let mut segment = Self { code, ..Self::default() };
        if gaps > 1 {
            segment.bend = Some(fitted(values[gaps / 2] - straight(Station::new(gaps / 2, gaps)), bend_width)?);
        }
        for (frame, value) in values.iter().enumerate().skip(1) {
            let station = Station::new(frame, gaps);
            let mut predicted = straight(station) + segment.bend.unwrap_or(0) as f64 * f64::from(station.bend);
            if station.residual.is_some() {
                let residual = fitted(value - predicted, residual_width)?;
                segment.residuals.push(residual);
                predicted += residual as f64;
            }
            decoded.push(predicted);
        }
        Some(segment)
    }

    fn bits(&self) -> usize {
        let [bend_width, residual_width] = SEGMENT_FIELDS[self.code].map(|field| field.width as usize);
        4 + self.bend.map_or(0, |_| bend_width) + self.residuals.len() * residual_width
    }
}

impl Lane {
    /// `values` are in steps.
    fn new(values: &[f64], frames_per_segment: usize) -> Self {
        let least = values.iter().copied().fold(f64::MAX, f64::min);
        let most = values.iter().copied().fold(f64::MIN, f64::max);
        let middle = least.midpoint(most).round_ties_even();
        if (most - middle).max(middle - least) <= STILL {
            return Self { keys: vec![middle as i64], segments: Vec::new(), decoded: vec![middle; values.len()] };
        }
        let last = values.len() - 1;
        let first = values[0].round_ties_even();
        let mut lane = Self { keys: vec![first as i64], segments: Vec::new(), decoded: vec![first] };
        for start in (0..last).step_by(frames_per_segment) {
            let end = (start + frames_per_segment).min(last);
            let keys = [start, end].map(|frame| values[frame].round_ties_even());
            lane.keys.push(keys[1] as i64);
            lane.segments.push(Segment::new(&values[start..=end], keys, &mut lane.decoded));
        }
        lane
    }

    pub fn moves(&self) -> bool {
        !self.segments.is_empty()
    }

    /// The bits that each key needs, with its sign.
    pub fn key_width(&self) -> u32 {
        let of_one = |key: &i64| if *key == 0 { 0 } else { 65 - (key ^ (key >> 63)).leading_zeros() };
        self.keys.iter().map(of_one).fold(0, u32::max)
    }

    fn bits(&self) -> usize {
        self.keys.len() * self.key_width() as usize + self.segments.iter().map(Segment::bits).sum::<usize>()
    }
}

/// Takes from each other lane the multiple of the busiest that best explains its changes, where that saves bits.
fn shear(steps: &[DVec4], lanes: &mut [Lane; 4], frames_per_segment: usize) -> Option<Shear> {
    let changes = || steps.array_windows().map(|[before, after]| *after - *before);
    let busyness: DVec4 = changes().map(|change| change * change).sum();
    let leader = busyness.max_position();
    let agreement: DVec4 = changes().map(|change| change * change[leader]).sum();
    let mut multiples = [0; 4];
    let mut sheared = Vec::new();
    let mut saved = 0;
    for lane in (0..4).filter(|lane| *lane != leader && lanes[*lane].moves()) {
        let multiple = (127.0 * agreement[lane] / busyness[leader]).round() as i8;
        let left = |(step, led): (&DVec4, &f64)| step[lane] - led * f64::from(multiple) / 127.0;
        let rest = Lane::new(&Vec::from_iter(steps.iter().zip(&lanes[leader].decoded).map(left)), frames_per_segment);
        if rest.bits() < lanes[lane].bits() {
            saved += lanes[lane].bits() - rest.bits();
            multiples[lane] = multiple;
            sheared.push((lane, rest));
        }
    }
    if saved <= SHEAR_BITS as usize || !lanes[leader].moves() {
        return None;
    }
    for (lane, rest) in sheared {
        lanes[lane] = rest;
    }
    Some(Shear { leader, multiples })
}

impl Rounded {
    /// It takes a coarser step than `code` if its numbers would not fit.
    pub fn new(curve: &Curve, exact: &[DVec4], code: u8, frames_per_segment: usize) -> Self {
        let mut steps = differences(curve, exact);
        let greatest = steps.iter().map(|difference| difference.abs().max_element()).fold(0.0, f64::max);
        let code =
            (code..u8::MAX).find(|code| greatest <= GREATEST_LANE * f64::from(step_of(*code))).unwrap_or(u8::MAX);
        let step = f64::from(step_of(code));
        for difference in &mut steps {
            *difference = (*difference / step).clamp(DVec4::splat(-GREATEST_LANE), DVec4::splat(GREATEST_LANE));
        }
        let lane_of = |lane: usize| Lane::new(&Vec::from_iter(steps.iter().map(|each| each[lane])), frames_per_segment);
        let mut lanes = std::array::from_fn(lane_of);
        let shear = shear(&steps, &mut lanes, frames_per_segment);

        let mut rounded = Self { code, shear, lanes, values: Vec::new() };
        for frame in 0..if rounded.moves() { exact.len() } else { 1 } {
            let mut decoded = DVec4::from(rounded.lanes.each_ref().map(|lane| lane.decoded[frame]));
            if let Some(Shear { leader, multiples }) = shear {
                decoded += DVec4::from(multiples.map(f64::from)) / 127.0 * decoded[leader];
            }
            rounded.values.push(restored(curve, decoded * step));
        }
        rounded
    }

    pub fn moves(&self) -> bool {
        self.lanes.iter().any(Lane::moves)
    }

    pub fn bits(&self) -> usize {
        self.lanes.iter().map(Lane::bits).sum::<usize>() + self.shear.map_or(0, |_| SHEAR_BITS as usize)
    }
}
