//! Sections that come and go around entities.

use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use subscene_bevy::*;
use subscene_runtime::glam::Vec3;

use crate::support::*;

struct Walk {
    game: Game,
    root: Entity,
    viewer: Entity,
}

impl Walk {
    fn new(objects: &str) -> Self {
        let mut game = Game::new(objects);
        let viewer = game.world().spawn(StreamAround::new(10.0, 20.0)).id();
        let root = game.world().spawn(BakedScene::new("main").with_names().streamed()).id();
        game.settle(root);
        Self { game, root, viewer }
    }

    fn go(&mut self, x: f32) {
        self.game.world().entity_mut(self.viewer).insert(Transform::from_xyz(x, 0.0, 0.0));
        self.rest();
    }

    /// Until nothing is on its way in or out.
    fn rest(&mut self) {
        let root = self.root;
        self.game.app.update();
        run_until(&mut self.game.app, |world| {
            let is_whole = |holder| world.get::<BakedSection>(holder).is_some();
            world.get::<BakedProgress>(root).unwrap().is_complete()
                && world.get::<Children>(root).is_none_or(|all| all.iter().all(is_whole))
        });
    }

    fn names(&mut self) -> Vec<String> {
        let world = self.game.world();
        let mut names: Vec<_> = world.query::<&Name>().iter(world).map(Name::to_string).collect();
        names.sort();
        names
    }

    fn at(&self, path: &str) -> Entity {
        self.game.at(self.root, path)
    }
}

