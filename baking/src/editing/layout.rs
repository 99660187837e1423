//! How `bake fmt` lays a file out.
//!
//! A value takes one line if it fits, and otherwise has a line for each item. The lists of objects always have, so that adding,
//! removing or changing one object touches no line of another. Comments stay with their items, and blank lines between those.

use subscene_syntax::{Node, Value, skim};

use crate::syntax::Document;
use crate::values::Layer;

const WIDTH: usize = 120;
const INDENT: usize = 4;
/// Deeper values are indented no further, or a file's size could grow with the square of its depth.
const MOST_INDENT: usize = 80;

pub fn laid_out(document: &Document) -> String {
    let text = document.text();
    let root = Layer::root_of(document);
    let span = root.syntax.node().span();
    let mut writer = Writer { out: String::with_capacity(text.len()), column: 0 };
    // Comments and attributes.
    let preamble = text[..span.start].trim_start();
    if !preamble.is_empty() {
        writer.out += preamble.trim_end();
        writer.out += if preamble[preamble.trim_end().len()..].matches('\n').count() > 1 { "\n\n" } else { "\n" };
    }
    writer.value(root, 0, 0);
    writer.comments(&Gap::read(&text[span.end..]).comments, 0);
    writer.out + "\n"
}

pub fn has_brackets(node: Node<'_>) -> bool {
    matches!(node.value(), Value::Tuple | Value::Struct | Value::List | Value::Map)
}

struct Comment<'t> {
    text: &'t str,
    /// How many lines end between it and what comes before.
    breaks_before: usize,
}

/// What is between two items, or between an item and a bracket.
struct Gap<'t> {
    comments: Vec<Comment<'t>>,
    /// The same as a comment's, for what follows the gap.
    breaks: usize,
    /// How many of the comments come before the comma, and so belong to the item before.
    before_comma: usize,
}

impl<'t> Gap<'t> {
    fn read(mut text: &'t str) -> Self {
        let mut comments = Vec::new();
        let mut before_comma = 0;
        loop {
            let start = text.find('/').unwrap_or(text.len());
            let breaks = text[..start].matches('\n').count();
            if text[..start].contains(',') {
                before_comma = comments.len();
            }
            if start == text.len() {
                return Self { comments, breaks, before_comma };
            }
            let end = start + comment_length(&text[start..]);
            comments.push(Comment { text: text[start..end].trim_end(), breaks_before: breaks });
            text = &text[end..];
        }
    }
}

fn comment_length(text: &str) -> usize {
    if text.starts_with("//") {
        return text.find('\n').unwrap_or(text.len());
    }
    let mut depth = 0;
    let mut at = 0;
    while at < text.len() {
        match text.as_bytes()[at..] {
            [b'/', b'*', ..] => (depth, at) = (depth + 1, at + 2),
            [b'*', b'/', ..] if depth == 1 => return at + 2,
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    text.len()
}

/// An element, a field, or a map's entry.
#[derive(Clone, Copy)]
struct Item<'t> {
    /// What comes before it, back to the last item or the bracket.
    gap: &'t str,
    /// Its key and the colon, as they are written.
    label: &'t str,
    /// That key alone.
    key: &'t str,
    value: Layer<'t>,
}

impl Item<'_> {
    /// A comment about the colon has no other place to go, and keeps the label as it is.
    fn has_comment_in_label(self) -> bool {
        self.label[self.key.len()..].contains('/')
    }
}

/// A value in brackets.
#[derive(Clone, Copy)]
struct Container<'t> {
    value: Layer<'t>,
    text: &'t str,
    /// The position of its opening bracket.
    opener: usize,
}

impl<'t> Container<'t> {
    fn new(value: Layer<'t>) -> Option<Self> {
        let node = value.syntax.node();
        let text = value.syntax.document.text();
        has_brackets(node).then(|| Self { value, text, opener: skim::skip_blank(text, node.name_span().end) })
    }

