use subscene_runtime::prelude::*;

#[derive(Component, Clone, Copy)]
#[repr(u8)]
#[r#repr(align(4096))]
enum Mode {
    On,
}

fn main() {
    let _ = World::new().spawn(Mode::On);
}
