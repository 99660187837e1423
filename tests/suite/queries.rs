//! What queries match and fetch.

use subscene_runtime::prelude::*;
use subscene_runtime::query::{Off, Present, QueryFilter, WriteGroups};

use crate::support::*;

fn matching<F: QueryFilter>(loaded: &Loaded) -> String {
    let mut paths: Vec<_> =
        loaded.world.read_filtered::<(), F>().unwrap().entities().filter_map(|e| loaded.world.path_of(e)).collect();
    paths.sort();
    paths.join(" ")
}

fn zoo() -> Loaded {
    let objects = r#"
        (name: "a", components: [Health, Team(id: 1)]),
        (name: "b", components: [Health, Spin, Shield, Team(id: 2)]),
        (name: "c", components: [Spin, Shield, Follow(target: Prefab("p.prefab.ron"))], disabled: ["Shield"]),
        (name: "d", active: false, components: [Health]),"#;
    load(objects, &[("p.prefab.ron", "Prefab(components: [Health])")])
}

#[test]
fn filters_select_all_any_none_and_unions() {
    let zoo = &zoo();
    assert_eq!(matching::<(With<Health>, With<Spin>)>(zoo), "b");
    assert_eq!(matching::<Or<(With<Health>, With<Shield>)>>(zoo), "a b");
    assert_eq!([matching::<Without<Shield>>(zoo), matching::<Off<Shield>>(zoo)], ["a c", "c"]);
    assert_eq!(matching::<Or<((With<Health>, Without<Spin>), (With<Spin>, Without<Health>))>>(zoo), "a c");
    assert_eq!(
        [matching::<With<Prefab>>(zoo), matching::<(With<Health>, Include<Disabled>)>(zoo)],
        ["p.prefab.ron", "a b d"]
    );
    let shields = zoo.world.read::<(Option<&Shield>, Option<Present<&Shield>>)>().unwrap();
    let seen = ["a", "b", "c"]
        .map(|path| shields.get(zoo.at(path)).map(|(on, there)| (on.is_some(), there.is_some())).unwrap());
    assert_eq!(seen, [(false, false), (true, true), (false, true)]);
    assert_eq!(zoo.world.read::<Entity>().unwrap().with_shared(Team { id: 2 }).unwrap().single(), Ok(zoo.at("b")));
    assert_contains(
        zoo.world.read::<&Spin>().unwrap().single().unwrap_err(),
        "exactly one entity with &Spin, but there are 2",
    );
}

#[test]
fn a_write_group_excludes_only_where_a_query_opts_in_and_writes() {
    components! { #[component(write_group = Health)] Immortal {} }
    let mut world = World::new();
    world.spawn(Health::default()).and(world.spawn((Health::default(), Immortal {}))).unwrap();
    assert_eq!(world.query_filtered::<&mut Health, WriteGroups>().unwrap().count(), 1);
    assert_eq!(world.query_filtered::<(&mut Health, Option<&Immortal>), WriteGroups>().unwrap().count(), 2);
    assert_eq!(world.query_filtered::<&Health, WriteGroups>().unwrap().count(), 2);
    assert_eq!(world.query::<&mut Health>().unwrap().count(), 2);
}

#[test]
fn every_way_of_walking_agrees_on_the_order() {
    let mut world = World::new();
    world.spawn_batch((0..3000).map(|index| (Spin { speed: index as f32 }, Shield {}))).unwrap();
    let switches = world.query::<(&Spin, Switch<Shield>)>().unwrap();
    switches.into_iter().for_each(|(spin, mut switch)| switch.set(spin.speed % 97.0 > 30.0));
    let mut query = world.query_filtered::<(Entity, &mut Spin), With<Shield>>().unwrap();
    query.par_for_each(|index, (_, spin)| spin.speed = index as f32);
    let entities: Vec<_> = query.entities().collect();
    assert_eq!(entities.len(), (0..3000).filter(|index| index % 97 > 30).count());
    assert!(
        query.iter_mut().map(|(entity, spin)| (spin.speed as usize, entity)).eq(entities.iter().copied().enumerate())
    );
    assert!(query.chunks_mut().flat_map(|chunk| chunk.data.0).eq(entities));
    assert!(query.par_chunks().all(|chunk| chunk.data.1[0].speed as usize == chunk.first_entity_index));
}

#[test]
fn a_chunk_component_is_written_by_chunk_and_seen_by_each_entity() {
    let mut loaded = load(
        "(components: [Region(id: 1), Health]), (components: [Region(id: 1), Health]), (components: [Region(id: 5), Health])",
        &[],
    );
    loaded.world.query::<&mut Region>().unwrap().chunks_mut().for_each(|chunk| chunk.data[0].id += chunk.len as u32);
    assert_eq!(["#0", "#1", "#2"].map(|path| loaded.get::<Region>(path).id), [3, 3, 6]);
}

#[test]
fn a_world_describes_itself() {
    let zoo = zoo();
    assert_contains(format!("{:?}", zoo.world), "[Health, Team]");
    assert_contains(zoo.world.describe(zoo.at("a")).unwrap(), "\"a\"\n  Health(current: 100, max: 100)\n  Team(id: 1)");
}
