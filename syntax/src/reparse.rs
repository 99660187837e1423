//! Changing a tree's text, and parsing only the items that the change touches.
//!
//! Each container around the change has a [`Window`] on it: the fewest whole items that cover it. If the innermost window's new
//! text is valid, and ends as the old did, its records replace the old ones. If not, as when `), (` is typed into an item, the next
//! window out is tried, and at last the whole text.

use std::ops::Range;

use crate::parse::{Reading, Run};
use crate::record::Kind;
use crate::skim::{byte_at, skip_blank};
use crate::{Edit, EditError, Node, Tree};

/// Consecutive items of one container, in the tree before the change.
struct Window {
    container: usize,
    /// From the opening bracket's end or an item's start, to a comma's end or the closing bracket's start.
    text: Range<usize>,
    is_to_closer: bool,
    records: Range<usize>,
    reading: Reading,
}

impl Window {
    /// `None` unless the change is between the node's brackets. With the window comes the last item that starts before the change.
    fn on<'t>(node: Node<'t>, change: &Range<usize>) -> Option<(Self, Option<Node<'t>>)> {
        let inside = node.inside().filter(|inside| inside.start <= change.start && change.end <= inside.end)?;
        let (first_reading, later_reading) = match node.record.kind {
            Kind::Map => (Reading::MapKey, Reading::MapKey),
            Kind::List => (Reading::Values, Reading::Values),
            Kind::Struct => (Reading::Undecided, Reading::Fields),
            _ => (Reading::Undecided, Reading::Values),
        };
        let records = node.index + 1..node.index + 1 + node.descendants();
        let mut window =
            Self { container: node.index, text: inside, is_to_closer: true, records, reading: first_reading };
        let nodes_in_item = if node.record.kind == Kind::Map { 2 } else { 1 };
        let mut inner = None;
        for (position, item) in node.items().enumerate() {
            let start = item.key_span().start;
            if start <= change.start {
                inner = Some(item);
                if position > 0 && position % nodes_in_item == 0 {
                    window.text.start = start;
                    window.records.start = item.index;
                    window.reading = later_reading;
                }
            }
            if item.span().end >= change.end {
                let separator = skip_blank(&node.tree.text, item.span().end);
                if byte_at(&node.tree.text, separator) == b',' {
                    window.text.end = separator + 1;
                    window.records.end = item.index + 1 + item.descendants();
                    window.is_to_closer = false;
                    break;
                }
            }
        }
        Some((window, inner))
    }
}

impl Tree {
    /// Makes an edit, and gives the part of the new text that had to be parsed.
    ///
    /// The tree is then the same as one parsed from its new text. Only the items around the edit are parsed, at whatever depth,
    /// though the positions of all later nodes are adjusted. If the text has an error before or after, other than a bad escape,
    /// all of it is parsed.
    ///
    /// ```
    /// use subscene_syntax::{Edit, Tree};
    ///
    /// let mut tree = Tree::parse("[(x: 1, y: 2), (x: 3, y: 4)]");
    /// let parsed = tree.apply(&Edit::new(5..6, "10"))?;
    /// assert_eq!(&tree.text()[parsed], "x: 10,");
    /// # Ok::<(), subscene_syntax::EditError>(())
    /// ```
    pub fn apply(&mut self, edit: &Edit) -> Result<Range<usize>, EditError> {
        self.text.get(edit.range.clone()).ok_or(EditError::BadRange)?;
        let windows = self.windows_on(&edit.range);
        self.text.replace_range(edit.range.clone(), &edit.text);
        Ok(self.parse_again(&windows, edit.text.len() as isize - edit.range.len() as isize))
    }

    /// As [`apply`](Self::apply), for a whole new text. All from its first difference to its last counts as changed.
    pub fn update(&mut self, text: impl Into<String>) -> Range<usize> {
        let text = text.into();
        if text == self.text {
            return 0..0;
        }
        let windows = self.windows_on(&changed_range(self.text.as_bytes(), text.as_bytes()));
        let growth = text.len() as isize - self.text.len() as isize;
        self.text = text;
        self.parse_again(&windows, growth)
    }

    /// The outermost is first.
    fn windows_on(&self, change: &Range<usize>) -> Vec<Window> {
        let mut windows = Vec::new();
        let mut next = self.is_sound().then(|| self.root());
        while let Some((window, inner)) = next.and_then(|node| Window::on(node, change)) {
            windows.push(window);
            next = inner;
        }
        windows
    }

