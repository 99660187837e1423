//! A game and its tools, as written against release 0.2.0. It must compile and pass with every later release, unedited.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subscene_animation::{AnimationEvent, Deformed, Happening, Player};
use subscene_baking::{
    Authoring, BakeError, Baker, Compression, FileRef, Job, Packer, Plugin, Processor, Project, Target,
    TransformUsageFlags,
};
use subscene_physics::{Character, Motor, Physics, PhysicsJoint};
use subscene_render::{Look, TextureFormat, TextureSlot, View};
use subscene_runtime::prelude::*;
use subscene_runtime::scene::{Downloads, Layer, Save};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Blob)]
struct Item {
    title: String,
    damage: u32,
    upgrade: AssetRef<Item>,
    drops: PrefabId,
}

#[derive(Component, Clone, Copy)]
#[repr(C)]
struct Wields {
    item: AssetRef<Item>,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Health {
    current: f32,
    max: f32,
}

#[derive(Component, Clone, Copy)]
#[repr(C)]
struct Sign {
    text: ShortString<24>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Quest {
    step: u32,
    giver: Entity,
}

fn stored_scenes() -> Project {
    let scenes = Path::new(env!("CARGO_MANIFEST_DIR")).join("formats/2/scenes");
    Project::new(scenes).plugins(bake_cli::bundled_plugins())
}

fn play(world: &mut World, schedule: &mut Schedule, frames: u32) -> Outcome {
    for _ in 0..frames {
        schedule.update(world, Duration::from_millis(20))?;
    }
    Ok(())
}

#[test]
fn named_assets_and_collections_are_read() -> Outcome {
    let library = stored_scenes().to_library()?;
    let mut world = World::new();
    world.load(&library, "catalogue")?;
    let data = world.load(&library, "data")?;

    let axe = world.blobs().find_asset::<Item>("items/axe.ron")?;
    let upgrade = world.asset(axe)?.upgrade;
    assert_eq!((world.asset(upgrade)?.title, world.asset(upgrade)?.damage), ("Great axe", 12));
    let template = world.template(world.asset(axe)?.drops).ok_or("no template")?;
    let orc = world.instantiate(template)?;
    assert_eq!(world.get::<Wields>(orc)?.item, AssetRef::of("items/axe.ron"));

    let values = world.find(data, "Values").ok_or("no values")?;
    assert_eq!(world.get::<Sign>(values)?.text.as_str(), "Zwölf");
    Ok(())
}

#[test]
fn art_is_drawn_and_animated() -> Outcome {
    #[derive(Default)]
    struct Flaps(u32);

    fn listen(mut events: EventReader<AnimationEvent>, mut flaps: ResMut<Flaps>) {
        for event in events.read() {
            if matches!(event.what, Happening::Named(name) if name == "Flap") {
                flaps.0 += 1;
            }
        }
    }

    let mut world = World::new();
    let mut schedule = Schedule::new();
    subscene_animation::install(&mut world, &mut schedule)?;
    world.insert_resource(Flaps::default());
    schedule.add(Group::PRESENTATION, listen);
    let art = world.load(&stored_scenes().target(Target::Desktop).to_library()?, "art")?;
    let flag = world.find(art, "Flag").ok_or("no flag")?;
    Player::of(&mut world, flag)?.play("Bend")?.speed = 0.5;
    play(&mut world, &mut schedule, 50)?;
    assert_eq!(world.resource::<Flaps>()?.0, 1);
    let pose = world.read::<&Deformed>()?.single()?.pose(&world).ok_or("no pose")?;
    assert!((pose.weights[0] - 0.5).abs() < 0.03);

    let mut formats = Vec::new();
    for batch in subscene_render::draw_list(&world, &View::all_around(Vec3::ZERO))? {
        let Look::Gpu(drawable) = batch.look else { return Err("a plain mesh".into()) };
        for map in world.blob(drawable.material).ok_or("no material")?.textures.iter() {
            if map.slot == TextureSlot::Color {
                formats.push(world.blob(map.texture).ok_or("no texture")?.format);
            }
        }
    }
    assert_eq!(formats, [TextureFormat::Bc7]);
    Ok(())
}

#[test]
fn physics_is_steered_and_rolled_back() -> Outcome {
    let mut world = World::new();
    let mut schedule = Schedule::new();
    subscene_physics::install(&mut world, &mut schedule);
    let scene = world.load(&stored_scenes().to_library()?, "physics")?;
    let hero = world.find(scene, "Hero").ok_or("no hero")?;
    let wheel = world.find(scene, "Wheel").ok_or("no wheel")?;
    world.get_mut::<Character>(hero)?.walk = Vec3::X * 2.0;
    world.get_mut::<PhysicsJoint>(wheel)?.motor = Some(Motor::towards(0.5)).into();

    let start = world.snapshot()?;
    for _ in 0..2 {
        play(&mut world, &mut schedule, 100)?;
        assert!(world.get::<Character>(hero)?.is_grounded());
        assert!((world.get::<LocalTransform>(hero)?.position.x - 4.0).abs() < 0.2);
        let hinge = world.resource::<Physics>()?.joint_state(wheel).ok_or("no hinge")?;
        assert!((hinge.position - 0.5).abs() < 0.05);
        world.restore(&start)?;
    }
    Ok(())
}

#[test]
fn a_save_resumes_in_a_patched_pack() -> Outcome {
    let folder = tempfile::tempdir()?;
    let [scenes, baked, game, patch] = ["scenes", "baked", "game.pack", "patch.pack"].map(|name| folder.path().join(name));
    fs::create_dir(&scenes)?;
    let declarations = r#"Components({ "Health": (fields: { "current": F32, "max": F32 }) })"#;
    fs::write(scenes.join("game.components.ron"), declarations)?;
    let level = r#"Subscene(objects: [(name: "Chest", section: 1, components: [Health(current: 5, max: 5)])])"#;
    fs::write(scenes.join("cave.subscene.ron"), level)?;
    assert!(!Project::new(&scenes).build(&baked)?.has_errors());
    assert_eq!(Packer::new(&baked).compression(Compression::Lz4).write(&game)?.scenes, ["cave"]);

    let downloads = Downloads::new();
    let library = loop {
        match Library::from_layer(Layer::download(&downloads, "game.pack")) {
            Err(error) if error.is_pending() => {}
            opened => break opened?,
        }
        for name in downloads.take_wanted() {
            downloads.supply(&name, fs::read(folder.path().join(&name)));
        }
    };
    let mut world = World::new();
    world.save_resource::<Quest>("quest");
    let cave = world.load(&library, "cave")?;
    world.keep_state(cave)?;
    let chest = world.find(cave, "Chest").ok_or("no chest")?;
    world.get_mut::<Health>(chest)?.current = 1.0;
    world.insert_resource(Quest { step: 2, giver: chest });
    world.unload_section(cave, 1)?;
    let capture = world.save()?.with_header("The cave");
    assert!(capture.left_out().is_empty());
    let save = Save::from_bytes(&capture.to_bytes()?)?;

    let mut tree = subscene_syntax::Tree::parse(level.replace("max: 5", "max: 8"));
    for (field, value) in [("name", "\"Coffer\""), ("was", "\"Chest\"")] {
        let object = tree.root().field("objects").and_then(|objects| objects.items().next()).ok_or("no object")?;
        tree.apply(&object.set_field(field, value)?)?;
    }
    fs::write(scenes.join("cave.subscene.ron"), tree.text())?;
    assert!(!Project::new(&scenes).build(&baked)?.has_errors());
    Packer::new(&baked).since(&game).write(&patch)?;

    let resumed = world.resume(&save, &Library::open(&game)?.with(patch)?)?;
    assert!(resumed.losses.is_empty());
    let cave = resumed.scene("cave").ok_or("no cave")?;
    world.load_section(cave, 1)?;
    let coffer = world.find(cave, "Coffer").ok_or("no coffer")?;
    assert_eq!(*world.get::<Health>(coffer)?, Health { current: 1.0, max: 8.0 });
    assert_eq!((save.header(), world.resource::<Quest>()?.giver), (&b"The cave"[..], coffer));
    Ok(())
}

#[test]
fn a_processor_cooks_a_file() -> Outcome {
    #[derive(Blob)]
    struct Samples {
        bytes: Vec<u8>,
    }

    #[derive(Serialize)]
    struct Thin {
        keep_one_in: usize,
    }

    impl Processor for Thin {
        type Output = Samples;
        const NAME: &str = "game::thin";

        fn process(&self, job: &mut Job) -> Result<Samples, BakeError> {
            Ok(Samples { bytes: job.sources()[0].iter().step_by(self.keep_one_in).copied().collect() })
        }
    }

    #[derive(Authoring, Deserialize)]
    struct Sound {
        file: FileRef,
    }

    #[derive(Component, Clone, Copy)]
    #[repr(C)]
    struct Plays {
        samples: BlobRef<Samples>,
    }

    fn bake_sound(sound: &Sound, baker: &mut Baker) -> Result<(), BakeError> {
        let samples = baker.process(&Thin { keep_one_in: 2 }, &[sound.file.clone().into()])?.to_ref();
        let entity = baker.create_entity(TransformUsageFlags::NONE);
        baker.add(entity, Plays { samples })
    }

    let files = [("hall.subscene.ron", r#"Subscene(objects: [(components: [Sound(file: "bell.raw")])])"#), ("bell.raw", "abcdef")];
    let library = Project::in_memory(files).plugin(Plugin::new("sounds").baker(bake_sound)).to_library()?;
    let mut world = World::new();
    world.load(&library, "hall")?;
    let samples = world.read::<&Plays>()?.single()?.samples;
    assert_eq!(world.blob(samples).ok_or("no samples")?.bytes.iter().collect::<Vec<u8>>(), b"ace");
    Ok(())
}
