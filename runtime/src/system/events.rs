//! Events: values that systems pass to each other.

use std::collections::VecDeque;

use crate::World;

/// The recent events of one type, from [`World::events`].
///
/// An event is kept until the end of the frame after its own, and until a fixed step has run, so a reader in any group
/// sees it exactly once.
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

    fn expire(&mut self) {
        self.recent.drain(..self.old);
        (self.dropped, self.old) = (self.dropped + self.old as u64, self.recent.len());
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

    pub(super) fn expire_events(&mut self) {
        self.resource_or_default::<Expiries>().clone().0.into_iter().for_each(|expire| expire(self));
    }
}

/// Sends events from a system.
pub struct EventWriter<'w, E>(pub(super) &'w mut Events<E>);

impl<E> EventWriter<'_, E> {
    /// Sends an event.
    pub fn send(&mut self, event: E) {
        self.0.send(event);
    }
}

/// Reads events in a system. Each reader keeps its own place.
pub struct EventReader<'w, E> {
    pub(super) events: &'w Events<E>,
    /// The number of the first event that it has not seen.
    pub(super) next: &'w mut u64,
}

impl<'w, E> EventReader<'w, E> {
    /// The events since this reader last read, oldest first.
    pub fn read(&mut self) -> impl ExactSizeIterator<Item = &'w E> + use<'w, E> {
        let Events { recent, dropped, .. } = self.events;
        let seen = std::mem::replace(self.next, dropped + recent.len() as u64).saturating_sub(*dropped);
        recent.iter().skip(seen as usize)
    }
}
