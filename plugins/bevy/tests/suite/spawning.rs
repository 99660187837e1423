//! Whole scenes, templates and live edits.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use subscene_bevy::*;
use subscene_runtime::PrefabId;
use subscene_runtime::glam::{Quat, Vec3};
use subscene_runtime::scene::LoadError;

use crate::support::*;

#[test]
fn a_scene_arrives_with_its_components_hierarchy_names_and_blobs() {
    let mut game = Game::new(VILLAGE);
    let root = game.load(());
    let [mill, sails, guard, ghost, lair] =
        ["Mill", "Mill/Sails", "Guard", "Ghost", "Lair"].map(|path| game.at(root, path));
    assert_eq!(
        (game.get::<Health>(mill), game.get::<Name>(sails).as_str()),
        (&Health { current: 3.0, max: 5.0 }, "Mill/Sails")
    );
    assert_eq!([mill, sails, guard].map(|entity| game.get::<ChildOf>(entity).parent()), [root, mill, root]);
    assert_eq!([guard, mill].map(|entity| game.get::<Follow>(entity).target.get()), [Some(sails), None]);
    assert_eq!(
        game.get::<BakedBuffer<Stop>>(guard).iter().map(|stop| stop.at.get()).collect::<Vec<_>>(),
        [Some(mill), Some(guard)]
    );
    assert_eq!(game.app.world().resource::<Baked>().blob(game.get::<Sign>(mill).text), Some("Flour"));
    assert!(game.world().get::<Disabled>(ghost).is_some() && game.world().get::<Transform>(lair).is_none());
    assert_eq!(game.world().query::<&Health>().iter(game.app.world()).count(), 1);
}

#[test]
fn two_instances_refer_to_their_own_entities_and_unload_apart() {
    let mut game = Game::new(VILLAGE);
    let (empty, [first, second]) = (game.count(), [0.0, 100.0].map(|x| game.load(Transform::from_xyz(x, 0.0, 0.0))));
    for (root, x) in [(first, 4.0), (second, 104.0)] {
        let sails = game.get::<Follow>(game.at(root, "Guard")).target.get().unwrap();
        assert_eq!(game.get::<GlobalTransform>(sails).translation(), Vec3::new(x, 3.0, 0.0));
    }
    let (strayed, other, text) =
        (game.at(first, "Mill/Sails"), game.at(second, "Mill/Sails"), game.get::<Sign>(game.at(first, "Mill")).text);
    game.world().entity_mut(strayed).remove::<ChildOf>();
    game.world().despawn(first);
    game.app.update();
    assert!(!game.exists(strayed) && game.exists(other));
    game.world().entity_mut(second).remove::<BakedScene>();
    game.app.update();
    assert_eq!((game.count(), game.app.world().resource::<Baked>().blob(text)), (empty + 1, None));
    game.world().entity_mut(second).insert(BakedScene::new("main"));
    let old = {
        game.settle(second);
        game.at(second, "Mill")
    };
    game.world().entity_mut(second).insert(BakedScene::new("main"));
    game.settle(second);
    assert!(!game.exists(old) && game.exists(game.at(second, "Mill")));
}

#[test]
fn spawning_keeps_to_its_budget_and_tells_each_state() {
    #[derive(Resource, Default)]
    struct Seen(Vec<(String, usize)>);
    let link = |at| format!("(name: \"{at}\", components: [Health, Follow(target: Object(\"{}\"))]),", 4999 - at);
    let mut game = Game::new(&(0..5000).map(link).collect::<String>());
    let note = |states: Query<&BakedSceneState>, spawned: Query<&Health>, mut seen: ResMut<Seen>| {
        seen.0.extend(states.iter().map(|state| (format!("{state:?}"), spawned.count())));
    };
    game.app.init_resource::<Seen>().add_systems(bevy_app::Update, note);
    let root = game.load(());
    let mut seen = game.world().remove_resource::<Seen>().unwrap().0;
    seen.dedup();
    assert_eq!([&seen[0], seen.last().unwrap()], [&("Loading".into(), 0), &("Ready".into(), 5000)]);
    assert!(seen.windows(2).all(|frames| frames[1].1 - frames[0].1 <= 1024) && seen[1].0 == "Spawning");
    assert_eq!(game.get::<Follow>(game.at(root, "3")).target.get(), Some(game.at(root, "4996")));
}

