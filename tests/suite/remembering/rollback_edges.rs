//! Snapshots taken and restored at awkward moments, and of awkward components.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use subscene_physics::{Collision, Physics, PhysicsBody, PhysicsMass, PhysicsVelocity};
use subscene_render::RenderBounds;
use subscene_runtime::transform::Hierarchy;
use subscene_runtime::{Aabb, Error, LinkedEntity, Snapshot, WorldBounds};

use super::*;

/// Long enough for a fixed step.
const FRAME: Duration = Duration::from_millis(20);

/// What a system found in its latest run.
#[derive(Default)]
struct Found(Vec<Entity>);

fn note_losses(removed: Query<Entity, Removed<Health>>, mut found: ResMut<Found>) {
    found.0 = removed.into_iter().collect();
}

#[test]
fn physics_still_hears_of_a_chunk_that_was_emptied_before_the_snapshot() {
    let mut world = World::new();
    let mut schedule = Schedule::new();
    subscene_physics::install(&mut world, &mut schedule);
    let body = (PhysicsBody::default(), PhysicsMass::default(), PhysicsVelocity::default(), LocalTransform::IDENTITY);
    let body = world.spawn(body).unwrap();
    schedule.update(&mut world, FRAME).unwrap();
    world.destroy(body).unwrap();
    let snapshot = world.snapshot().unwrap();
    for _ in 0..2 {
        assert_eq!(world.resource::<Physics>().unwrap().body_count(), 1);
        schedule.update(&mut world, FRAME).unwrap();
        assert_eq!(world.resource::<Physics>().unwrap().body_count(), 0);
        world.restore(&snapshot).unwrap();
    }
}

#[test]
fn the_hierarchy_goes_back_and_still_hears_of_a_last_child_that_has_gone() {
    let mut world = World::new();
    let mut schedule = Schedule::new();
    let children = |world: &World, parent| world.resource::<Hierarchy>().unwrap().children(parent).collect::<Vec<_>>();
    let parent = world.spawn(LocalTransform::IDENTITY).unwrap();
    let child = world.spawn(Parent { entity: parent }).unwrap();
    schedule.update(&mut world, FRAME).unwrap();
    let with_child = world.snapshot().unwrap();
    world.destroy(child).unwrap();
    let without_child = world.snapshot().unwrap();
    for (snapshot, expected) in [(&without_child, vec![]), (&with_child, vec![child]), (&without_child, vec![])] {
        world.restore(snapshot).unwrap();
        schedule.update(&mut world, FRAME).unwrap();
        assert_eq!(children(&world, parent), expected);
    }
}

#[test]
fn a_first_run_sees_only_the_losses_that_came_before_the_snapshot() {
    let mut world = World::new();
    let mut schedule = Schedule::new();
    world.insert_resource(Found::default());
    schedule.add(Group::SIMULATION, note_losses).set_enabled(note_losses, false).unwrap();
    let [lost, gains, gains_and_loses] = [(); 3].map(|()| world.spawn(Spin::default()).unwrap());
    schedule.update(&mut world, FRAME).unwrap();
    world.add(lost, Health::default()).unwrap();
    world.remove::<Health>(lost).unwrap();
    schedule.update(&mut world, FRAME).unwrap();

    let snapshot = world.snapshot().unwrap();
    world.destroy(lost).unwrap();
    // It takes the index that has just come free.
    world.spawn(Health::default()).unwrap();
    world.add(gains, Health::default()).unwrap();
    world.add(gains_and_loses, Health::default()).unwrap();
    world.remove::<Health>(gains_and_loses).unwrap();
    world.restore(&snapshot).unwrap();

    schedule.set_enabled(note_losses, true).unwrap();
    schedule.update(&mut world, FRAME).unwrap();
    assert_eq!(world.resource::<Found>().unwrap().0, [lost]);
}

