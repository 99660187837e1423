//! Loaded entities are ordinary entities, and their files never change.

use subscene_runtime::prelude::*;

use crate::support::*;

#[test]
fn static_chunks_stay_mapped_and_can_still_be_changed() {
    let scratch = Scratch::with_scene(&"(static: true, usage: [Renderable], components: [Health]),".repeat(1100));
    let library = scratch.build();
    let (before, mut loaded, other) =
        (shipped(&scratch.path("baked")), Loaded::new(&library, "main"), Loaded::new(&library, "main"));
    assert!(loaded.world.archetypes().all(|archetype| archetype.mapped_chunks == archetype.chunks));

    let [first, second, third] = ["#0", "#1", "#2"].map(|path| loaded.at(path));
    loaded.world.get_mut::<Health>(first).unwrap().current = 1.0;
    loaded.world.add(second, Spin { speed: 2.0 }).unwrap();
    loaded.world.destroy(third).unwrap();
    loaded.world.check_consistency().unwrap();

    assert_eq!((loaded.get::<Health>("#0").current, loaded.get::<Spin>("#1").speed), (1.0, 2.0));
    assert_eq!((loaded.world.find(loaded.scene, "#2"), loaded.world.len()), (None, 1099));
    assert_eq!(other.get::<Health>("#0").current, 100.0);
    assert!(shipped(&scratch.path("baked")) == before);
}

#[test]
fn a_scene_loaded_twice_into_a_used_world_refers_to_itself() {
    components! {
        Links { direct: Entity, pair: [Entity; 2], nested: Nested }
    }
    #[derive(Plain, Clone, Copy, Debug, Default, PartialEq)]
    #[repr(C)]
    pub struct Nested {
        flag: bool,
        entity: Entity,
    }
    let links = r#"Components({ "Links": (fields: { "direct": Entity, "pair": Array(Entity, 2), "nested": Struct({ "flag": Bool, "entity": Entity }) }) })"#;
    let objects = r#"(name: "t", section: 1), (name: "a", components: [
        Links(direct: Object("t"), pair: [Null, Object("t")], nested: (entity: Object("t"))), Waypoint([(look_at: Object("t"))]),
    ])"#;
    let (library, mut world) =
        (project(objects, &[("more.components.ron", links)]).to_library().unwrap(), World::new());
    world.spawn_default::<Health>(300).unwrap();
    for scene in [(); 2].map(|()| world.load(&library, "main").unwrap()) {
        let [a, target] = ["a", "t"].map(|path| world.find(scene, path).unwrap());
        let nested = Nested { flag: false, entity: target };
        assert_eq!(world.get(a), Ok(&Links { direct: target, pair: [Entity::NULL, target], nested }));
        assert_eq!(
            (world.get::<Buffer<Waypoint>>(a).unwrap()[0].look_at, world.scene_of(target)),
            (target, Some(scene))
        );
    }
    assert_eq!(world.len(), 304);
}

#[test]
fn paths_lead_below_an_entity_and_below_a_templates_copy() {
    let prefab = ("p.prefab.ron", r#"Prefab(children: [(name: "Arm", children: [(name: "Gun", usage: [Dynamic])])])"#);
    let mut loaded =
        load(r#"(name: "A", prefab: "p.prefab.ron", components: [Follow(target: Prefab("p.prefab.ron"))])"#, &[prefab]);
    assert_eq!(loaded.world.find_below(loaded.at("A"), "Arm/Gun"), Some(loaded.at("A/Arm/Gun")));
    let copy = loaded.world.instantiate(loaded.at("p.prefab.ron")).unwrap();
    let [arm, gun] = ["Arm", "Arm/Gun"].map(|path| loaded.world.find_below(copy, path).unwrap());
    assert_eq!((loaded.world.get::<Parent>(gun).unwrap().entity, loaded.world.path_of(gun)), (arm, None));
}

#[test]
fn the_first_typed_use_names_the_field_that_differs() {
    components! {
        #[component(name = "Health")] Integral { current: u32, max: f32 }
    }
    let loaded = load("(components: [Health])", &[]);
    assert_contains(
        loaded.world.get::<Integral>(loaded.at("#0")).unwrap_err(),
        "field `current`: baked as F32, but the code has U32",
    );
}

#[test]
fn a_missing_scene_or_folder_says_what_to_do() {
    let scratch = Scratch::with_scene("");
    assert_contains(Library::open(scratch.path("baked")).err().unwrap(), "name the folder that `bake` wrote");
    assert_contains(World::new().load(&scratch.build(), "mian").unwrap_err(), "the library has `main`");
}

#[test]
fn entities_can_be_sorted_as_they_were_written() {
    let objects = r#"(name: "far", section: 1, components: [Health]), (name: "z", components: [Health, Spin]),
        (name: "y", components: [Health], children: [(name: "x", components: [Health, Spin])]), (name: "a", components: [Health])"#;
    let Loaded { mut world, .. } = load(objects, &[]);
    let mut entities: Vec<_> = world.entities().collect();
    entities.sort_by_key(|entity| world.order_of(*entity).unwrap());
    assert_eq!(
        Vec::from_iter(entities.iter().filter_map(|entity| world.path_of(*entity))),
        ["z", "y", "y/x", "a", "far"]
    );
    let spawned = world.spawn(Spin::default()).unwrap();
    assert_eq!(world.order_of(spawned), None);
}
