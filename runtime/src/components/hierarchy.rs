//! [`Hierarchy`]: who is whose child, kept beside the entities so that it costs no structural change.
//!
//! The children of each parent form a doubly linked list, in tables by entity index, so linking or unlinking one takes constant time.
//! Nothing tells the hierarchy that an entity has lost its `Parent`. Instead it remembers who was in each chunk, and the transform
//! system shows it the chunks that have changed.

use foldhash::HashMap;
use subscene_schema::Entity;

use crate::paged::Paged;

/// The [`Parent`](super::Parent) links as of the transform system's last run. It is a resource.
#[derive(Clone, Default)]
pub struct Hierarchy {
    /// By the parent's index. The list also has the children of earlier entities with that index.
    first_children: Paged<Next>,
    /// By the child's index.
    nodes: Paged<Node>,
    /// By archetype and chunk, the children that were there.
    residents: HashMap<(usize, usize), Vec<Entity>>,
    /// The tick that it is up to date with.
    pub(crate) synced: u64,
}

/// A child's index plus 1, or 0 at the end of a list.
#[derive(Clone, Copy, Default)]
struct Next(u32);

impl Next {
    #[inline]
    fn index(self) -> Option<u32> {
        self.0.checked_sub(1)
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The child's; 0 if no child has this index.
    version: u32,
    parent: Entity,
    previous: Next,
    next: Next,
    /// `Unknown`, except while an [`Outdated`] exists.
    mark: Mark,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Mark {
    #[default]
    Unknown,
    /// It or an ancestor is outdated, or its chain of parents never ends. Either way, no update starts below it.
    Covered,
    Clear,
}

#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub child: Entity,
    pub parent: Entity,
}

impl Hierarchy {
    /// The entities whose `Parent` is this one.
    pub fn children(&self, parent: Entity) -> impl Iterator<Item = Entity> {
        let mut children: Vec<_> = self.links_below(parent).map(|link| link.child).collect();
        children.sort_unstable();
        children.into_iter()
    }

    /// The entities whose chain of parents never ends. The transform system leaves them where they are.
    ///
    /// It looks at every link.
    pub fn cyclic(&self) -> impl Iterator<Item = Entity> {
        let all = self.residents.values().flatten().copied();
        let mut unreached: std::collections::BTreeSet<_> = all.clone().collect();
        let has_root_for_parent = |child: &Entity| self.node(self.nodes.get(child.index()).parent).is_none();
        let mut pending: Vec<_> = all.filter(has_root_for_parent).collect();
        while let Some(child) = pending.pop() {
            unreached.remove(&child);
            pending.extend(self.links_below(child).map(|link| link.child));
        }
        unreached.into_iter()
    }

    #[inline]
    fn node(&self, child: Entity) -> Option<Node> {
        Some(self.nodes.get(child.index())).filter(|node| node.version == child.version() && node.version != 0)
    }

    #[inline]
    pub(crate) fn links_below(&self, parent: Entity) -> impl Iterator<Item = Link> {
        let mut next = self.first_children.get(parent.index());
        let listed = std::iter::from_fn(move || {
            let index = next.index()?;
            let node = self.nodes.get(index);
            next = node.next;
            Some(Link { child: Entity::new(index, node.version), parent: node.parent })
        });
        listed.filter(move |link| link.parent == parent)
    }

    /// Unlinks whoever was in this chunk and is no child now. Every changed chunk must have this before any has
    /// [`note_residents`](Self::note_residents), as an index may have passed from an entity in one to an entity in another.
    pub(crate) fn note_departures(&mut self, chunk: (usize, usize), is_child: impl Fn(Entity) -> bool) {
        for child in self.residents.remove(&chunk).into_iter().flatten() {
            if !is_child(child) {
                self.unlink(child);
            }
        }
    }

    pub(crate) fn note_residents(&mut self, chunk: (usize, usize), links: impl ExactSizeIterator<Item = Link>) {
        let mut residents = Vec::with_capacity(links.len());
        for link in links {
            residents.push(link.child);
            if self.node(link.child).is_none_or(|node| node.parent != link.parent) {
                self.unlink(link.child);
                self.link(link);
            }
        }
        self.residents.insert(chunk, residents);
    }

    #[inline]
    fn link(&mut self, Link { child, parent }: Link) {
        let own = Next(child.index() + 1);
        let next = std::mem::replace(self.first_children.get_mut(parent.index()), own);
        if let Some(sibling) = next.index() {
            self.nodes.get_mut(sibling).previous = own;
        }
        *self.nodes.get_mut(child.index()) = Node { version: child.version(), parent, next, ..Node::default() };
    }

    #[inline]
    fn unlink(&mut self, child: Entity) {
        let Some(node) = self.node(child) else { return };
        *self.nodes.get_mut(child.index()) = Node::default();
        match node.previous.index() {
            Some(sibling) => self.nodes.get_mut(sibling).next = node.next,
            None => *self.first_children.get_mut(node.parent.index()) = node.next,
        }
        if let Some(sibling) = node.next.index() {
            self.nodes.get_mut(sibling).previous = node.previous;
        }
    }
}

/// The children that need a new place in one run of the transform system.
pub(crate) struct Outdated<'h> {
    hierarchy: &'h mut Hierarchy,
    links: Vec<Link>,
}

impl<'h> Outdated<'h> {
    pub fn new(hierarchy: &'h mut Hierarchy) -> Self {
        Self { hierarchy, links: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, child: Entity) {
        let node = self.hierarchy.nodes.get_mut(child.index());
        if node.version == child.version() && node.mark == Mark::Unknown {
            node.mark = Mark::Covered;
            self.links.push(Link { child, parent: node.parent });
        }
    }

    /// Adds the children of the `len` entities whose indices count up from `first`.
    #[inline]
    pub fn add_children_of(&mut self, first: Entity, len: u32) {
        // Most of a level has no children.
        if self.hierarchy.first_children.is_blank(first.index(), first.index() + len - 1) {
            return;
        }
        for index in first.index()..first.index() + len {
            let mut next = self.hierarchy.first_children.get(index);
            while let Some(child) = next.index() {
                let node = self.hierarchy.nodes.get(child);
                next = node.next;
                if node.parent.version() == first.version() && node.mark == Mark::Unknown {
                    self.add(Entity::new(child, node.version));
                }
            }
        }
    }

    /// Those with no outdated ancestor. Updating them and their descendants updates each entity once, and after its parent.
    pub fn into_topmost(mut self) -> Vec<Link> {
        let mut links = std::mem::take(&mut self.links);
        let mut marked: Vec<u32> = links.iter().map(|link| link.child.index()).collect();
        links.retain(|link| self.mark_of(link.parent, &mut marked) == Mark::Clear);
        for index in marked {
            self.hierarchy.nodes.get_mut(index).mark = Mark::Unknown;
        }
        links
    }

    /// Marks the ancestors on the way, so that none is walked twice, and adds them to `marked`.
    #[inline]
    fn mark_of(&mut self, mut entity: Entity, marked: &mut Vec<u32>) -> Mark {
        let first_walked = marked.len();
        let found = loop {
            let Some(node) = self.hierarchy.node(entity) else { break Mark::Clear };
            if node.mark != Mark::Unknown {
                break node.mark;
            }
            // If the walk comes round to it again, this is the answer.
            self.hierarchy.nodes.get_mut(entity.index()).mark = Mark::Covered;
            marked.push(entity.index());
            entity = node.parent;
        };
        for index in &marked[first_walked..] {
            self.hierarchy.nodes.get_mut(*index).mark = found;
        }
        found
    }
}
