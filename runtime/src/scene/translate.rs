//! Reading an image's entities one at a time, as the values that they would have in a world.
//!
//! This is the slow way in, for old layouts and for live link. The quick way adopts whole chunks.

use std::sync::Arc;

use subscene_schema::image::SectionEntry;
use subscene_schema::{Component, Entity, Kind, Layout, TypeError};

use super::convert::Converter;
use super::instance::Handles;
use super::placement::Placer;
use super::{Library, LoadError};
use crate::blobs::Succession;
use crate::components::LocalTransform;
use crate::error::Error;
use crate::image::{Contents, Damage, ImageArchetype, ImageRow};
use crate::storage::{ComponentInfo, RawComponent, Storage, fix_values, mismatch};

/// What turns a scene's stored values into one instance's. It holds nothing of the world, so any thread can use it.
#[derive(Clone)]
pub struct Setting {
    pub library: Library,
    pub handles: Arc<Handles>,
    pub placement: Option<LocalTransform>,
}

/// One value, ready for a world.
#[derive(Clone)]
pub struct Part {
    pub layout: Arc<Layout>,
    pub bytes: Vec<u8>,
    pub enabled: bool,
}

impl Part {
    pub fn is<T: Component>(&self) -> bool {
        self.layout.name() == T::SPEC.name
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.layout.name() == other.layout.name() && self.bytes == other.bytes && self.enabled == other.enabled
    }

    /// The entities that a linked group lists.
    pub fn members(&self) -> impl Iterator<Item = Entity> + use<'_> {
        self.bytes.as_chunks().0.iter().map(|bits| Entity::from_bits(u64::from_le_bytes(*bits)))
    }
}

pub struct ColumnPlan {
    /// The component as the world has it.
    pub target: Arc<Layout>,
    /// With the first difference, unless there is none.
    pub conversion: Option<(Converter, Error)>,
    /// Whether the values themselves need converting, and not only the blobs that they refer to.
    pub is_rewritten: bool,
    /// Whether a Rust type will read its blobs. Nothing else needs them converted.
    pub is_typed: bool,
}

pub struct ArchetypePlan {
    pub columns: Vec<ColumnPlan>,
    pub placer: Option<Placer>,
}

pub struct Translator {
    pub setting: Setting,
    pub entry: SectionEntry,
    pub contents: Arc<Contents>,
    pub archetypes: Vec<ArchetypePlan>,
}

/// The component that has this name, or used to. Of two with one name, the later counts.
pub fn known_as<'k>(known: &'k [Arc<ComponentInfo>], name: &str) -> Option<&'k Arc<ComponentInfo>> {
    let by_name = known.iter().rfind(|info| info.name == name);
    by_name.or_else(|| known.iter().find(|info| info.spec().is_some_and(|spec| spec.aliases.contains(&name))))
}

fn plan_column(
    baked: &Arc<Layout>,
    known: &[Arc<ComponentInfo>],
    strict: bool,
    lenient: bool,
) -> Result<ColumnPlan, Error> {
    let Some(info) = known_as(known, baked.name()) else {
        return Ok(ColumnPlan { target: baked.clone(), conversion: None, is_rewritten: false, is_typed: false });
    };
    let refuse = |difference| mismatch(baked, difference);
    let renamed = (info.name != baked.name()).then(|| TypeError::new(format!("it is now called `{}`", info.name)));
    let code = info.code_layout().map_err(refuse)?;
    let is_renamed = renamed.is_some();
    let conversion = match renamed.or_else(|| code.matches(baked).err()) {
        Some(difference) if strict => return Err(refuse(difference)),
        Some(difference) => Some((Converter::new(baked, info, lenient).map_err(refuse)?, refuse(difference))),
        None => None,
    };
    let is_rewritten = conversion.is_some() && (is_renamed || code.matches_with(baked, &mut |_, _| Ok(())).is_err());
    let target = info.baked_layout().map_err(refuse)?.clone();
    Ok(ColumnPlan { target, conversion, is_rewritten, is_typed: info.spec().is_some() })
}

