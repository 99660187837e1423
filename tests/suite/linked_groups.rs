//! What belongs to an entity shares its fate, and a copy stays apart from its template.

use subscene_render::View;
use subscene_runtime::prelude::*;

use crate::support::*;

fn drawn(loaded: &Loaded) -> Vec<String> {
    loaded.seen(&View::all_around(Vec3::ZERO))
}

#[test]
fn additional_entities_go_with_their_owner() {
    for kind in ["usage: [Dynamic]", "static: true"] {
        let objects =
            format!(r#"(name: "Crate", {kind}, components: [MeshRenderer(materials: [(), (color: (1, 0, 0, 0.5))])])"#);
        let mut loaded = Loaded::from(&stock(&objects, &[]));
        let owner = loaded.at("Crate");
        loaded.world.set_active(owner, false).unwrap();
        assert_eq!(drawn(&loaded), [""; 0]);
        loaded.world.set_active(owner, true).unwrap();
        assert_eq!(drawn(&loaded), ["Crate", "Crate+1"]);
        loaded.world.destroy(owner).unwrap();
        assert!(loaded.world.is_empty());
    }
}

#[test]
fn what_is_inactive_by_itself_does_not_wake_with_its_group() {
    for starts_active in [true, false] {
        let objects = format!(
            r#"(name: "Car", linked: true, active: {starts_active}, usage: [Dynamic], children: [
                (name: "Body", components: [MeshRenderer]), (name: "Roof", components: [MeshRenderer]),
                (name: "Wreck", active: false, components: [MeshRenderer])])"#
        );
        let mut loaded = Loaded::from(&stock(&objects, &[]));
        let [car, roof, wreck] = ["Car", "Car/Roof", "Car/Wreck"].map(|path| loaded.at(path));
        loaded.world.set_active(roof, false).unwrap();
        for _ in 0..2 {
            loaded.world.set_active(car, false).unwrap();
            assert_eq!(drawn(&loaded), [""; 0]);
            loaded.world.set_active(car, true).unwrap();
            assert_eq!(drawn(&loaded), ["Car/Body"]);
        }
        loaded.world.set_active(wreck, true).unwrap();
        assert_eq!(drawn(&loaded), ["Car/Body", "Car/Wreck"]);
    }
}

#[test]
fn a_copy_still_names_its_template() {
    let slime =
        r#"Prefab(components: [Follow(target: Prefab("slime.prefab.ron")), Waypoint([(look_at: Object("."))])])"#;
    let mut loaded =
        load(r#"(components: [Follow(target: Prefab("slime.prefab.ron"))])"#, &[("slime.prefab.ron", slime)]);
    let template = loaded.get::<Follow>("#0").target;
    let copy = loaded.world.instantiate(template).unwrap();
    let mut copies = vec![copy, loaded.world.instantiate(copy).unwrap()];
    copies.extend(loaded.world.instantiate_batch(template, 3).unwrap().iter());
    for copy in copies {
        assert_eq!(loaded.world.get::<Follow>(copy).unwrap().target, template);
        assert_eq!(loaded.world.get::<Buffer<Waypoint>>(copy).unwrap()[0].look_at, copy);
    }
}

#[test]
fn a_part_of_a_copy_is_found_after_its_template_is_edited() {
    let orc = |first: &str| {
        format!(
            r#"Prefab(children: [{first} (name: "Head", components: [Health(max: 1)]), (name: "Tail", components: [Health(max: 2)])])"#
        )
    };
    let scratch = Scratch::with_scene(r#"(components: [Follow(target: Prefab("orc.prefab.ron"))])"#);
    scratch.write("orc.prefab.ron", orc(""));
    let mut running = Running::of(scratch);
    let template = running.game.get::<Follow>("#0").target;
    let early = running.game.world.instantiate(template).unwrap();
    running.save_file("orc.prefab.ron", &orc(r#"(name: "Hat", components: [Health(max: 9)]),"#)).unwrap();
    let late = running.game.world.instantiate(template).unwrap();
    let world = &running.game.world;
    let max = |root, path| world.find_below(root, path).map(|part| world.get::<Health>(part).unwrap().max);
    assert_eq!(["Hat", "Head", "Tail"].map(|path| max(early, path)), [None, Some(1.0), Some(2.0)]);
    assert_eq!(["Hat", "Head", "Tail"].map(|path| max(late, path)), [Some(9.0), Some(1.0), Some(2.0)]);
}

#[test]
fn a_new_member_shares_what_the_game_did_to_its_group() {
    let car = |more: &str| {
        format!(
            r#"(name: "Car", linked: true, usage: [Dynamic], children: [(name: "Body", components: [MeshRenderer]), {more}])"#
        )
    };
    // Deeper than one group lists.
    let nested =
        r#"(name: "N", linked: true, children: ["#.repeat(8) + "(components: [MeshRenderer])," + &"]),".repeat(8);
    for more in [r#"(name: "Horn", components: [MeshRenderer])"#, &nested] {
        let mut running = Running::new(&car(""));
        running.game.world.destroy(running.game.at("Car")).unwrap();
        assert!(running.save(&car(more)).unwrap().added.is_empty() && running.game.world.is_empty());

        let mut running = Running::new(&car(""));
        let owner = running.game.at("Car");
        running.game.world.set_active(owner, false).unwrap();
        running.save(&car(more)).unwrap();
        assert_eq!(drawn(&running.game), [""; 0]);
        running.game.world.set_active(owner, true).unwrap();
        assert_eq!(drawn(&running.game).len(), 2);
    }
}

#[test]
fn a_copy_never_owns_a_member_of_the_original() {
    let car = r#"(name: "Car", linked: true, usage: [], children: [(name: "Wheel", section: 2, usage: [])])"#;
    assert_contains(diagnostics(&project(car, &[])), "warning[split-group]");
    let mut loaded = load(car, &[]);
    loaded.world.unload_section(loaded.scene, 2).unwrap();
    let copy = loaded.world.instantiate(loaded.at("Car")).unwrap();
    loaded.world.load_section(loaded.scene, 2).unwrap();
    loaded.world.destroy(copy).unwrap();
    assert_eq!(loaded.state().into_keys().collect::<Vec<_>>(), ["Car", "Car/Wheel"]);
}

#[test]
fn a_member_that_the_game_added_stays_through_a_live_edit() {
    let car = |more: &str| format!(r#"(name: "Car", linked: true, usage: [], children: [{more}])"#);
    let mut running = Running::new(&car(""));
    let owner = running.game.at("Car");
    let entity = running.game.world.spawn(Spin::default()).unwrap();
    running.game.world.get_mut::<LinkedEntityGroup>(owner).unwrap().push(subscene_runtime::LinkedEntity { entity });
    running.save(&car("(usage: [])")).unwrap();
    running.game.world.destroy(owner).unwrap();
    assert!(running.game.world.is_empty());
}

#[test]
fn a_member_that_leaves_a_group_that_is_off_wakes() {
    let part = r#"(name: "Part", components: [MeshRenderer])"#;
    let car = |linked: bool, inner: &str, outer: &str| {
        format!(
            r#"(name: "Car", linked: {linked}, usage: [], children: [(name: "Seat", linked: {linked}, usage: [], children: [{inner}]), {outer}]),"#
        )
    };
    for (after, awake) in [(car(true, "", "") + part, 1), (car(false, part, ""), 1), (car(true, "", part), 0)] {
        let mut running = Running::new(&car(true, part, ""));
        running.game.world.set_active(running.game.at("Car"), false).unwrap();
        running.save(&after).unwrap();
        assert_eq!(drawn(&running.game).len(), awake, "{after}");
    }
}
