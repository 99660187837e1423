//! Reordering bytes so that they compress well, and putting them back.
//!
//! In a column of values, the first bytes of all are much alike, and so are the second. So each such *plane* is stored by itself.
//!
//! ```text
//! as loaded:  a0 a1 a2  b0 b1 b2  c0 c1 c2
//! as stored:  a0 b0 c0  a1 b1 c1  a2 b2 c2
//! ```
//!
//! A *word* is four planes. One that never varies, as most of a matrix does not, is stored once. One with few different values, such as
//! a mesh's id or an angle that was typed, does better as positions in a *palette*.

use bincode::{Decode, Encode};

use super::pack::MOST_BLOCK_BYTES;

/// So many values of one size, end to end, somewhere in a file.
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub start: usize,
    pub width: usize,
    pub count: usize,
}

impl Table {
    pub fn end(&self) -> usize {
        self.start + self.width * self.count
    }

    /// The same table, in bytes that start so much earlier.
    pub fn after(self, offset: usize) -> Self {
        Self { start: self.start + offset, ..self }
    }
}

/// How a span is reordered. It is these runs, end to end, so many times over. A run is stored with its repeats.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Filter {
    pub repeats: u32,
    pub runs: Vec<Run>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Run {
    /// How many planes it has. At 1, nothing is reordered.
    pub width: u32,
    pub count: u32,
    /// Whether each byte of a plane is stored as its difference from the one before.
    pub is_delta: bool,
    /// A bit for each word that is stored once, before the planes.
    pub constants: u64,
    /// A bit for each other word that has positions in two of its planes, and its palette in the other two.
    pub palettes: u64,
}

type Word = [u8; 4];

/// One word of each value.
pub fn words_of(values: &[u8], width: usize, word: usize) -> impl ExactSizeIterator<Item = Word> {
    values.chunks_exact(width).map(move |value| bytemuck::pod_read_unaligned(&value[4 * word..][..4]))
}

fn has_bit(bits: u64, word: usize) -> bool {
    bits.unbounded_shr(word as u32) & 1 == 1
}

impl Run {
    fn words(&self) -> std::ops::Range<usize> {
        0..self.width as usize / 4
    }

    fn constant_words(&self) -> impl Iterator<Item = usize> {
        self.words().take(u64::BITS as usize).filter(|word| has_bit(self.constants, *word))
    }

    fn constant_bytes(&self) -> usize {
        4 * self.constant_words().count()
    }

    /// Appends whole values as they are stored. `None` if a word has too many different values for its palette.
    pub fn store(&self, values: &[u8], stored: &mut Vec<u8>) -> Option<()> {
        let width = self.width as usize;
        for word in self.constant_words() {
            stored.extend(&values[4 * word..][..4]);
        }
        let start = stored.len();
        for first in (0..width).step_by(4) {
            let word = first / 4;
            let is_whole = self.words().contains(&word);
            if is_whole && has_bit(self.constants, word) {
                continue;
            }
            if is_whole && has_bit(self.palettes, word) {
                store_with_palette(words_of(values, width, word), stored)?;
                continue;
            }
            for plane in first..width.min(first + 4) {
                stored.extend(values.chunks_exact(width).map(|value| value[plane]));
            }
        }
        if self.is_delta {
            stored[start..].chunks_exact_mut(values.len() / width).for_each(take_differences);
        }
        Some(())
    }

    /// Fills `values` with the rows from `first_row` on. Each plane has `all_rows`.
    fn restore(&self, constants: &[u8], planes: &[u8], [first_row, all_rows]: [usize; 2], values: &mut [u8]) {
        /// Few enough for their values to stay in the processor's nearest cache.
        const BATCH: usize = 256;
        let width = self.width as usize;
        if width == 1 {
            return values.copy_from_slice(&planes[first_row..][..values.len()]);
        }
        let mut words = [[0; 4]; BATCH];
        for (batch, values) in values.chunks_mut(BATCH * width).enumerate() {
            self.spread(constants, values);
            let words = &mut words[..values.len() / width];
            let rows = first_row + batch * BATCH..first_row + batch * BATCH + words.len();
            let mut rest = planes;
            for word in self.words().filter(|word| !has_bit(self.constants, *word)) {
                let own;
                (own, rest) = rest.split_at(4 * all_rows);
                let plane = |index: usize| &own[index * all_rows..][rows.clone()];
                if has_bit(self.palettes, word) {
                    look_up([plane(0), plane(1)], own[2 * all_rows..].as_chunks().0, words);
                } else {
                    interleave([plane(0), plane(1), plane(2), plane(3)], words);
                }
                for (value, found) in values.chunks_exact_mut(width).zip(&*words) {
                    value[4 * word..4 * word + 4].copy_from_slice(found);
                }
            }
            for (plane, index) in rest.chunks_exact(all_rows).zip(4 * self.words().end..) {
                for (value, byte) in values.chunks_exact_mut(width).zip(&plane[rows.clone()]) {
                    value[index] = *byte;
                }
            }
        }
    }

