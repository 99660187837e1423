//! Putting pieces of fragments together as one tree, and finding what each section needs of it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use subscene_runtime::Entity;
use subscene_schema::blob::BlobData;

use crate::fragment::{Fragment, Item, Naming, Reference};
use crate::path::SourcePath;

/// Stands for no node, position or index.
pub const NONE: u32 = u32::MAX;

/// Consecutive items of a fragment.
#[derive(Clone)]
pub struct Piece<'f> {
    pub fragment: &'f Fragment,
    pub items: Range<u32>,
}

/// A whole scene.
#[derive(Default)]
pub struct Pieces<'f> {
    /// In the scene's order.
    objects: Vec<Piece<'f>>,
    pub templates: BTreeMap<&'f SourcePath, Piece<'f>>,
}

impl<'f> Pieces<'f> {
    pub fn grid(&self) -> Option<subscene_schema::image::Grid> {
        self.objects.first()?.fragment.grid
    }

    #[inline]
    pub fn push(&mut self, fragment: &'f Fragment, items: Range<u32>) {
        match self.objects.last_mut() {
            Some(last) if std::ptr::eq(last.fragment, fragment) && last.items.end == items.start => {
                last.items.end = items.end;
            }
            _ => self.objects.push(Piece { fragment, items }),
        }
    }
}

/// An item, in its place in the scene.
#[derive(Clone, Copy)]
pub struct Node {
    /// A position in [`Nodes::fragments`].
    fragment: u32,
    item: u32,
    parent: u32,
    /// Its number among its unnamed siblings, or [`NONE`] if it has a name.
    pub number: u32,
}

/// The nodes of a section's entities and of their ancestors, in the scene's order. They are its table of paths.
pub struct SectionNodes {
    pub number: u32,
    pub nodes: Vec<u32>,
    /// The position of each one's parent in `nodes`.
    pub parents: Vec<u32>,
    /// The position of the latest node at each depth.
    lineage: Vec<u32>,
}

