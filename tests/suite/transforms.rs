//! The transform system.

use std::time::Duration;

use subscene_runtime::prelude::*;
use subscene_runtime::transform::Hierarchy;

use crate::support::*;

const RIG: &str = r#"
    (name: "Car", position: (1, 2, 3), rotation: (10, 20, 30), scale: (1, 2, -3), components: [Spin], children: [
        (name: "Axle", position: (0, 1, 0), rotation: (0, 0, 45), children: [
            (name: "Wheel", position: (2, 0, 0), scale: (1, 5, 1), usage: [Renderable]),
        ]),
        (name: "Shadow", position: (0, -1, 0), usage: [Dynamic, WorldSpace], components: [Health]),
    ]),
    (name: "Rock", static: true, usage: [Renderable]),"#;

/// How many entities' matrices count as changed in the latest frame.
struct Touched(usize);

fn start() -> (Loaded, impl FnMut(&mut Loaded) -> usize) {
    let mut schedule = Schedule::new();
    let count = |changed: Query<(), Changed<LocalToWorld>>, mut touched: ResMut<Touched>| touched.0 = changed.count();
    schedule.add(Group::PRESENTATION, count);
    (load(RIG, &[]), move |loaded: &mut Loaded| {
        loaded.world.insert_resource(Touched(0));
        schedule.update(&mut loaded.world, Duration::ZERO).unwrap();
        loaded.world.resource::<Touched>().unwrap().0
    })
}

fn position(loaded: &Loaded, path: &str) -> Vec3 {
    loaded.get::<LocalToWorld>(path).position()
}

#[test]
fn the_first_run_changes_nothing_and_later_ones_touch_only_what_moved() {
    let (mut loaded, mut update) = start();
    let matrices = |loaded: &Loaded| {
        loaded.world.read::<&LocalToWorld>().unwrap().iter().map(|placed| placed.matrix).collect::<Vec<_>>()
    };
    let (baked, wheel, archetypes) =
        (matrices(&loaded), position(&loaded, "Car/Axle/Wheel"), format!("{:?}", loaded.world));
    update(&mut loaded);
    assert!(matrices(&loaded).iter().zip(baked).all(|(now, baked)| now.abs_diff_eq(baked, 1e-5)));
    assert_eq!((format!("{:?}", loaded.world), update(&mut loaded)), (archetypes, 0));

    loaded.world.get_mut::<LocalTransform>(loaded.at("Car")).unwrap().position.x += 10.0;
    assert_eq!(update(&mut loaded), 3, "neither the shadow nor the rock");
    assert!(position(&loaded, "Car/Axle/Wheel").abs_diff_eq(wheel + 10.0 * Vec3::X, 1e-4));
}

#[test]
fn children_are_listed_follow_a_new_parent_and_stay_when_it_dies() {
    let (mut loaded, mut update) = start();
    let [car, axle, wheel, rock] = ["Car", "Car/Axle", "Car/Axle/Wheel", "Rock"].map(|path| loaded.at(path));
    let children =
        |loaded: &Loaded, parent| loaded.world.resource::<Hierarchy>().unwrap().children(parent).collect::<Vec<_>>();
    update(&mut loaded);
    assert_eq!([car, axle, wheel].map(|parent| children(&loaded, parent)), [vec![axle], vec![wheel], vec![]]);
    loaded.world.set(wheel, Parent { entity: rock }).unwrap();
    update(&mut loaded);
    assert_eq!((position(&loaded, "Car/Axle/Wheel"), children(&loaded, rock)), (2.0 * Vec3::X, vec![wheel]));
    let before = position(&loaded, "Car/Axle");
    loaded.world.destroy(car).and(loaded.world.set(axle, LocalTransform::IDENTITY)).unwrap();
    update(&mut loaded);
    assert_eq!(position(&loaded, "Car/Axle"), before);
}

#[test]
fn a_cycle_is_left_where_it_is() {
    let (mut loaded, mut update) = start();
    let before = loaded.state();
    loaded.world.add(loaded.at("Car"), Parent { entity: loaded.at("Car/Axle") }).unwrap();
    update(&mut loaded);
    assert_eq!(loaded.world.resource::<Hierarchy>().unwrap().cyclic().count(), 3);
    assert_eq!(loaded.state()["Car/Axle/Wheel"], before["Car/Axle/Wheel"]);
}

#[test]
fn a_long_chain_spawned_leaf_first_settles_in_one_run() {
    let (mut loaded, mut update) = start();
    let links =
        loaded.world.spawn_batch((0..20_000).map(|_| (LocalTransform::at(Vec3::X), LocalToWorld::default()))).unwrap();
    links
        .iter()
        .zip(links.iter().skip(1))
        .for_each(|(child, entity)| loaded.world.add(child, Parent { entity }).unwrap());
    update(&mut loaded);
    assert_eq!(loaded.world.get::<LocalToWorld>(links.get(0).unwrap()).unwrap().position().x, 20_000.0);
}

#[test]
fn a_member_of_the_write_group_takes_over() {
    components! { #[component(write_group = LocalToWorld)] Billboard {} }
    let (mut loaded, mut update) = start();
    let custom = LocalToWorld { matrix: Mat4::from_translation(Vec3::Y) };
    loaded.world.add(loaded.at("Car"), (Billboard {}, custom)).unwrap();
    update(&mut loaded);
    assert_eq!([position(&loaded, "Car"), position(&loaded, "Car/Axle")], [Vec3::Y, 2.0 * Vec3::Y]);
}
