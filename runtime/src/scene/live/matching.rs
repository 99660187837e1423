//! Deciding which of the old objects each new one is.
//!
//! Named objects go by path. Unnamed siblings go by content: first those that are the same, then those that are most alike.
//! Last, an object whose name has left one parent and come to another, and nowhere else, has been reparented.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::outline::Outline;

/// Comparing each with each is quadratic, so beyond this many edited siblings, they are paired in order.
const MOST_COMPARED: usize = 200;

struct Matcher<'m, 'a> {
    old: &'m mut Outline<'a>,
    new: &'m mut Outline<'a>,
    /// By new node; by old node.
    old_of: Vec<Option<usize>>,
    is_taken: Vec<bool>,
    /// Pairs whose children have yet to be looked at.
    pending: Vec<(usize, usize)>,
}

/// For each of the new outline's sources, the old source that is the same entity.
pub fn pair<'a>(old: &mut Outline<'a>, new: &mut Outline<'a>) -> Vec<Option<usize>> {
    let old_of = vec![None; new.nodes.len()];
    let is_taken = vec![false; old.nodes.len()];
    let mut matcher = Matcher { old, new, old_of, is_taken, pending: Vec::new() };
    matcher.join(0, 0);
    matcher.descend();
    matcher.reparented();
    let Matcher { old, new, old_of, .. } = matcher;
    let mut pairs = vec![None; new.sources.len()];
    for (node, before) in new.nodes.iter().zip(old_of) {
        if let Some(source) = node.source {
            pairs[source] = before.and_then(|before| old.nodes[before].source);
        }
    }
    pairs
}

/// How many features two sorted lists share.
fn shared(a: &[u64], b: &[u64]) -> usize {
    a.iter().filter(|feature| b.binary_search(feature).is_ok()).count()
}

impl Matcher<'_, '_> {
    fn join(&mut self, old: usize, new: usize) {
        if !self.is_taken[old] && self.old_of[new].is_none() {
            self.is_taken[old] = true;
            self.old_of[new] = Some(old);
            self.pending.extend((!self.new.nodes[new].children.is_empty()).then_some((old, new)));
        }
    }

    fn descend(&mut self) {
        while let Some((old, new)) = self.pending.pop() {
            for child in self.new.nodes[new].children.clone() {
                let node = &self.new.nodes[child];
                if let Some(before) = self.old.child(old, node.name).filter(|_| node.ordinal().is_none()) {
                    self.join(before, child);
                }
            }
            let unnamed = |outline: &Outline<'_>, parent: usize| {
                let mut children: Vec<_> = outline.nodes[parent]
                    .children
                    .iter()
                    .filter_map(|child| Some((outline.nodes[*child].ordinal()?, *child)))
                    .collect();
                children.sort_unstable();
                children.into_iter().map(|(_, child)| child).collect()
            };
            self.by_content(unnamed(self.old, old), unnamed(self.new, new));
        }
    }

    fn by_content(&mut self, mut olds: Vec<usize>, mut news: Vec<usize>) {
        // Equal ends first, so that editing one of many equal objects does not shift the rest.
        let mut is_same = |(old, new): &(&usize, &usize)| self.old.digest(**old) == self.new.digest(**new);
        let front: Vec<_> = olds.iter().zip(&news).take_while(&mut is_same).collect();
        let back = olds.iter().rev().zip(news.iter().rev()).take_while(is_same);
        for (old, new) in front.into_iter().chain(back).collect::<Vec<_>>() {
            self.join(*old, *new);
        }

        let mut by_digest = HashMap::<u64, VecDeque<usize>>::default();
        for old in olds.iter().filter(|old| !self.is_taken[**old]) {
            by_digest.entry(self.old.digest(*old)).or_default().push_back(*old);
        }
        for &new in &news {
            if self.old_of[new].is_none()
                && let Some(old) = by_digest.get_mut(&self.new.digest(new)).and_then(VecDeque::pop_front)
            {
                self.join(old, new);
            }
        }
        olds.retain(|old| !self.is_taken[*old]);
        news.retain(|new| self.old_of[*new].is_none());
        self.by_likeness(&olds, &news);
    }

    fn by_likeness(&mut self, olds: &[usize], news: &[usize]) {
        let before: Vec<_> = olds.iter().map(|old| self.old.features(*old)).collect();
        let after: Vec<_> = news.iter().map(|new| self.new.features(*new)).collect();
        let compares_all = olds.len().max(news.len()) <= MOST_COMPARED;
        let candidates = |a: usize| if compares_all { 0..news.len() } else { a..news.len().min(a + 1) };
        let mut scored: Vec<_> = (0..olds.len())
            .flat_map(|a| candidates(a).map(move |b| (a, b)))
            .map(|(a, b)| (shared(&before[a], &after[b]), a, b))
            .collect();
        scored.retain(|&(score, a, b)| 2 * score >= before[a].len().min(after[b].len()));
        scored.sort_by_key(|&(score, a, b)| (std::cmp::Reverse(score), a.abs_diff(b)));
        for (_, a, b) in scored {
            self.join(olds[a], news[b]);
        }
    }

    fn reparented(&mut self) {
        let mut by_name = HashMap::<(&[u8], bool), [Vec<usize>; 2]>::default();
        let lost = (0..self.is_taken.len()).filter(|node| !self.is_taken[*node]).map(|node| (0, &*self.old, node));
        let found =
            (0..self.old_of.len()).filter(|node| self.old_of[*node].is_none()).map(|node| (1, &*self.new, node));
        for (side, outline, node) in
            lost.chain(found).filter(|(_, outline, node)| outline.nodes[*node].ordinal().is_none())
        {
            by_name.entry((outline.nodes[node].name, outline.is_template(node))).or_default()[side].push(node);
        }
        let mut moved: Vec<_> = by_name
            .values()
            .filter(|sides| sides.iter().all(|side| side.len() == 1))
            .map(|[old, new]| (new[0], old[0]))
            .collect();
        // Parents first, so that their children come along by path.
        moved.sort_unstable();
        for (new, old) in moved {
            self.join(old, new);
            self.descend();
        }
    }
}
