//! How items are laid out: their lines, commas and comments.

use std::ops::Range;

use crate::record::Kind;
use crate::skim::{self, byte_at};
use crate::{EditError, Node, Tree};

/// What matters among the blanks between two tokens.
pub(super) enum Blank {
    Newline,
    /// A `//` comment's span stops short of its line ending.
    Comment(Range<usize>),
}

/// The newlines and comments from `at` to the next token.
pub(super) fn blanks(text: &str, mut at: usize) -> impl Iterator<Item = Blank> {
    std::iter::from_fn(move || {
        loop {
            let start = at;
            at = match byte_at(text, start) {
                b' ' | b'\t'..=b'\r' => start + 1,
                _ => skim::rare_blank_end(text, start).filter(|end| *end > start)?,
            };
            match byte_at(text, start) {
                b'\n' => return Some(Blank::Newline),
                b'/' => return Some(Blank::Comment(start..text[..at].trim_end_matches('\r').len())),
                _ => {}
            }
        }
    })
}

pub(super) fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// The spaces and tabs that follow `at`.
pub(super) fn spaces_after(text: &str, at: usize) -> &str {
    let rest = &text[at..];
    &rest[..rest.len() - rest.trim_start_matches([' ', '\t']).len()]
}

/// Where the spaces and tabs before `at` start.
pub(super) fn before_spaces(text: &str, at: usize) -> usize {
    text[..at].trim_end_matches([' ', '\t']).len()
}

/// How lines end and start at some place in a text.
pub(super) struct Margin {
    newline: &'static str,
    pub indent: String,
}

impl Margin {
    /// That of the line that `at` is on.
    pub fn at(text: &str, at: usize) -> Self {
        let start = line_start(text, at);
        // The last line has no ending of its own.
        let ending = text[at..].find('\n').map_or(start, |len| at + len + 1);
        let newline = if text[..ending].ends_with("\r\n") { "\r\n" } else { "\n" };
        Self { newline, indent: spaces_after(text, start).into() }
    }

    /// One level further in. The text's first indented line shows how far that is.
    pub fn deeper(mut self, text: &str) -> Self {
        // Within a block comment, a line often starts with ` *`.
        let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('*'));
        let step = lines.map(|line| spaces_after(line, 0)).find(|indent| !indent.is_empty());
        self.indent.push_str(step.unwrap_or("    "));
        self
    }

    /// What ends one line and starts the next.
    pub fn line_break(&self) -> String {
        format!("{}{}", self.newline, self.indent)
    }

    /// A part of a tree's text, moved here from a place with `old_indent`.
    pub fn fit(&self, tree: &Tree, span: Range<usize>, old_indent: &str) -> String {
        let mut fitted = String::new();
        let mut copied = span.start;
        for (offset, _) in tree.text[span.clone()].match_indices('\n') {
            let newline = span.start + offset;
            if is_in_scalar(tree, newline) {
                continue;
            }
            fitted.push_str(tree.text[copied..newline].trim_end_matches('\r'));
            fitted.push_str(self.newline);
            let line = &tree.text[newline + 1..span.end];
            if !line.starts_with(['\r', '\n']) {
                fitted.push_str(&self.indent);
            }
            copied = newline + 1 + line.bytes().zip(old_indent.bytes()).take_while(|(is, was)| is == was).count();
        }
        fitted + &tree.text[copied..span.end]
    }
}

fn is_in_scalar(tree: &Tree, at: usize) -> bool {
    let earlier = &tree.records[..tree.records.partition_point(|record| record.start as usize <= at)];
    earlier.last().is_some_and(|record| !record.kind.is_container() && at < record.end as usize)
}

