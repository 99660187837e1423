//! The game's systems.

use std::error::Error;
use std::time::Duration;

use subscene_runtime::prelude::*;

use crate::components::{AttackView, CoversRoad, Enemy, Gate, Player, RoadPoint, Tower};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const STEP: Duration = Duration::from_millis(100);

/// An event.
struct Hit {
    tower: Entity,
    enemy: Entity,
    damage: f32,
}

/// How a battle ended.
#[derive(Debug)]
pub struct Score {
    pub player: Player,
    pub towers_left: usize,
}

fn open_gate(time: Res<Time>, gates: Query<(&mut Gate, &Buffer<RoadPoint>)>, mut commands: Commands) {
    for (gate, road) in gates.into_iter().filter(|(gate, _)| gate.left > 0 && time.elapsed().subsec_nanos() == 0) {
        gate.left -= 1;
        let enemy = commands.instantiate(gate.enemy);
        commands.set(enemy, LocalTransform::at(road[0].position));
    }
}

fn walk(
    time: Res<Time>,
    enemies: Query<(Entity, &mut Enemy, &mut LocalTransform)>,
    road: Query<&Buffer<RoadPoint>>,
    player: Query<&mut Player>,
    mut commands: Commands,
) -> Outcome {
    let (road, player) = (road.single()?, player.single()?);
    for (entity, enemy, transform) in enemies {
        let Some(goal) = road.get(enemy.next as usize) else {
            (player.lives, enemy.life) = (player.lives.saturating_sub(1), 0.0);
            commands.destroy(entity);
            continue;
        };
        transform.position = transform.position.move_towards(goal.position, enemy.speed * time.delta_seconds());
        enemy.next += u32::from(transform.position == goal.position);
    }
    Ok(())
}

fn shoot(
    towers: Query<(Entity, &Tower, &LocalToWorld), With<CoversRoad>>,
    enemies: Query<(Entity, &LocalTransform), With<Enemy>>,
    blobs: &Blobs,
    mut hits: EventWriter<Hit>,
) -> Outcome {
    for (entity, tower, placed) in towers {
        let stats = blobs.get(tower.stats).ok_or("a tower has no stats")?;
        let distances =
            enemies.iter().map(|(enemy, transform)| (enemy, transform.position.distance(placed.position())));
        let in_range = distances.filter(|(_, distance)| *distance <= stats.range);
        let (AttackView::Single { damage } | AttackView::Splash { damage }) = stats.attack;
        let hit = |(enemy, _)| hits.send(Hit { tower: entity, enemy, damage });
        match stats.attack {
            AttackView::Single { .. } => in_range.min_by(|a, b| a.1.total_cmp(&b.1)).into_iter().for_each(hit),
            AttackView::Splash { .. } => in_range.for_each(hit),
        }
    }
    Ok(())
}

fn take_hits(
    mut hits: EventReader<Hit>,
    mut enemies: Query<&mut Enemy>,
    mut towers: Query<&mut Tower>,
    player: Query<&mut Player>,
    mut commands: Commands,
) -> Outcome {
    let player = player.single()?;
    for hit in hits.read() {
        let (enemy, tower) = (enemies.get_mut(hit.enemy)?, towers.get_mut(hit.tower)?);
        if enemy.life > 0.0 {
            (enemy.life, tower.life) = (enemy.life - hit.damage, tower.life - 1.0);
            if enemy.life <= 0.0 {
                player.gold += player.gold_per_kill;
                commands.destroy(hit.enemy);
            }
        }
        if tower.life <= 0.0 {
            commands.destroy(hit.tower);
        }
    }
    Ok(())
}

/// Plays until no enemy is left.
pub fn play(library: &Library) -> Outcome<Score> {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.load(library, "battle")?;
    schedule.add(Group::SIMULATION, open_gate).add(Group::SIMULATION, walk);
    schedule.add(Group::SIMULATION, shoot).add(Group::SIMULATION, take_hits);
    while world.read::<&Gate>()?.single()?.left > 0 || !world.read::<&Enemy>()?.is_empty() {
        schedule.update(&mut world, STEP)?;
    }
    Ok(Score { player: *world.read::<&Player>()?.single()?, towers_left: world.read::<&Tower>()?.count() })
}
