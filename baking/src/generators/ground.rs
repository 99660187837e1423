//! `Scatter`'s `onto`: moving its children up or down to the surface of another object.
//!
//! A generator runs before the rest of the scene is known. So this is a step of its own, between expansion and the bakers.

use std::ops::Range;

use glam::{DQuat, DVec2, DVec3, Vec3Swizzles};

use super::scatter::Scatter;
use crate::bakers::{Baker, Batch, Stage};
use crate::declare::Authoring;
use crate::diagnostic::{BakeError, code};
use crate::expand::{Tree, facing};
use crate::log::Log;
use crate::plugin::FindSurface;
use crate::transform_usage::Pose;
use crate::values::ObjectRef;

/// Where a child is to go, and what had to be read to know that.
#[derive(Default)]
pub struct Landings<'s> {
    pub poses: Vec<(ObjectRef, Pose)>,
    pub batch: Batch<'s>,
}

/// For each `Scatter` with an `onto`, among the objects from `first` on.
pub fn land<'s>(stage: Stage<'_, 's>, surfaces: &[FindSurface], first: usize, log: &mut Log<'s>) -> Landings<'s> {
    let mut landings = Landings::default();
    let entry = stage.catalog.named(Scatter::NAME);
    for object in &stage.tree.generators {
        let object = *object;
        let mut components = stage.tree.object(object).components.clone();
        let is_scatter = |component: &u32| Some(stage.tree.components[*component as usize].entry) == entry;
        let Some(component) = components.find(is_scatter).filter(|_| object.index() >= first) else { continue };
        let layers = stage.tree.layers(&stage.tree.components[component as usize].layers);
        // Reading the value again would make every `Scatter` cost twice as much, and repeat its errors.
        if layers.iter().any(|layer| layer.field("onto").is_some() || layer.only_item().is_some()) {
            stage.consult(object, component, &mut landings.batch, log, |baker| {
                land_children(stage.tree, surfaces, baker, &mut landings.poses)
            });
        }
    }
    landings
}

fn land_children(
    tree: &Tree<'_>,
    surfaces: &[FindSurface],
    baker: &mut Baker<'_, '_>,
    poses: &mut Vec<(ObjectRef, Pose)>,
) -> Result<(), BakeError> {
    let scatter: Scatter = baker.own_value()?;
    let Some(ground) = scatter.onto.and_then(|onto| onto.0) else { return Ok(()) };
    let mut probes = Probes::new(placed_children(tree, baker.object()));
    let mut triangle_count = 0;
    let to_scatter = tree.object(baker.object()).world.inverse();
    let mut pending = vec![ground];
    while let Some(object) = pending.pop() {
        // What is itself being put on the ground is no part of it.
        if object != ground && baker.get::<Scatter>(object)?.is_some_and(|other| other.onto.is_some()) {
            continue;
        }
        let matrix = to_scatter * tree.object(object).world;
        let is_mirrored = matrix.matrix3.determinant() < 0.0;
        for find in surfaces {
            let surface = find(object, baker)?;
            triangle_count += surface.triangles.len();
            for corners in &surface.triangles {
                let [a, b, c] = corners.map(|corner| matrix.transform_point3(corner.as_dvec3()));
                probes.meet(if is_mirrored { [a, c, b] } else { [a, b, c] });
            }
            pending.extend(surface.children.into_iter().filter(|_| object != baker.object()));
        }
    }
    if triangle_count == 0 {
        let error = BakeError::new("this object draws nothing, so there is no ground to put things on");
        return Err(error.at("onto").help("name an object that has a `MeshRenderer`, or has one below it"));
    }

    let missed = probes.all.iter().filter(|probe| probe.hit.is_none()).count();
    if missed > 0 {
        let message =
            format!("there is no ground above or below {missed} of these, so they stay level with this object");
        baker.warn(
            BakeError::new(message).code(code::NO_GROUND).at("onto").help("make `size` smaller, or move this object"),
        );
    }
    for probe in probes.all {
        poses.extend(probe.landed(tree, scatter.align).map(|pose| (probe.child, pose)));
    }
    Ok(())
}

/// The generated children that no override has moved.
fn placed_children(tree: &Tree<'_>, scatter: ObjectRef) -> Vec<Probe> {
    let mut probes = Vec::new();
    for child in tree.children(Some(scatter)) {
        let placement = tree.field(child, &["position", "placement"]).filter(|field| field.key() == "placement");
        if let Some(Ok(point)) = placement.and_then(|placement| placement.items().next()).map(|point| point.vector()) {
            probes.push(Probe { child, point: DVec3::from(point).xz(), hit: None });
        }
    }
    probes
}

