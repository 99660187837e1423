//! [`Maybe`]: an option whose bytes are the same whatever it holds.

use crate::{Entity, HoldsEntities};

/// Stands in for `Option<T>` in a baked component, where `T` has a `bool` or an enum in it.
///
/// Rust hides such an option's `None` in a value that `T` does not use, and does not promise which. Designers write both alike.
///
/// ```
/// # use subscene_schema::Maybe;
/// let vote = Maybe::from(Some(true));
/// assert_eq!(vote.get(), Some(true));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "Option<T>", into = "Option<T>"))]
#[repr(u8)]
pub enum Maybe<T: Copy> {
    /// No value.
    #[default]
    None,
    /// A value.
    Some(T),
}

impl<T: Copy> Maybe<T> {
    /// The same as an `Option`.
    pub fn get(self) -> Option<T> {
        match self {
            Self::None => None,
            Self::Some(value) => Some(value),
        }
    }

    /// The value, to change.
    pub fn as_mut(&mut self) -> Option<&mut T> {
        match self {
            Self::None => None,
            Self::Some(value) => Some(value),
        }
    }
}

impl<T: Copy> From<Option<T>> for Maybe<T> {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::None, Self::Some)
    }
}

impl<T: Copy> From<Maybe<T>> for Option<T> {
    fn from(maybe: Maybe<T>) -> Self {
        maybe.get()
    }
}

impl<T: Copy + HoldsEntities> HoldsEntities for Maybe<T> {
    fn visit_entities(&mut self, visit: &mut dyn FnMut(&mut Entity)) {
        if let Self::Some(value) = self {
            value.visit_entities(visit);
        }
    }
}