fn object(name: &str, section: u32, x: f32, more: &str) -> String {
    format!(r#"(name: "{name}", section: {section}, position: ({x}, 0, 0), usage: [Dynamic], {more}),"#)
}

#[test]
fn sections_follow_every_viewer_with_a_gap_between_coming_and_going() {
    let mut walk =
        Walk::new(&[object("Home", 0, 900.0, ""), object("A", 1, 0.0, ""), object("B", 2, 100.0, "")].concat());
    assert_eq!(walk.names(), ["A", "Home"]);
    let at_first = walk.game.count();
    for (x, expected) in [
        (15.0, &["A", "Home"][..]),
        (25.0, &["Home"]),
        (15.0, &["Home"]),
        (95.0, &["B", "Home"]),
        (0.0, &["A", "Home"]),
    ] {
        walk.go(x);
        assert_eq!(walk.names(), expected, "at {x}");
    }
    assert_eq!(walk.game.count(), at_first);

    walk.game.world().spawn((StreamAround::new(60.0, 60.0), Transform::from_xyz(150.0, 0.0, 0.0)));
    walk.rest();
    assert_eq!(walk.names(), ["A", "B", "Home"]);
    walk.game.world().entity_mut(walk.root).insert(Transform::from_xyz(-100.0, 0.0, 0.0));
    walk.rest();
    assert_eq!(walk.names(), ["B", "Home"]);
    assert_eq!(walk.game.get::<GlobalTransform>(walk.at("B")).translation(), Vec3::ZERO);

    walk.game.world().entity_mut(walk.root).remove::<BakedScene>();
    walk.game.app.update();
    assert!(walk.names().is_empty() && walk.game.world().get::<Children>(walk.root).is_none());
}

#[test]
fn a_link_into_another_section_leads_to_one_entity_which_is_empty_while_that_is_away() {
    let far = object(
        "Far",
        1,
        100.0,
        r#"children: [(name: "Guard", components: [Health(max: 3)], children: [(name: "Hat", usage: [Dynamic])])]"#,
    );
    let mut walk = Walk::new(&(far + &object("Home", 0, 0.0, r#"components: [Follow(target: Object("Far/Guard"))]"#)));
    let guard = walk.game.get::<Follow>(walk.at("Home")).target.get().unwrap();
    for _ in 0..2 {
        assert_eq!(walk.game.world().entity(guard).archetype().component_count(), 0);
        assert_eq!(walk.names(), ["Home"]);
        walk.go(100.0);
        assert_eq!((walk.at("Far/Guard"), walk.game.get::<Health>(guard).max), (guard, 3.0));
        assert_eq!(walk.game.get::<ChildOf>(walk.at("Far/Guard/Hat")).parent(), guard);
        let given = walk.game.world().spawn(ChildOf(guard)).id();
        walk.go(0.0);
        assert!(!walk.game.exists(given));
    }
    walk.game.world().despawn(walk.root);
    walk.game.app.update();
    assert!(!walk.game.exists(guard));
}

#[test]
fn a_child_stays_while_its_parents_section_comes_and_goes() {
    let mut walk = Walk::new(&object("Mill", 1, 100.0, &format!("children: [{}]", object("Sign", 2, -15.0, ""))));
    walk.go(80.0);
    let sign = walk.at("Mill/Sign");
    for (x, has_parent) in [(78.0, false), (92.0, true), (78.0, false), (92.0, true)] {
        walk.go(x);
        let parent = walk.game.get::<ChildOf>(sign).parent();
        assert_eq!(walk.game.world().get::<Name>(parent).is_some(), has_parent);
        assert_eq!(walk.game.get::<GlobalTransform>(sign).translation().x, 85.0);
    }
}

#[test]
fn coming_and_going_keep_to_the_budget_and_progress_only_rises() {
    let crowd: String = (0..5000).map(|at| object(&at.to_string(), 1, 100.0, "components: [Health]")).collect();
    let mut walk = Walk::new(&crowd);
    let root = walk.root;
    for (x, goal, most) in [(100.0, 5000, 1024), (0.0, 0, 256), (100.0, 5000, 1024)] {
        walk.game.world().entity_mut(walk.viewer).insert(Transform::from_xyz(x, 0.0, 0.0));
        let mut before = 5000 - goal;
        let mut fractions = Vec::new();
        walk.game.app.update();
        run_until(&mut walk.game.app, |world| {
            let count = world.query::<&Health>().iter(world).count();
            assert!(count.abs_diff(std::mem::replace(&mut before, count)) <= most && is_ready(world, root));
            fractions.push(world.get::<BakedProgress>(root).unwrap().fraction());
            count == goal
        });
        fractions.dedup();
        assert!(fractions.is_sorted() && (goal == 0 || fractions.len() > 4), "{fractions:?}");
    }
}

#[test]
fn a_viewer_that_turns_back_at_any_moment_finds_each_entity_once() {
    let crowd: String =
        (0..1500).map(|at| object(&at.to_string(), 1, 100.0, r#"components: [Follow(target: Object("7"))]"#)).collect();
    let mut walk = Walk::new(&crowd);
    let empty = walk.game.count();
    for frames in 1..9 {
        for x in [0.0, 100.0, 0.0] {
            walk.game.world().entity_mut(walk.viewer).insert(Transform::from_xyz(x, 0.0, 0.0));
            (0..frames).for_each(|_| walk.game.app.update());
        }
        walk.go(100.0);
        assert_eq!(walk.game.count(), empty + 1501);
        assert_eq!(walk.game.get::<Follow>(walk.at("1499")).target.get(), Some(walk.at("7")));
    }
}

#[test]
fn a_live_edit_may_add_and_remove_sections_and_move_objects_between_them() {
    let home = object("Home", 0, 0.0, r#"components: [Follow(target: Object("A"))]"#);
    let mut walk = Walk::new(&(home.clone() + &object("A", 1, 0.0, "") + &object("B", 1, 1.0, "")));
    let [a, b] = ["A", "B"].map(|name| walk.at(name));
    walk.game.save(&(home.clone() + &object("A", 1, 0.0, "") + &object("B", 0, 1.0, "") + &object("C", 5, 2.0, "")));
    walk.rest();
    assert_eq!((walk.names(), walk.at("B")), (["A", "B", "C", "Home"].map(String::from).into(), b));

    walk.game.save(&(home + &object("A", 9, 500.0, "") + &object("B", 0, 1.0, "")));
    walk.rest();
    walk.go(250.0);
    assert_eq!(walk.names(), ["B", "Home"]);
    assert_eq!(walk.game.get::<Children>(walk.root).len(), 1);
    walk.go(500.0);
    assert_eq!((walk.at("A"), walk.game.get::<Follow>(walk.at("Home")).target.get()), (a, Some(a)));
}

#[test]
fn a_section_that_cannot_be_read_is_told_of_and_the_rest_goes_on() {
    let mut walk = Walk::new(&(object("Home", 0, 0.0, "") + &object("A", 1, 100.0, "")));
    let baked = walk.game.folder.path().join("baked");
    let aside = walk.game.folder.path().join("aside");
    std::fs::rename(&baked, &aside).unwrap();
    take_log();
    walk.go(100.0);
    assert_eq!(walk.game.get::<BakedProgress>(walk.root).failed_sections(), 1);
    assert!(matches!(&take_log()[..], [line] if line.starts_with("cannot load section 1")));
    std::fs::rename(&aside, &baked).unwrap();
    walk.go(0.0);
    walk.go(100.0);
    assert_eq!(walk.names(), ["A", "Home"]);
}

#[test]
fn the_hierarchy_stays_sound_whatever_the_game_hangs_where() {
    let mill = object("Mill", 1, 100.0, &format!("children: [{}]", object("Sack", 0, 1.0, "")));
    let mut walk = Walk::new(&(mill + &object("Home", 0, 0.0, r#"components: [Follow(target: Object("Mill"))]"#)));
    let [home, sack] = ["Home", "Mill/Sack"].map(|path| walk.at(path));
    let mill = walk.game.get::<Follow>(home).target.get().unwrap();
    walk.game.world().entity_mut(home).add_children(&[mill, sack]);
    for x in [100.0, 0.0, 100.0] {
        walk.go(x);
        assert_eq!(walk.game.get::<Children>(home)[..], [sack]);
    }
}
