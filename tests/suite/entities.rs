//! Copying, grouping and destroying entities, and the lives of their components.

use std::sync::Arc;

use subscene_runtime::prelude::*;
use subscene_runtime::{Destroyed, Error};

use crate::support::*;

const TANK: (&str, &str) = (
    "tank.prefab.ron",
    r#"Prefab(components: [Follow(target: Object("Gun")), Tower(stats: (title: "T"))], children: [
        (name: "Gun", components: [Spin, Waypoint([(), (), (look_at: Object("."))])])])"#,
);

fn with_template() -> (World, Entity) {
    let loaded = load(r#"(components: [Follow(target: Prefab("tank.prefab.ron"))])"#, &[TANK]);
    let template = loaded.at(TANK.0);
    (loaded.world, template)
}

#[track_caller]
fn gun_of(world: &World, tank: Entity) -> Entity {
    let gun = world.get::<Follow>(tank).unwrap().target;
    assert_eq!(
        (world.get::<Parent>(gun).unwrap().entity, world.get::<Buffer<Waypoint>>(gun).unwrap()[2].look_at),
        (tank, tank)
    );
    gun
}

#[test]
fn each_copy_of_a_group_refers_to_itself_and_acts_as_one() {
    let (mut world, template) = with_template();
    let mut tanks: Vec<_> = world.instantiate_batch(template, 700).unwrap().iter().collect();
    tanks.push(world.instantiate(template).unwrap());
    let guns: Vec<_> = tanks.iter().map(|tank| gun_of(&world, *tank)).collect();
    world.set_active(tanks[0], false).and(world.destroy(tanks[1])).unwrap();
    assert_eq!((world.has::<Disabled>(guns[0]), world.is_alive(guns[1])), (true, false));
    assert_eq!(world.read::<&Spin>().unwrap().count(), 699);
    world.destroy_all::<With<Tower>>().unwrap();
    assert_eq!(world.len(), 5, "the scene's three, and the inactive tank's two");
    world.check_consistency().unwrap();
}

#[test]
fn a_list_is_instantiated_as_one() {
    let mut world = World::new();
    let [outsider, b] = [(); 2].map(|()| world.spawn(()).unwrap());
    let a = world.spawn(Follow { target: b }).unwrap();
    world.add(b, Follow { target: outsider }).unwrap();
    let copies = world.instantiate_list(&[a, b]).unwrap();
    assert_eq!([0, 1].map(|at| world.get::<Follow>(copies[at]).unwrap().target), [copies[1], outsider]);
}

#[test]
fn a_copy_in_another_world_brings_its_group_and_blobs() {
    let ((source, template), mut world) = (with_template(), World::new());
    let copy = world.copy_from(&source, &[template]).unwrap()[0];
    drop(source);
    gun_of(&world, copy);
    assert_eq!(world.blob(world.get::<Tower>(copy).unwrap().stats).unwrap().title, "T");
}

#[test]
fn cleanup_components_outlive_destroy_and_are_not_copied() {
    components! {
        #[component(cleanup)] Body { id: u32 }
        #[component(cleanup, buffer)] Voice { id: u32 }
        #[component(cleanup, shared)] Mixer { id: u32 }
    }
    let mut world = World::new();
    let entity = world
        .spawn((Health::default(), Body { id: 7 }, Buffer::from_iter([Voice { id: 1 }]), Mixer { id: 2 }))
        .unwrap();
    let copy = world.instantiate(entity).unwrap();
    assert_eq!(world.components(copy).unwrap().count(), 1);
    world.destroy(entity).unwrap();
    assert_eq!(
        (world.is_alive(entity), world.has::<Health>(entity), world.destroy(entity)),
        (false, false, Err(Error::NotAlive(entity)))
    );
    assert_eq!(world.read_filtered::<&Body, With<Destroyed>>().unwrap().single(), Ok(&Body { id: 7 }));
    world.remove::<(Body, Buffer<Voice>)>(entity).unwrap();
    assert_eq!(world.len(), 2);
    world.remove::<Mixer>(entity).unwrap();
    assert_eq!(world.len(), 1);
}

#[test]
fn a_panicking_drop_or_clone_leaves_a_sound_world() {
    #[derive(Component)]
    #[component(managed)]
    struct Grenade(Arc<()>, bool);
    impl Drop for Grenade {
        fn drop(&mut self) {
            assert!(!self.1, "dropped");
        }
    }
    impl Clone for Grenade {
        fn clone(&self) -> Self {
            assert!(!self.1, "cloned");
            Self(self.0.clone(), false)
        }
    }
    let (mut world, count) = (World::new(), Arc::new(()));
    let [a, b, c, safe] = [true, true, true, false].map(|armed| world.spawn(Grenade(count.clone(), armed)).unwrap());
    let attempts: [&dyn Fn(&mut World) -> bool; 4] = [
        &|world| world.instantiate(a).is_ok(),
        &|world| world.destroy(a).is_ok(),
        &|world| world.remove::<Grenade>(b).is_ok(),
        &|world| world.add(c, Grenade(count.clone(), false)).is_ok(),
    ];
    for attempt in attempts {
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| attempt(&mut world))).is_err());
        world.check_consistency().unwrap();
    }
    assert!(world.has::<Grenade>(safe));
    drop(world);
    assert_eq!(Arc::strong_count(&count), 1);
}

#[test]
fn odd_sizes_and_alignments_are_kept() {
    components! { #[repr(align(512))] Aligned { value: u8 } Huge { bytes: [[u64; 32]; 32] } Other { bytes: [[u64; 32]; 32] } }
    let mut world = World::new();
    world.spawn_default::<(Spin, Aligned, Shield)>(100).unwrap();
    assert!(world.read::<&Aligned>().unwrap().iter().all(|value| std::ptr::from_ref(value).addr() % 512 == 0));
    assert_contains(
        world.spawn((Huge::default(), Other::default(), Spin::default())).unwrap_err(),
        "Huge (8192 bytes)",
    );
    assert_eq!(world.spawn((Spin::default(), Spin::default())), Err(Error::DuplicateComponent("Spin".into())));
}
