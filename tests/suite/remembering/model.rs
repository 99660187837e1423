//! Random games, against a reference that simply keeps every value.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::*;

const CELLS: u32 = 6;

/// The handle of each thing that the game has met, by its number in the reference. It goes through the saves.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Roster(BTreeMap<usize, Entity>);

#[derive(Clone, Debug, Default, PartialEq)]
struct Values {
    x: f32,
    current: f32,
    max: f32,
    is_shielded: bool,
    stops: usize,
    team: Option<u8>,
    target: Option<usize>,
}

#[derive(Clone, Default)]
struct Thing {
    /// Its names so far, the present one last. Empty if it is unnamed or spawned.
    names: Vec<String>,
    is_spawned: bool,
    is_cut: bool,
    baked: Values,
    /// `None` once it is destroyed.
    now: Option<Values>,
}

struct Play {
    game: Game,
    things: Vec<Thing>,
    /// The order in which the designer has written them.
    order: Vec<usize>,
    template: Values,
    random: Rng,
}

fn components(values: &Values) -> String {
    let Values { current, max, stops, .. } = values;
    let team = values.team.map(|id| format!("Team(id: {id})")).unwrap_or_default();
    format!(
        "[Spin, Follow, Shield, Health(current: {current}, max: {max}), Waypoint([{}]), {team}]",
        "(),".repeat(*stops)
    )
}

impl Thing {
    /// What the player has not changed follows the designer.
    fn rebase(&mut self, new: Values) {
        fn follow<T: Copy + PartialEq>(now: &mut T, old: T, new: T) {
            *now = if *now == old { new } else { *now };
        }
        if let Some(now) = &mut self.now {
            follow(&mut now.x, self.baked.x, new.x);
            follow(&mut now.current, self.baked.current, new.current);
            follow(&mut now.max, self.baked.max, new.max);
            follow(&mut now.stops, self.baked.stops, new.stops);
        }
        self.baked = new;
    }

    fn source(&self) -> String {
        let name =
            self.names.split_last().map(|(name, was)| format!("name: {name:?}, was: {was:?},")).unwrap_or_default();
        let (x, components) = (self.baked.x, components(&self.baked));
        format!(
            "({name} section: Grid, position: ({x}, 0, 0), linked: true, components: {components}, children: [(components: [Spin])]),"
        )
    }
}

impl Play {
    fn new(seed: u64) -> Self {
        let template = Values { is_shielded: true, ..Values::default() };
        let mut play =
            Self { game: Game::on_a_grid(""), things: vec![], order: vec![], template, random: Rng::with_seed(seed) };
        (0..10).for_each(|_| play.design_one());
        play.bake();
        play.game = Game::of(std::mem::replace(&mut play.game.scratch, Scratch::new()));
        play.game.world.save_resource::<Roster>("roster");
        play.game.world.roll_back::<Roster>();
        play.game.world.insert_resource(Roster::default());
        play.meet_everyone();
        play
    }

    /// Never where an object is baked, so that unnamed ones can be told apart.
    fn anywhere(&mut self) -> f32 {
        loop {
            let x = (self.random.u32(..CELLS) * 100) as f32 + 10.0 + self.random.u32(..80 << 10) as f32 / 1024.0;
            if self.things.iter().all(|thing| thing.baked.x != x) {
                return x;
            }
        }
    }

    fn design_one(&mut self) {
        let id = self.things.len();
        let baked = Values { x: self.anywhere(), team: self.random.bool().then_some(9), ..self.template.clone() };
        let names = Vec::from_iter((self.random.u32(..3) > 0).then(|| format!("Thing{id}")));
        self.things.push(Thing { names, now: Some(baked.clone()), baked, ..Thing::default() });
        self.order.insert(self.random.usize(..=self.order.len()), id);
    }

    fn bake(&mut self) {
        let objects: String = self.order.iter().map(|id| self.things[*id].source()).collect();
        self.game.scratch.write("main.subscene.ron", grid_scene(&objects));
        let prefab = format!("Prefab(components: {}, children: [(components: [Spin])])", components(&self.template));
        self.game.scratch.write("orc.prefab.ron", prefab);
        self.game.library = self.game.scratch.build();
    }

    /// Adds the designer's new objects to the roster, and checks that the old ones were resumed as themselves.
    fn meet_everyone(&mut self) {
        let mut unnamed = 0..;
        for id in &self.order {
            let name = self.things[*id].names.last().cloned();
            let handle = self.game.at(&name.unwrap_or_else(|| format!("#{}", unnamed.next().unwrap())));
            assert_eq!(*self.game.world.resource_mut::<Roster>().unwrap().0.entry(*id).or_insert(handle), handle);
        }
    }

    fn handle(&self, id: usize) -> Entity {
        self.game.world.resource::<Roster>().unwrap().0[&id]
    }

