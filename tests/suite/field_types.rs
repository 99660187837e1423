//! Enums with data, options, vectors and short strings, from the source to the world.

use subscene_baking::{Plugin, TransformUsageFlags};
use subscene_runtime::glam::{DVec3, IVec2};
use subscene_runtime::prelude::*;
use subscene_runtime::reflect::{append_bytes, from_bytes};

use crate::support::*;

const COLONY: (&str, &str) = (
    "colony.components.ron",
    r#"Components({
        "Order": (variants: { "Idle": (), "Walk": [IVec2], "Attack": { "target": Entity, "fiercely": Bool } }),
        "Colonist": (fields: { "name": ShortString(6), "bed": Option(Entity), "home": DVec3, "vote": Option(Bool) }),
    })"#,
);

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[repr(u8)]
enum Order {
    #[default]
    Idle,
    Walk(IVec2),
    Attack {
        target: Entity,
        fiercely: bool,
    },
}

components! { Colonist { name: ShortString<6>, bed: Option<Entity>, home: DVec3, vote: Maybe<bool> } }

const OBJECTS: &str = r#"
    (name: "Bed", components: [Order]),
    (name: "Ann", components: [
        Order(Attack(target: Object("Bo"), fiercely: true)),
        Colonist(name: "Änn", bed: Some(Object("Bed")), home: (1e12, 0.1, 0), vote: false),
    ]),
    (name: "Bo", section: 1, components: [Order(Walk((-1, 2147483647))), Colonist]),
"#;

fn check_colony(loaded: &Loaded) {
    assert_eq!(*loaded.get::<Order>("Bed"), Order::Idle);
    assert_eq!(*loaded.get::<Order>("Ann"), Order::Attack { target: loaded.at("Bo"), fiercely: true });
    assert_eq!(*loaded.get::<Order>("Bo"), Order::Walk(IVec2::new(-1, i32::MAX)));
    let ann = Colonist {
        name: "Änn".parse().unwrap(),
        bed: Some(loaded.at("Bed")),
        home: DVec3::new(1e12, 0.1, 0.0),
        vote: Maybe::Some(false),
    };
    assert_eq!(*loaded.get::<Colonist>("Ann"), ann);
    assert_eq!(*loaded.get::<Colonist>("Bo"), Colonist::default());
}

#[test]
fn declared_and_derived_types_bake_alike() {
    check_colony(&load(OBJECTS, &[COLONY]));
    let usage = TransformUsageFlags::NONE;
    let plugin = Plugin::new("colony").component::<Order>(usage).component::<Colonist>(usage);
    check_colony(&Loaded::from(&project(OBJECTS, &[]).plugin(plugin)));
}

#[test]
fn only_the_variant_in_use_has_references_when_a_prefab_is_copied() {
    let squad = r#"Prefab(children: [
        (name: "A", components: [Order(Attack(target: Object("B"))), Colonist(bed: Object("B"))]),
        (name: "B", components: [Order(Walk((1, 1))), Colonist]),
    ])"#;
    let files = [COLONY, ("squad.prefab.ron", squad)];
    let Loaded { mut world, .. } = load(r#"(components: [Follow(target: Prefab("squad.prefab.ron"))])"#, &files);
    let template = world.template(PrefabId::of("squad.prefab.ron")).unwrap();
    let mut roots = vec![world.instantiate(template).unwrap(), world.instantiate(template).unwrap()];
    roots.extend(world.instantiate_batch(template, 3).unwrap().iter());
    for root in roots {
        let [a, b] = ["A", "B"].map(|name| world.find_below(root, name).unwrap());
        assert_eq!(world.get(a), Ok(&Order::Attack { target: b, fiercely: false }));
        assert_eq!(world.get::<Colonist>(a).unwrap().bed, Some(b));
        assert_eq!(world.get(b), Ok(&Order::Walk(IVec2::ONE)));
        assert_eq!(world.get::<Colonist>(b).unwrap().bed, None);
    }
}

#[test]
fn placeholders_resolve_in_variants_and_options() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    let target = commands.spawn(Health::default());
    commands.spawn((Order::Attack { target, fiercely: true }, Colonist { bed: Some(target), ..Colonist::default() }));
    commands.play(&mut world).unwrap();
    let target = world.read_filtered::<Entity, With<Health>>().unwrap().single().unwrap();
    let (order, colonist) = world.read::<(&Order, &Colonist)>().unwrap().single().unwrap();
    assert_eq!((*order, colonist.bed), (Order::Attack { target, fiercely: true }, Some(target)));
}

#[test]
fn bytes_that_no_value_has_are_refused() {
    let mut attack = Vec::new();
    append_bytes(&Order::Attack { target: Entity::NULL, fiercely: true }, &mut attack);
    let flag = attack.iter().rposition(|byte| *byte == 1).unwrap();
    attack[flag] = 2;
    assert!(from_bytes::<Order>(&attack).is_err());
    // The same byte is padding in another variant.
    attack[0] = 0;
    assert_eq!(from_bytes::<Order>(&attack).unwrap(), Order::Idle);
    attack[0] = 3;
    assert!(from_bytes::<Order>(&attack).is_err());

    let mut colonist = Vec::new();
    append_bytes(&Colonist::default(), &mut colonist);
    colonist[0] = 0xFF;
    assert!(from_bytes::<Colonist>(&colonist).is_err());
}

