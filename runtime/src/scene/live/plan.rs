//! Working out all that a new bake does to a world's instances, without doing any of it. Any thread can.

use std::sync::Arc;

use foldhash::HashMap;
use subscene_schema::Entity;
use subscene_schema::blob::BlobData;
use subscene_schema::image::Hash;

use super::compare::{Comparison, compare};
use super::diff::Difference;
use super::groups::{TouchedGroup, freed_members, touched_groups};
use super::outline::{Outline, Source};
use super::snapshot::{OldInstance, Snapshot};
use super::survey::{NewSection, survey};
use super::verify::Unverified;
use super::{matching, redeclare};
use crate::blobs::Succession;
use crate::error::Error;
use crate::scene::instance::{Handles, Indices};
use crate::scene::translate::{Part, Setting, Translator};
use crate::scene::{Library, LoadError, SceneInstance};
use crate::storage::{ChunkIds, ComponentInfo, IndexRange};

/// Gives an instance handles for so many new entities, which is at least one.
pub type Reserve<'a> = &'a mut dyn FnMut(SceneInstance, u32) -> Result<IndexRange, LoadError>;

/// What following a bake takes.
pub struct Patch {
    pub latest: Library,
    /// For each instance whose scene has changed, in order.
    pub plans: Vec<Plan>,
    /// The blobs of loaded sections that stay as they are, but whose assets a higher layer now replaces otherwise.
    pub replaced: Vec<Arc<BlobData>>,
    /// The components that are new to the world, or that are declared anew.
    pub noted: Vec<Arc<ComponentInfo>>,
}

/// But for `sections`, its size follows that of the edit.
pub struct Plan {
    pub scene: SceneInstance,
    pub setting: Setting,
    pub sections: Vec<NewSection>,
    /// The blobs that a section pins and did not before; and the ids of those that it no longer pins.
    pub blobs: Vec<Arc<BlobData>>,
    pub dropped_blobs: Vec<u64>,
    pub removed: Vec<Entity>,
    pub added: Vec<(Entity, Vec<Part>)>,
    pub changed: Vec<(Entity, Vec<Difference>)>,
    pub groups: Vec<TouchedGroup>,
    /// Members that leave a group, each with that group's owner.
    pub freed: Vec<(Entity, Entity)>,
    pub conversions: Vec<Error>,
    pub successions: Vec<Succession>,
}

impl Patch {
    /// From the world as `snapshot` has it to the bake that is in `library`'s folder now.
    pub fn new(snapshot: &Snapshot, library: &Library, reserve: Reserve<'_>) -> Result<Self, LoadError> {
        let latest = library.latest()?;
        let mut known = snapshot.known.clone();
        let mut surveys = Vec::new();
        let mut unverified = Unverified::default();
        for instance in &snapshot.instances {
            let Some(new) = latest.manifest().scene(&instance.name) else { continue };
            if new.sections.iter().eq(instance.sections.iter().map(|section| &section.entry)) {
                continue;
            }
            let sections = survey(instance, &new.sections, &latest, &mut unverified)?;
            for contents in sections.iter().filter_map(|section| section.contents.as_ref()) {
                redeclare::note(&mut known, contents.image.archetypes().iter().flat_map(|stored| &stored.layouts));
            }
            surveys.push((instance, sections));
        }

        let plans = unverified.verify_during(&latest, || {
            let mut plans = Vec::new();
            for (instance, sections) in surveys {
                plans.push(Planner { instance, known: &known }.plan(&latest, sections, reserve)?);
            }
            Ok(plans)
        })?;
        let replaced = replaced_blobs(snapshot, &latest)?;
        Ok(Self { latest, plans, replaced, noted: known.split_off(snapshot.known.len()) })
    }
}

fn replaced_blobs(snapshot: &Snapshot, latest: &Library) -> Result<Vec<Arc<BlobData>>, LoadError> {
    let mut blobs = Vec::new();
    for instance in &snapshot.instances {
        let earlier = &instance.setting.library;
        if earlier.replacements().is_empty() && latest.replacements().is_empty() {
            continue;
        }
        let Some(scene) = latest.manifest().scene(&instance.name) else { continue };
        for section in &instance.sections {
            let Some(contents) = &section.contents else { continue };
            let Ok(position) = scene.sections.binary_search_by_key(&section.entry.number, |entry| entry.number) else {
                continue;
            };
            if latest.replaces_differently(earlier, &contents.image) {
                let entry = &scene.sections[position];
                blobs.extend(latest.open_blobs(entry, latest.open_image(entry)?.image())?);
            }
        }
    }
    Ok(blobs)
}

