//! What a system's parameters touch, which decides what they may be held, or run, beside.

use std::any::TypeId;

use crate::query::Access;

pub enum Claim {
    Query(Box<Access>),
    Resource { id: TypeId, name: String, write: bool },
    Blobs,
    ReadWorld,
    WriteWorld,
}

impl Claim {
    /// What the two could borrow at once, one of them mutably.
    pub fn aliased_with(&self, other: &Self) -> Option<String> {
        self.blocked_by(other).or_else(|| other.blocked_by(self))
    }

    /// One direction of [`aliased_with`](Self::aliased_with).
    fn blocked_by(&self, other: &Self) -> Option<String> {
        match (self, other) {
            (Self::WriteWorld, _) => Some("World".into()),
            (Self::ReadWorld, Self::Query(access)) => access.first_changed().map(Into::into),
            (Self::ReadWorld, Self::Resource { name, write: true, .. }) => Some(name.clone()),
            (Self::Query(a), Self::Query(b)) => a.aliased_with(b).map(Into::into),
            (Self::Resource { id, name, write: true }, Self::Resource { id: other, .. }) if id == other => {
                Some(name.clone())
            }
            _ => None,
        }
    }

    /// Whether running the two in either order could give different results.
    pub fn races_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Query(a), Self::Query(b)) => a.races_with(b),
            _ => self.aliased_with(other).is_some(),
        }
    }
}
