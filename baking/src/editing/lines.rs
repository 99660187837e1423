//! [`Lines`]: between offsets and an editor's positions.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::Place;

/// An index of a text whose lines may end in any way. Lines count from 0, and columns are in UTF-16 units.
pub struct Lines {
    pub text: Arc<String>,
    starts: Vec<usize>,
    /// For each character that is not ASCII: its end, and how many more bytes than units the text has up to there.
    surplus: Vec<(usize, usize)>,
}

impl Lines {
    pub fn new(text: Arc<String>) -> Self {
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\r', b'\n', bytes).filter(|at| !bytes[*at..].starts_with(b"\r\n"));
        let starts: Vec<_> = [0].into_iter().chain(ends.map(|end| end + 1)).collect();
        let mut surplus = Vec::new();
        let mut total = 0;
        for (start, end) in starts.iter().zip(starts[1..].iter().chain([&text.len()])) {
            let line = &text[*start..*end];
            if !line.is_ascii() {
                for (at, character) in line.char_indices().filter(|(_, character)| !character.is_ascii()) {
                    total += character.len_utf8() - character.len_utf16();
                    surplus.push((start + at + character.len_utf8(), total));
                }
            }
        }
        Self { text, starts, surplus }
    }

    fn units_before(&self, offset: usize) -> usize {
        let count = self.surplus.partition_point(|(end, _)| *end <= offset);
        offset - self.surplus[..count].last().map_or(0, |(_, total)| *total)
    }

    pub fn position(&self, offset: usize) -> [usize; 2] {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.starts.partition_point(|start| *start <= offset) - 1;
        [line, self.units_before(offset) - self.units_before(self.starts[line])]
    }

    /// A position past the end of its line, or of the text, is at that end.
    pub fn offset(&self, [line, column]: [usize; 2]) -> usize {
        self.offset_by(line, column, char::len_utf16)
    }

    pub fn span_of(&self, place: &Place) -> Range<usize> {
        let offset = |line: u32, column: u32| self.offset_by(line as usize - 1, column as usize - 1, |_| 1);
        let start = offset(place.line, place.column);
        start..offset(place.end_line, place.end_column).max(start)
    }

    fn offset_by(&self, line: usize, mut column: usize, width: fn(char) -> usize) -> usize {
        let Some(start) = self.starts.get(line) else { return self.text.len() };
        for (at, character) in self.text[*start..].char_indices() {
            if column < width(character) || matches!(character, '\r' | '\n') {
                return start + at;
            }
            column -= width(character);
        }
        self.text.len()
    }
}