    /// Writes the constants to the first value, and copies that to all the others.
    fn spread(&self, constants: &[u8], values: &mut [u8]) {
        if constants.is_empty() {
            return;
        }
        for (word, constant) in self.constant_words().zip(constants.chunks_exact(4)) {
            values[4 * word..][..4].copy_from_slice(constant);
        }
        let mut done = self.width as usize;
        while done < values.len() {
            let len = done.min(values.len() - done);
            values.copy_within(..len, done);
            done += len;
        }
    }
}

impl Filter {
    /// The size of a span that it fits, and what that is stored in. `None` if it fits none.
    pub fn sizes(&self) -> Option<[u64; 2]> {
        let mut sizes = [0u64; 2];
        for run in &self.runs {
            let rows = u64::from(run.count) * u64::from(self.repeats);
            let bytes = rows.checked_mul(run.width.into()).filter(|bytes| (1..=MOST_BLOCK_BYTES).contains(bytes))?;
            sizes[0] += bytes;
            sizes[1] += bytes - (rows - 1) * run.constant_bytes() as u64;
        }
        (1..=MOST_BLOCK_BYTES).contains(&sizes[0]).then_some(sizes)
    }

    /// The slices have its [`sizes`](Self::sizes). `stored` is spoilt.
    pub fn restore(&self, mut stored: &mut [u8], span: &mut [u8]) {
        let repeats = self.repeats as usize;
        let period = span.len() / repeats;
        let mut offset = 0;
        for run in &self.runs {
            let (width, count) = (run.width as usize, run.count as usize);
            let all_rows = count * repeats;
            let (constants, planes);
            (constants, stored) = stored.split_at_mut(run.constant_bytes());
            (planes, stored) = stored.split_at_mut((width - constants.len()) * all_rows);
            if run.is_delta {
                planes.chunks_exact_mut(all_rows).for_each(add_up);
            }
            for (repeat, bytes) in span.chunks_exact_mut(period).enumerate() {
                run.restore(constants, planes, [repeat * count, all_rows], &mut bytes[offset..][..width * count]);
            }
            offset += width * count;
        }
    }
}

fn take_differences(plane: &mut [u8]) {
    let mut previous = 0;
    for byte in plane {
        *byte = byte.wrapping_sub(std::mem::replace(&mut previous, *byte));
    }
}

fn add_up(plane: &mut [u8]) {
    let mut sum = 0u8;
    for byte in plane {
        sum = sum.wrapping_add(*byte);
        *byte = sum;
    }
}

/// The palette is in order of first use. So two fields that go together, as a sine and its negative do, get the same positions.
fn store_with_palette(words: impl ExactSizeIterator<Item = Word>, stored: &mut Vec<u8>) -> Option<()> {
    let rows = words.len();
    let start = stored.len();
    stored.resize(start + 4 * rows, 0);
    let (positions, palette) = stored[start..].split_at_mut(2 * rows);
    let palette = palette.as_chunks_mut().0;
    let mut known = foldhash::HashMap::default();
    for (row, word) in words.enumerate() {
        let next = known.len();
        let position = *known.entry(word).or_insert(next);
        *palette.get_mut(position)? = word;
        [positions[row], positions[rows + row]] = u16::try_from(position).ok()?.to_le_bytes();
    }
    Some(())
}

fn look_up([low, high]: [&[u8]; 2], palette: &[Word], words: &mut [Word]) {
    for (word, (low, high)) in words.iter_mut().zip(low.iter().zip(high)) {
        *word = palette.get(usize::from(u16::from_le_bytes([*low, *high]))).copied().unwrap_or_default();
    }
}

/// The compiler uses vectors for these shifts, and would not for four writes of a byte.
fn interleave([a, b, c, d]: [&[u8]; 4], words: &mut [Word]) {
    for (word, ((a, b), (c, d))) in words.iter_mut().zip(a.iter().zip(b).zip(c.iter().zip(d))) {
        *word = (u32::from(*a) | u32::from(*b) << 8 | u32::from(*c) << 16 | u32::from(*d) << 24).to_le_bytes();
    }
}
