//! The components that the world itself gives a meaning to.

use subscene_schema::{Buffer, Component, Entity};

/// Marks every entity of a template. Queries skip it unless they mention it; `instantiate` leaves it off the copies.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::Prefab")]
pub struct Prefab;

/// Marks an inactive entity. Queries skip it unless they mention it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::Disabled")]
pub struct Disabled;

/// On an entity that was [`Disabled`] for a reason of its own, before or while a group around it was. Switching that
/// group on leaves it off.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::StaysInactive")]
#[repr(C)]
pub struct StaysInactive {
    /// The entity that it wakes with: itself, or the root of an inner group.
    pub until: Entity,
}

/// Marks an entity that was authored never to move.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::Static")]
pub struct Static;

/// Marks what is left of a destroyed entity: its cleanup components. It goes when the last of them is removed.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::Destroyed")]
pub struct Destroyed;

/// On the root of a template's copy: the template's root.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::InstanceOf")]
#[repr(C)]
pub struct InstanceOf {
    /// The entity that was instantiated.
    pub template: Entity,
}

/// On the other entities of a template's copy: the one in the template. A place in the group would not do, as a live edit or
/// the game may change either group afterwards.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::CopiedFrom")]
#[repr(C)]
pub struct CopiedFrom {
    pub original: Entity,
}

/// One member of a [`LinkedEntityGroup`].
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::LinkedEntityGroup", buffer = 7)]
#[repr(C)]
pub struct LinkedEntity {
    /// The member.
    pub entity: Entity,
}

/// The entities that are destroyed, deactivated and copied with this one, which comes first. A member that has a group of
/// its own brings that along.
pub type LinkedEntityGroup = Buffer<LinkedEntity>;
