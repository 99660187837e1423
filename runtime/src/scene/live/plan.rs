//! Working out all that a new bake does to one instance, without doing any of it.

use std::sync::Arc;

use foldhash::HashMap;
use subscene_schema::Entity;
use subscene_schema::blob::BlobData;
use subscene_schema::image::SectionEntry;

use super::diff::{Alignment, Difference};
use super::groups::{TouchedGroup, freed_members, touched_groups};
use super::matching;
use super::outline::{Outline, Source};
use super::retouch::retouched_rows;
use crate::error::Error;
use crate::image::{Image, ImageRow};
use crate::scene::instance::{Handles, Instance, Section, State};
use crate::scene::translate::{Part, Setting, Translator};
use crate::scene::{Library, LoadError, SceneInstance};
use crate::storage::{ChunkIds, ComponentInfo, IndexRange};

/// One section of the new bake, as it relates to one instance.
pub struct NewSection {
    pub entry: SectionEntry,
    /// The position of the instance's section of the same number.
    pub old: Option<usize>,
    /// `None` if the section has not changed.
    pub image: Option<Arc<Image>>,
    /// If its entities are those of the old section, row for row: the rows that differ.
    pub retouched: Option<Vec<ImageRow>>,
    pub will_be_loaded: bool,
}

pub struct Plan {
    pub scene: SceneInstance,
    pub setting: Setting,
    pub sections: Vec<NewSection>,
    /// To pin: those of the changed sections that will be loaded.
    pub blobs: Vec<Arc<BlobData>>,
    pub removed: Vec<Entity>,
    pub added: Vec<(Entity, Vec<Part>)>,
    pub changed: Vec<(Entity, Vec<Difference>)>,
    pub groups: Vec<TouchedGroup>,
    /// Members that leave a group, each with that group's owner.
    pub freed: Vec<(Entity, Entity)>,
    pub conversions: Vec<Error>,
}

/// Opens the images that have changed.
pub fn survey(instance: &Instance, library: &Library) -> Result<Vec<NewSection>, LoadError> {
    let library = library.clone().verified();
    let mut sections = Vec::new();
    for entry in &library.scene(&instance.name)?.sections {
        let old = instance.position(entry.number).ok();
        let section = old.map(|old| &instance.sections[old]);
        let was_loaded = section.is_some_and(|section| section.image().is_some());
        // The whole entry, as the handles were set aside by what the old one said, be that true or not.
        if section.is_some_and(|section| section.entry == *entry) {
            let retouched = Some(Vec::new());
            sections.push(NewSection { entry: entry.clone(), old, image: None, retouched, will_be_loaded: was_loaded });
            continue;
        }
        let image = library.open_image(entry)?.image().clone();
        let retouched = section.and_then(Section::image).and_then(|before| retouched_rows(before, &image));
        // The game wanted a section that failed, and this is another chance.
        let has_failed = section.is_some_and(|section| matches!(section.state, State::Failed(_)));
        let will_be_loaded = was_loaded || has_failed || (section.is_none() && instance.wants_all);
        sections.push(NewSection { entry: entry.clone(), old, image: Some(image), retouched, will_be_loaded });
    }
    Ok(sections)
}

pub struct Planner<'a> {
    pub scene: SceneInstance,
    pub instance: &'a Instance,
    pub known: &'a [Arc<ComponentInfo>],
    /// Reserves handles for this many new entities.
    pub reserve: &'a mut dyn FnMut(u32) -> Result<IndexRange, LoadError>,
}