    fn items(self) -> impl Iterator<Item = Item<'t>> {
        let is_map = self.is_map();
        let mut parts = self.value.items();
        let mut gap_start = self.opener + 1;
        std::iter::from_fn(move || {
            let first = parts.next()?;
            let value = if is_map { parts.next()? } else { first };
            let key = if is_map { first.syntax.node().span() } else { first.syntax.node().key_span() };
            let span = value.syntax.node().span();
            let gap = &self.text[std::mem::replace(&mut gap_start, span.end)..key.start];
            Some(Item { gap, label: &self.text[key.start..span.start], key: &self.text[key], value })
        })
    }

    fn is_map(self) -> bool {
        self.value.syntax.node().value() == Value::Map
    }

    fn last_gap(self) -> &'t str {
        let node = self.value.syntax.node();
        &self.text[node.items().last().map_or(self.opener + 1, |last| last.span().end)..node.span().end - 1]
    }

    /// Its name and its bracket.
    fn opening(self) -> String {
        let name = self.value.syntax.node().name_span();
        let between = &self.text[name.end..self.opener];
        [&self.text[name], if between.contains('/') { between } else { "" }, &self.text[self.opener..=self.opener]]
            .concat()
    }

    fn closer(self) -> &'t str {
        let end = self.value.syntax.node().span().end;
        &self.text[end - 1..end]
    }

    fn has_comments(self) -> bool {
        self.items().any(|item| item.gap.contains('/') || item.has_comment_in_label()) || self.last_gap().contains('/')
    }

    /// Spacing `(1,5, 2)` evenly would silence the warning that its comma may be a decimal one. And a comment within a line is
    /// where its writer wants it.
    fn is_kept_as_written(self) -> bool {
        self.value.has_uneven_commas() || (self.has_comments() && !self.value.syntax.source().contains('\n'))
    }

    /// Whether it is a list of numbers, names or text.
    fn has_only_scalars(self) -> bool {
        !self.is_map() && self.items().all(|item| item.key.is_empty() && !has_brackets(item.value.syntax.node()))
    }

    /// Whether its writer has put such a list on several lines, as the rows of a map or a matrix are.
    fn has_rows(self) -> bool {
        self.has_only_scalars() && self.items().skip(1).any(|item| item.gap.contains('\n'))
    }

    fn lists_objects(self) -> bool {
        let is_declarations = self.is_map()
            && self.value.syntax.document.root().name() == "Components"
            && self.value.syntax.node().index() == 1;
        self.value.syntax.has_items()
            && (is_declarations || matches!(self.value.key(), "objects" | "children" | "overrides"))
    }

    /// Whether its last item's brackets can stand for its own, as in `Path([` and `Subscene(objects: [`.
    fn hugs(self) -> bool {
        let is_round = self.closer() == ")";
        let count = self.items().count();
        let ends_with_container = |last: Item<'t>| {
            last.value.syntax.has_items()
                && (count == 1 || (last.key == "objects" && self.value.syntax.node().index() == 0))
        };
        is_round && !self.has_comments() && self.items().last().is_some_and(ends_with_container)
    }
}

/// Appends a value on one line, unless it must not be on one, or `line` would have more than `room` bytes.
fn flatten(value: Layer<'_>, room: usize, line: &mut String) -> Option<()> {
    let Some(container) = Container::new(value) else { return append(value.syntax.source(), room, line) };
    // Each value takes a byte at the least. This spares looking through a large one again at every depth.
    if value.syntax.node().descendants() > room {
        return None;
    }
    if container.is_kept_as_written() {
        return append(value.syntax.source(), room, line);
    }
    if container.has_comments() || container.lists_objects() || container.has_rows() {
        return None;
    }
    append(&container.opening(), room, line)?;
    let padding = if container.is_map() && value.syntax.has_items() { " " } else { "" };
    for (position, item) in container.items().enumerate() {
        append(if position == 0 { padding } else { ", " }, room, line)?;
        flatten_item(item, room, line)?;
    }
    append(&[padding, container.closer()].concat(), room, line)
}

fn flatten_item(item: Item<'_>, room: usize, line: &mut String) -> Option<()> {
    if !item.key.is_empty() {
        append(item.key, room, line)?;
        append(": ", room, line)?;
    }
    flatten(item.value, room, line)
}

fn append(text: &str, room: usize, line: &mut String) -> Option<()> {
    (line.len() + text.len() <= room && !text.contains('\n')).then(|| line.push_str(text))
}

