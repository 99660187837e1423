//! What may follow the `#` in `"kit.glb#Door"`.
//!
//! In this order: a scene's name; a node's path from its scene's name; its path in the default scene; or any end of its path that
//! no other node's has, such as its own name.

use std::collections::HashMap;

use subscene_baking::BakeError;
use unicode_normalization::UnicodeNormalization;

use crate::hierarchy::{Hierarchy, MOST_LEVELS, Named};

/// A scene, or a node.
pub struct Entry {
    pub named: Named,
    pub is_scene: bool,
    /// A position in [`Directory::entries`]. A top node's is its scene.
    pub parent: Option<usize>,
    /// Whether it is part of what the whole file stands for.
    pub is_default: bool,
}

pub struct Directory {
    /// Each before its children, and the default scene first. A node that several scenes have is listed in the first.
    pub entries: Vec<Entry>,
    by_folded_name: HashMap<String, Vec<usize>>,
}

/// How well a path matches an entry, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    FromScene,
    InDefaultScene,
    OutsideScenes,
    End,
}

fn folded(name: &str) -> String {
    name.nfc().collect::<String>().to_lowercase()
}

impl Directory {
    pub fn new(hierarchy: &Hierarchy) -> Self {
        let mut directory = Self { entries: Vec::new(), by_folded_name: HashMap::new() };
        let mut is_listed = vec![false; hierarchy.nodes.len()];
        let others = (0..hierarchy.scenes.len()).filter(|scene| Some(*scene) != hierarchy.default_scene);
        for scene in hierarchy.default_scene.into_iter().chain(others).map(Some).chain([None]) {
            let is_default = scene == hierarchy.default_scene;
            let parent = scene.map(|scene| {
                directory.add(Entry {
                    named: hierarchy.scenes[scene].clone(),
                    is_scene: true,
                    parent: None,
                    is_default,
                })
            });
            let roots = scene.map_or(&hierarchy.loose, |scene| &hierarchy.roots[scene]);
            let mut pending: Vec<_> = roots.iter().rev().map(|root| (root, parent, 0)).collect();
            while let Some((named, parent, depth)) = pending.pop() {
                // Faults are for whoever places the node to report.
                if is_listed.get(named.index) != Some(&false) || depth > MOST_LEVELS {
                    continue;
                }
                is_listed[named.index] = true;
                let position = directory.add(Entry { named: named.clone(), is_scene: false, parent, is_default });
                let children = hierarchy.nodes[named.index].children.iter().rev();
                pending.extend(children.map(|child| (child, Some(position), depth + 1)));
            }
        }
        directory
    }

    fn add(&mut self, entry: Entry) -> usize {
        self.by_folded_name.entry(folded(&entry.named.name)).or_default().push(self.entries.len());
        self.entries.push(entry);
        self.entries.len() - 1
    }

    /// An entry and its ancestors, upwards.
    pub fn lineage<'d>(&'d self, entry: &'d Entry) -> impl Iterator<Item = &'d Entry> {
        std::iter::successors(Some(entry), |entry| entry.parent.map(|parent| &self.entries[parent]))
    }

    fn namesakes(&self, name: &str) -> impl Iterator<Item = &Entry> {
        self.by_folded_name.get(&folded(name)).into_iter().flatten().map(|position| &self.entries[*position])
    }

    /// The path that names an entry: from its scene's name, unless that is the default one and can be left out.
    pub fn path_of(&self, entry: &Entry) -> String {
        let mut lineage: Vec<_> = self.lineage(entry).collect();
        if let [.., top, scene] = lineage[..]
            && scene.is_scene
            && scene.is_default
            && !self.namesakes(&top.named.name).any(|other| other.is_scene)
        {
            lineage.pop();
        }
        Vec::from_iter(lineage.iter().rev().map(|entry| entry.named.name.as_str())).join("/")
    }

    fn matches(&self, entry: &Entry, path: &str) -> Option<Match> {
        let mut lineage = self.lineage(entry);
        let mut first = entry;
        for name in path.rsplit('/') {
            first = lineage.next().filter(|entry| entry.named.name.nfc().eq(name.nfc()))?;
        }
        Some(match lineage.next() {
            None if first.is_scene => Match::FromScene,
            None => Match::OutsideScenes,
            Some(above) if above.is_scene && above.is_default => Match::InDefaultScene,
            Some(_) => Match::End,
        })
    }

    pub fn find(&self, path: &str) -> Result<&Entry, BakeError> {
        let name = path.rsplit('/').next().unwrap_or_default();
        let mut found: Vec<_> =
            self.namesakes(name).filter_map(|entry| Some((self.matches(entry, path)?, entry))).collect();
        found.sort_by_key(|(quality, _)| *quality);
        match found[..] {
            [(Match::End, first), (_, second), ..] => {
                let help = format!("write its path, such as `#{}` or `#{}`", self.path_of(first), self.path_of(second));
                Err(BakeError::new(format!("{} nodes are named `{path}`", found.len())).help(help))
            }
            [(_, entry), ..] => Ok(entry),
            [] => {
                let similar =
                    self.namesakes(name).next().map(|entry| format!("did you mean `#{}`?", self.path_of(entry)));
                let help = similar.unwrap_or("`bake inspect` lists a model's scenes and nodes".into());
                Err(BakeError::new(format!("there is no scene or node `{path}`")).help(help))
            }
        }
    }
}
