//! Completion, in texts as they are while someone types.

use super::*;

/// The labels at the `|`.
fn labels_in(workspace: &mut Workspace, path: &str, marked: &str) -> Vec<String> {
    workspace.set_unsaved(&file(path), Some(marked.replace('|', "").into()));
    let completions = workspace.completions(&file(path), marked.find('|').unwrap()).unwrap();
    workspace.set_unsaved(&file(path), None);
    completions.items.into_iter().map(|item| item.label).collect()
}

#[test]
fn each_place_in_a_scene_offers_what_can_be_written_there() {
    let scratch = village();
    let mut workspace = scratch.workspace();
    let mill = r#"name: "M", prefab: "props/mill.prefab.ron""#;
    let cases: &[(&str, &[&str])] = &[
        ("(components: [Health(|)])", &["current", "max"]),
        ("(components: [Health(ma|)])", &["current", "max"]),
        ("(components: [Health(max: 1, |)])", &["current"]),
        ("(components: [Health(\n|\nmax: 1)])", &["current"]),
        ("(components: [Health(m|ax: 1)])", &["current", "max"]),
        ("(components: [Health(max: 1, cu|", &["current"]),
        ("(components: [Door(armor: |)])", &["None", "Light", "Heavy"]),
        ("(components: [Door(armor: He|\nopen: true)])", &["None", "Light", "Heavy"]),
        ("(components: [Door(open: |)])", &["true", "false"]),
        ("(components: [Door(armor: \"|\")])", &["None", "Light", "Heavy"]),
        ("(components: [Tower(stats: (|))])", &["title", "costs"]),
        ("(components: [Waypoint([(), (|)])])", &["point", "look_at"]),
        ("(components: [Follow(target: |)])", &["Object", "Child", "Prefab", "Null"]),
        ("(components: [Light(kind: |)])", &["Directional", "Point", "Spot"]),
        ("(components: [TileMap(legend: { 'a': (|) })])", &["prefab", "turn", "offset"]),
        ("(components: [TileMap(legend: { '\"': \"props/|\" })])", &["mill.prefab.ron"]),
        ("(section: |)", &["Grid"]),
        ("(prefab: \"|\")", &["arm.glb", "data", "props"]),
        ("(prefab: \"props/|", &["mill.prefab.ron"]),
        ("(prefab: \"/props/m|, name: \"A\")", &["mill.prefab.ron"]),
        ("(prefab: \"../|\")", &[]),
        ("(components: [Tower(stats: File(\"data/|\"))])", &["keep.ron"]),
        ("(components: [Follow(target: Prefab(\"props/|\"))])", &["mill.prefab.ron"]),
        ("(name: \"A\", components: [Follow(target: Object(\"|\"))]), (name: \"B\"), ()", &["A", "B"]),
        (&format!("({mill}), (look_at: Object(\"M/Roof/|\"))"), &["Sails", "Vane"]),
        (&format!("({mill}, look_at: Child(\"|\"))"), &["Roof"]),
        (&format!("({mill}, overrides: {{ \"Roof/|\" }})"), &["Sails", "Vane"]),
        (&format!("({mill}, overrides: {{ \"Roof\": (), \"Roof/|\n}})"), &["Sails", "Vane"]),
        (&format!("({mill}, overrides: {{ \"Roof/Vane\": (look_at: Object(\"../|\")) }})"), &["Sails", "Vane"]),
        ("(prefab: \"arm.glb\", overrides: { \"Rig/|\": () })", &["Shoulder", "Skin"]),
        ("(prefab: \"arm.glb\", components: [Animator(clip: \"|\")])", &["Raise", "Bend", "Walk"]),
        (
            "(prefab: \"arm.glb\", components: [Animator(clips: { \"Wave\": () }, only: [\"|\"])])",
            &["Wave", "Raise", "Bend", "Walk"],
        ),
        ("(name: \"A\", components: [Follow(target: Object(\"|\n(name: \"B\"),", &["A", "B"]),
        ("(name: \"A\", components: [Follow(target: Object(\"|\"))\n(name: \"B\"),", &["A", "B"]),
        ("(prefab: \"props\\m|\")", &["mill.prefab.ron"]),
        ("(name: \"|\")", &[]),
        ("(position: (1, |))", &[]),
        ("( // a \"| comment\n)", &[]),
    ];
    let mut wrong = Vec::new();
    for (objects, expected) in cases {
        let labels = labels_in(&mut workspace, "main.subscene.ron", &format!("Subscene(objects: [\n{objects}\n])"));
        wrong.extend((labels != *expected).then(|| format!("{objects}: {labels:?}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn long_lists_have_what_fits_and_lack_what_does_not() {
    let scratch = village();
    scratch.write("bevy.components.ron", crate::exported::EXPORT);
    let mut workspace = scratch.workspace();
    let cases = [
        ("main.subscene.ron", "Subscene(objects: [(components: [Spin, |])])", "MeshRenderer", "Spin"),
        ("main.subscene.ron", "Subscene(objects: [(name: \"A\", |)])", "look_at", "name"),
        ("main.subscene.ron", "Subscene(objects: [(overrides: { \"A\": (|) })])", "delete", "prefab"),
        ("main.subscene.ron", "Subscene(objects: [(usage: [|])])", "Dynamic", "Health"),
        ("main.subscene.ron", "Subscene(objects: [(remove: [|])])", "Health", "Armor"),
        ("main.subscene.ron", "Subscene(objects: [(components: [Collider(shape: Box(|))])])", "size", "shape"),
        ("main.subscene.ron", "Subscene(objects: [(components: [MeshRenderer(material: (|))])])", "color", "mesh"),
        ("main.subscene.ron", "Subscene(objects: [(components: [game_Gate(|)])])", "hinge", "name"),
        ("main.subscene.ron", "Subscene(objects: [(prefab: \"arm.glb#|\")])", "Elbow", "arm.glb"),
        ("main.subscene.ron", "Subscene(|)", "grid", "name"),
        ("new.subscene.ron", "// Empty so far.\n|", "Subscene", "Prefab"),
        ("props/new.prefab.ron", "Prefab(children: [(name: \"A\"), (look_at: Object(\"|\"))])", "A", "Keep"),
        ("data/keep.ron", "(title: \"K\", |)", "costs", "title"),
        ("more.components.ron", "Components({ \"A\": (fields: { \"a\": List(|) }) })", "Vec3", "fields"),
        ("more.components.ron", "Components({ \"A\": (fields: { \"a\": Named(\"|\") }) })", "Armor", "Vec3"),
        ("more.components.ron", "Components({ \"A\": (fields: { \"a\": F32 }, defaults: (|)) })", "a", "kind"),
        ("project.settings.ron", "Settings(paths: { \"*\": (|) })", "textures", "target"),
        ("project.settings.ron", "Settings(allow: [\"|\"])", "positional-name", "allow"),
        ("all.collection.ron", "Collection(prefabs: [\"|\"])", "props", "prefabs"),
    ];
    for (path, marked, present, absent) in cases {
        let labels = labels_in(&mut workspace, path, marked);
        assert!(labels.iter().any(|it| it == present) && labels.iter().all(|it| it != absent), "{marked}: {labels:?}");
    }
}

#[test]
fn every_question_has_an_answer_wherever_the_text_is_cut_off() {
    let scratch = village();
    let mut workspace = scratch.workspace();
    let main = file("main.subscene.ron");
    let mut offered = 0;
    for (cut, _) in MAIN.char_indices().step_by(5) {
        workspace.set_unsaved(&main, Some(MAIN[..cut].to_owned().into()));
        let completions = workspace.completions(&main, cut).unwrap();
        assert!(MAIN[..cut].get(completions.replaced).is_some());
        offered += usize::from(!completions.items.is_empty());
        workspace.hover(&main, cut).unwrap();
        assert!(
            workspace
                .outline(&main)
                .unwrap()
                .iter()
                .all(|it| it.span.start <= it.name_span.start && it.name_span.end <= it.span.end)
        );
        assert!(!workspace.diagnose(subscene_baking::editing::Effort::FirstLook, &|| false).unwrap().is_empty());
    }
    assert!(offered > 50, "{offered}");
}
