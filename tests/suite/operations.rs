//! Every feature, through every operation of a world. Most faults lie between two features, so a new one adds a row here.
//!
//! A feature is the fields of an object `It`. What is compared is its footprint: all that a game can notice of it.

use std::time::Duration;

use subscene_physics::{HitFilter, Physics};
use subscene_render::{Camera, Light, Look, View};
use subscene_runtime::prelude::*;
use subscene_runtime::reflect::Value;
use subscene_runtime::scene::Save;

use crate::animation::models;
use crate::support::*;

const FEATURES: &[(&str, &str)] = &[
    (
        "values of every kind",
        r#"components: [Health, Shield, Team(id: 2), Region(id: 3), Tower(stats: (title: "T"))], disabled: ["Shield"]"#,
    ),
    (
        "references",
        r#"components: [Follow(target: Object("Here/Part")), Waypoint([(), (), (look_at: Object("Here/Part"))])], children: [(name: "Part", usage: [])]"#,
    ),
    (
        "an enum with data, an option and a named asset",
        r#"components: [Errand(task: Fetch(Object("Here/Part")), helper: Object("Here/Part"), tool: Asset("axe.ron"))], children: [(name: "Part", usage: [])]"#,
    ),
    (
        "an exported component",
        r#"components: [game_Gate(title: "G", keys: [Object("Here/Part")], hinge: ())], children: [(name: "Part", usage: [])]"#,
    ),
    ("a template", r#"components: [Follow(target: Prefab("orc.prefab.ron"))]"#),
    (
        "a moving hierarchy",
        "children: [(position: (1, 0, 0), rotation: (0, 30, 0), scale: (1, 2, 3), children: [(position: (0, 1, 0), components: [MeshRenderer])])]",
    ),
    (
        "a child in world space",
        "children: [(position: (1, 0, 0), usage: [Dynamic, WorldSpace], components: [MeshRenderer])]",
    ),
    ("two materials", "components: [MeshRenderer(materials: [(), (color: (1, 0, 0, 1))])]"),
    (
        "a child with two materials",
        "children: [(position: (0, 1, 0), components: [BaseColor, MeshRenderer(materials: [(), ()])])]",
    ),
    (
        "an inactive child",
        "children: [(components: [MeshRenderer]), (active: false, position: (2, 0, 0), components: [MeshRenderer(materials: [(), ()])], children: [(components: [Light])])]",
    ),
    (
        "a group within the group",
        "children: [(linked: true, children: [(components: [MeshRenderer]), (active: false, components: [Health])])]",
    ),
    (
        "levels of detail",
        "components: [LodGroup(distances: [9])], children: [(position: (3, 0, 0), components: [LodGroup(distances: [2])], children: [(components: [MeshRenderer]), (components: [MeshRenderer(mesh: Sphere)])]), (components: [MeshRenderer(mesh: Plane)])]",
    ),
    (
        "a light and a camera",
        "components: [Light(kind: Point)], children: [(position: (0, 2, 0), components: [Camera])]",
    ),
    ("a prefab", r#"children: [(prefab: "orc.prefab.ron", overrides: { "Axe": (position: (0, 2, 0)) })]"#),
    ("a scatter", r#"components: [Scatter(prefabs: ["orc.prefab.ron"], count: 3, size: (4, 4))]"#),
    (
        "a scatter on the ground",
        r#"components: [Scatter(prefabs: ["orc.prefab.ron"], count: 3, size: (2, 2), onto: Child("Land"))], children: [(name: "Land", rotation: (20, 0, 0), scale: 9, components: [MeshRenderer(mesh: Plane)])]"#,
    ),
    (
        "a child that looks at its sibling",
        r#"children: [(look_at: Object("../Part"), components: [MeshRenderer]), (name: "Part", position: (1, 2, 0))]"#,
    ),
    ("a tile map", r#"components: [TileMap(rows: ["o o"], legend: {'o': "orc.prefab.ron"})]"#),
    (
        "a character with a sword",
        r#"children: [(prefab: "arm.glb", components: [Animator(clip: "Raise", time: 0.5, speed: 0)], overrides: { "Rig/Shoulder/Elbow": (children: [(components: [MeshRenderer])]) })]"#,
    ),
    ("a door", r#"children: [(prefab: "house.glb", components: [Animator(clip: "Open", time: 0.5, speed: 0)])]"#),
    ("a collider", "components: [Collider(shape: Box(size: (2, 1, 2)))]"),
    (
        "a body of two colliders",
        "components: [RigidBody(kinematic: true), Collider], children: [(position: (1, 0, 0), components: [Collider(shape: Sphere()), MeshRenderer])]",
    ),
    ("a collider of what is drawn", "components: [MeshRenderer(mesh: Sphere), Collider(shape: ConvexHull())]"),
    (
        "a height field",
        "components: [MeshRenderer(mesh: HeightField(heights: [[0, 1], [1, 0]], size: (4, 1, 4))), Collider(shape: HeightField())]",
    ),
    ("a hinged body", "components: [MeshRenderer, Collider, RigidBody(gravity_factor: 0, smooth: true), HingeJoint]"),
    ("a character", "components: [MeshRenderer, CharacterController(gravity_factor: 0)]"),
];

/// These are baked for the desktop.
const COOKED_FEATURES: &[(&str, &str)] = &[
    ("a texture", r#"components: [MeshRenderer(materials: [(texture: "a.png"), (normal_texture: "a.png")])]"#),
    ("made levels of detail", "components: [LodGroup(distances: [9], simplify: [0.5]), MeshRenderer(mesh: Sphere)]"),
    (
        "an override of materials",
        r#"components: [MaterialOverride(material: (texture: "a.png"))], children: [(prefab: "orc.prefab.ron")]"#,
    ),
    ("a face", r#"children: [(prefab: "face.glb", components: [Animator(clip: "Grin", time: 0.5, speed: 0)])]"#),
    ("surroundings", r#"components: [Environment(sky: (texture: "a.png"))]"#),
];

const ORC: &str = r#"Prefab(components: [Health, MeshRenderer], children: [(name: "Axe", position: (1, 0, 0), components: [MeshRenderer])])"#;

const ERRANDS: &str = r#"Components({
    "Errand": (fields: { "task": Enum({ "Rest": (), "Fetch": [Entity] }), "helper": Option(Entity), "tool": Asset(List(U8)) }),
})"#;

/// The scene has the feature in section 1, and as a template.
fn objects(feature: &str, position: &str) -> String {
    let fields = feature.replace("Here/", "It/");
    format!(
        r#"(name: "Spawner", components: [Follow(target: Prefab("it.prefab.ron"))]),
        (name: "It", section: 1, linked: true, usage: [Dynamic], position: {position}, {fields})"#
    )
}

fn prefab(feature: &str) -> String {
    format!("Prefab(usage: [Dynamic], {})", feature.replace("Here/", ""))
}

/// Whether the world has all the blobs that something is drawn with.
fn is_held(world: &World, look: Look) -> bool {
    match look {
        Look::Gpu(drawable) => {
            let textures = world.blob(drawable.material).unwrap().textures;
            world.blob(drawable.mesh).is_some() && textures.iter().all(|map| world.blob(map.texture).is_some())
        }
        Look::Plain(plain) => world.blob(plain.mesh).is_some(),
    }
}

struct Game {
    running: Running,
    schedule: Schedule,
}

impl Game {
    fn new(feature: &str, position: &str) -> Self {
        let scratch = Scratch::with_scene(&objects(feature, position));
        scratch.write("orc.prefab.ron", ORC);
        scratch.write("errands.components.ron", ERRANDS);
        scratch.write("axe.ron", "[7]");
        scratch.write("bevy.components.ron", crate::exported::EXPORT.replace("Light", "Lamp"));
        for (name, model) in [("arm.glb", models::arm()), ("house.glb", models::house()), ("face.glb", models::face())]
        {
            scratch.write(name, model.to_glb());
        }
        if COOKED_FEATURES.iter().any(|(_, cooked)| *cooked == feature) {
            scratch.write("project.settings.ron", "Settings(target: Desktop)");
            scratch.write("a.png", crate::art::gradient(4, 255));
        }
        scratch.write("it.prefab.ron", prefab(feature));
        let mut running = Running::of(scratch);
        let mut schedule = Schedule::new();
        subscene_physics::install(&mut running.game.world, &mut schedule);
        subscene_animation::install(&mut running.game.world, &mut schedule).unwrap();
        schedule.add(Group::PRESENTATION, subscene_render::update_bounds);
        Self { running, schedule }
    }

    fn world(&mut self) -> &mut World {
        &mut self.running.game.world
    }

    fn it(&self) -> Entity {
        self.running.game.at("It")
    }

    fn save_and_resume(&mut self) {
        let Running { library, game, .. } = &mut self.running;
        let capture = game.world.save().unwrap();
        assert_eq!(capture.left_out(), []);
        let save = Save::from_bytes(&capture.to_bytes().unwrap()).unwrap();
        assert_eq!(game.world.resume(&save, library).unwrap().losses, []);
    }

    /// After a frame: what is drawn, lit and solid around `center`, and the values of the active entities.
    fn footprint(&mut self, center: Vec3) -> Vec<String> {
        let world = &mut self.running.game.world;
        self.schedule.update(world, Duration::from_millis(40)).unwrap();
        world.check_consistency().unwrap();
        let place = |matrix: &Mat4| {
            (Mat4::from_translation(-center) * *matrix).to_cols_array().map(|number| (number * 1000.0).round() as i32)
        };
        let mut lines = Vec::new();
        for distance in [0.0, 4.0, 20.0] {
            for batch in subscene_render::draw_list(world, &View::all_around(center + Vec3::X * distance)).unwrap() {
                let look = batch.look;
                assert!(is_held(world, look));
                lines.extend(
                    batch.instances.iter().map(|each| format!("from {distance}, {look:?} at {:?}", place(each.matrix))),
                );
            }
        }
        for deformed in world.read::<&subscene_animation::Deformed>().unwrap() {
            lines.push(format!("posed as {:?}", deformed.pose(world).unwrap()));
        }
        for placed in world.read_filtered::<&LocalToWorld, Or<(With<Light>, With<Camera>)>>().unwrap().iter() {
            lines.push(format!("a light or a camera at {:?}", place(&placed.matrix)));
        }
        for x in [0.0, 0.9, 1.2] {
            let hit = world.resource::<Physics>().unwrap().cast_ray(
                center + Vec3::new(x, 9.0, 0.0),
                Vec3::NEG_Y,
                20.0,
                HitFilter::default(),
            );
            lines.extend(hit.map(|hit| format!("solid at {x}, {:.3}", hit.distance)));
        }
        let spawner = self.running.game.world.find(self.running.game.scene, "Spawner");
        let world = &self.running.game.world;
        for entity in world.read::<Entity>().unwrap().iter().filter(|entity| Some(*entity) != spawner) {
            lines.push(own_values(world, entity));
        }
        lines.sort();
        lines
    }
}

/// The game's own components. A reference is given as what kind of thing it leads to, which a copy must keep.
fn own_values(world: &World, entity: Entity) -> String {
    fn spell(world: &World, value: Value) -> String {
        match value {
            Value::Entity(to) => format!("(alive {}, template {})", world.is_alive(to), world.has::<Prefab>(to)),
            Value::Blob(bits) | Value::Asset(bits) => format!("{:?}", Value::of_blob(world.blobs(), bits)),
            Value::List(values) => values.into_iter().map(|value| spell(world, value)).collect(),
            Value::Struct(fields) | Value::Variant(_, fields) => {
                fields.into_iter().map(|(_, value)| spell(world, value)).collect()
            }
            other => format!("{other} "),
        }
    }
    let mut line = String::from("an entity:");
    for view in world.components(entity).unwrap().filter(|view| !view.name().contains("::")) {
        let value = Value::of_component(view.layout().unwrap(), &view.to_bytes());
        line += &format!(" {} {} {}", view.name(), view.is_enabled(), spell(world, value));
    }
    line
}

const ELSEWHERE: Vec3 = Vec3::new(64.0, 0.0, 32.0);
const NOTHING: [&str; 0] = [];

/// Runs an operation on each feature, with the footprint that it has when it is simply loaded.
fn with_each_feature(operation: impl Fn(&mut Game, &str, &[String])) {
    for (name, feature) in FEATURES.iter().chain(COOKED_FEATURES) {
        println!("with {name}");
        let mut game = Game::new(feature, "(0, 0, 0)");
        let usual = game.footprint(Vec3::ZERO);
        assert!(!usual.is_empty());
        operation(&mut game, feature, &usual);
    }
}

#[test]
fn a_placed_load() {
    with_each_feature(|game, _, usual| {
        let Running { library, game: loaded, .. } = &mut game.running;
        loaded.world.unload(loaded.scene).unwrap();
        loaded.scene = loaded.world.load_at(library, "main", LocalTransform::at(ELSEWHERE)).unwrap();
        assert_eq!(game.footprint(ELSEWHERE), usual);
    });
}

#[test]
fn a_load_from_a_compressed_pack() {
    with_each_feature(|game, _, usual| {
        let Running { scratch, game: loaded, .. } = &mut game.running;
        let packer = subscene_baking::Packer::new(scratch.path("baked")).compression(subscene_baking::Compression::Lz4);
        packer.write(scratch.path("game.pack")).unwrap();
        loaded.world.unload(loaded.scene).unwrap();
        loaded.scene = loaded.world.load(&Library::open(scratch.path("game.pack")).unwrap(), "main").unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), usual);
    });
}

#[test]
fn a_copy_that_outlives_its_scene() {
    with_each_feature(|game, feature, usual| {
        let template = game.running.game.get::<Follow>("Spawner").target;
        for original in [game.it(), template] {
            let it = game.running.game.world.find(game.running.game.scene, "It");
            let copy = game.world().instantiate(original).unwrap();
            if let Some(it) = it {
                game.world().destroy(it).unwrap();
            }
            assert_eq!(game.footprint(Vec3::ZERO), usual);
            if original != template {
                game.world().destroy(copy).unwrap();
            }
        }
        let scene = game.running.game.scene;
        game.world().unload(scene).unwrap();
        // A template goes with its scene.
        assert!(game.footprint(Vec3::ZERO) == usual || feature.contains("Prefab("));
    });
}

#[test]
fn switching_off_and_on() {
    with_each_feature(|game, _, usual| {
        let it = game.it();
        game.world().set_active(it, false).unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), NOTHING);
        let copy = game.world().instantiate(it).unwrap();
        for root in [copy, it] {
            game.world().set_active(root, true).unwrap();
            assert_eq!(game.footprint(Vec3::ZERO), usual);
            game.world().destroy(root).unwrap();
        }
    });
}

#[test]
fn destroying() {
    with_each_feature(|game, _, _| {
        let it = game.it();
        game.world().destroy(it).unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), NOTHING);
        let world = &game.running.game.world;
        assert!(world.entities().all(|entity| world.section_of(entity) == Some(0)));
    });
}

