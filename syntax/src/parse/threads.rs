//! Parsing a large text on several threads.
//!
//! The text is cut into blocks. In each, a worker guesses that the first comma separates two items, and parses [`Run`]s from there.
//! The calling thread goes through the text in order. It adopts each run that starts exactly where it has paused, and parses
//! whatever is left over. So a wrong guess, such as a comma in a string, costs time and cannot change the tree.

use std::ops::Range;
use std::sync::mpsc::sync_channel;
use std::thread;

use super::{Parser, Reading, Run};
use crate::Options;
use crate::skim::{byte_at, skip_blank, value_end, word_end};

/// A thread with fewer blocks than this would not repay its start.
const LEAST_BLOCKS_FOR_A_THREAD: usize = 8;
/// How far a worker may get ahead. Few buffers are in use at once, so they stay in the cache.
const BLOCKS_IN_WAITING: usize = 4;
/// After this many errors, a worker leaves the rest of its block to the calling thread.
const MOST_WRONG_GUESSES: usize = 4;

impl Parser<'_> {
    /// Parses from the root at `start` to the end.
    pub fn run_to_end(&mut self, start: usize, options: Options) {
        let blocks = self.text.len().div_ceil(options.block_bytes);
        let workers = options.threads.min(blocks / LEAST_BLOCKS_FOR_A_THREAD);
        let rest = if workers > 1 { self.run_with_workers(start, workers, options.block_bytes) } else { Some(start) };
        if let Some(at) = rest {
            self.run(at, usize::MAX);
        }
    }

    /// Gives where it has paused, unless it has reached the end.
    fn run_with_workers(&mut self, mut at: usize, workers: usize, block_bytes: usize) -> Option<usize> {
        let text = self.text;
        let block_starts = (0..text.len()).step_by(block_bytes);
        // A worker cannot know how deep it starts, so it has half of the limit, and the brackets around it have the rest.
        let depth = self.depth_limit / 2;
        thread::scope(|scope| {
            let mut receivers = Vec::new();
            for worker in 0..workers {
                let (sender, receiver) = sync_channel(BLOCKS_IN_WAITING);
                receivers.push(receiver);
                let own_starts = block_starts.clone().skip(worker).step_by(workers);
                // A thread that cannot be started sends nothing, so its blocks are left over like any other text.
                let _ = thread::Builder::new().spawn_scoped(scope, move || {
                    for start in own_starts {
                        if sender.send(runs_in(text, start..start + block_bytes, depth)).is_err() {
                            break;
                        }
                    }
                });
            }
            for receiver in receivers.iter().cycle().take(block_starts.len()) {
                for run in receiver.recv().unwrap_or_default() {
                    if at < run.start {
                        at = self.run(at, run.start)?;
                    }
                    if at == run.start {
                        at = self.adopt(run, depth).unwrap_or(at);
                    }
                }
            }
            Some(at)
        })
    }
}

/// The runs from a block's first comma to the next block's.
fn runs_in(text: &str, block: Range<usize>, depth: usize) -> Vec<Run> {
    // Otherwise every block within a huge string or comment could read to its end.
    let text = &text[..text.floor_char_boundary(block.end + block.len())];
    let searched = &text.as_bytes()[..block.end.min(text.len())];
    let mut runs = Vec::new();
    let mut wrong_guesses = 0;
    let mut at = block.start;
    while wrong_guesses < MOST_WRONG_GUESSES
        && let Some(distance) = searched.get(at..).and_then(|rest| memchr::memchr(b',', rest))
    {
        let start = at + distance + 1;
        match Run::parse(text, start, likely_reading(text, start), block.end + 1, depth) {
            Ok(run) => {
                at = run.end;
                runs.push(run);
            }
            Err(error_at) => {
                at = error_at.max(start);
                wrong_guesses += 1;
            }
        }
    }
    runs
}

/// What the item at `at` seems to stand among.
fn likely_reading(text: &str, at: usize) -> Reading {
    const LOOKAHEAD: usize = 256;
    let start = skip_blank(text, at);
    let near = &text[..text.floor_char_boundary(start + LOOKAHEAD)];
    let is_before_colon = |end| byte_at(near, skip_blank(near, end)) == b':';
    if is_before_colon(word_end(near, start)) {
        Reading::Fields
    } else if value_end(near, start).is_some_and(is_before_colon) {
        Reading::MapKey
    } else {
        Reading::Values
    }
}
