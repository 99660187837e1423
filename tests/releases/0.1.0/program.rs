//! A game and its baker, as written against release 0.1.0. It must compile and pass with every later release, unedited.

use std::error::Error;
use std::fs;
use std::time::Duration;

use serde::Deserialize;
use subscene_baking::{
    Authoring, BakeError, Baker, Findings, Generator, Importer, Level, NewObject, ObjectRef, Phase, Plugin, PrefabRef,
    Project, SceneStatus, TransformUsageFlags,
};
use subscene_physics::{HitFilter, Physics, PhysicsVelocity};
use subscene_render::{Alpha, Camera, Light, LightKind, LodRange, Material, MaterialMeshInfo, Topology, View};
use subscene_runtime::prelude::*;
use subscene_runtime::scene::LoadError;
use subscene_runtime::transform::Hierarchy;

type Outcome = Result<(), Box<dyn Error>>;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
struct Life {
    current: f32,
    max: f32,
}

#[derive(Component, Clone, Copy)]
#[component(enableable)]
struct Poisoned;

#[derive(Component, Clone, Copy)]
#[component(buffer = 2)]
#[repr(C)]
struct Stop {
    point: Vec3,
}

#[derive(Component, Clone, Copy, PartialEq)]
#[component(shared)]
#[repr(C)]
struct Side {
    id: u8,
}

#[derive(Component, Clone)]
#[component(managed)]
struct Friends(Vec<Entity>);

#[derive(Blob, Deserialize)]
struct Stats {
    title: String,
    costs: Vec<f32>,
}

#[derive(Component, Clone, Copy)]
#[repr(C)]
struct Barracks {
    stats: BlobRef<Stats>,
    recruit: Entity,
    rally: Entity,
}

#[derive(Authoring, Deserialize)]
#[authoring(name = "Barracks")]
struct BarracksAuthoring {
    stats: Stats,
    recruit: PrefabRef,
    rally: ObjectRef,
}

fn bake_barracks(barracks: &BarracksAuthoring, baker: &mut Baker) -> Result<(), BakeError> {
    if barracks.stats.costs.is_empty() {
        return Err(BakeError::new("a barracks needs a cost").at("stats.costs").help("add one"));
    }
    let entity = baker.entity(TransformUsageFlags::RENDERABLE);
    let stats = baker.blob(&barracks.stats)?;
    let recruit = baker.prefab(&barracks.recruit);
    let rally = baker.entity_of(barracks.rally, TransformUsageFlags::RENDERABLE);
    baker.add(entity, Barracks { stats, recruit, rally })
}

#[derive(Authoring, Deserialize)]
struct Row {
    prefab: PrefabRef,
    count: u32,
}

fn row(row: &Row, generator: &mut Generator) -> Result<(), BakeError> {
    generator.reserve(row.count.into())?;
    for at in 0..row.count {
        generator.add(NewObject::named(&at.to_string()).prefab(&row.prefab).position(Vec3::X * at as f32))?;
    }
    Ok(())
}

fn markers(importer: &mut Importer) -> Result<NewObject, BakeError> {
    let mut root = NewObject::default();
    for name in std::str::from_utf8(importer.bytes())?.lines() {
        root = root.child(NewObject::named(name).usage(TransformUsageFlags::RENDERABLE));
    }
    Ok(root)
}

fn check_ground(all: Query<(Entity, &LocalToWorld), With<Barracks>>, mut findings: ResMut<Findings>) {
    for (entity, placed) in &all {
        if placed.position().y < 0.0 {
            findings.warn(entity, "this is under the ground");
        }
    }
}

fn plugins() -> Vec<Plugin> {
    let own = Plugin::new("game")
        .baker(bake_barracks)
        .generator(row)
        .importer(&["markers"], markers)
        .component::<Buffer<Stop>>(TransformUsageFlags::NONE)
        .system(Phase::MAIN, check_ground);
    bake_cli::bundled_plugins().into_iter().chain([own]).collect()
}

const DECLARATIONS: &str = r#"Components({
    "Life": (usage: [Dynamic], fields: { "current": F32, "max": F32 }, defaults: (current: 10, max: 10)),
    "Poisoned": (enableable: true),
    "Side": (kind: Shared, fields: { "id": U8 }),
})"#;

const SOLDIER: &str = r#"Prefab(components: [Life, Poisoned, Side(id: 1)], disabled: ["Poisoned"], children: [
    (name: "Hat", position: (0, 2, 0), usage: [Renderable]),
])"#;

const FORT: &str = r#"Subscene(objects: [
    (name: "Barracks", components: [
        Barracks(stats: (title: "North", costs: [5, 8]), recruit: "soldier.prefab.ron", rally: Object("Flags/West")),
    ]),
    (name: "Flags", prefab: "flags.markers", position: (0, 0, 7)),
    (name: "Guards", components: [Row(prefab: "soldier.prefab.ron", count: 3)], overrides: {
        "2": (components: [Life(max: 40), Stop([(point: (1, 0, 0)), (point: (2, 0, 0)), (point: (3, 0, 0))])]),
    }),
    (name: "Cellar", section: 1, position: (500, 0, 0), usage: [Renderable]),
])"#;

