//! [`Save`]: a saved game's bytes, read and checked.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use subscene_schema::blob::{BlobData, BlobType, SharedBytes};
use subscene_schema::image::HEADER_BYTES;
use subscene_schema::image::save::{self, Base, Body, Change, Identity, Name};
use subscene_schema::{Field, Layout, Type};

use super::SaveError;
use crate::scene::state::Fields;

const DEFAULT_MEMORY_LIMIT: u64 = 4 << 30;
/// No entity has more components than this.
const MOST_CHANGES: usize = 4096;

/// A saved game, ready for [`World::resume`](crate::World::resume). `Display` shows it as text.
pub struct Save {
    header: Vec<u8>,
    /// Every position in it has been checked.
    pub(super) body: Body,
    pub(super) layouts: Vec<Arc<Layout>>,
    pub(super) blobs: Vec<Arc<BlobData>>,
    pub(super) memory_limit: u64,
}

pub(super) fn check_len(len: usize) -> Result<(), SaveError> {
    if len > save::MOST_BYTES {
        return Err(SaveError::TooLarge(format!("it has over {} MiB", save::MOST_BYTES >> 20)));
    }
    Ok(())
}

pub(super) fn check_entity_count(count: usize) -> Result<(), SaveError> {
    if count > save::MOST_ENTITIES {
        return Err(SaveError::TooLarge(format!("it has over {} entities", save::MOST_ENTITIES)));
    }
    Ok(())
}

pub(super) fn check_counts(body: &Body) -> Result<(), SaveError> {
    check_entity_count(body.identities.len())?;
    if body.layouts.len() > save::MOST_LAYOUTS {
        return Err(SaveError::TooLarge(format!("it has over {} kinds of component", save::MOST_LAYOUTS)));
    }
    Ok(())
}

/// A layout takes memory for each element of its arrays, and so far more than its record does.
pub(super) fn layouts_of(body: &Body) -> Result<Vec<Arc<Layout>>, SaveError> {
    let mut layouts = Vec::new();
    let mut fields = 0usize;
    for record in &body.layouts {
        let layout = record.to_layout().map_err(SaveError::damaged)?;
        fields = fields.saturating_add(count_fields(layout.ty()));
        if fields > save::MOST_FIELDS {
            return Err(SaveError::TooLarge(format!("its components have over {} fields", save::MOST_FIELDS)));
        }
        layouts.push(Arc::new(layout));
    }
    Ok(layouts)
}

fn count_fields(ty: &Type) -> usize {
    let sum = |fields: &[Field]| fields.iter().map(|field| count_fields(&field.ty)).fold(1, usize::saturating_add);
    match ty {
        Type::Struct(ty) => sum(&ty.fields),
        Type::Enum(ty) => ty.variants.iter().map(|variant| sum(&variant.fields)).fold(0, usize::saturating_add),
        Type::Array(element, count) => count_fields(element).saturating_mul(*count as usize),
        _ => 1,
    }
}

fn require(holds: bool, fault: &str) -> Result<(), SaveError> {
    if holds { Ok(()) } else { Err(SaveError::damaged(fault)) }
}

