//! Hashes that say which unnamed objects are the same, or alike.
//!
//! They only choose which handle an object keeps. Its values are compared in full afterwards, so a collision loses no edit.
//! References and chunk values are left out, because they change with edits elsewhere.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::FixedState;
use subscene_schema::{Component, Entity, Kind, Layout};

use super::outline::Outline;
use crate::components::Prefab;
use crate::image::{Image, ImageRow};

/// A parent is judged by this many of its children, so that a level's root is no slower to recognise than a house.
const MOST_CHILDREN: usize = 512;
/// In a table of digests, one that has not been worked out yet.
const UNKNOWN: u64 = 0;

pub struct Likeness<'a> {
    outline: &'a Outline<'a>,
    /// By node, a digest of it and all below it.
    subtrees: Vec<u64>,
    /// By section and index, a digest of the entity. A chunk's are worked out together, a column at a time.
    entities: Vec<Vec<u64>>,
    /// A value whose references are being blanked.
    scratch: Vec<u8>,
}

#[inline]
fn hash(seed: u64, bytes: &[u8]) -> u64 {
    let mut hasher = FixedState::with_seed(seed).build_hasher();
    hasher.write(bytes);
    hasher.finish()
}

fn hash_of_name(layout: &Layout) -> u64 {
    hash(0, layout.name().as_bytes())
}

/// Whether all of a chunk's rows have one hash for this component.
fn is_alike_throughout(layout: &Layout) -> bool {
    let is_only_references =
        !layout.has_variants() && layout.size() == size_of::<Entity>() * layout.entity_slots().len();
    let is_alike = match layout.kind() {
        Kind::Shared | Kind::Chunk => true,
        Kind::Plain => is_only_references,
        _ => false,
    };
    is_alike && !layout.is_enableable()
}

/// `name` is the hash of the component's name.
fn hash_of_value(image: &Image, row: &ImageRow, column: usize, name: u64, scratch: &mut Vec<u8>) -> u64 {
    let layout = &image.archetypes()[row.archetype].layouts[column];
    let Ok((mut bytes, enabled)) = image.stored(row, column) else { return name };
    if layout.kind() == Kind::Chunk {
        return name;
    }
    if layout.has_entities() {
        bytes.clone_into(scratch);
        for value in scratch.chunks_exact_mut(layout.size()) {
            layout.map_entities(value, |_| Entity::NULL);
        }
        bytes = scratch;
    }
    hash(name ^ u64::from(!enabled), bytes)
}

/// The digests of the entities in the chunk whose first row is given.
fn digest_chunk(image: &Image, first: ImageRow, digests: &mut [u64], scratch: &mut Vec<u8>) {
    let archetype = &image.archetypes()[first.archetype];
    for (column, layout) in archetype.layouts.iter().enumerate() {
        let name = hash_of_name(layout);
        if is_alike_throughout(layout) {
            let value = hash_of_value(image, &first, column, name, scratch);
            for digest in digests.iter_mut() {
                *digest = digest.wrapping_add(value);
            }
        } else if layout.kind() == Kind::Plain && !layout.has_entities() && !layout.is_enableable() {
            let values = image.column_bytes(archetype, &first.chunk, column).chunks_exact(layout.size());
            for (digest, value) in digests.iter_mut().zip(values) {
                *digest = digest.wrapping_add(hash(name, value));
            }
        } else {
            for (row, digest) in digests.iter_mut().enumerate() {
                *digest = digest.wrapping_add(hash_of_value(image, &ImageRow { row, ..first }, column, name, scratch));
            }
        }
    }
    for digest in digests {
        *digest |= 1;
    }
}

impl<'a> Outline<'a> {
    fn entity(&self, node: u32) -> Option<(&'a Image, ImageRow)> {
        let source = self.node(node).source;
        let image = &(*self.sections.get(source.section as usize)?)?.contents.image;
        Some((image, image.row_at(source.index)?))
    }

    pub fn is_template(&self, node: u32) -> bool {
        let Some((image, row)) = self.entity(node) else { return false };
        image.archetypes()[row.archetype].layouts.iter().any(|layout| layout.name() == Prefab::SPEC.name)
    }
}

impl<'a> Likeness<'a> {
    pub fn new(outline: &'a Outline<'a>) -> Self {
        let mut entities = Vec::new();
        for section in &outline.sections {
            entities.push(vec![UNKNOWN; section.map_or(0, |section| section.entry.index_span as usize)]);
        }
        Self { outline, subtrees: vec![UNKNOWN; outline.nodes.len()], entities, scratch: Vec::new() }
    }

    #[inline]
    fn entity_digest(&mut self, node: u32) -> u64 {
        let source = self.outline.node(node).source;
        let Some(digests) = self.entities.get_mut(source.section as usize) else { return 1 };
        if digests[source.index as usize] == UNKNOWN
            && let Some((image, row)) = self.outline.entity(node)
        {
            let of_chunk = &mut digests[row.chunk.first_index as usize..][..row.chunk.rows];
            digest_chunk(image, ImageRow { row: 0, ..row }, of_chunk, &mut self.scratch);
        }
        digests[source.index as usize]
    }

    /// One hash of a node and all below it.
    #[inline]
    pub fn digest(&mut self, node: u32) -> u64 {
        if !self.outline.node(node).has_children() {
            return self.entity_digest(node);
        }
        if self.subtrees[node as usize] == UNKNOWN {
            self.digest_subtree(node);
        }
        self.subtrees[node as usize]
    }

    /// Deepest first, without recursion, as nothing bounds the depth of a table.
    fn digest_subtree(&mut self, root: u32) {
        let outline = self.outline;
        let mut parents = vec![root];
        let mut next = 0;
        while let Some(&parent) = parents.get(next) {
            let is_unknown_parent =
                |child: &u32| outline.node(*child).has_children() && self.subtrees[*child as usize] == UNKNOWN;
            parents.extend(outline.children(parent).filter(is_unknown_parent));
            next += 1;
        }
        for parent in parents.into_iter().rev() {
            let mut digest = self.entity_digest(parent);
            for child in outline.children(parent) {
                digest = digest.wrapping_add(hash(self.digest(child), outline.node(child).name));
            }
            self.subtrees[parent as usize] = digest | 1;
        }
    }

    /// What a node is like, in order: a hash for each component, each value, and each child.
    pub fn features(&mut self, node: u32) -> Vec<u64> {
        let outline = self.outline;
        let mut features = Vec::new();
        if let Some((image, row)) = outline.entity(node) {
            for (column, layout) in image.archetypes()[row.archetype].layouts.iter().enumerate() {
                let name = hash_of_name(layout);
                features.push(name);
                if layout.size() > 0 && layout.kind() != Kind::Chunk {
                    features.push(hash_of_value(image, &row, column, name, &mut self.scratch));
                }
            }
        }
        for child in outline.children(node).take(MOST_CHILDREN) {
            let name = outline.node(child).name;
            features.extend([hash(0, name), hash(self.digest(child), name)]);
        }
        features.sort_unstable();
        features
    }
}