/// An element, a field, or a map's entry.
pub(super) struct Item {
    /// From its key to the end of its value.
    pub span: Range<usize>,
    pub comma: Option<usize>,
    /// Where its comments start, or else it does.
    pub start: usize,
    /// Where it ends, with its comma and its comments.
    pub end: usize,
    /// The end of the comma or the bracket before it.
    pub gap_start: usize,
    /// The end of the comments that follow on its line, even if they are not its own.
    pub comments_end: usize,
    /// Whether only comments are before it on its first line, and after it and its comma on its last.
    pub starts_line: bool,
    pub ends_line: bool,
}

/// A node with brackets, in a sound tree.
pub(super) struct Container<'t> {
    node: Node<'t>,
    pub text: &'t str,
    /// What is between its brackets.
    pub inside: Range<usize>,
    spans: Vec<Range<usize>>,
}

impl<'t> Container<'t> {
    pub fn new(node: Node<'t>) -> Option<Self> {
        let mut spans = Vec::new();
        let mut nodes = node.items();
        while let Some(first) = nodes.next() {
            let last = if node.record.kind == Kind::Map { nodes.next()? } else { first };
            spans.push(first.key_span().start..last.span().end);
        }
        Some(Self { node, text: &node.tree.text, inside: node.inside()?, spans })
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    fn comma_after(&self, position: usize) -> Option<usize> {
        let next = skim::skip_blank(self.text, self.spans[position].end);
        (byte_at(self.text, next) == b',').then_some(next)
    }

    /// Whether it is written with no spaces, as in `(1,2)`.
    pub fn is_tight(&self) -> bool {
        matches!(&self.spans[..], [first, second, ..] if first.end + 1 == second.start)
    }

    pub fn item(&self, position: usize) -> Result<Item, EditError> {
        let span = self.spans.get(position).ok_or(EditError::BadPosition)?.clone();
        let is_last = position + 1 == self.len();
        let comma_before = position.checked_sub(1).and_then(|previous| self.comma_after(previous));
        let gap_start = comma_before.map_or(self.inside.start, |comma| comma + 1);
        let comma = self.comma_after(position);
        let bare_end = comma.map_or(span.end, |comma| comma + 1);

        let mut starts_line = false;
        let mut first_above = None;
        let mut first_beside = None;
        for blank in blanks(self.text, gap_start) {
            match blank {
                Blank::Comment(comment) => first_beside = first_beside.or(Some(comment.start)),
                Blank::Newline => {
                    // An empty line parts it from the comments above, and so does a line that starts with something else.
                    let is_comment_line = starts_line && first_beside.is_some();
                    first_above = if is_comment_line { first_above.or(first_beside) } else { None };
                    first_beside = None;
                    starts_line = true;
                }
            }
        }
        let mut ends_line = false;
        let mut comments_end = bare_end;
        for blank in blanks(self.text, bare_end) {
            let Blank::Comment(comment) = blank else {
                ends_line = true;
                break;
            };
            comments_end = comment.end;
        }

        // A comment above a row of items, or at its end, is about the whole row.
        let start = first_above.filter(|_| ends_line || is_last).or(first_beside).unwrap_or(span.start);
        let owns_comments_after = if ends_line { starts_line || position == 0 } else { is_last };
        let end = if owns_comments_after { comments_end } else { bare_end };
        Ok(Item { span, comma, start, end, gap_start, comments_end, starts_line, ends_line })
    }

    /// Checks that an item of another container could be one of this one's.
    pub fn check_welcome(&self, source: &Container<'_>, position: usize) -> Result<(), EditError> {
        match (source.node.record.kind, self.node.record.kind) {
            (Kind::List | Kind::Tuple, Kind::List | Kind::Tuple) | (Kind::Map, Kind::Map) => Ok(()),
            (Kind::Struct, Kind::Tuple) if self.len() == 0 => Ok(()),
            (Kind::Struct, Kind::Struct) => {
                let field = source.node.items().nth(position).ok_or(EditError::BadPosition)?;
                if self.node.field(field.key()).is_some() { Err(EditError::RepeatedField) } else { Ok(()) }
            }
            _ => Err(EditError::WrongKind),
        }
    }
}
