//! The 64-bit handles that components and blobs hold. All zeroes is null in each.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

/// A handle to an entity: an index, and a version that tells it from earlier users of that index.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(C)]
pub struct Entity {
    index: u32,
    version: u32,
}

impl Entity {
    /// The handle that is never alive.
    pub const NULL: Self = Self::new(0, 0);

    /// A handle from its parts. One that no world gave out is simply not alive.
    #[inline]
    pub const fn new(index: u32, version: u32) -> Self {
        Self { index, version }
    }

    /// Unique among a world's living entities, but not dense.
    #[inline]
    pub const fn index(self) -> u32 {
        self.index
    }

    /// Rises each time the index is reused.
    #[inline]
    pub const fn version(self) -> u32 {
        self.version
    }

    /// Whether this refers to nothing.
    #[inline]
    pub const fn is_null(self) -> bool {
        self.version == 0
    }

    /// Higher versions mark a command buffer's placeholders. A world retires an index that reaches this one.
    #[doc(hidden)]
    pub const MAX_VERSION: u32 = i32::MAX as u32;

    /// Whether a command buffer gave this out, to stand for an entity that it had yet to make.
    #[doc(hidden)]
    #[inline]
    pub const fn is_placeholder(self) -> bool {
        self.version > Self::MAX_VERSION
    }

    /// The handle as one number, whose little-endian bytes are the handle's own.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        self.index as u64 | (self.version as u64) << 32
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    #[inline]
    pub const fn from_bits(bits: u64) -> Self {
        Self::new(bits as u32, (bits >> 32) as u32)
    }
}

impl fmt::Debug for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_placeholder() {
            crate::probe::note_printed_placeholder();
        }
        if self.is_null() { f.write_str("null") } else { write!(f, "{}v{}", self.index, self.version) }
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A reference to an immutable blob that holds a `T`: the short form of its content hash, not a pointer.
#[repr(transparent)]
pub struct BlobRef<T>(u64, PhantomData<fn() -> T>);

/// The methods and the usual traits of a handle whose `T` is only a marker. Derives would demand each trait of `T`.
macro_rules! typed_handle {
    ($name:ident, to_bits: $to_bits:literal, from_bits: $from_bits:literal) => {
        impl<T> $name<T> {
            /// The reference to nothing.
            pub const NULL: Self = Self::from_bits(0);

            /// Whether this refers to nothing.
            pub const fn is_null(self) -> bool {
                self.0 == 0
            }

            #[doc = $to_bits]
            pub const fn to_bits(self) -> u64 {
                self.0
            }

            /// The inverse of [`to_bits`](Self::to_bits).
            #[doc = $from_bits]
            pub const fn from_bits(bits: u64) -> Self {
                Self(bits, PhantomData)
            }
        }

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> Default for $name<T> {
            fn default() -> Self {
                Self::NULL
            }
        }

        impl<T> PartialEq for $name<T> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<T> Eq for $name<T> {}

        impl<T> Hash for $name<T> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.0.hash(state);
            }
        }

        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({:016x})", stringify!($name), self.0.swap_bytes())
            }
        }
    };
}
pub(crate) use typed_handle;

typed_handle!(
    BlobRef,
    to_bits: "The short hash. Equal blobs have equal bits, which makes them a good key for a cache.",
    from_bits: "Reading through a mistyped reference yields `None`."
);

/// The first eight bytes of a hash, avoiding the null handle.
pub(crate) fn short_hash(hash: &[u8; 32]) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|i| hash[i])).max(1)
}

macro_rules! name_hash {
    ($(#[$doc:meta])* $name:ident, $(#[$of:meta])*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(u64);

        impl $name {
            /// The id of nothing.
            pub const NULL: Self = Self(0);

            $(#[$of])*
            pub fn of(name: &str) -> Self {
                Self(short_hash(blake3::hash(name.as_bytes()).as_bytes()))
            }

            /// The id as a number.
            pub const fn to_bits(self) -> u64 {
                self.0
            }

            /// The inverse of [`to_bits`](Self::to_bits).
            pub const fn from_bits(bits: u64) -> Self {
                Self(bits)
            }
        }
    };
}

name_hash! {
    /// Names a prefab template where an [`Entity`] cannot go, such as in a blob. `World::template` resolves it.
    PrefabId,
    /// The id of the prefab at this path under the scenes folder, such as `prefabs/soldier.prefab.ron`.
}

name_hash! {
    /// Names a scene from inside another. `Library::scene_name` resolves it.
    SceneId,
    /// The id of the scene with this name, such as `levels/town`.
}