pub struct Nodes<'f> {
    /// Each with where its items start in `by_item`.
    fragments: Vec<(&'f Fragment, usize)>,
    pub all: Vec<Node>,
    /// The node of each item of each fragment.
    by_item: Vec<u32>,
    /// In order of number. There is always a section 0.
    pub sections: Vec<SectionNodes>,
    /// The root of each.
    pub templates: Vec<(&'f SourcePath, u32)>,
}

impl SectionNodes {
    fn new(number: u32) -> Self {
        Self { number, nodes: Vec::new(), parents: Vec::new(), lineage: Vec::new() }
    }

    /// Adds a node and whichever of its ancestors are missing. `lineage` leads down to it.
    #[inline]
    fn add(&mut self, lineage: &[u32]) {
        self.lineage.truncate(lineage.len() - 1);
        while self.lineage.last().is_some_and(|last| self.nodes[*last as usize] != lineage[self.lineage.len() - 1]) {
            self.lineage.pop();
        }
        for node in &lineage[self.lineage.len()..] {
            self.parents.push(self.lineage.last().copied().unwrap_or(NONE));
            self.lineage.push(self.nodes.len() as u32);
            self.nodes.push(*node);
        }
    }
}

/// Where a walk through the scene has got to.
struct Walk {
    /// The latest node at each depth.
    lineage: Vec<u32>,
    /// At each depth, how many unnamed siblings have gone by.
    unnamed: Vec<u32>,
    section_positions: HashMap<u32, usize>,
    /// The position of the latest entity's section, which is most often the next one's too.
    section: usize,
}

impl<'f> Nodes<'f> {
    pub fn of(pieces: &Pieces<'f>) -> Self {
        let in_order = || pieces.objects.iter().chain(pieces.templates.values());
        let mut nodes = Self {
            fragments: Vec::new(),
            all: Vec::with_capacity(in_order().map(|piece| piece.items.len()).sum()),
            by_item: Vec::new(),
            sections: vec![SectionNodes::new(0)],
            templates: Vec::new(),
        };
        let section_positions = HashMap::from_iter([(0, 0)]);
        let mut walk = Walk { lineage: Vec::new(), unnamed: vec![0], section_positions, section: 0 };
        let mut positions = HashMap::default();
        for piece in in_order() {
            let fragment = *positions.entry(std::ptr::from_ref(piece.fragment)).or_insert_with(|| {
                nodes.fragments.push((piece.fragment, nodes.by_item.len()));
                nodes.by_item.resize(nodes.by_item.len() + piece.fragment.items.len(), NONE);
                nodes.fragments.len() as u32 - 1
            });
            nodes.add(fragment, piece.items.clone(), &mut walk);
        }
        nodes.sections.sort_unstable_by_key(|section| section.number);
        nodes.unite_templates(pieces);
        nodes
    }

    fn add(&mut self, position: u32, items: Range<u32>, walk: &mut Walk) {
        let (fragment, first_item) = self.fragments[position as usize];
        for index in items {
            let item = &fragment.items[index as usize];
            let depth = usize::from(item.depth);
            let node = self.all.len() as u32;
            walk.lineage.truncate(depth);
            walk.unnamed.resize(depth + 1, 0);
            let number = match item.naming {
                Naming::Named(_) => NONE,
                Naming::Numbered(number) => number,
                Naming::Counted => {
                    walk.unnamed[depth] += 1;
                    walk.unnamed[depth] - 1
                }
            };
            let parent = walk.lineage.last().copied().unwrap_or(NONE);
            self.all.push(Node { fragment: position, item: index, parent, number });
            self.by_item[first_item + index as usize] = node;
            walk.lineage.push(node);
            if item.class.is_none() {
                continue;
            }
            if self.sections[walk.section].number != item.section {
                walk.section = *walk.section_positions.entry(item.section).or_insert_with(|| {
                    self.sections.push(SectionNodes::new(item.section));
                    self.sections.len() - 1
                });
            }
            self.sections[walk.section].add(&walk.lineage);
        }
    }

    /// Each fragment has its own copy of the templates that it uses. This makes every copy stand for the one that is written.
    fn unite_templates(&mut self, pieces: &Pieces<'f>) {
        let mut next = self.all.len() - pieces.templates.values().map(|piece| piece.items.len()).sum::<usize>();
        let mut written = HashMap::default();
        for (path, piece) in &pieces.templates {
            self.templates.push((path, next as u32));
            written.insert(*path, next as u32..(next + piece.items.len()) as u32);
            next += piece.items.len();
        }
        for (fragment, first_item) in &self.fragments {
            for (path, items) in &fragment.templates {
                for (item, node) in items.clone().zip(written.get(path).cloned().unwrap_or_default()) {
                    self.by_item[first_item + item as usize] = node;
                }
            }
        }
    }

    #[inline]
    pub fn item(&self, node: u32) -> (&'f Fragment, &'f Item) {
        let node = self.all[node as usize];
        let fragment = self.fragments[node.fragment as usize].0;
        (fragment, &fragment.items[node.item as usize])
    }

    /// What tells a node's item from every other, in any bake.
    #[inline]
    pub fn identity(&self, node: u32) -> u64 {
        let node = self.all[node as usize];
        self.fragments[node.fragment as usize].0.first_identity + u64::from(node.item)
    }

    /// The node that a reference in the row of `holder` leads to; `None` if the reference is null.
    #[inline]
    pub fn target(&self, holder: u32, stored: Entity) -> Option<u32> {
        let holder = self.all[holder as usize];
        Some(match Reference::of(stored)? {
            Reference::Parent => holder.parent,
            Reference::Item(item) => self.by_item[self.fragments[holder.fragment as usize].1 + item as usize],
        })
    }

    /// Every fragment's blobs. `None` if two different ones have one id.
    pub fn blobs(&self) -> Option<HashMap<u64, &'f Arc<BlobData>>> {
        let mut all = HashMap::default();
        for (id, blob) in self.fragments.iter().flat_map(|(fragment, _)| &fragment.blobs) {
            let first: &Arc<BlobData> = all.entry(*id).or_insert(blob);
            if first.hash() != blob.hash() {
                return None;
            }
        }
        Some(all)
    }
}
