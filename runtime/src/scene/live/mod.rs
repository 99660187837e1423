//! Live link: patching a running world to match a new bake, field by field.
//!
//! The old image is compared with the new, never with the world, so what the game has changed is not mistaken for an edit. That
//! also lets another thread do the comparing:
//!
//! | Step | Thread | Its time follows |
//! |---|---|---|
//! | [`snapshot`] notes what is loaded | The game's | The number of sections |
//! | [`plan`] opens what has changed, matches objects and compares them | Any | The size of the changed images |
//! | [`apply`] checks the plan against the world, and carries it out | The game's | The size of the edit |

mod alignment;
mod apply;
mod background;
mod changes;
mod check;
mod compare;
mod copies;
mod diff;
mod groups;
mod likeness;
mod matching;
mod open_list;
mod outline;
mod plan;
mod redeclare;
mod renamed;
mod snapshot;
mod survey;
mod verify;

use super::stack::Stack;
use super::{Library, LoadError};
use crate::world::World;
use apply::Reserved;
use background::{Pending, Progress};
pub use changes::{Changes, Edit, patched};
use open_list::OpenList;
use plan::Patch;
use snapshot::Snapshot;

/// What a world keeps between calls, for one output folder.
pub(super) struct Link {
    stack: std::sync::Arc<Stack>,
    open_list: OpenList,
    pending: Option<Pending>,
}

impl World {
    /// If `bake` has published since the last call, patches every instance that came from `library`, and brings that up to
    /// date. Call it once a frame; while nothing changes, it reads a few bytes.
    ///
    /// Entities keep their handles, and whatever the designer did not change keeps the value that the game gave it. What the
    /// game destroyed stays destroyed, and copies that it has made of a template stay as they are, unless
    /// [`live_link_copies`](Self::live_link_copies) is on.
    ///
    /// An error leaves the world and `library` as they were, and is not repeated. The next bake is tried, and so is this one
    /// again once a damaged file has been mended.
    ///
    /// It compares the changed images before it returns. For large sections, see
    /// [`live_link_in_background`](Self::live_link_in_background).
    pub fn live_link(&mut self, library: &mut Library) -> Result<Changes, LoadError> {
        let mut link = self.take_link(library);
        let abandoned = link.pending.take();
        let is_due = link.poll(library) || abandoned.is_some();
        self.put_link(link);
        if let Some(pending) = abandoned {
            self.give_back(pending.reserved);
        }
        if !is_due {
            return Ok(Changes::default());
        }
        let outcome = self.follow_now(library);
        library.conclude(outcome)
    }

    /// Like [`live_link`](Self::live_link), but another thread reads and compares the images. The call that notices a bake
    /// returns no changes, and a later one patches the world, in a time that follows the size of the edit and not of the scene.
    ///
    /// The game may load and unload meanwhile. Where there are no threads, this is `live_link`.
    ///
    /// ```no_run
    /// # use subscene_runtime::prelude::*;
    /// let mut library = Library::open("baked")?;
    /// let mut world = World::new();
    /// world.load(&library, "town")?;
    /// loop {
    ///     for edit in world.live_link_in_background(&mut library)?.edited {
    ///         println!("{} changed in {}", edit.component(), edit.entity());
    ///     }
    ///     // The rest of the frame.
    /// }
    /// # Ok::<(), subscene_runtime::scene::LoadError>(())
    /// ```
    pub fn live_link_in_background(&mut self, library: &mut Library) -> Result<Changes, LoadError> {
        let mut link = self.take_link(library);
        let progress = match link.pending.take() {
            Some(pending) => Some(self.keep_following(library, pending)),
            None => link.poll(library).then(|| self.start_following(library)),
        };
        let mut changes = Ok(Changes::default());
        match progress {
            Some(Progress::Waiting(pending)) => link.pending = Some(pending),
            Some(Progress::Finished(outcome)) => changes = library.conclude(outcome),
            None => {}
        }
        self.put_link(link);
        changes
    }

    /// Sets whether an edit to a prefab also reaches the copies that the game has made of its template. At first it does not.
    ///
    /// A copy is patched as a loaded entity is, field by field, and gains and loses the same members. Its root stays where the game put
    /// it, and faces the same way.
    pub fn live_link_copies(&mut self, reach_them: bool) {
        self.scenes_mut().links_copies = reach_them;
    }

    fn follow_now(&mut self, library: &Library) -> Result<(Library, Changes), LoadError> {
        let snapshot = Snapshot::of(self, library);
        let mut reserved = Reserved::new();
        let patch = Patch::new(&snapshot, library, &mut |scene, count| {
            let range = self.storage.reserve_range(count).ok_or(LoadError::WorldFull)?;
            reserved.push((scene, range));
            Ok(range)
        });
        let outcome = self.apply_patch(patch, reserved);
        self.scenes().worker.dispose_of(snapshot);
        outcome
    }

    /// Takes a library's link out of the world, with its list of open scenes up to date.
    fn take_link(&mut self, library: &Library) -> Link {
        let scenes = self.scenes_mut();
        let mut link = match scenes.links.iter().position(|link| link.stack.is_same(library.stack())) {
            Some(position) => scenes.links.swap_remove(position),
            None => Link { stack: library.stack().clone(), open_list: OpenList::default(), pending: None },
        };
        if let Some(out) = link.stack.live_folder() {
            link.open_list.update(out, scenes.instances_of(library).map(|(_, instance)| &instance.name));
        }
        link
    }

    fn put_link(&mut self, link: Link) {
        // A game may open any number of libraries in turn, so a link with nothing to remember is not kept.
        if link.pending.is_some() || !link.open_list.is_empty() {
            self.scenes_mut().links.push(link);
        }
    }
}

impl Link {
    /// Whether the library's folder has something new.
    fn poll(&mut self, library: &mut Library) -> bool {
        let has_news = library.poll();
        if let (true, Some(out)) = (has_news, self.stack.live_folder()) {
            self.open_list.restore(out);
        }
        has_news
    }
}