impl Planner<'_> {
    pub fn plan(mut self, library: &Library, sections: Vec<NewSection>) -> Result<Plan, LoadError> {
        let mut setting = Setting { library: library.clone(), ..self.instance.setting.clone() };
        // For each old section, the new one of the same number.
        let mut successors = vec![None; self.instance.sections.len()];
        for section in &sections {
            if let Some(old) = section.old {
                successors[old] = Some(section);
            }
        }
        let before = self.old_translators(&successors)?;
        let mut after = self.new_translators(&setting, &sections)?;

        // Objects need matching only where rows have moved.
        let has_moved = |section: Option<&NewSection>| section.is_none_or(|section| section.retouched.is_none());
        let old_moved: Vec<_> =
            before.iter().zip(&successors).map(|(old, new)| old.as_ref().filter(|_| has_moved(*new))).collect();
        let new_moved: Vec<_> =
            after.iter().zip(&sections).map(|(new, its)| new.as_ref().filter(|_| has_moved(Some(its)))).collect();
        let mut old = Outline::new(&old_moved)?;
        let mut new = Outline::new(&new_moved)?;
        let pairs = matching::pair(&mut old, &mut new);
        let olds = old.sources;
        let news = new.sources;

        setting.handles = Arc::new(self.handles(&sections, &olds, &news, &pairs)?);
        for translator in after.iter_mut().flatten() {
            translator.setting.handles = setting.handles.clone();
        }
        let mut plan = Plan {
            scene: self.scene,
            setting,
            sections,
            blobs: Vec::new(),
            removed: Vec::new(),
            added: Vec::new(),
            changed: Vec::new(),
            groups: Vec::new(),
            freed: Vec::new(),
            conversions: Vec::new(),
        };
        self.compare(&mut plan, (&before, &olds), (&after, &news), &pairs)?;
        plan.freed = freed_members(&plan, &after);
        plan.groups = touched_groups(&plan, &after)?;
        for (section, translator) in plan.sections.iter().zip(&after).filter(|(section, _)| section.will_be_loaded) {
            if let Some(image) = &section.image {
                plan.blobs.extend(library.open_blobs(&section.entry, image)?);
            }
            plan.conversions.extend(translator.iter().flat_map(Translator::conversions).cloned());
        }
        Ok(plan)
    }

    /// For the loaded sections, and those that have changed. They read the images as baked, not the world's mappings of them.
    fn old_translators(&self, successors: &[Option<&NewSection>]) -> Result<Vec<Option<Translator>>, Error> {
        let setting = &self.instance.setting;
        let mut translators = Vec::new();
        for (old, successor) in self.instance.sections.iter().zip(successors) {
            let has_changed = successor.is_none_or(|new| new.image.is_some());
            let image = match old.image() {
                Some(image) => Some(image.clone()),
                // If an unloaded section's old file is gone, its objects count as new.
                None if has_changed => setting.library.open_image(&old.entry).ok().map(|open| open.image().clone()),
                None => None,
            };
            translators
                .push(image.map(|image| Translator::new(setting, &old.entry, image, self.known, true)).transpose()?);
        }
        Ok(translators)
    }

    /// Likewise, for the new bake.
    fn new_translators(&self, setting: &Setting, sections: &[NewSection]) -> Result<Vec<Option<Translator>>, Error> {
        let mut translators = Vec::new();
        for section in sections {
            let image = section.image.as_ref().or_else(|| self.instance.sections[section.old?].image()).cloned();
            translators.push(
                image.map(|image| Translator::new(setting, &section.entry, image, self.known, false)).transpose()?,
            );
        }
        Ok(translators)
    }

    fn old_handle(&self, source: &Source) -> Entity {
        self.instance.ids(source.section).get(source.row.index()).unwrap_or_default()
    }

    fn handles(
        &mut self,
        sections: &[NewSection],
        olds: &[Source],
        news: &[Source],
        pairs: &[Option<usize>],
    ) -> Result<Handles, LoadError> {
        let newcomers = pairs.iter().filter(|pair| pair.is_none()).count();
        let range = (self.reserve)(newcomers as u32)?;
        let mut fresh = (0..).map_while(|offset| range.get(offset));
        let blank = |section: &NewSection| {
            section.retouched.is_none().then(|| vec![Entity::NULL; section.entry.index_span as usize])
        };
        let mut tables: Vec<_> = sections.iter().map(blank).collect();
        for (source, pair) in news.iter().zip(pairs) {
            let handle = pair.map_or_else(|| fresh.next().unwrap_or_default(), |old| self.old_handle(&olds[old]));
            if let Some(table) = &mut tables[source.section] {
                table[source.row.index() as usize] = handle;
            }
        }
        let mut handles = Vec::new();
        for (section, table) in sections.iter().zip(tables) {
            let ids = match table {
                Some(table) if !self.is_old_run(section, &table) => ChunkIds::Table(table.into()),
                _ => self.instance.ids(section.old.expect("a new section has a table")).clone(),
            };
            handles.push((section.entry.number, ids));
        }
        Ok(Handles(handles))
    }

    /// Whether every entity keeps its index in a run. A run is far quicker to unload and reload than a table, so it then stays.
    fn is_old_run(&self, section: &NewSection, table: &[Entity]) -> bool {
        let Some(old) = section.old else { return false };
        let ChunkIds::Run(range) = self.instance.ids(old) else { return false };
        range.len() as usize == table.len()
            && self.instance.sections[old].entry.entities == section.entry.entities
            && table.iter().zip(0..).all(|(entity, index)| entity.is_null() || range.get(index) == Some(*entity))
    }

    fn compare(
        &self,
        plan: &mut Plan,
        (before, olds): (&[Option<Translator>], &[Source]),
        (after, news): (&[Option<Translator>], &[Source]),
        pairs: &[Option<usize>],
    ) -> Result<(), LoadError> {
        fn side<'a>(translators: &'a [Option<Translator>], source: &'a Source) -> (&'a Translator, &'a ImageRow) {
            (translators[source.section].as_ref().expect("a source comes from a translator"), &source.row)
        }
        let mut alignments = HashMap::default();
        let mut compare = |old: &Source, new: &Source| {
            let was = side(before, old);
            let is = side(after, new);
            let key = (old.section, old.row.archetype, new.section, new.row.archetype);
            let differences = alignments.entry(key).or_insert_with(|| Alignment::new(was, is)).differences(was, is)?;
            plan.changed.extend((!differences.is_empty()).then(|| (self.old_handle(old), differences)));
            Ok::<_, LoadError>(())
        };
        let was_loaded = |old: &usize| self.instance.sections[olds[*old].section].image().is_some();
        let mut stays = vec![false; olds.len()];
        for (new, pair) in news.iter().zip(pairs).filter(|(new, _)| plan.sections[new.section].will_be_loaded) {
            if let Some(old) = pair.filter(was_loaded) {
                stays[old] = true;
                compare(&olds[old], new)?;
            } else {
                let handle = plan.setting.handles.0[new.section].1.get(new.row.index()).unwrap_or_default();
                plan.added.push((handle, side(after, new).0.parts(&new.row)?));
            }
        }
        // Even an unchanged reference may now mean another entity of a changed section.
        for (position, section) in plan.sections.iter().enumerate() {
            let (Some(old), Some(retouched), Some(Translator { image, .. })) =
                (section.old, &section.retouched, &after[position])
            else {
                continue;
            };
            let refers = |index: &usize| {
                image.archetypes()[*index].layouts.iter().any(|layout| !layout.entity_offsets().is_empty())
            };
            let referring = (0..image.archetypes().len()).filter(refers).flat_map(|archetype| image.rows(archetype));
            let mut rows = referring.chain(retouched.iter().copied().filter(|row| !refers(&row.archetype)));
            rows.try_for_each(|row| compare(&Source { section: old, row }, &Source { section: position, row }))?;
        }
        plan.removed.extend(
            (0..olds.len()).filter(|old| !stays[*old] && was_loaded(old)).map(|old| self.old_handle(&olds[old])),
        );
        Ok(())
    }
}
