//! What format 2 promises: an image depends only on its own section, small ones stay small, and format 1 lives on beside it.

use std::fs;

use subscene_runtime::prelude::*;
use subscene_runtime::schema::image::{FORMAT_VERSION, MANIFEST_FILE, Manifest};

use crate::support::*;

#[test]
fn an_edit_in_one_section_leaves_the_images_of_the_others() {
    let objects = |more: &str| {
        format!(
            r#"{more} (name: "Keep", components: [Health], children: [{more} (section: 2, components: [Spin])]),
            (section: 1, components: [Follow(target: Object("Keep"))])"#
        )
    };
    let before = project(&objects(""), &[]).to_library().unwrap();
    let after = project(&objects("(components: [Health]),"), &[]).to_library().unwrap();
    let images = |library: &Library| -> Vec<_> {
        library.manifest().scenes[0].sections.iter().map(|section| section.image).collect()
    };
    assert_ne!(images(&before)[0], images(&after)[0]);
    assert_eq!(images(&before)[1..], images(&after)[1..]);

    // The same bytes now have other paths, and refer to another row.
    let loaded = Loaded::new(&after, "main");
    assert_eq!(loaded.get::<Follow>("#1").target, loaded.at("Keep"));
    assert_eq!(loaded.world.section_of(loaded.at("Keep/#1")), Some(2));
}

#[test]
fn a_small_archetype_takes_little_room() {
    let objects: String = (0..64)
        .map(|number| format!("(section: {number}, components: [Health]), (section: {number}, components: [Door]),"))
        .collect();
    let library = project(&objects, &[]).to_library().unwrap();
    assert!(library.manifest().file_bytes() < 64 << 10, "{}", library.manifest().file_bytes());
    assert_eq!(Loaded::new(&library, "main").world.len(), 128);
}

#[test]
fn every_path_is_found_by_scanning_and_then_by_the_index() {
    let family =
        r#"(children: [(components: [Spin]), (name: "Lamp", section: 1, components: [Spin]), (components: [Spin])]),"#;
    let loaded = load(&family.repeat(100), &[]);
    assert!(loaded.world.len() >= 300);
    for entity in loaded.world.entities() {
        assert_eq!(loaded.at(&loaded.world.path_of(entity).unwrap()), entity);
    }
    for path in ["", "#100", "#00", "#0/", "#0/#2", "#0/Lamp/+1", "Lamp"] {
        assert_eq!(loaded.world.find(loaded.scene, path), None, "{path}");
    }
}

/// A project whose output folder is as release 0.1 left it.
pub fn baked_in_format_1() -> Scratch {
    let scratch = Scratch::new();
    fs::remove_file(scratch.path("scenes/game.components.ron")).unwrap();
    for folder in ["scenes", "baked"] {
        for (name, bytes) in shipped(&repository().join("tests/formats/1").join(folder)) {
            let path = scratch.path(folder).join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
    }
    scratch
}

#[test]
fn a_scene_that_fails_keeps_its_images_of_format_1_in_a_new_manifest() {
    let scratch = baked_in_format_1();
    let before = Loaded::new(&Library::open(scratch.path("baked")).unwrap(), "core").state();
    scratch.write("core.subscene.ron", "Subscene(");
    assert!(scratch.project().build(scratch.path("baked")).unwrap().has_errors());

    let manifest = Manifest::from_bytes(&fs::read(scratch.path("baked").join(MANIFEST_FILE)).unwrap()).unwrap();
    let formats = ["core", "plugins"].map(|name| manifest.scene(name).unwrap().sections[0].format);
    assert_eq!(formats, [1, FORMAT_VERSION]);
    let library = Library::open(scratch.path("baked")).unwrap();
    assert!(library.verify().is_empty());
    assert_eq!(Loaded::new(&library, "core").state(), before);
}

#[test]
fn format_1_is_still_mapped() {
    let library = Library::open(repository().join("tests/formats/1/baked")).unwrap();
    let world = Loaded::new(&library, "core").world;
    assert!(world.archetypes().any(|archetype| archetype.mapped_chunks > 0));
}
