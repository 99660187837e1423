//! What a schedule does when a system fails, or is used wrongly.

use std::time::Duration;

use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use crate::support::*;

#[derive(Default)]
struct Count(u32);

fn count(world: &World) -> u32 {
    world.resource::<Count>().map_or(0, |count| count.0)
}

#[test]
fn a_failed_system_starts_afresh_with_the_same_changes_and_no_commands() {
    fn work(
        changed: Query<&Health, Changed<Health>>,
        mut commands: Commands,
        mut tries: Local<u32>,
    ) -> Result<(), &'static str> {
        changed.iter().for_each(|_| _ = commands.spawn(Spin::default()));
        *tries += 1;
        if *tries == 1 { Err("not yet") } else { Ok(()) }
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.spawn(Health::default()).unwrap();
    schedule.add(Group::SIMULATION, work);
    assert_eq!([(); 3].map(|()| schedule.update(&mut world, Duration::ZERO).is_ok()), [false, true, true]);
    assert_eq!(world.len(), 2);
}

#[test]
fn a_hook_that_fails_is_tried_again_before_any_update() {
    struct Fussy(u32);
    impl Fussy {
        fn refuse_once(&mut self) -> Result<(), Error> {
            self.0 += 1;
            if self.0 % 2 == 1 { Err(Error::Failed("no".into())) } else { Ok(()) }
        }
    }
    impl System for Fussy {
        type Params<'w> = ResMut<'w, Count>;
        fn create(&mut self, _: &mut World) -> Result<(), Error> {
            self.refuse_once()
        }
        fn start(&mut self, _: &mut World) -> Result<(), Error> {
            self.refuse_once()
        }
        fn update(&mut self, mut count: Self::Params<'_>) -> Result<(), Error> {
            count.0 = self.0;
            Ok(())
        }
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(Count(0));
    schedule.add(Group::SIMULATION, Fussy(0));
    assert_eq!(
        [(); 3].map(|()| (schedule.update(&mut world, Duration::ZERO).is_ok(), count(&world))),
        [(false, 0), (false, 0), (true, 4)]
    );
}

#[test]
fn commands_are_never_played_into_another_world() {
    let (mut own, mut other, mut schedule) = (World::new(), World::new(), Schedule::new());
    schedule.add(Group::SIMULATION, |mut commands: Commands| _ = commands.at_start_of(Group::FRAME).spawn(()));
    schedule.update(&mut own, Duration::ZERO).unwrap();
    assert!(
        schedule.update(&mut other, Duration::ZERO).is_err()
            && schedule.finish(&mut other).is_err()
            && other.is_empty()
    );
}

#[test]
fn each_closure_has_its_own_label_and_a_conditions_commands_are_played() {
    let (one, ten) = (|mut count: ResMut<Count>| count.0 += 1, |mut count: ResMut<Count>| count.0 += 10);
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(Count(0));
    schedule
        .add(Group::SIMULATION, one)
        .add(Group::SIMULATION, ten.run_if(|mut commands: Commands| !commands.spawn(()).is_null()));
    schedule.set_enabled(one, false).and_then(|()| schedule.update(&mut world, Duration::ZERO)).unwrap();
    assert_eq!((count(&world), world.len()), (10, 1));
}

#[test]
fn a_querys_own_writes_select_no_more_rows() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    for (entity, row) in world.spawn_default::<(Health, Shield)>(200).unwrap().iter().zip(0..) {
        world.set_enabled::<Shield>(entity, row == 0).unwrap();
    }
    world.insert_resource(Count(0));
    type Due = Or<(Changed<Health>, With<Shield>)>;
    schedule.add(Group::SIMULATION, |due: Query<&mut Health, Due>, mut count: ResMut<Count>| {
        count.0 = due.into_iter().count() as u32
    });
    assert_eq!([(); 2].map(|()| schedule.update(&mut world, Duration::ZERO).map(|()| count(&world))), [Ok(200), Ok(1)]);
}

#[test]
fn a_command_sorted_before_its_entitys_spawn_is_an_error() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    {
        let writer = commands.parallel();
        let mut entity = Entity::NULL;
        writer.record(1, |commands| entity = commands.spawn(()));
        writer.record(0, |commands| commands.add(entity, Spin::default()));
    }
    assert!(matches!(commands.play(&mut world), Err(Error::NotAlive(_))));
}

#[test]
fn a_system_that_fails_reads_the_same_events_again_and_has_sent_none() {
    struct Order;
    struct Receipt;
    fn serve(
        mut orders: EventReader<Order>,
        mut receipts: EventWriter<Receipt>,
        mut commands: Commands,
        mut tries: Local<u32>,
    ) -> Result<(), &'static str> {
        for _ in orders.read() {
            commands.spawn(Spin::default());
            receipts.send(Receipt);
        }
        *tries += 1;
        if *tries <= 3 { Err("not yet") } else { Ok(()) }
    }
    fn file(mut receipts: EventReader<Receipt>, mut count: ResMut<Count>) {
        count.0 += receipts.read().count() as u32;
    }
    let mut world = World::new();
    let mut schedule = Schedule::new();
    world.insert_resource(Count(0));
    world.events().send(Order);
    schedule.add(Group::SIMULATION, serve).add(Group::PRESENTATION, file);
    assert_eq!(
        [(); 5].map(|()| schedule.update(&mut world, Duration::ZERO).is_ok()),
        [false, false, false, true, true]
    );
    assert_eq!((world.len(), count(&world)), (1, 1));
}

#[test]
fn a_system_may_return_an_error_that_can_be_sent_to_another_thread() {
    fn count(world: &mut World) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        world.resource_mut::<Count>()?.0 += 1;
        Ok(())
    }
    let mut world = World::new();
    let mut schedule = Schedule::new();
    schedule.add(Group::SIMULATION, count);
    assert_contains(schedule.update(&mut world, Duration::ZERO).unwrap_err().to_string(), "Count");
    world.insert_resource(Count(0));
    schedule.update(&mut world, Duration::ZERO).unwrap();
    assert_eq!(world.resource::<Count>().unwrap().0, 1);
}
