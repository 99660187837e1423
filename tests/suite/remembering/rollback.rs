//! Snapshots, and replays that give the same bits.

use std::collections::BTreeMap;
use std::sync::Arc;

use subscene_runtime::Snapshot;

use super::*;

const FRAME: Duration = Duration::from_millis(11);

#[derive(Component, Clone, Debug)]
#[component(managed)]
struct Label(Arc<str>);

#[derive(Component, Clone, Copy, Debug)]
#[component(sparse)]
#[repr(C)]
struct Burning(u32);

/// Not `Clone`.
struct Hit(Entity);

/// Where the next frame's input comes from.
#[derive(Clone, Default)]
struct Input(u64);

/// All that the systems have noticed.
#[derive(Clone, Debug, Default)]
struct Diary(Vec<String>);

fn act(world: &mut World) {
    let mut random = fastrand::Rng::with_seed(world.resource::<Input>().unwrap().0);
    for _ in 0..random.usize(..6) {
        let all: Vec<_> = world.entities().collect();
        let [one, other] = [(); 2].map(|()| all[random.usize(..all.len())]);
        // Most of these fail for some entities, which is part of the game.
        let _ = match random.u32(..15) {
            0 => world.spawn((Spin::default(), Label("new".into()), Buffer::<Waypoint>::new())).map(drop),
            1 => world.spawn_default::<(Health, Shield)>(random.usize(..300)).map(drop),
            2 => world.destroy(one),
            3 => world.add(one, Team { id: random.u8(..3) }),
            4 => world.add(one, Burning(random.u32(..))),
            5 => world.remove::<Health>(one),
            6 => world.add(one, health(random.f32(), 0.0)),
            7 => world.set_enabled::<Shield>(one, random.bool()),
            8 => world.get_mut::<Buffer<Waypoint>>(one).map(|route| route.extend([Waypoint::default(); 3])),
            9 => world.add(one, Region { id: random.u32(..2) }),
            10 => world.add(
                one,
                (Parent { entity: other }, LocalTransform::at(Vec3::new(1.0, 0.0, 0.0)), LocalToWorld::default()),
            ),
            11 => world.get_mut::<LocalTransform>(one).map(|local| local.position.y += 1.0),
            12 => world.instantiate(one).map(drop),
            13 => world.remove::<Parent>(one),
            _ => {
                world.events().send(Hit(one));
                Ok(())
            }
        };
    }
}

fn notice(
    changed: Query<Entity, Changed<Health>>,
    added: Query<Entity, Added<Team>>,
    removed: Query<Entity, Removed<Health>>,
    mut hits: EventReader<Hit>,
    time: Res<Time>,
    mut diary: ResMut<Diary>,
) {
    let hits: Vec<_> = hits.read().map(|hit| hit.0).collect();
    let is_reshaped = changed.is_reshaped();
    let [added, removed]: [Vec<_>; 2] = [added.into_iter().collect(), removed.into_iter().collect()];
    let changed = changed.into_iter().count();
    diary.0.push(format!("{:?} {changed} {is_reshaped} {added:?} {removed:?} {hits:?}", time.elapsed()));
}

/// A renderer's copy of each `Health`, which no restore puts back.
#[derive(Default)]
struct Mirror(BTreeMap<Entity, Health>);

fn mirror(
    all: Query<(Entity, &Health)>,
    changed: Query<(Entity, &Health), Changed<Health>>,
    added: Query<Entity, Added<Health>>,
    mut mirror: ResMut<Mirror>,
) {
    mirror.0.retain(|entity, _| all.contains(*entity));
    for (entity, health) in changed {
        let is_new = mirror.0.insert(entity, *health).is_none();
        assert!(!is_new || added.contains(entity));
    }
    assert_eq!(mirror.0, all.into_iter().map(|(entity, health)| (entity, *health)).collect());
}

struct Peer {
    world: World,
    schedule: Schedule,
}