    /// The text is the new one, and is longer by `growth`. All else is still the old.
    fn parse_again(&mut self, windows: &[Window], growth: isize) -> Range<usize> {
        // The attempts together may cost as much as parsing it all, and no more.
        let mut budget = if u32::try_from(self.text.len()).is_ok() { self.text.len() } else { 0 };
        for (level, window) in windows.iter().enumerate().rev() {
            let span = window.text.start..window.text.end.wrapping_add_signed(growth);
            let Some(left) = budget.checked_sub(span.len() + 1) else { break };
            budget = left;
            if let Some(run) = self.parse_window(window, span.end, level + 1) {
                self.splice(&windows[..=level], run, growth);
                return span;
            }
        }
        *self = Self::parse_with(std::mem::take(&mut self.text), self.options);
        0..self.text.len()
    }

    /// The new items of a window that is within `depth` brackets, if they can stand in for the old.
    fn parse_window(&self, window: &Window, end: usize, depth: usize) -> Option<Run> {
        let (reach, pause) = if window.is_to_closer { (end + 1, usize::MAX) } else { (end, end) };
        let depth_left = self.options.depth_limit - depth;
        let run = Run::parse(&self.text[..reach], window.text.start, window.reading, pause, depth_left).ok()?;
        let ends_alike = run.end == end && run.is_at_closer == window.is_to_closer && run.is_balanced();
        // The first item in round brackets decides whether the later ones must be fields.
        let decides_later_items = window.reading == Reading::Undecided && !window.is_to_closer;
        let had_fields = self.records[window.container].kind == Kind::Struct;
        (ends_alike && (!decides_later_items || run.found_fields() == had_fields)).then_some(run)
    }

    /// Puts a run in the place of the last of these windows.
    fn splice(&mut self, windows: &[Window], mut run: Run, growth: isize) {
        let window = &windows[windows.len() - 1];
        let old_literals = self.literals_of(&window.records, !run.literals.is_empty());
        let more_literals = run.literals.len() as i32 - old_literals.len() as i32;
        let more_records = run.records(0).len() as i32 - window.records.len() as i32;
        // Positions are 32 bits, and wrap to the right result.
        let shift = growth as i32;

        if shift != 0 || more_literals != 0 {
            for record in &mut self.records[window.records.end..] {
                record.item_start = record.item_start.wrapping_add_signed(shift);
                record.start = record.start.wrapping_add_signed(shift);
                record.end = record.end.wrapping_add_signed(shift);
                if record.kind == Kind::Literal {
                    record.data = record.data.wrapping_add_signed(more_literals);
                }
            }
        }
        for around in windows {
            let container = &mut self.records[around.container];
            container.end = container.end.wrapping_add_signed(shift);
            container.data = container.data.wrapping_add_signed(more_records);
        }
        if window.reading == Reading::Undecided {
            self.records[window.container].kind = if run.found_fields() { Kind::Struct } else { Kind::Tuple };
        }
        self.records.splice(window.records.clone(), run.records(old_literals.start));
        self.literals.splice(old_literals, run.literals.drain(..));

        let [first, end] =
            [window.text.start, window.text.end].map(|at| self.errors.partition_point(|error| error.span.start < at));
        for error in &mut self.errors[end..] {
            error.span = error.span.start.wrapping_add_signed(growth)..error.span.end.wrapping_add_signed(growth);
        }
        self.errors.splice(first..end, run.bad_escapes);
    }

    /// The literals of these records. If there are none, finding where they would be takes a search, so that is done on request.
    fn literals_of(&self, records: &Range<usize>, needs_position: bool) -> Range<usize> {
        let count = self.records[records.clone()].iter().filter(|record| record.kind == Kind::Literal).count();
        if count == 0 && !needs_position {
            return 0..0;
        }
        let last = self.records[..records.end].iter().rfind(|record| record.kind == Kind::Literal);
        let end = last.map_or(0, |record| record.data as usize + 1);
        end - count..end
    }
}

/// The part of `old` that is left when what it starts and ends with in common with `new` is taken away.
fn changed_range(old: &[u8], new: &[u8]) -> Range<usize> {
    // Whole blocks are compared first, as that is many times faster than single bytes.
    const BLOCK_SIZES: [usize; 2] = [1024, 1];
    let mut prefix = 0;
    for size in BLOCK_SIZES {
        let pairs = old[prefix..].chunks_exact(size).zip(new[prefix..].chunks_exact(size));
        prefix += size * pairs.take_while(|(old, new)| old == new).count();
    }
    let mut suffix = 0;
    for size in BLOCK_SIZES {
        let [old, new] = [old, new].map(|text| text[prefix..text.len() - suffix].rchunks_exact(size));
        suffix += size * old.zip(new).take_while(|(old, new)| old == new).count();
    }
    prefix..old.len() - suffix
}
