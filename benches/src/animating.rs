//! A thousand Knights each blend two clips, as far as skinning matrices: in `bevy_animation`, and in ours. Both use every core.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bevy_animation::prelude::*;
use bevy_animation::{AnimatedBy, AnimationTargetId, animated_field};
use bevy_app::{App, PostUpdate, TaskPoolPlugin};
use bevy_asset::{AssetPlugin, Assets};
use bevy_curve::{ConstantCurve, Interval, UnevenSampleAutoCurve};
use bevy_ecs::prelude::{ChildOf, Component, Entity, IntoScheduleConfigs, Name, Query, Res, Resource};
use bevy_transform::prelude::{GlobalTransform, Transform, TransformPlugin, TransformSystems};
use subscene_animation::{Player, SkinMatrix};
use subscene_baking::{Authoring, Baker, FileRef, Model, ModelClip, ModelProperty, Plugin};
use subscene_runtime::glam::{Mat4, Quat, Vec3};
use subscene_runtime::prelude as ours;

use crate::knight;
use crate::measure::{Bar, Bench, Row, Sample, interleaved, timed};

const KNIGHTS: usize = 1000;
const FRAME: Duration = Duration::from_micros(16_667);
const FRAMES_A_ROUND: u32 = 10;

/// For each Knight, two clips and how far into each it starts.
type Casting = Vec<[(usize, f32); 2]>;

fn duration_of(clip: &ModelClip) -> f32 {
    clip.curves.iter().map(|curve| curve.times[curve.times.len() - 1]).fold(0.0, f32::max)
}

fn casting(model: &Model, repertoire: &[usize]) -> Casting {
    let mut random = fastrand::Rng::with_seed(1);
    let mut all = Vec::new();
    for _ in 0..KNIGHTS {
        let first = random.usize(..repertoire.len());
        let second = (first + random.usize(1..repertoire.len())) % repertoire.len();
        all.push([first, second].map(|at| (repertoire[at], random.f32() * duration_of(&model.clips[repertoire[at]]))));
    }
    all
}

fn place_of(knight: usize) -> Vec3 {
    Vec3::new((knight % 32) as f32, 0.0, (knight / 32) as f32)
}

/// The Knight as bakers get it, which the peer is built from too.
fn model() -> Arc<Model> {
    #[derive(Authoring, serde::Deserialize)]
    struct Peek;
    static MODEL: OnceLock<Arc<Model>> = OnceLock::new();
    let peek =
        |_: &Peek, baker: &mut Baker| baker.model(&FileRef::new("Knight.glb")).map(|model| drop(MODEL.set(model)));
    knight::project("(components: [Peek])").plugin(Plugin::new("peek").baker(peek)).to_library().unwrap();
    MODEL.get().unwrap().clone()
}

struct Ours {
    world: ours::World,
    schedule: ours::Schedule,
    knights: Vec<ours::Entity>,
}

impl Ours {
    fn new(library: &ours::Library, model: &Model, casting: &Casting) -> Self {
        let mut world = ours::World::new();
        let mut schedule = ours::Schedule::new();
        subscene_animation::install(&mut world, &mut schedule).unwrap();
        let scene = world.load(library, "main").unwrap();
        let knights: Vec<_> = (0..KNIGHTS).map(|number| world.find(scene, &format!("K{number}")).unwrap()).collect();
        for (knight, clips) in knights.iter().zip(casting) {
            let mut player = Player::of(&mut world, *knight).unwrap();
            for (clip, time) in clips {
                player.set_weight(&model.clips[*clip].name, 0.5).unwrap().time = *time;
            }
        }
        Self { world, schedule, knights }
    }

    fn matrices(&self) -> Vec<Mat4> {
        let mut all = Vec::new();
        for knight in &self.knights {
            let placed = self.world.get::<ours::LocalToWorld>(*knight).unwrap().matrix;
            all.extend(
                self.world.get::<ours::Buffer<SkinMatrix>>(*knight).unwrap().iter().map(|skin| placed * skin.matrix),
            );
        }
        all
    }
}

