//! What designers are told about bad content. `INSTA_UPDATE=always cargo test` rewrites the snapshots.

use subscene_baking::Project;

use crate::support::*;

/// Each case's diagnostics, of which there must be some.
fn shown(cases: &[&str], files: &[(&str, &str)]) -> String {
    let show = |objects: &&str| {
        Some(diagnostics(&project(&format!("\n{objects}\n"), files))).filter(|text| !text.is_empty()).expect(objects)
    };
    cases.iter().map(show).collect::<Vec<_>>().join("\n")
}

#[test]
fn syntax() {
    insta::assert_snapshot!(shown(
        &[
            r#"(name: "Größe" position: (1, 2, 3))"#,
            "(name: “Mill”)",
            "(scale: 1,5)",
            "(position: (1,5, 2, 3))",
            "<<<<<<< HEAD\n(),\n=======\n>>>>>>> other",
            r#"(name: "Mill)"#,
            "(children: [()), ",
            "# a note",
            "(name:\u{a0}\"a\")",
        ],
        &[]
    ));
    insta::assert_snapshot!(
        "empty",
        diagnostics(&Project::in_memory([("main.subscene.ron", ""), ("town.ron", "Subscene(objects: [])")]))
    );
}

#[test]
fn values() {
    insta::assert_snapshot!(shown(
        &[
            "(postion: (1, 2, 3), components: [Helth, Spin(sped: 1), Door(armor: Hevy, open: 1)])",
            "(position: (NaN, 0, 0), scale: 1e999, rotation: (0, 0, 0, 0))",
            "(components: [Team(id: 256), Door(key: -1), Spin(speed: 1e39), Health, Health])",
            r#"(components: [Health], disabled: ["Health"]), (usage: [Dinamic])"#,
            r#"(name: "a/b"), (name: "x"), (name: "x"), (name: "\u{1b}[2J", components: [Follow(target: Object("\u{1b}[1J"))])"#,
            "(static: true, components: [Spin]), (position: (1, 0, 0), components: [Health])",
        ],
        &[]
    ));
}

#[test]
fn prefabs() {
    let files = [
        ("car.prefab.ron", r#"Prefab(children: [(name: "Wheel", prefab: "parts/wheel.prefab.ron")])"#),
        ("parts/wheel.prefab.ron", "Prefab(components: [Spin(speed: fast)])"),
        ("a.prefab.ron", r#"Prefab(children: [(prefab: "b.prefab.ron")])"#),
        ("b.prefab.ron", r#"Prefab(prefab: "a.prefab.ron")"#),
        ("Tree.prefab.ron", r#"Prefab(children: [(name: "Crown")])"#),
        ("torn.prefab.ron", "Prefab(\n  name: \"é\" scale: 2)"),
    ];
    insta::assert_snapshot!(shown(
        &[
            r#"(prefab: "car.prefab.ron"), (prefab: "car.prefab.ron")"#,
            r#"(prefab: "a.prefab.ron"), (prefab: "torn.prefab.ron")"#,
            r#"(prefab: "tree.prefab.ron"), (prefab: "Tre.prefab.ron")"#,
            r#"(prefab: "Tree.prefab.ron", remove: ["Shield"], overrides: { "Crwn": () }, children: [(name: "Crown")])"#,
            r#"(components: [TileMap(rows: ["  ", " x"], legend: {})])"#,
            r#"(components: [Scatter(prefabs: ["Tree.prefab.ron"], count: 99, size: (2, 2), spacing: 1)])"#,
        ],
        &files
    ));
}

#[test]
fn declarations() {
    let bad = r#"Components({
        "A": (fields: { "x": Float, "who": Blob(Struct({ "e": Entity })) }),
        "B": (kind: Shared, enableable: true),
        "C": (fields: { "text": String }),
        "D": (fields: { "big": Array(F64, 4000) }),
        "Health": (),
    })"#;
    insta::assert_snapshot!(diagnostics(&project("", &[("more.components.ron", bad)])));
}

#[test]
fn explaining() {
    let scratch =
        Scratch::with_scene(r#"(name: "A", prefab: "p.prefab.ron", scale: 2, components: [Health(current: 5)])"#);
    scratch.write(
        "p.prefab.ron",
        r#"Prefab(components: [Health(current: 1)], children: [(components: [Follow(target: Object("."))])])"#,
    );
    insta::assert_snapshot!(scratch.bake("explain scenes main A", 0).0.replace('\\', "/"));
    assert_contains(scratch.bake("explain scenes main a", 2).1, "did you mean `A`?");
    assert_contains(
        scratch.bake("components scenes", 0).0,
        "Health  (from game.components.ron)\n    current: F32 = 100\n",
    );
    assert_contains(scratch.bake("completions bash", 0).0, "--deny-warnings");
}

#[test]
fn colour_follows_the_environment_and_warnings_can_be_denied() {
    let scratch = Scratch::with_scene("(static: true, components: [Spin])");
    let is_coloured = |variables: &[(&str, &str)]| {
        scratch
            .command("check scenes")
            .env_remove("NO_COLOR")
            .envs(variables.iter().copied())
            .output()
            .unwrap()
            .stderr
            .contains(&0x1b)
    };
    assert_eq!(
        [&[][..], &[("CLICOLOR_FORCE", "1")], &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]].map(is_coloured),
        [false, true, false]
    );
    scratch.bake("check scenes --deny-warnings", 1);
}

#[test]
fn habits_from_rust_and_misplaced_files_are_named() {
    assert_contains(diagnostics(&project("(components: [Health { max: 3 }])", &[])), "fields go in round brackets");
    assert_contains(
        diagnostics(&project(r#"(prefab: "rock.prefab.ron")"#, &[("props/rock.prefab.ron", "Prefab()")])),
        "did you mean `/props/rock.prefab.ron`?",
    );
    let listing = stock("", &[]).components().unwrap().iter().map(ToString::to_string).collect::<String>();
    assert_contains(listing, "center: Vec3 = (0.0, 0.0, 0.0)");
}