#[test]
fn streaming_out_and_in() {
    with_each_feature(|game, _, usual| {
        let scene = game.running.game.scene;
        let it = game.it();
        game.world().set_active(it, false).unwrap();
        game.world().unload_section(scene, 1).unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), NOTHING);
        game.world().request_section(scene, 1, 0).unwrap();
        eventually(|| !game.world().stream(Duration::MAX).is_empty());
        assert_eq!(game.footprint(Vec3::ZERO), usual);
    });
}

#[test]
fn streaming_that_keeps_state_and_a_saved_game() {
    with_each_feature(|game, _, usual| {
        let scene = game.running.game.scene;
        let it = game.it();
        game.world().keep_state(scene).unwrap();
        game.world().set_active(it, false).unwrap();
        game.world().unload_section(scene, 1).unwrap();
        game.save_and_resume();
        game.world().load_section(scene, 1).unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), NOTHING);
        let it = game.it();
        game.world().set_active(it, true).unwrap();
        game.save_and_resume();
        assert_eq!(game.footprint(Vec3::ZERO), usual);
    });
}

#[test]
fn a_saved_copy() {
    with_each_feature(|game, _, usual| {
        let template = game.running.game.get::<Follow>("Spawner").target;
        let it = game.it();
        game.world().destroy(it).unwrap();
        game.world().instantiate(template).unwrap();
        game.save_and_resume();
        assert_eq!(game.footprint(Vec3::ZERO), usual);
    });
}