struct Planner<'a> {
    instance: &'a OldInstance,
    known: &'a [Arc<ComponentInfo>],
}

/// Objects need matching only where rows have moved, so the outline leaves out the sections that keep theirs.
fn outline(sections: &[Option<Translator>], keeps_rows: impl Fn(usize) -> bool) -> Result<Outline<'_>, LoadError> {
    let moved =
        sections.iter().enumerate().map(|(position, section)| section.as_ref().filter(|_| !keeps_rows(position)));
    Outline::new(moved.collect())
}

impl Planner<'_> {
    fn plan(&self, library: &Library, mut sections: Vec<NewSection>, reserve: Reserve<'_>) -> Result<Plan, LoadError> {
        let mut setting = Setting { library: library.clone(), ..self.instance.setting.clone() };
        let mut old_keeps_rows = vec![false; self.instance.sections.len()];
        for old in sections.iter().filter_map(NewSection::same_rows_as) {
            old_keeps_rows[old] = true;
        }
        let before = self.old_translators(&old_keeps_rows)?;
        let mut after = self.new_translators(&setting, &sections)?;
        let origins = matching::origins(
            &outline(&before, |position| old_keeps_rows[position])?,
            &outline(&after, |position| sections[position].keeps_rows)?,
        );

        setting.handles = Arc::new(self.handles(&mut sections, &origins, reserve)?);
        for translator in after.iter_mut().flatten() {
            translator.setting.handles = setting.handles.clone();
        }
        let Comparison { removed, added, changed } = compare(self.instance, &sections, &before, &after, &origins)?;
        let mut plan = Plan {
            scene: self.instance.scene,
            setting,
            sections,
            blobs: Vec::new(),
            dropped_blobs: Vec::new(),
            removed,
            added,
            changed,
            groups: Vec::new(),
            freed: Vec::new(),
            conversions: Vec::new(),
            successions: Vec::new(),
        };
        plan.freed = freed_members(&plan, &after);
        plan.groups = touched_groups(&plan, &after)?;
        for (position, translator) in after.iter().enumerate() {
            let section = &plan.sections[position];
            let Some(new) = translator.as_ref().filter(|_| section.will_be_loaded && section.contents.is_some()) else {
                continue;
            };
            self.prepare_resident(&mut plan, position, new)?;
        }
        Ok(plan)
    }

    /// For the loaded sections, and those that have changed. They read the images as baked, not the world's mappings of them.
    fn old_translators(&self, keeps_rows: &[bool]) -> Result<Vec<Option<Translator>>, Error> {
        let setting = &self.instance.setting;
        let mut translators = Vec::new();
        for (old, keeps_rows) in self.instance.sections.iter().zip(keeps_rows) {
            let contents = match &old.contents {
                // If an unloaded section's old file is gone, its objects count as new.
                None if !keeps_rows => setting.library.open_contents(&old.entry).ok(),
                contents => contents.clone(),
            };
            let translator = contents.map(|contents| Translator::new(setting, &old.entry, contents, self.known, true));
            translators.push(translator.transpose()?);
        }
        Ok(translators)
    }

    /// Likewise, for the new bake.
    fn new_translators(&self, setting: &Setting, sections: &[NewSection]) -> Result<Vec<Option<Translator>>, Error> {
        let mut translators = Vec::new();
        for NewSection { entry, old, contents, .. } in sections {
            let contents = contents.clone().or_else(|| self.instance.sections[(*old)?].contents.clone());
            let translator = contents.map(|contents| Translator::new(setting, entry, contents, self.known, false));
            translators.push(translator.transpose()?);
        }
        Ok(translators)
    }

    /// Gives each entity of the new bake the handle of its origin, or else a new one.
    fn handles(
        &self,
        sections: &mut [NewSection],
        origins: &[Vec<Source>],
        reserve: Reserve<'_>,
    ) -> Result<Handles, LoadError> {
        let entities: usize =
            sections.iter().filter(|section| !section.keeps_rows).map(|section| section.entry.entities as usize).sum();
        let newcomers = entities - origins.iter().flatten().filter(|origin| **origin != Source::NONE).count();
        let range = match u32::try_from(newcomers).map_err(|_| LoadError::WorldFull)? {
            0 => None,
            count => Some(reserve(self.instance.scene, count)?),
        };
        let mut fresh = (0..).map_while(|offset| range?.get(offset));

        let mut handles = Vec::new();
        for (section, origins) in sections.iter_mut().zip(origins) {
            let ids = match section.old.filter(|old| section.keeps_rows || self.is_in_place(section, *old, origins)) {
                Some(old) => self.instance.ids(old).clone(),
                None => {
                    let table = self.table(section, origins, &mut fresh);
                    section.indices = Some(Indices::of(&table));
                    ChunkIds::Table(table)
                }
            };
            handles.push((section.entry.number, ids));
        }
        Ok(Handles(handles))
    }

    /// Whether every entity has the index that it had. A run of handles is far quicker to unload and reload than a table.
    fn is_in_place(&self, section: &NewSection, old: usize, origins: &[Source]) -> bool {
        let before = &self.instance.sections[old].entry;
        let in_place =
            origins.iter().zip(0..).filter(|&(origin, index)| *origin == Source { section: old as u32, index });
        (before.entities, before.index_span) == (section.entry.entities, section.entry.index_span)
            && in_place.count() == before.entities as usize
    }

    fn table(
        &self,
        section: &NewSection,
        origins: &[Source],
        fresh: &mut impl Iterator<Item = Entity>,
    ) -> Arc<[Entity]> {
        let mut table: Arc<[Entity]> = std::iter::repeat_n(Entity::NULL, origins.len()).collect();
        let handles = Arc::make_mut(&mut table);
        let archetypes = section.contents.iter().flat_map(|contents| contents.image.archetypes());
        for chunk in archetypes.flat_map(|archetype| &archetype.chunks) {
            for index in chunk.first_index as usize..chunk.first_index as usize + chunk.rows {
                handles[index] = match origins[index] {
                    Source::NONE => fresh.next().unwrap_or_default(),
                    origin => self.instance.handle(origin),
                };
            }
        }
        table
    }

    /// Works out what a section that gets other contents holds on to from now on.
    fn prepare_resident(&self, plan: &mut Plan, position: usize, new: &Translator) -> Result<(), LoadError> {
        let section = &mut plan.sections[position];
        let old = section.old.and_then(|old| self.instance.sections[old].contents.as_ref());
        plan.conversions.extend(new.conversions().cloned());
        plan.successions.extend(new.successions());
        if let Some(old) = old {
            new.contents.prepare_paths_like(old);
            if section.keeps_rows {
                return Ok(());
            }
        }

        // A count, as each mention in an image is a pin, and a damaged image may mention a blob twice.
        let mut pins = HashMap::<&Hash, usize>::default();
        for (record, _) in old.iter().flat_map(|old| &old.image.blobs) {
            *pins.entry(&record.hash).or_default() += 1;
        }
        let image = &new.contents.image;
        let mut converted = Vec::new();
        if new.has_old_blobs() || !plan.setting.library.replacements().is_empty() {
            // Those that the world holds too, as the edit may have given one to another component.
            converted = plan.setting.library.open_blobs(&section.entry, image)?;
            new.convert_blobs(&converted)?;
        }
        for (index, (record, ty)) in image.blobs.iter().enumerate() {
            if let Some(count @ 1..) = pins.get_mut(&record.hash) {
                *count -= 1;
                continue;
            }
            let blob = match converted.get(index) {
                Some(blob) => BlobData::clone(blob),
                None => plan.setting.library.open_blob(&section.entry, image, record, ty)?,
            };
            // A small blob may stay through many edits, and must not keep this bake's whole image mapped.
            plan.blobs.push(Arc::new(if blob.bytes().is_part() { blob.detached() } else { blob }));
        }
        // What a replaced asset brings is kept by that asset's entry, so it is pinned and let go at once.
        for blob in converted.iter().skip(image.blobs.len()) {
            plan.blobs.push(blob.clone());
            plan.dropped_blobs.push(blob.id());
        }
        for (hash, count) in pins {
            plan.dropped_blobs.extend(std::iter::repeat_n(BlobData::id_of(hash), count));
        }
        section.blobs = Some(image.blobs.iter().map(|(record, _)| BlobData::id_of(&record.hash)).collect());
        Ok(())
    }
}
