// Written by `bake components --rust`. Change the declarations, not this file.

#[allow(unused_imports)]
use subscene_runtime::{Blob, BlobRef, Component, Entity, Plain, PrefabId, SceneId, glam, schema::blob::FileBytes};

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(chunk)]
#[repr(C)]
pub struct Cell {
    pub id: u32,
}

/// One field of each type.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Everything {
    pub r#type: bool,
    pub small: i8,
    pub large: u64,
    pub flat: glam::Vec2,
    pub point: glam::Vec3,
    pub colour: glam::Vec4,
    pub turn: glam::Quat,
    pub frame: glam::Mat4,
    pub who: Entity,
    pub what: PrefabId,
    pub r#where: SceneId,
    pub mood: Mood,
    pub spans: [Span; 2],
    pub many: [u8; 40],
    pub pose: EverythingPose,
    pub sound: BlobRef<FileBytes>,
    pub lore: BlobRef<EverythingLore>,
}

impl Default for Everything {
    fn default() -> Self {
        Everything { r#type: false, small: -3, large: 0, flat: glam::Vec2::from_array([0.0, 0.0]), point: glam::Vec3::from_array([1.0, 2.5, 3.0]), colour: glam::Vec4::from_array([0.0, 0.0, 0.0, 0.0]), turn: glam::Quat::from_array([0.0, 0.0, 0.0, 1.0]), frame: glam::Mat4::from_cols_array(&[1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0]), who: Default::default(), what: Default::default(), r#where: Default::default(), mood: Mood::Angry, spans: [Span { from: 1, to: 0.0 }, Span { from: 0, to: 2.0 }], many: [0; 40], pose: EverythingPose { side: EverythingPoseSide::Right }, sound: Default::default(), lore: Default::default() }
    }
}

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(enableable)]
#[repr(C)]
pub struct Flag;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(shared)]
#[repr(C)]
pub struct Side {
    pub id: u16,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(buffer = 3)]
#[repr(C)]
pub struct Trail {
    pub point: glam::Vec2,
}

#[derive(Plain, Blob, Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Mood {
    Calm,
    Angry,
}

#[derive(Plain, Blob, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Span {
    pub from: i16,
    pub to: f64,
}

#[derive(Plain, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct EverythingPose {
    pub side: EverythingPoseSide,
}

#[derive(Plain, Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum EverythingPoseSide {
    Left,
    Right,
}

#[derive(Blob, Clone, Debug, PartialEq)]
#[repr(C)]
pub struct EverythingLore {
    pub title: String,
    pub moods: Vec<Mood>,
    pub span: Span,
}
