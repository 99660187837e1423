//! Systems: their parameters, their order, their lives, and what may run side by side.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use subscene_runtime::Error;
use subscene_runtime::prelude::*;
use subscene_runtime::system::{Either, Label, ThisSystem};

use crate::support::*;

const TICK: Duration = Duration::from_millis(20);

#[derive(Default)]
struct Trace(Vec<String>);

fn say(word: Local<&'static str>, mut trace: ResMut<Trace>) {
    trace.0.push((*word).into());
}

fn saying(word: &'static str) -> subscene_runtime::system::SystemConfig {
    say.named(word).with_local(word)
}

/// Runs a frame, and returns what the systems said in it.
fn frame(schedule: &mut Schedule, world: &mut World, delta: Duration) -> String {
    world.insert_resource(Trace::default());
    schedule.update(world, delta).unwrap();
    world.resource::<Trace>().unwrap().0.join(" ")
}

fn first_error(schedule: &mut Schedule) -> String {
    let mut world = World::new();
    world.insert_resource(Trace::default());
    schedule.update(&mut world, TICK).unwrap_err().to_string()
}

#[test]
fn groups_nest_and_members_follow_their_order() {
    const AI: Group = Group::new("Ai");
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(Group::PRESENTATION, saying("draw")).add(Group::SIMULATION, saying("move").after(AI));
    schedule.add(Group::SIMULATION, saying("score")).add(Group::SIMULATION, AI).add(Group::FIXED_STEP, saying("step"));
    schedule.add(AI, saying("act")).add(AI, saying("think").before("act")).add(Group::INITIALIZATION, saying("input"));
    schedule.add(Group::STARTUP, saying("second").after("first")).add(Group::STARTUP, saying("first"));
    assert_eq!(frame(&mut schedule, &mut world, 2 * TICK), "first second input step step think act move score draw");
    schedule.set_enabled(AI, false).unwrap();
    assert_eq!(frame(&mut schedule, &mut world, Duration::ZERO), "input move score draw");
    assert_contains(&schedule, "    Ai  (off)\n      think(Local<&str>, ResMut<Trace>)  ");
}

#[test]
fn faults_of_order_are_named() {
    let mut cycle = Schedule::new();
    cycle.add(Group::SIMULATION, saying("a").after("c")).add(Group::SIMULATION, saying("b").after("a").before("c"));
    assert_contains(first_error(cycle.add(Group::SIMULATION, saying("c"))), "a → b → c → a");
    assert_contains(
        first_error(Schedule::new().add(Group::SIMULATION, say.after("x"))),
        "`say` is ordered against `x`",
    );
    assert_contains(first_error(Schedule::new().add(Group::new("Lost"), say)), "`Lost` never runs");
    assert_contains(first_error(Schedule::new().add(Group::SIMULATION, Group::FRAME)), "`Frame` is added twice");
    assert_contains(first_error(Schedule::new().add(Group::SIMULATION, say.with_local(1u8))), "none of its `Local`s");
}

#[test]
fn aliasing_is_refused_naming_the_system_and_the_component() {
    fn twice(_: Query<&mut Health>, _: Query<(&Health, &Spin)>) {}
    fn within(_: Query<(&mut Health, Option<&Health>)>) {}
    fn resource(_: ResMut<Trace>, _: Res<Trace>) {}
    fn beside_world(_: &World, _: Query<&mut Spin>) {}
    fn exclusive(_: &mut World, _: Query<&Spin>) {}
    fn swapped(_: Either<&mut World, Query<&Spin>>) {}
    let refused = [
        (twice.into_config(), "`twice`: `Health` is written"),
        (within.into_config(), "`within`: `Health` is written"),
        (resource.into_config(), "`resource`: `Trace` is written"),
        (beside_world.into_config(), "`beside_world`: `Spin` is written"),
        (exclusive.into_config(), "`exclusive`: `World` is written"),
        (swapped.into_config(), "`swapped`: `World` is written"),
    ];
    refused.into_iter().for_each(|(system, message)| {
        assert_contains(first_error(Schedule::new().add(Group::SIMULATION, system)), message)
    });

    fn apart(_: Query<&mut Health, With<Spin>>, _: Query<&mut Health, Without<Spin>>) {}
    fn in_turn(mut both: Either<Query<&mut Health>, Query<&Health>>) -> Result<(), Error> {
        both.first()?.single()?.current = 1.0;
        assert_eq!(both.second()?.single()?.current, 1.0);
        Ok(())
    }
    let mut world = load("(components: [Health])", &[]).world;
    assert_eq!((world.run_system(apart), world.run_system(in_turn)), (Ok(()), Ok(())));
}