#[test]
fn a_failure_is_a_state_with_its_cause() {
    let mut game = Game::new("");
    let root = game.world().spawn(BakedScene::new("mian")).id();
    game.settle(root);
    assert!(matches!(game.get(root), BakedSceneState::Failed(LoadError::UnknownScene { .. })));
    let mut game = Game::new("");
    std::fs::remove_dir_all(game.folder.path().join("baked")).unwrap();
    let root = game.load(());
    assert!(matches!(game.get(root), BakedSceneState::Failed(LoadError::NotBaked(_))));
    game.save(VILLAGE);
    let root = game.load(());
    assert!(matches!(game.get(root), BakedSceneState::Ready));
}

#[test]
fn world_matrices_are_exact_with_mirrors_shear_and_flattening() {
    let objects = |turn: u32| {
        ["Renderable", "Dynamic"].map(|usage| ["(1, 2, 3)", "(-1, 1, 1)", "(2, 0, 1)", "2"].map(|scale| format!(
        "(position: (1, 2, 3), rotation: (10, 20, 30), scale: {scale}, usage: [{usage}], children: [(rotation: ({turn}, 0, 50), position: (0, 1, 0), usage: [Renderable], children: [
            (rotation: (5, 6, 7), scale: (1, 3, -2), usage: [Renderable]), (rotation: (0, 45, 0), usage: [Dynamic, WorldSpace], children: [(position: (1, 1, 1), usage: [Renderable])]),
        ])]),")).concat()).concat()
    };
    let mut game = Game::new(&objects(40));
    let root = game.load(Transform::from_xyz(5.0, 0.0, 0.0).with_rotation(Quat::from_rotation_y(1.0)));
    game.assert_placed(root);
    let count = game.count();
    game.save(&objects(70));
    game.assert_placed(root);
    assert_eq!(game.count(), count);
}

#[test]
fn a_template_is_spawned_whole_and_outlives_its_scene() {
    let mut game = Game::new(VILLAGE);
    let (empty, root) = (game.count(), game.load(()));
    let by_link = game.get::<Follow>(game.at(root, "Lair")).target;
    let orcs = [BakedTemplate::from(by_link), PrefabId::of("orc.prefab.ron").into()].map(|template| {
        game.world().commands().spawn_template(template).insert(Transform::from_xyz(0.0, 9.0, 0.0)).id()
    });
    game.world().flush();
    game.world().despawn(root);
    game.app.update();
    for orc in orcs {
        let axe = game.get::<Follow>(orc).target.get().unwrap();
        assert_eq!(
            (game.get::<ChildOf>(axe).parent(), game.get::<GlobalTransform>(axe).translation()),
            (orc, Vec3::new(1.0, 9.0, 0.0))
        );
        assert_eq!(
            (game.get::<Health>(orc).max, game.app.world().resource::<Baked>().blob(game.get::<Sign>(orc).text)),
            (7.0, Some("Grr"))
        );
    }
    assert_eq!(game.count(), empty + 6);
    orcs.into_iter().for_each(|orc| assert!(game.world().despawn(orc)));
    assert_eq!(game.count(), empty);
}

#[test]
fn a_linked_object_takes_its_descendants_with_it() {
    let mut game = Game::new(
        r#"(name: "A", linked: true, static: true, usage: [Renderable], children: [
        (name: "B", linked: true, usage: [Renderable], children: [(name: "C", usage: [Renderable])]), (name: "D", usage: [Renderable])])"#,
    );
    let root = game.load(());
    let all = ["A", "A/B", "A/B/C", "A/D"].map(|path| game.at(root, path));
    game.world().despawn(all[1]);
    assert_eq!(all.map(|entity| game.exists(entity)), [true, false, false, true]);
    game.world().despawn(all[0]);
    assert!(!game.exists(all[3]));
}

#[test]
fn each_member_goes_with_its_innermost_group_however_deep() {
    let chain =
        r#"(name: "N", linked: true, usage: [], children: ["#.repeat(8) + &"(usage: []),".repeat(9) + &"]),".repeat(8);
    let mut game = Game::new(&chain);
    let root = game.load(());
    let levels = (1..=8).map(|depth| game.at(root, &vec!["N"; depth].join("/"))).collect::<Vec<_>>();
    let leaf = game.at(root, "N/N/N/N/N/N/N/N/#8");
    game.world().despawn(levels[6]);
    assert_eq!([levels[5], levels[7], leaf].map(|entity| game.exists(entity)), [true, false, false]);
    game.world().despawn(levels[0]);
    assert!(!game.exists(levels[5]));
}

