use subscene_runtime::prelude::*;

fn stale_after_destroy(world: &mut World, entity: Entity) {
    let transform = world.get::<LocalTransform>(entity).unwrap();
    world.destroy(entity).unwrap();
    println!("{transform:?}");
}

fn spawn_while_iterating(world: &mut World) {
    for _ in world.query::<&LocalTransform>().unwrap() {
        world.spawn(()).unwrap();
    }
}

fn two_mutable_lookups(mut query: Query<&mut LocalTransform>, entity: Entity) {
    let first = query.get_mut(entity).unwrap();
    let second = query.get_mut(entity).unwrap();
    first.scale = second.scale;
}

fn main() {}
