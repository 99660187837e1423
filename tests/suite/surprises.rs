//! What a designer would not think to check: each of these takes effect as written, or is reported.

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, Generator, NewObject, Plugin, Project, TransformUsageFlags};
use subscene_render::{Camera, View};
use subscene_runtime::prelude::*;

use crate::support::*;

const SIGN: (&str, &str) =
    ("sign.components.ron", r#"Components({ "Sign": (fields: { "text": Blob(String), "data": Blob(Bytes) }) })"#);
const PLAIN: &str = "Prefab(usage: [Renderable])";

fn view_from(loaded: &Loaded, camera: &str) -> View {
    View::of(loaded.get::<Camera>(camera), loaded.get(camera), 1.0)
}

#[test]
fn backslashes_in_a_path_change_no_other_string() {
    let objects = r#"(prefab: "props\oak.prefab.ron"), (name: "Sign", components: [Sign(text: "Sword\nWeight 2.50")])"#;
    let state = load(objects, &[SIGN, ("props/oak.prefab.ron", PLAIN)]).state();
    assert_contains(&state["Sign"][0], r#""Sword\nWeight 2.50""#);
    assert_contains(diagnostics(&project(r#"(components: [Sign(text: "C:\oak")])"#, &[SIGN])), "error");
}

#[test]
fn generators_place_a_prefab_on_top_of_its_own_transform() {
    let log = ("log.prefab.ron", "Prefab(position: (0, 0.5, 0), rotation: (0, 0, 90), scale: 2, usage: [Renderable])");
    let objects = r#"
        (name: "Logs", components: [Scatter(prefabs: ["log.prefab.ron"], count: 3, size: (9, 9))]),
        (name: "Map", components: [TileMap(rows: [" L"], legend: {'L': "log.prefab.ron"}, cell: 4)])"#;
    let loaded = load(objects, &[log]);
    let all = loaded.world.read::<&LocalToWorld>().unwrap();
    assert_eq!(all.count(), 4);
    for placed in all.iter() {
        assert_near(placed.matrix.x_axis.truncate(), (0.0, 2.0, 0.0), 1e-5);
        assert_eq!(placed.position().y, 0.5);
    }
    assert_near(loaded.get::<LocalToWorld>("Map/1,0").position(), (4.0, 0.5, 0.0), 1e-6);
}

#[test]
fn naming_an_object_by_its_position_is_warned_of() {
    let files = [
        (
            "hall.prefab.ron",
            r#"Prefab(children: [(components: [Health]), (children: [(name: "Key", usage: [])]), (name: "Door", usage: [])])"#,
        ),
        (
            "wood.gltf",
            r#"{"asset": {"version": "2.0"}, "nodes": [{"name": "Tree"}, {"name": "Tree"}, {"name": "Rock"}]}"#,
        ),
    ];
    let overriding =
        |file: &str, path: &str| format!(r#"(prefab: "{file}", overrides: {{"{path}": (components: [Shield])}})"#);
    let following = |file: &str, path: &str| {
        format!(r#"(name: "It", prefab: "{file}"), (components: [Follow(target: Object("It/{path}"))])"#)
    };
    for (file, path, is_by_position) in [
        ("hall.prefab.ron", "#0", true),
        ("hall.prefab.ron", "#1/Key", true),
        ("hall.prefab.ron", "Door", false),
        ("wood.gltf", "Tree (2)", true),
        ("wood.gltf", "Tree", true),
        ("wood.gltf", "Rock", false),
    ] {
        for objects in [overriding(file, path), following(file, path)] {
            let shown = diagnostics(&stock(&objects, &files));
            assert!(
                shown.starts_with("warning[positional-name]") == is_by_position && !shown.contains("error"),
                "{objects}: {shown}"
            );
        }
    }
}

#[test]
fn a_position_that_cannot_be_stored_is_warned_of() {
    let site = |z: u32| format!("(position: (0, 0, {z}), children: [(position: (0, 0, 0.1), usage: [Renderable])])");
    assert_contains(diagnostics(&project(&site(5_400_000), &[])), "warning[far-position]");
    assert_eq!(diagnostics(&project(&site(100_000), &[])), "");
}

#[test]
fn a_git_lfs_pointer_is_never_taken_for_its_file() {
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 12345\n", "4d".repeat(32));
    for (file, objects) in [
        ("a.bin", r#"(components: [Sign(data: File("a.bin"))])"#),
        ("a.png", r#"(components: [MeshRenderer(material: (texture: "a.png"))])"#),
        ("a.glb", r#"(prefab: "a.glb")"#),
        ("a.prefab.ron", r#"(prefab: "a.prefab.ron")"#),
    ] {
        let shown = diagnostics(&stock(objects, &[SIGN, (file, &pointer)]));
        assert!(shown.starts_with("error") && shown.contains("Git LFS"), "{shown}");
    }
}

#[test]
fn a_group_of_levels_within_another_obeys_both() {
    for house in ["(0, 0, 0)", "(0, 0, -30)"] {
        let objects = format!(
            r#"(name: "Village", components: [LodGroup(distances: [100])], children: [
                (name: "Near", position: {house}, components: [LodGroup(distances: [40])], children: [
                    (name: "Fine", components: [MeshRenderer]), (name: "Coarse", components: [MeshRenderer])]),
                (name: "Far", components: [MeshRenderer])])"#
        );
        let loaded = Loaded::from(&stock(&objects, &[]));
        for (distance, seen) in [(5.0, "Near/Fine"), (99.0, "Near/Coarse"), (101.0, "Far"), (300.0, "Far")] {
            assert_eq!(loaded.seen(&View::all_around(Vec3::Z * distance)), [format!("Village/{seen}")]);
        }
    }
}

#[test]
fn a_camera_ignores_its_scale() {
    for scale in ["0.01", "(1, 50, 0.01)", "(-3, 3, 3)"] {
        let objects = format!(
            r#"(name: "Set", scale: {scale}, children: [(name: "Cam", components: [Camera(far: 100)])]),
            (name: "Tower", position: (0, 0, -50), components: [MeshRenderer]),
            (name: "Above", position: (0, 40, -50), components: [MeshRenderer]),
            (name: "Beyond", position: (0, 0, -150), components: [MeshRenderer])"#
        );
        let loaded = Loaded::from(&stock(&objects, &[]));
        assert_eq!(loaded.seen(&view_from(&loaded, "Set/Cam")), ["Tower"], "{scale}");
    }
}

#[test]
fn a_grid_keeps_the_sun_and_covers_what_a_lamp_lights() {
    let text = r#"Subscene(grid: 100, objects: [(name: "World", static: true, children: [
        (name: "Sun", components: [Light(kind: Directional)]),
        (name: "Eye", components: [Camera]),
        (name: "Lamp", position: (950, 0, 50), components: [Light(kind: Point, range: 80)]),
    ])])"#;
    let library = stock("", &[("main.subscene.ron", text)]).to_library().unwrap();
    let loaded = Loaded::new(&library, "main");
    let section = |name: &str| loaded.world.section_of(loaded.at(&format!("World/{name}"))).unwrap();
    assert_eq!([section("Sun"), section("Eye")], [0, 0]);
    let bounds = library.sections("main").unwrap().find(|info| info.number == section("Lamp")).unwrap().bounds.unwrap();
    assert_eq!((bounds.min.x, bounds.max.x), (870.0, 1030.0));
}

#[test]
fn a_blob_that_a_generator_or_an_importer_builds_is_kept() {
    #[derive(Authoring, Deserialize)]
    struct Signs;
    #[derive(Authoring, Deserialize)]
    struct Holds(u64);
    components! { Label { text: BlobRef<String> } }

    fn holding(text: BlobRef<String>) -> NewObject {
        NewObject::named("Label").component(format!("Holds({})", text.to_bits()))
    }
    fn generate(_: &Signs, generator: &mut Generator) -> Result<(), BakeError> {
        let text = generator.blob(&"generated".to_owned())?;
        generator.add(holding(text))
    }
    fn bake(holds: &Holds, baker: &mut Baker) -> Result<(), BakeError> {
        let entity = baker.entity(TransformUsageFlags::NONE);
        baker.add(entity, Label { text: BlobRef::from_bits(holds.0) })
    }
    let plugin = Plugin::new("test")
        .generator(generate)
        .baker(bake)
        .importer(&["txt"], |importer| Ok(NewObject::default().child(holding(importer.blob(&"imported".to_owned())?))));
    let objects = r#"(name: "generated", components: [Signs]), (name: "imported", prefab: "a.txt")"#;
    let loaded = Loaded::from(&project(objects, &[("a.txt", "")]).plugin(plugin));
    for name in ["generated", "imported"] {
        assert_eq!(loaded.world.blob(loaded.get::<Label>(&format!("{name}/Label")).text), Some(name));
    }
}

#[test]
fn an_accent_is_found_however_it_is_encoded() {
    let [composed, decomposed] = ["caf\u{e9}", "cafe\u{301}"];
    for (stored, typed) in [(composed, decomposed), (decomposed, composed)] {
        let objects = format!(
            r#"(name: "{stored}", prefab: "{typed}/{typed}.prefab.ron"), (name: "Fan", components: [Follow(target: Object("{typed}"))])"#
        );
        let scratch = Scratch::with_scene(&objects);
        scratch.write(&format!("{stored}/{stored}.prefab.ron"), PLAIN);
        let loaded = Loaded::new(&scratch.build(), "main");
        assert_eq!(loaded.get::<Follow>("Fan").target, loaded.at(stored));
    }
}

#[test]
fn names_that_some_systems_take_for_one_are_warned_of() {
    for pair in [["Oak.prefab.ron", "oak.prefab.ron"], ["caf\u{e9}/a.png", "cafe\u{301}/b.png"]] {
        assert_contains(diagnostics(&project("", &pair.map(|name| (name, PLAIN)))), "warning[similar-names]");
    }
}

#[test]
fn a_decimal_comma_is_suggested() {
    assert_contains(diagnostics(&project("(position: (1,5, 2.0, 3.0), usage: [Renderable])", &[])), "1.5");
}

#[test]
fn a_chain_of_files_is_a_loop_only_if_it_is_one() {
    let chain = |links: usize, last: &str| {
        let mut files: Vec<_> =
            (0..links).map(|at| (format!("{at}.ron"), format!("File(\"{}.ron\")", at + 1))).collect();
        files.push((format!("{links}.ron"), last.into()));
        files.push(("game.components.ron".into(), DECLARATIONS.into()));
        files.push(("main.subscene.ron".into(), scene(r#"(components: [Tower(stats: File("0.ron"))])"#)));
        diagnostics(&Project::in_memory(files))
    };
    assert_eq!(chain(30, r#"(title: "End")"#), "");
    assert_contains(chain(30, r#"File("7.ron")"#), "loop");
    let too_long = chain(200, r#"(title: "End")"#);
    assert!(too_long.contains("128") && !too_long.contains("loop"), "{too_long}");
}

#[test]
fn an_image_that_is_too_large_is_refused_by_its_size() {
    let mut png = Vec::new();
    image::GrayImage::new(1, 1).write_to(&mut std::io::Cursor::new(&mut png), image::ImageFormat::Png).unwrap();
    // The width and height in its header, and that header's checksum.
    png[16..24].copy_from_slice(&[40_000u32.to_be_bytes(); 2].concat());
    let checksum = crc32fast::hash(&png[12..29]);
    png[29..33].copy_from_slice(&checksum.to_be_bytes());
    let scratch = Scratch::with_scene(r#"(components: [MeshRenderer(material: (texture: "huge.png"))])"#);
    scratch.write("huge.png", png);
    assert_contains(scratch.bake_within(64, "scenes", 1), "40000 × 40000 pixels, and the limit is");
}

#[test]
fn a_template_may_be_named_with_either_encoding() {
    let naming = |name: &str| format!(r#"(components: [Follow(target: Prefab("{name}.prefab.ron"))]),"#);
    let loaded = load(&(naming("caf\u{e9}") + &naming("cafe\u{301}")), &[("caf\u{e9}.prefab.ron", PLAIN)]);
    assert!(["#0", "#1"].iter().all(|path| loaded.world.has::<Prefab>(loaded.get::<Follow>(path).target)));
}

#[test]
fn a_level_that_is_never_drawn_is_warned_of() {
    let inner = "(components: [LodGroup(distances: [5])], children: [(components: [MeshRenderer]), (components: [MeshRenderer])])";
    let objects =
        format!("(components: [LodGroup(distances: [10])], children: [(components: [MeshRenderer]), {inner}])");
    assert_eq!(diagnostics(&stock(&objects, &[])).matches("warning[lod-never-drawn]").count(), 1);
}
