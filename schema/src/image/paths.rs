//! The table of object paths: a tree of names, searched in place.
//!
//! Nodes are in breadth-first order with siblings sorted by name, so the whole table is sorted by parent and then
//! name, and one binary search finds a child. Nothing is built at load time.

use std::borrow::Cow;

use crate::names::SEPARATOR;

const NONE: u32 = u32::MAX;
const NODE_WORDS: usize = 3;

/// One object, as the writer gives it.
pub struct PathNode<'a> {
    /// A position in the same list.
    pub parent: Option<u32>,
    /// At the top, a template's name is its file's path, slashes and all.
    pub name: Cow<'a, str>,
    /// Its entity's index in this section, if it has one here.
    pub entity: Option<u32>,
}

/// A table in an image. Every read is bounds-checked, so damage gives wrong answers at worst.
#[derive(Clone, Copy)]
pub struct PathTable<'a> {
    /// Parent + 1 (0 at the top), the end of its name, and its entity.
    nodes: &'a [[u32; NODE_WORDS]],
    /// By entity index.
    node_of: &'a [u32],
    names: &'a [u8],
}

impl<'a> PathTable<'a> {
    /// The bytes of a table for a section that takes `index_span` entity indices.
    pub fn encode(objects: &[PathNode<'_>], index_span: u32) -> Vec<u8> {
        let slot = |object: &PathNode<'_>| object.parent.map_or(0, |parent| parent as usize + 1);
        // A counting sort by parent: `starts[slot]..starts[slot + 1]` are that parent's children.
        let mut starts = vec![0; objects.len() + 3];
        for object in objects.iter() {
            starts[slot(object) + 2] += 1;
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        // Most names differ in their first eight bytes, so sorting seldom has to follow a pointer.
        let prefix =
            |name: &str| (0..8).fold(0, |word, at| word << 8 | u64::from(*name.as_bytes().get(at).unwrap_or(&0)));
        let mut children = vec![(0, 0u32); objects.len()];
        for (index, object) in objects.iter().enumerate() {
            children[starts[slot(object) + 1]] = (prefix(&object.name), index as u32);
            starts[slot(object) + 1] += 1;
        }

        let mut order: Vec<u32> = Vec::with_capacity(objects.len());
        let mut words = Vec::with_capacity(2 + NODE_WORDS * objects.len());
        words.extend([objects.len() as u32, index_span]);
        let mut node_of = vec![NONE; index_span as usize];
        let mut names = Vec::new();
        for parent in 0..=objects.len() {
            let slot = if parent == 0 { 0 } else { order[parent - 1] as usize + 1 };
            let siblings = &mut children[starts[slot]..starts[slot + 1]];
            let name = |index: u32| &objects[index as usize].name;
            siblings.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| name(a.1).cmp(name(b.1))));
            for &(_, index) in &*siblings {
                let object = &objects[index as usize];
                names.extend_from_slice(object.name.as_bytes());
                words.extend([parent as u32, names.len() as u32, object.entity.unwrap_or(NONE)]);
                if let Some(entity) = object.entity {
                    node_of[entity as usize] = order.len() as u32;
                }
                order.push(index);
            }
        }
        [bytemuck::cast_slice(&words), bytemuck::cast_slice(&node_of), &names].concat()
    }

    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (counts, rest) = bytes.split_at_checked(8)?;
        let [nodes, indices]: [u32; 2] = bytemuck::pod_read_unaligned(counts);
        let (nodes, rest) = rest.split_at_checked((nodes as usize).checked_mul(NODE_WORDS * 4)?)?;
        let (node_of, names) = rest.split_at_checked((indices as usize).checked_mul(4)?)?;
        Some(Self {
            nodes: bytemuck::try_cast_slice(nodes).ok()?,
            node_of: bytemuck::try_cast_slice(node_of).ok()?,
            names,
        })
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// A node's parent, which comes before it; its name; and its entity.
    pub fn node(&self, node: usize) -> Option<(Option<usize>, &'a [u8], Option<u32>)> {
        let [parent, end, entity] = *self.nodes.get(node).filter(|[parent, ..]| *parent as usize <= node)?;
        let start = node.checked_sub(1).map_or(0, |previous| self.nodes[previous][1]);
        let name = self.names.get(start as usize..end as usize)?;
        Some(((parent as usize).checked_sub(1), name, (entity != NONE).then_some(entity)))
    }

    /// The node with this name under `parent`, or at the top.
    pub fn child(&self, parent: Option<usize>, name: &[u8]) -> Option<usize> {
        let mut low = 0;
        let mut high = self.nodes.len();
        while low < high {
            let middle = low + (high - low) / 2;
            let (its_parent, its_name, _) = self.node(middle)?;
            match (its_parent, its_name).cmp(&(parent, name)) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Greater => high = middle,
                std::cmp::Ordering::Equal => return Some(middle),
            }
        }
        None
    }

    /// The index of the entity at `path`.
    pub fn find(&self, path: &str) -> Option<u32> {
        let splits = path.match_indices(SEPARATOR).map(|(at, _)| (&path[..at], Some(&path[at + 1..])));
        splits.chain([(path, None)]).find_map(|(top, below)| {
            let mut names = below.into_iter().flat_map(|below| below.split(SEPARATOR));
            let top = self.child(None, top.as_bytes())?;
            self.node(names.try_fold(top, |node, name| self.child(Some(node), name.as_bytes()))?)?.2
        })
    }

    /// The path of the entity with this index.
    pub fn path_of(&self, entity: u32) -> Option<String> {
        let mut names = Vec::new();
        let mut next = Some(*self.node_of.get(entity as usize)? as usize);
        while let Some(node) = next {
            let (parent, name, _) = self.node(node)?;
            names.push(str::from_utf8(name).ok()?);
            next = parent;
        }
        names.reverse();
        Some(names.join("/"))
    }
}
