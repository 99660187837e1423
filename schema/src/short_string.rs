//! [`ShortString`]: text that fits in a component.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

/// Text of up to `N` bytes, stored in place. It dereferences to a `str`.
///
/// ```
/// # use subscene_schema::ShortString;
/// let name: ShortString<8> = "Grub".parse()?;
/// assert_eq!(name, "Grub");
/// assert!("Grub the Unready".parse::<ShortString<8>>().is_err());
/// assert_eq!(ShortString::<8>::truncated("Grub the Unready"), "Grub the");
/// # Ok::<(), subscene_schema::TextDoesNotFit>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct ShortString<const N: usize>(pub(crate) [u8; N]);

/// Why text cannot be a [`ShortString`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TextDoesNotFit {
    /// It takes more bytes of UTF-8 than there are.
    #[error("this text takes {bytes} bytes, and there is room for {room}")]
    #[non_exhaustive]
    TooLong {
        /// What it takes.
        bytes: usize,
        /// The string's `N`.
        room: usize,
    },
    /// A zero byte marks the end.
    #[error("a short string cannot hold the character `\\0`")]
    HasZero,
}

impl TextDoesNotFit {
    #[doc(hidden)]
    pub fn check(text: &str, room: usize) -> Result<(), Self> {
        if text.len() > room {
            return Err(Self::TooLong { bytes: text.len(), room });
        }
        if text.contains('\0') { Err(Self::HasZero) } else { Ok(()) }
    }
}

/// The text in a short string's bytes. It is empty if they are not UTF-8.
#[doc(hidden)]
pub fn short_text(bytes: &[u8]) -> &str {
    let len = bytes.iter().position(|byte| *byte == 0).unwrap_or(bytes.len());
    str::from_utf8(&bytes[..len]).unwrap_or_default()
}

/// Equal texts must have equal bytes, so only zeroes may follow the text.
pub(crate) fn is_valid(bytes: &[u8]) -> bool {
    bytes[short_text(bytes).len()..].iter().all(|byte| *byte == 0)
}

impl<const N: usize> ShortString<N> {
    /// As many whole characters of `text` as fit, up to any `\0`.
    pub fn truncated(text: &str) -> Self {
        let text = text.split('\0').next().unwrap_or_default();
        let len = text.floor_char_boundary(N);
        let mut bytes = [0; N];
        bytes[..len].copy_from_slice(&text.as_bytes()[..len]);
        Self(bytes)
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        short_text(&self.0)
    }
}

impl<const N: usize> FromStr for ShortString<N> {
    type Err = TextDoesNotFit;

    fn from_str(text: &str) -> Result<Self, TextDoesNotFit> {
        TextDoesNotFit::check(text, N)?;
        Ok(Self::truncated(text))
    }
}

impl<const N: usize> Default for ShortString<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> Deref for ShortString<N> {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl<const N: usize> PartialEq<&str> for ShortString<N> {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl<const N: usize> fmt::Debug for ShortString<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl<const N: usize> fmt::Display for ShortString<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_str(), f)
    }
}
