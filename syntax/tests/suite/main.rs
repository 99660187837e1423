//! The tests of `subscene-syntax`, as one program.

mod edits;
mod errors;
mod judge;
mod random;
mod sample;
mod values;
