//! `LodGroup`.

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker};
use subscene_runtime::prelude::*;

use crate::{LodRange, OuterLodRange};

pub const NEVER_DRAWN: &str = "lod-never-drawn";

/// Makes this object's children its levels of detail, finest first.
#[derive(Authoring, Deserialize)]
#[authoring(name = "render::LodGroup")]
pub struct LodGroup {
    /// For each child, the distance until which it is drawn. A child beyond the list is drawn from there on.
    distances: Vec<f32>,
}

pub fn check_lod_group(group: &LodGroup, baker: &mut Baker) -> Result<(), BakeError> {
    let levels = baker.children(baker.object()).count();
    let count = group.distances.len();
    if ![&[0.0], &group.distances[..]].concat().is_sorted_by(|a, b| a < b) {
        return Err(BakeError::new("the distances must rise, from above 0").at("distances"));
    }
    if !(count..=count + 1).contains(&levels) {
        let error =
            BakeError::new(format!("{count} distances need {count} or {} children, and there are {levels}", count + 1));
        return Err(error.at("distances"));
    }
    Ok(())
}

/// The distances at which an object is drawn, by every `LodGroup` above it: one range for each place where a group stands,
/// with the nearest group's first.
pub struct Levels(Vec<LodRange>);

impl Levels {
    /// `world` is the object's matrix.
    pub fn of_object(baker: &mut Baker, world: Mat4) -> Result<Self, BakeError> {
        let mut levels = Self(Vec::new());
        let mut below = baker.object();
        while let Some(above) = baker.parent(below) {
            if let Some(LodGroup { distances }) = baker.get(above)? {
                let level = baker.children(above).take_while(|child| *child != below).count();
                let limit = |index: usize| distances.get(index).copied().unwrap_or(f32::MAX);
                // In double precision, as glam's inverse of floats differs between processors.
                let origin = world.as_dmat4().inverse() * baker.world_matrix(above).w_axis.as_dvec4();
                let origin = origin.truncate().as_vec3();
                levels.narrow(LodRange {
                    from: level.checked_sub(1).map_or(0.0, limit),
                    until: limit(level),
                    origin: if origin.is_finite() { origin } else { Vec3::ZERO },
                });
            }
            below = above;
        }
        if levels.0.iter().any(|range| range.from >= range.until) {
            let warning =
                BakeError::new("this is never drawn: its `LodGroup` shows it only where an outer one does not");
            baker.warn(warning.code(NEVER_DRAWN));
        }
        Ok(levels)
    }

    fn narrow(&mut self, range: LodRange) {
        match self.0.iter_mut().find(|inner| inner.origin == range.origin) {
            Some(inner) => {
                inner.from = inner.from.max(range.from);
                inner.until = inner.until.min(range.until);
            }
            None => self.0.push(range),
        }
    }

    pub fn add_to(&self, entity: Entity, baker: &mut Baker) -> Result<(), BakeError> {
        let Some((own, outer)) = self.0.split_first() else { return Ok(()) };
        baker.add(entity, *own)?;
        if !outer.is_empty() {
            let outer = outer.iter().map(|&LodRange { from, until, origin }| OuterLodRange { from, until, origin });
            baker.add(entity, outer.collect::<Buffer<_>>())?;
        }
        Ok(())
    }
}
