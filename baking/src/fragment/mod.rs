//! Baked objects in a compact form that needs neither their text nor their world.
//!
//! A [`Fragment`] is what one run of the stages leaves: an [`Item`] for each name in a path, and a row of bytes for each entity.
//! Nothing in it depends on where in the scene its objects are. So images can be written from ranges of many fragments, some
//! made just now and some kept from before an edit.
//!
//! ```text
//! bytes:  | name | value of each column | extent | elements of buffers | name | ...
//!         ^ Item::start
//! ```

mod extract;
mod row_type;

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use subscene_runtime::{Aabb, Entity};
use subscene_schema::blob::BlobData;

pub use extract::extract;
pub use row_type::{Column, RowType, RowTypes};

use crate::path::SourcePath;

/// What a reference to an entity means while it is in a row.
#[derive(Clone, Copy)]
pub enum Reference {
    /// An item of the same fragment.
    Item(u32),
    /// The item above this one, which may be in any fragment.
    Parent,
}

impl Reference {
    fn to_entity(self) -> Entity {
        match self {
            Self::Item(item) => Entity::new(item, 1),
            Self::Parent => Entity::new(0, 2),
        }
    }

    /// `None` if it is null.
    #[inline]
    pub fn of(stored: Entity) -> Option<Self> {
        match stored.version() {
            1 => Some(Self::Item(stored.index())),
            2 => Some(Self::Parent),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Naming {
    /// It has a name of this many bytes.
    Named(u32),
    /// It has only this number.
    Numbered(u32),
    /// It has only a number, which depends on siblings that were baked apart.
    Counted,
}

/// An object, an additional entity, or an entity that a baking system made.
#[derive(Clone, Copy)]
pub struct Item {
    start: usize,
    pub naming: Naming,
    /// A position in [`Fragment::classes`]; `None` if it has no entity to write.
    pub class: Option<u32>,
    pub section: u32,
    /// How many ancestors it has.
    pub depth: u16,
    has_extent: bool,
}

#[derive(Default)]
pub struct Fragment {
    /// Its scene's.
    pub grid: Option<subscene_schema::image::Grid>,
    /// Each object, then its additional entities, then its descendants.
    pub items: Vec<Item>,
    /// A *class* is the items that may share a chunk: they have one row type, and the same shared and chunk values. This has
    /// each one's position in the scene's [`RowTypes`].
    pub classes: Vec<u32>,
    bytes: Vec<u8>,
    /// Adding an item's position gives a number that no other item of this process has.
    pub first_identity: u64,
    /// Those that the rows refer to, directly or not.
    pub blobs: HashMap<u64, Arc<BlobData>>,
    /// The items of each template, in order of path.
    pub templates: Vec<(SourcePath, Range<u32>)>,
}

/// An entity's values.
#[derive(Clone, Copy)]
pub struct Row<'f> {
    /// They run on to the end of the fragment.
    bytes: &'f [u8],
    has_extent: bool,
}

impl Item {
    fn name_end(&self) -> usize {
        match self.naming {
            Naming::Named(len) => self.start + len as usize,
            Naming::Numbered(_) | Naming::Counted => self.start,
        }
    }
}

impl Fragment {
    /// It is empty for an item that has only a number.
    #[inline]
    pub fn name(&self, item: &Item) -> &[u8] {
        &self.bytes[item.start..item.name_end()]
    }

    #[inline]
    pub fn row(&self, item: &Item) -> Row<'_> {
        Row { bytes: &self.bytes[item.name_end()..], has_extent: item.has_extent }
    }

    pub fn template(&self, path: &SourcePath) -> Option<Range<u32>> {
        let position = self.templates.binary_search_by(|(known, _)| known.cmp(path)).ok()?;
        Some(self.templates[position].1.clone())
    }
}

impl<'f> Row<'f> {
    /// The value of a column that is no buffer.
    #[inline]
    pub fn value(self, column: &Column) -> &'f [u8] {
        self.bytes(column.offset, column.width)
    }

    #[inline]
    pub fn bytes(self, offset: usize, len: usize) -> &'f [u8] {
        &self.bytes[offset..offset + len]
    }

    /// The elements of a buffer. Its column has where they start in the row, and their size.
    pub fn elements(self, column: &Column) -> &'f [u8] {
        let [start, len]: [u32; 2] = bytemuck::pod_read_unaligned(self.value(column));
        &self.bytes[start as usize..][..len as usize]
    }

    /// Whether an enableable component is on.
    pub fn is_enabled(self, column: &Column) -> bool {
        self.bytes[column.offset + column.width] != 0
    }

    /// The box whose corners are stored at this offset.
    #[inline]
    pub fn aabb(self, offset: usize) -> Aabb {
        let [min, max] = bytemuck::pod_read_unaligned(&self.bytes[offset..offset + size_of::<Aabb>()]);
        Aabb { min, max }
    }

    /// What its section's bounds must hold, if it has a place.
    #[inline]
    pub fn cover(self, row_type: &RowType) -> Option<Aabb> {
        let position = row_type.position?;
        let own = match row_type.world_bounds {
            Some(offset) => self.aabb(offset),
            None => Aabb::at(bytemuck::pod_read_unaligned(&self.bytes[position..position + 12])),
        };
        Some(if self.has_extent { own.union(self.aabb(row_type.row_bytes)) } else { own })
    }
}
