//! Events: values that systems pass to each other.

use std::collections::VecDeque;
use std::ops::Range;

use crate::world::World;

/// The recent events of one type, from [`World::events`].
///
/// An event is kept until the end of the frame after its own, and until a fixed step has run, so a reader in any group
/// sees it exactly once. A frame that fails does not count.
pub struct Events<E> {
    recent: VecDeque<E>,
    /// How many have been dropped, which is the number of the first that is left.
    dropped: u64,
    /// How many of `recent` were there at the last expiry, and go at the next.
    old: usize,
}

impl<E> Events<E> {
    /// Sends an event.
    pub fn send(&mut self, event: E) {
        self.recent.push_back(event);
    }

    /// The events that are still kept, oldest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &E> {
        self.recent.iter()
    }

    /// The number that the next event will have.
    fn next_number(&self) -> u64 {
        self.dropped + self.recent.len() as u64
    }

    /// Unsends these events, unless others have been sent since: readers count on each keeping its number.
    pub(super) fn take_back(&mut self, sent: Range<u64>) {
        if sent.end == self.next_number() {
            self.recent.truncate(self.old.max(sent.start.saturating_sub(self.dropped) as usize));
        }
    }

    fn expire(&mut self) {
        self.recent.drain(..self.old);
        self.dropped += self.old as u64;
        self.old = self.recent.len();
    }
}

/// A function for each type of event that a world has.
#[derive(Clone, Default)]
struct Expiries(Vec<fn(&mut World)>);

impl World {
    /// The world's events of one type, to send or look at from outside a system.
    pub fn events<E: Send + Sync + 'static>(&mut self) -> &mut Events<E> {
        if self.resources.get::<Events<E>>().is_none() {
            self.insert_resource(Events::<E> { recent: VecDeque::new(), dropped: 0, old: 0 });
            self.resource_or_default::<Expiries>().0.push(|world| world.events::<E>().expire());
        }
        self.resources.get_mut().expect("it was just inserted")
    }

    pub(crate) fn expire_events(&mut self) {
        for expire in self.resource_or_default::<Expiries>().clone().0 {
            expire(self);
        }
    }
}

/// Sends events from a system.
pub struct EventWriter<'w, E> {
    pub(super) events: &'w mut Events<E>,
    /// The numbers of the events that this run of the system has sent.
    pub(super) sent: &'w mut Range<u64>,
}

impl<E> EventWriter<'_, E> {
    /// Sends an event. If the system then fails, it is taken back, as the system's commands are.
    pub fn send(&mut self, event: E) {
        if self.sent.is_empty() {
            self.sent.start = self.events.next_number();
        }
        self.events.send(event);
        self.sent.end = self.events.next_number();
    }
}

/// How far one reader has got.
#[doc(hidden)]
#[derive(Default)]
pub struct Bookmark {
    /// The number of the first event that it has not seen.
    pub(super) next: u64,
    /// What that was when its system's latest run began.
    pub(super) before_run: u64,
}

/// Reads events in a system. Each reader keeps its own place.
pub struct EventReader<'w, E> {
    pub(super) events: &'w Events<E>,
    pub(super) bookmark: &'w mut Bookmark,
}

impl<'w, E> EventReader<'w, E> {
    /// The events since this reader last read, oldest first. If the system then fails, its next run sees them again.
    pub fn read(&mut self) -> impl ExactSizeIterator<Item = &'w E> + use<'w, E> {
        let seen = self.bookmark.next.saturating_sub(self.events.dropped);
        self.bookmark.next = self.events.next_number();
        self.events.recent.iter().skip(seen as usize)
    }
}
