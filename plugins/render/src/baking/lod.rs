//! `LodGroup`.

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker};
use subscene_runtime::prelude::*;

use crate::{LodRange, OuterLodRange};

pub const NEVER_DRAWN: &str = "lod-never-drawn";

/// Makes this object's children its levels of detail, finest first; or with `simplify`, makes those levels.
#[derive(Authoring, Deserialize)]
#[authoring(name = "render::LodGroup")]
pub struct LodGroup {
    /// For each level, the distance until which it is drawn. A level beyond the list is drawn from there on.
    distances: Vec<f32>,
    /// For each level after the first, the fraction of triangles to keep of every mesh on this object and below it.
    #[serde(default)]
    simplify: Vec<f32>,
}

impl LodGroup {
    pub fn is_of_children(&self) -> bool {
        self.simplify.is_empty()
    }

    fn range(&self, level: usize, origin: Vec3) -> LodRange {
        let limit = |index: usize| self.distances.get(index).copied().unwrap_or(f32::MAX);
        LodRange { from: level.checked_sub(1).map_or(0.0, limit), until: limit(level), origin }
    }
}

fn check_simplify(group: &LodGroup, baker: &mut Baker) -> Result<(), BakeError> {
    if ![&[1.0], &group.simplify[..], &[0.0]].concat().is_sorted_by(|a, b| a > b) {
        return Err("the fractions must fall, from below 1 to above 0".into());
    }
    if baker.target().is_none() {
        let help = "pass `--target desktop`, or put `target: Desktop` in `project.settings.ron`";
        return Err(BakeError::new("meshes are simplified only for a target").help(help));
    }
    let mut below = baker.object();
    while let Some(above) = baker.parent(below) {
        if baker.get::<LodGroup>(above)?.is_some_and(|outer| !outer.simplify.is_empty()) {
            return Err(format!("the `LodGroup` of `{}` already simplifies these meshes", baker.path(above)).into());
        }
        below = above;
    }
    Ok(())
}

pub fn check_lod_group(group: &LodGroup, baker: &mut Baker) -> Result<(), BakeError> {
    let count = group.distances.len();
    if ![&[0.0], &group.distances[..]].concat().is_sorted_by(|a, b| a < b) {
        return Err(BakeError::new("the distances must rise, from above 0").at("distances"));
    }
    let (levels, what) = if group.simplify.is_empty() {
        (baker.children(baker.object()).count(), "children")
    } else {
        check_simplify(group, baker).map_err(|error| error.at("simplify"))?;
        (group.simplify.len() + 1, "levels, the full one included")
    };
    if !(count..=count + 1).contains(&levels) {
        let need = if count == 1 { "distance needs" } else { "distances need" };
        let error = BakeError::new(format!("{count} {need} {count} or {} {what}, and there are {levels}", count + 1));
        return Err(error.at("distances"));
    }
    Ok(())
}

/// One version of an object's mesh, and the distances at which it is drawn, by every `LodGroup` above it.
#[derive(Clone)]
pub struct Levels {
    /// How much of its triangles it has.
    pub fraction: f32,
    /// One for each place where a group stands, with the nearest group's first.
    ranges: Vec<LodRange>,
}

impl Levels {
    /// Each version, the full one first. `world` is the object's matrix.
    pub fn of_object(baker: &mut Baker, world: Mat4) -> Result<Vec<Self>, BakeError> {
        let mut versions = vec![Self { fraction: 1.0, ranges: Vec::new() }];
        let mut below = None;
        let mut next = Some(baker.object());
        while let Some(above) = next {
            if let Some(group) = baker.get::<LodGroup>(above)? {
                // In double precision, as glam's inverse of floats differs between processors.
                let origin = world.as_dmat4().inverse() * baker.world_matrix(above).w_axis.as_dvec4();
                let origin = origin.truncate().as_vec3();
                let origin = if origin.is_finite() { origin } else { Vec3::ZERO };
                if !group.simplify.is_empty() {
                    versions = versions[0].simplified(&group, origin);
                } else if let Some(below) = below {
                    let level = baker.children(above).take_while(|child| *child != below).count();
                    for version in &mut versions {
                        version.narrow(group.range(level, origin));
                    }
                }
            }
            below = Some(above);
            next = baker.parent(above);
        }
        if versions.iter().all(|version| version.ranges.iter().any(|range| range.from >= range.until)) {
            let warning =
                BakeError::new("this is never drawn: its `LodGroup` shows it only where an outer one does not");
            baker.warn(warning.code(NEVER_DRAWN));
        }
        Ok(versions)
    }

    fn simplified(&self, group: &LodGroup, origin: Vec3) -> Vec<Self> {
        let mut versions = Vec::new();
        // A fraction that is out of range is the group's error.
        let fractions = group.simplify.iter().copied().filter(|fraction| (0.0..1.0).contains(fraction));
        for (level, fraction) in [1.0].into_iter().chain(fractions).enumerate() {
            let mut version = Self { fraction, ranges: self.ranges.clone() };
            version.narrow(group.range(level, origin));
            versions.push(version);
        }
        versions
    }

    fn narrow(&mut self, range: LodRange) {
        match self.ranges.iter_mut().find(|inner| inner.origin == range.origin) {
            Some(inner) => {
                inner.from = inner.from.max(range.from);
                inner.until = inner.until.min(range.until);
            }
            None => self.ranges.push(range),
        }
    }

    pub fn add_to(&self, entity: Entity, baker: &mut Baker) -> Result<(), BakeError> {
        let Some((own, outer)) = self.ranges.split_first() else { return Ok(()) };
        baker.add(entity, *own)?;
        if !outer.is_empty() {
            let outer = outer.iter().map(|&LodRange { from, until, origin }| OuterLodRange { from, until, origin });
            baker.add(entity, outer.collect::<Buffer<_>>())?;
        }
        Ok(())
    }
}
