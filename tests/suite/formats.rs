//! Sources and output of each released format, which every later release must open. `tests/formats/N` is never edited.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, Plugin, Project, TransformUsageFlags};
use subscene_physics::{Kinematic, PhysicsBody, PhysicsCollider, PhysicsMass, PhysicsVelocity};
use subscene_render::{
    BaseColor, Camera, DisableRendering, EmissiveColor, Light, LodRange, RenderBounds, RenderFilter,
};
use subscene_runtime::prelude::*;
use subscene_runtime::scene::LoadError;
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

fn versions() -> impl Iterator<Item = PathBuf> {
    (1..=FORMAT_VERSION)
        .map(|version| repository().join(format!("tests/formats/{version}")))
        .filter(|folder| folder.exists())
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
fn stored_output_fits_todays_rust_types() {
    for library in versions().map(|version| Library::open(version.join("baked")).unwrap().strict()) {
        let [core, plugins] = ["core", "plugins"].map(|name| Loaded::new(&library, name));
        let Some(DishView::Mixed { amounts, after, .. }) = core.world.blob(core.get::<Cook>("Values+1").dish) else {
            panic!("no dish")
        };
        assert_eq!((amounts.len(), core.world.blob(after), core.get::<Health>("Cart").max), (2, Some("Stew"), 5.0));
        assert_eq!(core.world.template(PrefabId::of("parts/cart.prefab.ron")), Some(core.at("parts/cart.prefab.ron")));

        assert_eq!(plugins.world.read::<(&Camera, &Light, &DisableRendering)>().unwrap().count(), 1);
        assert_eq!(
            plugins
                .world
                .read::<(&RenderBounds, &RenderFilter, &LodRange, &BaseColor, &EmissiveColor)>()
                .unwrap()
                .count(),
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
}

#[test]
fn output_of_a_newer_version_says_so() {
    for newer in [MANIFEST_FILE, "images/"] {
        let files = shipped(&repository().join("tests/formats/1/baked"));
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
}
