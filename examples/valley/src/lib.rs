//! Cross the valley, loot its chests, and light the shrine at the far end. `docs/valley.md` says how to run it.
//!
//! The whole game is here but for the window, which `plugins/bevy/valley` adds.
#![allow(missing_docs)]

pub mod bot;
pub mod components;
pub mod rules;

use std::path::Path;
use std::time::Duration;

use subscene_physics::Physics;
use subscene_runtime::prelude::*;
use subscene_runtime::scene::Save;

use components::Hero;
use rules::{Controls, Message};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

const SCENE: &str = "valley";
/// In metres from the hero. The fog hides what is beyond the first.
const LOAD_WITHIN: f32 = 130.0;
const UNLOAD_BEYOND: f32 = 160.0;
const STREAMING_BUDGET: Duration = Duration::from_millis(1);
const MOST_COLLIDERS: usize = 16_000;

/// The scene's instance.
pub struct Valley(pub SceneInstance);

/// A new game.
pub fn start(library: &Library) -> Outcome<(World, Schedule)> {
    let mut world = World::new();
    let mut schedule = Schedule::new();
    components::register(&mut world)?;
    world.insert_resource(Physics::with_capacity(MOST_COLLIDERS));
    subscene_physics::install(&mut world, &mut schedule);
    subscene_animation::install(&mut world, &mut schedule)?;
    schedule.add(Group::INITIALIZATION, stream);
    schedule.add(Group::SIMULATION, (rules::steer, rules::wander, rules::interact));

    world.insert_resource(Controls::default());
    world.insert_resource(Message("Find offerings, and take them to the shrine in the east".into()));
    world.never_save_resource::<Controls>();
    world.never_save_resource::<Message>();
    world.never_save_resource::<Valley>();

    let scene = world.open_scene(library, SCENE, None)?;
    world.keep_state(scene)?;
    world.load_section(scene, 0)?;
    world.insert_resource(Valley(scene));
    Ok((world, schedule))
}

pub fn hero_position(world: &World) -> Outcome<Vec3> {
    Ok(world.read::<(&Hero, &LocalTransform)>()?.single()?.1.position)
}

fn stream(world: &mut World) -> Outcome {
    let scene = world.resource::<Valley>()?.0;
    world.stream_around(scene, &[hero_position(world)?], LOAD_WITHIN, UNLOAD_BEYOND)?;
    world.stream(STREAMING_BUDGET);
    match world.scene_state(scene) {
        LoadState::Failed(error) => Err(error.into()),
        _ => Ok(()),
    }
}

/// Returns what the save leaves out.
pub fn save(world: &mut World, file: &Path) -> Outcome<Vec<String>> {
    let capture = world.save()?;
    let left_out = capture.left_out().iter().map(ToString::to_string).collect();
    capture.write(file)?;
    Ok(left_out)
}

/// Replaces the game that is running. Returns what could not be brought back.
pub fn resume(world: &mut World, file: &Path, library: &Library) -> Outcome<Vec<String>> {
    let resumed = world.resume(&Save::read(file)?, library)?;
    world.insert_resource(Valley(resumed.scene(SCENE).ok_or("this save is of another game")?));
    Ok(resumed.losses.iter().map(ToString::to_string).collect())
}