#[test]
fn going_back_to_a_snapshot() {
    with_each_feature(|game, _, usual| {
        let snapshot = game.world().snapshot().unwrap();
        let scene = game.running.game.scene;
        game.world().unload_section(scene, 1).unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), NOTHING);
        game.world().restore(&snapshot).unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), usual);
    });
}

#[test]
fn a_live_edit_that_moves_removes_and_adds_it() {
    with_each_feature(|game, feature, usual| {
        game.running.save(&objects(feature, "(64, 0, 32)")).unwrap();
        assert_eq!(game.footprint(ELSEWHERE), usual);
        game.running.save(&objects("", "(0, 0, 0)")).unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), ["an entity:"]);
        game.running.save(&objects(feature, "(0, 0, 0)")).unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), usual);
    });
}

#[test]
fn a_live_edit_while_it_is_off_unloaded_or_destroyed() {
    with_each_feature(|game, feature, usual| {
        let scene = game.running.game.scene;
        let add_anew = |game: &mut Game| {
            for fields in ["", feature] {
                game.running.save(&objects(fields, "(0, 0, 0)")).unwrap();
                assert_eq!(game.footprint(Vec3::ZERO), NOTHING);
            }
        };
        let it = game.it();
        game.world().set_active(it, false).unwrap();
        add_anew(game);
        game.world().set_active(it, true).unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), usual);

        game.world().unload_section(scene, 1).unwrap();
        add_anew(game);
        game.world().load_section(scene, 1).unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), usual);

        let it = game.it();
        game.world().destroy(it).unwrap();
        add_anew(game);
    });
}

#[test]
fn a_live_edit_that_removes_it_from_a_copy_and_adds_it_again() {
    with_each_feature(|game, feature, usual| {
        let (it, template) = (game.it(), game.running.game.get::<Follow>("Spawner").target);
        game.world().live_link_copies(true);
        game.world().destroy(it).unwrap();
        game.world().instantiate(template).unwrap();
        game.running.save_file("it.prefab.ron", &prefab("")).unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), ["an entity:"]);
        game.running.save_file("it.prefab.ron", &prefab(feature)).unwrap();
        assert_eq!(game.footprint(Vec3::ZERO), usual);
    });
}
