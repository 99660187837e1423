//! Definitions, references, hovers, outlines, swatches, diagnostics and their fixes.

use subscene_baking::editing::{Effort, Lines, Location, fixes_for, spell_color};

use super::*;

const SCENE: &str = "main.subscene.ron";
const PREFAB: &str = "props/mill.prefab.ron";

/// The file's stem, the line, and the text.
fn shown(scratch: &Scratch, Location { file, span }: Location) -> String {
    let text = std::fs::read_to_string(scratch.path("scenes").join(file.as_str())).unwrap_or_default();
    let line = text[..span.start].matches('\n').count() + 1;
    format!("{}:{line} {}", file.file_name().split('.').next().unwrap(), &text[span])
}

#[test]
fn a_name_leads_to_where_it_is_written() {
    let scratch = village();
    let mut workspace = scratch.workspace();
    for (path, marked, expected) in [
        (SCENE, "props/m|ill", "mill:1 "),
        (SCENE, "data/k|eep", "keep:1 "),
        (SCENE, "Object(\"M|ühle", "main:3 \"Mühle\""),
        (SCENE, "Mühle/Roof/S|ails", "mill:4 \"Sails\""),
        (SCENE, "\"R|oof/Sails\":", "mill:3 \"Roof\""),
        (SCENE, "Object(\"M|ill", "main:6 ("),
        (SCENE, "He|alth", "game:3 \"Health\""),
        (SCENE, "[Sh|ield])", "game:5 \"Shield\""),
        (SCENE, "m|ax", "game:3 \"max\""),
        (SCENE, "He|avy", "game:9 \"Heavy\""),
        (PREFAB, "../V|ane", "mill:5 \"Vane\""),
        ("data/keep.ron", "co|sts", "game:11 \"costs\""),
        ("game.components.ron", "Named(\"A|rmor", "game:9 \"Armor\""),
    ] {
        let found = workspace.definition(&file(path), scratch.offset(path, marked)).unwrap();
        assert_eq!(found.map(|it| shown(&scratch, it)).as_deref(), Some(expected), "{marked}");
    }
    assert_eq!(workspace.definition(&file(SCENE), scratch.offset(SCENE, "Li|ght")).unwrap(), None);
}

#[test]
fn references_are_found_through_prefabs_overrides_and_data_files() {
    let scratch = village();
    scratch.write(
        "unused.prefab.ron",
        "Prefab(prefab: \"props/mill.prefab.ron\", overrides: { \"Roof/Sails\": (delete: true) })",
    );
    let mut workspace = scratch.workspace();
    for (path, marked, expected) in [
        (PREFAB, "\"S|ails", "main:4 Sails, main:7 Sails, mill:5 Sails, unused:1 Sails"),
        (PREFAB, "\"M|ill", "main:8 Mill"),
        (
            PREFAB,
            "Pre|fab(",
            "main:3 props/mill.prefab.ron, main:6 props/mill.prefab.ron, unused:1 props/mill.prefab.ron",
        ),
        (SCENE, "data/k|eep", "main:8 data/keep.ron, mill:5 ../data/keep.ron"),
        (SCENE, "S|pin", "main:4 Spin, mill:4 Spin"),
        (SCENE, "L|ight", "main:8 Light"),
        ("game.components.ron", "\"cur|rent", "game:3 current, mill:2 current"),
        ("game.components.ron", "\"ti|tle", "keep:1 title"),
    ] {
        let found = workspace.references(&file(path), scratch.offset(path, marked), false).unwrap();
        assert_eq!(found.into_iter().map(|it| shown(&scratch, it)).collect::<Vec<_>>().join(", "), expected);
    }
}

#[test]
fn a_hover_gives_docs_defaults_and_where_each_value_is_from() {
    let scratch = village();
    scratch.write(
        "more.components.ron",
        "Components({ \"Key\": (fields: {\n// Which lock.\n\"lock\": U8, // From 1.\n}) })",
    );
    let mut workspace = scratch.workspace();
    for (path, marked, expected) in [
        (SCENE, "He|alth", "max: F32 = 100"),
        (SCENE, "He|alth", "current = 5  from props/mill.prefab.ron:2:51"),
        (SCENE, "sp|eed", "speed = 9  from main.subscene.ron:4:49, over props/mill.prefab.ron:4:50"),
        (SCENE, "Roof/S|ails\":", "Mühle/Roof/Sails\n"),
        (SCENE, "Mühle/R|oof", "position = (0, 3, 0)  from props/mill.prefab.ron:3:30"),
        (SCENE, "cl|ip", "// The clip that it starts with."),
        (SCENE, "po|sition", "Right-handed"),
        (SCENE, "props/m|ill", "/props/mill.prefab.ron\n// Grinds corn."),
        ("more.components.ron", "\"lo|ck\"", "lock: U8 = 0\n// Which lock.\n// From 1."),
    ] {
        assert_contains(&workspace.hover(&file(path), scratch.offset(path, marked)).unwrap().unwrap().0, expected);
    }
}

