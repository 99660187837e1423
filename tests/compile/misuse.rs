//! Each program in `fail` must be refused, with the message beside it. `TRYBUILD=overwrite` writes those anew.

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "the expected messages are those of Rust 1.95")]
fn the_compiler_stops_misuse() {
    let cases = trybuild::TestCases::new();
    // With a case that passes, the others are built and not only checked, which constant assertions need.
    cases.pass("sound.rs");
    cases.compile_fail("fail/*.rs");
}