#[test]
fn a_new_child_of_what_was_despawned_is_not_spawned() {
    for kind in ["linked: true, static: true", "usage: [Dynamic]"] {
        let car =
            |more: &str| format!(r#"(name: "Car", {kind}, children: [(name: "Body", usage: [Renderable]), {more}])"#);
        let mut game = Game::new(&car(""));
        let root = game.load(());
        let twin = game.at(root, "Car");
        game.world().despawn(twin);
        let before = game.count();
        game.save(&car(r#"(name: "Horn", usage: [Renderable])"#));
        assert_eq!(game.count(), before, "{kind}");
    }
}

#[test]
fn a_live_edit_patches_entities_in_place_and_keeps_their_state() {
    let mut game = Game::new(VILLAGE);
    let root = game.load(());
    let [mill, sails, guard, ghost, lair] =
        ["Mill", "Mill/Sails", "Guard", "Ghost", "Lair"].map(|path| game.at(root, path));
    game.world().get_mut::<Health>(mill).unwrap().current = 1.0;
    game.world().get_mut::<Transform>(mill).unwrap().rotation = Quat::from_rotation_y(2.0);
    game.world().despawn(lair);
    game.save(r#"
        (name: "Mill", position: (8, 0, 0), components: [Health(current: 3, max: 50), Sign(text: "Bran")]),
        (name: "Ghost", components: [Health], children: [(name: "Sails", position: (0, 3, 0), components: [Health(max: 2)])]),
        (name: "Well", components: [Health, Follow(target: Object("Mill"))]),
        (name: "Lair", components: [Follow(target: Object("Well"))]),"#);
    assert_eq!((game.at(root, "Mill"), game.get::<Health>(mill)), (mill, &Health { current: 1.0, max: 50.0 }));
    assert_eq!(
        *game.get::<Transform>(mill),
        Transform::from_xyz(8.0, 0.0, 0.0).with_rotation(Quat::from_rotation_y(2.0))
    );
    assert_eq!(game.app.world().resource::<Baked>().blob(game.get::<Sign>(mill).text), Some("Bran"));
    assert_eq!(
        (game.get::<ChildOf>(sails).parent(), game.get::<Name>(sails).as_str(), game.get::<Health>(sails).max),
        (ghost, "Ghost/Sails", 2.0)
    );
    assert_eq!(game.get::<Follow>(game.at(root, "Well")).target.get(), Some(mill));
    assert!(
        game.world().get::<Follow>(mill).is_none()
            && game.world().get::<Disabled>(ghost).is_none()
            && !game.exists(guard)
            && !game.exists(lair)
    );
}

#[test]
fn an_unregistered_component_is_listed_once() {
    take_log();
    let mut game = Game::new("(components: [Unwanted, Health]), (components: [Unwanted])");
    assert_ne!(game.load(()), game.load(()));
    let lines = take_log();
    assert!(
        matches!(&lines.iter().filter(|line| line.contains("left out")).collect::<Vec<_>>()[..], [line] if line.ends_with("them: Unwanted"))
    );
}

#[test]
fn a_bundle_arrives_in_one_step_and_changes_nothing_else() {
    let mut game = Game::new(
        r#"(name: "A", position: (1, 2, 3), components: [Health(max: 1), Sign(text: "a"), Follow(target: Object("A/B/C"))], children: [
            (name: "B", position: (0, 1, 0), components: [Health(max: 2), Sign(text: "b")], children: [
                (name: "C", position: (0, 1, 0), components: [Health(max: 3), Sign(text: "c")]),
            ]),
        ]),
        (name: "Off", components: [Health(max: 4), Sign(text: "off")], disabled: [Health]),
        (name: "Asleep", active: false, components: [Health(max: 6), Sign(text: "zzz")]),
        (name: "Plain", components: [Health(max: 5)])"#,
    );
    game.app.register_baked_bundle::<(Health, Sign)>().register_baked_bundle::<(Health, Sign, Follow)>();
    #[derive(Resource, Default)]
    struct Insertions(Vec<bool>);
    let note = |insert: On<Insert<Health>>, signs: Query<&Sign>, mut seen: ResMut<Insertions>| {
        seen.0.push(signs.contains(insert.entity));
    };
    game.app.init_resource::<Insertions>().add_observer(note);
    let root = game.world().spawn(BakedScene::new("main")).id();
    game.settle(root);

    // `Plain` has no sign, and `Asleep` is hidden from the query.
    let mut insertions = game.world().remove_resource::<Insertions>().unwrap().0;
    insertions.sort();
    assert_eq!(insertions, [false, false, true, true, true]);
    let [a, b, c, off, plain] = ["A", "A/B", "A/B/C", "Off", "Plain"].map(|path| game.at(root, path));
    assert_eq!([a, b, c, plain].map(|entity| game.get::<Health>(entity).max), [1.0, 2.0, 3.0, 5.0]);
    assert_eq!([a, b, c].map(|entity| game.get::<ChildOf>(entity).parent()), [root, a, b]);
    assert_eq!(game.get::<Follow>(a).target.get(), Some(c));
    assert!(game.world().get::<Health>(off).is_none() && game.world().get::<Sign>(off).is_some());
    game.assert_placed(root);
}

#[test]
fn an_observer_finds_relatives_with_their_names_and_earlier_components() {
    let mut game = Game::new(
        r#"(name: "Turret", usage: [Dynamic], components: [Sign(text: "t")], children: [(name: "Barrel", components: [Health])])"#,
    );
    #[derive(Resource, Default)]
    struct Found(Vec<String>);
    let look = |_: On<Insert<Sign>>, barrels: Query<&Name, With<Health>>, mut found: ResMut<Found>| {
        found.0.extend(barrels.iter().map(Name::to_string));
    };
    game.app.init_resource::<Found>().add_observer(look);
    game.load(());
    assert_eq!(game.world().resource::<Found>().0, ["Turret/Barrel"]);
}

#[test]
fn what_nothing_watches_arrives_with_the_place() {
    let mut game = Game::new(r#"(components: [Health, Sign(text: "t")])"#);
    #[derive(Resource, Default)]
    struct Found(Vec<(bool, bool)>);
    let look = |add: On<Add<ChildOf>>, parts: Query<(Has<Health>, Has<Sign>)>, mut found: ResMut<Found>| {
        found.0.extend(parts.get(add.entity));
    };
    game.app.init_resource::<Found>().add_observer(look);
    game.load(());
    game.app.add_observer(|_: On<Add<Sign>>| ());
    game.load(());
    assert_eq!(game.world().resource::<Found>().0, [(true, true), (true, false)]);
}

#[test]
fn a_games_own_conversion_follows_edits_of_all_that_it_reads() {
    #[derive(Component, Debug, PartialEq)]
    struct Label(String);
    struct Labels;
    impl Convert for Labels {
        type Source = Sign;
        type Bundle = Label;
        const ALSO: &[&str] = &[<Health as subscene_runtime::Component>::SPEC.name];

        fn convert(sign: Sign, converter: &mut Converter<'_>) -> Option<Label> {
            converter.spawn_part(Name::new("post"));
            Some(Label(format!("{} {:?}", converter.blob(sign.text)?, converter.get::<Health>().map(|it| it.max))))
        }
    }
    let mut game = Game::new(r#"(name: "A", components: [Sign(text: "t"), Health(max: 1)])"#);
    game.app.convert_baked::<Labels>();
    let root = game.load(());
    let a = game.at(root, "A");
    assert_eq!(game.get::<Label>(a).0, "t Some(1.0)");

    game.save(r#"(name: "A", components: [Sign(text: "t"), Health(max: 2)], disabled: [Health])"#);
    assert_eq!((&*game.get::<Label>(a).0, game.get::<Children>(a).len()), ("t None", 1));
    game.save(r#"(name: "A", components: [Health])"#);
    assert!(game.world().get::<Label>(a).is_none() && game.world().get::<Children>(a).is_none());
}

#[test]
fn a_scene_that_is_not_baked_yet_comes_when_it_is() {
    let mut game = Game::new("");
    let root = game.world().spawn(BakedScene::new("later")).id();
    game.settle(root);
    assert!(matches!(game.get(root), BakedSceneState::Failed(_)));
    std::fs::write(game.folder.path().join("later.subscene.ron"), "Subscene(objects: [(components: [Health])])")
        .unwrap();
    game.save("");
    run_until(&mut game.app, |world| is_ready(world, root));
    assert_eq!(game.get::<Children>(root).len(), 1);
}

#[test]
fn an_observer_can_ask_for_another_scene_in_place_of_one_that_failed() {
    let mut game = Game::new("(components: [Health])");
    game.app.add_observer(
        |insert: On<Insert<BakedSceneState>>, states: Query<&BakedSceneState>, mut commands: Commands| {
            if matches!(states.get(insert.entity), Ok(BakedSceneState::Failed(_))) {
                commands.entity(insert.entity).insert(BakedScene::new("main"));
            }
        },
    );
    let root = game.world().spawn(BakedScene::new("missing")).id();
    run_until(&mut game.app, |world| is_ready(world, root));
    assert_eq!(game.get::<Children>(root).len(), 1);
}
