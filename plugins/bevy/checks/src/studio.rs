//! Taking a picture of a model, with no window.

use std::sync::mpsc::channel;

use bevy::camera::RenderTarget;
use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::image::{CompressedImageFormatSupport, CompressedImageFormats};
use bevy::mesh::morph::MeshMorphWeights;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_resource::TextureFormat;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::window::ExitCondition;
use image::RgbImage;
use subscene_bevy::{BakedScene, BakedSceneState, RunningWorld, RunningWorldPlugin, SubscenePlugin};
use subscene_bevy_checks::{Level, run_until};

pub const SIDE: u32 = 768;
pub const BACKGROUND: [u8; 3] = [0, 0, 64];
/// Enough for assets to reach the GPU, and shaders to be loaded.
const SETTLING_FRAMES: u32 = 12;

pub struct Subject {
    pub name: &'static str,
    /// In the corpus.
    pub file: &'static str,
    /// A clip, and how many seconds into it.
    pub pose: Option<(&'static str, f32)>,
    /// Where the camera is, and what it looks at. `None` if the model has its own camera and lights.
    pub view: Option<([f32; 3], [f32; 3])>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Gltf,
    Baked,
    /// As on a GPU with no compressed formats.
    Unpacked,
    Running,
}

pub fn shoot(level: &Level, subject: &Subject, way: Way) -> RgbImage {
    let mut app = new_app(level);
    if way == Way::Unpacked {
        app.insert_resource(CompressedImageFormatSupport(CompressedImageFormats::NONE));
    }
    match way {
        Way::Gltf => load_gltf(&mut app, subject),
        Way::Baked | Way::Unpacked => {
            let root = app.world_mut().spawn(BakedScene::new("main")).id();
            run_until(&mut app, |world| matches!(world.get(root), Some(BakedSceneState::Ready)));
        }
        Way::Running => {
            let (world, schedule, _) = level.running();
            app.insert_resource(RunningWorld::new(world, schedule)).update();
        }
    }
    for (_, image) in app.world().resource::<Assets<Image>>().iter() {
        // `bake` does not compress one that is as small as a palette.
        let was_compressed = image.texture_descriptor.mip_level_count > 1 && image.width() * image.height() > 4096;
        assert!(
            !was_compressed || image.is_compressed() == (way != Way::Unpacked),
            "a texture is not as {way:?} should have it"
        );
    }
    if let Some((eye, target)) = subject.view {
        let world = app.world_mut();
        world.spawn((Camera3d::default(), Transform::from_translation(eye.into()).looking_at(target.into(), Vec3::Y)));
        let sun = DirectionalLight { illuminance: 4000.0, shadow_maps_enabled: true, ..default() };
        world.spawn((sun, Transform::default().looking_to(Vec3::new(-0.5, -1.0, -0.8), Vec3::Y)));
    }
    capture(&mut app)
}

fn new_app(level: &Level) -> App {
    let window = WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() };
    let render = RenderPlugin { synchronous_pipeline_compilation: true, ..default() };
    let mut plugins = DefaultPlugins.set(window).set(render).set(level.assets()).disable::<PipelinedRenderingPlugin>();
    plugins = plugins.disable::<bevy::winit::WinitPlugin>().disable::<bevy::log::LogPlugin>();
    let mut app = App::new();
    app.add_plugins((plugins, SubscenePlugin::from_assets("baked"), RunningWorldPlugin::default()));
    app.insert_resource(ClearColor(Color::srgb_u8(BACKGROUND[0], BACKGROUND[1], BACKGROUND[2])));
    app.insert_resource(GlobalAmbientLight { brightness: 200.0, ..default() });
    app.finish();
    app.cleanup();
    app
}

fn load_gltf(app: &mut App, subject: &Subject) {
    let server = app.world().resource::<AssetServer>().clone();
    let handle: Handle<Gltf> = server.load(format!("scenes/{}", subject.file.rsplit('/').next().unwrap()));
    run_until(app, |_| server.is_loaded_with_dependencies(&handle));
    let gltf = app.world().resource::<Assets<Gltf>>().get(&handle).unwrap();
    let clip = subject.pose.map(|(clip, time)| (gltf.named_animations[clip].clone(), time));
    let scene = WorldAssetRoot(gltf.scenes[0].clone());
    app.world_mut().spawn(scene);
    run_until(app, |world| world.query::<&Mesh3d>().iter(world).next().is_some());

    let Some((clip, time)) = clip else { return };
    // Bevy 0.20 does not morph a mesh that has not changed since it came into view. The plugin sees to that for its own.
    app.add_systems(Last, |morphed: Query<&mut GlobalTransform, With<MeshMorphWeights>>| {
        morphed.into_iter().for_each(|mut placed| placed.set_changed());
    });
    let (graph, node) = AnimationGraph::from_clip(clip);
    let world = app.world_mut();
    let graph = AnimationGraphHandle(world.resource_mut::<Assets<AnimationGraph>>().add(graph));
    let (entity, mut player) = world.query::<(Entity, &mut AnimationPlayer)>().single_mut(world).unwrap();
    player.play(node).set_speed(0.0).set_seek_time(time);
    world.entity_mut(entity).insert(graph);
}

fn capture(app: &mut App) -> RgbImage {
    let world = app.world_mut();
    let canvas = Image::new_target_texture(SIDE, SIDE, TextureFormat::Rgba8UnormSrgb, None);
    let canvas = world.resource_mut::<Assets<Image>>().add(canvas);
    for camera in world.query_filtered::<Entity, With<Camera3d>>().iter(world).collect::<Vec<_>>() {
        world.entity_mut(camera).insert((
            RenderTarget::from(canvas.clone()),
            Tonemapping::Linear,
            DebandDither::Disabled,
        ));
    }
    for _ in 0..SETTLING_FRAMES {
        app.update();
    }
    let (sender, receiver) = channel();
    let keep = move |shot: On<ScreenshotCaptured>| sender.send(shot.image.clone()).unwrap();
    app.world_mut().spawn(Screenshot::image(canvas)).observe(keep);
    let mut picture = None;
    run_until(app, |_| {
        picture = receiver.try_recv().ok();
        picture.is_some()
    });
    picture.unwrap().try_into_dynamic().unwrap().into_rgb8()
}
