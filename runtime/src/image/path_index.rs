//! Finding a node's child in a table of paths that is in the order of the scene.
//!
//! Most games look up a few paths, for which a scan is quicker than building an index. One that looks up many gets an index
//! once the scans have cost about as much.

use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use subscene_schema::image::PathTable;

/// How many times over the table is scanned before it is indexed.
const SCANS: usize = 4;

/// What tells a node from its siblings.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Label<'a> {
    Name(&'a [u8]),
    Number(u32),
}

#[derive(Default)]
pub struct PathIndex {
    scanned_nodes: AtomicUsize,
    hasher: RandomState,
    /// The nodes' positions, by parent and label.
    positions: OnceLock<HashTable<u32>>,
}

/// A node's parent and label. `None` if it is damaged, or is unnamed and has no number among `ordinals`.
#[inline]
fn key_of<'a>(table: PathTable<'a>, ordinals: &[u32], position: u32) -> Option<(Option<u32>, Label<'a>)> {
    let node = table.node(position)?;
    let label = match node.name {
        [] => Label::Number(*ordinals.get(position as usize)?),
        name => Label::Name(name),
    };
    Some((node.parent, label))
}

impl PathIndex {
    /// The position of the child of `parent`, or of the node at the top, that has this label.
    pub fn child<'a>(
        &self,
        table: PathTable<'a>,
        ordinals: impl Fn() -> Option<&'a [u32]>,
        parent: Option<u32>,
        label: Label<'_>,
    ) -> Option<u32> {
        let wanted = (parent, label);
        let count = table.node_count();
        if self.scanned_nodes.load(Ordering::Relaxed) / SCANS >= count as usize {
            let ordinals = ordinals().unwrap_or_default();
            let positions = self.positions.get_or_init(|| self.build(table, ordinals));
            let is_wanted = |position: &u32| key_of(table, ordinals, *position) == Some(wanted);
            return positions.find(self.hasher.hash_one(Some(wanted)), is_wanted).copied();
        }
        let ordinals = if matches!(label, Label::Number(_)) { ordinals()? } else { &[] };
        let first = parent.map_or(0, |parent| parent + 1);
        let found = (first..count).find(|position| key_of(table, ordinals, *position) == Some(wanted));
        self.scanned_nodes.fetch_add((found.unwrap_or(count) - first) as usize, Ordering::Relaxed);
        found
    }

    fn build(&self, table: PathTable<'_>, ordinals: &[u32]) -> HashTable<u32> {
        let key = |position: &u32| key_of(table, ordinals, *position);
        let hash = |position: &u32| self.hasher.hash_one(key(position));
        let mut positions = HashTable::with_capacity(table.node_count() as usize);
        for position in 0..table.node_count() {
            // Of equal nodes, which only damage makes, the first is kept. All of them would make each search long.
            positions.entry(hash(&position), |other| key(other) == key(&position), hash).or_insert(position);
        }
        positions
    }
}
