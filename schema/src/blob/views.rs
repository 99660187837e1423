//! The views of a blob's collections.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Blob, Cursor};

/// A `Vec<T>` in a blob.
pub struct List<'a, T> {
    first: Cursor<'a>,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<'a, T: Blob> List<'a, T> {
    const STRIDE: usize = super::max(T::SIZE, 1);

    pub(super) fn at(at: Cursor<'a>) -> Self {
        let (first, len) = at.list();
        Self { first, len, element: PhantomData }
    }

    /// How many elements there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The element at `index`.
    pub fn get(&self, index: usize) -> Option<T::View<'a>> {
        (index < self.len).then(|| T::view(self.element(index)))
    }

    /// The elements, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = T::View<'a>> + ExactSizeIterator + use<'a, T> {
        let list = *self;
        (0..self.len).map(move |index| T::view(list.element(index)))
    }

    /// The elements as stored, ready to upload.
    pub fn as_bytes(&self) -> &'a [u8] {
        self.first.bytes(self.len * Self::STRIDE)
    }

    /// The elements in place, for numbers, vectors and other [`Pod`] types.
    pub fn as_slice(&self) -> &'a [T]
    where
        T: Pod,
    {
        const { assert!(size_of::<T>() == T::SIZE && align_of::<T>() <= T::ALIGN, "it is laid out otherwise in a blob") };
        bytemuck::try_cast_slice(self.as_bytes()).unwrap_or_default()
    }

    fn element(&self, index: usize) -> Cursor<'a> {
        self.first.offset(index * Self::STRIDE)
    }
}

/// A `Box<T>` in a blob.
pub struct Pointer<'a, T>(pub(super) Cursor<'a>, pub(super) PhantomData<fn() -> T>);

impl<'a, T: Blob> Pointer<'a, T> {
    /// The value pointed to.
    pub fn get(&self) -> T::View<'a> {
        T::view(self.0)
    }
}

/// A type that a map in a blob can be keyed by: `String` and the integers.
pub trait BlobKey: Blob + Ord {
    /// What a lookup takes: `&str`, or the integer.
    type Key<'k>;
    #[doc(hidden)]
    fn compare(stored: Cursor<'_>, key: &Self::Key<'_>) -> std::cmp::Ordering;
}

/// A `BTreeMap<K, V>` or `HashMap<K, V>` in a blob, sorted by key.
pub struct Map<'a, K, V>(pub(super) List<'a, (K, V)>);

impl<'a, K: BlobKey, V: Blob> Map<'a, K, V> {
    /// How many entries there are.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value for `key`, by binary search.
    pub fn get(&self, key: K::Key<'_>) -> Option<V::View<'a>> {
        let mut low = 0;
        let mut high = self.len();
        while low < high {
            let middle = low + (high - low) / 2;
            match K::compare(self.0.element(middle), &key) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Greater => high = middle,
                std::cmp::Ordering::Equal => return self.0.get(middle).map(|(_, value)| value),
            }
        }
        None
    }

    /// The entries, in order of key.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (K::View<'a>, V::View<'a>)> + use<'a, K, V> {
        self.0.iter()
    }
}

macro_rules! copy_and_debug {
    ($($view:ident<$($parameter:ident),*>),*) => {$(
        impl<$($parameter),*> Clone for $view<'_, $($parameter),*> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($parameter),*> Copy for $view<'_, $($parameter),*> {}

        // Printing the elements would need a bound that a type containing itself cannot meet.
        impl<$($parameter),*> fmt::Debug for $view<'_, $($parameter),*> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($view)).finish_non_exhaustive()
            }
        }
    )*};
}

copy_and_debug!(List<T>, Pointer<T>, Map<K, V>);
