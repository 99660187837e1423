//! Real models into Bevy, until their assets and entities exist: through the plugin, and through Bevy's glTF loader.
//!
//! Neither side has a renderer, and both have all of Bevy's threads. Bevy's materials are left as `GltfMaterial`s, which is less work.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bevy::animation::AnimationPlugin;
use bevy::gltf::GltfPlugin;
use bevy::image::{CompressedImageFormatSupport, CompressedImageFormats};
use bevy::mesh::MeshPlugin;
use bevy::prelude::*;
use bevy::time::TimePlugin;
use bevy::world_serialization::WorldSerializationPlugin;
use subscene_baking::{Project, Target};
use subscene_bevy::{BakedScene, BakedSceneState, SubscenePlugin};

use crate::measure::{Bar, Bench, Row, Sample, compared, in_child, timed};

/// Each model's file in the corpus, and its object's components.
const MODELS: [(&str, &str); 2] =
    [("materials/poly-haven-ship/dutch_ship_medium_1k.gltf", ""), ("characters/kaykit/Knight.glb", "Animator")];

/// The file that has a model's path, for the child.
const NAME_FILE: &str = "model.txt";

fn corpus() -> PathBuf {
    std::fs::canonicalize(std::env::var_os("SUBSCENE_CORPUS").expect("SUBSCENE_CORPUS names the corpus")).unwrap()
}

fn new_app(assets: &Path) -> App {
    let assets = AssetPlugin { file_path: assets.to_string_lossy().into(), ..default() };
    let mut app = App::new();
    app.add_plugins((
        TaskPoolPlugin::default(),
        TimePlugin,
        assets,
        TransformPlugin,
        ImagePlugin::default(),
        MeshPlugin,
    ));
    app.add_plugins((WorldSerializationPlugin, GltfPlugin::default(), AnimationPlugin))
        .init_asset::<StandardMaterial>();
    app.insert_resource(CompressedImageFormatSupport(CompressedImageFormats::BC));
    app
}

pub fn child(folder: &Path, is_baked: bool) -> Sample {
    let model = std::fs::read_to_string(folder.join(NAME_FILE)).unwrap();
    let mut app = new_app(&if is_baked { folder.into() } else { corpus() });
    if is_baked {
        app.add_plugins(SubscenePlugin::from_assets("baked"));
    }
    app.finish();
    if !is_baked {
        app.register_asset_loader(bevy::image::ImageLoader::new(CompressedImageFormats::BC));
    }
    app.update();

    let server = app.world().resource::<AssetServer>().clone();
    let mut longest = 0f64;
    let (ms, _gltf) = timed(|| {
        // The whole file's handle keeps its clips.
        let gltf = (!is_baked).then(|| server.load::<Gltf>(model.clone()));
        let root = match gltf {
            Some(_) => app.world_mut().spawn(WorldAssetRoot(server.load(format!("{model}#Scene0")))).id(),
            None => app.world_mut().spawn(BakedScene::new("main")).id(),
        };
        let is_there = |world: &World| match &gltf {
            Some(gltf) => server.is_loaded_with_dependencies(gltf) && world.get::<Children>(root).is_some(),
            None => matches!(world.get(root), Some(BakedSceneState::Ready)),
        };
        longest = timed(|| app.update()).0;
        while !is_there(app.world()) {
            std::thread::sleep(Duration::from_micros(200));
            longest = longest.max(timed(|| app.update()).0);
        }
        gltf
    });
    let world = app.world_mut();
    let meshes = world.query::<&Mesh3d>().iter(world).count();
    let clips = world.resource::<Assets<AnimationClip>>().len();
    let images = world.resource::<Assets<Image>>().iter().filter(|(_, image)| image.width() > 1).count();
    Sample { ms, part_ms: longest, result: (meshes + 100 * clips + 10_000 * images) as f64, ..Sample::default() }
}

pub fn bevy_gltf(_: &Bench) -> Row {
    let [ship, knight] = MODELS.map(|(model, components)| {
        let folder = tempfile::tempdir().unwrap();
        let (scenes, file) = (folder.path().join("scenes"), corpus().join(model));
        std::fs::create_dir(&scenes).unwrap();
        let from_root = format!("{}{}", "../".repeat(scenes.components().count() - 1), &file.to_string_lossy()[1..]);
        let scene = format!("Subscene(objects: [(prefab: {from_root:?}, components: [{components}])])");
        std::fs::write(scenes.join("main.subscene.ron"), scene).unwrap();
        std::fs::write(folder.path().join(NAME_FILE), model).unwrap();
        let project = Project::new(scenes).assets(file.parent().unwrap()).plugins(bake_cli::bundled_plugins());
        assert!(!project.target(Target::Desktop).build(folder.path().join("baked")).unwrap().has_errors());
        let run = |job| in_child(job, folder.path(), &[]);
        compared(15, [&mut || run("model-baked"), &mut || run("model-gltf")])
    });
    let figures = [
        ("ship_us_ms", ship[0].ms),
        ("ship_gltf_ms", ship[1].ms),
        ("knight_us_ms", knight[0].ms),
        ("knight_gltf_ms", knight[1].ms),
        ("longest_frame_ms", ship[0].part_ms.max(knight[0].part_ms)),
    ];
    Row::new((ship[1].ms / ship[0].ms).min(knight[1].ms / knight[0].ms), Bar::AtLeast(5.0), &figures)
}
