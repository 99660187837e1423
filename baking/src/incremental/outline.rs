//! Cutting a scene's text into units, without parsing it.
//!
//! An object is a *leaf*, with all that is below it, unless it is large and its children can be baked apart. Then it is a
//! *branch*, and each child is a unit in turn. Only commas, comments and white space lie between units, so whatever else is
//! wrong with the text is found when some unit is parsed.

use std::ops::Range;

use foldhash::HashSet;

use crate::syntax::skim::{skip_blank, value_end, word_end};

/// The parent of a top-level unit.
pub const TOP: u32 = u32::MAX;

/// A smaller object is baked again in less time than a save takes.
const LEAST_BRANCH_BYTES: usize = 16 << 10;
/// These bound what is repeated in each job: the text of the scene and of the ancestors, apart from their lists of objects.
const MOST_OWN_BYTES: usize = 8 << 10;
const MOST_DEPTH: usize = 12;

/// With only these, an object's children are just those that are written, and it does not list them in a group.
const BRANCH_FIELDS: [&str; 10] =
    ["name", "position", "rotation", "scale", "components", "static", "usage", "active", "section", "disabled"];

#[derive(Clone)]
pub struct Unit {
    pub text: Range<u32>,
    pub parent: u32,
    /// For a branch, what is between the brackets of its `children`.
    pub children: Option<Range<u32>>,
}

pub struct Outline {
    /// Each is followed by its descendants.
    pub units: Vec<Unit>,
    /// The scene, as a branch whose children are its `objects`.
    pub scene: Unit,
    /// The name that the scene starts with, and the value of its `grid`.
    start: Range<u32>,
    pub grid: Option<Range<u32>>,
}

impl Outline {
    /// What a warning about padding points at.
    pub fn padding_spot(&self) -> &Range<u32> {
        self.grid.as_ref().unwrap_or(&self.start)
    }
}

impl Unit {
    /// The text before its children and after them. A leaf's is all in the first.
    #[inline]
    pub fn own_ranges(&self) -> [Range<usize>; 2] {
        let Range { start, end } = self.text;
        let children = self.children.clone().unwrap_or(end..end);
        [start as usize..children.start as usize, children.end as usize..end as usize]
    }

    #[inline]
    pub fn own_text<'t>(&self, text: &'t str) -> [&'t str; 2] {
        self.own_ranges().map(|range| &text[range])
    }

    pub fn is_branch(&self) -> bool {
        self.children.is_some()
    }
}

/// What keeps an object from being a branch, besides its fields.
pub struct Rules<'a> {
    /// The names of the components that have generators.
    pub generators: Vec<&'a str>,
    /// How each object starts whose children some baker has listed.
    pub listed: &'a HashSet<String>,
}

/// What a walk through an object's fields has found.
struct Fields {
    unit: Unit,
    are_all_plain: bool,
    grid: Option<Range<u32>>,
}

/// Leaves of an earlier outline that follow each other in one list, and whose text is still the same.
pub struct KnownLeaves<'a> {
    pub units: &'a [Unit],
    /// The position of the first in that outline.
    pub position: u32,
}

struct Walk<'a, K> {
    text: &'a str,
    rules: &'a Rules<'a>,
    known: K,
    units: Vec<Unit>,
    /// For each unit, its position in the earlier outline, if it was known.
    origins: Vec<Option<u32>>,
}

fn narrow(range: Range<usize>) -> Range<u32> {
    range.start as u32..range.end as u32
}

/// `None` if the text cannot be cut.
pub fn outline(text: &str, rules: &Rules<'_>) -> Option<Outline> {
    Some(outline_knowing(text, rules, 0, |_| None)?.0)
}

/// `known` may give the leaves that start at an offset; offsets only rise. Also returns which earlier leaf each unit is.
pub fn outline_knowing<'a>(
    text: &'a str,
    rules: &'a Rules<'a>,
    expected_units: usize,
    known: impl FnMut(usize) -> Option<KnownLeaves<'a>>,
) -> Option<(Outline, Vec<Option<u32>>)> {
    let units = Vec::with_capacity(expected_units);
    let mut walk = Walk { text, rules, known, units, origins: Vec::with_capacity(expected_units) };
    let mut start = skip_blank(text, 0);
    while text[start..].starts_with("#![") {
        start = skip_blank(text, value_end(text, start + 2)?);
    }
    let Fields { unit, grid, .. } = walk.fields(start, "objects", TOP, 0)?;
    // No job has what is around the scene, so that a comment there can change at no cost.
    let around = [&text[..start], "()", &text[unit.text.end as usize..]].concat();
    if !subscene_syntax::Tree::parse(around).errors().is_empty() {
        return None;
    }
    let own_bytes: usize = unit.own_ranges().iter().map(Range::len).sum();
    let start = narrow(start..word_end(text, start).max(start + 1));
    let is_cut = unit.is_branch() && own_bytes <= 8 * MOST_OWN_BYTES;
    is_cut.then_some((Outline { units: walk.units, scene: unit, start, grid }, walk.origins))
}