#[test]
fn mistakes_are_named() {
    for (component, message) in [
        (r#"Colonist(name: "Annabel")"#, "takes 7 bytes, and there is room for 6"),
        (r#"Colonist(name: "ÄÄÄÄ")"#, "takes 8 bytes"),
        ("Order(Atack())", "`Attack`"),
        ("Order(Attack(targt: Null))", "`target`"),
        ("Order(Walk((1.5, 2)))", "whole"),
        ("Order(Walk((1, 2), 3))", "Walk"),
        ("Order(Idle(3))", "Idle"),
        (r#"Colonist(bed: Object("Nowhere"))"#, "Nowhere"),
    ] {
        let shown = diagnostics(&project(&format!("(components: [{component}])"), &[COLONY]));
        assert_contains(&shown, "error");
        assert_contains(&shown, message);
    }
}

#[test]
fn an_override_replaces_a_variant_whole() {
    let files = [COLONY, ("a.prefab.ron", "Prefab(components: [Order(Attack(fiercely: true))])")];
    let loaded = load(r#"(prefab: "a.prefab.ron", components: [Order(Walk((1, 2)))])"#, &files);
    assert_eq!(*loaded.get::<Order>("#0"), Order::Walk(IVec2::new(1, 2)));
}

#[test]
fn variants_convert_field_by_field() {
    #[derive(Component, Clone, Copy, Debug, PartialEq)]
    #[repr(u8)]
    enum Order {
        #[component(alias = "Attack")]
        Fight {
            rounds: u32,
            #[component(alias = "target")]
            foe: Entity,
        },
        Walk(IVec2),
        Idle,
    }
    components! { Colonist { bed: Option<Entity>, name: ShortString<20> } }
    let mut world = World::new();
    world.register::<Order>().unwrap();
    world.register::<Colonist>().unwrap();
    let scene = world.load(&project(OBJECTS, &[COLONY]).to_library().unwrap(), "main").unwrap();
    let loaded = Loaded { world, scene };
    assert_eq!(*loaded.get::<Order>("Ann"), Order::Fight { rounds: 0, foe: loaded.at("Bo") });
    assert_eq!(*loaded.get::<Order>("Bo"), Order::Walk(IVec2::new(-1, i32::MAX)));
    assert_eq!(*loaded.get::<Order>("Bed"), Order::Idle);
    assert_eq!(*loaded.get::<Colonist>("Ann"), Colonist { bed: Some(loaded.at("Bed")), name: "Änn".parse().unwrap() });
}

#[test]
fn a_live_edit_changes_variants_and_keeps_the_games_other_fields() {
    let scratch = Scratch::with_scene(OBJECTS);
    scratch.write(COLONY.0, COLONY.1);
    let mut running = Running::of(scratch);
    let ann = running.game.at("Ann");
    running.game.world.get_mut::<Colonist>(ann).unwrap().vote = Maybe::None;
    let edited = OBJECTS
        .replace(r#"Attack(target: Object("Bo"), fiercely: true)"#, "Walk((3, 4))")
        .replace("Walk((-1, 2147483647))", r#"Attack(target: Object("Ann"))"#)
        .replace(r#"Some(Object("Bed"))"#, "None");
    running.save(&edited).unwrap();
    assert_eq!(*running.game.get::<Order>("Ann"), Order::Walk(IVec2::new(3, 4)));
    assert_eq!(*running.game.get::<Order>("Bo"), Order::Attack { target: ann, fiercely: false });
    let colonist = running.game.get::<Colonist>("Ann");
    assert_eq!((colonist.bed, colonist.vote), (None, Maybe::None));
}

#[test]
fn inspect_shows_them_as_they_are_written() {
    let scratch = Scratch::with_scene(OBJECTS);
    scratch.write(COLONY.0, COLONY.1);
    scratch.bake("scenes", 0);
    let (shown, _) = scratch.bake("inspect baked main --json", 0);
    for part in ["Attack", "Walk", "Änn", "2147483647"] {
        assert_contains(&shown, part);
    }
}

#[test]
fn former_names_in_declarations_keep_scenes_baking() {
    let renamed = r#"Components({
        "Settler": (alias: "Colonist", fields: { "called": Alias("name", ShortString(6)), "mood": Enum(["Calm", Alias("Mad", "Angry")]) }),
    })"#;
    let files = [("colony.components.ron", renamed)];
    let old = load(r#"(components: [Colonist(name: "Ann", mood: Mad)])"#, &files);
    let new = load(r#"(components: [Settler(called: "Ann", mood: Angry)])"#, &files);
    assert_eq!(old.state(), new.state());
    let both = project(r#"(components: [Settler(name: "Ann", called: "Bo")])"#, &files);
    assert_contains(diagnostics(&both), "error");
}

#[test]
fn handles_and_short_strings_go_through_serde() {
    let mut world = World::new();
    let values = (
        world.spawn(()).unwrap(),
        PrefabId::of("orc.prefab.ron"),
        AssetRef::<Stats>::of("axe.ron"),
        ShortString::<4>::truncated("Grub"),
    );
    let text = serde_json::to_string(&values).unwrap();
    assert_eq!(values, serde_json::from_str(&text).unwrap());
    assert!(serde_json::from_str::<ShortString<3>>("\"Grub\"").is_err());
}
