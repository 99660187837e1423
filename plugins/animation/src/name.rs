//! [`Name`]: how components refer to a clip, a layer or a joint.

use subscene_runtime::Plain;

/// The hash of a name. Unlike a position in a list, it means the same after a model is exported again, so it suits saves and live link.
///
/// ```
/// use subscene_animation::Name;
///
/// const RUN: Name = Name::of("Run");
/// assert!(RUN == "Run" && RUN != "Walk");
/// ```
#[derive(Plain, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(C)]
pub struct Name {
    pub(crate) hash: u64,
}

impl Name {
    /// It is FNV-1a, which images and saves rely on.
    pub const fn of(text: &str) -> Self {
        let bytes = text.as_bytes();
        let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
        let mut at = 0;
        while at < bytes.len() {
            hash = (hash ^ bytes[at] as u64).wrapping_mul(0x0100_0000_01b3);
            at += 1;
        }
        Self { hash }
    }
}

impl PartialEq<&str> for Name {
    fn eq(&self, text: &&str) -> bool {
        *self == Self::of(text)
    }
}
