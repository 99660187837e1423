//! The world remembers how it instantiated a template. Whatever happens to that, a copy must be what it would have been anyway.

use subscene_runtime::prelude::*;

use crate::support::*;

const SQUAD: &str = r#"Prefab(
    components: [Health, Shield, Team(id: 1), Region(id: 2), Follow(target: Prefab("squad.prefab.ron"))],
    disabled: ["Shield"],
    children: [
        (name: "A", components: [Spin, Waypoint([(look_at: Object("B")), (), (look_at: Object("."))])]),
        (name: "B", components: [Follow(target: Object("A")), Waypoint([(look_at: Object("A"))])]),
    ],
)"#;

#[derive(Component, Clone, Copy)]
#[component(sparse)]
struct Burning;

/// Each member's values, with the copy's own handles as positions in its group.
fn describe(world: &World, root: Entity) -> String {
    let members = world.group_of(root).unwrap();
    let mut text = String::new();
    for member in &members {
        for component in world.components(*member).unwrap() {
            text += &format!("{component:?} {}\n", component.is_enabled());
        }
    }
    let mut words: Vec<String> = text.split_inclusive([' ', ',', ')', ']', '\n']).map(String::from).collect();
    for (position, member) in members.iter().enumerate() {
        let handle = member.to_string();
        for word in words.iter_mut().filter(|word| word[..word.len() - 1] == handle) {
            *word = format!("member {position}");
        }
    }
    words.concat()
}

#[test]
fn every_change_to_a_template_shows_in_the_next_copy() {
    type Change = fn(&mut World, Entity, Entity);
    let changes: &[Change] = &[
        |world, root, _| world.get_mut::<Health>(root).unwrap().max = 5.0,
        |world, root, _| world.set_enabled::<Shield>(root, true).unwrap(),
        |world, root, _| world.set(root, Team { id: 7 }).unwrap(),
        |world, root, _| world.set(root, Region { id: 7 }).unwrap(),
        |world, _, part| world.add(part, Health::default()).unwrap(),
        |world, _, part| world.add(part, Burning).unwrap(),
        |world, _, part| world.remove::<Spin>(part).unwrap(),
        |world, _, part| world.get_mut::<Buffer<Waypoint>>(part).unwrap().clear(),
        |world, _, part| world.destroy(part).unwrap(),
        |world, _, part| world.set_active(part, false).unwrap(),
        |world, _, _| {
            let spins = world.query_filtered::<&mut Spin, With<Prefab>>().unwrap();
            spins.into_iter().for_each(|spin| spin.speed = 3.0);
        },
    ];
    for (index, change) in changes.iter().enumerate() {
        let objects = r#"(components: [Follow(target: Prefab("squad.prefab.ron"))])"#;
        let mut loaded = load(objects, &[("squad.prefab.ron", SQUAD)]);
        let (root, part) = (loaded.at("squad.prefab.ron"), loaded.at("squad.prefab.ron/A"));
        let world = &mut loaded.world;
        // A batch is always worked out afresh.
        let copies = |world: &mut World| {
            let afresh = world.instantiate_batch(root, 1).unwrap().get(0).unwrap();
            let expected = describe(world, afresh);
            for _ in 0..3 {
                let copy = world.instantiate(root).unwrap();
                assert_eq!(describe(world, copy), expected, "with change {index}");
            }
            expected
        };
        let before = copies(world);
        change(world, root, part);
        assert_ne!(copies(world), before, "change {index} changes nothing");
        world.check_consistency().unwrap();
    }
}

#[test]
fn a_template_that_has_gone_is_not_copied_from_memory() {
    let objects = r#"(components: [Follow(target: Prefab("squad.prefab.ron"))])"#;
    let mut loaded = load(objects, &[("squad.prefab.ron", SQUAD)]);
    let root = loaded.at("squad.prefab.ron");
    loaded.world.instantiate(root).unwrap();
    loaded.world.unload(loaded.scene).unwrap();
    assert_eq!(loaded.world.instantiate(root), Err(subscene_runtime::Error::NotAlive(root)));
}
