//! A window and a keyboard for `examples/valley`. `docs/valley.md` says how to run it.

use std::path::Path;

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use subscene_bevy::{RunningWorld, RunningWorldPlugin};
use subscene_runtime::prelude as ours;
use valley::rules::{Controls, Message};

const SAVE: &str = "valley.save";
/// The camera looks east, along X.
const DIRECTIONS: [(KeyCode, ours::Vec3); 4] = [
    (KeyCode::KeyW, ours::Vec3::X),
    (KeyCode::KeyS, ours::Vec3::NEG_X),
    (KeyCode::KeyA, ours::Vec3::NEG_Z),
    (KeyCode::KeyD, ours::Vec3::Z),
];

#[derive(Resource)]
struct Content(ours::Library);

fn main() -> valley::Outcome<AppExit> {
    let mut packs = std::env::args_os().skip(1);
    let mut library = ours::Library::open(packs.next().ok_or("usage: valley-window PACK [PATCH]...")?)?;
    for patch in packs {
        library = library.with(patch)?;
    }
    let (world, schedule) = valley::start(&library)?;
    Ok(App::new()
        .add_plugins((DefaultPlugins, RunningWorldPlugin::default()))
        .insert_resource(RunningWorld::new(world, schedule))
        .insert_resource(Content(library))
        .add_systems(Update, (pass_input, save_or_resume, show_message, set_up_cameras))
        .run())
}

fn pass_input(keys: Res<ButtonInput<KeyCode>>, mut running: ResMut<RunningWorld>) {
    let mut direction = ours::Vec3::ZERO;
    for (key, step) in DIRECTIONS {
        if keys.pressed(key) {
            direction += step;
        }
    }
    let controls = Controls { direction: direction.normalize_or_zero(), interacts: keys.just_pressed(KeyCode::KeyE) };
    running.world_mut().insert_resource(controls);
}

fn save_or_resume(keys: Res<ButtonInput<KeyCode>>, content: Res<Content>, mut running: ResMut<RunningWorld>) {
    let world = running.world_mut();
    let (done, outcome) = if keys.just_pressed(KeyCode::F5) {
        ("Saved", valley::save(world, Path::new(SAVE)))
    } else if keys.just_pressed(KeyCode::F9) {
        ("Resumed", valley::resume(world, Path::new(SAVE), &content.0))
    } else {
        return;
    };
    world.insert_resource(Message(match outcome {
        Ok(losses) if losses.is_empty() => done.into(),
        Ok(losses) => format!("{done}, without: {}", losses.join("; ")),
        Err(error) => error.to_string(),
    }));
}

fn show_message(running: Res<RunningWorld>, mut window: Single<&mut Window>) -> Result {
    let Message(message) = running.world().resource()?;
    if window.title != *message {
        window.title.clone_from(message);
    }
    Ok(())
}

/// The default needs tables that this build leaves out.
fn set_up_cameras(cameras: Query<Entity, Added<Camera3d>>, mut commands: Commands) {
    for camera in cameras {
        commands.entity(camera).insert(Tonemapping::Linear);
    }
}
