//! Sources and output of each released format, which every later release must open. `tests/formats/N` is never edited.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use subscene_animation::{Animator, Deformed, FollowsJoint, Playback, Player, RootMotion};
use subscene_baking::{Authoring, BakeError, Baker, Plugin, Project, TransformUsageFlags};
use subscene_physics::{
    Character, ColliderHeights, Kinematic, PhysicsBody, PhysicsCollider, PhysicsJoint, PhysicsMass, PhysicsVelocity,
};
use subscene_render::{
    BaseColor, Camera, Deformable, DisableRendering, Drawable, EmissiveColor, Environment, Light, LodRange,
    OuterLodRange, RenderBounds, RenderFilter, TextureFormat,
};
use subscene_runtime::prelude::*;
use subscene_runtime::scene::{LoadError, Save};
use subscene_runtime::schema::image::{FORMAT_VERSION, MANIFEST_FILE};

use crate::support::*;

/// What only a plugin's blob can hold.
#[derive(Blob)]
pub enum Dish {
    Plain,
    Mixed { amounts: BTreeMap<String, u16>, side: Option<Box<Dish>>, after: BlobRef<String> },
}

components! { Cook { dish: BlobRef<Dish> } }

#[derive(Authoring, Deserialize)]
struct Recipe {
    name: String,
}

fn bake_recipe(recipe: &Recipe, baker: &mut Baker) -> Result<(), BakeError> {
    let (entity, after) = (baker.create_entity(TransformUsageFlags::NONE), baker.blob(&recipe.name)?);
    let dish = baker.blob(&Dish::Mixed {
        amounts: [("salt".into(), 2), ("leek".into(), 9)].into(),
        side: Some(Dish::Plain.into()),
        after,
    })?;
    baker.add(entity, Cook { dish })
}

fn stored(version: u32) -> PathBuf {
    repository().join(format!("tests/formats/{version}"))
}

/// A version has no folder until it is released.
fn versions() -> impl Iterator<Item = PathBuf> {
    (1..=FORMAT_VERSION).map(stored).filter(|folder| folder.exists())
}

fn sources(version: &Path) -> Project {
    Project::new(version.join("scenes"))
        .plugins(bake_cli::bundled_plugins())
        .plugin(Plugin::new("recipes").baker(bake_recipe))
}

/// Every value of every scene, a line each. A blob within a blob shows as its hash.
fn contents(library: &Library) -> String {
    let scene = |name: &str| {
        let loaded = Loaded::new(library, name);
        let entity = |(path, components): (String, Vec<String>)| {
            let section = loaded.world.section_of(loaded.at(&path)).unwrap();
            format!("{name}: {path}, in section {section}\n    {}\n", components.join("\n    "))
        };
        loaded.state().into_iter().map(entity).collect::<String>()
    };
    library.scenes().map(scene).collect()
}

#[test]
fn stored_output_opens_whole() {
    for version in versions() {
        let library = Library::open(version.join("baked")).unwrap();
        assert!(library.verify().is_empty());
        assert_eq!(contents(&library), std::fs::read_to_string(version.join("contents.txt")).unwrap());
    }
}

#[test]
fn stored_sources_bake_to_the_same_values() {
    for version in versions() {
        assert_eq!(diagnostics(&sources(&version)), "");
        let stored = std::fs::read_to_string(version.join("contents.txt")).unwrap();
        let today = contents(&sources(&version).to_library().unwrap());
        // Release 0.1 left additional entities behind. Their owners now have a group for them.
        let is_new_group =
            |line: &&str| line.contains("LinkedEntityGroup") && line.contains("+1") && !stored.contains(line);
        // It also gave no entity to a collider below a body. Those now have one, and the body lists them.
        let mut is_new_part = false;
        let mut kept = Vec::new();
        for line in today.lines() {
            if !line.starts_with(' ') {
                is_new_part = line.starts_with("plugins: Body/") && !stored.contains(line);
            }
            let is_new_list = line.starts_with("    ChildCollider[") && !stored.contains(line);
            kept.extend((!is_new_part && !is_new_list && !is_new_group(&line)).then_some(line));
        }
        assert_eq!(kept, stored.lines().collect::<Vec<_>>());
    }
}

