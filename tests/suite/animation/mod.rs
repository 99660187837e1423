//! Skins, morph targets and clips: baked, played, and put through what a world can do.

mod authoring;
mod bad_models;
mod baking_edges;
mod compression;
mod corpus;
pub mod models;
mod patches;
mod playing;
mod playing_edges;
mod skinning;
mod worlds;

use std::time::Duration;

use subscene_animation::{AnimationEvent, Deformed, Happening, Player};
use subscene_baking::Project;
use subscene_render::{Deformable, Look, MeshData, View};
use subscene_runtime::WorldBounds;
use subscene_runtime::prelude::*;

use crate::gltf::with_files;
use crate::support::*;
use models::Model;

/// A scene of these objects, with the model as `m.glb`.
fn with_model(model: &Model, objects: &str) -> Project {
    with_files(objects, [("m.glb", model.to_glb())])
}

/// The model placed as `M`, with an `Animator` of these fields.
fn animated(model: &Model, fields: &str) -> Project {
    with_model(model, &format!(r#"(name: "M", prefab: "m.glb", components: [Animator({fields})])"#))
}

/// Each mesh that is drawn, posed and in the world. It checks that each is within its bounds.
fn meshes(world: &World) -> Vec<MeshData> {
    let mut all = Vec::new();
    for batch in subscene_render::draw_list(world, &View::all_around(Vec3::ZERO)).unwrap() {
        let unposed = match batch.look {
            Look::Gpu(drawable) => world.blob(drawable.mesh).unwrap().unpack().unwrap(),
            Look::Plain(plain) => MeshData::from_plain(&world.blob(plain.mesh).unwrap()).unwrap(),
        };
        for instance in &batch.instances {
            let mut mesh = unposed.clone();
            if let Ok(deformable) = world.get::<Deformable>(instance.entity) {
                let pose = world.get::<Deformed>(instance.entity).unwrap().pose(world).unwrap();
                world.blob(deformable.deformation).unwrap().apply(&mut mesh, pose.matrices, pose.weights);
            }
            let bounds = world.get::<WorldBounds>(instance.entity).unwrap().aabb;
            for position in &mut mesh.positions {
                *position = instance.matrix.transform_point3(*position);
                assert!(
                    bounds.distance(*position) < 1e-4 * (1.0 + bounds.half_size().length()),
                    "{position} is outside {bounds:?}"
                );
            }
            all.push(mesh);
        }
    }
    all
}

fn install(world: &mut World) -> Schedule {
    let mut schedule = Schedule::new();
    subscene_animation::install(world, &mut schedule).unwrap();
    schedule.add(Group::PRESENTATION, (subscene_render::refit_bounds, subscene_render::update_bounds));
    world.resource_or_default::<Time>().set_max_delta(Duration::from_secs(1000));
    schedule
}

#[derive(Default)]
struct Heard(Vec<AnimationEvent>);

fn listen(mut events: EventReader<AnimationEvent>, mut heard: ResMut<Heard>) {
    heard.0.extend(events.read());
}

/// A loaded scene whose animators play.
struct Stage {
    game: Loaded,
    schedule: Schedule,
}

impl Stage {
    /// It must bake with no warning.
    #[track_caller]
    fn new(project: &Project) -> Self {
        assert_eq!(diagnostics(project), "");
        Self::of(Loaded::from(project))
    }

    fn of(mut game: Loaded) -> Self {
        let mut schedule = install(&mut game.world);
        game.world.insert_resource(Heard::default());
        schedule.add(Group::PRESENTATION, listen);
        let mut stage = Self { game, schedule };
        stage.step(0.0);
        stage
    }

    fn step(&mut self, seconds: f32) -> &mut Self {
        self.schedule.update(&mut self.game.world, Duration::from_secs_f32(seconds)).unwrap();
        self
    }

    fn player(&mut self) -> Player<'_> {
        let animator = self.game.at("M");
        Player::of(&mut self.game.world, animator).unwrap()
    }

    /// Plays a clip, and stops it at a time.
    fn show(&mut self, clip: &str, time: f32) -> &mut Self {
        let mut player = self.player();
        let playback = player.play(clip).unwrap();
        playback.looping = false;
        playback.time = time;
        self.step(0.0)
    }

    fn position(&self, path: &str) -> Vec3 {
        self.game.get::<LocalToWorld>(path).position()
    }

    /// The corners of all that is drawn, triangle by triangle.
    fn corners(&self) -> Vec<Vec3> {
        let corners_of =
            |mesh: MeshData| Vec::from_iter(mesh.indices.iter().map(|index| mesh.positions[*index as usize]));
        meshes(&self.game.world).into_iter().flat_map(corners_of).collect()
    }

    /// What has happened since this was last called, with spaces between.
    fn heard(&mut self) -> String {
        let events = std::mem::take(&mut self.game.world.resource_mut::<Heard>().unwrap().0);
        let spell = |event: &AnimationEvent| match event.what {
            Happening::Named(name) => name.to_string(),
            other => format!("{other:?}"),
        };
        Vec::from_iter(events.iter().map(spell)).join(" ")
    }

    /// The same points, in any order.
    #[track_caller]
    fn assert_corners(&self, expected: &[[f32; 3]]) {
        let mut corners = self.corners();
        let shown = format!("{corners:?}");
        for point in expected {
            let found = corners.iter().position(|corner| corner.abs_diff_eq((*point).into(), 1e-3));
            corners.swap_remove(found.unwrap_or_else(|| panic!("{point:?} is not among {shown}")));
        }
        assert!(corners.is_empty(), "{shown} has more than {expected:?}");
    }
}