/// What `write` makes, if it takes at most `columns`.
fn within(columns: usize, write: impl FnOnce(usize, &mut String) -> Option<()>) -> Option<String> {
    let mut line = String::new();
    write(columns * char::MAX.len_utf8(), &mut line)?;
    (line.chars().count() <= columns).then_some(line)
}

struct Writer {
    out: String,
    column: usize,
}

impl Writer {
    fn push(&mut self, text: &str) {
        self.out += text;
        self.column = match text.rsplit_once('\n') {
            Some((_, last_line)) => last_line.chars().count(),
            None => self.column + text.chars().count(),
        };
    }

    /// Starts a line. Of any blank lines that were before it, one is kept.
    fn new_line(&mut self, breaks: usize, indent: usize) {
        self.out += if breaks > 1 { "\n\n" } else { "\n" };
        self.column = indent.min(MOST_INDENT);
        self.out.extend(std::iter::repeat_n(' ', self.column));
    }

    fn comments(&mut self, comments: &[Comment<'_>], indent: usize) {
        for comment in comments {
            match comment.breaks_before {
                0 => self.push(" "),
                breaks => self.new_line(breaks, indent),
            }
            self.push(comment.text);
        }
    }

    /// `trailer` is how many columns must be left for what follows it on its line.
    fn value(&mut self, value: Layer<'_>, indent: usize, trailer: usize) {
        let columns = WIDTH.saturating_sub(self.column + trailer);
        if let Some(line) = within(columns, |room, line| flatten(value, room, line)) {
            return self.push(&line);
        }
        let container = Container::new(value).filter(|container| !container.is_kept_as_written());
        let Some(container) = container else { return self.push(value.syntax.source()) };
        self.push(&container.opening());
        if !(container.hugs() && self.hugged_items(container, indent, trailer)) {
            self.items_on_lines(container, indent);
        }
        self.push(container.closer());
    }

    /// Returns whether the items before the last fit on the line.
    fn hugged_items(&mut self, container: Container<'_>, indent: usize, trailer: usize) -> bool {
        let items: Vec<_> = container.items().collect();
        let Some((last, earlier)) = items.split_last() else { return false };
        let start = within(WIDTH.saturating_sub(self.column), |room, line| {
            earlier.iter().try_for_each(|item| flatten_item(*item, room, line).and_then(|()| append(", ", room, line)))
        });
        let Some(start) = start else { return false };
        self.push(&start);
        self.item(*last, indent, trailer + 1);
        true
    }

    fn item(&mut self, item: Item<'_>, indent: usize, trailer: usize) {
        if item.has_comment_in_label() {
            self.push(item.label);
        } else if !item.key.is_empty() {
            self.push(item.key);
            self.push(": ");
        }
        self.value(item.value, indent, trailer);
    }

    fn items_on_lines(&mut self, container: Container<'_>, indent: usize) {
        let inner = indent + INDENT;
        let has_rows = container.has_rows();
        let is_filled = !has_rows && container.has_only_scalars() && !container.value.items().any(Layer::is_string);
        for (position, item) in container.items().enumerate() {
            let mut gap = Gap::read(item.gap);
            // Comments that end on an item's line go before it there.
            let own_line = gap.comments.iter().rposition(|comment| comment.breaks_before > 0).unwrap_or(0);
            let leading =
                if gap.breaks == 0 { gap.comments.split_off(own_line.max(gap.before_comma)) } else { Vec::new() };
            let mut breaks = leading.first().map_or(gap.breaks, |first| first.breaks_before);
            if position == 0 {
                let first = gap.comments.first_mut().map_or(&mut breaks, |first| &mut first.breaks_before);
                *first = (*first).min(1);
            }
            self.comments(&gap.comments, inner);

            let fits = self.column + item.value.syntax.source().len() + ", ".len() <= WIDTH;
            if position > 0 && breaks == 0 && gap.comments.is_empty() && (has_rows || (is_filled && fits)) {
                self.push(" ");
            } else {
                self.new_line(breaks, inner);
            }
            for comment in leading {
                self.push(comment.text);
                self.push(" ");
            }
            self.item(item, inner, ",".len());
            self.push(",");
        }
        let last = Gap::read(container.last_gap());
        self.comments(&last.comments, inner);
        if container.value.syntax.has_items() || !last.comments.is_empty() {
            self.new_line(1, indent);
        }
    }
}