#[test]
fn format_1_fits_todays_rust_types() {
    let library = Library::open(stored(1).join("baked")).unwrap().strict();
    let [core, plugins] = ["core", "plugins"].map(|name| Loaded::new(&library, name));
    let Some(DishView::Mixed { amounts, after, .. }) = core.world.blob(core.get::<Cook>("Values+1").dish) else {
        panic!("no dish")
    };
    assert_eq!((amounts.len(), core.world.blob(after), core.get::<Health>("Cart").max), (2, Some("Stew"), 5.0));
    assert_eq!(core.world.template(PrefabId::of("parts/cart.prefab.ron")), Some(core.at("parts/cart.prefab.ron")));

    assert_eq!(plugins.world.read::<(&Camera, &Light, &DisableRendering)>().unwrap().count(), 1);
    assert_eq!(
        plugins.world.read::<(&RenderBounds, &RenderFilter, &LodRange, &BaseColor, &EmissiveColor)>().unwrap().count(),
        2
    );
    let texture = plugins.world.blob(plugins.material("Tree/Card").color_texture).unwrap();
    assert_eq!(
        (plugins.mesh("Tree/Card").indices.len(), texture.rgba8()),
        (6, Some(&[1, 2, 3, 255, 4, 5, 6, 255][..]))
    );
    let (collider, ..) = plugins
        .world
        .read::<(&PhysicsCollider, &PhysicsBody, &PhysicsMass, &PhysicsVelocity, &Kinematic)>()
        .unwrap()
        .single()
        .unwrap();
    assert_eq!(
        plugins
            .world
            .blob(collider.shape)
            .unwrap()
            .parts
            .iter()
            .filter_map(|part| plugins.world.blob(part.geometry))
            .count(),
        6
    );
}

#[test]
fn format_2_fits_todays_rust_types() {
    let library = Library::open(stored(2).join("baked")).unwrap().strict();
    let art = Loaded::new(&library, "art");
    let world = &art.world;
    let wall = art.get::<Drawable>("Wall");
    assert_eq!(world.blob(wall.mesh).unwrap().bounds.max.x, 0.5);
    let maps = world.blob(wall.material).unwrap().textures;
    let formats: Vec<_> = maps.iter().map(|map| world.blob(map.texture).unwrap().format).collect();
    assert_eq!(formats, [TextureFormat::Bc7, TextureFormat::Bc5]);
    let atmosphere = world.blob(art.get::<Environment>("Air").atmosphere).unwrap();
    assert_eq!(atmosphere.fog.unwrap().end, 400.0);
    assert_eq!(art.get::<Buffer<OuterLodRange>>("Grove/Near/Fine")[0].until, 90.0);

    let (deformed, deformable) = world.read::<(&Deformed, &Deformable)>().unwrap().single().unwrap();
    assert_eq!(deformed.animator, art.at("Flag"));
    assert_eq!(world.blob(deformable.deformation).unwrap().targets.len(), 1);
    assert!(world.blob(art.get::<Animator>("Flag").rig).is_some());
    assert!(art.get::<RootMotion>("Flag").is_applied);
    assert_eq!(art.get::<FollowsJoint>("Flag/Hips/Tip").animator, art.at("Flag"));

    let physics = Loaded::new(&library, "physics");
    let heights = physics.world.blob(physics.get::<ColliderHeights>("Ground").heights).unwrap();
    assert_eq!(heights.size, Vec3::new(60.0, 1.0, 60.0));
    assert_eq!(physics.get::<Character>("Hero").height, 1.8);
    assert_eq!(physics.world.read::<&PhysicsJoint>().unwrap().count(), 6);
}

