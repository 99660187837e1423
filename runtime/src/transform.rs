//! Positions and hierarchies.

use glam::Mat4;
use subscene_schema::Entity;

use crate::components::{Disabled, Link, Outdated, Prefab};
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
type MovedChildren<'w> = Query<'w, (), (With<Parent>, Moved)>;
type Links<'w> = Query<'w, (Entity, &'static Parent), Hidden>;
type Matrices<'w> = Either<'w, (Roots<'static>, Children<'static>), Placed<'static>>;
type Placed<'w> = Query<'w, &'static LocalToWorld, Include<Disabled>>;

#[inline]
pub(crate) fn local_matrix(local: &LocalTransform, post: Option<&PostTransformMatrix>) -> Mat4 {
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
    matrices.first()?.0.for_each_chunk(|((locals, posts), placed)| {
        for (row, (local, placed)) in locals.iter().zip(placed).enumerate() {
            placed.matrix = local_matrix(local, posts.map(|posts| &posts[row]));
        }
    });
    if hierarchy.synced == 0 || links.is_reshaped() || !relinked.is_empty() {
        follow_links(&mut hierarchy, &links)?;
    }

    let mut level = if has_all_moved(&matrices.first()?.1, &moved_children, &links) {
        children_of_roots(&links)
    } else {
        let mut outdated = Outdated::new(&mut hierarchy);
        moved_children.entities().for_each(|child| outdated.add(child));
        moved_parents.for_each_run(|first, len| outdated.add_children_of(first, len));
        outdated.into_topmost()
    };
    let mut next_level = Vec::new();
    while !level.is_empty() {
        place_children(&level, &mut matrices)?;
        for link in level.drain(..) {
            next_level.extend(hierarchy.links_below(link.child));
        }
        std::mem::swap(&mut level, &mut next_level);
    }
    Ok(())
}

/// Whether every child needs a new place, as after a load, so that nothing is gained by working out which do.
fn has_all_moved(children: &Children<'_>, moved: &MovedChildren<'_>, links: &Links<'_>) -> bool {
    // In this order, the cost follows how many have moved. The links include inactive children, which never do.
    let count = moved.count();
    count > 0 && children.entities().all(|child| moved.contains(child)) && 2 * count >= links.count()
}

fn children_of_roots(links: &Links<'_>) -> Vec<Link> {
    let mut found = Vec::with_capacity(links.count());
    for (child, parent) in links {
        if !links.contains(parent.entity) {
            found.push(Link { child, parent: parent.entity });
        }
    }
    found
}

/// Shows the hierarchy each chunk in which a link may have been made, changed or broken.
fn follow_links(hierarchy: &mut Hierarchy, links: &Links<'_>) -> Result<(), Error> {
    let touched = links.touched_chunks::<Parent>(hierarchy.synced)?;
    for &chunk in &touched {
        hierarchy.note_departures(chunk, |entity| links.contains(entity));
    }
    for chunk in touched {
        if let Some((children, parents)) = links.whole_chunk(chunk) {
            let rows = children.zip(parents).map(|(child, parent)| Link { child, parent: parent.entity });
            hierarchy.note_residents(chunk, rows);
        }
    }
    hierarchy.synced = links.this_run();
    Ok(())
}

/// None of the children is the parent of another.
fn place_children(links: &[Link], matrices: &mut Matrices<'_>) -> Result<(), Error> {
    // Parents are read and children written in turns, as both are `LocalToWorld`s.
    let mut parents = Vec::with_capacity(links.len().min(BLOCK));
    for block in links.chunks(BLOCK) {
        let placed = matrices.second()?;
        for link in block {
            if let Ok(above) = placed.get(link.parent) {
                parents.push((link.child, above.matrix));
            }
        }
        drop(placed);
        let mut children = matrices.first()?.1;
        for (child, above) in parents.drain(..) {
            if let Ok(((local, post), placed)) = children.get_mut(child) {
                placed.matrix = above * local_matrix(local, post);
            }
        }
    }
    Ok(())
}