impl Peer {
    fn new(library: &Library) -> Self {
        let mut world = World::new();
        world.load(library, "main").unwrap();
        world.insert_resource(Diary::default());
        world.insert_resource(Mirror::default());
        world.roll_back::<Diary>();
        let mut schedule = Schedule::new();
        schedule.add(Group::FIXED_STEP, notice).add(Group::SIMULATION, act).add(Group::PRESENTATION, mirror);
        Self { world, schedule }
    }

    fn step(&mut self, input: u64) {
        // A game does not draw the frames that it plays again.
        self.schedule.set_enabled(Group::PRESENTATION, !input.is_multiple_of(3)).unwrap();
        self.world.insert_resource(Input(input));
        self.schedule.update(&mut self.world, FRAME).unwrap();
    }

    fn bits(&self) -> (Vec<String>, Vec<String>) {
        self.world.check_consistency().unwrap();
        let describe = |entity| {
            let mut parts: Vec<_> = self.world.components(entity).unwrap().map(|view| format!("{view:?}")).collect();
            parts.sort();
            format!("{entity} {parts:?}")
        };
        (self.world.entities().map(describe).collect(), self.world.resource::<Diary>().unwrap().0.clone())
    }
}

#[test]
fn a_peer_that_keeps_mispredicting_ends_with_the_same_bits() {
    let library = Scratch::with_scene(&"(components: [Spin, Health, Shield]),".repeat(300));
    let (library, _scratch) = (library.build(), library);
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let [mut sure, mut guessing] = [(); 2].map(|()| Peer::new(&library));
        for _ in 0..25 {
            let confirmed = guessing.world.snapshot().unwrap();
            let mut guesses: Vec<(Snapshot, _)> = Vec::new();
            for _ in 0..random.usize(..4) {
                guessing.step(random.u64(..));
                guesses.push((guessing.world.snapshot().unwrap(), random.bool().then(|| guessing.bits())));
            }
            guessing.world.restore(&confirmed).unwrap();
            // A snapshot of a future that was given up can be restored too.
            if let Some((guess, Some(bits))) = guesses.first() {
                guessing.world.restore(guess).unwrap();
                assert!(guessing.bits() == *bits, "seed {seed}");
                guessing.world.restore(&confirmed).unwrap();
            }
            let input = random.u64(..);
            sure.step(input);
            guessing.step(input);
        }
        let (ours, theirs) = (guessing.bits(), sure.bits());
        assert_eq!(ours.1, theirs.1, "seed {seed}");
        assert_eq!(ours.0.iter().zip(&theirs.0).find(|(ours, theirs)| ours != theirs), None, "seed {seed}");
        assert_eq!(ours.0.len(), theirs.0.len());
    }
}

#[test]
fn snapshots_of_many_branches_can_be_restored_in_any_order() {
    let scratch = Scratch::with_scene(&"(components: [Spin, Health, Shield]),".repeat(300));
    let library = scratch.build();
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut wandering = Peer::new(&library);
        let mut inputs = Vec::new();
        let mut branches = Vec::new();
        for _ in 0..40 {
            branches.push((wandering.world.snapshot().unwrap(), inputs.clone()));
            while random.u32(..3) == 0 {
                let (snapshot, inputs_then) = &branches[random.usize(..branches.len())];
                wandering.world.restore(snapshot).unwrap();
                inputs.clone_from(inputs_then);
            }
            for _ in 0..random.usize(1..4) {
                let input = random.u64(..);
                inputs.push(input);
                wandering.step(input);
            }
        }
        let mut direct = Peer::new(&library);
        for input in inputs {
            direct.step(input);
        }
        assert!(wandering.bits() == direct.bits(), "seed {seed}");
    }
}

#[test]
fn a_falling_pile_is_replayed_exactly() {
    let boxes: String = (0..12)
        .map(|at| format!("(position: ({}, {at}, 0), components: [RigidBody, Collider]),", at as f32 / 9.0))
        .collect();
    let scratch = Scratch::with_scene(&format!(
        "(static: true, position: (0, -2, 0), components: [Collider(shape: Box(size: (40, 1, 40)))]), {boxes}"
    ));
    let Loaded { mut world, .. } = Loaded::new(&scratch.build(), "main");
    let mut schedule = Schedule::new();
    subscene_physics::install(&mut world, &mut schedule);
    let mut play = |world: &mut World, frames| -> Vec<LocalTransform> {
        (0..frames).for_each(|_| schedule.update(world, FRAME).unwrap());
        world.read::<&LocalTransform>().unwrap().into_iter().copied().collect()
    };
    let start = play(&mut world, 70);
    let snapshot = world.snapshot().unwrap();
    let end = play(&mut world, 100);
    assert_ne!(start, end);
    world.restore(&snapshot).unwrap();
    assert_eq!(play(&mut world, 100), end);
}

