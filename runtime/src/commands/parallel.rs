//! Recording commands from many threads, in an order that does not depend on them.

use std::sync::{Mutex, PoisonError};

use super::CommandBuffer;

/// Records into a [`CommandBuffer`] from any thread. When it is dropped, its commands join the buffer in order of their
/// sort keys.
pub struct ParallelWriter<'b> {
    buffer: &'b mut CommandBuffer,
    /// One for each of rayon's threads, so that they seldom wait.
    shards: Vec<Mutex<Vec<(usize, CommandBuffer)>>>,
}

impl CommandBuffer {
    /// A writer to share among threads.
    pub fn parallel(&mut self) -> ParallelWriter<'_> {
        ParallelWriter { buffer: self, shards: (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect() }
    }
}

impl ParallelWriter<'_> {
    /// Records commands under a sort key: the index that `par_for_each` or `par_chunks` gives. Commands with one key keep
    /// their order, provided that one thread records them.
    pub fn record<R>(&self, sort_key: usize, record: impl FnOnce(&mut CommandBuffer) -> R) -> R {
        let mut commands = CommandBuffer::new();
        let result = record(&mut commands);
        if !commands.is_empty() {
            let shard = &self.shards[rayon::current_thread_index().unwrap_or(0) % self.shards.len()];
            shard.lock().unwrap_or_else(PoisonError::into_inner).push((sort_key, commands));
        }
        result
    }
}

impl Drop for ParallelWriter<'_> {
    fn drop(&mut self) {
        let shards = self.shards.drain(..).map(|shard| shard.into_inner().unwrap_or_else(PoisonError::into_inner));
        let mut recorded: Vec<_> = shards.flatten().collect();
        recorded.sort_by_key(|(sort_key, _)| *sort_key);
        for (_, buffer) in recorded {
            self.buffer.take_over(buffer);
        }
    }
}
