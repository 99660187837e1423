//! What designers write.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use serde::Deserialize;
use subscene_baking::{Authoring, FileRef};
use unicode_normalization::UnicodeNormalization;

pub const CLIP_SETTINGS: &str = "clips";

/// Animates a placed model: its skeleton, its morph targets, and any nodes that its clips move.
#[derive(Authoring, Deserialize)]
#[authoring(name = "animation::Animator")]
#[serde(default)]
pub struct Animator {
    /// The clip that it starts with. `bake inspect` lists a model's.
    pub clip: Option<ClipName>,
    /// How many seconds into that clip it starts.
    pub time: f32,
    /// Multiplies the speed of all that it plays. 0 is paused, and below 0 is backwards.
    pub speed: f32,
    /// Whether a clip loops, unless `clips` says otherwise.
    pub looping: bool,
    /// Changes to clips, and new ones, by name: any of `file`, `from`, `start`, `end`, `looping`, `additive`, `relative_to`, and
    /// `events: [(time: 0.4, name: "Step")]`.
    pub clips: BTreeMap<ClipName, ClipChanges>,
    /// Other models, all of whose clips it can play. Joints are matched by name.
    pub libraries: Vec<FileRef>,
    /// Bakes only these of the model's and the libraries' clips, besides those in `clips`.
    pub only: Option<Vec<ClipName>>,
    /// Layers that play over the first, in order: each with a `name`, and any of `clip`, `weight` and `mask: { "Spine": 1 }`.
    pub layers: Vec<Layer>,
    /// Has a joint's travel move the entity: `(joint: "Hips")`, and any of `turning`, `climbing` and `applied`.
    pub root_motion: Option<RootMotion>,
    /// Poses it even where the game has asked for what is unseen or far away to be skipped.
    pub always_posed: bool,
}

impl Default for Animator {
    fn default() -> Self {
        Self {
            clip: None,
            time: 0.0,
            speed: 1.0,
            looping: true,
            clips: BTreeMap::new(),
            libraries: Vec::new(),
            only: None,
            layers: Vec::new(),
            root_motion: None,
            always_posed: false,
        }
    }
}

#[derive(Deserialize, Clone, Default, PartialEq, Eq, Hash)]
#[serde(default)]
pub struct ClipChanges {
    pub file: Option<FileRef>,
    pub from: Option<ClipName>,
    pub start: Option<Number>,
    pub end: Option<Number>,
    pub looping: Option<bool>,
    pub additive: Option<bool>,
    pub relative_to: Option<ClipName>,
    pub events: Vec<Event>,
}

#[derive(Deserialize, Clone, PartialEq, Eq, Hash)]
pub struct Event {
    pub time: Number,
    pub name: Text,
}

#[derive(Deserialize)]
pub struct Layer {
    pub name: Text,
    #[serde(default)]
    pub clip: Option<ClipName>,
    #[serde(default)]
    pub weight: Option<f32>,
    #[serde(default)]
    pub mask: BTreeMap<Text, Number>,
}

#[derive(Deserialize, Clone, PartialEq, Eq, Hash)]
pub struct RootMotion {
    pub joint: Text,
    #[serde(default)]
    pub turning: bool,
    #[serde(default)]
    pub climbing: bool,
    #[serde(default)]
    pub applied: Option<bool>,
}

/// A name, with its accents encoded as models' names are.
#[derive(Deserialize, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[serde(from = "String")]
pub struct Text(pub String);

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.nfc().collect())
    }
}

/// The same for a clip. By the name that serde gives it, `bake lsp` knows to offer the model's clips.
#[derive(Deserialize, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[serde(rename = "$subscene::Clip")]
pub struct ClipName(#[serde(deserialize_with = "composed")] pub String);

fn composed<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(Text::deserialize(deserializer)?.0)
}

/// A finite number, which can therefore be part of a memo's key.
#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(try_from = "f32")]
pub struct Number(pub f32);

impl TryFrom<f32> for Number {
    type Error = &'static str;

    fn try_from(number: f32) -> Result<Self, Self::Error> {
        // Adding zero turns -0 into 0, so that equal numbers have equal hashes.
        if number.is_finite() { Ok(Self(number + 0.0)) } else { Err("this must be a finite number") }
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

#[derive(Deserialize)]
#[serde(default)]
pub struct ClipSettings {
    /// How far compressing may move any point of the skin.
    pub error: Length,
    /// How far from a joint its skin is taken to reach, at the least.
    pub reach: Length,
}

impl Default for ClipSettings {
    fn default() -> Self {
        Self { error: Length(0.0005), reach: Length(0.03) }
    }
}

#[derive(Deserialize, Clone, Copy)]
#[serde(try_from = "f32")]
pub struct Length(pub f32);

impl TryFrom<f32> for Length {
    type Error = &'static str;

    fn try_from(length: f32) -> Result<Self, Self::Error> {
        if length > 0.0 && length.is_finite() { Ok(Self(length)) } else { Err("this must be more than 0") }
    }
}
