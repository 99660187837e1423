//! One version of a scene as a tree of names, across the sections that have changed.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use subscene_schema::names::ordinal;
use subscene_schema::{Component, Kind};

use crate::components::Prefab;
use crate::image::{Damage, Image, ImageRow};
use crate::scene::LoadError;
use crate::scene::translate::Translator;

/// An entity of one version.
#[derive(Clone, Copy)]
pub struct Source {
    /// A position among that version's sections.
    pub section: usize,
    pub row: ImageRow,
}

pub struct Node<'a> {
    pub name: &'a [u8],
    pub children: Vec<usize>,
    /// A position in the outline's `sources`.
    pub source: Option<usize>,
}

pub struct Outline<'a> {
    /// The first is the top of the scene, and a parent comes before its children.
    pub nodes: Vec<Node<'a>>,
    pub sources: Vec<Source>,
    images: Vec<Option<&'a Image>>,
    by_name: HashMap<(usize, &'a [u8]), usize>,
    /// Each node's, once it has been asked for.
    digests: Vec<Option<u64>>,
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

impl Node<'_> {
    pub fn ordinal(&self) -> Option<(u32, u32)> {
        ordinal(self.name)
    }
}

impl<'a> Outline<'a> {
    /// `sections` has `None` for those to leave out.
    pub fn new(sections: &[Option<&'a Translator>]) -> Result<Self, LoadError> {
        let count = sections.iter().flatten().map(|section| section.entry.entities as usize).sum();
        let mut outline = Self {
            nodes: vec![Node { name: b"", children: Vec::new(), source: None }],
            sources: Vec::with_capacity(count),
            images: sections.iter().map(|section| section.map(|section| &*section.image)).collect(),
            by_name: HashMap::with_capacity_and_hasher(count, Default::default()),
            digests: Vec::new(),
        };
        for (position, section) in
            sections.iter().enumerate().filter_map(|(position, section)| Some((position, (*section)?)))
        {
            outline.add(position, section).map_err(|error| section.damaged(error))?;
        }
        outline.digests = vec![None; outline.nodes.len()];
        Ok(outline)
    }

    fn add(&mut self, position: usize, section: &'a Translator) -> Result<(), Damage> {
        let image = &section.image;
        let broken = || Damage::new("its object paths are not a tree");
        let mut by_index = vec![None; section.entry.index_span as usize];
        for row in (0..image.archetypes().len()).flat_map(|archetype| image.rows(archetype)) {
            by_index[row.index() as usize] = Some(self.sources.len() as u32);
            self.sources.push(Source { section: position, row });
        }
        let paths = image.paths()?;
        // For each node of this section's table, the outline's. An ancestor is in the table of each section below it.
        let mut merged = Vec::new();
        for node in 0..paths.node_count() {
            let (parent, name, entity) = paths.node(node).ok_or_else(broken)?;
            let parent = parent.map_or(0, |parent| merged[parent]);
            let node = *self.by_name.entry((parent, name)).or_insert_with(|| {
                let node = self.nodes.len();
                self.nodes.push(Node { name, children: Vec::new(), source: None });
                self.nodes[parent].children.push(node);
                node
            });
            if let Some(index) = entity {
                self.nodes[node].source =
                    Some(by_index.get_mut(index as usize).and_then(Option::take).ok_or_else(broken)? as usize);
            }
            merged.push(node);
        }
        Ok(())
    }

    pub fn child(&self, parent: usize, name: &[u8]) -> Option<usize> {
        self.by_name.get(&(parent, name)).copied()
    }

    fn entity(&self, node: usize) -> Option<(&'a Image, &ImageRow)> {
        let source = &self.sources[self.nodes[node].source?];
        Some((self.images[source.section]?, &source.row))
    }

    pub fn is_template(&self, node: usize) -> bool {
        self.entity(node).is_some_and(|(image, row)| {
            image.archetypes()[row.archetype].layouts.iter().any(|layout| layout.name() == Prefab::SPEC.name)
        })
    }

    /// What a node is like: a hash for each component, each value, and each child. References and chunk values are left
    /// out, because they change with edits elsewhere.
    pub fn features(&mut self, node: usize) -> Vec<u64> {
        let mut features = Vec::new();
        if let Some((image, row)) = self.entity(node) {
            for (column, layout) in image.archetypes()[row.archetype].layouts.iter().enumerate() {
                features.push(hash(layout.name()));
                if let (Ok((bytes, enabled)), true) =
                    (image.stored(row, column), layout.size() > 0 && layout.kind() != Kind::Chunk)
                {
                    let mut bytes = bytes.to_vec();
                    for value in bytes.chunks_exact_mut(layout.size()) {
                        layout.map_entities(value, |_| Default::default());
                    }
                    features.push(hash((layout.name(), bytes, enabled)));
                }
            }
        }
        for child in self.nodes[node].children.clone() {
            let name = self.nodes[child].ordinal().is_none().then_some(self.nodes[child].name);
            features.extend([hash(name), hash((name, self.digest(child)))]);
        }
        features.sort_unstable();
        features
    }

    /// One hash of a node and all below it.
    pub fn digest(&mut self, node: usize) -> u64 {
        // Deepest first, without recursion, as nothing bounds the depth of a table.
        let mut pending = vec![node];
        let mut next = 0;
        while let Some(&at) = pending.get(next) {
            pending.extend(self.nodes[at].children.iter().filter(|child| self.digests[**child].is_none()));
            next += 1;
        }
        for at in pending.into_iter().rev() {
            if self.digests[at].is_none() {
                self.digests[at] = Some(hash(self.features(at)));
            }
        }
        self.digests[node].unwrap_or_default()
    }
}
