//! A command's placeholder entity is resolved wherever it is kept, or the command is an error.

use subscene_runtime::prelude::*;
use subscene_runtime::{Error, HoldsEntities};

use crate::support::*;

#[test]
fn one_in_a_type_that_says_it_holds_entities_is_resolved() {
    #[derive(HoldsEntities, Clone)]
    enum Goal {
        Chase { prey: Entity },
    }
    #[derive(Component, Clone)]
    #[component(managed)]
    struct Plan(Vec<Goal>);

    let mut world = World::new();
    let mut commands = CommandBuffer::new();
    let prey = commands.spawn(Health::default());
    commands.spawn(Plan(vec![Goal::Chase { prey }]));
    commands.play(&mut world).unwrap();
    let Goal::Chase { prey } = world.read::<&Plan>().unwrap().single().unwrap().0[0];
    assert!(world.has::<Health>(prey));
}

#[test]
fn one_that_playback_cannot_reach_is_an_error() {
    #[derive(Debug)]
    struct Goal(#[allow(dead_code)] Entity);
    #[derive(Component)]
    #[component(managed)]
    struct Plan {
        #[allow(dead_code)]
        goal: Goal,
    }

    let mut commands = CommandBuffer::new();
    let prey = commands.spawn(Health::default());
    commands.spawn(Plan { goal: Goal(prey) });
    assert_contains(commands.play(&mut World::new()).unwrap_err(), "the field `goal` of `Plan` holds a placeholder");
}

#[test]
fn one_that_was_hidden_altogether_says_what_it_is_when_it_is_used() {
    let prey = CommandBuffer::new().spawn(Health::default());
    let error: Error = World::new().destroy(prey).unwrap_err();
    assert_contains(error, "placeholder");
}
