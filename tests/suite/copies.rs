//! The corners of copying and destroying: nested groups, other worlds, failures, and what is left of the destroyed.

use std::sync::Arc;

use subscene_runtime::prelude::*;
use subscene_runtime::{Error, InstanceOf, LinkedEntity};

use crate::support::*;

components! {
    #[component(cleanup)] Tomb { id: u32 }
    #[component(chunk)] Landmark { entity: Entity }
}

#[derive(Component, Clone)]
#[component(managed)]
struct Held(#[allow(dead_code, reason = "it is counted")] Arc<()>);

#[test]
fn a_group_within_a_group_is_copied_and_destroyed_with_it() {
    let mut world = World::new();
    let all @ [root, child, grandchild] = [(); 3].map(|()| world.spawn(Spin::default()).unwrap());
    for group in [[root, child], [child, grandchild]] {
        world.add(group[0], LinkedEntityGroup::from_iter(group.map(|entity| LinkedEntity { entity }))).unwrap();
    }
    let copy = world.instantiate(root).unwrap();
    assert_eq!(world.len(), 6);
    world.destroy(copy).unwrap();
    assert_eq!((world.len(), all.map(|entity| world.is_alive(entity))), (3, [true; 3]));
}

#[test]
fn each_template_of_a_list_is_remembered() {
    let mut world = World::new();
    let templates = [(); 2].map(|()| world.spawn(Prefab).unwrap());
    let copies = world.instantiate_list(&templates).unwrap();
    assert_eq!([0, 1].map(|at| world.get::<InstanceOf>(copies[at]).unwrap().template), templates);
}

#[test]
fn no_handle_of_one_world_gets_into_another() {
    #[derive(Component, PartialEq, Eq, Hash)]
    #[component(managed, shared)]
    struct Leader(Entity);
    let (mut from, mut to) = (World::new(), World::new());
    let outsider = from.spawn(()).unwrap();
    let (marked, led) = (from.spawn(Landmark { entity: outsider }).unwrap(), from.spawn(Leader(outsider)).unwrap());
    let copy = to.copy_from(&from, &[marked]).unwrap()[0];
    assert_eq!(to.get::<Landmark>(copy).unwrap().entity, Entity::NULL);
    assert_eq!(to.copy_from(&from, &[led]), Err(Error::NotCloneable("Leader".into())));
}

#[test]
fn a_failed_copy_leaks_nothing() {
    components! { #[component(name = "Spin")] Impostor { id: u64 } }
    let (mut from, mut to, counted) = (World::new(), World::new(), Arc::new(()));
    let both = [from.spawn(Held(counted.clone())).unwrap(), from.spawn(Spin::default()).unwrap()];
    to.spawn(Impostor::default()).unwrap();
    assert!(to.copy_from(&from, &both).is_err());
    assert_eq!(Arc::strong_count(&counted), 2);
}

#[test]
fn what_is_destroyed_takes_only_cleanup_components_and_goes_with_the_last() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    let entity = world.spawn((Spin::default(), Tomb::default())).unwrap();
    commands.destroy(entity);
    commands.add(entity, Health::default());
    commands.set(entity, Spin::default());
    commands.set(entity, Tomb { id: 7 });
    commands.play(&mut world).unwrap();
    assert_eq!((world.has::<Health>(entity), world.get(entity)), (false, Ok(&Tomb { id: 7 })));
    let tomb = world.component_id::<Tomb>().unwrap();
    world.edit_raw(entity, &[], &[tomb]).unwrap();
    assert!(world.is_empty());
}
