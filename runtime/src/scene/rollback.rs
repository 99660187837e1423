//! The scenes' part in a snapshot.

use super::instance::{Scenes, State};
use crate::error::Error;
use crate::world::World;

pub struct ScenesCopy(Scenes);

impl World {
    pub(crate) fn copy_scenes(&self) -> ScenesCopy {
        ScenesCopy(self.scenes().duplicate())
    }

    pub(crate) fn check_scenes_copy(&self, copy: &ScenesCopy) -> Result<(), Error> {
        if copy.0.edits != self.scenes().edits {
            return Err(Error::Snapshot("a live edit has changed the scenes since it was taken".into()));
        }
        Ok(())
    }

    /// The entities and the blobs are back already. What was loading then is loading again.
    pub(crate) fn restore_scenes(&mut self, copy: &ScenesCopy) {
        let scenes = self.scenes_mut();
        let mut later = copy.0.duplicate();
        scenes.exchange(&mut later);
        // A request that both know of is still with the worker, and need not start again.
        let before = later.requests();
        let wanted = scenes.requests();
        for ticket in before.keys().filter(|ticket| !wanted.contains_key(ticket)) {
            scenes.worker.cancel(*ticket);
        }
        for (_, (place, priority)) in wanted.into_iter().filter(|(ticket, _)| !before.contains_key(ticket)) {
            if let Some(section) = self.scenes_mut().section_mut(place) {
                section.state = State::Unloaded;
            }
            // It can only fail for a section that is not there.
            let _ = self.request_section(place.0, place.1, priority);
        }
    }
}
