#![allow(missing_docs)]
use subscene_runtime::prelude::*;

#[derive(Component, Clone, Copy, Debug)]
#[repr(C)]
pub struct RotationSpeed {
    pub degrees_per_second: f32,
}

#[derive(Component, Clone, Copy, Debug)]
#[component(buffer)]
#[repr(C)]
pub struct Waypoint {
    pub point: Vec3,
}

#[derive(Component, Clone, Copy, Debug)]
#[repr(C)]
pub struct March {
    pub speed: f32,
    pub next: u32,
}

#[derive(Component, Clone, Copy, Debug)]
#[repr(C)]
pub struct Lifetime {
    pub seconds: f32,
}

#[derive(Component, Clone, Copy, Debug)]
#[repr(C)]
pub struct Spawner {
    pub prefab: Entity,
    pub columns: u32,
    pub rows: u32,
}

#[derive(Component, Clone, Copy, Debug)]
#[repr(C)]
pub struct Gun {
    pub bullet: Entity,
    pub pool: u32,
    pub seconds_between_shots: f32,
}

#[derive(Component, Clone, Copy, Debug)]
#[repr(C)]
pub struct Bullet {
    pub speed: f32,
}
