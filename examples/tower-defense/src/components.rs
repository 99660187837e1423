//! What the baker writes and the game reads.

use subscene_runtime::prelude::*;

/// What all towers of one kind have in common. As a blob, it is stored once.
#[derive(Blob)]
#[cfg_attr(feature = "bake", derive(serde::Deserialize))]
pub struct TowerStats {
    pub title: String,
    pub max_life: f32,
    pub range: f32,
    pub attack: Attack,
}

#[derive(Blob)]
#[cfg_attr(feature = "bake", derive(serde::Deserialize))]
pub enum Attack {
    /// Hits the nearest enemy.
    Single { damage: f32 },
    /// Hits every enemy in range.
    Splash { damage: f32 },
}

#[derive(Component, Clone, Copy)]
#[repr(C)]
pub struct Tower {
    pub life: f32,
    pub stats: BlobRef<TowerStats>,
}

/// On the towers that can reach the road. The rest cost the game nothing.
#[derive(Component, Clone, Copy)]
pub struct CoversRoad;

#[derive(Component, Clone, Copy)]
#[component(buffer)]
#[repr(C)]
pub struct RoadPoint {
    pub position: Vec3,
}

/// Sends enemies along the road, one a second.
#[derive(Component, Clone, Copy)]
#[repr(C)]
pub struct Gate {
    pub enemy: Entity,
    pub left: u32,
}

/// Walks the road, and wears down the towers that shoot at it.
#[derive(Component, Clone, Copy, Default)]
#[repr(C)]
pub struct Enemy {
    pub life: f32,
    pub speed: f32,
    /// The point of the road that it is heading for.
    pub next: u32,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "bake", derive(serde::Deserialize))]
#[repr(C)]
pub struct Player {
    pub lives: u32,
    pub gold: u32,
    pub gold_per_kill: u32,
}