/// Bevy's renderer does this for each of a Knight's six skinned meshes. Here it is done once, as ours is.
#[derive(Component)]
struct Skin {
    joints: Vec<Entity>,
    matrices: Vec<Mat4>,
}

#[derive(Resource)]
struct InverseBinds(Vec<Mat4>);

fn skin(mut skins: Query<&mut Skin>, places: Query<&GlobalTransform>, binds: Res<InverseBinds>) {
    skins.par_iter_mut().for_each(|mut skin| {
        let Skin { joints, matrices } = &mut *skin;
        for ((joint, matrix), bind) in joints.iter().zip(matrices).zip(&binds.0) {
            *matrix = places.get(*joint).unwrap().affine() * *bind;
        }
    });
}

fn target_of(node: usize) -> AnimationTargetId {
    AnimationTargetId::from_name(&Name::new(node.to_string()))
}

/// As Bevy's glTF loader makes it, except that a curve which never changes is a constant, which is quicker.
fn bevy_clip(source: &ModelClip) -> AnimationClip {
    let mut clip = AnimationClip::default();
    for curve in &source.curves {
        macro_rules! add {
            ($field:ident, $lanes:literal, $read:path) => {{
                let values: Vec<_> = curve.values.chunks($lanes).map($read).collect();
                let (target, field) = (target_of(curve.node), animated_field!(Transform::$field));
                if values.iter().all(|value| *value == values[0]) {
                    let constant = ConstantCurve::new(Interval::EVERYWHERE, values[0]);
                    clip.add_curve_to_target(target, AnimatableCurve::new(field, constant));
                } else {
                    let keys = UnevenSampleAutoCurve::new(curve.times.iter().copied().zip(values)).unwrap();
                    clip.add_curve_to_target(target, AnimatableCurve::new(field, keys));
                }
            }};
        }
        match curve.property {
            ModelProperty::Rotation => add!(rotation, 4, Quat::from_slice),
            ModelProperty::Position => add!(translation, 3, Vec3::from_slice),
            _ => add!(scale, 3, Vec3::from_slice),
        }
    }
    clip.set_duration(duration_of(source));
    clip
}

struct Peer {
    app: App,
    knights: Vec<Entity>,
}

impl Peer {
    fn new(model: &Model, casting: &Casting) -> Self {
        let mut app = App::new();
        // By default, Bevy keeps cores back for loading.
        let mut pools = TaskPoolPlugin::default();
        pools.task_pool_options.compute.min_threads = rayon::current_num_threads();
        app.add_plugins((pools, AssetPlugin::default(), TransformPlugin, AnimationPlugin));
        app.init_resource::<bevy_time::Time>();
        app.insert_resource(InverseBinds(model.skins[0].joints.iter().map(|(_, bind)| *bind).collect()));
        app.add_systems(PostUpdate, skin.after(TransformSystems::Propagate));
        app.finish();
        let world = app.world_mut();
        let clips: Vec<_> =
            model.clips.iter().map(|clip| world.resource_mut::<Assets<AnimationClip>>().add(bevy_clip(clip))).collect();
        // A graph of only the two clips, as Bevy visits every node of a graph for every joint.
        let mut graphs = std::collections::HashMap::new();
        let mut knights = Vec::new();
        for (number, cast) in casting.iter().enumerate() {
            let pair = cast.map(|(clip, _)| clip);
            let (graph, nodes) = graphs.entry(pair).or_insert_with(|| {
                let (graph, nodes) = AnimationGraph::from_clips(pair.map(|clip| clips[clip].clone()));
                (world.resource_mut::<Assets<AnimationGraph>>().add(graph), nodes)
            });
            let mut player = AnimationPlayer::default();
            for (node, (_, time)) in nodes.iter().zip(cast) {
                player.play(*node).repeat().set_weight(0.5).set_seek_time(*time);
            }
            let place = Transform::from_translation(place_of(number));
            let knight = world.spawn((place, player, AnimationGraphHandle(graph.clone()))).id();
            Self::add_nodes(world, knight, model);
            knights.push(knight);
        }
        // Graphs are prepared in the frame after they are added.
        app.update();
        app.update();
        Self { app, knights }
    }

