//! Events: values that systems pass to each other.

use std::any::{Any, TypeId};
use std::collections::VecDeque;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use crate::gauge::{Gauge, Gauges};
use crate::world::World;

/// The recent events of one type, from [`World::events`].
///
/// An event is kept until the end of the frame after its own, and until a fixed step has run, so a reader in any group
/// sees it exactly once. A frame that fails does not count.
pub struct Events<E> {
    /// The oldest, which snapshots may hold too. So an event need not be `Clone`.
    shared: VecDeque<Shared>,
    open: fn(&Shared) -> &E,
    recent: VecDeque<E>,
    /// How many have been dropped, which is the number of the first that is left.
    dropped: u64,
    /// How many were there at the last expiry, and go at the next.
    old: usize,
}

/// An event that nothing changes any more. Its type is hidden so that `Events<E>` is `Send` whenever `E` is.
struct Shared(AssertUnwindSafe<Arc<dyn Any + Send + Sync>>);

impl Clone for Shared {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(self.0.clone()))
    }
}

impl<E> Events<E> {
    /// Sends an event.
    pub fn send(&mut self, event: E) {
        self.recent.push_back(event);
    }

    /// The events that are still kept, oldest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &E> {
        self.iter_from(0)
    }

    fn iter_from(&self, first: usize) -> impl ExactSizeIterator<Item = &E> {
        (first..self.len()).map(|position| match self.shared.get(position) {
            Some(shared) => (self.open)(shared),
            None => &self.recent[position - self.shared.len()],
        })
    }

    fn len(&self) -> usize {
        self.shared.len() + self.recent.len()
    }

    /// The number that the next event will have.
    fn next_number(&self) -> u64 {
        self.dropped + self.len() as u64
    }

    /// Unsends these events, unless others have been sent since: readers count on each keeping its number.
    pub(super) fn take_back(&mut self, sent: Range<u64>) {
        if sent.end == self.next_number() {
            let len = self.old.max(sent.start.saturating_sub(self.dropped) as usize);
            self.shared.truncate(len);
            self.recent.truncate(len - self.shared.len());
        }
    }

    fn expire(&mut self) {
        let shared = self.old.min(self.shared.len());
        self.shared.drain(..shared);
        self.recent.drain(..self.old - shared);
        self.dropped += self.old as u64;
        self.old = self.len();
    }

    fn clear(&mut self) {
        self.old = self.len();
        self.expire();
    }
}

impl<E: Send + Sync + 'static> Events<E> {
    fn new() -> Self {
        let open: fn(&Shared) -> &E =
            |shared| shared.0.downcast_ref().expect("an event is kept with those of its type");
        Self { shared: VecDeque::new(), open, recent: VecDeque::new(), dropped: 0, old: 0 }
    }

    fn share(&mut self) -> Self {
        self.shared.extend(self.recent.drain(..).map(|event| Shared(AssertUnwindSafe(Arc::new(event)))));
        self.shared_part()
    }

    fn shared_part(&self) -> Self {
        Self { shared: self.shared.clone(), recent: VecDeque::new(), ..*self }
    }
}

/// What a world does to the events of one type, without knowing which.
#[derive(Clone, Copy)]
struct Channel {
    expire: fn(&mut World),
    clear: fn(&mut World),
    /// The type's name, if a system has yet to read any of its events that are kept.
    name_if_unread: fn(&World) -> Option<String>,
}

#[derive(Clone, Default)]
struct Channels(Vec<Channel>);

impl World {
    /// The world's events of one type, to send or look at from outside a system.
    pub fn events<E: Send + Sync + 'static>(&mut self) -> &mut Events<E> {
        if self.resources.get::<Events<E>>().is_none() {
            self.own::<Channels>().0.push(Channel {
                expire: |world| world.events::<E>().expire(),
                clear: |world| world.events::<E>().clear(),
                name_if_unread: |world| {
                    let events = world.resources.get::<Events<E>>().filter(|events| events.len() > 0)?;
                    let readings = world.resources.get::<Gauges>()?.read();
                    readings
                        .has_reader_behind(TypeId::of::<E>(), events.next_number())
                        .then(crate::error::short_type_name::<E>)
                },
            });
            let restore = |world: &mut World, kept: Option<&Events<E>>| {
                *world.events() = kept.map_or_else(Events::new, Events::shared_part);
            };
            self.join_snapshots(|world| world.events::<E>().share(), restore);
        }
        self.resources.get_or_insert(Events::new, None)
    }

    pub(crate) fn expire_events(&mut self) {
        for channel in self.own::<Channels>().clone().0 {
            (channel.expire)(self);
        }
    }

    /// Drops every event, read or not.
    pub(crate) fn clear_events(&mut self) {
        for channel in self.own::<Channels>().clone().0 {
            (channel.clear)(self);
        }
    }

    /// The types that have events which a system has yet to read.
    pub(crate) fn unread_event_names(&self) -> Vec<String> {
        let channels = self.resources.get::<Channels>().into_iter().flat_map(|channels| &channels.0);
        channels.filter_map(|channel| (channel.name_if_unread)(self)).collect()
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
    pub(super) next: Gauge,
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
        let seen = self.bookmark.next.get().saturating_sub(self.events.dropped);
        self.bookmark.next.set(self.events.next_number());
        self.events.iter_from(seen as usize)
    }
}
