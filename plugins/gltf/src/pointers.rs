//! Finding the node that a property points to. Blender writes only its name, which each instance of a collection has again.

use std::collections::HashMap;
use std::ops::Range;

use subscene_baking::NewObject;

use crate::hierarchy::{Hierarchy, MOST_LEVELS};

/// Its position among the entries.
const DEFAULT_SCENE: usize = 0;

struct Entry<'h> {
    name: &'h str,
    /// A position in [`Pointers::entries`].
    parent: Option<usize>,
    /// Itself and its descendants.
    family: Range<usize>,
}

pub struct Pointers<'h> {
    /// Each scene and then its nodes, every one before its descendants. The nodes of no scene come last, as if they had one.
    entries: Vec<Entry<'h>>,
    /// By node.
    positions: Vec<Option<usize>>,
    by_name: HashMap<&'h str, Vec<usize>>,
}

impl<'h> Pointers<'h> {
    pub fn new(hierarchy: &'h Hierarchy) -> Self {
        let mut entries = Vec::new();
        let mut positions = vec![None; hierarchy.nodes.len()];
        let mut by_name = HashMap::<_, Vec<_>>::new();
        // A node that several scenes have counts as the default one's.
        let others = hierarchy.roots.iter().map(Vec::as_slice).chain([&hierarchy.loose[..]]);
        for roots in [hierarchy.default_roots()].into_iter().chain(others) {
            let mut pending: Vec<_> = roots.iter().rev().map(|root| (root, entries.len(), 0)).collect();
            entries.push(Entry { name: "", parent: None, family: entries.len()..entries.len() + 1 });
            while let Some((named, parent, depth)) = pending.pop() {
                if positions.get(named.index) != Some(&None) || depth > MOST_LEVELS {
                    continue;
                }
                let position = entries.len();
                positions[named.index] = Some(position);
                by_name.entry(named.name.as_str()).or_default().push(position);
                entries.push(Entry { name: &named.name, parent: Some(parent), family: position..position + 1 });
                pending.extend(
                    hierarchy.nodes[named.index].children.iter().rev().map(|child| (child, position, depth + 1)),
                );
            }
        }
        for position in (0..entries.len()).rev() {
            if let Some(parent) = entries[position].parent {
                entries[parent].family.end = entries[parent].family.end.max(entries[position].family.end);
            }
        }
        Self { entries, positions, by_name }
    }

    fn lineage(&self, position: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(position), |below| self.entries[*below].parent)
    }

    /// The names from below `top` down to `position`.
    fn names(&self, top: Option<usize>, position: usize) -> Vec<&'h str> {
        let below_top =
            self.lineage(position).take_while(|above| Some(*above) != top && self.entries[*above].parent.is_some());
        let mut names: Vec<_> = below_top.map(|above| self.entries[above].name).collect();
        names.reverse();
        names
    }

    /// A node's path from the top of its scene.
    pub fn path_of(&self, node: usize) -> Option<String> {
        Some(self.names(None, (*self.positions.get(node)?)?).join("/"))
    }

    /// A path to the nearest node of this name: from the node `start`, or with `None`, from the top.
    pub fn find(&self, name: &str, start: Option<usize>) -> Result<String, String> {
        let namesakes = self.by_name.get(&*NewObject::legal_name(name)).map_or(&[][..], Vec::as_slice);
        let start = start.and_then(|node| self.positions[node]);
        for (levels, above) in self.lineage(start.unwrap_or(DEFAULT_SCENE)).enumerate() {
            let family = &self.entries[above].family;
            let within = &namesakes
                [namesakes.partition_point(|it| *it < family.start)..namesakes.partition_point(|it| *it < family.end)];
            // A collection that is in the scene itself has its objects at the top, and its instances' further down.
            let own_child = || within.iter().take(1000).find(|it| self.entries[**it].parent == Some(above));
            let found = match within {
                [] => continue,
                [only] => only,
                _ => own_child()
                    .ok_or_else(|| format!("{} nodes named `{name}` are as near as each other", within.len()))?,
            };
            // A path that starts at the node holds wherever a part of the file is placed. Only `../` can start one.
            let mut names = vec![".."; levels];
            if let Some(start) = start.filter(|_| levels == 0) {
                names = vec!["..", self.entries[start].name];
            }
            names.extend(self.names(Some(above), *found));
            return Ok(names.join("/"));
        }
        Err(format!("there is no node `{name}`"))
    }
}
