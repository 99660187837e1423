//! Parsing a scene again after an edit: top-level objects whose text is unchanged keep their nodes.
//!
//! Anything unusual, errors included, gives up and leaves the file to the ordinary parser.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;

use super::cursor::{quoted_end, skip_blank};
use super::document::{Node, Payload};
use super::parse::{Tree, parse_within};
use super::{Document, Origin, Shape, Syntax};
use crate::diagnostic::Diagnostic;
use crate::path::SourcePath;

/// For each top-level object, the position of an old one with the same text.
pub type Reused = Vec<Option<usize>>;

impl Document {
    /// Reads a scene, given the document that it last was. Unless this fails, that may have lost its nodes.
    pub fn reread(
        path: &SourcePath,
        bytes: Vec<u8>,
        old: Option<&mut Self>,
    ) -> Result<(Self, Reused), Box<Diagnostic>> {
        let text = Self::decode(path, bytes)?;
        let Some((edit, old)) =
            old.filter(|old| old.can_be_edited()).and_then(|old| Some((Edit::find(old, &text)?, old)))
        else {
            return Ok((Self::parse(path, text, Origin::Designer)?, Reused::new()));
        };
        let mut document = Self::unparsed(path, text, Origin::Designer);
        std::mem::swap(&mut document.tree, &mut old.tree);
        let reused;
        (reused, document.objects) = edit.apply(&mut document.tree);
        Ok((document, reused))
    }

    /// An edit leaves the strings of the objects that it replaces, so now and then a whole parse clears them out.
    fn can_be_edited(&self) -> bool {
        self.tree.strings.iter().map(String::len).sum::<usize>() <= 2 * self.text.len()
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

/// Where a top-level object is. Finding that from the tree would miss the cache at every object.
#[derive(Clone)]
pub(super) struct ObjectSpan {
    text: Range<usize>,
    nodes: Range<usize>,
}

/// Consecutive nodes of the new tree, and how far their text has moved, which may wrap.
enum Piece {
    Old(Range<usize>, u32),
    New(Tree, u32),
}

/// How the new tree is made from the old.
struct Edit {
    /// The first is the old tree's start, and the last its end.
    pieces: Vec<Piece>,
    reused: Reused,
    objects: Vec<ObjectSpan>,
    /// The node of the `objects` list.
    list: usize,
}

fn shifted(node: &Node, shift: u32) -> Node {
    let [start, end, key_start] = [node.start, node.end, node.key_start].map(|at| at.wrapping_add(shift));
    Node { start, end, key_start, ..*node }
}

fn nodes_of(syntax: Syntax<'_>) -> Range<usize> {
    syntax.index as usize..(syntax.index + 1 + syntax.node().descendants()) as usize
}

impl Edit {
    fn find(old: &Document, text: &str) -> Option<Self> {
        let list =
            old.root().items().find(|field| field.key() == "objects").filter(|list| list.shape() == Shape::List)?;
        let (inside, closer) = (list.node().start as usize + 1, list.node().end as usize - 1);
        let (head, tail) = (&old.text[..inside], &old.text[closer..]);
        if !text.starts_with(head) {
            return None;
        }
        let span = |object: Syntax<'_>| ObjectSpan {
            text: object.node().start as usize..object.node().end as usize,
            nodes: nodes_of(object),
        };
        let objects: Cow<'_, [ObjectSpan]> =
            if old.objects.is_empty() { list.items().map(span).collect() } else { Cow::Borrowed(&old.objects) };
        let source = |position: usize| old.text.get(objects.get(position)?.text.clone());
        let mut edit = Self {
            pieces: vec![Piece::Old(0..list.index as usize + 1, 0)],
            reused: Reused::with_capacity(objects.len() + 1),
            objects: Vec::with_capacity(objects.len() + 1),
            list: list.index as usize,
        };
        let (mut at, mut expected, mut searches, mut by_text) = (skip_blank(text, inside), 0, 0, None);
        while *text.as_bytes().get(at)? != b']' {
            // An object's text is balanced, so one that the new text starts with is the whole of the next object.
            let is_next = |(_, source): &(usize, &str)| source.ends_with(')') && text[at..].starts_with(source);
            let near =
                (expected..expected + 2).filter_map(|position| Some((position, source(position)?))).find(is_next);
            let end = near.map_or_else(|| bracket_end(text, at), |(_, source)| Some(at + source.len()))?;
            let same = near.map(|(position, _)| position).or_else(|| {
                let wanted = text.get(at..end)?;
                searches += 1;
                // For the usual edit of an object or two, comparing lengths is far quicker than hashing every object.
                if searches <= 8 {
                    let is_as_long = |position: &usize| objects[*position].text.len() == wanted.len();
                    return (0..objects.len()).filter(is_as_long).find(|position| source(*position) == Some(wanted));
                }
                let index = || {
                    (0..objects.len())
                        .filter_map(|position| Some((source(position)?, position)))
                        .collect::<HashMap<_, _>>()
                };
                by_text.get_or_insert_with(index).get(wanted).copied()
            });
            let count;
            if let Some(position) = same {
                let ObjectSpan { text, nodes } = objects[position].clone();
                (count, expected) = (nodes.len(), position + 1);
                edit.keep(nodes, at.wrapping_sub(text.start) as u32);
            } else {
                // An attribute is only allowed at the top of a file, which a fragment would seem to be.
                let parsed = parse_within(text.get(at..end).filter(|source| !source.starts_with('#'))?, 2).ok()?;
                count = parsed.nodes.len();
                edit.pieces.push(Piece::New(parsed, at as u32));
            }
            let first = edit.list_end();
            edit.objects.push(ObjectSpan { text: at..end, nodes: first..first + count });
            edit.reused.push(same);
            at = skip_blank(text, end);
            match text.as_bytes().get(at)? {
                b',' => at = skip_blank(text, at + 1),
                b']' => {}
                _ => return None,
            }
        }
        edit.keep(nodes_of(list).end..old.tree.nodes.len(), (at as u32).wrapping_sub(closer as u32));
        (text[at..] == *tail).then_some(edit)
    }

    /// Just past the new list's nodes so far.
    fn list_end(&self) -> usize {
        self.objects.last().map_or(self.list + 1, |last| last.nodes.end)
    }

    fn keep(&mut self, nodes: Range<usize>, shift: u32) {
        match self.pieces.last_mut() {
            Some(Piece::Old(last, its_shift)) if last.end == nodes.start && *its_shift == shift => last.end = nodes.end,
            _ => self.pieces.push(Piece::Old(nodes, shift)),
        }
    }

    /// The first and last pieces, which are nearly all of a usual edit, stay where they are in memory.
    fn apply(self, Tree { nodes, strings }: &mut Tree) -> (Reused, Vec<ObjectSpan>) {
        let within = self.list_end() - self.list - 1;
        let mut pieces = self.pieces.into_iter();
        let (Some(Piece::Old(first, _)), Some(Piece::Old(mut last, shift))) = (pieces.next(), pieces.next_back())
        else {
            return (self.reused, self.objects);
        };
        let mut middle = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Old(range, shift) => middle.extend(nodes[range].iter().map(|node| shifted(node, shift))),
                Piece::New(tree, shift) => {
                    middle.extend(tree.nodes.iter().map(|node| match node.payload {
                        Payload::Escaped(index) => {
                            Node { payload: Payload::Escaped(strings.len() as u32 + index), ..shifted(node, shift) }
                        }
                        _ => shifted(node, shift),
                    }));
                    strings.extend(tree.strings);
                }
            }
        }
        // The two overlap if objects were repeated.
        if last.start < first.end {
            middle.extend(nodes[last.start..first.end].iter().map(|node| shifted(node, shift)));
            last.start = first.end;
        }
        if shift != 0 {
            nodes[last.clone()].iter_mut().for_each(|node| *node = shifted(node, shift));
        }
        nodes.splice(first.end..last.start, middle);
        let all = nodes.len() - 1;
        for (index, payload) in [(self.list, Payload::List(within as u32)), (0, Payload::Struct(all as u32))] {
            nodes[index] = Node { end: nodes[index].end.wrapping_add(shift), payload, ..nodes[index] };
        }
        (self.reused, self.objects)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Everything that a reader can ask of each node.
    fn outline(document: &Document) -> Vec<(&str, &str, &str, u32, u32, Shape<'_>)> {
        let all = (0..document.tree.nodes.len() as u32).map(|index| document.syntax(index));
        all.map(|at| (at.key(), at.name(), at.source(), at.node().start, at.node().descendants(), at.shape())).collect()
    }

