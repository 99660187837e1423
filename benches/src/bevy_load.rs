//! The city into a Bevy world: through the plugin, and by hand from values that are already in memory.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::{ChildOf, World as BevyWorld};
use bevy_transform::prelude::{GlobalTransform, Transform};
use subscene_bevy::{BakedScene, BakedSceneState, RegisterBaked, SubscenePlugin};
use subscene_runtime::prelude::*;
use subscene_runtime::query::QueryFilter;

use crate::city::{Bounds, City, Model, Speed};
use crate::loading;
use crate::measure::{Bar, Bench, Row, Sample, compared, in_child, timed};

pub fn sample(ms: f64, world: &mut BevyWorld) -> Sample {
    let mut all = world.query::<(&Transform, &GlobalTransform, &Model, &Bounds, &ChildOf, Option<&Speed>)>();
    let digest = |(own, global, model, _, _, speed): (&Transform, &GlobalTransform, &Model, _, _, Option<&Speed>)| {
        f64::from(
            own.translation.x + global.translation().z + model.mesh as f32 + speed.map_or(0.0, |speed| speed.value),
        )
    };
    Sample { ms, result: all.iter(world).map(digest).sum(), ..Sample::default() }
}

/// From asking for the scene to its being ready, in frames of the default budget. `part_ms` is the longest of those.
pub fn plugin_child(folder: &Path) -> Sample {
    let (mut app, mut longest) = (App::new(), 0f64);
    app.add_plugins(SubscenePlugin::new(folder.join("baked")))
        .register_baked::<Model>()
        .register_baked::<Bounds>()
        .register_baked::<Speed>();
    app.update();
    let (ms, ()) = timed(|| {
        let root = app.world_mut().spawn(BakedScene::new("block0")).id();
        while let Some(state @ (BakedSceneState::Loading | BakedSceneState::Spawning)) = app.world().get(root) {
            if matches!(state, BakedSceneState::Loading) {
                std::thread::sleep(Duration::from_micros(200));
            }
            longest = longest.max(timed(|| app.update()).0);
        }
    });
    Sample { part_ms: longest, ..sample(ms, app.world_mut()) }
}

type Body = (Transform, GlobalTransform, Model, Bounds);

fn bodies<F: QueryFilter>(world: &World) -> Vec<Body> {
    let body = |(placed, local, model, bounds): (&LocalToWorld, Option<&LocalTransform>, &Model, &Bounds)| {
        (
            Transform::from_matrix(local.map_or(placed.matrix, LocalTransform::to_matrix)),
            placed.matrix.into(),
            *model,
            *bounds,
        )
    };
    world
        .read_filtered::<(&LocalToWorld, Option<&LocalTransform>, &Model, &Bounds), F>()
        .unwrap()
        .iter()
        .map(body)
        .collect()
}

/// Makes the values ready, and times spawning them under one root.
pub fn spawn_by_hand(folder: &Path) -> (f64, BevyWorld) {
    type Roots = (With<LocalTransform>, Without<Parent>);
    let ours = loading::load(folder);
    let [props, roots, children] =
        [bodies::<Without<LocalTransform>>, bodies::<Roots>, bodies::<With<Parent>>].map(|bodies| bodies(&ours));
    let numbers: HashMap<_, usize> = ours.read_filtered::<(), Roots>().unwrap().entities().zip(0..).collect();
    let parents: Vec<_> = ours.read::<&Parent>().unwrap().iter().map(|parent| numbers[&parent.entity]).collect();
    let (speed, mut world) = (*ours.read::<&Speed>().unwrap().iter().next().unwrap(), BevyWorld::new());
    let (ms, ()) = timed(|| {
        let scene = world.spawn(Transform::IDENTITY).id();
        world.spawn_batch(props.iter().map(|body| (*body, ChildOf(scene))));
        let roots: Vec<_> = world.spawn_batch(roots.iter().map(|body| (*body, speed, ChildOf(scene)))).collect();
        world.spawn_batch(children.iter().zip(&parents).map(|(body, parent)| (*body, speed, ChildOf(roots[*parent]))));
    });
    (ms, world)
}

pub fn by_hand_child(folder: &Path) -> Sample {
    let (ms, mut world) = spawn_by_hand(folder);
    sample(ms, &mut world)
}

pub fn bevy_load(bench: &Bench) -> Row {
    let folder = loading::prepare(bench, "city", City::mixed(bench.entities, 1));
    let [mut us, mut by_hand] = ["bevy-plugin", "bevy-by-hand"].map(|job| {
        let folder = &folder;
        move || in_child(job, folder, &[])
    });
    let [us, by_hand] = compared(9, [&mut us, &mut by_hand]);
    let figures = [("us_ms", us.ms), ("spawn_batch_ms", by_hand.ms), ("longest_frame_ms", us.part_ms)];
    Row::new(us.ms / by_hand.ms, Bar::AtMost(1.5), &figures)
}