impl Translator {
    /// `known` are the world's components; of two with one name, the later counts. If `lenient`, fields that cannot be
    /// converted take their defaults.
    pub fn new(
        setting: &Setting,
        entry: &SectionEntry,
        contents: Arc<Contents>,
        known: &[Arc<ComponentInfo>],
        lenient: bool,
    ) -> Result<Self, Error> {
        let plan = |archetype: &ImageArchetype| {
            let columns = archetype
                .layouts
                .iter()
                .map(|baked| plan_column(baked, known, setting.library.is_strict() && !lenient, lenient));
            let columns: Vec<_> = columns.collect::<Result<_, _>>()?;
            Ok(ArchetypePlan {
                placer: Placer::new(setting.placement, columns.iter().map(|column| &*column.target)),
                columns,
            })
        };
        let archetypes = contents.image.archetypes().iter().map(plan).collect::<Result<_, Error>>()?;
        Ok(Self { setting: setting.clone(), entry: entry.clone(), contents, archetypes })
    }

    pub fn damaged(&self, error: Damage) -> LoadError {
        self.setting.library.damaged(&self.entry, error)
    }

    /// One value: checked, converted, placed, and with its references resolved.
    pub fn part(&self, row: &ImageRow, column: usize) -> Result<Part, LoadError> {
        let plan = &self.archetypes[row.archetype];
        let baked = &self.contents.image.archetypes()[row.archetype].layouts[column];
        let (stored, enabled) = self.contents.image.stored(row, column).map_err(|error| self.damaged(error))?;
        let ColumnPlan { target, conversion, .. } = &plan.columns[column];
        let mut bytes = stored.to_vec();
        fix_values(baked, &mut bytes, &self.setting.handles.resolver(&self.contents))
            .map_err(|error| self.damaged(error))?;
        if let Some((converter, _)) = conversion {
            bytes = converter.convert(&bytes).map_err(|difference| mismatch(baked, difference))?;
            if !enabled && !target.is_enableable() && !converter.is_lenient() {
                return Err(mismatch(
                    baked,
                    TypeError::new("it was baked switched off, and is not enableable in the code"),
                )
                .into());
            }
        }
        if let Some(placer) = plan.placer {
            placer.apply(target, &mut bytes);
        }
        Ok(Part { layout: target.clone(), bytes, enabled: enabled || !target.is_enableable() })
    }

    /// All of an entity's values.
    pub fn parts(&self, row: &ImageRow) -> Result<Vec<Part>, LoadError> {
        (0..self.archetypes[row.archetype].columns.len()).map(|column| self.part(row, column)).collect()
    }

    /// What is converted, and why.
    pub fn conversions(&self) -> impl Iterator<Item = &Error> {
        self.archetypes.iter().flat_map(|plan| &plan.columns).filter_map(|column| Some(&column.conversion.as_ref()?.1))
    }

    /// The blob types that have changed.
    pub fn successions(&self) -> impl Iterator<Item = Succession> {
        let columns = self.archetypes.iter().flat_map(|plan| &plan.columns);
        columns.flat_map(|column| &column.conversion).flat_map(|(converter, _)| converter.successions())
    }
}

impl Storage {
    /// Gives these values to a living entity, or to a vacant handle.
    pub(super) fn put_parts(&mut self, entity: Entity, parts: &[Part]) -> Result<(), Error> {
        let mut raw = Vec::with_capacity(parts.len());
        for part in parts {
            let id = self.register_layout(&part.layout)?;
            // Otherwise the value would change for the entity's whole chunk.
            if part.layout.kind() == Kind::Chunk && self.locate(entity).is_ok() {
                self.edit_raw(entity, &[], &[id])?;
            }
            raw.push(RawComponent { id, bytes: &part.bytes, enabled: Some(part.enabled) });
        }
        self.edit_raw(entity, &raw, &[])
    }
}