impl<'a, K: FnMut(usize) -> Option<KnownLeaves<'a>>> Walk<'a, K> {
    #[inline]
    fn is_at(&self, at: usize, byte: u8) -> bool {
        self.text.as_bytes().get(at) == Some(&byte)
    }

    /// From the end of an item, goes to the start of the next or to the closing bracket.
    #[inline]
    fn after_item(&self, end: usize, closer: u8) -> Option<usize> {
        let at = skip_blank(self.text, end);
        if self.is_at(at, b',') { Some(skip_blank(self.text, at + 1)) } else { self.is_at(at, closer).then_some(at) }
    }

    /// Walks through the struct at `start`, and adds the objects in its field `list` as children of `owner`.
    fn fields(&mut self, start: usize, list: &str, owner: u32, depth: usize) -> Option<Fields> {
        let text = self.text;
        let open = skip_blank(text, word_end(text, start));
        let mut at = self.is_at(open, b'(').then(|| skip_blank(text, open + 1))?;
        let mut children = None;
        let mut grid = None;
        let mut are_all_plain = true;
        while !self.is_at(at, b')') {
            let key_start = if text[at..].starts_with("r#") { at + 2 } else { at };
            let key = &text[key_start..word_end(text, key_start)];
            let colon = skip_blank(text, key_start + key.len());
            let value = self.is_at(colon, b':').then(|| skip_blank(text, colon + 1))?;
            let end = if key == list && children.is_none() && self.is_at(value, b'[') {
                let close = self.list(value + 1, owner, depth)?;
                children = Some(narrow(value + 1..close));
                close + 1
            } else {
                are_all_plain &= BRANCH_FIELDS.contains(&key);
                value_end(text, value)?
            };
            if key == "grid" {
                grid = Some(narrow(value..end));
            }
            at = self.after_item(end, b')')?;
        }
        Some(Fields { unit: Unit { text: narrow(start..at + 1), parent: TOP, children }, are_all_plain, grid })
    }

    /// Adds the objects of a list, from just after its `[`. Returns where its `]` is.
    fn list(&mut self, start: usize, parent: u32, depth: usize) -> Option<usize> {
        let mut at = skip_blank(self.text, start);
        while !self.is_at(at, b']') {
            let end = match (self.known)(at) {
                Some(leaves) => self.copy(leaves, at, parent)?,
                None => self.object(at, parent, depth)?,
            };
            at = self.after_item(end, b']')?;
        }
        Some(at)
    }

    /// Adds known leaves, which now start at `start`, and returns where the last ends.
    fn copy(&mut self, leaves: KnownLeaves<'_>, start: usize, parent: u32) -> Option<usize> {
        let shift = (start as u32).wrapping_sub(leaves.units.first()?.text.start);
        self.units.extend(leaves.units.iter().map(|leaf| {
            let text = leaf.text.start.wrapping_add(shift)..leaf.text.end.wrapping_add(shift);
            Unit { text, parent, children: None }
        }));
        self.origins.extend((leaves.position..leaves.position + leaves.units.len() as u32).map(Some));
        Some(self.units.last()?.text.end as usize)
    }

    fn add(&mut self, unit: Unit) {
        self.units.push(unit);
        self.origins.push(None);
    }

    /// Adds the object at `start`, and returns where it ends.
    #[inline]
    fn object(&mut self, start: usize, parent: u32, depth: usize) -> Option<usize> {
        let text = self.text;
        let reach = if depth < MOST_DEPTH { text.floor_char_boundary(start + LEAST_BRANCH_BYTES) } else { text.len() };
        let Some(end) = value_end(&text[..reach], start) else {
            return (depth < MOST_DEPTH).then(|| self.large_object(start, parent, depth))?;
        };
        self.add(Unit { text: narrow(start..end), parent, children: None });
        Some(end)
    }

    fn large_object(&mut self, start: usize, parent: u32, depth: usize) -> Option<usize> {
        let position = self.units.len();
        self.add(Unit { text: 0..0, parent, children: None });
        let Fields { mut unit, are_all_plain, .. } = self.fields(start, "children", position as u32, depth + 1)?;
        let [head, tail] = unit.own_text(self.text);
        let is_branch = are_all_plain
            && head.len() + tail.len() <= MOST_OWN_BYTES
            && !self.rules.listed.contains(head)
            && !self.rules.generators.iter().any(|name| head.contains(name) || tail.contains(name));
        if !is_branch {
            self.units.truncate(position + 1);
            self.origins.truncate(position + 1);
            unit.children = None;
        }
        let end = unit.text.end as usize;
        self.units[position] = Unit { parent, ..unit };
        Some(end)
    }
}
