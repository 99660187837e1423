//! Edits that say what should change, and leave all else as it was written.

mod insert;
mod layout;
mod remove;

use std::fmt;
use std::ops::Range;

use self::insert::Newcomer;
use self::layout::{Container, Item, Margin};
use crate::record::Kind;
use crate::{Node, Tree, skim};

/// A change to a text, for [`Tree::apply`]. It holds only for the text that it was made for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edit {
    /// The bytes to take out.
    pub range: Range<usize>,
    /// What to put in their place.
    pub text: String,
}

impl Edit {
    /// Any change, such as a keystroke.
    pub fn new(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    /// One edit that does the work of two that do not overlap.
    fn joined(self, other: Self, text: &str) -> Self {
        let (first, second) = if self.range.end <= other.range.start { (self, other) } else { (other, self) };
        let between = &text[first.range.end..second.range.start];
        Self::new(first.range.start..second.range.end, first.text + between + &second.text)
    }
}

/// Why an edit cannot be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EditError {
    /// The tree has errors other than bad escapes, so where its items start and end is a guess.
    HasErrors,
    /// The node cannot hold such an item: a number holds none, and a list no fields.
    WrongKind,
    /// The node has no such position.
    BadPosition,
    /// The new text is not one valid value, item or field name.
    BadText,
    /// The struct has a field of that name already.
    RepeatedField,
    /// The target of a move is within the item, or is in another tree.
    BadTarget,
    /// The range is not within the text, or cuts a character in two.
    BadRange,
}

impl fmt::Display for EditError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::HasErrors => "the text has syntax errors",
            Self::WrongKind => "this value cannot hold such an item",
            Self::BadPosition => "there is no item at that position",
            Self::BadText => "the new text is not valid there",
            Self::RepeatedField => "there is a field of that name already",
            Self::BadTarget => "an item cannot move into itself, or into another tree",
            Self::BadRange => "the range is outside the text, or cuts a character in two",
        })
    }
}

impl std::error::Error for EditError {}

/// # Edits
///
/// Each of these gives an [`Edit`], and changes nothing until that is [applied](Tree::apply).
///
/// An *item* is an element, a field with its name, or a map's key with its value. Its comments move with it, and are removed with
/// it: those on the lines directly above it, and those beside it, unless it shares the line with another item.
///
/// Write new text as if it started at the left margin. It gets the indentation and the line endings of its new place, except within
/// strings, and follows its neighbours in having a line of its own and a trailing comma.
impl<'t> Node<'t> {
    /// Replaces this value, and keeps its key and its comments. There can be no comment around the new one.
    pub fn replace(self, value: &str) -> Result<Edit, EditError> {
        self.check_tree()?;
        let value = parse_value(value)?;
        let margin = Margin::at(&self.tree.text, self.span().start);
        Ok(Edit::new(self.span(), margin.fit(&value, value.root().span(), "")))
    }

    /// Replaces the value of a field, or adds the field after the others. A bare name, such as `Health`, gains brackets.
    ///
    /// ```
    /// use subscene_syntax::Tree;
    ///
    /// let mut tree = Tree::parse("Lamp(\n    on: true // At dusk.\n)");
    /// tree.apply(&tree.root().set_field("on", "false")?)?;
    /// tree.apply(&tree.root().set_field("range", "8")?)?;
    /// assert_eq!(tree.text(), "Lamp(\n    on: false, // At dusk.\n    range: 8\n)");
    /// # Ok::<(), subscene_syntax::EditError>(())
    /// ```
    pub fn set_field(self, key: &str, value: &str) -> Result<Edit, EditError> {
        self.check_tree()?;
        if let Some(field) = self.field(key) {
            return field.replace(value);
        }
        let is_bare = matches!(self.record.kind, Kind::Name | Kind::Tuple) && self.descendants() == 0;
        if !is_bare && self.record.kind != Kind::Struct {
            return Err(EditError::WrongKind);
        }
        let field = format!("{}: {}", spell_key(key)?, parse_value(value)?.text);
        if self.record.kind == Kind::Name {
            return self.replace(&format!("{}({field})", self.source()));
        }
        self.insert(self.items().count(), &field)
    }

