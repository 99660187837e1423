//! [`Renumbering`]: how a save reaches the handles in values that go through serde.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::Entity;

/// While a save is written or read: what its handles are turned into, and which blobs have been mentioned.
#[derive(Default)]
pub struct Renumbering {
    /// Any other entity becomes null.
    pub entities: HashMap<Entity, Entity>,
    pub seen_entities: Vec<Entity>,
    pub seen_blobs: Vec<u64>,
}

thread_local! {
    pub(crate) static RENUMBERING: RefCell<Option<Renumbering>> = const { RefCell::new(None) };
}

impl Renumbering {
    /// Has it apply to the handles that `work` serializes or deserializes. serde has no other way to reach them.
    pub fn during<R>(&mut self, work: impl FnOnce() -> R) -> R {
        struct Lent<'a>(&'a mut Renumbering, Option<Renumbering>);

        // Also after a panic, or every later handle on this thread would be changed.
        impl Drop for Lent<'_> {
            fn drop(&mut self) {
                *self.0 = RENUMBERING.replace(self.1.take()).unwrap_or_default();
            }
        }

        let outer = RENUMBERING.replace(Some(std::mem::take(self)));
        let _lent = Lent(self, outer);
        work()
    }
}
