//! Colliders and the simulation, in screenshots.
#![cfg(feature = "physics")]

use std::process::Command;

use subscene_baking::Project;

const SCENE: &str = r#"Subscene(objects: [
    (position: (0, 0, 12), components: [Camera(field_of_view: 40)]),
    (components: [Environment(sky: (color: (0, 0, 0)))]),
    (position: (0, -2.5, 0), components: [Collider]),
    (position: (0, 3, 0), components: [Collider, RigidBody]),
])"#;

#[test]
fn a_screenshot_shows_colliders_where_the_simulation_has_taken_them() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.subscene.ron"), SCENE).unwrap();
    let project = Project::new(folder.path()).plugins([subscene_render::plugin(), subscene_physics::plugin()]);
    assert!(!project.build(folder.path().join("baked")).unwrap().has_errors());
    let top_row = |options: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_subscene-viewer"));
        command.args("baked --screenshot shot.png --width 128 --height 128 --time 3".split(' '));
        assert!(command.args(options.split_whitespace()).current_dir(&folder).output().unwrap().status.success());
        let picture = image::open(folder.path().join("shot.png")).unwrap().into_rgb8();
        picture.enumerate_pixels().find(|(_, _, pixel)| *pixel != picture.get_pixel(0, 0)).map(|(_, row, _)| row)
    };
    // A metre is 15 pixels. The top of the falling box starts at 3.5, and lands at -1.
    assert_eq!(top_row("--simulate"), None);
    assert!(top_row("--colliders").unwrap().abs_diff(64 - 53) <= 2);
    assert!(top_row("--colliders --simulate").unwrap().abs_diff(64 + 14) <= 2);
}
