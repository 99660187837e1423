//! What a new copy needs before it is simulated: the place of its root, and the colliders of children that were not copied.

use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use super::places::{self, Places};
use crate::notes::{ChildCollider, PartOf, StartsWithRoot, inverse};

type Starting<'w> = Query<'w, (&'static mut StartsWithRoot, &'static mut LocalTransform)>;
type Arrived<'w> = Query<'w, (Entity, &'static StartsWithRoot), Changed<StartsWithRoot>>;

/// Takes the bodies inside a prefab's copy to where the game has put its root.
pub fn start_with_roots(
    mut queries: Either<'_, (Arrived<'static>, Places<'static>), Starting<'static>>,
) -> Result<(), Error> {
    let mut starts = Vec::new();
    let (arrived, places) = queries.first()?;
    for (entity, start) in arrived.iter().filter(|(_, start)| !start.has_started) {
        starts.push((entity, places::frame(&places, start.root)));
    }
    drop((arrived, places));
    let mut starting = queries.second()?;
    for (entity, root) in starts {
        let Ok((start, local)) = starting.get_mut(entity) else { continue };
        start.has_started = true;
        // If it is not as it was baked, the game has placed it too.
        if let Some(root) = root.filter(|root| *root != start.baked_root && *local == start.baked) {
            *local = root.transform(&inverse(&start.baked_root).transform(local));
        }
    }
    Ok(())
}

type NewCompounds<'w> = Query<'w, (Entity, &'static Buffer<ChildCollider>), Changed<Buffer<ChildCollider>>>;

/// A body that is not `linked` is copied without its children, so the copy lists the original's. It takes their colliders as its own.
pub fn adopt_uncopied_parts(
    mut queries: Either<'_, NewCompounds<'static>, Query<'static, &'static mut Buffer<ChildCollider>>>,
    parts: Query<&PartOf>,
) -> Result<(), Error> {
    let is_anothers = |child: &ChildCollider, body: Entity| parts.get(child.entity).is_ok_and(|part| part.body != body);
    let mut copies = Vec::new();
    for (body, children) in queries.first()?.iter() {
        if children.iter().any(|child| is_anothers(child, body)) {
            copies.push(body);
        }
    }
    let mut compounds = queries.second()?;
    for body in copies {
        for child in compounds.get_mut(body)?.iter_mut().filter(|child| is_anothers(child, body)) {
            child.entity = body;
        }
    }
    Ok(())
}
