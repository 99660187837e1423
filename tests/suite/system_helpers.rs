//! Structs of parameters, tuples of systems, closures as commands, and commands that fail.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use subscene_runtime::prelude::*;

use crate::support::*;

#[derive(Default)]
struct Log(Vec<u32>);

#[derive(SystemParam)]
struct Clinic<'w> {
    patients: Query<'w, &'static mut Health>,
    commands: Commands<'w>,
    visits: Local<'w, u32>,
}

#[derive(SystemParam)]
struct Town<'w>(Clinic<'w>, ResMut<'w, Log>);

fn run(schedule: &mut Schedule, frames: usize) -> World {
    let mut world = World::new();
    world.insert_resource(Log::default());
    for _ in 0..frames {
        schedule.update(&mut world, Duration::ZERO).unwrap();
    }
    world
}

#[test]
fn a_struct_does_what_its_fields_do() {
    fn visit(Town(mut clinic, mut log): Town) {
        *clinic.visits += 10;
        log.0.push(*clinic.visits + clinic.patients.count() as u32);
        clinic.commands.spawn(Health::default());
    }
    assert_eq!(run(Schedule::new().add(Group::SIMULATION, visit), 3).resource::<Log>().unwrap().0, [10, 21, 32]);
}

#[test]
fn a_struct_cannot_hide_a_conflict() {
    fn visit(_: Clinic, _: Query<&Health>) {}
    let error = Schedule::new().add(Group::SIMULATION, visit).update(&mut World::new(), Duration::ZERO).unwrap_err();
    assert_contains(error, "Health");
}

#[test]
fn a_tuple_runs_in_its_order_and_shares_its_options() {
    fn note<const N: u32>(mut log: ResMut<Log>) {
        log.0.push(N);
    }
    let mut schedule = Schedule::new();
    schedule.add(Group::SIMULATION, (note::<1>, (note::<2>, note::<3>)).after(note::<4>));
    schedule.add(Group::SIMULATION, (note::<5>, note::<6>).requires::<With<Health>>());
    schedule.add(Group::SIMULATION, note::<4>);
    assert_eq!(run(&mut schedule, 1).resource::<Log>().unwrap().0, [4, 1, 2, 3]);
}

#[test]
fn closures_run_in_their_turn() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    world.insert_resource(Log::default());
    let count = |world: &mut World| {
        let len = world.len() as u32;
        world.resource_mut::<Log>().map(|log| log.0.push(len))
    };
    commands.run(count);
    let made = commands.spawn(());
    commands.run(count);
    commands.run_on(made, |world, made| world.destroy(made));
    commands.run_on(made, |_, _| panic!("its entity has died"));
    commands.run(count);
    commands.play(&mut world).unwrap();
    assert_eq!(world.resource::<Log>().unwrap().0, [0, 1, 0]);
}

#[test]
fn what_a_command_holds_is_dropped_once_however_it_ends() {
    #[derive(Component, Clone)]
    #[component(managed)]
    #[repr(align(128))]
    struct Holder(Arc<()>);
    let counted = Arc::new(());
    let record = |commands: &mut CommandBuffer| {
        let held = counted.clone();
        commands.run(move |_| {
            drop(held);
            Ok(())
        });
        commands.add(Entity::NULL, Holder(counted.clone()));
    };
    let mut commands = CommandBuffer::new();
    record(&mut commands);
    assert!(commands.play(&mut World::new()).is_err());
    record(&mut commands);
    commands.run(|_| panic!("in a command"));
    record(&mut commands);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| commands.play(&mut World::new()))).is_err());
    record(&mut commands);
    drop(commands);
    assert_eq!(Arc::strong_count(&counted), 1);
}

#[test]
fn failed_commands_can_be_reported_while_the_frame_goes_on() {
    fn careless(mut commands: Commands) {
        let made = commands.spawn(());
        commands.set(made, Health::default());
        commands.set(made, Spin::default());
    }
    let (report, reports) = mpsc::channel();
    let mut schedule = Schedule::new();
    schedule.on_failed_command(move |error| report.send(error.to_string()).unwrap());
    schedule.add(Group::SIMULATION, careless).add(Group::PRESENTATION, |mut log: ResMut<Log>| log.0.push(1));
    assert_eq!(run(&mut schedule, 1).resource::<Log>().unwrap().0, [1]);
    let reports: Vec<_> = reports.try_iter().collect();
    assert_eq!(reports.len(), 2);
    assert_contains(&reports[1], "careless");
    assert_contains(&reports[1], "Spin");
}
