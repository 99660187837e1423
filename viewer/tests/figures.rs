//! A skinned mesh, in screenshots at different times.

use std::process::Command;

use subscene_baking::{Project, Target};

const SCENE: &str = r#"Subscene(objects: [
    (position: (6, 1, 0), rotation: (0, 90, 0), components: [Camera(field_of_view: 40)]),
    (components: [Environment(sky: (color: (1, 0, 1)))]),
    (prefab: "villager.glb", components: [Animator(clip: "Walk")]),
])"#;

#[test]
fn a_screenshot_shows_a_character_where_its_clip_has_taken_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.subscene.ron"), SCENE).unwrap();
    std::fs::copy("../scenes/town/villager.glb", folder.path().join("villager.glb")).unwrap();
    let plugins = [subscene_render::plugin(), subscene_gltf::plugin(), subscene_animation::plugin()];
    let project = || Project::new(folder.path()).plugins(plugins.clone());
    for project in [project(), project().target(Target::Desktop)] {
        assert!(!project.build(folder.path().join("baked")).unwrap().has_errors());
        // The mean column of the pixels that are not sky.
        let column_at = |time: &str| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_subscene-viewer"));
            command.args("baked --screenshot shot.png --width 128 --height 128 --time".split(' ')).arg(time);
            assert!(command.current_dir(&folder).output().unwrap().status.success());
            let picture = image::open(folder.path().join("shot.png")).unwrap().into_rgb8();
            let figure = picture.enumerate_pixels().filter(|(_, _, pixel)| *pixel != picture.get_pixel(0, 0));
            let columns: Vec<_> = figure.map(|(x, _, _)| x).collect();
            assert!(columns.len() > 200);
            columns.iter().sum::<u32>() / columns.len() as u32
        };
        // A metre is 29 pixels, and the hips go 1.4 to the left in each round of a second.
        assert!(column_at("0").abs_diff(64) <= 2);
        assert!(column_at("2.5").abs_diff(64 - 20) <= 2);
    }
}