#[test]
fn presentation_sees_what_a_restore_has_changed() {
    let mut world = World::new();
    let [moved, _] = [world.spawn(Spin::default()).unwrap(), world.spawn((Spin::default(), Shield {})).unwrap()];
    let mut schedule = Schedule::new();
    schedule.add(Group::PRESENTATION, |changed: Query<Entity, Changed<Spin>>, mut seen: ResMut<Vec<Entity>>| {
        *seen = changed.into_iter().collect();
    });
    world.insert_resource(Vec::<Entity>::new());
    schedule.update(&mut world, FRAME).unwrap();
    let snapshot = world.snapshot().unwrap();
    world.get_mut::<Spin>(moved).unwrap().speed = 9.0;
    schedule.update(&mut world, FRAME).unwrap();
    world.restore(&snapshot).unwrap();
    schedule.update(&mut world, FRAME).unwrap();
    assert_eq!(world.resource(), Ok(&vec![moved]));
}

#[test]
fn streaming_and_kept_state_go_back_too() {
    let mut game = Game::on_a_grid(r#"(name: "Horse", section: Grid, components: [Spin, Tower(stats: (title: "T"))])"#);
    let (horse, orc) = (game.at("Horse"), game.spawn_orc(750.0));
    game.walk_to(50.0);
    let snapshot = game.world.snapshot().unwrap();
    game.walk_to(750.0);
    game.world.destroy(orc).unwrap();
    game.world.unload(game.scene).unwrap();
    game.world.restore(&snapshot).unwrap();
    assert!(game.world.blob(game.world.get::<Tower>(horse).unwrap().stats).is_some());
    game.walk_to(750.0);
    assert!(game.world.is_alive(orc) && !game.world.is_alive(horse));

    game.world.stream_around(game.scene, &[Vec3::ZERO], 20.0, 30.0).unwrap();
    let loading = game.world.snapshot().unwrap();
    game.finish_loading();
    game.world.restore(&loading).unwrap();
    game.finish_loading();
    assert!(game.world.is_alive(horse));
    game.world.check_consistency().unwrap();
}

#[test]
fn every_value_is_dropped_once_and_unchanged_chunks_are_shared() {
    let text: Arc<str> = "counted".into();
    let mut world = World::new();
    let entity = world.spawn(Label(text.clone())).unwrap();
    let snapshots = [world.snapshot().unwrap(), world.snapshot().unwrap()];
    assert_eq!(Arc::strong_count(&text), 3);
    world.get_mut::<Label>(entity).unwrap().0 = "other".into();
    world.restore(&snapshots[0]).unwrap();
    assert_eq!(world.get::<Label>(entity).unwrap().0, text);
    drop(world);
    drop(snapshots);
    assert_eq!(Arc::strong_count(&text), 1);
}

#[test]
fn what_cannot_be_done_is_refused() {
    #[derive(Component)]
    #[component(managed)]
    struct Socket(String);

    let mut game = Game::new(r#"(name: "A", components: [Spin])"#);
    let snapshot = game.world.snapshot().unwrap();
    assert_contains(World::new().restore(&snapshot).unwrap_err(), "another world");
    game.scratch.write("main.subscene.ron", scene(r#"(name: "A", components: [Spin(speed: 4)])"#));
    game.scratch.build();
    game.world.live_link(&mut game.library).unwrap();
    assert_contains(game.world.restore(&snapshot).unwrap_err(), "a live edit");
    game.world.spawn(Socket(String::new())).unwrap();
    assert_contains(game.world.snapshot().unwrap_err(), "Socket");
}