impl Save {
    /// Reads a file that [`Capture::write`](super::Capture::write) wrote. Any thread can do it.
    pub fn read(file: impl AsRef<Path>) -> Result<Self, SaveError> {
        let file = file.as_ref();
        let failed = SaveError::io("read", file);
        let opened = File::open(file).map_err(&failed)?;
        check_len(opened.metadata().map_err(&failed)?.len().try_into().unwrap_or(usize::MAX))?;
        let mut bytes = Vec::new();
        opened.take(save::MOST_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(&failed)?;
        Self::from_bytes(&bytes)
    }

    /// Reads only a file's header, as for a list of slots. The rest may still turn out to be damaged.
    pub fn read_header(file: impl AsRef<Path>) -> Result<Vec<u8>, SaveError> {
        let file = file.as_ref();
        let read = || {
            let opened = File::open(file)?;
            let mut bytes = Vec::new();
            (&opened).take(HEADER_BYTES as u64).read_to_end(&mut bytes)?;
            opened.take(save::header_len(&bytes) - HEADER_BYTES as u64).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        Ok(save::read_header(&read().map_err(SaveError::io("read", file))?).map_err(SaveError::of_format)?.data)
    }

    /// Reads what [`Capture::to_bytes`](super::Capture::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, SaveError> {
        check_len(bytes.len())?;
        let (header, mut body) = save::from_bytes(bytes).map_err(SaveError::of_format)?;
        check_counts(&body)?;
        let layouts = layouts_of(&body)?;
        let types = body.blob_types.iter().map(|parts| BlobType::new(Type::from_parts(parts)?));
        let types: Vec<_> = types.collect::<Result<_, _>>().map_err(SaveError::damaged)?;
        let mut blobs = Vec::new();
        for blob in std::mem::take(&mut body.blobs) {
            let ty = types.get(blob.ty as usize).ok_or_else(|| SaveError::damaged("a blob has no type"))?;
            let data = BlobData::new(ty.clone(), ty.hash_of(&blob.bytes), SharedBytes::copy_of(&blob.bytes));
            blobs.push(Arc::new(data.map_err(SaveError::damaged)?));
        }
        let save = Self { header: header.data, body, layouts, blobs, memory_limit: DEFAULT_MEMORY_LIMIT };
        save.check_tables()?;
        save.check_records()?;
        Ok(save)
    }

    /// What the game gave to [`Capture::with_header`](super::Capture::with_header).
    pub fn header(&self) -> &[u8] {
        &self.header
    }

    /// Makes resuming refuse it if its entities and sections would take more than this. It is 4 GiB otherwise.
    pub fn with_memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    fn has_text(&self, position: u32) -> bool {
        (position as usize) < self.body.texts.len()
    }

    fn check_tables(&self) -> Result<(), SaveError> {
        let body = &self.body;
        let numbers = || body.scenes.iter().map(|scene| scene.number);
        require(
            numbers().is_sorted_by(|a, b| a < b) && numbers().all(|number| number < 1 << 62),
            "its scenes are out of order",
        )?;
        require(body.latest_scene < 1 << 62, "it has had too many scenes")?;
        require(body.shapes.iter().all(|shape| shape.len() <= MOST_CHANGES), "an object has too many components")?;
        require(body.shapes.iter().flatten().all(|name| self.has_text(*name)), "a component has no name")?;
        require(body.origins.iter().all(|origin| self.scene(origin.scene).is_some()), "a section has no scene")?;
        for identity in &body.identities {
            let Identity::Baked { origin, name, .. } = identity else { continue };
            require((*origin as usize) < body.origins.len(), "an object has no section")?;
            if let Name::Likeness(likeness) = name {
                let has_shape = (likeness.shape as usize) < body.shapes.len();
                require(
                    has_shape && self.has_text(likeness.below) && self.has_text(likeness.rest),
                    "an object has no name",
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn scene(&self, number: u64) -> Option<&save::Scene> {
        self.body.scenes.get(self.body.scenes.binary_search_by_key(&number, |scene| scene.number).ok()?)
    }

    pub(super) fn identity(&self, number: u32) -> Option<&Identity> {
        self.body.identities.get((number as usize).checked_sub(1)?)
    }

    fn check_records(&self) -> Result<(), SaveError> {
        let mut seen = HashSet::default();
        for batch in &self.body.batches {
            let mut is_in_copy = false;
            for record in &batch.records {
                let needs_baked = matches!(record.base, Base::Baked | Base::Visitor | Base::Destroyed(_));
                let is_baked = self.identity(record.entity).map(|identity| *identity != Identity::Spawned);
                require(
                    is_baked == Some(needs_baked) && seen.insert(record.entity),
                    "a record is for the wrong entity",
                )?;
                let is_member = matches!(record.base, Base::Member(_));
                require(is_in_copy || !is_member, "a part of a copy has no root")?;
                is_in_copy = is_member || matches!(record.base, Base::Copy(..));
                require(record.changes.len() <= MOST_CHANGES, "an entity has too many components")?;
                for change in &record.changes {
                    require(self.is_valid(change), "a value is not valid")?;
                }
            }
        }
        Ok(())
    }

    fn is_valid(&self, change: &Change) -> bool {
        match change {
            Change::Removed { name } | Change::Managed { name, .. } => self.has_text(*name),
            Change::Set { layout, fields, bytes, .. } => {
                (*layout as usize) < self.layouts.len() && self.fields(*layout, fields, bytes).is_valid()
            }
            Change::Regrouped { .. } => true,
        }
    }

    /// The bytes that its names would take if each mention had a copy, as it may in a record or a loss.
    pub(super) fn spelled_out_bytes(&self) -> u64 {
        let mut bytes = 0;
        for identity in &self.body.identities {
            bytes += self.name_len(identity);
        }
        for record in self.body.batches.iter().flat_map(|batch| &batch.records) {
            let owner = self.identity(record.entity).map_or(0, |identity| self.name_len(identity));
            for change in &record.changes {
                bytes += match change {
                    Change::Removed { name } => self.text_len(*name),
                    Change::Managed { name, .. } => self.text_len(*name) + owner,
                    Change::Set { layout, .. } => self.layouts[*layout as usize].name().len() as u64,
                    Change::Regrouped { .. } => 0,
                };
            }
        }
        bytes
    }

    fn text_len(&self, position: u32) -> u64 {
        self.body.texts[position as usize].len() as u64
    }

    fn name_len(&self, identity: &Identity) -> u64 {
        match identity {
            Identity::Baked { name: Name::Path(path), .. } => path.len() as u64,
            Identity::Baked { name: Name::Likeness(likeness), .. } => {
                let components = self.body.shapes[likeness.shape as usize].len() as u64;
                self.text_len(likeness.below) + self.text_len(likeness.rest) + components
            }
            _ => 0,
        }
    }

    pub(super) fn fields(&self, layout: u32, numbers: &[u16], bytes: &[u8]) -> Fields {
        Fields { layout: self.layouts[layout as usize].clone(), numbers: numbers.into(), bytes: bytes.into() }
    }
}

impl std::fmt::Debug for Save {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Save").field("entities", &self.body.identities.len()).finish_non_exhaustive()
    }
}