#[test]
fn presentation_sees_the_gains_and_losses_of_an_entity_that_comes_back() {
    components! {
        #[component(sparse)] Marked { level: u32 }
    }
    let mut world = World::new();
    let mut schedule = Schedule::new();
    let note_gains = |added: Query<Entity, Added<Marked>>, mut found: ResMut<Vec<Entity>>| {
        *found = added.into_iter().collect();
    };
    world.insert_resource(Found::default());
    world.insert_resource(Vec::<Entity>::new());
    schedule.add(Group::PRESENTATION, (note_gains, note_losses));
    let marked = world.spawn(Marked::default()).unwrap();
    let plain = world.spawn(Spin::default()).unwrap();
    schedule.update(&mut world, FRAME).unwrap();

    let snapshot = world.snapshot().unwrap();
    world.destroy(marked).unwrap();
    assert_eq!(world.spawn(Marked::default()).unwrap().index(), marked.index());
    world.add(plain, Health::default()).unwrap();
    schedule.update(&mut world, FRAME).unwrap();
    world.destroy(plain).unwrap();
    world.restore(&snapshot).unwrap();
    schedule.update(&mut world, FRAME).unwrap();
    assert_eq!(world.resource(), Ok(&vec![marked]));
    assert_eq!(world.resource::<Found>().unwrap().0, [plain]);
}

#[test]
fn bounds_follow_a_move_that_presentation_had_not_seen_at_the_snapshot() {
    let mut world = World::new();
    let mut schedule = Schedule::new();
    schedule.add(Group::PRESENTATION, subscene_render::update_bounds);
    let bounds = (RenderBounds { aabb: Aabb::at(Vec3::ZERO) }, WorldBounds::default());
    let entity = world.spawn((LocalTransform::IDENTITY, LocalToWorld::default(), bounds)).unwrap();
    schedule.update(&mut world, FRAME).unwrap();
    schedule.set_enabled(Group::PRESENTATION, false).unwrap();
    world.get_mut::<LocalTransform>(entity).unwrap().position = Vec3::X;
    schedule.update(&mut world, FRAME).unwrap();
    schedule.set_enabled(Group::PRESENTATION, true).unwrap();
    let snapshot = world.snapshot().unwrap();
    for _ in 0..3 {
        schedule.update(&mut world, FRAME).unwrap();
        assert_eq!(world.get::<WorldBounds>(entity).unwrap().aabb, Aabb::at(Vec3::X));
        world.restore(&snapshot).unwrap();
    }
}

#[test]
fn a_copy_gets_the_same_handles_whether_or_not_its_template_was_used_in_a_wrong_guess() {
    let mut world = World::new();
    let part = world.spawn((Prefab, Spin::default())).unwrap();
    let root = world.spawn((Prefab, Health::default())).unwrap();
    let members: Buffer<_> = [root, part].into_iter().map(|entity| LinkedEntity { entity }).collect();
    world.add(root, members).unwrap();
    // The last chunk of a batch has room, and frees some handles when an entity first joins it.
    world.instantiate_batch(root, 3001).unwrap();
    let snapshot = world.snapshot().unwrap();
    let mut play = || {
        world.instantiate(root).unwrap();
        let entities: Vec<_> = world.entities().collect();
        world.restore(&snapshot).unwrap();
        entities
    };
    assert!(play() == play());
}

#[test]
fn a_wrong_guess_that_failed_does_not_keep_events_longer() {
    let mut world = World::new();
    let mut schedule = Schedule::new();
    let has_changes = |changed: Query<(), Changed<Health>>| !changed.is_empty();
    let fail = || Err::<(), _>(Error::NotAlive(Entity::NULL));
    schedule.add(Group::SIMULATION, fail.run_if(has_changes));
    world.events().send(7_u8);
    schedule.update(&mut world, FRAME).unwrap();

    let snapshot = world.snapshot().unwrap();
    world.spawn(Health::default()).unwrap();
    schedule.update(&mut world, FRAME).unwrap_err();
    world.restore(&snapshot).unwrap();
    schedule.update(&mut world, FRAME).unwrap();
    assert_eq!(world.events::<u8>().iter().len(), 0);
}

