use subscene_runtime::prelude::*;

fn main() {
    let _ = World::new().read::<&mut LocalTransform>();
}