/// A world that can play format 2's scenes.
fn playable() -> (World, Schedule) {
    let mut world = World::new();
    let mut schedule = Schedule::new();
    subscene_physics::install(&mut world, &mut schedule);
    subscene_animation::install(&mut world, &mut schedule).unwrap();
    (world, schedule)
}

fn play_half_a_second(world: &mut World, schedule: &mut Schedule) {
    for _ in 0..25 {
        schedule.update(world, Duration::from_millis(20)).unwrap();
    }
}

/// `save-1` has the runtime's own part of a save. This one was made by `save_the_plugins_state`.
#[test]
fn a_stored_save_of_the_plugins_state_goes_on() {
    let rebaked = sources(&stored(2)).to_library().unwrap();
    for library in [Library::open(stored(2).join("baked")).unwrap(), rebaked] {
        let (mut world, mut schedule) = playable();
        let resumed = world.resume(&Save::read(stored(2).join("game.save")).unwrap(), &library).unwrap();
        assert_eq!(resumed.losses, []);
        play_half_a_second(&mut world, &mut schedule);

        // Each has now gone on for a second in all.
        let at = |scene, path| world.find(resumed.scene(scene).unwrap(), path).unwrap();
        let position = |path| world.get::<LocalTransform>(at("physics", path)).unwrap().position;
        assert_near(position("Crate"), [9.0, 20.0 - 9.81 / 2.0, 0.0], 0.3);
        assert_near(position("Hero"), [2.0, 0.0, 9.0], 0.1);
        let playback = world.get::<Buffer<Playback>>(at("art", "Flag")).unwrap()[0];
        assert!((playback.time - 0.5).abs() < 0.01, "{playback:?}");
        assert_eq!(world.read::<&Health>().unwrap().iter().filter(|health| health.current == 7.0).count(), 1);
    }
}

fn save_the_plugins_state(version: &Path) {
    let library = Library::open(version.join("baked")).unwrap();
    let (mut world, mut schedule) = playable();
    let [art, physics, _] = ["art", "physics", "catalogue"].map(|name| world.load(&library, name).unwrap());
    let flag = world.find(art, "Flag").unwrap();
    Player::of(&mut world, flag).unwrap().play("Bend").unwrap().speed = 0.5;
    let hero = world.find(physics, "Hero").unwrap();
    world.get_mut::<Character>(hero).unwrap().walk = Vec3::X * 2.0;
    let orc = world.instantiate(world.template(PrefabId::of("parts/orc.prefab.ron")).unwrap()).unwrap();
    world.get_mut::<Health>(orc).unwrap().current = 7.0;
    play_half_a_second(&mut world, &mut schedule);
    world.save().unwrap().write(version.join("game.save")).unwrap();
}

#[test]
fn output_of_a_newer_version_says_so() {
    for newer in [MANIFEST_FILE, "images/"] {
        let files = shipped(&stored(1).join("baked"));
        let read = move |name: &str| {
            let mut bytes = files[name].clone();
            if name.starts_with(newer) {
                bytes[8..12].copy_from_slice(&(FORMAT_VERSION + 1).to_le_bytes());
            }
            Ok(bytes)
        };
        let error = Library::from_storage(read).and_then(|library| World::new().load(&library, "core")).unwrap_err();
        assert!(matches!(error, LoadError::TooNew { .. }));
        assert_contains(error, "was baked by a newer Subscene");
    }
}

#[test]
#[ignore = "run it once, for a new format version whose `scenes` are written"]
fn freeze_the_current_version() {
    let version = versions().last().unwrap();
    std::fs::create_dir(version.join("baked")).expect("a frozen version is never written again");
    for (name, bytes) in clean_bake(&sources(&version)) {
        let path = version.join("baked").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(&path, bytes)).unwrap();
    }
    std::fs::write(version.join("contents.txt"), contents(&Library::open(version.join("baked")).unwrap())).unwrap();
    save_the_plugins_state(&version);
}
