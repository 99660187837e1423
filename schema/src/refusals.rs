//! Compile errors for the types that people most often try to bake.
//!
//! The derive guesses from a field's spelling which of these traits to go through. Each holds for any [`Plain`] type, so a wrong guess
//! refuses nothing.

use crate::{Plain, Type};

macro_rules! refusals {
    ($($name:ident: $label:literal, $advice:literal;)*) => {$(
        #[diagnostic::on_unimplemented(
            message = "`{Self}` cannot be a field of a baked component",
            label = $label,
            note = $advice,
            note = "or mark a component that is never baked `#[component(managed)]`"
        )]
        pub trait $name {
            fn plain_type() -> Type;
        }

        #[diagnostic::do_not_recommend]
        impl<T: Plain> $name for T {
            fn plain_type() -> Type {
                <T as Plain>::plain_type()
            }
        }
    )*};
}

refusals! {
    NotText: "its text is kept elsewhere in memory", "use `ShortString<N>` for up to N bytes, or `BlobRef<String>`";
    NotList: "its elements are kept elsewhere in memory",
        "use an array, a `#[component(buffer)]` if the list changes, or a `BlobRef<_>` if it does not";
    NotPointer: "an address means nothing to another process", "hold the value itself, an `Entity`, or a `BlobRef<_>`";
    NotPointerSized: "its size differs between machines", "use `u32`, `u64`, `i32` or `i64`";
    NotTuple: "Rust may reorder a tuple's fields", "use an array, or a `#[repr(C)]` struct with `#[derive(Plain)]`";
    NotCharacter: "not every 32 bits are a character", "use `ShortString<4>`, or `u32`";
    NotDuration: "Rust does not promise its layout", "keep seconds in an `f32` or an `f64`";
    NotPadded: "glam lays it out differently on different processors", "use `Vec3`, `Quat` or `Mat4`";
}
