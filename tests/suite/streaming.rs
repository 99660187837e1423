//! Sections, instances and unloading.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use subscene_baking::Project;
use subscene_runtime::prelude::*;

use crate::support::*;

const THREE_SECTIONS: &str = r#"
    (name: "Home", components: [Follow(target: Object("Cart/Wheel"))]),
    (name: "Cart", section: 1, position: (10, 0, 0), components: [Spin, Tower(stats: (title: "Cart"))], children: [
        (name: "Wheel", section: 2, position: (0, 1, 0), components: [Follow(target: Prefab("p.prefab.ron"))]),
    ]),
    (name: "Rock", section: 2, static: true, position: (20, 0, 0), usage: [Renderable]),"#;
const PREFAB: (&str, &str) =
    ("p.prefab.ron", r#"Prefab(components: [Tower(stats: (title: "Template"))], children: [(usage: [Renderable])])"#);

fn baked() -> (Scratch, Library) {
    let scratch = Scratch::with_scene(THREE_SECTIONS);
    scratch.write(PREFAB.0, PREFAB.1);
    let library = scratch.build();
    (scratch, library)
}

fn settle(world: &mut World, scene: SceneInstance) {
    eventually(|| {
        world.stream(Duration::MAX);
        !matches!(world.scene_state(scene), LoadState::Loading)
    });
}

#[test]
fn a_reference_comes_alive_with_its_section_and_again_after_a_reload() {
    let ((_scratch, library), mut world) = (baked(), World::new());
    let listed: Vec<_> = library
        .sections("main")
        .unwrap()
        .map(|section| (section.number, section.entities, section.bounds.map(|bounds| bounds.max.x)))
        .collect();
    assert_eq!(listed, [(0, 3, None), (1, 1, Some(10.0)), (2, 2, Some(20.0))]);
    let scene = world.open_scene(&library, "main", None).unwrap();
    world.load_section(scene, 0).unwrap();
    let wheel = world.get::<Follow>(world.find(scene, "Home").unwrap()).unwrap().target;
    for _ in 0..2 {
        assert!(!world.is_alive(wheel));
        world.request_section(scene, 2, 0).unwrap();
        settle(&mut world, scene);
        Schedule::new().update(&mut world, Duration::ZERO).unwrap();
        assert_eq!(
            world.get::<LocalToWorld>(wheel).unwrap().position(),
            Vec3::new(10.0, 1.0, 0.0),
            "its parent is not loaded"
        );
        world.add(wheel, Shield {}).unwrap();
        world.unload_section(scene, 2).unwrap();
        world.check_consistency().unwrap();
    }
    assert_contains(world.load_section(scene, 9).unwrap_err(), "has no section 9");
}

#[test]
fn background_loads_go_by_priority_and_can_be_cancelled_or_fail() {
    let (scratch, library) = baked();
    let (files, gate) = (shipped(&scratch.path("baked")), Arc::new(Mutex::new(())));
    let (missing, barrier) = (library.manifest().scenes[0].files().nth(2).unwrap().0, gate.clone());
    let read = move |name: &str| {
        drop(barrier.lock());
        files.get(name).filter(|_| name != missing).cloned().ok_or(std::io::ErrorKind::PermissionDenied.into())
    };
    let (library, mut world) = (Library::from_storage(read).unwrap(), World::new());
    let [first, low, high, dropped] = [(); 4].map(|()| world.open_scene(&library, "main", None).unwrap());
    let closed = gate.lock().unwrap();
    [(first, 9), (low, 1), (dropped, 5), (high, 0), (high, 2)]
        .into_iter()
        .for_each(|(scene, priority)| world.request_section(scene, 1, priority).unwrap());
    world.unload_section(dropped, 1).unwrap();
    assert!(world.stream(Duration::MAX).is_empty() && matches!(world.section_state(low, 1), LoadState::Loading));
    drop(closed);
    let mut order = Vec::new();
    eventually(|| {
        let finished: Vec<_> = world.stream(Duration::ZERO).iter().map(|done| (done.scene, done.section)).collect();
        assert!(finished.len() <= 1, "one section spends a budget of nothing");
        order.extend(finished);
        order.len() == 3
    });
    assert_eq!((order, world.len()), (vec![(first, 1), (high, 1), (low, 1)], 3));
    world.request_scene(first, 0).unwrap();
    eventually(|| world.stream(Duration::MAX).iter().any(|done| (done.scene, done.section) == (first, 2)));
    let LoadState::Failed(error) = world.scene_state(first) else { panic!("it should fail") };
    assert_contains(error, "permission denied");
}

#[test]
fn a_grid_streams_by_distance_with_hysteresis() {
    let posts: String = (0..10).map(|at| format!("(position: ({}, 0, 0), usage: [Renderable]),", at * 100)).collect();
    let pinned = "(static: true, section: 0, position: (900, 0, 0), usage: [Renderable]), (position: (900, 0, 0), components: [Spin])";
    let text = format!("Subscene(grid: 100, objects: [(static: true, children: [{posts}]), {pinned}])");
    let (library, mut world) = (
        Project::in_memory([("main.subscene.ron", &*text), ("a.components.ron", DECLARATIONS)]).to_library().unwrap(),
        World::new(),
    );
    let scene = world.open_scene(&library, "main", Some(LocalTransform::at(Vec3::X * 1000.0))).unwrap();
    let mut seen_from = |xs: &[f32]| {
        world
            .stream_around(scene, &xs.iter().map(|x| Vec3::X * (1000.0 + x)).collect::<Vec<_>>(), 120.0, 180.0)
            .unwrap();
        settle(&mut world, scene);
        assert!(world.find(scene, "#1").and(world.find(scene, "#2")).is_some());
        (0..10).filter(|at| world.find(scene, &format!("#0/#{at}")).is_some()).collect::<Vec<_>>()
    };
    let expected: [(&[f32], &[u32]); 5] =
        [(&[0.0], &[0, 1]), (&[170.0], &[0, 1, 2]), (&[190.0], &[1, 2, 3]), (&[0.0, 900.0], &[0, 1, 8, 9]), (&[], &[])];
    expected.into_iter().for_each(|(points, posts)| assert_eq!(seen_from(points), posts));
}

#[test]
fn a_placement_moves_an_instance_as_the_transform_system_would() {
    let ((_scratch, library), mut world) = (baked(), World::new());
    let placement =
        LocalTransform { position: Vec3::Z, scale: 2.0, rotation: Quat::from_rotation_z(std::f32::consts::FRAC_PI_2) };
    let scene = world.load_at(&library, "main", placement).unwrap();
    for _ in 0..2 {
        for (path, expected) in [("Cart/Wheel", [-2.0, 20.0, 1.0]), ("Rock", [0.0, 40.0, 1.0]), (PREFAB.0, [0.0; 3])] {
            assert!(
                world
                    .get::<LocalToWorld>(world.find(scene, path).unwrap())
                    .unwrap()
                    .position()
                    .abs_diff_eq(expected.into(), 1e-4),
                "{path}"
            );
        }
        Schedule::new().update(&mut world, Duration::ZERO).unwrap();
    }
}

#[test]
fn unloading_takes_what_it_brought_and_a_blob_lives_until_its_last_user_goes() {
    components! { #[component(cleanup)] Body {} }
    let ((_scratch, library), mut world) = (baked(), World::new());
    let [first, second] = [(); 2].map(|()| world.load(&library, "main").unwrap());
    let (template, cart) = (world.template(PrefabId::of(PREFAB.0)).unwrap(), world.find(first, "Cart").unwrap());
    let (free, owned) = (world.instantiate(template).unwrap(), world.instantiate_into(template, first).unwrap());
    world.add(cart, Body {}).unwrap();
    world.unload(first).unwrap();
    assert_eq!(
        ([free, owned, cart].map(|entity| world.is_alive(entity)), world.blobs().len()),
        ([true, false, false], 2)
    );
    world.unload(second).unwrap();
    assert_eq!((world.len(), world.blobs().len(), world.read::<&Body>().unwrap().count()), (3, 1, 1));
    assert_eq!(world.blob(world.get::<Tower>(free).unwrap().stats).unwrap().title, "Template");
    world.destroy(free).unwrap();
    (0..256).for_each(|_| drop(world.stream(Duration::ZERO)));
    assert!(world.blobs().is_empty() && world.unload(first).is_err());
    world.load(&library, "main").unwrap();
    assert!(!world.is_alive(cart));
    world.check_consistency().unwrap();
}

#[test]
fn a_thousand_cycles_leak_nothing() {
    let ((scratch, library), mut world) = (baked(), World::new());
    let mut cycle = |index: u32| {
        let scene = world.open_scene(&library, "main", None).unwrap();
        [0, 2].into_iter().for_each(|number| world.load_section(scene, number).unwrap());
        world.request_section(scene, 1, 0).unwrap();
        if index.is_multiple_of(10) {
            settle(&mut world, scene);
        }
        world.add(world.find(scene, "Rock").unwrap(), Spin::default()).unwrap();
        world.unload(scene).unwrap();
        (world.footprint().0, world.len(), world.blobs().len())
    };
    let first = cycle(0);
    assert!((1..1000).all(|index| cycle(index) == first));
    // Where there is a `/proc`, it shows the mappings and the open files.
    let folder = scratch.path("baked");
    let is_open = || {
        std::fs::read_dir("/proc/self/fd")
            .into_iter()
            .flatten()
            .flatten()
            .any(|fd| fd.path().read_link().is_ok_and(|to| to.starts_with(&folder)))
    };
    let is_mapped =
        || std::fs::read_to_string("/proc/self/maps").unwrap_or_default().contains(folder.to_str().unwrap());
    eventually(|| world.footprint().1 == 0 && !is_open() && !is_mapped());
}
