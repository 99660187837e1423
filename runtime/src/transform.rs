//! Positions and hierarchies.

use glam::Mat4;
use rayon::iter::ParallelIterator;
use subscene_schema::Entity;

use crate::components::{Disabled, Link, Prefab};
pub use crate::components::{
    Hierarchy, LocalToWorld, LocalTransform, Parent, PostTransformMatrix, scale_rotation_position,
};
use crate::error::Error;
use crate::params::{Either, ResMut};
use crate::query::{Changed, Include, Or, Query, With, Without, WriteGroups};

/// How many children are read before they are written: few enough to stay in the cache.
const BLOCK: usize = 256;

type Inputs = (&'static LocalTransform, Option<&'static PostTransformMatrix>);
type Moved = Or<(Changed<LocalTransform>, Changed<PostTransformMatrix>, Changed<Parent>)>;
type Hidden = (Include<Disabled>, Include<Prefab>);
type Roots<'w> = Query<'w, (Inputs, &'static mut LocalToWorld), (Without<Parent>, Moved, WriteGroups)>;
type Children<'w> = Query<'w, (Inputs, &'static mut LocalToWorld), (With<Parent>, WriteGroups)>;
type Placed<'w> = Query<'w, &'static LocalToWorld, Include<Disabled>>;

#[inline]
fn local_matrix(local: &LocalTransform, post: Option<&PostTransformMatrix>) -> Mat4 {
    post.map_or_else(|| local.to_matrix(), |post| local.to_matrix() * post.matrix)
}

/// Computes [`LocalToWorld`] for each entity with a [`LocalTransform`], where that or an ancestor has changed. A new
/// [`Schedule`](crate::system::Schedule) has it already.
///
/// It leaves alone an entity that has a member of `LocalToWorld`'s write group, or whose parent has no `LocalToWorld`.
#[allow(clippy::type_complexity, reason = "a system's parameters are its documentation")]
pub fn update_transforms(
    mut matrices: Either<'_, (Roots<'static>, Children<'static>), Placed<'static>>,
    links: Query<'_, (Entity, &'static Parent), Hidden>,
    relinked: Query<'_, (), (Changed<Parent>, Hidden)>,
    moved_children: Query<'_, (), (With<Parent>, Moved)>,
    moved_parents: Query<'_, (), (Changed<LocalToWorld>, Include<Disabled>)>,
    mut hierarchy: ResMut<'_, Hierarchy>,
) -> Result<(), Error> {
    // The roots first, as every child depends on one.
    matrices.first()?.0.par_chunks().for_each(|chunk| {
        let ((locals, posts), placed) = chunk.data;
        for (row, (local, placed)) in locals.iter().zip(placed).enumerate() {
            placed.matrix = local_matrix(local, posts.map(|posts| &posts[row]));
        }
    });
    if links.is_reshaped() || !relinked.is_empty() {
        let all = links.iter().map(|(child, parent)| Link { child, parent: parent.entity });
        *hierarchy = Hierarchy::new(all, |entity| links.get(entity).ok().map(|(_, parent)| parent.entity));
    }
    if moved_children.is_empty() && moved_parents.is_empty() {
        return Ok(());
    }
    // Parents are read and children written in turns, as both are `LocalToWorld`s.
    let mut outdated = Vec::with_capacity(BLOCK);
    for block in hierarchy.levels().iter().flat_map(|level| level.chunks(BLOCK)) {
        let placed = matrices.second()?;
        let affected =
            block.iter().filter(|link| moved_parents.contains(link.parent) || moved_children.contains(link.child));
        outdated.extend(affected.filter_map(|link| Some((link.child, placed.get(link.parent).ok()?.matrix))));
        drop(placed);
        let mut children = matrices.first()?.1;
        for (child, above) in outdated.drain(..) {
            if let Ok(((local, post), placed)) = children.get_mut(child) {
                placed.matrix = above * local_matrix(local, post);
            }
        }
    }
    Ok(())
}
