use subscene_runtime::prelude::*;

// With `C`, the variants' fields would be in a union after the tag.
#[derive(Plain, Clone, Copy)]
#[repr(C, u8)]
enum Mode {
    Idle,
    Run(u8, u32),
}

#[derive(Plain, Clone, Copy)]
#[repr(transparent)]
struct Marked([u8; 0], u32);

fn main() {}
