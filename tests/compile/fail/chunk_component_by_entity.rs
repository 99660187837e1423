use subscene_runtime::prelude::*;

#[derive(Component, Clone, Copy)]
#[component(chunk)]
#[repr(C)]
struct Region {
    id: u32,
}

fn main() {
    let mut world = World::new();
    let _ = world.query::<&mut Region>().unwrap().get_pair_mut(Entity::NULL, Entity::NULL);
    world.query::<&mut Region>().unwrap().par_for_each(|_, region| region.id += 1);
    for region in world.query::<&mut Region>().unwrap() {
        region.id += 1;
    }
}
