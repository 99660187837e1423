//! Finding the units of an edited scene that are written just as they were, below ancestors that are too.

use std::ops::Range;

use foldhash::HashMap;

use super::outline::{KnownLeaves, Outline, Rules, TOP, Unit, outline_knowing};

/// Texts are compared in blocks of this many bytes.
const BLOCK: usize = 256;

/// A scene's text and its outline.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub text: &'a str,
    pub outline: &'a Outline,
}

/// How much two texts have in common at each end, in whole blocks.
#[derive(Clone, Copy)]
pub struct SameEnds {
    pub start: usize,
    end: usize,
    old_len: usize,
    new_len: usize,
}

impl SameEnds {
    pub fn of(old: &[u8], new: &[u8]) -> Self {
        let start = old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK)).take_while(|(a, b)| a == b).count() * BLOCK;
        let backwards = old[start..].rchunks_exact(BLOCK).zip(new[start..].rchunks_exact(BLOCK));
        let end = backwards.take_while(|(a, b)| a == b).count() * BLOCK;
        Self { start, end, old_len: old.len(), new_len: new.len() }
    }

    /// Where some of the old text starts now, if it lies wholly in one of the two ends.
    pub fn moved(self, old: &Range<u32>) -> Option<usize> {
        let start = old.start as usize;
        if old.end as usize <= self.start {
            return Some(start);
        }
        (start >= self.old_len - self.end).then(|| start + self.new_len - self.old_len)
    }
}

/// Finds the old leaves that lie wholly in the text before an edit or after it. It is asked about rising offsets.
struct UntouchedLeaves<'a> {
    same: SameEnds,
    units: &'a [Unit],
    next: usize,
}

impl<'a> UntouchedLeaves<'a> {
    /// The one that now starts at `at`, and the untouched siblings that follow it.
    #[inline]
    fn at(&mut self, at: usize) -> Option<KnownLeaves<'a>> {
        let SameEnds { start, end, old_len, new_len } = self.same;
        let (old_at, limit) = match at {
            _ if at < start => (at, start),
            _ if at >= new_len - end => (at + old_len - new_len, old_len),
            _ => return None,
        };
        while self.units.get(self.next)?.text.start < old_at as u32 {
            self.next += 1;
        }
        let position = self.next;
        let rest = &self.units[position..];
        if rest[0].text.start as usize != old_at {
            return None;
        }
        let is_untouched_sibling =
            |unit: &&Unit| unit.parent == rest[0].parent && unit.text.end as usize <= limit && !unit.is_branch();
        let count = rest.iter().take_while(is_untouched_sibling).count();
        self.next += count;
        (count > 0).then(|| KnownLeaves { units: &rest[..count], position: position as u32 })
    }
}

/// The outline of `text`, and for each of its units, the same one in `old` if there is any.
pub fn outline_again(text: &str, rules: &Rules<'_>, old: Version<'_>) -> Option<(Outline, Vec<Option<u32>>)> {
    let same = SameEnds::of(old.text.as_bytes(), text.as_bytes());
    let mut untouched = UntouchedLeaves { same, units: &old.outline.units, next: 0 };
    // With room for a few more, so that the list is seldom moved.
    let expected_units = old.outline.units.len() + 64;
    let (outline, mut matches) = outline_knowing(text, rules, expected_units, |at| untouched.at(at))?;
    if outline.scene.own_text(text) != old.outline.scene.own_text(old.text) {
        let nothing = vec![None; outline.units.len()];
        return Some((outline, nothing));
    }

    let mut is_taken = vec![false; old.outline.units.len()];
    for found in matches.iter().flatten() {
        is_taken[*found as usize] = true;
    }
    // The rest may have moved, or lie between two edits. Each list has the earliest last.
    let mut by_text = HashMap::<_, Vec<u32>>::default();
    for (position, unit) in old.outline.units.iter().enumerate().rev().filter(|(position, _)| !is_taken[*position]) {
        by_text.entry((unit.parent, unit.own_text(old.text))).or_default().push(position as u32);
    }
    for (position, unit) in outline.units.iter().enumerate() {
        let old_parent = if unit.parent == TOP { Some(TOP) } else { matches[unit.parent as usize] };
        matches[position] = old_parent.and_then(|parent| match matches[position] {
            Some(found) => (old.outline.units[found as usize].parent == parent).then_some(found),
            None => by_text.get_mut(&(parent, unit.own_text(text)))?.pop(),
        });
    }
    Some((outline, matches))
}
