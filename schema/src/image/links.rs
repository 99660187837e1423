//! What a section needs to know of the rest of its scene. It is kept out of the image, so that an edit elsewhere leaves that alone.

use super::PathTable;
use crate::Entity;

/// In a stored reference, the "version" that makes its index one of the image's own, or a position among its imports.
const OWN: u32 = 1;
const IMPORT: u32 = 2;

/// An entity of a scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The section's number.
    pub section: u32,
    pub index: u32,
}

/// One section's part of a links file.
#[derive(Clone, Copy, Default)]
pub struct Links<'a> {
    /// The section and index of each entity outside that the image refers to.
    pub imports: &'a [[u32; 2]],
    /// In order, each unnamed node whose number is not one more than that of the last unnamed sibling in its table, or 0 for
    /// the first; and that number.
    pub ordinals: &'a [[u32; 2]],
}

impl<'a> Links<'a> {
    pub fn new(bytes: &'a [u8], imports: u32) -> Option<Self> {
        let (imports, ordinals) = bytemuck::try_cast_slice(bytes).ok()?.split_at_checked(imports as usize)?;
        Some(Self { imports, ordinals })
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [bytemuck::cast_slice(self.imports), bytemuck::cast_slice(self.ordinals)].concat()
    }

    /// How an image stores a reference to one of its own entities.
    pub fn own(index: u32) -> Entity {
        Entity::new(index, OWN)
    }

    /// How it stores one to the import at this position.
    pub fn import(position: u32) -> Entity {
        Entity::new(position, IMPORT)
    }

    /// What a reference in the image of `section` means. `None` if it is null or damaged.
    #[inline]
    pub fn target(self, section: u32, stored: Entity) -> Option<Target> {
        match stored.version() {
            OWN => Some(Target { section, index: stored.index() }),
            IMPORT => self.imports.get(stored.index() as usize).map(|&[section, index]| Target { section, index }),
            _ => None,
        }
    }

    /// By node, its number among its unnamed siblings in the whole scene, or 0 if it has a name.
    pub fn number_nodes(self, table: PathTable<'_>) -> Vec<u32> {
        let count = table.node_count();
        let mut numbers = vec![0; count as usize];
        // By parent plus one, the number that its next unnamed child has, unless that is listed.
        let mut implied = vec![0u32; count as usize + 1];
        let mut listed = self.ordinals.iter().peekable();
        for position in 0..count {
            let Some(node) = table.node(position).filter(|node| node.name.is_empty()) else { continue };
            let implied = &mut implied[node.parent.map_or(0, |parent| parent as usize + 1)];
            let number = listed.next_if(|[node, _]| *node == position).map_or(*implied, |[_, number]| *number);
            numbers[position as usize] = number;
            *implied = number.wrapping_add(1);
        }
        numbers
    }
}
