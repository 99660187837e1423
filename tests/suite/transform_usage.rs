//! The rules of transform usage flags, and the values that they give.

use proptest::prelude::*;
use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, Plugin, TransformUsageFlags as Flags};
use subscene_runtime::prelude::*;

use crate::support::*;

#[derive(Authoring, Deserialize)]
struct Additional {
    flags: String,
}

const LETTERS: [(char, Flags); 5] = [
    ('R', Flags::RENDERABLE),
    ('D', Flags::DYNAMIC),
    ('W', Flags::WORLD_SPACE),
    ('N', Flags::NON_UNIFORM_SCALE),
    ('M', Flags::MANUAL_OVERRIDE),
];

fn flags(letters: &str) -> Flags {
    LETTERS.into_iter().filter(|(letter, _)| letters.contains(*letter)).fold(Flags::NONE, |all, (_, flag)| all | flag)
}

fn plugin() -> Plugin {
    Plugin::new("test").baker(|additional: &Additional, baker: &mut Baker| {
        baker.create_entity(flags(&additional.flags));
        Ok(())
    })
}

/// The fields of the first of these nested objects.
fn fields(chain: &[&str]) -> String {
    let (own, additional) = chain[0].split_once(" + ").map_or((chain[0], None), |(own, other)| (own, Some(other)));
    let parts = [
        (!own.contains('-')).then(|| format!("usage: [{}]", flags(own).to_string().replace(" |", ","))),
        own.contains('*').then(|| "scale: (1, 2, 3)".into()),
        own.contains("s:").then(|| "static: true".into()),
        additional.map(|flags| format!("components: [Additional(flags: {flags:?})]")),
        (chain.len() > 1).then(|| format!("children: [({})]", fields(&chain[1..]))),
    ];
    parts.into_iter().flatten().fold("name: \"o\"".into(), |all, part| format!("{all}, {part}"))
}

fn outcome(loaded: &Loaded, path: &str) -> String {
    let Some(entity) = loaded.world.find(loaded.scene, path) else { return "gone".into() };
    let world = &loaded.world;
    let has = [
        ("LTW", world.has::<LocalToWorld>(entity)),
        ("LT", world.has::<LocalTransform>(entity)),
        ("P", world.has::<Parent>(entity)),
        ("PTM", world.has::<PostTransformMatrix>(entity)),
    ];
    let names: Vec<_> = has.into_iter().filter(|(_, has)| *has).map(|(name, _)| name).collect();
    if names.is_empty() { "bare".into() } else { names.join(" ") }
}

#[test]
fn every_listed_hierarchy_gets_its_components() {
    let cases: Vec<_> = include_str!("../cases/transform-usage.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once("=>"))
        .collect();
    assert_eq!(cases.len(), 82);
    for (hierarchy, expected) in cases {
        let chain: Vec<_> = hierarchy.trim().split(" > ").collect();
        let (project, mut path) = match hierarchy.starts_with("p:") {
            true => (
                project(
                    r#"(components: [Follow(target: Prefab("p.prefab.ron"))])"#,
                    &[("p.prefab.ron", &format!("Prefab({})", fields(&chain)))],
                ),
                "p.prefab.ron".to_owned(),
            ),
            false => (project(&format!("({})", fields(&chain)), &[]), "o".to_owned()),
        };
        let (loaded, mut found) = (Loaded::from(&project.plugin(plugin())), Vec::new());
        for object in chain {
            found.push(outcome(&loaded, &path));
            found.extend(object.contains('+').then(|| outcome(&loaded, &format!("{path}+1"))));
            path += "/o";
        }
        assert_eq!(found.join(" ; "), expected.replace("[T]", "").trim(), "for {hierarchy}");
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn nothing_jumps_however_mirrored_or_sheared(
        chain in prop::collection::vec((prop::array::uniform3(-180..180), prop::array::uniform3(prop::sample::select(vec![-2.0f32, -1.0, 0.5, 1.0, 1.0, 3.0])), 0..4usize), 1..5),
    ) {
        let objects = chain.iter().rev().fold(String::new(), |inner, (angles, scale, usage)| {
            let usage = ["Renderable", "Dynamic", "Dynamic, WorldSpace", "Dynamic, NonUniformScale"][*usage];
            format!("(name: \"o\", position: (1, 2, 3), rotation: {angles:?}, scale: {scale:?}, usage: [{usage}], children: [{inner}])")
        });
        let (loaded, mut authored, mut path) = (load(&objects, &[]), Mat4::IDENTITY, "o".to_owned());
        for (angles, scale, _) in chain {
            let [x, y, z] = angles.map(|degrees| (degrees as f32).to_radians());
            let rotation = Quat::from_rotation_y(y) * Quat::from_rotation_x(x) * Quat::from_rotation_z(z);
            let (parent, entity) = (authored, loaded.at(&path));
            authored *= Mat4::from_scale_rotation_translation(scale.into(), rotation, Vec3::new(1.0, 2.0, 3.0));
            prop_assert!(loaded.get::<LocalToWorld>(&path).matrix.abs_diff_eq(authored, 1e-3));
            if let Ok(local) = loaded.world.get::<LocalTransform>(entity) {
                let post = loaded.world.get::<PostTransformMatrix>(entity).map_or(Mat4::IDENTITY, |post| post.matrix);
                let parent = if loaded.world.has::<Parent>(entity) { parent } else { Mat4::IDENTITY };
                prop_assert!(local.scale >= 0.0 && (parent * local.to_matrix() * post).abs_diff_eq(authored, 1e-3));
            }
            path += "/o";
        }
    }
}

#[test]
fn a_tiny_scale_is_judged_relative_to_its_size() {
    let loaded = load(
        r#"(name: "a", scale: (0.0001, 0.0002, 0.0001), usage: [Dynamic]), (name: "b", scale: (1000, 1000.001, 1000), usage: [Dynamic])"#,
        &[],
    );
    assert_eq!([outcome(&loaded, "a"), outcome(&loaded, "b")], ["LTW LT PTM", "LTW LT"]);
}

#[test]
fn static_beats_dynamic_with_a_warning_that_names_who_asked() {
    assert_contains(
        diagnostics(&project("(static: true, components: [Spin])", &[])),
        "the component `Spin` asks for `Dynamic`",
    );
}

#[test]
fn a_transform_that_nothing_uses_gets_a_warning() {
    assert_contains(
        diagnostics(&project("(position: (1, 0, 0), components: [Health])", &[])),
        "nothing uses this object's transform",
    );
}

#[test]
fn only_manual_override_lets_a_baker_add_transforms() {
    fn add_transform(additional: &Additional, baker: &mut Baker) -> Result<(), BakeError> {
        let entity = baker.entity(flags(&additional.flags));
        baker.add(entity, LocalTransform::at(Vec3::X))
    }
    let with = |flags: &str| {
        project(&format!("(components: [Additional(flags: {flags:?})])"), &[])
            .plugin(Plugin::new("test").baker(add_transform))
    };
    assert_contains(diagnostics(&with("D")), "the baker `add_transform` adds `LocalTransform`");
    assert_eq!(Loaded::from(&with("M")).get::<LocalTransform>("#0").position, Vec3::X);
}
