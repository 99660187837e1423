//! Keeping the bounds of deformed meshes around them.

use subscene_runtime::WorldBounds;
use subscene_runtime::prelude::*;

use crate::{Deformed, Posed};

/// A skinned mesh stands where its animator does, and takes that one's bounds. So a character is culled whole or not at all.
pub fn bound_deformed_meshes(
    mut meshes: Query<(&Deformed, &LocalToWorld, &mut WorldBounds)>,
    animators: Query<&Posed>,
) {
    let animators = animators.lookup();
    meshes.par_for_each(|_, (deformed, placed, bounds)| {
        let of_animator = animators.get(deformed.animator).filter(|_| deformed.matrices > 0);
        bounds.aabb = of_animator.map_or(deformed.bounds, |posed| posed.bounds).transformed(&placed.matrix);
    });
}
