//! The rules, as one pass down the hierarchy and one pass up.

use super::TransformUsageFlags as Flags;

/// One would-be entity.
#[derive(Clone, Copy)]
pub struct Node {
    /// An earlier node.
    pub parent: Option<u32>,
    /// `None` if nothing asked for the entity, which is not the same as [`Flags::NONE`].
    pub request: Option<Flags>,
    /// Static, and not in a template.
    pub is_fixed: bool,
    /// It has a component, or something refers to it.
    pub is_needed: bool,
    /// If it anchors its children, one that is not among the nodes hangs on it.
    pub carries_absent_child: bool,
}

impl Node {
    pub fn flags(&self) -> Flags {
        self.request.unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Dropped,
    /// No transform component.
    Bare,
    /// Whatever its bakers add.
    Manual,
    /// `LocalToWorld`, and never more.
    Fixed,
    /// `LocalToWorld`, `LocalTransform` and `Parent`.
    Attached,
    /// `LocalToWorld`, and a `LocalTransform` in world space.
    Moving,
    /// `LocalToWorld`.
    Placed,
}

impl Outcome {
    /// Why an entity got it, for a designer.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Dropped => "no entity, because nothing uses the object",
            Self::Bare => "no transform, because no usage flag is requested on it",
            Self::Manual => "whatever transform its bakers add, because of `ManualOverride`",
            Self::Fixed => "it never moves, because it is static",
            Self::Attached => "it follows its parent, because an ancestor moves",
            Self::Moving => "it moves by itself, because of `Dynamic`",
            Self::Placed => {
                "it has a place but does not move, because nothing requests `Dynamic` on it or on an ancestor that it follows"
            }
        }
    }
}

/// Everything is by node.
pub struct Decisions {
    pub outcomes: Vec<Outcome>,
    /// Whether its children follow it, unless they ask not to.
    pub anchors_children: Vec<bool>,
    /// Whether its parent needs a transform for its sake.
    pub hangs_on_parent: Vec<bool>,
}

pub fn decide(nodes: &[Node]) -> Decisions {
    let mut anchored = vec![false; nodes.len()];
    let mut anchors_children = vec![false; nodes.len()];
    let mut carries_child = vec![false; nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        let flags = node.flags();
        anchored[index] = node.parent.is_some_and(|parent| anchors_children[parent as usize]);
        anchors_children[index] = flags.intersects(Flags::DYNAMIC | Flags::MANUAL_OVERRIDE)
            || (!flags.intersects(Flags::WORLD_SPACE) && anchored[index]);
        carries_child[index] = node.carries_absent_child && anchors_children[index];
    }
    let mut hangs_on_parent = vec![false; nodes.len()];
    let mut outcomes = vec![Outcome::Dropped; nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        let flags = node.flags();
        let is_manual = node.flags().intersects(Flags::MANUAL_OVERRIDE);
        let attached = anchored[index] && flags != Flags::NONE && !is_manual && !flags.intersects(Flags::WORLD_SPACE);
        let promoted = flags == Flags::NONE && carries_child[index];
        hangs_on_parent[index] = attached || promoted || (anchored[index] && is_manual);
        if let Some(parent) = node.parent {
            carries_child[parent as usize] |= hangs_on_parent[index];
        }
        outcomes[index] = match () {
            () if is_manual => Outcome::Manual,
            () if flags == Flags::NONE && !promoted => {
                if node.request.is_some() || node.is_needed {
                    Outcome::Bare
                } else {
                    Outcome::Dropped
                }
            }
            () if node.is_fixed => Outcome::Fixed,
            () if attached || promoted => Outcome::Attached,
            () if flags.intersects(Flags::DYNAMIC) => Outcome::Moving,
            () => Outcome::Placed,
        };
    }
    Decisions { outcomes, anchors_children, hangs_on_parent }
}