#[test]
fn a_condition_does_not_repeat_what_it_saw_in_a_wrong_guess_that_failed() {
    let mut world = World::new();
    let mut schedule = Schedule::new();
    let has_changes = |changed: Query<(), Changed<Health>>| !changed.is_empty();
    let check = |all: Query<(Entity, &Health)>, mut found: ResMut<Found>| {
        for (entity, health) in all {
            if health.current < 0.0 {
                return Err(Error::NotAlive(entity));
            }
            found.0.push(entity);
        }
        Ok(())
    };
    world.insert_resource(Found::default());
    let entity = world.spawn(Health::default()).unwrap();
    schedule.add(Group::SIMULATION, check.run_if(has_changes));
    schedule.update(&mut world, FRAME).unwrap();

    let snapshot = world.snapshot().unwrap();
    world.get_mut::<Health>(entity).unwrap().current = -1.0;
    schedule.update(&mut world, FRAME).unwrap_err();
    world.restore(&snapshot).unwrap();
    schedule.update(&mut world, FRAME).unwrap();
    assert_eq!(world.resource::<Found>().unwrap().0, [entity]);
}

#[test]
fn a_restore_drops_the_commands_that_wait_wherever_it_is_called() {
    fn restore(world: &mut World) -> Result<(), Error> {
        world.remove_resource::<Snapshot>().map_or(Ok(()), |snapshot| world.restore(&snapshot))
    }
    fn spawn(snapshot: Option<Res<Snapshot>>, mut commands: Commands) {
        if snapshot.is_some() {
            commands.spawn(Spin::default());
            commands.at_end_of(Group::PRESENTATION).spawn(Spin::default());
        }
    }
    for is_a_command in [false, true] {
        let mut world = World::new();
        let mut schedule = Schedule::new();
        if is_a_command {
            schedule.add(Group::SIMULATION, (|mut commands: Commands| commands.run(restore), spawn));
        } else {
            schedule.add(Group::SIMULATION, (spawn, restore.after(spawn)));
        }
        let snapshot = world.snapshot().unwrap();
        world.insert_resource(snapshot);
        schedule.update(&mut world, FRAME).unwrap();
        assert_eq!(world.entities().count(), 0, "as a command: {is_a_command}");
    }
}

#[test]
fn a_restore_in_the_middle_of_a_buffer_keeps_the_world_consistent() {
    let mut world = World::new();
    let entity = world.spawn(Health::default()).unwrap();
    let snapshot = world.snapshot().unwrap();
    // The buffer reserves this index for what it spawns.
    world.destroy(entity).unwrap();
    let mut buffer = CommandBuffer::new();
    buffer.run(move |world| world.restore(&snapshot));
    buffer.spawn(Spin::default());
    buffer.spawn(Spin::default());
    assert!(buffer.play(&mut world).is_err());
    assert!(world.is_alive(entity));
    world.check_consistency().unwrap();
}

#[test]
fn a_resource_that_joins_twice_is_copied_once() {
    let counted = Arc::new(());
    let mut world = World::new();
    world.insert_resource(counted.clone());
    world.roll_back::<Arc<()>>();
    world.roll_back::<Arc<()>>();
    let _snapshot = world.snapshot().unwrap();
    assert_eq!(Arc::strong_count(&counted), 3);
}

#[derive(Default)]
struct Fuses {
    /// How many more clones succeed.
    clones: AtomicUsize,
    next_drop_panics: AtomicBool,
}

#[derive(Component)]
#[component(managed)]
#[repr(align(256))]
struct Fragile(Arc<Fuses>);

impl Clone for Fragile {
    fn clone(&self) -> Self {
        assert!(std::ptr::from_ref(self).is_aligned());
        assert!(self.0.clones.fetch_sub(1, Relaxed) > 0);
        Self(self.0.clone())
    }
}

impl Drop for Fragile {
    fn drop(&mut self) {
        assert!(!self.0.next_drop_panics.swap(false, Relaxed));
    }
}

#[test]
fn a_clone_that_panics_changes_nothing_and_leaks_nothing() {
    let fuses = Arc::new(Fuses::default());
    let mut world = World::new();
    let entities: Vec<_> = (0..100).map(|_| world.spawn(Fragile(fuses.clone())).unwrap()).collect();
    fuses.clones.store(70, Relaxed);
    catch_unwind(AssertUnwindSafe(|| world.snapshot())).unwrap_err();
    fuses.clones.store(170, Relaxed);
    let snapshot = world.snapshot().unwrap();
    world.destroy(entities[0]).unwrap();
    world.destroy(entities[99]).unwrap();
    catch_unwind(AssertUnwindSafe(|| world.restore(&snapshot))).unwrap_err();
    world.check_consistency().unwrap();
    assert_eq!(world.entities().count(), 98);
    drop((world, snapshot));
    assert_eq!(Arc::strong_count(&fuses), 1);
}

