// Written by `bake components --rust`. Change the declarations, not this file.

#[allow(unused_imports)]
use subscene_runtime::{Blob, BlobRef, Component, Entity, Plain, PrefabId, SceneId, glam, schema::blob::FileBytes};

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Bullet {
    pub speed: f32,
}

/// Taken from the `Health` of what this hits.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Damage {
    pub amount: f32,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Follow {
    pub target: Entity,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Gun {
    pub bullet: Entity,
    pub pool: u32,
    pub seconds_between_shots: f32,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Health {
    pub current: f32,
    pub max: f32,
}

impl Default for Health {
    fn default() -> Self {
        Health { current: 100.0, max: 100.0 }
    }
}

/// Counts down to zero.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Lifetime {
    pub seconds: f32,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct March {
    pub speed: f32,
    pub next: u32,
}

impl Default for March {
    fn default() -> Self {
        March { speed: 2.0, next: 0 }
    }
}

/// Spins its object about Y.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct RotationSpeed {
    pub degrees_per_second: f32,
}

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(enableable)]
#[repr(C)]
pub struct Shield;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Spawner {
    pub prefab: Entity,
    pub columns: u32,
    pub rows: u32,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(shared)]
#[repr(C)]
pub struct Team {
    pub id: u8,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Tornado {
    pub radius: f32,
    pub swirl: f32,
    pub lift: f32,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Tower {
    pub stats: BlobRef<TowerStats>,
}

/// Bobs up and down.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Wave;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(buffer = 10)]
#[repr(C)]
pub struct Waypoint {
    pub point: glam::Vec3,
}

#[derive(Blob, Clone, Debug, PartialEq)]
#[repr(C)]
pub struct TowerStats {
    pub title: String,
    pub costs: Vec<f32>,
    pub armor: Armor,
}

#[derive(Blob, Clone, Debug, PartialEq)]
#[repr(u8)]
pub enum Armor {
    None,
    Light,
    Heavy,
}
