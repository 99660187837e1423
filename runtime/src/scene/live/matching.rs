//! Deciding which of the old objects each new one is.
//!
//! Named objects go by path, or by a new `was`. Unnamed siblings go by content: first those that are the same, then those that are most alike.
//! Last, an object whose name has left one parent and come to another, and nowhere else, has been reparented.
//!
//! An edit leaves most siblings in their order. So two lists of siblings are paired from both ends, and only what is left
//! between needs a hash table.

use std::collections::VecDeque;

use foldhash::HashMap;
use subscene_schema::names;

use super::likeness::Likeness;
use super::outline::{Outline, Source, TOP};
use super::renamed::renamed;

/// Comparing each with each is quadratic, so beyond this many edited siblings, they are paired in order.
const MOST_COMPARED: usize = 200;
const UNPAIRED: u32 = u32::MAX;

struct Matcher<'a> {
    old: &'a Outline<'a>,
    new: &'a Outline<'a>,
    old_likeness: Likeness<'a>,
    new_likeness: Likeness<'a>,
    /// By new node.
    old_of: Vec<u32>,
    /// By old node.
    is_taken: Vec<bool>,
    /// Pairs whose children have yet to be looked at.
    pending: Vec<(u32, u32)>,
}

/// One node's children. It is filled again for each parent.
#[derive(Default)]
struct Children {
    named: Vec<u32>,
    /// In the order of the scene.
    unnamed: Vec<u32>,
}

/// By section and index of the new outline, the old entity that is the same one, or `NONE`.
pub fn origins<'a>(old: &'a Outline<'a>, new: &'a Outline<'a>) -> Vec<Vec<Source>> {
    let mut matcher = Matcher {
        old,
        new,
        old_likeness: Likeness::new(old),
        new_likeness: Likeness::new(new),
        old_of: vec![UNPAIRED; new.nodes.len()],
        is_taken: vec![false; old.nodes.len()],
        pending: Vec::new(),
    };
    matcher.join(TOP, TOP);
    for (before, after) in renamed(old, new) {
        matcher.join(before, after);
    }
    matcher.descend();
    matcher.reparented();

    let mut origins = Vec::new();
    for section in &new.sections {
        origins.push(vec![Source::NONE; section.map_or(0, |section| section.entry.index_span as usize)]);
    }
    for (node, before) in new.nodes.iter().zip(matcher.old_of) {
        if node.source != Source::NONE && before != UNPAIRED {
            origins[node.source.section as usize][node.source.index as usize] = old.node(before).source;
        }
    }
    origins
}

/// How many features two sorted lists share.
fn shared(a: &[u64], b: &[u64]) -> usize {
    a.iter().filter(|feature| b.binary_search(feature).is_ok()).count()
}

impl Children {
    fn fill(&mut self, outline: &Outline<'_>, parent: u32) {
        self.named.clear();
        self.unnamed.clear();
        for child in outline.children(parent) {
            let list = if outline.node(child).name.is_empty() { &mut self.unnamed } else { &mut self.named };
            list.push(child);
        }
        // They are out of order only if they come from several sections.
        self.unnamed.sort_unstable_by_key(|child| outline.node(*child).number);
    }
}