    fn add_nodes(world: &mut bevy_ecs::world::World, knight: Entity, model: &Model) {
        let mut nodes = Vec::new();
        for node in &model.nodes {
            let (translation, rotation, scale) =
                (node.position.as_vec3(), node.rotation.as_quat(), node.scale.as_vec3());
            nodes.push(world.spawn(Transform { translation, rotation, scale }).id());
        }
        for (entity, node) in nodes.iter().zip(&model.nodes) {
            world.entity_mut(*entity).insert(ChildOf(node.parent.map_or(knight, |parent| nodes[parent])));
        }
        let mut joints = Vec::new();
        for (node, _) in &model.skins[0].joints {
            joints.push(world.entity_mut(nodes[*node]).insert((target_of(*node), AnimatedBy(knight))).id());
        }
        world.entity_mut(knight).insert(Skin { matrices: vec![Mat4::ZERO; joints.len()], joints });
    }

    fn matrices(&self) -> Vec<Mat4> {
        self.knights.iter().flat_map(|knight| self.app.world().get::<Skin>(*knight).unwrap().matrices.clone()).collect()
    }
}

fn frames(mut frame: impl FnMut()) -> Sample {
    let (ms, ()) = timed(|| {
        for _ in 0..FRAMES_A_ROUND {
            frame();
        }
    });
    Sample { ms: ms / f64::from(FRAMES_A_ROUND), ..Sample::default() }
}

fn case(library: &ours::Library, model: &Model, repertoire: &[usize]) -> Row {
    let casting = casting(model, repertoire);
    let mut us = Ours::new(library, model, &casting);
    let mut peer = Peer::new(model, &casting);
    let mut run_ours = || frames(|| us.schedule.update(&mut us.world, FRAME).unwrap());
    let mut run_peer = || {
        frames(|| {
            peer.app.world_mut().resource_mut::<bevy_time::Time>().advance_by(FRAME);
            peer.app.update();
        })
    };
    let [us_sample, peer_sample] = interleaved(21, [&mut run_ours, &mut run_peer]);

    // Where each side has put each joint. Compression, and rounding in the two clocks, leave a little between them.
    let binds = model.skins[0].joints.iter().map(|(_, bind)| bind.inverse().w_axis).cycle();
    let pairs = us.matrices().into_iter().zip(peer.matrices()).zip(binds);
    let distances: Vec<_> = pairs.map(|((one, other), joint)| (one * joint).distance(other * joint)).collect();
    let furthest = distances.iter().copied().fold(0.0, f32::max);
    assert!(distances.len() == 41 * KNIGHTS && furthest < 0.002, "the sides disagree by {furthest}");
    let figures = [("us_ms", us_sample.ms), ("bevy_ms", peer_sample.ms), ("apart_mm", 1000.0 * f64::from(furthest))];
    Row::new(peer_sample.ms / us_sample.ms, Bar::AtLeast(5.0), &figures)
}

pub fn animate(_: &Bench) -> Row {
    let model = model();
    let object = |number| {
        format!(
            r#"(name: "K{number}", position: {:?}, prefab: "Knight.glb", components: [Animator]),"#,
            place_of(number).to_array()
        )
    };
    let library = knight::project(&(0..KNIGHTS).map(object).collect::<String>()).to_library().unwrap();
    let named = |name| model.clips.iter().position(|clip| clip.name == name).unwrap();
    let all_that_move: Vec<_> = (0..model.clips.len()).filter(|clip| duration_of(&model.clips[*clip]) > 0.0).collect();
    Row::worst([
        ("walk_run", case(&library, &model, &[named("Walking_A"), named("Running_A")])),
        ("any_two", case(&library, &model, &all_that_move)),
    ])
}
