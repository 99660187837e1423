//! What the derives make of unusual types.

use subscene_runtime::prelude::*;

use crate::support::*;

#[derive(Plain, Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
struct Target(Entity);

/// Its name is also that of a helper which the derive uses.
#[derive(Component, Clone, Copy)]
#[component(sparse)]
struct Probe([Target; 1]);

#[test]
fn an_entity_in_a_plain_field_of_a_managed_component_is_redirected() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    let target = commands.spawn(Spin::default());
    commands.spawn(Probe([Target(target)]));
    commands.play(&mut world).unwrap();
    assert!(world.has::<Spin>(world.read::<&Probe>().unwrap().single().unwrap().0[0].0));
}

#[test]
fn a_transparent_field_is_baked_as_what_it_wraps() {
    #[derive(Component, Clone, Copy)]
    #[subscene(name = "Follow")]
    #[repr(C)]
    struct Chase {
        target: Target,
    }
    let loaded = load(r#"(name: "A", components: [Follow(target: Object("A"))])"#, &[]);
    assert_eq!(loaded.get::<Chase>("A").target, Target(loaded.at("A")));
}
