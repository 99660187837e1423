//! [`Hierarchy`]: who is whose child, kept beside the entities so that it costs no structural change.

use std::sync::OnceLock;

use foldhash::HashMap;
use subscene_schema::Entity;

/// The [`Parent`](super::Parent) links as of the transform system's last run. It is a resource.
#[derive(Default)]
pub struct Hierarchy {
    /// By depth, so that a parent's own link comes in an earlier level. The last holds those in, or below, a cycle.
    levels: Vec<Vec<Link>>,
    /// Only made if it is asked for.
    by_parent: OnceLock<Vec<Link>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub child: Entity,
    pub parent: Entity,
}

impl Hierarchy {
    pub(crate) fn new(links: impl Iterator<Item = Link>, parent_of: impl Fn(Entity) -> Option<Entity>) -> Self {
        // Only entities that are both parent and child get an entry; `None` while one is being walked, or in a cycle.
        let mut depths = HashMap::<Entity, Option<usize>>::default();
        let mut levels: Vec<Vec<Link>> = Vec::new();
        let mut cyclic = Vec::new();
        let mut walked = Vec::new();
        for link in links {
            // Up to a root, or to an ancestor whose depth is known.
            let mut at = link.parent;
            let mut depth = loop {
                let Some(above) = parent_of(at) else { break Some(0) };
                if let Some(known) = depths.get(&at) {
                    break *known;
                }
                depths.insert(at, None);
                walked.push(at);
                at = above;
            };
            // And down again, so that no ancestor is walked twice.
            while let Some(ancestor) = walked.pop() {
                depth = depth.map(|depth| depth + 1);
                depths.insert(ancestor, depth);
            }
            let Some(depth) = depth else {
                cyclic.push(link);
                continue;
            };
            if levels.len() <= depth {
                levels.resize_with(depth + 1, Vec::new);
            }
            levels[depth].push(link);
        }
        levels.push(cyclic);
        Self { levels, by_parent: OnceLock::new() }
    }

    /// The links that lead up to a root, a depth at a time.
    pub(crate) fn levels(&self) -> &[Vec<Link>] {
        self.levels.split_last().map_or(&[], |(_, sound)| sound)
    }

    /// The entities whose `Parent` is this one.
    pub fn children(&self, parent: Entity) -> impl Iterator<Item = Entity> {
        let links = self.by_parent.get_or_init(|| {
            let mut links = self.levels.concat();
            links.sort_unstable_by_key(|link| (link.parent, link.child));
            links
        });
        let from_first = &links[links.partition_point(|link| link.parent < parent)..];
        from_first.iter().take_while(move |link| link.parent == parent).map(|link| link.child)
    }

    /// The entities whose chain of parents never ends. The transform system leaves them where they are.
    pub fn cyclic(&self) -> impl Iterator<Item = Entity> {
        self.levels.last().into_iter().flatten().map(|link| link.child)
    }
}
