//! What a server gets.

use subscene_baking::{Plugin, Project, Target};
use subscene_runtime::prelude::*;

use super::*;

fn handles(loaded: &Loaded) -> Vec<(Entity, String)> {
    let mut all: Vec<_> =
        loaded.world.entities().map(|entity| (entity, loaded.world.path_of(entity).unwrap())).collect();
    all.sort();
    all
}

#[test]
fn a_server_has_the_clients_handles_paths_and_colliders_and_nothing_that_is_only_drawn() {
    let library_for = |target| {
        let project = Project::new(repository().join("scenes")).plugins(bake_cli::bundled_plugins());
        project.only_scene("town").target(target).to_library().unwrap()
    };
    let [server, desktop, web] = [Target::Server, Target::Desktop, Target::Web].map(library_for);
    assert!(server.verify().is_empty() && server.manifest().file_bytes() < desktop.manifest().file_bytes());
    let [server, desktop, web] = [server, desktop, web].map(|library| Loaded::new(&library, "town"));
    assert!(handles(&server) == handles(&desktop) && handles(&server) == handles(&web));

    let mut left_out = std::collections::BTreeSet::new();
    let on_server = server.state();
    for (path, components) in desktop.state() {
        assert!(on_server[&path].iter().all(|component| components.contains(component)), "{path}");
        let missing = components.into_iter().filter(|component| !on_server[&path].contains(component));
        left_out.extend(missing.map(|component| component.split(['(', '[']).next().unwrap().to_owned()));
    }
    assert!(left_out.is_superset(&["Camera", "Drawable", "Light"].map(String::from).into()), "{left_out:?}");
    assert!(left_out.is_disjoint(&["PhysicsCollider", "Animator", "LocalToWorld"].map(String::from).into()));
    let mesh = subscene_runtime::schema::blob::BlobType::of::<subscene_render::GpuMesh>().unwrap();
    let has_mesh = |loaded: &Loaded| loaded.world.blobs().all().any(|blob| blob.ty().hash() == mesh.hash());
    assert!(has_mesh(&desktop) && !has_mesh(&server));
}

const SECRET: &str =
    r#"Components({ "Loot": (targets: [Server], fields: { "table": Blob(List(U32)), "padding": Mat4 }) })"#;

fn chests(count: usize) -> String {
    let chest = |at| {
        format!("(name: \"c{at}\", components: [{}]),", ["Loot(table: [7]), Door", "Door", "Health", "Loot"][at % 4])
    };
    (0..count).map(chest).collect()
}

#[test]
fn a_declaration_or_a_plugin_says_which_targets_a_component_is_for() {
    let load_for = |target: Option<Target>| {
        let plugin = Plugin::new("game").only_for::<Health>(Target::CLIENTS);
        let project = project(&chests(3000), &[("loot.components.ron", SECRET)]).plugin(plugin);
        Loaded::from(&target.into_iter().fold(project, Project::target))
    };
    let [all, server, client] = [None, Some(Target::Server), Some(Target::Web)].map(load_for);
    assert!(handles(&server) == handles(&all) && handles(&client) == handles(&all));
    let has = |loaded: &Loaded| (loaded.state()["c0"].len(), loaded.state()["c2"].len(), loaded.world.blobs().len());
    assert_eq!([has(&all), has(&server), has(&client)], [(2, 1, 1), (2, 0, 1), (1, 1, 0)]);
    for (targets, message) in [("[Sever]", "there is no target `Sever`"), ("[]", "for no target")] {
        assert_contains(
            diagnostics(&project("", &[("loot.components.ron", &SECRET.replace("[Server]", targets))])),
            message,
        );
    }
}

#[test]
fn an_edit_gives_what_a_clean_bake_does_and_reaches_a_running_client() {
    let scratch = Scratch::with_scene(&chests(1500));
    scratch.write("loot.components.ron", SECRET);
    scratch.write("project.settings.ron", "Settings(target: Desktop)");
    let mut running = Running::of(scratch);
    running.save(&chests(1510).replacen("Door", "Door(key: 3)", 1)).unwrap();
    assert_eq!(running.game.state(), Loaded::from(&running.scratch.project()).state());
    assert_eq!(shipped(&running.scratch.path("baked")), running.scratch.clean_bake());
}
