//! [`Plain`]: the types that a baked component may hold.
#![allow(unsafe_code)]

use std::sync::Arc;

use crate::{Blob, BlobRef, Entity, PrefabId, SceneId, Type};

/// Data that can be baked as bytes and mapped back. Derive it for nested structs and fieldless enums.
///
/// A `#[repr(transparent)]` struct of one field is baked, and written by designers, as that field.
///
/// # Safety
///
/// [`plain_type`](Self::plain_type) must describe `Self` exactly: its size, the offset and type of every byte that is
/// not padding, and every value that a `bool` or an enum may take. Any bytes that fit the description must be a valid
/// `Self`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a baked component",
    label = "this field cannot be baked",
    note = "a baked component holds numbers, `bool`, glam vectors, arrays, `Entity`, `BlobRef`, `PrefabId`, `SceneId` \
            and types with `#[derive(Plain)]`",
    note = "put text and lists in a `BlobRef<_>`, or mark a component that is never baked `#[component(managed)]`"
)]
pub unsafe trait Plain: Copy + Send + Sync + 'static {
    /// The description of `Self`.
    fn plain_type() -> Type;
}

macro_rules! plain {
    ($($rust:ty => $ty:ident),*) => {$(
        // SAFETY: each has the size that its `Type` states and no padding. Every bit pattern is valid, except in a
        // `bool`, which `Type::Bool` restricts to 0 and 1.
        unsafe impl Plain for $rust {
            fn plain_type() -> Type {
                Type::$ty
            }
        }
    )*};
}

plain!(bool => Bool, u8 => U8, u16 => U16, u32 => U32, u64 => U64, i8 => I8, i16 => I16, i32 => I32, i64 => I64);
plain!(f32 => F32, f64 => F64, Entity => Entity, PrefabId => PrefabId, SceneId => SceneId);
plain!(glam::Vec2 => Vec2, glam::Vec3 => Vec3, glam::Vec4 => Vec4, glam::Quat => Quat, glam::Mat4 => Mat4);

// SAFETY: an array is its elements, end to end. A count beyond `u32` saturates to a size that no check accepts.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {
    fn plain_type() -> Type {
        Type::Array(Arc::new(T::plain_type()), u32::try_from(N).unwrap_or(u32::MAX))
    }
}

// SAFETY: a transparent `u64`, of which any value is safe to look up.
unsafe impl<T: Blob> Plain for BlobRef<T> {
    fn plain_type() -> Type {
        Type::Blob(Arc::new(crate::blob::describe::<T>()))
    }
}
