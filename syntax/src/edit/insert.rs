//! Writing an item among others, in the way that they are written.

use std::ops::Range;

use super::layout::{Blank, Container, Item, Margin, before_spaces, blanks, line_start, spaces_after};
use crate::{Edit, EditError, Tree};

/// An item on its way to a container, in the tree that it comes from.
pub(super) struct Newcomer<'t> {
    tree: &'t Tree,
    /// From the comments before it to the end of its value.
    body: Range<usize>,
    comments_after: Vec<Range<usize>>,
    old_indent: &'t str,
    /// Whether its comments need it to have lines of its own.
    needs_own_lines: bool,
}

impl<'t> Newcomer<'t> {
    pub fn new(tree: &'t Tree, item: &Item) -> Self {
        let text = tree.text();
        let mut comments_after = Vec::new();
        let gap_starts = [Some(item.span.end), item.comma.map(|comma| comma + 1)];
        for blank in gap_starts.into_iter().flatten().flat_map(|start| blanks(text, start)) {
            match blank {
                Blank::Comment(comment) if comment.end <= item.end => comments_after.push(comment),
                _ => {}
            }
        }
        let has_comments_above = text[item.start..item.span.start].contains('\n');
        let has_line_comment = comments_after.iter().any(|comment| is_line_comment(text, comment));
        Self {
            tree,
            body: item.start..item.span.end,
            comments_after,
            old_indent: spaces_after(text, line_start(text, item.start)),
            needs_own_lines: has_comments_above || has_line_comment,
        }
    }

    /// `comma` goes between its value and the comments after that.
    fn written(&self, margin: &Margin, comma: &str) -> String {
        let text = self.tree.text();
        let mut written = margin.fit(self.tree, self.body.clone(), self.old_indent) + comma;
        let mut is_in_comment = false;
        for comment in &self.comments_after {
            let spaces = &text[before_spaces(text, comment.start)..comment.start];
            if is_in_comment {
                written += &margin.line_break();
            } else {
                written += if spaces.is_empty() { " " } else { spaces };
            }
            written += &margin.fit(self.tree, comment.clone(), self.old_indent);
            is_in_comment = is_line_comment(text, comment);
        }
        written
    }
}

fn is_line_comment(text: &str, comment: &Range<usize>) -> bool {
    text[comment.clone()].starts_with("//")
}

impl Container<'_> {
    pub(super) fn insert(&self, position: usize, newcomer: &Newcomer<'_>) -> Result<Edit, EditError> {
        if position != self.len() {
            Ok(self.insert_before(&self.item(position)?, position + 1 == self.len(), newcomer))
        } else if position > 0 {
            Ok(self.append(&self.item(position - 1)?, newcomer))
        } else {
            Ok(self.insert_only(newcomer))
        }
    }

    /// The margin of the line with the opening bracket.
    fn outer_margin(&self) -> Margin {
        Margin::at(self.text, self.inside.start)
    }

    /// The margin for a new line next to this item.
    fn margin_by(&self, neighbour: &Item) -> Margin {
        let margin = Margin::at(self.text, neighbour.start);
        let is_on_first_line = line_start(self.text, neighbour.start) < self.inside.start;
        if is_on_first_line { margin.deeper(self.text) } else { margin }
    }

    fn space(&self) -> &'static str {
        if self.is_tight() { "" } else { " " }
    }

    fn insert_before(&self, next: &Item, next_is_last: bool, newcomer: &Newcomer<'_>) -> Edit {
        let next_has_own_lines = next.starts_line && (next.ends_line || next_is_last);
        if !next_has_own_lines && !newcomer.needs_own_lines {
            let written = newcomer.written(&Margin::at(self.text, next.start), "");
            return Edit::new(next.start..next.start, written + "," + self.space());
        }
        let margin = self.margin_by(next);
        let line = newcomer.written(&margin, ",") + &margin.line_break();
        if next.starts_line {
            Edit::new(next.start..next.start, line)
        } else {
            Edit::new(before_spaces(self.text, next.start)..next.start, margin.line_break() + &line)
        }
    }

    fn append(&self, last: &Item, newcomer: &Newcomer<'_>) -> Edit {
        let has_comma = last.comma.is_some();
        let own_comma = if has_comma { "," } else { "" };
        let missing_comma = if has_comma { "" } else { "," };
        let has_comment_at_line_end = last.ends_line && last.end > last.comma.map_or(last.span.end, |comma| comma + 1);
        if !last.starts_line && !has_comment_at_line_end && !newcomer.needs_own_lines {
            let written = newcomer.written(&Margin::at(self.text, last.end), "");
            return Edit::new(last.end..last.end, [missing_comma, self.space(), &written, own_comma].concat());
        }
        let margin = self.margin_by(last);
        let kept = &self.text[last.span.end..last.comments_end];
        let mut text = [missing_comma, kept, &margin.line_break(), &newcomer.written(&margin, own_comma)].concat();
        // Otherwise the closing bracket could end up in a comment.
        if newcomer.needs_own_lines && !last.ends_line {
            text += &self.outer_margin().line_break();
            return Edit::new(last.span.end..self.inside.end, text);
        }
        Edit::new(last.span.end..last.comments_end, text)
    }

    /// There are no items yet, though there may be comments.
    fn insert_only(&self, newcomer: &Newcomer<'_>) -> Edit {
        let inside = &self.text[self.inside.clone()];
        let outer = self.outer_margin();
        let is_one_line = !inside.contains('\n') && !newcomer.tree.text[newcomer.body.clone()].contains('\n');
        if is_one_line && !newcomer.needs_own_lines {
            let written = newcomer.written(&outer, "");
            return Edit::new(self.inside.start..self.inside.start, written);
        }
        let margin = self.outer_margin().deeper(self.text);
        let start = self.inside.start + inside.trim_end_matches([' ', '\t', '\r', '\n']).len();
        let line = margin.line_break() + &newcomer.written(&margin, ",");
        Edit::new(start..self.inside.end, line + &outer.line_break())
    }
}
