//! The table of object paths: a tree of names, in the order of the scene.
//!
//! An unnamed object's name is empty here, as its number depends on objects in other sections; see [`Links`](super::Links).
//! An additional entity is a child of its owner, named `+1` and so on.

const NONE: u32 = u32::MAX;
pub(super) const NODE_BYTES: usize = 12;

#[derive(Clone, Copy)]
pub struct PathNode<'a> {
    /// An earlier node.
    pub parent: Option<u32>,
    /// At the top, a template's name is its file's path, slashes and all.
    pub name: &'a [u8],
    /// Its entity's index in this section, if it has one here.
    pub entity: Option<u32>,
}

/// A table in an image. Every read is bounds-checked, so damage gives wrong answers at worst.
#[derive(Clone, Copy)]
pub struct PathTable<'a> {
    /// Parent + 1 (0 at the top), the end of its name, and its entity.
    nodes: &'a [[u32; 3]],
    names: &'a [u8],
}

impl<'a> PathTable<'a> {
    /// The bytes of a table. `None` if its names take more than 4 GiB.
    pub fn encode(nodes: impl ExactSizeIterator<Item = PathNode<'a>>) -> Option<Vec<u8>> {
        let count = nodes.len();
        let names_start = 4 + NODE_BYTES * count;
        // With room for names of a usual length, so that it is seldom moved.
        let mut bytes = Vec::with_capacity(names_start + 16 * count);
        bytes.extend(u32::try_from(count).ok()?.to_le_bytes());
        bytes.resize(names_start, 0);
        for (position, node) in nodes.enumerate() {
            bytes.extend_from_slice(node.name);
            let name_end = u32::try_from(bytes.len() - names_start).ok()?;
            let words = [node.parent.map_or(0, |parent| parent + 1), name_end, node.entity.unwrap_or(NONE)];
            bytes[4 + NODE_BYTES * position..][..NODE_BYTES].copy_from_slice(bytemuck::bytes_of(&words));
        }
        Some(bytes)
    }

    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (count, rest) = bytes.split_first_chunk()?;
        let (nodes, names) = rest.split_at_checked((u32::from_le_bytes(*count) as usize).checked_mul(NODE_BYTES)?)?;
        Self::of_parts(nodes, names)
    }

    pub(super) fn of_parts(nodes: &'a [u8], names: &'a [u8]) -> Option<Self> {
        Some(Self { nodes: bytemuck::try_cast_slice(nodes).ok()?, names })
    }

    /// Where its nodes are in its bytes.
    pub fn nodes(&self) -> super::Table {
        super::Table { start: size_of::<u32>(), width: NODE_BYTES, count: self.nodes.len() }
    }

    pub fn node_count(&self) -> u32 {
        self.nodes.len() as u32
    }

    #[inline]
    pub fn node(&self, position: u32) -> Option<PathNode<'a>> {
        let [parent, end, entity] = *self.nodes.get(position as usize).filter(|[parent, ..]| *parent <= position)?;
        let start = position.checked_sub(1).map_or(0, |previous| self.nodes[previous as usize][1]);
        let name = self.names.get(start as usize..end as usize)?;
        Some(PathNode { parent: parent.checked_sub(1), name, entity: (entity != NONE).then_some(entity) })
    }
}
