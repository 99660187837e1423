//! [`Contents`]: an image and its links, which together say what a section's references and paths mean.

use std::sync::{Arc, OnceLock};

use subscene_schema::Entity;
use subscene_schema::blob::SharedBytes;
use subscene_schema::image::{Hash, Links, PathTable, SectionEntry, Target};
use subscene_schema::names::{self, SEPARATOR};

use super::path_index::{Label, PathIndex};
use super::{Damage, Image};

const NO_NODE: u32 = u32::MAX;

pub struct Contents {
    /// The section's number.
    pub number: u32,
    pub image: Arc<Image>,
    links: Option<StoredLinks>,
    /// These three are made when a path is first asked for, so that loading pays nothing for them. By node, its number if it
    /// is unnamed; by entity index, its node.
    ordinals: OnceLock<Option<Vec<u32>>>,
    nodes: OnceLock<Vec<u32>>,
    index: PathIndex,
}

struct StoredLinks {
    bytes: SharedBytes,
    imports: u32,
    hash: Hash,
    is_intact: OnceLock<bool>,
}

impl Contents {
    /// `links_file` is the whole of the file that the entry names, if it names one. No link is read yet.
    pub fn new(entry: &SectionEntry, image: Arc<Image>, links_file: Option<&SharedBytes>) -> Result<Self, Damage> {
        let mut links = None;
        if let Some(part) = &entry.links {
            let bytes = links_file.and_then(|file| file.slice(part.start, part.len));
            let bytes = bytes.filter(|bytes| Links::new(bytes, part.imports).is_some());
            let bytes = bytes.ok_or_else(|| Damage::new("a section's links are out of range"))?;
            links = Some(StoredLinks { bytes, imports: part.imports, hash: part.hash, is_intact: OnceLock::new() });
        }
        let number = entry.number;
        Ok(Self {
            number,
            image,
            links,
            ordinals: OnceLock::new(),
            nodes: OnceLock::new(),
            index: PathIndex::default(),
        })
    }

    pub fn check_links(&self) -> Result<(), Damage> {
        let is_intact = |links: &StoredLinks| *links.is_intact.get_or_init(|| blake3::hash(&links.bytes) == links.hash);
        super::require(self.links.as_ref().is_none_or(is_intact), "a section's links have the wrong checksum")
    }

    /// Unchecked, unless [`check_links`](Self::check_links) has been called.
    pub fn links(&self) -> Links<'_> {
        self.links.as_ref().and_then(|links| Links::new(&links.bytes, links.imports)).unwrap_or_default()
    }

    /// A function that gives what a stored reference means, or `None` if it is null or damaged.
    #[inline]
    pub fn targets(&self) -> impl Fn(Entity) -> Option<Target> + Copy {
        let links = self.links();
        let is_format_1 = self.image.format == 1;
        move |stored| match is_format_1 {
            true => Some(Target { section: stored.version().checked_sub(1)?, index: stored.index() }),
            false => links.target(self.number, stored),
        }
    }

    /// By node of the path table, its number among its unnamed siblings. Not for format 1, whose names have the numbers.
    pub fn ordinals(&self) -> Option<&[u32]> {
        let number_nodes = || {
            self.check_links().ok()?;
            Some(self.links().number_nodes(self.image.paths().ok()?))
        };
        self.ordinals.get_or_init(number_nodes).as_deref()
    }

    /// The index of the entity at `path`.
    pub fn find(&self, path: &str) -> Option<u32> {
        // A template's name has slashes of its own, so the first name may end at any of them.
        let splits = path.match_indices(SEPARATOR).map(|(at, _)| (&path[..at], Some(&path[at + 1..])));
        splits.chain([(path, None)]).find_map(|(top, below)| {
            let below = below.into_iter().flat_map(|below| below.split(SEPARATOR));
            self.find_names([top].into_iter().chain(below))
        })
    }

    fn find_names<'n>(&self, names: impl Iterator<Item = &'n str>) -> Option<u32> {
        if self.image.format == 1 {
            return self.image.sorted_paths()?.find(names);
        }
        let table = self.image.paths().ok()?;
        let mut found = None;
        for name in names {
            found = Some(match names::split_additional(name) {
                // Only at the top, as `Crate/+1` is not the path of `Crate+1`.
                Some(("", _)) if found.is_some() => return None,
                Some(("", _)) | None => self.child(table, found, name)?,
                Some((owner, rest)) => self.child(table, Some(self.child(table, found, owner)?), rest)?,
            });
        }
        table.node(found?)?.entity
    }

    fn child(&self, table: PathTable<'_>, parent: Option<u32>, name: &str) -> Option<u32> {
        let label = names::ordinal(name).map_or(Label::Name(name.as_bytes()), Label::Number);
        self.index.child(table, || self.ordinals(), parent, label)
    }

    /// The path of the entity with this index.
    pub fn path_of(&self, index: u32) -> Option<String> {
        if self.image.format == 1 {
            return self.image.sorted_paths()?.path_of(index);
        }
        let table = self.image.paths().ok()?;
        let mut lineage = Vec::new();
        let mut next = Some(*self.nodes.get_or_init(|| self.nodes_by_index(table)).get(index as usize)?);
        while let Some(position) = next {
            let node = table.node(position)?;
            lineage.push((position, str::from_utf8(node.name).ok()?));
            next = node.parent;
        }
        let mut path = String::new();
        for (position, name) in lineage.into_iter().rev() {
            let is_additional = matches!(names::split_additional(name), Some(("", _)));
            if !path.is_empty() && !is_additional {
                path.push(SEPARATOR);
            }
            match name {
                "" => path += &names::unnamed(self.ordinals()?[position as usize]),
                name => path += name,
            }
        }
        Some(path)
    }

    /// An entity's place in the table of paths, or else its index.
    pub fn order_of(&self, index: u32) -> Option<u32> {
        if self.image.format == 1 {
            return Some(index);
        }
        let table = self.image.paths().ok()?;
        self.nodes.get_or_init(|| self.nodes_by_index(table)).get(index as usize).copied()
    }

    /// Makes the tables that asking for paths has made for `earlier`, so that a game which goes on asking does not wait for them.
    pub fn prepare_paths_like(&self, earlier: &Self) {
        if earlier.nodes.get().is_some() {
            self.path_of(0);
        }
        if earlier.ordinals.get().is_some() {
            self.ordinals();
        }
    }

    fn nodes_by_index(&self, table: PathTable<'_>) -> Vec<u32> {
        let mut nodes = vec![NO_NODE; self.image.index_span as usize];
        for position in 0..table.node_count() {
            let entity = table.node(position).and_then(|node| node.entity);
            if let Some(node) = entity.and_then(|index| nodes.get_mut(index as usize)) {
                *node = position;
            }
        }
        nodes
    }
}
