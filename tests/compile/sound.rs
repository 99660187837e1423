use subscene_runtime::prelude::*;

fn main() {
    let mut world = World::new();
    let entity = world.spawn(LocalTransform::IDENTITY).unwrap();
    let (query, again) = (world.read::<&LocalTransform>().unwrap(), world.get::<LocalTransform>(entity).unwrap());
    assert_eq!(query.get(entity).unwrap(), again);
}
