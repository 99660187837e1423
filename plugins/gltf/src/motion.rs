//! The warning for a model that could move, and is placed with nothing to move it.
//!
//! The importer runs once for a file, however it is placed. So it leaves a mark on the root, whose baker looks at each placing.

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker};

use crate::json::Root;

pub const ANIMATION_SKIPPED: &str = "gltf-animation-skipped";

/// The importer puts this on a model that has skins, clips or morph targets. It warns if no `Animator` plays them.
#[derive(Authoring, Deserialize)]
#[authoring(name = "gltf::CanMove")]
pub struct CanMove {
    /// Which of those it has.
    has: String,
}

/// The component for the file's root, if it needs one.
pub fn mark(root: &Root) -> Option<String> {
    let has_morphs =
        root.meshes.iter().flat_map(|mesh| &mesh.primitives).any(|primitive| !primitive.targets.is_empty());
    let kinds =
        [(!root.skins.is_empty(), "skins"), (!root.animations.is_empty(), "animations"), (has_morphs, "morph targets")];
    let present: Vec<_> = kinds.into_iter().filter_map(|(has, what)| has.then_some(what)).collect();
    (!present.is_empty()).then(|| format!("gltf_CanMove(has: \"{}\")", present.join(" and ")))
}

pub fn warn_if_still(mark: &CanMove, baker: &mut Baker) -> Result<(), BakeError> {
    let mut pending = vec![baker.object()];
    while let Some(object) = pending.pop() {
        if baker.has(object, "animation::Animator") {
            return Ok(());
        }
        let children: Vec<_> = baker.children(object).collect();
        pending.extend(children.into_iter().filter(|child| baker.model_node(*child).is_some()));
    }
    let warning = BakeError::new(format!("its {} were skipped: only the rest pose is baked", mark.has));
    baker.warn(warning.code(ANIMATION_SKIPPED).help("to play them, give the placed model an `Animator`"));
    Ok(())
}
