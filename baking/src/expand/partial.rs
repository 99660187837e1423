//! Expanding only some of a scene's objects.
//!
//! A scene is cut into *units*. A *leaf* is an object with all that is below it. A *branch* is one object by itself, whose
//! children are units in turn. The text of a partial bake has some of the units, within their ancestors.

use std::sync::Arc;

use foldhash::HashSet;

use crate::log::Need;

/// What the children of a branch do to it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Support {
    /// One of them hangs on it, so it needs a transform.
    pub carries_child: bool,
    /// One of them uses a transform, and so the branch's too.
    pub is_used: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// An object within a leaf or a template, or any object when the whole scene is baked.
    Inner,
    /// The top of a leaf.
    Leaf,
    /// A branch that is being baked, with what its absent children do to it.
    Branch(Support),
    /// A branch that is only there for its descendants. Its bakers do not run.
    Guest { anchors_children: bool },
}

impl Role {
    /// Whether some of its children may have been left out.
    pub fn is_branch(self) -> bool {
        matches!(self, Self::Branch(_) | Self::Guest { .. })
    }

    pub fn is_guest(self) -> bool {
        matches!(self, Self::Guest { .. })
    }
}

pub struct Partial {
    /// For each unit in the text, in order.
    pub roles: Vec<Role>,
    /// This bake's share of the limit on a scene's objects.
    pub most_objects: u64,
    /// Paths that the whole scene has no object at, so that it is no use to ask for them.
    pub missing: Arc<HashSet<String>>,
}

impl Partial {
    pub fn is_known_to_fail(&self, need: &Need) -> bool {
        matches!(need, Need::Object(path) if self.missing.contains(path))
    }
}

/// An unnamed unit's number depends on its siblings, which a partial bake may lack.
pub const NUMBERED: &str = "an unnamed object is known by its number";