/// A vertical line through one child. All of this is in the space of the `Scatter`'s object.
struct Probe {
    child: ObjectRef,
    point: DVec2,
    /// The best height so far, and the normal there.
    hit: Option<(f64, DVec3)>,
}

impl Probe {
    fn meet(&mut self, [a, b, c]: [DVec3; 3], normal: DVec3) {
        /// So that a line through an edge cannot slip between two triangles.
        const SLACK: f64 = -1e-9;
        /// A surface that is level with the object counts as below it, whatever the rounding.
        const LEVEL: f64 = 1e-4;
        let area = (b.xz() - a.xz()).perp_dot(c.xz() - a.xz());
        let of_b = (self.point - a.xz()).perp_dot(c.xz() - a.xz()) / area;
        let of_c = (b.xz() - a.xz()).perp_dot(self.point - a.xz()) / area;
        if !(of_b >= SLACK && of_c >= SLACK && 1.0 - of_b - of_c >= SLACK) {
            return;
        }
        let height = a.y + of_b * (b.y - a.y) + of_c * (c.y - a.y);
        // The nearest below, or if there is none, the nearest above: a hill may well rise through the area.
        let rank = |height: f64| (height > LEVEL, height.abs());
        if self.hit.is_none_or(|(best, _)| rank(height) < rank(best)) {
            self.hit = Some((height, normal));
        }
    }

    fn landed(&self, tree: &Tree<'_>, aligns: bool) -> Option<Pose> {
        let (height, normal) = self.hit?;
        let mut pose = tree.object(self.child).pose;
        let foot = DVec3::new(self.point.x, 0.0, self.point.y);
        let turning =
            tree.field(self.child, &["rotation", "look_at", "placement"]).filter(|field| field.key() != "placement");
        if aligns && turning.is_none() {
            let tilt = DQuat::from_rotation_arc(DVec3::Y, normal.normalize());
            pose.position = foot + tilt * (pose.position - foot);
            pose.rotation = tilt * pose.rotation;
        }
        pose.position.y += height;
        if let Some(target) = turning.filter(|field| field.key() == "look_at")
            && let Ok(point) = target.vector()
        {
            pose.rotation = facing(DVec3::from(point) - pose.position, target).unwrap_or(pose.rotation);
        }
        Some(pose)
    }
}

/// Probes in a square grid of about one to a cell, so that a triangle meets only those near it.
struct Probes {
    all: Vec<Probe>,
    /// Positions in `all`, row by row.
    cells: Vec<Vec<usize>>,
    side: usize,
    least: DVec2,
    greatest: DVec2,
}

impl Probes {
    fn new(all: Vec<Probe>) -> Self {
        let side = all.len().isqrt().max(1);
        let least = all.iter().map(|probe| probe.point).fold(DVec2::MAX, DVec2::min);
        let greatest = all.iter().map(|probe| probe.point).fold(DVec2::MIN, DVec2::max);
        let mut probes = Self { all, cells: vec![Vec::new(); side * side], side, least, greatest };
        for index in 0..probes.all.len() {
            let point = probes.all[index].point;
            let [columns, rows] = probes.cells_between(point, point);
            probes.cells[rows.start * side + columns.start].push(index);
        }
        probes
    }

    fn cells_between(&self, least: DVec2, greatest: DVec2) -> [Range<usize>; 2] {
        let cells_per_unit = self.side as f64 / (self.greatest - self.least).max(DVec2::splat(1e-9));
        let cell = |point: DVec2| {
            ((point - self.least) * cells_per_unit).to_array().map(|at| (at as usize).min(self.side - 1))
        };
        [0, 1].map(|axis| cell(least)[axis]..cell(greatest)[axis] + 1)
    }

    fn meet(&mut self, corners: [DVec3; 3]) {
        let [a, b, c] = corners;
        let normal = (b - a).cross(c - a);
        let least = a.min(b).min(c).xz() - 1e-6;
        let greatest = a.max(b).max(c).xz() + 1e-6;
        // Nothing stands on a wall, or on the underside of a floor.
        if normal.y <= 0.0 || greatest.cmplt(self.least).any() || least.cmpgt(self.greatest).any() {
            return;
        }
        let [columns, rows] = self.cells_between(least, greatest);
        for row in rows {
            for index in self.cells[row * self.side..][columns.clone()].iter().flatten() {
                self.all[*index].meet(corners, normal);
            }
        }
    }
}
