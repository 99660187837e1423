use subscene_runtime::prelude::*;

fn main() {
    let mut kept: Vec<&'static World> = Vec::new();
    let _ = World::new().run_system(move |world: &World| kept.push(world));
}
