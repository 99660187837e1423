//! [`Opening`]: what a scene has an animator play at first.
//!
//! An animator's playbacks change in every frame, so a save has all of them, and no patch reaches them. The animator therefore also
//! refers to the opening that it is baked with, which does follow patches and live edits, and to the one that its playbacks came from.

use subscene_runtime::prelude::*;

#[derive(Blob, Debug)]
pub struct Opening {
    /// At most one for each layer.
    pub cues: Vec<Cue>,
}

/// A layer's first clip. Both are the hashes of their names.
#[derive(Blob, Debug)]
pub struct Cue {
    pub layer: u64,
    pub clip: u64,
    pub weight: f32,
}