fn fort_files(fort: &str) -> [(&str, &str); 4] {
    [
        ("game.components.ron", DECLARATIONS),
        ("soldier.prefab.ron", SOLDIER),
        ("flags.markers", "East\nWest"),
        ("fort.subscene.ron", fort),
    ]
}

fn in_memory(fort: &str) -> Project {
    Project::in_memory(fort_files(fort)).plugins(plugins())
}

struct Died(Entity);

fn poison(time: Res<Time>, victims: Query<&mut Life, With<Poisoned>>) {
    for life in victims {
        life.current -= 100.0 * time.delta_seconds();
    }
}

fn bury(mortals: Query<(Entity, &Life), Changed<Life>>, mut commands: Commands, mut deaths: EventWriter<Died>) {
    for (entity, life) in &mortals {
        if life.current <= 0.0 {
            commands.destroy(entity);
            deaths.send(Died(entity));
        }
    }
}

fn mourn(mut deaths: EventReader<Died>, mut mourned: ResMut<Vec<Entity>>) {
    mourned.extend(deaths.read().map(|death| death.0));
}

#[test]
fn a_baked_fort_is_played() -> Outcome {
    let library = in_memory(FORT).to_library()?;
    let mut world = World::new();
    let fort = world.load(&library, "fort")?;
    assert_eq!(world.resource::<Hierarchy>()?.cyclic().count(), 0);

    let barracks = *world.read::<&Barracks>()?.single()?;
    let stats = world.blob(barracks.stats).ok_or("no stats")?;
    assert_eq!((stats.title, stats.costs.as_slice()), ("North", &[5.0, 8.0][..]));
    assert_eq!(world.path_of(barracks.rally).as_deref(), Some("Flags/West"));
    assert_eq!(world.template(PrefabId::of("soldier.prefab.ron")), Some(barracks.recruit));

    let captain = world.find(fort, "Guards/2").ok_or("no captain")?;
    assert_eq!(*world.get::<Life>(captain)?, Life { current: 10.0, max: 40.0 });
    assert_eq!(world.get::<Buffer<Stop>>(captain)?[2].point.x, 3.0);
    assert_eq!(world.read::<&Life>()?.with_shared(Side { id: 1 })?.count(), 3);

    let recruit = world.instantiate(barracks.recruit)?;
    let hat = world.find_below(recruit, "Hat").ok_or("no hat")?;
    assert_eq!(world.get::<LinkedEntityGroup>(recruit)?.len(), 2);
    world.set(recruit, LocalTransform::at(Vec3::X * 9.0))?;

    let mut schedule = Schedule::new();
    schedule.add(Group::SIMULATION, bury.after(poison)).add(Group::SIMULATION, poison).add(Group::PRESENTATION, mourn);
    world.insert_resource(Vec::<Entity>::new());
    schedule.update(&mut world, Duration::from_millis(200))?;
    assert_eq!(world.get::<LocalToWorld>(hat)?.position(), Vec3::new(9.0, 2.0, 0.0));

    world.set_active(recruit, false)?;
    assert!(world.has::<Disabled>(hat));
    world.set_active(recruit, true)?;
    world.set_enabled::<Poisoned>(recruit, true)?;
    schedule.update(&mut world, Duration::from_millis(200))?;
    assert_eq!(world.resource::<Vec<Entity>>()?, &[recruit]);
    assert!(!world.is_alive(hat));
    assert_eq!(world.get::<Life>(recruit).err(), Some(subscene_runtime::Error::NotAlive(recruit)));
    Ok(())
}

#[test]
fn placeholders_resolve_inside_values() -> Outcome {
    let mut world = World::new();
    let mut commands = CommandBuffer::new();
    let friend = commands.spawn(Life::default());
    commands.spawn(Friends(vec![friend]));
    commands.play(&mut world)?;
    assert!(world.has::<Life>(world.read::<&Friends>()?.single()?.0[0]));
    Ok(())
}

