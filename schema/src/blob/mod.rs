//! Blobs: immutable values with nested lists, strings and pointers, read in place.
//!
//! A blob is written from an ordinary Rust value and read through its *view*: `String` reads as `&str`, `Vec<T>` as a
//! [`List`], and a struct `Stats` with `#[derive(Blob)]` as a generated `StatsView<'_>` with the same fields. Views
//! borrow the blob's bytes and contain no `unsafe`.

#[doc(hidden)]
mod bytes;
#[doc(hidden)]
mod data;
mod impls;
#[doc(hidden)]
mod migration;
#[doc(hidden)]
mod validate;
mod views;

use std::any::TypeId;

#[doc(hidden)]
pub use bytes::{Cursor, Writer};
#[doc(hidden)]
pub use data::{AlignedBytes, BlobData, BlobType, SharedBytes, WeakBlob};
pub use impls::FileBytes;
#[doc(hidden)]
pub use migration::{Converted, Migration, Signature};
#[doc(hidden)]
pub use validate::{MAX_BLOB_DEPTH, Scope};
pub use views::{BlobKey, List, Map, Pointer};

use crate::Type;

/// A value that can be stored in a blob. Derive it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in a blob",
    label = "this cannot be stored in a blob",
    note = "a blob is shared by every scene and instance, so it cannot hold an `Entity`: use a `PrefabId` to name a \
            template",
    note = "for a type of your own, add `#[derive(Blob)]`"
)]
pub trait Blob: Sized + 'static {
    /// What reading one gives.
    type View<'a>;

    #[doc(hidden)]
    const SIZE: usize;
    #[doc(hidden)]
    const ALIGN: usize;
    #[doc(hidden)]
    fn describe(types: &mut Describer) -> Type;
    #[doc(hidden)]
    fn write(&self, writer: &mut Writer, at: usize);
    #[doc(hidden)]
    fn view(at: Cursor<'_>) -> Self::View<'_>;

    #[doc(hidden)]
    fn write_all(values: &[Self], writer: &mut Writer, at: usize) {
        for (index, value) in values.iter().enumerate() {
            value.write(writer, at + index * Self::SIZE.max(1));
        }
    }
}

/// The description of a blob that holds a `T`.
pub fn describe<T: Blob>() -> Type {
    T::describe(&mut Describer(Vec::new()))
}

/// Tracks the structs and enums being described, so that a type that contains itself has a finite description.
#[doc(hidden)]
pub struct Describer(Vec<TypeId>);

impl Describer {
    pub fn nominal<T: 'static>(&mut self, describe: impl FnOnce(&mut Self) -> Type) -> Type {
        match self.0.iter().rev().position(|id| *id == TypeId::of::<T>()) {
            Some(levels) => Type::Enclosing(levels as u32),
            None => self.structural::<T>(describe),
        }
    }

    /// For `Option`, tuples and map entries, which count as a level but are spelled out each time.
    fn structural<T: 'static>(&mut self, describe: impl FnOnce(&mut Self) -> Type) -> Type {
        self.0.push(TypeId::of::<T>());
        let ty = describe(self);
        self.0.pop();
        ty
    }
}

/// The offsets of fields with these sizes and alignments, placed from `start`; then their end and their alignment.
#[doc(hidden)]
pub const fn place<const N: usize>(start: usize, fields: [(usize, usize); N]) -> ([usize; N], usize, usize) {
    let mut offsets = [0; N];
    let mut end = start;
    let mut align = 1;
    let mut index = 0;
    while index < N {
        offsets[index] = end.next_multiple_of(fields[index].1);
        end = offsets[index] + fields[index].0;
        align = max(align, fields[index].1);
        index += 1;
    }
    (offsets, end, align)
}

#[doc(hidden)]
pub const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}