#[test]
fn an_outline_and_swatches() {
    let scratch = village();
    let mut workspace = scratch.workspace();
    let names =
        |headings: Vec<subscene_baking::editing::Heading>| headings.into_iter().map(|it| it.name).collect::<Vec<_>>();
    assert_eq!(
        names(workspace.outline(&file(SCENE)).unwrap())[..6],
        ["Mühle", "Health", "Roof/Sails", "Spin", "", "Guard 🛡"]
    );
    assert_eq!(
        names(workspace.outline(&file("game.components.ron")).unwrap())[..4],
        ["Spin", "speed", "Health", "current"]
    );

    scratch.write("more.components.ron", r#"Components({ "Tint": (fields: { "eye_color": Vec3, "size": Vec3 }) })"#);
    let text = scene(
        r##"(name: "#123", components: [Tint(eye_color: (0.2159, 0, 9), size: (1, 0, 0)), Light(color: "#ff8000")])"##,
    );
    scratch.write(SCENE, &text);
    let swatches = workspace.swatches(&file(SCENE)).unwrap();
    let spelt = swatches.iter().map(|it| spell_color(it.srgb, &text[it.span.clone()]).join(" "));
    assert_eq!(spelt.collect::<Vec<_>>(), ["(0.2159, 0, 1) \"#8000ff\"", "\"#ff8000\" (1, 0.2159, 0)"]);
}

#[test]
fn each_slip_is_found_before_it_is_saved_and_its_fix_mends_it() {
    let scratch = village();
    scratch.write(
        "map.subscene.ron",
        scene(r#"(components: [TileMap(rows: ["a"], legend: { 'a': "props/mill.prefab.ron" })])"#),
    );
    let mut workspace = scratch.workspace();
    assert_eq!(workspace.diagnose(Effort::Full, &|| false).unwrap(), []);
    for (path, right, wrong) in [
        (SCENE, "Health(", "Helth("),
        (SCENE, "max:", "mxa:"),
        (SCENE, "position:", "postion:"),
        (SCENE, "Heavy", "Hevy"),
        (SCENE, "Mühle/Roof/Sails", "Mühle/Rof/Sails"),
        (SCENE, "\"Roof/Sails\":", "\"Roof/Sail\":"),
        (SCENE, "props/mill.", "prop/mill."),
        (SCENE, "props/mill.", "props/Mill."),
        (SCENE, "data/keep", "data/kep"),
        (SCENE, "Heavy), Shield]", "Heavy) Shield]"),
        (SCENE, "(9, 0, 0)),\n", "(9, 0, 0))\n"),
        (SCENE, "\"Raise\"", "\"Rise\""),
        (PREFAB, "../Vane", "Vane"),
        ("map.subscene.ron", "mill.", "mil."),
        ("data/keep.ron", "title", "titel"),
        ("game.components.ron", "Named(\"Armor\")", "Armor"),
        ("game.components.ron", "Vec3", "Vec33"),
    ] {
        let original = scratch.read(path);
        let text = original.replacen(right, wrong, 1);
        workspace.set_unsaved(&file(path), Some(text.clone().into()));
        for effort in [Effort::FirstLook, Effort::Full] {
            let found = workspace.diagnose(effort, &|| false).unwrap();
            let first = found.first().unwrap_or_else(|| panic!("`{wrong}` has no diagnostic"));
            let fixes = fixes_for(first, &file(path), &text, Lines::new(text.clone().into()).span_of(&first.place));
            let mut mended = text.clone();
            let fix = fixes.first().unwrap_or_else(|| panic!("there is no fix for {first}"));
            mended.replace_range(fix.edit.range.clone(), &fix.edit.text);
            assert_eq!(mended, original, "{first}");
        }
        workspace.set_unsaved(&file(path), None);
        assert_eq!(workspace.diagnose(Effort::Full, &|| false).unwrap(), []);
    }
}

#[test]
fn a_prefab_that_no_scene_uses_is_checked_while_it_is_open() {
    let scratch = village();
    let mut workspace = scratch.workspace();
    workspace.set_unsaved(&file("new.prefab.ron"), Some("Prefab(components: [Helth])".to_owned().into()));
    let found = workspace.diagnose(Effort::Full, &|| false).unwrap();
    assert_eq!(
        found.iter().map(|it| (it.place.to_string(), it.notes.len())).collect::<Vec<_>>(),
        [("new.prefab.ron:1:21".into(), 0)]
    );
}

#[test]
fn positions_count_utf16_units_whatever_ends_a_line() {
    let lines = Lines::new("a🛡é\r\nb\rc\n".to_owned().into());
    for (offset, position) in [(0, [0, 0]), (5, [0, 3]), (7, [0, 4]), (9, [1, 0]), (11, [2, 0]), (13, [3, 0])] {
        assert_eq!((lines.position(offset), lines.offset(position)), (position, offset));
    }
    assert_eq!([[0, 2], [0, 99], [99, 0]].map(|position| lines.offset(position)), [1, 7, 13]);
}
