//! Taking an item out, with its comma, its comments and the space that it took.

use std::ops::Range;

use super::layout::{Container, Item, before_spaces, line_start, spaces_after};
use crate::skim::line_end;
use crate::{Edit, EditError};

impl Container<'_> {
    pub(super) fn remove(&self, position: usize) -> Result<Edit, EditError> {
        let item = self.item(position)?;
        let is_last = position + 1 == self.len();
        if self.is_space(self.inside.start..item.start) && self.is_space(item.end..self.inside.end) {
            return Ok(Edit::new(self.inside.clone(), ""));
        }
        let removed = if item.starts_line && item.ends_line {
            self.lines_of(&item)
        } else if is_last {
            // What follows moves up to the item before, unless that would put it in a comment.
            let before = &self.text[item.gap_start..item.start];
            let kept = if item.starts_line && before.contains("//") { before } else { before.trim_end() };
            item.gap_start + kept.len()..item.end
        } else if item.ends_line {
            before_spaces(self.text, item.start)..item.end
        } else {
            item.start..item.end + spaces_after(self.text, item.end).len()
        };
        let removal = Edit::new(removed, "");
        if item.comma.is_some() || position == 0 {
            return Ok(removal);
        }
        // There was no trailing comma, so the item that is now last loses its own.
        let previous_end = self.item(position - 1)?.span.end;
        let comma = item.gap_start - 1;
        let start = if self.is_space(previous_end..comma) { previous_end } else { comma };
        Ok(Edit::new(start..comma + 1, "").joined(removal, self.text))
    }

    fn is_space(&self, span: Range<usize>) -> bool {
        self.text[span].chars().all(char::is_whitespace)
    }

    /// The lines of an item that has them to itself, with an empty line that would have nothing left to separate.
    fn lines_of(&self, item: &Item) -> Range<usize> {
        let start = line_start(self.text, item.start);
        let end = line_end(self.text, item.end) + 1;
        let line_before = line_start(self.text, start - 1)..start;
        let line_after = end..(line_end(self.text, end) + 1).min(self.text.len());
        let follows_empty_line = self.is_space(line_before.clone());
        if self.is_space(line_after.clone()) && (follows_empty_line || self.is_space(self.inside.start..start)) {
            start..line_after.end
        } else if follows_empty_line && self.is_space(end..self.inside.end) {
            line_before.start..end
        } else {
            start..end
        }
    }
}
