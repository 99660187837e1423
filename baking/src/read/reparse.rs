//! Parsing a scene again after an edit: top-level objects whose text is unchanged keep their nodes.
//!
//! Anything unusual, errors included, gives up and leaves the file to the ordinary parser.

use foldhash::HashMap;

use super::cursor::{quoted_end, skip_blank};
use super::parse::{Tree, parse_within};
use super::syntax::{Node, Payload};
use super::{Document, Origin, Shape, SourcePath, Syntax};
use crate::Diagnostic;

/// For each top-level object, the position of an old one with the same text.
pub type Reused = Vec<Option<usize>>;

impl Document {
    /// Reads a scene, given the document that it last was. That keeps its text, but not its place in memory.
    pub fn reread(
        path: &SourcePath,
        bytes: Vec<u8>,
        old: Option<&mut Self>,
    ) -> Result<(Self, Reused), Box<Diagnostic>> {
        let text = Self::decode(path, bytes)?;
        let Some((tree, reused)) = old.filter(|old| !old.is_repaired).and_then(|old| {
            let room = std::mem::take(&mut old.spare_nodes);
            splice(old, &text, room)
        }) else {
            return Ok((Self::parse(path, text, Origin::Designer)?, Reused::new()));
        };
        let mut document = Self::unparsed(path, text, Origin::Designer);
        document.tree = tree;
        Ok((document, reused))
    }

    /// Keeps an outdated document's memory for the next edit, as fresh pages cost more than filling them.
    pub fn inherit(&mut self, old: Self) {
        self.spare_nodes = old.tree.nodes;
    }

    pub fn text_len(&self) -> usize {
        self.text.len()
    }
}

/// The end of the bracket that opens at `at`.
fn bracket_end(text: &str, mut at: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        at = skip_blank(text, at);
        match text.as_bytes().get(at)? {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth == 1 => return Some(at + 1),
            b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
            _ => {}
        }
        at = quoted_end(text, at).unwrap_or(at + 1);
    }
}

/// Appends nodes whose text has moved by `shift`, which may wrap.
fn append(tree: &mut Tree, nodes: &[Node], strings: &[String], shift: u32) {
    tree.nodes.extend(nodes.iter().map(|node| {
        let mut payload = node.payload;
        if let Payload::Escaped(index) = &mut payload {
            tree.strings.push(strings[*index as usize].clone());
            *index = tree.strings.len() as u32 - 1;
        }
        let [start, end, key_start] = [node.start, node.end, node.key_start].map(|at| at.wrapping_add(shift));
        Node { start, end, key_start, payload, ..*node }
    }));
}

fn splice(old: &Document, text: &str, mut nodes: Vec<Node>) -> Option<(Tree, Reused)> {
    let list = old.root().items().find(|field| field.key() == "objects").filter(|list| list.shape() == Shape::List)?;
    let (inside, closer) = (list.node().start as usize + 1, list.node().end as usize - 1);
    let (head, tail) = (&old.text[..inside], &old.text[closer..]);
    if !text.starts_with(head) {
        return None;
    }
    let span = |syntax: Syntax<'_>| syntax.index as usize..(syntax.index + 1 + syntax.node().descendants()) as usize;
    let (objects, mut by_text): (Vec<_>, _) = (list.items().collect(), None);
    nodes.clear();
    nodes.reserve(old.tree.nodes.len() + 1024);
    let (mut tree, mut reused) = (Tree { nodes, strings: Vec::new() }, Reused::new());
    append(&mut tree, &old.tree.nodes[..=list.index as usize], &old.tree.strings, 0);

    let (mut at, mut expected, mut searches) = (skip_blank(text, inside), 0, 0);
    while *text.as_bytes().get(at)? != b']' {
        // An object's text is balanced, so one that the new text starts with is the whole of the next object.
        let is_next = |position: &usize| {
            objects
                .get(*position)
                .map(|object| object.source())
                .is_some_and(|source| source.ends_with(')') && text[at..].starts_with(source))
        };
        let near = (expected..expected + 2).find(is_next);
        let end = near.map_or_else(|| bracket_end(text, at), |position| Some(at + objects[position].source().len()))?;
        let same = near.or_else(|| {
            let source = text.get(at..end)?;
            searches += 1;
            // For the usual edit of an object or two, comparing lengths is far quicker than hashing every object.
            if searches <= 8 {
                return objects.iter().position(|object| {
                    (object.node().end - object.node().start) as usize == source.len() && object.source() == source
                });
            }
            let index = || objects.iter().map(|object| object.source()).zip(0..).collect::<HashMap<_, _>>();
            by_text.get_or_insert_with(index).get(source).copied()
        });
        if let Some(position) = same {
            let object = objects[position];
            append(
                &mut tree,
                &old.tree.nodes[span(object)],
                &old.tree.strings,
                (at as u32).wrapping_sub(object.node().start),
            );
            expected = position + 1;
        } else {
            // An attribute is only allowed at the top of a file, which a fragment would seem to be.
            let parsed = parse_within(text.get(at..end).filter(|source| !source.starts_with('#'))?, 2).ok()?;
            append(&mut tree, &parsed.nodes, &parsed.strings, at as u32);
        }
        reused.push(same);
        at = skip_blank(text, end);
        match text.as_bytes().get(at)? {
            b',' => at = skip_blank(text, at + 1),
            b']' => {}
            _ => return None,
        }
    }
    if text[at..] != *tail {
        return None;
    }
    let (shift, within) = ((at as u32).wrapping_sub(closer as u32), tree.nodes.len() as u32 - list.index - 1);
    append(&mut tree, &old.tree.nodes[span(list).end..], &old.tree.strings, shift);
    for (index, payload) in
        [(list.index as usize, Payload::List(within)), (0, Payload::Struct(tree.nodes.len() as u32 - 1))]
    {
        tree.nodes[index] = Node { end: tree.nodes[index].end.wrapping_add(shift), payload, ..tree.nodes[index] };
    }
    Some((tree, reused))
}
