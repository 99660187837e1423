use subscene_runtime::prelude::*;

#[derive(Component, Clone, Copy)]
#[repr(C)]
struct Sign {
    text: &'static str,
}

#[derive(Component, Clone, Copy)]
struct Unordered {
    value: f32,
}

#[derive(Component, Clone, Copy)]
#[repr(C)]
struct Counted {
    count: usize,
}

#[derive(Component, Clone, Copy)]
#[repr(C)]
struct Paired {
    pair: (u8, f32),
}

#[derive(Blob)]
struct Wave {
    enemy: Entity,
}

fn main() {}
