//! The sample town in Bevy, with its mill's sails turning. From the top of the repository:
//!
//! ```sh
//! cargo run --release --bin bake -- watch scenes --out plugins/bevy/game/assets/baked &
//! cargo run --release --manifest-path plugins/bevy/game/Cargo.toml
//! ```
//!
//! Given a file name, it opens no window, and saves a picture there.

use bevy::app::ScheduleRunnerPlugin;
use bevy::camera::RenderTarget;
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::render_resource::TextureFormat;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured, save_to_disk};
use bevy::window::ExitCondition;
use bevy::winit::WinitPlugin;
use subscene_bevy::{BakedScene, BakedSceneState, RegisterBaked, SubscenePlugin};

/// Declared in `scenes/game.components.ron`.
#[derive(Component, subscene_runtime::Component, Clone, Copy)]
#[repr(C)]
struct RotationSpeed {
    degrees_per_second: f32,
}

fn main() -> AppExit {
    let mut app = App::new();
    match std::env::args().nth(1) {
        Some(file) => without_window(&mut app, file),
        None => app.add_plugins(DefaultPlugins),
    };
    app.add_plugins(SubscenePlugin::from_assets("baked"))
        .register_baked::<RotationSpeed>()
        .insert_resource(GlobalAmbientLight { brightness: 300.0, ..default() })
        .add_systems(Startup, start)
        .add_systems(Update, (spin, set_up_cameras))
        .run()
}

fn start(mut commands: Commands) {
    commands.spawn(BakedScene::new("town").with_names());
}

fn spin(time: Res<Time>, spinning: Query<(&mut Transform, &RotationSpeed)>) {
    for (mut transform, speed) in spinning {
        transform.rotate_local_y(speed.degrees_per_second.to_radians() * time.delta_secs());
    }
}

/// What Subscene does not bake, a game adds as entities arrive.
fn set_up_cameras(cameras: Query<Entity, Added<Camera3d>>, mut commands: Commands) {
    cameras.iter().for_each(|camera| _ = commands.entity(camera).insert(Tonemapping::Linear));
}

fn without_window(app: &mut App, file: String) -> &mut App {
    /// Enough for assets to reach the GPU and shaders to be loaded.
    const SETTLING_FRAMES: u32 = 12;
    let window = WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() };
    let plugins = DefaultPlugins.set(window).set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() });
    app.add_plugins((plugins.disable::<WinitPlugin>(), ScheduleRunnerPlugin::default()));
    let canvas = app.world_mut().resource_mut::<Assets<Image>>().add(Image::new_target_texture(
        1280,
        720,
        TextureFormat::Rgba8UnormSrgb,
        None,
    ));
    let shoot = move |states: Query<&BakedSceneState>,
                      cameras: Query<Entity, Added<Camera3d>>,
                      mut frames: Local<u32>,
                      mut commands: Commands| {
        cameras.iter().for_each(|camera| _ = commands.entity(camera).insert(RenderTarget::from(canvas.clone())));
        if states.iter().any(|state| matches!(state, BakedSceneState::Failed(_))) {
            commands.write_message(AppExit::error());
        }
        *frames += u32::from(states.iter().all(|state| matches!(state, BakedSceneState::Ready)));
        if *frames == SETTLING_FRAMES {
            let quit = |_: On<ScreenshotCaptured>, mut exit: MessageWriter<AppExit>| _ = exit.write(AppExit::Success);
            commands.spawn(Screenshot::image(canvas.clone())).observe(save_to_disk(file.clone())).observe(quit);
        }
    };
    app.add_systems(Update, shoot)
}
