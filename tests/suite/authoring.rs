//! What the authoring format means: prefabs, overrides, references and templates.

use subscene_runtime::prelude::*;

use crate::support::*;

const WHEEL: (&str, &str) = (
    "parts/wheel.prefab.ron",
    r#"Prefab(components: [Door(armor: Heavy, key: 18446744073709551615), Health(max: 7)])"#,
);
const CAR: (&str, &str) = (
    "parts/car.prefab.ron",
    r#"Prefab(
    components: [Follow(target: Object("Left"))],
    children: [
        (name: "Left", prefab: "wheel.prefab.ron", components: [Health(current: 1)]),
        (name: "Right", prefab: "/parts/wheel.prefab.ron", components: [Follow(target: Object("."))]),
    ],
)"#,
);

#[test]
fn omitted_fields_take_their_defaults() {
    let loaded = load("(components: [Health(max: 5), Door, Follow(), Waypoint, Tower])", &[]);
    assert_eq!(
        loaded.state()["#0"],
        [
            "Door(open: false, armor: None, key: 0)",
            "Follow(target: Null)",
            "Health(current: 100, max: 5)",
            "Tower(stats: Null)",
            "Waypoint[]"
        ]
    );
}

#[test]
fn the_outermost_override_wins_and_touches_nothing_else() {
    let garage = r#"Prefab(children: [(name: "Car", prefab: "parts/car.prefab.ron", overrides: { "Left": (components: [Health(current: 2, max: 8)]) })])"#;
    let objects = r#"(name: "G", prefab: "garage.prefab.ron", overrides: { "Car/Left": (components: [Health(current: 3)]) }), (name: "Plain", prefab: "parts/car.prefab.ron")"#;
    let state = load(objects, &[WHEEL, CAR, ("garage.prefab.ron", garage)]).state();
    assert_eq!(
        state["G/Car/Left"][..2],
        ["Door(open: false, armor: Heavy, key: 18446744073709551615)", "Health(current: 3, max: 8)"]
    );
    assert_eq!(state["G/Car/Right"][2], "Health(current: 100, max: 7)");
    assert_eq!(state["Plain/Left"][1], "Health(current: 1, max: 7)");
}

#[test]
fn each_instance_refers_to_its_own_objects() {
    let loaded = load(
        r#"(name: "A", prefab: "parts/car.prefab.ron"), (name: "B", prefab: "parts\car.prefab.ron")"#,
        &[WHEEL, CAR],
    );
    for car in ["A", "B"] {
        assert_eq!(loaded.get::<Follow>(car).target, loaded.at(&format!("{car}/Left")));
        assert_eq!(loaded.get::<Follow>(&format!("{car}/Right")).target, loaded.at(car));
    }
}

#[test]
fn a_variant_removes_deletes_and_appends() {
    let variant = r#"Prefab(prefab: "parts/car.prefab.ron", remove: ["Follow"], components: [Spin], overrides: { "Left": (delete: true) }, children: [(components: [Shield])])"#;
    let state = load(
        r#"(name: "V", prefab: "v.prefab.ron", children: [(components: [Shield], disabled: ["Shield"])])"#,
        &[WHEEL, CAR, ("v.prefab.ron", variant)],
    )
    .state();
    assert_eq!(state.keys().collect::<Vec<_>>(), ["V", "V/#0", "V/#1", "V/Right"]);
    assert_eq!([&state["V/#0"][0], &state["V/#1"][0], &state["V"][0]], ["Shield()", "Shield() off", "Spin(speed: 0)"]);
}

#[test]
fn merging_reaches_into_blobs_and_files_but_replaces_lists() {
    let files = [
        ("t.prefab.ron", r#"Prefab(components: [Tower(stats: File("data/archer.ron"))])"#),
        ("data/archer.ron", r#"(title: "Archer", costs: [1, 2])"#),
    ];
    let loaded = load(r#"(prefab: "t.prefab.ron", components: [Tower(stats: (costs: [9]))])"#, &files);
    let stats = loaded.world.blob(loaded.get::<Tower>("#0").stats).unwrap();
    assert_eq!((stats.title, stats.costs.as_slice()), ("Archer", &[9.0][..]));
}

#[test]
fn static_active_and_section_are_inherited_and_cannot_be_undone() {
    let loaded = load(
        r#"(name: "a", static: true, active: false, section: 7, children: [(name: "b", static: false, active: true, components: [Health])])"#,
        &[],
    );
    let child = loaded.at("a/b");
    assert!(loaded.world.has::<Static>(child) && loaded.world.has::<Disabled>(child));
    assert_eq!(loaded.world.section_of(child), Some(7));
}

#[test]
fn a_template_is_baked_once_tagged_and_grouped_root_first() {
    let user = r#"(section: 3, components: [Follow(target: Prefab("parts/car.prefab.ron"))])"#;
    let loaded = load(&format!("{user}, {user}"), &[WHEEL, CAR]);
    let members = ["", "/Left", "/Right"].map(|below| loaded.at(&format!("parts/car.prefab.ron{below}")));
    assert_eq!([loaded.get::<Follow>("#0").target, loaded.get::<Follow>("#1").target], [members[0]; 2]);
    assert!(loaded.get::<LinkedEntityGroup>("parts/car.prefab.ron").iter().map(|member| member.entity).eq(members));
    assert!(
        members.iter().all(|member| loaded.world.has::<Prefab>(*member) && loaded.world.section_of(*member) == Some(0))
    );
    assert_eq!(loaded.world.template(PrefabId::of("parts/car.prefab.ron")), Some(members[0]));
}

#[test]
fn templates_may_refer_to_each_other() {
    let refer = |to: &str| format!(r#"components: [Follow(target: Prefab("{to}.prefab.ron"))]"#);
    let files =
        [("a.prefab.ron", &*format!("Prefab({})", refer("b"))), ("b.prefab.ron", &format!("Prefab({})", refer("a")))];
    let loaded = load(&format!("({})", refer("a")), &files);
    assert_eq!(loaded.get::<Follow>("b.prefab.ron").target, loaded.at("a.prefab.ron"));
}

#[test]
fn every_kind_of_component_bakes_and_loads() {
    let waypoints = r#"Waypoint([(point: (1, 2, 3)), (point: [4, 5, 6]), (look_at: Object("b"))])"#;
    let loaded = load(
        &format!(
            r#"(name: "a", components: [{waypoints}, Team(id: 1), Region(id: 5)]), (name: "b", components: [Waypoint([()]), Team(id: 2), Region(id: 6)])"#
        ),
        &[],
    );
    let spilled = loaded.get::<Buffer<Waypoint>>("a");
    assert_eq!((spilled.len(), spilled[1].point, spilled[2].look_at), (3, Vec3::new(4.0, 5.0, 6.0), loaded.at("b")));
    assert_eq!(["a", "b"].map(|path| (loaded.get::<Team>(path).id, loaded.get::<Region>(path).id)), [(1, 5), (2, 6)]);
}

#[test]
fn names_and_paths_may_be_in_any_script() {
    let loaded = load(
        r#"(name: "北の 塔", prefab: "модели/большая башня.prefab.ron")"#,
        &[("модели/большая башня.prefab.ron", r#"Prefab(children: [(name: "🚩", usage: [])])"#)],
    );
    assert_eq!(loaded.world.path_of(loaded.at("北の 塔/🚩")).unwrap(), "北の 塔/🚩");
}
