//! A world's everyday operations, beside the faster of hecs and bevy_ecs.

pub mod changing;
pub mod instantiating;
pub mod iterating;
pub mod lookups;
pub mod spawning;

use bevy_ecs::component::Component as BevyComponent;
use bevy_ecs::entity::Entity as BevyEntity;
use bevy_ecs::world::World as BevyWorld;
use subscene_runtime::prelude::*;

use crate::measure::{Bar, Row, Sample, compared};

macro_rules! components {
    ($($name:ident($ty:ty)),*) => {$(
        #[derive(Component, BevyComponent, Clone, Copy)]
        #[repr(C)]
        struct $name($ty);
    )*};
}
components!(Position(Vec3), Velocity(Vec3), Health(f32), Placed(Mat4), Pose([f32; 8]));

fn against_peers(bar: f64, rounds: usize, sides: [&mut dyn FnMut() -> Sample; 3]) -> Row {
    let [us, hecs, bevy] = compared(rounds, sides).map(|sample| sample.ms);
    Row::new(hecs.min(bevy) / us, Bar::AtLeast(bar), &[("us_ms", us), ("hecs_ms", hecs), ("bevy_ms", bevy)])
}

fn sample(ms: f64, result: f64) -> Sample {
    Sample { ms, result, ..Sample::default() }
}

fn movers(count: usize) -> impl ExactSizeIterator<Item = (Position, Velocity, Health)> {
    (0..count).map(|index| (Position(Vec3::splat(index as f32)), Velocity(Vec3::X), Health(1.0)))
}

fn total<'a>(positions: impl IntoIterator<Item = &'a Position>) -> f64 {
    positions.into_iter().map(|position| f64::from(position.0.x)).sum()
}

/// The three worlds, each with its handles.
type Worlds = ((World, Vec<Entity>), (hecs::World, Vec<hecs::Entity>), (BevyWorld, Vec<BevyEntity>));

fn populated(count: usize) -> Worlds {
    let (mut us, mut hecs, mut bevy) = (World::new(), hecs::World::new(), BevyWorld::new());
    let ours = us.spawn_batch(movers(count)).unwrap().iter().collect();
    let (of_hecs, of_bevy) = (hecs.spawn_batch(movers(count)).collect(), bevy.spawn_batch(movers(count)).collect());
    ((us, ours), (hecs, of_hecs), (bevy, of_bevy))
}

/// Despawns what has a `T`, last first, so that the handles are reused in order. Bevy's resources are entities too.
fn empty<T: BevyComponent>(world: &mut BevyWorld) {
    let all: Vec<_> = world.query_filtered::<BevyEntity, bevy_ecs::query::With<T>>().iter(world).collect();
    all.into_iter().rev().for_each(|entity| assert!(world.despawn(entity)));
}
