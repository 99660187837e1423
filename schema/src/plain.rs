//! [`Plain`]: the types that a baked component may hold.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::sync::Arc;

use crate::{AssetRef, AssetType, Blob, BlobRef, Entity, EnumType, Maybe, PrefabId, SceneId, ShortString, Type};

/// Data that can be baked as bytes and mapped back. Derive it for nested structs and enums.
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
    note = "for a struct or an enum of your own, add `#[derive(Plain)]`, and `#[repr(C)]` or `#[repr(u8)]`",
    note = "a baked component holds numbers, `bool`, glam's vectors, arrays, `Option`, `ShortString`, `Entity`, `BlobRef`, \
            `AssetRef`, `PrefabId` and `SceneId`",
    note = "or mark a component that is never baked `#[component(managed)]`"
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
plain!(glam::IVec2 => IVec2, glam::IVec3 => IVec3, glam::IVec4 => IVec4);
plain!(glam::UVec2 => UVec2, glam::UVec3 => UVec3, glam::UVec4 => UVec4);
plain!(glam::DVec2 => DVec2, glam::DVec3 => DVec3, glam::DVec4 => DVec4, glam::DQuat => DQuat, glam::DMat4 => DMat4);

macro_rules! as_arrays {
    ($($lane:ty => $two:ident $three:ident $four:ident),*) => {
        $(as_arrays!($lane; $two 2, $three 3, $four 4);)*
    };
    ($lane:ty; $($vector:ident $count:literal),*) => {$(
        // SAFETY: it is `#[repr(C)]`, with this many numbers and no padding.
        unsafe impl Plain for glam::$vector {
            fn plain_type() -> Type {
                <[$lane; $count]>::plain_type()
            }
        }
    )*};
}

as_arrays!(i8 => I8Vec2 I8Vec3 I8Vec4, i16 => I16Vec2 I16Vec3 I16Vec4, i64 => I64Vec2 I64Vec3 I64Vec4);
as_arrays!(u8 => U8Vec2 U8Vec3 U8Vec4, u16 => U16Vec2 U16Vec3 U16Vec4, u64 => U64Vec2 U64Vec3 U64Vec4);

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

// SAFETY: a transparent `u64`, of which any value is safe to look up.
unsafe impl<T: Blob> Plain for AssetRef<T> {
    fn plain_type() -> Type {
        Type::Asset(Arc::new(AssetType::of::<T>()))
    }
}

// SAFETY: transparent bytes, of which any are safe to read.
unsafe impl<const N: usize> Plain for ShortString<N> {
    fn plain_type() -> Type {
        Type::ShortString(u32::try_from(N).unwrap_or(u32::MAX))
    }
}

// SAFETY: `#[repr(u8)]` lays `Some` out as a `#[repr(C)]` struct of the tag and the value.
unsafe impl<T: Plain> Plain for Maybe<T> {
    fn plain_type() -> Type {
        EnumType::option_of::<T>(T::plain_type()).into()
    }
}

// SAFETY: the assertion shows that it is laid out as `Maybe<T>` is, but that its tag may fill the room before the value. A layout
// demands zeroes there.
unsafe impl<T: Plain> Plain for Option<T> {
    fn plain_type() -> Type {
        const { assert!(has_leading_tag::<T>(), "this `Option` has no tag of its own; use `Maybe<T>`") };
        EnumType::option_of::<T>(T::plain_type()).into()
    }
}

/// Whether an `Option<T>` is a tag of 0 for `None` or 1 for `Some`, and then the value. Rust does not promise that, so this looks.
///
/// It only runs in the compiler, which reports an invalid value as an error.
const fn has_leading_tag<T: Plain>() -> bool {
    if size_of::<Option<T>>() != align_of::<T>() + size_of::<T>() {
        return false;
    }
    let mut option = MaybeUninit::<Option<T>>::zeroed();
    // SAFETY: Rust found no unused value of `T` to stand for `None`, so any bytes are a `T`. The reads stay within `option`.
    unsafe {
        let zero_is_none = option.assume_init_ref().is_none();
        option.as_mut_ptr().cast::<u8>().write(1);
        let Some(value) = option.assume_init_ref() else { return false };
        zero_is_none && std::ptr::from_ref(value).byte_offset_from(option.as_ptr()) == align_of::<T>() as isize
    }
}