#[test]
fn a_failure_names_its_system_and_a_schedule_keeps_to_its_world() {
    fn needs(_: Res<u32>) {}
    fn fails() -> Result<(), Box<dyn std::error::Error>> {
        Err("out of mana".into())
    }
    assert_contains(World::new().run_system(needs).unwrap_err(), "`needs`: the world has no resource `u32`");
    assert_contains(World::new().run_system(fails).unwrap_err(), "`fails`: out of mana");
    let replace = |world: &mut World| *world = World::new();
    assert_contains(first_error(Schedule::new().add(Group::SIMULATION, replace)), "another world");
}

#[test]
fn systems_that_do_not_conflict_run_at_once() {
    // Each waits for the other's message, so one after the other they would time out.
    let ((to_a, for_a), (to_b, for_b)) = (mpsc::channel(), mpsc::channel());
    let meet =
        |to: &mpsc::Sender<()>, from: &mpsc::Receiver<()>| (to.send(()), from.recv_timeout(Duration::from_secs(60))).1;
    let mut schedule = Schedule::new();
    schedule.add(Group::SIMULATION, move |_: Query<&mut Health>| meet(&to_b, &for_a));
    schedule.add(Group::SIMULATION, move |_: Query<&mut Spin>| meet(&to_a, &for_b));
    let threads = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    assert_eq!(threads.install(|| schedule.update(&mut World::new(), TICK)), Ok(()));
}

#[test]
fn a_struct_is_created_started_stopped_and_destroyed() {
    struct Alarm;
    fn note(world: &mut World, word: &str) -> Result<(), Error> {
        world.resource_mut::<Trace>().map(|trace| trace.0.push(word.into()))
    }
    impl System for Alarm {
        type Params<'w> = &'w mut World;
        fn create(&mut self, world: &mut World) -> Result<(), Error> {
            note(world, "create")
        }
        fn start(&mut self, world: &mut World) -> Result<(), Error> {
            note(world, "start")
        }
        fn update(&mut self, world: &mut World) -> Result<(), Error> {
            note(world, "update")
        }
        fn stop(&mut self, world: &mut World) -> Result<(), Error> {
            note(world, "stop")
        }
        fn destroy(&mut self, world: &mut World) -> Result<(), Error> {
            note(world, "destroy")
        }
    }
    let (world, mut schedule) = (&mut World::new(), Schedule::new());
    schedule.add(Group::SIMULATION, Alarm.requires::<With<Shield>>());
    assert_eq!(frame(&mut schedule, world, TICK), "create");
    let shielded = world.spawn(Shield {}).unwrap();
    assert_eq!([(); 2].map(|()| frame(&mut schedule, world, TICK)), ["start update", "update"]);
    world.set_enabled::<Shield>(shielded, false).unwrap();
    assert_eq!(frame(&mut schedule, world, TICK), "stop");
    world.set_enabled::<Shield>(shielded, true).unwrap();
    schedule.set_enabled(Label::of::<Alarm>(), false).unwrap();
    assert_eq!(frame(&mut schedule, world, TICK), "");
    schedule.set_enabled(Label::of::<Alarm>(), true).unwrap();
    frame(&mut schedule, world, TICK);
    schedule.finish(world).unwrap();
    assert_eq!(world.resource::<Trace>().unwrap().0, ["start", "update", "stop", "destroy"]);
}

