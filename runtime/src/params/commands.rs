//! What a system leaves for its schedule to do.

use std::ops::{Deref, DerefMut};

use super::Group;
use crate::commands::CommandBuffer;

/// A moment at which commands are played.
#[derive(Clone, Copy, PartialEq)]
pub enum Playback {
    Begin(Group),
    End(Group),
}

#[doc(hidden)]
#[derive(Default)]
pub struct Outbox {
    /// For the end of the system's own group.
    own: CommandBuffer,
    /// `None` is that too.
    buffers: Vec<(Option<Playback>, CommandBuffer)>,
    pub(crate) switch_off: bool,
}

impl Outbox {
    pub(super) fn append(&mut self, other: &mut Self) {
        self.buffers.extend(other.take_buffers());
        self.switch_off |= std::mem::take(&mut other.switch_off);
    }

    pub(crate) fn take_buffers(&mut self) -> impl Iterator<Item = (Option<Playback>, CommandBuffer)> {
        [(None, std::mem::take(&mut self.own))]
            .into_iter()
            .chain(self.buffers.drain(..))
            .filter(|(_, buffer)| !buffer.is_empty())
    }
}

/// A [`CommandBuffer`] that is played at the end of the system's group. Systems' buffers play in the systems' order.
pub struct Commands<'w>(pub(super) &'w mut Outbox);

impl Commands<'_> {
    /// Another buffer, which is played when `group` next begins.
    pub fn at_start_of(&mut self, group: Group) -> &mut CommandBuffer {
        self.at(Playback::Begin(group))
    }

    /// Another buffer, which is played when `group` next ends.
    pub fn at_end_of(&mut self, group: Group) -> &mut CommandBuffer {
        self.at(Playback::End(group))
    }

    fn at(&mut self, playback: Playback) -> &mut CommandBuffer {
        let buffers = &mut self.0.buffers;
        let index = buffers.iter().position(|(at, _)| *at == Some(playback)).unwrap_or(buffers.len());
        buffers.resize_with(buffers.len().max(index + 1), || (Some(playback), CommandBuffer::new()));
        &mut buffers[index].1
    }
}

impl Deref for Commands<'_> {
    type Target = CommandBuffer;

    fn deref(&self) -> &CommandBuffer {
        &self.0.own
    }
}

impl DerefMut for Commands<'_> {
    fn deref_mut(&mut self) -> &mut CommandBuffer {
        &mut self.0.own
    }
}

/// The running system's own switch.
pub struct ThisSystem<'w>(pub(super) &'w mut Outbox);

impl ThisSystem<'_> {
    /// Makes this its last run, until [`Schedule::set_enabled`](crate::system::Schedule::set_enabled) switches it on again.
    pub fn switch_off(&mut self) {
        self.0.switch_off = true;
    }
}
