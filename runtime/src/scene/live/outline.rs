//! One version of a scene as a tree of names, across the sections that have changed.

use foldhash::HashMap;
use subscene_schema::names;

use crate::image::{Contents, Damage};
use crate::scene::LoadError;
use crate::scene::translate::Translator;

/// The node that stands for the scene itself. It is nobody's child or sibling, so in a link between nodes it means none.
pub const TOP: u32 = 0;
/// Added to the number of an entity that a baking system made, which puts it after the unnamed objects.
const MADE_BY_SYSTEM: u32 = 1 << 31;

/// An entity of one version.
#[derive(Clone, Copy, PartialEq)]
pub struct Source {
    /// A position among that version's sections.
    pub section: u32,
    pub index: u32,
}

impl Source {
    /// Stands for no entity. There is a source for each entity, and an `Option` would make those tables half as large again.
    pub const NONE: Self = Self { section: u32::MAX, index: u32::MAX };
}

/// What tells a node from its siblings: a name, or else an empty name and a number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key<'a> {
    parent: u32,
    name: &'a [u8],
    number: u32,
}

pub struct Node<'a> {
    /// Empty if it is known only by its position.
    pub name: &'a [u8],
    /// That position, among its unnamed siblings.
    pub number: u32,
    /// `NONE` if its entity is in a section that has not changed.
    pub source: Source,
    first_child: u32,
    last_child: u32,
    next_sibling: u32,
}

pub struct Outline<'a> {
    /// A parent comes before its children.
    pub nodes: Vec<Node<'a>>,
    /// `None` for those that are left out.
    pub sections: Vec<Option<&'a Translator>>,
    /// The nodes that a later section's table may have too, as an ancestor is in the table of each section below it.
    shared: HashMap<Key<'a>, u32>,
}

impl<'a> Key<'a> {
    /// From a name as a path spells it, without the suffix of an additional entity.
    fn spelled(parent: u32, name: &'a str) -> Self {
        let made_by_system = names::split_additional(name).filter(|(owner, _)| parent == TOP && owner.is_empty());
        let number = match made_by_system {
            Some((_, suffix)) => suffix.parse().ok().map(|number: u32| number | MADE_BY_SYSTEM),
            None => names::ordinal(name),
        };
        match number {
            Some(number) => Self { parent, name: b"", number },
            None => Self { parent, name: name.as_bytes(), number: 0 },
        }
    }
}

impl<'a> Node<'a> {
    fn new(name: &'a [u8], number: u32) -> Self {
        Self { name, number, source: Source::NONE, first_child: TOP, last_child: TOP, next_sibling: TOP }
    }

    pub fn has_children(&self) -> bool {
        self.first_child != TOP
    }
}

fn broken() -> Damage {
    Damage::new("its object paths are not a tree")
}

impl<'a> Outline<'a> {
    pub fn new(sections: Vec<Option<&'a Translator>>) -> Result<Self, LoadError> {
        let mut included: Vec<_> =
            sections.iter().zip(0u32..).filter_map(|(section, position)| Some(((*section)?, position))).collect();
        // The last one's nodes need not be noted for later ones, so that is the largest.
        included.sort_by_key(|(section, _)| section.entry.entities);

        let entities: usize = included.iter().map(|(section, _)| section.entry.entities as usize).sum();
        let mut nodes = Vec::with_capacity(entities + entities / 8 + 1);
        nodes.push(Node::new(b"", 0));
        let mut outline = Self { nodes, sections, shared: HashMap::default() };
        for (order, &(section, position)) in included.iter().enumerate() {
            let is_last = order + 1 == included.len();
            outline.add(position, &section.contents, is_last).map_err(|error| section.damaged(error))?;
        }
        Ok(outline)
    }

    fn add(&mut self, section: u32, contents: &'a Contents, is_last: bool) -> Result<(), Damage> {
        let image = &contents.image;
        let table = image.paths()?;
        // By index, whether there is an entity that no node has claimed yet.
        let mut is_unclaimed = vec![false; image.index_span() as usize];
        for chunk in image.archetypes().iter().flat_map(|archetype| &archetype.chunks) {
            is_unclaimed[chunk.first_index as usize..][..chunk.rows].fill(true);
        }

        // For each node of this section's table, the outline's.
        let mut merged = Vec::with_capacity(table.node_count() as usize);
        for position in 0..table.node_count() {
            let stored = table.node(position).ok_or_else(broken)?;
            let parent = stored.parent.map_or(TOP, |parent| merged[parent as usize]);
            let node = match stored.name {
                name if image.format() == 1 => self.add_spelled(parent, str::from_utf8(name).map_err(|_| broken())?),
                [] => {
                    let number = contents.ordinals().ok_or_else(broken)?[position as usize];
                    self.find_or_add(Key { parent, name: b"", number }, !is_last)
                }
                name @ [b'+', ..] => {
                    self.find_or_add(Key::spelled(parent, str::from_utf8(name).map_err(|_| broken())?), !is_last)
                }
                name => self.find_or_add(Key { parent, name, number: 0 }, !is_last),
            };
            if let Some(index) = stored.entity {
                if !is_unclaimed.get_mut(index as usize).is_some_and(std::mem::take) {
                    return Err(broken());
                }
                self.nodes[node as usize].source = Source { section, index };
            }
            merged.push(node);
        }
        Ok(())
    }

    /// Format 1 has an additional entity beside its owner, as `Crate+1`. Here it is the owner's child, as in later formats.
    fn add_spelled(&mut self, parent: u32, name: &'a str) -> u32 {
        match names::split_additional(name) {
            Some((owner, suffix)) if !owner.is_empty() => {
                let owner = self.find_or_add(Key::spelled(parent, owner), true);
                self.find_or_add(Key::spelled(owner, suffix), true)
            }
            _ => self.find_or_add(Key::spelled(parent, name), true),
        }
    }

    #[inline]
    fn find_or_add(&mut self, key: Key<'a>, may_be_shared: bool) -> u32 {
        if let Some(node) = self.shared.get(&key) {
            return *node;
        }
        let node = self.nodes.len() as u32;
        self.nodes.push(Node::new(key.name, key.number));
        match std::mem::replace(&mut self.nodes[key.parent as usize].last_child, node) {
            TOP => self.nodes[key.parent as usize].first_child = node,
            elder => self.nodes[elder as usize].next_sibling = node,
        }
        if may_be_shared {
            self.shared.insert(key, node);
        }
        node
    }

    #[inline]
    pub fn node(&self, node: u32) -> &Node<'a> {
        &self.nodes[node as usize]
    }

    pub fn children(&self, parent: u32) -> impl Iterator<Item = u32> {
        let link = |node: u32| (node != TOP).then_some(node);
        std::iter::successors(link(self.node(parent).first_child), move |elder| link(self.node(*elder).next_sibling))
    }
}
