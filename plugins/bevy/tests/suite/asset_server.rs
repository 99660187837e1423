//! Output that is read through the `AssetServer`.

use std::path::{Path, PathBuf};

use bevy_app::{App, TaskPoolPlugin};
use bevy_asset::io::memory::{Dir, MemoryAssetReader};
use bevy_asset::io::{AssetSourceBuilder, AssetSourceId};
use bevy_asset::{AssetApp, AssetPlugin, AssetServer};
use bevy_ecs::prelude::*;
use subscene_baking::{Packer, Project};
use subscene_bevy::*;

use crate::support::*;

struct Files(tempfile::TempDir);

impl Files {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn bake(&self, health: u32) {
        // The text is long enough for a file of its own.
        let text = format!("{health}").repeat(400_000);
        let scene = format!(r#"Subscene(objects: [(components: [Health(max: {health}), Sign(text: "{text}")])])"#);
        std::fs::create_dir_all(self.path("scenes")).unwrap();
        std::fs::write(self.path("scenes/main.subscene.ron"), scene).unwrap();
        std::fs::write(self.path("scenes/game.components.ron"), DECLARATIONS).unwrap();
        assert!(!Project::new(self.path("scenes")).build(self.path("assets/baked")).unwrap().has_errors());
    }

    /// Where it is no file, as on Android or the web.
    fn copy_to(&self, memory: &Dir, folder: &Path) {
        for entry in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            match std::fs::read(&entry) {
                Ok(bytes) => memory.insert_asset(entry.strip_prefix(self.path("assets")).unwrap(), bytes),
                Err(_) => self.copy_to(memory, &entry),
            }
        }
    }

    fn in_memory(&self) -> Dir {
        let memory = Dir::default();
        self.copy_to(&memory, &self.path("assets"));
        memory
    }

    fn start(
        &self,
        plugin: SubscenePlugin,
        source: Option<(AssetSourceId<'static>, Dir)>,
        watches: bool,
    ) -> (App, Entity) {
        let mut app = App::new();
        if let Some((id, root)) = source {
            app.register_asset_source(
                id,
                AssetSourceBuilder::new(move || Box::new(MemoryAssetReader { root: root.clone() })),
            );
        }
        let file_path = self.path("assets").to_str().unwrap().into();
        let assets = AssetPlugin { file_path, watch_for_changes_override: Some(watches), ..Default::default() };
        app.add_plugins((TaskPoolPlugin::default(), plugin, assets))
            .register_baked::<Health>()
            .register_baked::<Sign>();
        app.finish();
        let root = app.world_mut().spawn(BakedScene::new("main")).id();
        run_until(&mut app, |world| {
            matches!(world.get(root), Some(BakedSceneState::Ready | BakedSceneState::Failed(_)))
        });
        (app, root)
    }
}

fn health(world: &mut World) -> Option<(Entity, f32)> {
    let (entity, health, sign) = world.query::<(Entity, &Health, &Sign)>().single(world).ok()?;
    assert_eq!(world.resource::<Baked>().blob(sign.text).unwrap(), health.max.to_string().repeat(400_000));
    Some((entity, health.max))
}

#[test]
fn a_folder_a_pack_and_a_patch_load_from_any_source() {
    let files = Files::new();
    files.bake(1);
    Packer::new(files.path("assets/baked")).write(files.path("assets/game.pack")).unwrap();
    files.bake(2);
    Packer::new(files.path("assets/baked"))
        .since(files.path("assets/game.pack"))
        .write(files.path("assets/patch.pack"))
        .unwrap();

    for prefix in ["", "elsewhere://"] {
        for (layers, expected) in
            [(&["baked"][..], 2.0), (&["baked/"], 2.0), (&["game.pack"], 1.0), (&["game.pack", "patch.pack"], 2.0)]
        {
            let plugin = SubscenePlugin::from_asset_layers(layers.iter().map(|layer| format!("{prefix}{layer}")));
            let (mut app, root) = files.start(plugin, Some(("elsewhere".into(), files.in_memory())), false);
            assert_eq!(health(app.world_mut()).map(|it| it.1), Some(expected), "{prefix}{layers:?}");
            assert_eq!(app.world().get::<BakedProgress>(root).unwrap().fraction(), 1.0);
        }
    }
}

#[test]
fn a_default_source_of_the_games_own_wins_over_the_folder() {
    let files = Files::new();
    files.bake(1);
    let memory = files.in_memory();
    files.bake(2);
    let (mut app, _) = files.start(SubscenePlugin::from_assets("baked"), Some((AssetSourceId::Default, memory)), false);
    assert_eq!(health(app.world_mut()).unwrap().1, 1.0);
}

#[test]
fn edits_are_followed_if_the_server_watches_even_after_a_failure() {
    let files = Files::new();
    std::fs::create_dir(files.path("assets")).unwrap();
    let (mut app, root) = files.start(SubscenePlugin::from_assets("baked"), None, true);
    let state = app.world().get::<BakedSceneState>(root);
    assert!(
        matches!(state, Some(BakedSceneState::Failed(error)) if error.to_string().contains(files.path("assets/baked").to_str().unwrap())),
        "{state:?}"
    );
    files.bake(1);
    run_until(&mut app, |world| is_ready(world, root));
    let (entity, _) = health(app.world_mut()).unwrap();
    let (mut unwatched, _) = files.start(SubscenePlugin::from_assets("baked"), None, false);
    let memory = files.in_memory();
    let (mut remote, _) =
        files.start(SubscenePlugin::from_assets("far://baked"), Some(("far".into(), memory.clone())), true);

    files.bake(2);
    run_until(&mut app, |world| health(world) == Some((entity, 2.0)));
    unwatched.update();
    assert_eq!(health(unwatched.world_mut()).unwrap().1, 1.0);

    let (entity, _) = health(remote.world_mut()).unwrap();
    files.copy_to(&memory, &files.path("assets"));
    remote.world().resource::<AssetServer>().reload("far://baked/subscene.manifest");
    run_until(&mut remote, |world| health(world) == Some((entity, 2.0)));
}

#[test]
fn what_cannot_be_read_fails_with_its_cause() {
    let files = Files::new();
    files.bake(1);
    // Some servers answer any unknown path with their page.
    std::fs::write(files.path("assets/page.pack"), "<!doctype html>".repeat(20)).unwrap();
    for (path, cause) in
        [("nowhere://baked", "nowhere"), ("far://page.pack", "page.pack"), ("far://gone.pack", "gone.pack")]
    {
        let (app, root) =
            files.start(SubscenePlugin::from_assets(path), Some(("far".into(), files.in_memory())), false);
        let state = app.world().get::<BakedSceneState>(root);
        assert!(
            matches!(state, Some(BakedSceneState::Failed(error)) if error.to_string().contains(cause)),
            "{state:?}"
        );
    }
    let mut app = App::new();
    let root = app.add_plugins(SubscenePlugin::from_assets("baked")).world_mut().spawn(BakedScene::new("main")).id();
    app.update();
    assert!(format!("{:?}", app.world().get::<BakedSceneState>(root)).contains("no `AssetPlugin`"));
}