#[test]
fn a_system_can_switch_itself_off() {
    static RUNS: AtomicU32 = AtomicU32::new(0);
    fn countdown(mut left: Local<u32>, mut this: ThisSystem) {
        RUNS.fetch_add(1, Ordering::Relaxed);
        *left -= 1;
        if *left == 0 {
            this.switch_off();
        }
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(Group::SIMULATION, countdown.with_local(2u32)).add(Group::SIMULATION, countdown.with_local(3u32));
    (0..9).for_each(|_| schedule.update(&mut world, TICK).unwrap());
    assert_eq!(RUNS.load(Ordering::Relaxed), 5);
}

#[test]
fn a_change_filter_sees_others_writes_by_chunk_and_not_its_own() {
    fn heal(changed: Query<&mut Health, Changed<Health>>, mut trace: ResMut<Trace>) {
        trace.0.push(changed.into_iter().count().to_string());
    }
    let mut loaded = load("(components: [Health]), (components: [Health]), (components: [Health, Spin])", &[]);
    let (first, mut schedule) = (loaded.at("#0"), Schedule::new());
    schedule.add(Group::SIMULATION, heal);
    let mut next = |world: &mut World| frame(&mut schedule, world, TICK);
    assert_eq!([next(&mut loaded.world), next(&mut loaded.world)], ["3", "0"]);
    loaded.world.get_mut::<Health>(first).unwrap();
    assert_eq!([next(&mut loaded.world), next(&mut loaded.world)], ["2", "0"]);
}

#[test]
fn each_reader_sees_each_event_once_even_in_a_slow_fixed_step() {
    fn send(time: Res<Time>, mut events: EventWriter<u64>) {
        events.send(time.frame());
    }
    fn receive(mut events: EventReader<u64>, mut trace: ResMut<Trace>) {
        trace.0.extend(events.read().map(u64::to_string));
    }
    let (world, mut schedule) = (&mut World::new(), Schedule::new());
    world.resource_or_default::<Time>().set_fixed_delta(4 * TICK);
    schedule.add(Group::FIXED_STEP, receive).add(Group::SIMULATION, send).add(Group::PRESENTATION, receive);
    let heard = [(); 8].map(|()| frame(&mut schedule, world, TICK));
    assert_eq!(heard, ["1", "2", "3", "1 2 3 4", "5", "6", "7", "4 5 6 7 8"]);
    (0..100).for_each(|_| schedule.update(world, TICK).unwrap());
    assert_eq!(world.events::<u64>().iter().len(), 8);
}

#[test]
fn the_fixed_step_has_its_own_time_and_a_long_frame_is_cut() {
    let report =
        |time: Res<Time>, mut trace: ResMut<Trace>| trace.0.push(format!("{:?}@{:?}", time.delta(), time.elapsed()));
    let (world, mut schedule) = (&mut World::new(), Schedule::new());
    world.resource_or_default::<Time>().set_fixed_delta(TICK);
    world.resource_or_default::<Time>().set_max_delta(Duration::from_millis(50));
    schedule.add(Group::FIXED_STEP, report).add(Group::SIMULATION, report);
    assert_eq!(frame(&mut schedule, world, Duration::MAX), "20ms@20ms 20ms@40ms 50ms@50ms");
    assert_eq!(world.resource::<Time>().unwrap().fixed_fraction(), 0.5);
}

#[test]
fn commands_wait_for_their_playback_point() {
    fn record(mut commands: Commands) {
        commands.spawn(Spin::default());
        commands.at_end_of(Group::TRANSFORM).spawn(Spin::default());
        commands.at_start_of(Group::SIMULATION).spawn(Spin::default());
    }
    let count = |spins: Query<&Spin>, mut trace: ResMut<Trace>| trace.0.push(spins.count().to_string());
    let (world, mut schedule) = (&mut World::new(), Schedule::new());
    schedule.add(Group::SIMULATION, record);
    [Group::SIMULATION, Group::TRANSFORM, Group::PRESENTATION]
        .into_iter()
        .for_each(|group| _ = schedule.add(group, count));
    assert_eq!([(); 2].map(|()| frame(&mut schedule, world, TICK)), ["0 1 2", "3 4 5"]);
    let stray = |mut commands: Commands| commands.at_end_of(Group::new("Lost")).destroy_all::<()>();
    assert_contains(first_error(Schedule::new().add(Group::SIMULATION, stray)), "`Lost` never runs");
}