#[test]
fn a_folder_is_built_streamed_and_edited() -> Outcome {
    let folder = tempfile::tempdir()?;
    let scenes = folder.path().join("scenes");
    let out = folder.path().join("baked");
    fs::create_dir(&scenes)?;
    for (name, text) in fort_files(FORT) {
        fs::write(scenes.join(name), text)?;
    }
    let project = Project::new(&scenes).plugins(plugins());
    assert_eq!(project.build(&out)?.count(SceneStatus::Baked), 1);
    assert_eq!(project.build(&out)?.count(SceneStatus::Fresh), 1);

    let mut library = Library::open(&out)?.strict();
    assert_eq!(library.sections("fort")?.map(|section| section.number).collect::<Vec<_>>(), [0, 1]);
    let mut world = World::new();
    assert!(matches!(world.load(&library, "port"), Err(LoadError::UnknownScene { .. })));
    let fort = world.open_scene(&library, "fort", None)?;
    world.stream_around(fort, &[Vec3::ZERO], 100.0, 150.0)?;
    while matches!(world.scene_state(fort), LoadState::Loading) {
        world.stream(Duration::from_millis(1));
    }
    assert!(world.find(fort, "Cellar").is_none());
    world.load_section(fort, 1)?;
    assert_eq!(world.section_of(world.find(fort, "Cellar").ok_or("no cellar")?), Some(1));

    let captain = world.find(fort, "Guards/2").ok_or("no captain")?;
    world.get_mut::<Life>(captain)?.current = 3.0;
    fs::write(scenes.join("fort.subscene.ron"), FORT.replace("max: 40", "max: 55"))?;
    assert!(!project.session(&out).build()?.has_errors());
    let changes = world.live_link(&mut library)?;
    assert_eq!(changes.edited[0].after::<Life>().map(|life| life.max), Some(55.0));
    assert_eq!(*world.get::<Life>(captain)?, Life { current: 3.0, max: 55.0 });

    world.unload(fort)?;
    assert!(world.is_empty());
    Ok(())
}

#[test]
fn faults_are_reported_at_their_places() -> Outcome {
    let report = in_memory(&FORT.replace("[5, 8]", "[]")).check()?;
    let error = &report.diagnostics[0];
    assert_eq!((error.level, error.message.as_str()), (Level::Error, "a barracks needs a cost"));
    assert_eq!((error.place.file.as_str(), error.place.line, error.place.column), ("fort.subscene.ron", 3, 49));
    assert_eq!(error.help.as_deref(), Some("add one"));

    let report = in_memory(&FORT.replace(r#""Barracks", "#, r#""Barracks", position: (0, -1, 0), "#)).check()?;
    assert!(!report.has_errors());
    assert_eq!(report.diagnostics[0].level, Level::Warning);
    Ok(())
}

#[test]
fn a_scene_is_drawn_and_simulated() -> Outcome {
    let yard = r#"Subscene(objects: [
        (position: (0, 1, 9), components: [Camera, Light(kind: Point)]),
        (name: "Ground", position: (0, -0.5, 0), scale: (20, 1, 20), components: [Collider]),
        (name: "Ball", position: (0, 3, 0), components: [RigidBody, Collider(shape: Sphere()), LodGroup(distances: [50])], children: [
            (name: "Skin", components: [MeshRenderer(mesh: Sphere, material: (color: (1, 0, 0, 1)))]),
        ]),
    ])"#;
    let library = Project::in_memory([("yard.subscene.ron", yard)]).plugins(plugins()).to_library()?;
    let mut world = World::new();
    let yard = world.load(&library, "yard")?;
    let ball = world.find(yard, "Ball").ok_or("no ball")?;
    let skin = world.find(yard, "Ball/Skin").ok_or("no skin")?;

    let mut schedule = Schedule::new();
    subscene_physics::install(&mut world, &mut schedule);
    schedule.add(Group::PRESENTATION, subscene_render::update_bounds);
    for _ in 0..30 {
        schedule.update(&mut world, Duration::from_millis(100))?;
    }
    assert!((world.get::<LocalToWorld>(skin)?.position().y - 0.5).abs() < 0.05);
    assert!(world.get::<PhysicsVelocity>(ball)?.linear.length() < 0.1);
    let hit = world.resource::<Physics>()?.cast_ray(Vec3::Y * 9.0, Vec3::NEG_Y, 100.0, HitFilter::default());
    assert_eq!(hit.map(|hit| hit.entity), Some(ball));

    let (camera, light, placed) = world.read::<(&Camera, &Light, &LocalToWorld)>()?.single()?;
    assert_eq!(light.kind, LightKind::Point);
    assert_eq!(*world.get::<LodRange>(skin)?, LodRange { from: 0.0, until: 50.0, origin: Vec3::ZERO });
    let batches = subscene_render::cull(&world, &View::of(camera, placed, 1.5))?;
    assert_eq!((batches.len(), batches[0].instances[0].entity), (1, skin));
    let mesh = world.blob(batches[0].mesh).ok_or("no mesh")?;
    assert_eq!((mesh.topology, mesh.stride), (Topology::Triangles, 32));

    let red = world.add_blob(&Material { color: Vec4::new(1.0, 0.0, 0.0, 1.0), alpha: Alpha::Opaque, ..Material::default() })?;
    assert_eq!(world.get::<MaterialMeshInfo>(skin)?.material, red);
    Ok(())
}