    fn edit(&mut self) {
        let [id, other] = [(); 2].map(|()| self.random.usize(..self.things.len()));
        let (entity, target, x) = (self.handle(id), self.handle(other), self.anywhere());
        let can_be_target = self.things[other].now.is_some();
        let world = &mut self.game.world;
        let Some(now) = self.things[id].now.as_mut().filter(|_| world.is_alive(entity)) else { return };
        match self.random.u32(..9) {
            0 => now.current = self.random.u8(..4).into(),
            1 => now.is_shielded ^= true,
            2 => now.stops = self.random.usize(..3),
            3 => now.team = self.random.bool().then(|| self.random.u8(..3)),
            4 if can_be_target => {
                now.target = Some(other);
                world.set(entity, Follow { target }).unwrap();
            }
            5 => {
                self.things[id].now = None;
                return world.destroy(entity).unwrap();
            }
            _ => now.x = x,
        }
        world.get_mut::<LocalTransform>(entity).unwrap().position.x = now.x;
        world.get_mut::<Health>(entity).unwrap().current = now.current;
        world.set_enabled::<Shield>(entity, now.is_shielded).unwrap();
        world.set(entity, Buffer::from_iter(vec![Waypoint::default(); now.stops])).unwrap();
        match now.team {
            Some(id) => world.add(entity, Team { id }).unwrap(),
            None => world.remove::<Team>(entity).unwrap(),
        }
    }

    fn spawn(&mut self) {
        let x = self.anywhere();
        let orc = self.game.spawn_orc(x);
        self.game.world.resource_mut::<Roster>().unwrap().0.insert(self.things.len(), orc);
        let now = Some(Values { x, ..self.template.clone() });
        self.things.push(Thing { is_spawned: true, baked: self.template.clone(), now, ..Thing::default() });
    }

    /// Returns how many objects it has cut.
    fn patch(&mut self) -> usize {
        self.template.max += 1.0;
        // Never the player's value: whether a change that a patch has caught up with is still one depends on what is loaded.
        self.template.current = self.random.u8(4..8).into();
        self.template.stops = self.random.usize(3..6);
        let mut cut = 0;
        for id in 0..self.things.len() {
            let (x, choice) = (self.anywhere(), self.random.u32(..12));
            let thing = &mut self.things[id];
            let mut new = Values { x: thing.baked.x, team: thing.baked.team, ..self.template.clone() };
            match choice {
                0 | 1 if !thing.names.is_empty() => thing.names.push(format!("Thing{id}v{}", thing.names.len())),
                2 | 3 if !thing.names.is_empty() => new.x = x,
                4 if !thing.is_spawned && !thing.is_cut => {
                    (thing.is_cut, thing.now) = (true, None);
                    self.order.retain(|other| *other != id);
                    cut += 1;
                }
                _ => {}
            }
            thing.rebase(new);
        }
        self.design_one();
        self.bake();
        cut
    }

    fn save_and_resume(&mut self, with_patch: bool) {
        let save = self.game.save();
        let cut = if with_patch { self.patch() } else { 0 };
        let losses = self.game.resume(&save);
        // One for each object, and perhaps one for its child.
        assert!((cut..=2 * cut).contains(&losses.len()), "{cut} were cut: {losses:#?}");
        self.meet_everyone();
    }

    fn try_and_take_back(&mut self) {
        let (snapshot, things) = (self.game.world.snapshot().unwrap(), self.things.clone());
        self.spawn();
        self.walk();
        (0..5).for_each(|_| self.edit());
        self.game.world.restore(&snapshot).unwrap();
        self.things = things;
    }

    fn walk(&mut self) {
        let cell = self.random.u32(..CELLS);
        self.game.walk_to((cell * 100 + 50) as f32);
    }

    /// Whatever is alive must be right, and with `all`, nothing may be missing.
    fn check(&self, all: bool) {
        let world = &self.game.world;
        world.check_consistency().unwrap();
        let mut living = 0;
        for (id, thing) in self.things.iter().enumerate() {
            let entity = self.handle(id);
            let Some(expected) = thing.now.as_ref().filter(|_| all || world.is_alive(entity)) else {
                assert!(!world.is_alive(entity), "thing {id} is back");
                continue;
            };
            assert!(world.is_alive(entity), "thing {id} is missing");
            let &Health { current, max } = world.get(entity).unwrap();
            let found = Values {
                x: world.get::<LocalTransform>(entity).unwrap().position.x,
                current,
                max,
                is_shielded: world.is_enabled::<Shield>(entity).unwrap(),
                stops: world.get::<Buffer<Waypoint>>(entity).unwrap().len(),
                team: world.get::<Team>(entity).ok().map(|team| team.id),
                target: expected.target,
            };
            assert_eq!(found, *expected, "thing {id}");
            let target = expected.target.map_or(Entity::NULL, |target| self.handle(target));
            assert_eq!(world.get(entity), Ok(&Follow { target }), "thing {id}");
            let child = world.get::<LinkedEntityGroup>(entity).unwrap()[1].entity;
            assert_eq!(world.get(child), Ok(&Parent { entity }), "thing {id}");
            living += 2;
        }
        assert_eq!(world.read::<&Spin>().unwrap().into_iter().count(), living);
    }
}

#[test]
fn random_games_agree_with_the_reference() {
    let games = std::env::var("SUBSCENE_GAMES").map_or(20, |count| count.parse().unwrap());
    for seed in 0..games {
        println!("seed {seed}");
        let mut play = Play::new(seed);
        for _ in 0..80 {
            match play.random.u32(..20) {
                0 | 1 => play.spawn(),
                2..=6 => play.walk(),
                7 => play.save_and_resume(false),
                8 => play.save_and_resume(true),
                9 => play.try_and_take_back(),
                _ => (0..6).for_each(|_| play.edit()),
            }
            play.check(false);
        }
        play.game.world.request_scene(play.game.scene, 0).unwrap();
        play.game.finish_loading();
        play.check(true);
    }
}