impl Matcher<'_> {
    #[inline]
    fn join(&mut self, old: u32, new: u32) {
        if !self.is_taken[old as usize] && self.old_of[new as usize] == UNPAIRED {
            self.is_taken[old as usize] = true;
            self.old_of[new as usize] = old;
            if self.new.node(new).has_children() {
                self.pending.push((old, new));
            }
        }
    }

    fn descend(&mut self) {
        let mut olds = Children::default();
        let mut news = Children::default();
        while let Some((old, new)) = self.pending.pop() {
            olds.fill(self.old, old);
            news.fill(self.new, new);
            self.by_name(&olds.named, &news.named);
            self.by_content(&olds.unnamed, &news.unnamed);
        }
    }

    /// Pairs the siblings that agree at the start of both lists, and then at the end. Returns the rest, unless one list has none.
    fn join_ends<'l>(
        &mut self,
        mut olds: &'l [u32],
        mut news: &'l [u32],
        agree: impl Fn(&mut Self, u32, u32) -> bool,
    ) -> Option<(&'l [u32], &'l [u32])> {
        while let ([old, other_olds @ ..], [new, other_news @ ..]) = (olds, news)
            && agree(self, *old, *new)
        {
            self.join(*old, *new);
            olds = other_olds;
            news = other_news;
        }
        while let ([other_olds @ .., old], [other_news @ .., new]) = (olds, news)
            && agree(self, *old, *new)
        {
            self.join(*old, *new);
            olds = other_olds;
            news = other_news;
        }
        (!olds.is_empty() && !news.is_empty()).then_some((olds, news))
    }

    fn by_name(&mut self, olds: &[u32], news: &[u32]) {
        let have_one_name = |this: &mut Self, old, new| this.old.node(old).name == this.new.node(new).name;
        let Some((olds, news)) = self.join_ends(olds, news, have_one_name) else { return };
        let by_name: HashMap<&[u8], u32> = olds.iter().map(|old| (self.old.node(*old).name, *old)).collect();
        for &new in news {
            if let Some(&old) = by_name.get(self.new.node(new).name) {
                self.join(old, new);
            }
        }
    }

    fn by_content(&mut self, olds: &[u32], news: &[u32]) {
        // Starting at the ends also means that editing one of many equal objects does not shift the rest.
        let are_same = |this: &mut Self, old, new| this.old_likeness.digest(old) == this.new_likeness.digest(new);
        let Some((olds, news)) = self.join_ends(olds, news, are_same) else { return };

        let mut by_digest = HashMap::<u64, VecDeque<u32>>::default();
        for &old in olds {
            by_digest.entry(self.old_likeness.digest(old)).or_default().push_back(old);
        }
        for &new in news {
            if let Some(old) = by_digest.get_mut(&self.new_likeness.digest(new)).and_then(VecDeque::pop_front) {
                self.join(old, new);
            }
        }
        let olds: Vec<_> = olds.iter().copied().filter(|old| !self.is_taken[*old as usize]).collect();
        let news: Vec<_> = news.iter().copied().filter(|new| self.old_of[*new as usize] == UNPAIRED).collect();
        self.by_likeness(&olds, &news);
    }

    fn by_likeness(&mut self, olds: &[u32], news: &[u32]) {
        let before: Vec<_> = olds.iter().map(|old| self.old_likeness.features(*old)).collect();
        let after: Vec<_> = news.iter().map(|new| self.new_likeness.features(*new)).collect();
        let compares_all = olds.len().max(news.len()) <= MOST_COMPARED;
        let mut scored = Vec::new();
        for (a, was) in before.iter().enumerate() {
            let candidates = if compares_all { 0..news.len() } else { a..news.len().min(a + 1) };
            for b in candidates {
                let score = shared(was, &after[b]);
                if 2 * score >= was.len().min(after[b].len()) {
                    scored.push((score, a, b));
                }
            }
        }
        scored.sort_by_key(|&(score, a, b)| (std::cmp::Reverse(score), a.abs_diff(b)));
        for (_, a, b) in scored {
            self.join(olds[a], news[b]);
        }
    }

    fn reparented(&mut self) {
        // The old nodes and the new ones that are left with each name, among the templates or outside them.
        let mut by_name = HashMap::<(&[u8], bool), [Vec<u32>; 2]>::default();
        let lost = self.is_taken.iter().zip(0..).filter(|(is_taken, _)| !**is_taken).map(|(_, node)| (0, node));
        let found = self.old_of.iter().zip(0..).filter(|(old, _)| **old == UNPAIRED).map(|(_, node)| (1, node));
        for (side, node) in lost.chain(found) {
            let outline = [self.old, self.new][side];
            let name = outline.node(node).name;
            // An additional entity goes only with its owner.
            let is_additional = str::from_utf8(name).is_ok_and(|name| names::split_additional(name).is_some());
            if !name.is_empty() && !is_additional {
                by_name.entry((name, outline.is_template(node))).or_default()[side].push(node);
            }
        }
        let mut moved = Vec::new();
        for [olds, news] in by_name.values() {
            if let ([old], [new]) = (&olds[..], &news[..]) {
                moved.push((*new, *old));
            }
        }
        // Parents first, so that their children come along by path.
        moved.sort_unstable();
        for (new, old) in moved {
            self.join(old, new);
            self.descend();
        }
    }
}
