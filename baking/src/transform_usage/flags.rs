//! [`TransformUsageFlags`].

use std::fmt;
use std::ops::{BitOr, BitOrAssign};

/// What a baker needs of an entity's transform. An entity's flags are the union of all that is requested on it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct TransformUsageFlags(u8);

impl TransformUsageFlags {
    /// The entity is needed, but its transform is not.
    pub const NONE: Self = Self(0);
    /// It needs a `LocalToWorld`.
    pub const RENDERABLE: Self = Self(1);
    /// It moves, so it needs a `LocalTransform` too.
    pub const DYNAMIC: Self = Self(2);
    /// It does not follow its parent.
    pub const WORLD_SPACE: Self = Self(4);
    /// It needs a `PostTransformMatrix`, even while its scale is uniform.
    pub const NON_UNIFORM_SCALE: Self = Self(8);
    /// Its bakers add its transform components themselves, and other requests are ignored.
    pub const MANUAL_OVERRIDE: Self = Self(16);

    pub(crate) const NAMED: [(&str, Self); 6] = [
        ("None", Self::NONE),
        ("Renderable", Self::RENDERABLE),
        ("Dynamic", Self::DYNAMIC),
        ("WorldSpace", Self::WORLD_SPACE),
        ("NonUniformScale", Self::NON_UNIFORM_SCALE),
        ("ManualOverride", Self::MANUAL_OVERRIDE),
    ];

    /// Whether any of `flags` is set.
    pub const fn intersects(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }
}

impl BitOr for TransformUsageFlags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for TransformUsageFlags {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl fmt::Display for TransformUsageFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let set = Self::NAMED.iter().filter(|(_, flag)| self.intersects(*flag) || self == flag);
        f.write_str(&set.map(|(name, _)| *name).collect::<Vec<_>>().join(" | "))
    }
}

impl fmt::Debug for TransformUsageFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
