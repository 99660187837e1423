//! Renders with whatever driver there is, a software one if need be, and looks at the pixels.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use subscene_baking::{Project, Target};

/// A camera at the origin, which sees a column of cubes at each of x = -2, 0 and 2.
fn scene(left: &str) -> String {
    let cube = |fields: &str, look: &str| format!("({fields}, components: [MeshRenderer(material: ({look}))]),");
    let objects = [
        "(components: [Camera(field_of_view: 60), Light]),".into(),
        cube("name: \"Left\", position: (-2, 0, -6)", &format!("color: {left}")),
        "(position: (0, 0, -6), components: [LodGroup(distances: [3])], children: [".into(),
        cube("scale: 1.5", "color: (1, 0, 0, 1)"),
        cube("scale: 1", "texture: \"blue.png\""),
        "]),".into(),
        // Seen from behind, a plane is not drawn, so this shows only if its mirroring is undone.
        "(position: (2, 0, -6), rotation: (90, 0, 0), scale: (-1, 1, 1), components: [MeshRenderer(mesh: Plane), BaseColor(color: (0, 1, 0, 1))])".into(),
    ];
    format!("Subscene(objects: [{}])", objects.concat())
}

#[test]
fn colours_textures_levels_mirrors_and_live_edits_show_with_a_target_and_without() {
    let folder = tempfile::tempdir().unwrap();
    let bake = |left, target| {
        std::fs::write(folder.path().join("main.subscene.ron"), scene(left)).unwrap();
        let mut project = Project::new(folder.path()).plugin(subscene_render::plugin());
        if let Some(target) = target {
            project = project.target(target);
        }
        assert!(!project.build(folder.path().join("baked")).unwrap().has_errors());
    };
    image::RgbImage::from_pixel(4, 4, [0, 0, 255].into()).save(folder.path().join("blue.png")).unwrap();
    bake("(1, 0, 0, 1)", None);
    let mut command = Command::new(env!("CARGO_BIN_EXE_subscene-viewer"));
    command.args("baked --screenshot shot.png --follow --width 128 --height 128".split(' ')).current_dir(&folder);
    let mut viewer = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(viewer.stdout.take().unwrap()).lines();
    // The channel that is by far the strongest, at each cube.
    let mut channels = || {
        lines.next()?.ok()?;
        let picture = image::open(folder.path().join("shot.png")).ok()?.into_rgb8();
        let strongest = |[r, g, b]: [u16; 3]| [r, g, b].iter().position(|own| 2 * own > r + g + b + 20);
        Some([25, 64, 101].map(|x| strongest(picture.get_pixel(x, 64).0.map(u16::from))))
    };
    let before = channels();
    bake("(0, 1, 0, 1)", None);
    let after = channels();
    bake("(1, 0, 0, 1)", Some(Target::Desktop));
    let with_target = channels();
    viewer.kill().and(viewer.wait()).unwrap();
    assert_eq!([before, after], [Some([Some(0), Some(2), Some(1)]), Some([Some(1), Some(2), Some(1)])]);
    assert_eq!(with_target, before);
}
