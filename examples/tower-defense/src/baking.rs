//! The plugin: what designers write, and how it becomes components.

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, FileRef, Findings, Phase, Plugin, PrefabRef, TransformUsageFlags};
use subscene_runtime::prelude::*;

use crate::components::{CoversRoad, Enemy, Gate, Player, RoadPoint, Tower, TowerStats};

pub fn plugin() -> Plugin {
    Plugin::new("tower-defense")
        .component::<Enemy>(TransformUsageFlags::DYNAMIC)
        .baker(bake_tower)
        .baker(bake_road)
        .baker(bake_player)
        .system(Phase::MAIN, mark_towers_near_the_road)
}

/// Shoots at enemies.
#[derive(Authoring, Deserialize)]
#[authoring(name = "Tower")]
struct TowerAuthoring {
    /// In place, or as `File("..")`.
    stats: TowerStats,
}

fn bake_tower(tower: &TowerAuthoring, baker: &mut Baker) -> Result<(), BakeError> {
    if tower.stats.range <= 0.0 {
        return Err(BakeError::new("a tower's range must be more than 0").at("stats.range"));
    }
    let entity = baker.entity(TransformUsageFlags::RENDERABLE);
    let stats = baker.blob(&tower.stats)?;
    baker.add(entity, Tower { life: tower.stats.max_life, stats })
}

/// A road through this object's children, in order.
#[derive(Authoring, Deserialize)]
struct Road {
    /// What walks it.
    enemy: PrefabRef,
    /// How many.
    count: u32,
}

fn bake_road(road: &Road, baker: &mut Baker) -> Result<(), BakeError> {
    let corners = baker.children(baker.object());
    let points: Buffer<_> =
        corners.map(|corner| RoadPoint { position: baker.world_matrix(corner).w_axis.truncate() }).collect();
    if points.len() < 2 {
        return Err(BakeError::new("a road needs at least two children"));
    }
    let (entity, enemy) = (baker.entity(TransformUsageFlags::NONE), baker.prefab(&road.enemy));
    baker.add(entity, points)?;
    baker.add(entity, Gate { enemy, left: road.count })
}

/// The one who defends.
#[derive(Authoring, Deserialize)]
#[authoring(name = "Player")]
struct PlayerAuthoring {
    /// A RON file with `lives`, `gold` and `gold_per_kill`.
    settings: FileRef,
}

fn bake_player(player: &PlayerAuthoring, baker: &mut Baker) -> Result<(), BakeError> {
    let settings: Player = baker.read_ron(&player.settings)?;
    let entity = baker.entity(TransformUsageFlags::NONE);
    baker.add(entity, settings)
}

/// No one baker can do this, as it takes every tower and every road.
fn mark_towers_near_the_road(
    towers: Query<(Entity, &Tower, &LocalToWorld)>,
    roads: Query<(Entity, &Buffer<RoadPoint>)>,
    blobs: &Blobs,
    mut findings: ResMut<Findings>,
    mut commands: Commands,
) {
    for (road, points) in &roads {
        let covers = |(_, tower, placed): &(Entity, &Tower, &LocalToWorld)| {
            let range = blobs.get(tower.stats).map_or(0.0, |stats| stats.range);
            points
                .array_windows()
                .any(|[from, to]| distance_to_segment(placed.position(), from.position, to.position) <= range)
        };
        if towers.iter().filter(covers).map(|(tower, ..)| commands.add(tower, CoversRoad)).count() == 0 {
            findings.warn(road, "no tower can reach this road");
        }
    }
}

fn distance_to_segment(point: Vec3, from: Vec3, to: Vec3) -> f32 {
    let along = (point - from).dot(to - from) / from.distance_squared(to).max(f32::EPSILON);
    point.distance(from.lerp(to, along.clamp(0.0, 1.0)))
}