    #[test]
    fn replaced_strings_do_not_pile_up() {
        let text = |save: u32| format!(r#"Subscene(objects: [(name: "a long name\t{save}")])"#).into_bytes();
        let path = SourcePath::new("main.subscene.ron");
        let mut document = Document::read(&path, text(0)).unwrap();
        for save in 1..100 {
            document = Document::reread(&path, text(save), Some(&mut document)).unwrap().0;
            assert!(document.tree.strings.len() < 10);
        }
    }

    #[test]
    fn every_short_list_edited_into_every_other_is_as_if_parsed_afresh() {
        let objects = [r#"(name: "a\tb")"#, r#"(name: "c\td")"#, "(children: [(), (scale: 2)])"];
        let list = |length, number: usize| (0..length).map(|place| objects[number / 3usize.pow(place) % 3]).collect();
        let lists: Vec<Vec<_>> =
            (0..4).flat_map(|length| (0..3usize.pow(length)).map(move |number| list(length, number))).collect();
        let path = SourcePath::new("main.subscene.ron");
        for tail in ["", ", grid: 8"] {
            let text = |list: &[&str]| format!("Subscene(objects: [{}]{tail})", list.join(", ")).into_bytes();
            for (before, after) in lists.iter().flat_map(|before| lists.iter().map(move |after| (before, after))) {
                let mut first = Document::read(&path, text(after)).unwrap();
                let mut old = Document::reread(&path, text(before), Some(&mut first)).unwrap().0;
                assert!(
                    outline(&old) == outline(&Document::read(&path, text(before)).unwrap()),
                    "{after:?} {before:?}"
                );
                let (new, reused) = Document::reread(&path, text(after), Some(&mut old)).unwrap();
                assert!(outline(&new) == outline(&Document::read(&path, text(after)).unwrap()), "{before:?} {after:?}");
                let kept: Vec<_> = reused.iter().map(|position| position.map(|position| before[position])).collect();
                assert_eq!(kept, Vec::from_iter(after.iter().map(|object| before.contains(object).then_some(*object))));
            }
        }
    }
}
