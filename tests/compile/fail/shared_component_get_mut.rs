use subscene_runtime::prelude::*;

#[derive(Component, Clone, Copy)]
#[component(shared)]
#[repr(C)]
struct Team {
    id: u32,
}

fn main() {
    let _ = World::new().get_mut::<Team>(Entity::NULL);
}
