//! The stock `bake` again, because Cargo only tells a test where its own package's binaries are.
//!
//! It can also count and limit its memory, so that tests can see how cost grows without a clock.

use std::alloc::System;

#[global_allocator]
static ALLOCATOR: cap::Cap<System> = cap::Cap::new(System, usize::MAX);

fn main() -> std::process::ExitCode {
    if let Ok(limit) = std::env::var("MEMORY_LIMIT") {
        ALLOCATOR.set_limit(limit.parse().expect("it is a number of bytes")).expect("little is in use yet");
    }
    let status = bake_cli::run([]);
    if let Some(file) = std::env::var_os("MEMORY_REPORT") {
        std::fs::write(file, ALLOCATOR.total_allocated().to_string()).expect("the report can be written");
    }
    status
}
