//! Finding the objects that an edit has renamed, by their `was`.

use foldhash::HashMap;
use subscene_schema::names::{self, SEPARATOR};
use subscene_schema::{Buffer, Component};

use super::outline::{Outline, TOP};
use crate::components::FormerPath;
use crate::storage::from_bytes;

/// The paths in a `was`: each one's hash, and how many levels above the object it starts. They are sorted.
type Claims = Vec<(u64, u32)>;

/// By node, for those that have any.
fn claims_of(outline: &Outline<'_>) -> HashMap<u32, Claims> {
    let mut by_source = HashMap::default();
    for (position, section) in (0..).zip(&outline.sections) {
        let Some(section) = section.filter(|section| section.entry.has_former_paths) else { continue };
        let image = &section.contents.image;
        for (index, archetype) in image.archetypes().iter().enumerate() {
            let column = archetype.layouts.iter().position(|layout| layout.name() == Buffer::<FormerPath>::SPEC.name);
            let Some(column) = column else { continue };
            for row in image.rows(index) {
                let stored: Option<Buffer<FormerPath>> =
                    image.stored(&row, column).ok().and_then(|(bytes, _)| from_bytes(bytes).ok());
                let mut claims: Claims =
                    stored.iter().flat_map(|formers| formers.iter()).map(|it| (it.path, it.up)).collect();
                claims.sort_unstable();
                by_source.insert((position, row.index()), claims);
            }
        }
    }
    if by_source.is_empty() {
        return HashMap::default();
    }
    let nodes = (0..).zip(&outline.nodes);
    nodes
        .filter_map(|(index, node)| Some((index, by_source.remove(&(node.source.section, node.source.index))?)))
        .collect()
}

/// The hash of each path below `top`, with its node.
fn paths_below(outline: &Outline<'_>, top: u32) -> HashMap<u64, u32> {
    let mut paths = HashMap::default();
    let mut pending = vec![(top, String::new())];
    while let Some((parent, prefix)) = pending.pop() {
        for child in outline.children(parent) {
            let node = outline.node(child);
            let name = if node.name.is_empty() {
                names::unnamed(node.number).into()
            } else {
                String::from_utf8_lossy(node.name)
            };
            let path = format!("{prefix}{name}");
            paths.insert(FormerPath::hash(&path), child);
            pending.extend(node.has_children().then(|| (child, format!("{path}{SEPARATOR}"))));
        }
    }
    paths
}

struct Search<'a> {
    old: &'a Outline<'a>,
    old_claims: HashMap<u32, Claims>,
    /// By an old node, the paths below it.
    paths: HashMap<u32, HashMap<u64, u32>>,
    /// By new node: its parent, and the old node that it is by its path or its `was`.
    parents: Vec<u32>,
    origins: Vec<Option<u32>>,
}

impl Search<'_> {
    /// The old node that a new one's claims lead to. Its ancestors' origins are known.
    fn claimed_by(&mut self, node: u32, claims: &Claims) -> Option<u32> {
        let mut candidates = Vec::new();
        for (hash, up) in claims {
            let mut lineage =
                std::iter::successors(Some(node), |below| (*below != TOP).then(|| self.parents[*below as usize]));
            if let Some(top) = lineage.nth((*up).max(1) as usize).and_then(|top| self.origins[top as usize]) {
                candidates.extend(self.paths.entry(top).or_insert_with(|| paths_below(self.old, top)).get(hash));
            }
        }
        // Another object may have taken an older name since. This one's past is the longest that is shorter than its own.
        let past_of = |old: &u32| self.old_claims.get(old).map_or(0, Vec::len);
        candidates.into_iter().filter(|old| past_of(old) < claims.len()).max_by_key(past_of)
    }
}

/// Each old node with the new one that it has become.
pub fn renamed(old: &Outline<'_>, new: &Outline<'_>) -> Vec<(u32, u32)> {
    let new_claims = claims_of(new);
    if new_claims.is_empty() {
        return Vec::new();
    }
    let old_claims = claims_of(old);
    // Most edits rename nothing, and need no table of all the nodes.
    let sorted = |outline: &Outline<'_>, claims: &HashMap<u32, Claims>| {
        let mut all: Vec<_> =
            claims.iter().map(|(node, claims)| (outline.node(*node).name.to_vec(), claims.clone())).collect();
        all.sort_unstable();
        all
    };
    if sorted(old, &old_claims) == sorted(new, &new_claims) {
        return Vec::new();
    }

    let mut old_children = HashMap::default();
    for parent in 0..old.nodes.len() as u32 {
        old_children
            .extend(old.children(parent).map(|child| ((parent, old.node(child).name, old.node(child).number), child)));
    }
    let count = new.nodes.len();
    let mut search = Search {
        old,
        old_claims,
        paths: HashMap::default(),
        parents: vec![TOP; count],
        origins: vec![Some(TOP); count],
    };
    let mut pairs = Vec::new();
    // A parent comes before its children.
    for parent in 0..count as u32 {
        for child in new.children(parent) {
            let key = search.origins[parent as usize].map(|old| (old, new.node(child).name, new.node(child).number));
            let namesake = key.and_then(|key| old_children.get(&key).copied());
            search.parents[child as usize] = parent;
            let claims = new_claims
                .get(&child)
                .filter(|claims| namesake.and_then(|it| search.old_claims.get(&it)) != Some(*claims));
            let claimed = claims.and_then(|claims| search.claimed_by(child, claims));
            search.origins[child as usize] = claimed.or(namesake);
            pairs.extend(claimed.map(|old| (old, child)));
        }
    }
    pairs
}
