//! Taking the bodies inside a prefab's copy to where the game has put its root.

use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use super::places::{self, Places};
use crate::notes::{StartsWithRoot, inverse};

type Starting<'w> = Query<'w, (&'static mut StartsWithRoot, &'static mut LocalTransform)>;
type Arrived<'w> = Query<'w, (Entity, &'static StartsWithRoot), Changed<StartsWithRoot>>;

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