    /// Adds an item before the one at `position`, or after the last if that is their count. It may have comments.
    ///
    /// ```
    /// use subscene_syntax::Tree;
    ///
    /// let mut tree = Tree::parse(r#"{"a": 1, "c": 3}"#);
    /// tree.apply(&tree.root().insert(1, r#""b": 2"#)?)?;
    /// assert_eq!(tree.text(), r#"{"a": 1, "b": 2, "c": 3}"#);
    /// # Ok::<(), subscene_syntax::EditError>(())
    /// ```
    pub fn insert(self, position: usize, item: &str) -> Result<Edit, EditError> {
        let target = self.container()?;
        let opener = &self.tree.text[target.inside.start - 1..target.inside.start];
        let closer = &self.tree.text[target.inside.end..=target.inside.end];
        let wrapped = Tree::parse(format!("{opener}\n{item}\n{closer}"));
        let source = wrapped.root().container().map_err(|_| EditError::BadText)?;
        if !wrapped.errors.is_empty() || source.len() != 1 {
            return Err(EditError::BadText);
        }
        target.check_welcome(&source, 0)?;
        // Even a comment that stands apart is meant to come along.
        let start = wrapped.text.len() - wrapped.text[1..].trim_start().len();
        let item = Item { start, end: source.inside.end, ..source.item(0)? };
        target.insert(position, &Newcomer::new(&wrapped, &item))
    }

    /// Removes the item at `position`.
    pub fn remove(self, position: usize) -> Result<Edit, EditError> {
        self.container()?.remove(position)
    }

    /// Moves the item at `from` into `target`, which may be this node. It goes before the item that is now at `to`, or after the
    /// last if that is their count.
    ///
    /// ```
    /// use subscene_syntax::Tree;
    ///
    /// let mut tree = Tree::parse("[\n    // The way in.\n    Gate,\n    Wall,\n]");
    /// let list = tree.root();
    /// tree.apply(&list.move_item(0, list, 2)?)?;
    /// assert_eq!(tree.text(), "[\n    Wall,\n    // The way in.\n    Gate,\n]");
    /// # Ok::<(), subscene_syntax::EditError>(())
    /// ```
    pub fn move_item(self, from: usize, target: Node<'t>, to: usize) -> Result<Edit, EditError> {
        let source = self.container()?;
        let item = source.item(from)?;
        if !std::ptr::eq(self.tree, target.tree) || item.span.contains(&target.span().start) {
            return Err(EditError::BadTarget);
        }
        let destination = target.container()?;
        if target.index != self.index {
            destination.check_welcome(&source, from)?;
        } else if to == from || to == from + 1 {
            return Ok(Edit::new(item.start..item.start, ""));
        }
        // Each edit keeps to the gaps beside its position, and these two positions share none.
        let insertion = destination.insert(to, &Newcomer::new(self.tree, &item))?;
        Ok(source.remove(from)?.joined(insertion, &self.tree.text))
    }

    fn check_tree(self) -> Result<(), EditError> {
        if self.tree.is_sound() { Ok(()) } else { Err(EditError::HasErrors) }
    }

    fn container(self) -> Result<Container<'t>, EditError> {
        self.check_tree()?;
        Container::new(self).ok_or(EditError::WrongKind)
    }
}

fn parse_value(value: &str) -> Result<Tree, EditError> {
    let tree = Tree::parse(value.trim());
    let is_all_value = tree.root().span() == (0..tree.text.len());
    if tree.errors.is_empty() && is_all_value { Ok(tree) } else { Err(EditError::BadText) }
}

/// A field's name as it must be written, which for one such as `max-speed` is with `r#`.
fn spell_key(key: &str) -> Result<String, EditError> {
    // `Node::field` goes by the name without its prefix, and would not have found this one.
    if key.is_empty() || key.starts_with("r#") {
        return Err(EditError::BadText);
    }
    let mut spellings = [key.to_owned(), format!("r#{key}")].into_iter();
    spellings.find(|spelling| skim::word_end(spelling, 0) == spelling.len()).ok_or(EditError::BadText)
}
