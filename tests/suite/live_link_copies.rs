//! Edits to a prefab that reach the copies that the game has made.

use subscene_runtime::prelude::*;

use crate::support::*;

const ORC: &str = r#"Prefab(
    components: [Health(current: 10, max: 10)],
    children: [(name: "Axe", components: [Spin(speed: 1), Follow(target: Object("."))])],
)"#;

/// A game, and two orcs that it has made.
fn game(reaches_copies: bool) -> (Running, [Entity; 2]) {
    let scratch = Scratch::with_scene(r#"(components: [Follow(target: Prefab("orc.prefab.ron"))])"#);
    scratch.write("orc.prefab.ron", ORC);
    let mut running = Running::of(scratch);
    running.game.world.live_link_copies(reaches_copies);
    let template = running.game.at("orc.prefab.ron");
    let orcs = [(); 2].map(|()| running.game.world.instantiate(template).unwrap());
    (running, orcs)
}

#[test]
fn edited_fields_are_set_and_the_games_own_are_kept() {
    for (reaches_copies, max) in [(true, 20.0), (false, 10.0)] {
        let (mut running, [hurt, whole]) = game(reaches_copies);
        running.game.world.get_mut::<Health>(hurt).unwrap().current = 3.0;
        running.game.world.set(hurt, LocalTransform::at(Vec3::X)).unwrap();
        let edited = ORC.replace("max: 10", "max: 20").replace("Prefab(", "Prefab(position: (0, 5, 0),");
        running.save_file("orc.prefab.ron", &edited).unwrap();
        let world = &running.game.world;
        assert_eq!(world.get(hurt), Ok(&Health { current: 3.0, max }));
        assert_eq!(world.get(whole), Ok(&Health { current: 10.0, max }));
        assert_eq!(world.get::<LocalTransform>(hurt).unwrap().position, Vec3::X);
    }
}

#[test]
fn members_come_and_go_and_refer_to_their_own_copy() {
    let (mut running, orcs) = game(true);
    running.game.world.set_active(orcs[1], false).unwrap();
    let with_hat = ORC.replace(
        "children: [",
        r#"children: [(name: "Hat", usage: [Renderable], components: [Follow(target: Object("Axe"))]),"#,
    );
    running.scratch.write("orc.prefab.ron", with_hat);
    running.scratch.build();
    follow_in_background(&mut running.game.world, &mut running.library).unwrap();
    let world = &running.game.world;
    let hats = orcs.map(|orc| world.find_below(orc, "Hat").unwrap());
    for (orc, hat) in orcs.into_iter().zip(hats) {
        assert_eq!(world.get::<Follow>(hat).unwrap().target, world.find_below(orc, "Axe").unwrap());
        assert_eq!(world.get::<Parent>(hat).unwrap().entity, orc);
        assert_eq!(world.has::<Disabled>(hat), world.has::<Disabled>(orc));
        assert!(!world.has::<Prefab>(hat));
    }
    running.game.world.destroy(orcs[0]).unwrap();
    assert!(!running.game.world.is_alive(hats[0]));
    running.save_file("orc.prefab.ron", ORC).unwrap();
    assert!(!running.game.world.is_alive(hats[1]));
    assert_eq!(running.game.world.group_of(orcs[1]).unwrap().len(), 2);
}

#[test]
fn what_the_game_destroyed_stays_gone() {
    let (mut running, [unarmed, armed]) = game(true);
    let axe = running.game.world.find_below(unarmed, "Axe").unwrap();
    running.game.world.destroy(axe).unwrap();
    running.save_file("orc.prefab.ron", &ORC.replace("Spin(speed: 1)", "Spin(speed: 2), Shield")).unwrap();
    let world = &running.game.world;
    let (axe, spin) = world.read_filtered::<(Entity, &Spin), With<Shield>>().unwrap().single().unwrap();
    assert_eq!((Some(axe), spin.speed), (world.find_below(armed, "Axe"), 2.0));
}

#[test]
fn an_edit_to_a_prefab_inside_the_prefab_arrives_too() {
    let (mut running, [orc, _]) = game(true);
    running.scratch.write("hat.prefab.ron", "Prefab(components: [Team(id: 1)])");
    let with_hat = ORC.replace("children: [", r#"children: [(name: "Hat", prefab: "hat.prefab.ron"),"#);
    running.save_file("orc.prefab.ron", &with_hat).unwrap();
    running.save_file("hat.prefab.ron", "Prefab(components: [Team(id: 2)])").unwrap();
    let world = &running.game.world;
    assert_eq!(world.get(world.find_below(orc, "Hat").unwrap()), Ok(&Team { id: 2 }));
    assert_eq!(world.group_of(orc).unwrap().len(), 3);
}

#[test]
fn a_copy_in_another_copys_group_stays_its_own() {
    let (mut running, [rider, mount]) = game(true);
    let world = &mut running.game.world;
    world.destroy(world.find_below(rider, "Axe").unwrap()).unwrap();
    world.get_mut::<LinkedEntityGroup>(rider).unwrap().push(subscene_runtime::LinkedEntity { entity: mount });
    running
        .save_file("orc.prefab.ron", &ORC.replace("Spin(speed: 1)", r#"Waypoint([(look_at: Object("."))])"#))
        .unwrap();
    assert_eq!(running.game.world.read::<&Buffer<Waypoint>>().unwrap().single().unwrap()[0].look_at, mount);
}
