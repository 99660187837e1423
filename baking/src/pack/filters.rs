//! Choosing a slice's filter, by trying each way on a sample of each column.

use subscene_schema::image::{Filter, Run, Table, words_of};

use super::Compression;
use super::cut::Slice;

/// A filter for less than this costs more to describe than it saves.
const LEAST_BYTES: usize = 256;
const SAMPLE_BYTES: usize = 32 << 10;
/// A list of bytes or numbers may really be of vertices, pixels or blocks of a texture.
const HIDDEN_WIDTHS: [usize; 14] = [2, 4, 6, 8, 12, 16, 20, 24, 28, 32, 36, 40, 48, 64];

fn run_of(width: usize, bytes: usize, is_delta: bool) -> Run {
    Run { width: width as u32, count: (bytes / width) as u32, is_delta, constants: 0, palettes: 0 }
}

/// With lz4, the point is speed, so each further step must save more.
fn least_gain(compression: Compression) -> f64 {
    if compression == Compression::Lz4 { 1.08 } else { 1.01 }
}

/// What the values would be compressed to. It is infinite if the run cannot store them.
fn size_with(run: Run, values: &[u8], compression: Compression) -> f64 {
    let mut stored = Vec::with_capacity(values.len());
    run.store(values, &mut stored).map_or(f64::INFINITY, |()| compression.hasty().compress(&stored).1.len() as f64)
}

/// The run with a bit set for each of its words that never varies.
fn with_constants(mut run: Run, values: &[u8]) -> Run {
    let width = run.width as usize;
    for word in 0..(width / 4).min(u64::BITS as usize) {
        let is_constant = words_of(values, width, word).all(|found| found == values[4 * word..][..4]);
        run.constants |= u64::from(is_constant) << word;
    }
    run
}

/// A run with a palette for each word that is the smaller for one, if any is. A sample would have too few repeats to tell.
fn with_palettes(values: &[u8], width: usize, compression: Compression) -> Option<Run> {
    let mut run = with_constants(run_of(width, values.len(), false), values);
    let constants = run.constants;
    for word in (0..(width / 4).min(u64::BITS as usize)).filter(|word| constants >> word & 1 == 0) {
        let words: Vec<_> = words_of(values, width, word).collect();
        let words = words.as_flattened();
        let plain = run_of(4, words.len(), false);
        let size = size_with(Run { palettes: 1, ..plain }, words, compression);
        let is_smaller = size.is_finite() && size * least_gain(compression) < size_with(plain, words, compression);
        run.palettes |= u64::from(is_smaller) << word;
    }
    (run.palettes != 0).then_some(run)
}

/// The width, and whether to take differences.
fn choose_planes(values: &[u8], widths: &[usize], compression: Compression) -> Option<(usize, bool)> {
    let sample = &values[..values.len().min(SAMPLE_BYTES)];
    let share =
        |run: Run| size_with(with_constants(run, sample), sample, compression) / f64::from(run.width * run.count);
    let mut best = (share(run_of(1, sample.len(), false)), None);
    for is_delta in [false, true] {
        for &width in widths.iter().filter(|width| 4 * **width <= sample.len()) {
            let found = share(run_of(width, sample.len(), is_delta));
            if found * least_gain(compression) < best.0 {
                best = (found, Some((width, is_delta)));
            }
        }
    }
    best.1
}

/// The run that makes the values smallest, if any is worth undoing.
fn choose(values: &[u8], table: &Table, may_hide_width: bool, compression: Compression) -> Option<Run> {
    let widths = if may_hide_width { &HIDDEN_WIDTHS[..] } else { &[table.width] };
    let planes = choose_planes(values, widths, compression);
    let planes = planes.map(|(width, is_delta)| with_constants(run_of(width, values.len(), is_delta), values));
    // With lz4, they save little, and take longer to undo.
    let palettes = if compression == Compression::Lz4 { None } else { with_palettes(values, table.width, compression) };
    let Some(palettes) = palettes else { return planes };
    let otherwise = size_with(planes.unwrap_or(run_of(1, values.len(), false)), values, compression);
    if size_with(palettes, values, compression) < otherwise { Some(palettes) } else { planes }
}

/// Appends a slice's bytes as they are to be compressed.
pub fn apply(bytes: &[u8], slice: &Slice, compression: Compression, stored: &mut Vec<u8>) -> Option<Filter> {
    let period = bytes.len() / slice.repeats;
    let gather = |start: usize, end: usize| -> Vec<u8> {
        bytes.chunks_exact(period).map(|repeat| &repeat[start..end]).collect::<Vec<_>>().concat()
    };
    let mut runs = Vec::new();
    let mut done = 0;
    let is_worth_trying = |table: &&Table| table.width * table.count * slice.repeats >= LEAST_BYTES;
    for table in slice.tables.iter().filter(is_worth_trying) {
        let values = gather(table.start, table.end());
        let may_hide_width = slice.repeats == 1 && table.width <= 4;
        let Some(run) = choose(&values, table, may_hide_width, compression) else { continue };
        if done < table.start {
            stored.extend(gather(done, table.start));
            runs.push(run_of(1, table.start - done, false));
        }
        run.store(&values, stored).expect("it has been tried on these values");
        let run = runs.push_mut(Run { count: run.count / slice.repeats as u32, ..run });
        done = table.start + (run.width * run.count) as usize;
    }
    stored.extend(gather(done, period));
    if runs.is_empty() {
        return None;
    }
    runs.extend((done < period).then(|| run_of(1, period - done, false)));
    Some(Filter { repeats: slice.repeats as u32, runs })
}
