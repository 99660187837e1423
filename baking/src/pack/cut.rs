//! Cutting a file into slices. The cuts count from the start of each part, so a part that has only moved is cut as before.

use std::ops::Range;

use subscene_schema::blob::SharedBytes;
use subscene_schema::image::Table;

/// A file, and what is known of its inside.
pub struct Dissected {
    pub bytes: SharedBytes,
    /// Where its parts start.
    pub seams: Vec<usize>,
    pub paths_start: Option<usize>,
    pub tables: Vec<Table>,
    /// Series of whole chunks, and the columns in each chunk.
    pub whole_chunks: Vec<(Table, Vec<Table>)>,
}

pub struct Slice {
    pub range: Range<usize>,
    /// How many times its tables repeat.
    pub repeats: usize,
    /// In order, and from the start of a repeat.
    pub tables: Vec<Table>,
}

impl Dissected {
    pub fn of(bytes: SharedBytes, tables: Vec<Table>) -> Self {
        Self { bytes, seams: Vec::new(), paths_start: None, tables, whole_chunks: Vec::new() }
    }

    pub fn whole(&self) -> Slice {
        Slice { range: 0..self.bytes.len(), repeats: 1, tables: Vec::new() }
    }

    fn chunks_start(&self) -> usize {
        self.whole_chunks.first().map_or(self.bytes.len(), |(chunks, _)| chunks.start)
    }

    /// The positions of the slices that have its paths and nothing else, if it was cut there.
    pub fn slices_of_paths(&self, slices: &[Slice]) -> Option<Range<u32>> {
        let first = slices.iter().position(|slice| Some(slice.range.start) == self.paths_start)?;
        let end = slices.partition_point(|slice| slice.range.start < self.chunks_start());
        (first < end).then_some(first as u32..end as u32)
    }

    /// All of it, in order, in slices of at most this many bytes.
    pub fn slices(&self, most_bytes: usize) -> Vec<Slice> {
        let mut slices = Vec::new();
        let mut tables = self.tables.clone();
        tables.sort_by_key(|table| table.start);
        let mut done = 0;
        let plain_until = |end: usize, done: &mut usize, slices: &mut Vec<Slice>| {
            for start in (*done..end).step_by(most_bytes) {
                let range = start..end.min(start + most_bytes);
                slices.push(Slice { tables: clip(&tables, &range), range, repeats: 1 });
            }
            *done = end.max(*done);
        };
        if self.bytes.len() > most_bytes {
            for seam in self.seams.iter().filter(|seam| **seam < self.chunks_start()) {
                plain_until(*seam, &mut done, &mut slices);
            }
        }
        for (chunks, columns) in &self.whole_chunks {
            plain_until(chunks.start, &mut done, &mut slices);
            for start in (chunks.start..chunks.end()).step_by(most_bytes) {
                let range = start..chunks.end().min(start + most_bytes);
                slices.push(Slice { repeats: range.len() / chunks.width, range, tables: columns.clone() });
            }
            done = chunks.end();
        }
        plain_until(self.bytes.len(), &mut done, &mut slices);
        slices
    }
}

/// What a range has of each table. It may start within a value, which only turns the planes round.
fn clip(tables: &[Table], range: &Range<usize>) -> Vec<Table> {
    let first = tables.partition_point(|table| table.end() <= range.start);
    let mut clipped = Vec::new();
    let mut free = range.start;
    for table in tables[first..].iter().take_while(|table| table.start < range.end) {
        let start = table.start.max(free);
        let count = table.end().min(range.end).saturating_sub(start) / table.width;
        clipped.push(Table { start: start - range.start, width: table.width, count });
        free = start + count * table.width;
    }
    clipped
}
