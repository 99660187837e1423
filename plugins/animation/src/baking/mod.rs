//! The bakers.
//!
//! ```text
//! animator, mesh ── plan ─┬─ selection                 which clips there are, by what names
//!                         ├─ skeleton                  which nodes are joints
//!                         ├─ clips ── compress         each clip's blob, and where its channels go
//!                         └─ extent                    bounds and root motion
//! ```
//!
//! All that is baked is worked out in double precision with no SIMD, so that every machine gets the same bits.

mod animator;
mod authoring;
mod clips;
mod compress;
mod curve;
mod extent;
mod matching;
mod mesh;
mod plan;
mod selection;
mod shapes;
mod skeleton;

pub use mesh::AnimatedMesh;
use subscene_baking::Plugin;

const CLIP_ERROR: &str = "clip-error";
const CLIP_HIDDEN: &str = "clip-hidden";
const JOINTS_MISSING: &str = "clip-joints-missing";
const SKIN_NOT_MOVED: &str = "skin-not-moved";
const NO_EFFECT: &str = "animation-no-effect";

/// `Animator`, and the settings `clips`.
pub fn plugin() -> Plugin {
    Plugin::new("animation")
        .baker(animator::bake_animator)
        .settings::<authoring::ClipSettings>(authoring::CLIP_SETTINGS)
        .warning(CLIP_ERROR)
        .warning(CLIP_HIDDEN)
        .warning(JOINTS_MISSING)
        .warning(SKIN_NOT_MOVED)
        .warning(NO_EFFECT)
}