#[test]
fn a_drop_that_panics_does_not_leave_a_restore_half_done() {
    let mut game = Game::new(r#"(name: "A", components: [Spin])"#);
    let snapshot = game.world.snapshot().unwrap();
    game.world.unload(game.scene).unwrap();
    let fuses = Arc::new(Fuses::default());
    game.world.spawn(Fragile(fuses.clone())).unwrap();
    fuses.next_drop_panics.store(true, Relaxed);
    catch_unwind(AssertUnwindSafe(|| game.world.restore(&snapshot))).unwrap_err();
    game.world.check_consistency().unwrap();
    assert!(game.world.is_alive(game.at("A")));
}

#[test]
fn a_value_with_no_bytes_is_cloned_and_dropped_like_any_other() {
    static LIVING: AtomicUsize = AtomicUsize::new(0);

    #[derive(Component)]
    #[component(managed)]
    #[repr(align(128))]
    struct Token;

    impl Clone for Token {
        fn clone(&self) -> Self {
            LIVING.fetch_add(1, Relaxed);
            Self
        }
    }

    impl Drop for Token {
        fn drop(&mut self) {
            LIVING.fetch_sub(1, Relaxed);
        }
    }

    let mut world = World::new();
    LIVING.store(2, Relaxed);
    let [entity, _] = [Token, Token].map(|token| world.spawn(token).unwrap());
    let snapshot = world.snapshot().unwrap();
    world.destroy(entity).unwrap();
    world.restore(&snapshot).unwrap();
    assert_eq!(LIVING.load(Relaxed), 4);
    drop((world, snapshot));
    assert_eq!(LIVING.load(Relaxed), 0);
}

#[test]
fn a_crowded_pile_that_is_rolled_back_at_every_frame_falls_like_one_that_never_is() {
    let mut objects =
        String::from("(static: true, position: (0, -1, 0), components: [Collider(shape: Box(size: (40, 1, 40)))]),");
    for at in 0..36 {
        let position = (at % 3, at / 9, at / 3 % 3);
        let position = (position.0 as f32 + at as f32 / 90.0, position.1 as f32 * 1.1, position.2 as f32 * 1.05);
        objects += &format!(r#"(name: "{at}", position: {position:?}, components: [RigidBody, Collider]),"#);
    }
    let scratch = Scratch::with_scene(&objects);
    let library = scratch.build();
    let play = |is_guessing: bool| {
        let mut game = Loaded::new(&library, "main");
        let [pusher, victim] = [game.at("0"), game.at("4")];
        let world = &mut game.world;
        let mut schedule = Schedule::new();
        subscene_physics::install(world, &mut schedule);
        world.get_mut::<PhysicsBody>(pusher).unwrap().is_fast = true;
        let mut history = Vec::new();
        for frame in 0..240 {
            if is_guessing {
                let snapshot = world.snapshot().unwrap();
                world.destroy(victim).unwrap();
                schedule.update(world, FRAME).unwrap();
                world.restore(&snapshot).unwrap();
            }
            // The second push comes after the pile has had time to fall asleep.
            if frame == 30 || frame == 220 {
                let position = world.get::<LocalTransform>(pusher).unwrap().position;
                world.get_mut::<PhysicsVelocity>(pusher).unwrap().linear = (Vec3::ONE - position).normalize() * 20.0;
            }
            schedule.update(world, FRAME).unwrap();
            let places: Vec<_> = world.read::<&LocalTransform>().unwrap().into_iter().copied().collect();
            let collisions: Vec<_> = world.events::<Collision>().iter().copied().collect();
            history.push((places, collisions));
        }
        history
    };
    let first_difference = play(true).into_iter().zip(play(false)).position(|(guessing, sure)| guessing != sure);
    assert_eq!(first_difference, None);
}
