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
#[component(alias = "Extra")]
#[repr(C)]
pub struct More {
    pub cell: glam::IVec3,
    pub size: glam::UVec2,
    pub far: glam::DVec3,
    pub fine_turn: glam::DQuat,
    #[component(alias = "name")] pub label: subscene_runtime::ShortString<5>,
    pub goal: Option<Entity>,
    pub vote: subscene_runtime::Maybe<bool>,
    pub tool: subscene_runtime::AssetRef<Tool>,
    pub job: MoreJob,
}

impl Default for More {
    fn default() -> Self {
        More { cell: glam::IVec3::from_array([1, -2, 3]), size: glam::UVec2::from_array([0, 0]), far: glam::DVec3::from_array([0.0, 0.0, 0.0]), fine_turn: glam::DQuat::from_array([0.0, 0.0, 0.0, 1.0]), label: subscene_runtime::ShortString::truncated("né"), goal: Option::None, vote: subscene_runtime::Maybe::Some(true), tool: Default::default(), job: MoreJob::Dig(glam::IVec2::from_array([4, 5]), 6) }
    }
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(shared)]
#[repr(C)]
pub struct Side {
    pub id: u16,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Stance {
    Still,
    Facing { angle: f32 },
}

impl Default for Stance {
    fn default() -> Self {
        Stance::Facing { angle: 2.0 }
    }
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

#[derive(Blob, Clone, Debug, PartialEq)]
#[repr(C)]
pub struct Tool {
    pub title: String,
    pub better: subscene_runtime::AssetRef<Tool>,
    pub wear: Option<f32>,
    pub cell: glam::IVec2,
}

#[derive(Plain, Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum MoreJob {
    Rest,
    Dig(glam::IVec2, u8),
    #[component(alias = "Carry")] Haul { load: Entity },
}
