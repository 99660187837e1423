use subscene_runtime::prelude::*;

// Cast to a number, `Run` would be a function's address.
#[derive(Plain, Clone, Copy)]
#[repr(u8)]
enum Mode {
    Idle,
    Run(),
}

#[derive(Plain, Clone, Copy)]
#[repr(transparent)]
struct Marked([u8; 0], u32);

fn main() {}
