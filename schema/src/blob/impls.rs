//! [`Blob`] for the standard library's types, glam's, and the handles.

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;
use std::sync::Arc;

use super::{Blob, BlobKey, Cursor, Describer, List, Map, Pointer, Writer, max, place};
use crate::{AssetRef, AssetType, BlobRef, EnumType, Field, Maybe, PrefabId, SceneId, ShortString, StructType, Type};

/// The bytes of a file, such as a sound or a font. A `BlobRef<FileBytes>` is authored as `File("boom.wav")`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileBytes(pub Vec<u8>);

macro_rules! blob {
    ([$($generics:tt)*] $rust:ty, $size:expr, $align:expr, $view:ty,
     |$types:pat_param| $describe:expr, |$value:pat_param, $writer:ident, $at:ident| $write:expr,
     |$cursor:ident| $read:expr $(, $extra:item)?) => {
        impl<$($generics)*> Blob for $rust {
            type View<'a> = $view;
            const SIZE: usize = $size;
            const ALIGN: usize = $align;

            fn describe($types: &mut Describer) -> Type {
                $describe
            }

            fn write(&self, $writer: &mut Writer, $at: usize) {
                let $value = self;
                $write
            }

            #[inline]
            fn view($cursor: Cursor<'_>) -> Self::View<'_> {
                $read
            }

            $($extra)?
        }
    };
}

macro_rules! pod {
    ($($rust:ty => $ty:ident, $align:expr);*) => {$(
        blob!([] $rust, size_of::<$rust>(), $align, Self, |_| Type::$ty,
            |value, writer, at| writer.put(at, bytemuck::bytes_of(value)), |at| at.read(),
            fn write_all(values: &[Self], writer: &mut Writer, at: usize) {
                writer.put(at, bytemuck::cast_slice(values));
            });
    )*};
}

pod!(u8 => U8, 1; u16 => U16, 2; u32 => U32, 4; u64 => U64, 8; i8 => I8, 1; i16 => I16, 2; i32 => I32, 4; i64 => I64, 8);
pod!(f32 => F32, 4; f64 => F64, 8; glam::Vec2 => Vec2, 4; glam::Vec3 => Vec3, 4);
pod!(glam::Vec4 => Vec4, 16; glam::Quat => Quat, 16; glam::Mat4 => Mat4, 16);
pod!(glam::IVec2 => IVec2, 4; glam::IVec3 => IVec3, 4; glam::IVec4 => IVec4, 4);
pod!(glam::UVec2 => UVec2, 4; glam::UVec3 => UVec3, 4; glam::UVec4 => UVec4, 4);
pod!(glam::DVec2 => DVec2, 8; glam::DVec3 => DVec3, 8; glam::DVec4 => DVec4, 8; glam::DQuat => DQuat, 8; glam::DMat4 => DMat4, 8);

macro_rules! handle {
    ([$($generics:tt)*] $rust:ty, |$types:pat_param| $describe:expr) => {
        blob!([$($generics)*] $rust, 8, 8, Self, |$types| $describe,
            |value, writer, at| value.to_bits().write(writer, at), |at| Self::from_bits(at.read()));
    };
}

handle!([] PrefabId, |_| Type::PrefabId);
handle!([] SceneId, |_| Type::SceneId);
handle!([T: Blob] BlobRef<T>, |types| Type::Blob(Arc::new(T::describe(types))));
handle!([T: Blob] AssetRef<T>, |_| Type::Asset(Arc::new(AssetType::of::<T>())));

blob!([const N: usize] ShortString<N>, N, 1, &'a str, |_| Type::ShortString(u32::try_from(N).unwrap_or(u32::MAX)),
    |value, writer, at| writer.put(at, &value.0), |at| crate::short_text(at.bytes(N)));

blob!([T: Blob + Copy] Maybe<T>, <Option<T>>::SIZE, T::ALIGN, Option<T::View<'a>>, |types| <Option<T>>::describe(types),
    |maybe, writer, at| maybe.get().write(writer, at), |at| <Option<T>>::view(at));

blob!([] bool, 1, 1, bool, |_| Type::Bool,
    |value, writer, at| u8::from(*value).write(writer, at), |at| at.read::<u8>() != 0);

blob!([] String, 8, 4, &'a str, |_| Type::String,
    |value, writer, at| writer.string(at, value.as_bytes()), |at| str::from_utf8(at.string()).unwrap_or_default());

blob!([] FileBytes, 8, 4, &'a [u8], |_| Type::Bytes, |value, writer, at| writer.string(at, &value.0), |at| at.string());

blob!([T: Blob] Vec<T>, 8, 4, List<'a, T>, |types| Type::List(Arc::new(T::describe(types))),
    |values, writer, at| {
        let first = writer.list(at, values.len(), T::SIZE, T::ALIGN);
        T::write_all(values, writer, first);
    },
    |at| List::at(at));

blob!([T: Blob] Box<T>, 4, 4, Pointer<'a, T>, |types| Type::Pointer(Arc::new(T::describe(types))),
    |value, writer, at| {
        let pointee = writer.pointer(at, T::SIZE, T::ALIGN);
        T::write(value, writer, pointee);
    },
    |at| Pointer(at.pointee(), PhantomData));

blob!([T: Blob, const N: usize] [T; N], T::SIZE * N, T::ALIGN, [T::View<'a>; N],
    |types| Type::Array(Arc::new(T::describe(types)), u32::try_from(N).unwrap_or(u32::MAX)),
    |values, writer, at| values.iter().enumerate().for_each(|(i, value)| value.write(writer, at + i * T::SIZE)),
    |at| std::array::from_fn(|index| T::view(at.offset(index * T::SIZE))));

blob!([T: Blob] Option<T>, T::ALIGN + T::SIZE, T::ALIGN, Option<T::View<'a>>,
    |types| types.structural::<Self>(|types| EnumType::option(T::describe(types)).into()),
    |option, writer, at| if let Some(value) = option {
        writer.put(at, &[1]);
        value.write(writer, at + T::ALIGN);
    },
    |at| (at.read::<u8>() != 0).then(|| T::view(at.offset(T::ALIGN))));

/// The offset of a pair's second half.
const fn second<A: Blob, B: Blob>() -> usize {
    place(0, [(A::SIZE, A::ALIGN), (B::SIZE, B::ALIGN)]).0[1]
}

blob!([A: Blob, B: Blob] (A, B), (second::<A, B>() + B::SIZE).next_multiple_of(Self::ALIGN), max(A::ALIGN, B::ALIGN),
    (A::View<'a>, B::View<'a>),
    |types| types.structural::<Self>(|types| {
        StructType::new("", vec![Field::new("0", A::describe(types)), Field::new("1", B::describe(types))]).into()
    }),
    |(a, b), writer, at| write_pair(a, b, writer, at),
    |at| (A::view(at), B::view(at.offset(second::<A, B>()))));

fn write_pair<A: Blob, B: Blob>(a: &A, b: &B, writer: &mut Writer, at: usize) {
    a.write(writer, at);
    b.write(writer, at + second::<A, B>());
}

macro_rules! map {
    ([$($generics:tt)*] $rust:ty) => {
        blob!([K: BlobKey, V: Blob, $($generics)*] $rust, 8, 4, Map<'a, K, V>,
            |types| Type::Map(Arc::new(<(K, V)>::describe(types))),
            |map, writer, at| {
                let mut entries: Vec<_> = map.iter().collect();
                entries.sort_by_key(|(key, _)| *key);
                let first = writer.list(at, entries.len(), <(K, V)>::SIZE, <(K, V)>::ALIGN);
                for (index, (key, value)) in entries.into_iter().enumerate() {
                    write_pair(key, value, writer, first + index * <(K, V)>::SIZE);
                }
            },
            |at| Map(List::at(at)));
    };
}

map!([] BTreeMap<K, V>);
map!([S: 'static] HashMap<K, V, S>);

impl BlobKey for String {
    type Key<'k> = &'k str;

    fn compare(stored: Cursor<'_>, key: &&str) -> std::cmp::Ordering {
        stored.string().cmp(key.as_bytes())
    }
}

macro_rules! integer_key {
    ($($rust:ty),*) => {$(
        impl BlobKey for $rust {
            type Key<'k> = Self;

            fn compare(stored: Cursor<'_>, key: &Self) -> std::cmp::Ordering {
                stored.read::<Self>().cmp(key)
            }
        }
    )*};
}

integer_key!(u8, u16, u32, u64, i8, i16, i32, i64);
