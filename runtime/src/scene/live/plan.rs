//! Working out all that a new bake does to one instance, without doing any of it.

use std::sync::Arc;

use foldhash::HashMap;
use subscene_schema::Entity;
use subscene_schema::blob::BlobData;
use subscene_schema::image::SectionEntry;

use super::diff::{Alignment, Difference};
use super::matching;
use super::outline::{Outline, Source};
use super::retouch::retouched_rows;
use crate::Error;
use crate::scene::LoadError;
use crate::scene::image::{Image, ImageRow};
use crate::scene::instance::{Handles, Instance};
use crate::scene::translate::{Part, Setting, Translator};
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
    pub setting: Setting,
    pub sections: Vec<NewSection>,
    /// To pin: those of the changed sections that will be loaded.
    pub blobs: Vec<Arc<BlobData>>,
    pub removed: Vec<Entity>,
    pub added: Vec<(Entity, Vec<Part>)>,
    pub changed: Vec<(Entity, Vec<Difference>)>,
    pub conversions: Vec<Error>,
}

/// Opens the images that have changed.
pub fn survey(instance: &Instance, library: &crate::scene::Library) -> Result<Vec<NewSection>, LoadError> {
    let open = |entry: &SectionEntry| {
        let old = instance.position(entry.number).ok();
        let section = old.map(|old| &instance.sections[old]);
        let is_same = section.is_some_and(|section| section.entry.image == entry.image);
        let image = if is_same { None } else { Some(library.clone().verified().open_image(entry)?.0) };
        let retouched = image.as_ref().map_or(Some(Vec::new()), |image| retouched_rows(section?.image()?, image));
        Ok(NewSection {
            entry: entry.clone(),
            old,
            image,
            retouched,
            will_be_loaded: section.map_or(instance.wants_all, |section| section.image().is_some()),
        })
    };
    library.scene(&instance.name)?.sections.iter().map(open).collect()
}

pub struct Planner<'a> {
    pub instance: &'a Instance,
    pub known: &'a [Arc<ComponentInfo>],
    /// Reserves handles for this many new entities.
    pub reserve: &'a mut dyn FnMut(u32) -> Result<IndexRange, LoadError>,
}

impl Planner<'_> {
    pub fn plan(mut self, library: &crate::scene::Library, sections: Vec<NewSection>) -> Result<Plan, LoadError> {
        let (instance, setting) =
            (self.instance, Setting { library: library.clone(), ..self.instance.setting.clone() });
        let before = self.old_translators(&sections)?;
        let translate = |section: &NewSection| {
            let image = section.image.as_ref().or_else(|| instance.sections[section.old?].image());
            image.map(|image| Translator::new(&setting, &section.entry, image.clone(), self.known, false)).transpose()
        };
        let mut after: Vec<_> = sections.iter().map(translate).collect::<Result<_, _>>()?;

        let is_kept =
            |old: usize| sections.iter().any(|section| section.old == Some(old) && section.retouched.is_some());
        let mut old = Outline::new(
            &before.iter().enumerate().map(|(old, each)| each.as_ref().filter(|_| !is_kept(old))).collect::<Vec<_>>(),
        )?;
        let mut new = Outline::new(
            &after
                .iter()
                .zip(&sections)
                .map(|(each, section)| each.as_ref().filter(|_| section.retouched.is_none()))
                .collect::<Vec<_>>(),
        )?;
        let pairs = matching::pair(&mut old, &mut new);
        let (olds, news) = (old.sources, new.sources);

        let handles = Arc::new(self.handles(&sections, &olds, &news, &pairs)?);
        after.iter_mut().flatten().for_each(|translator| translator.setting.handles = handles.clone());
        let (blobs, removed, added, changed, conversions) = Default::default();
        let mut plan =
            Plan { setting: Setting { handles, ..setting }, sections, blobs, removed, added, changed, conversions };
        self.compare(&mut plan, (&before, &olds), (&after, &news), &pairs)?;
        for (section, translator) in plan.sections.iter().zip(&after).filter(|(section, _)| section.will_be_loaded) {
            section.image.iter().try_for_each(|image| {
                library.open_blobs(&section.entry, image).map(|blobs| plan.blobs.extend(blobs))
            })?;
            plan.conversions.extend(translator.iter().flat_map(Translator::conversions).cloned());
        }
        Ok(plan)
    }

    /// For the loaded sections, and those that have changed. They read the images as baked, not the world's mappings of them.
    fn old_translators(&self, sections: &[NewSection]) -> Result<Vec<Option<Translator>>, Error> {
        let Instance { setting, sections: olds, .. } = self.instance;
        let translate = |old: &crate::scene::instance::Section| {
            let is_kept = sections
                .iter()
                .any(|section| section.entry.image == old.entry.image && section.entry.number == old.entry.number);
            // If an unloaded section's old file is gone, its objects count as new.
            let reopen =
                || (!is_kept).then(|| setting.library.open_image(&old.entry).ok()).flatten().map(|(image, _)| image);
            old.image()
                .cloned()
                .or_else(reopen)
                .map(|image| Translator::new(setting, &old.entry, image, self.known, true))
                .transpose()
        };
        olds.iter().map(translate).collect()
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
        let (fresh, mut used) = ((self.reserve)(pairs.iter().filter(|pair| pair.is_none()).count() as u32)?, 0..);
        let blank = |section: &NewSection| {
            section.retouched.is_none().then(|| vec![Entity::NULL; section.entry.index_span as usize])
        };
        let mut tables: Vec<_> = sections.iter().map(blank).collect();
        for (source, pair) in news.iter().zip(pairs) {
            let handle =
                pair.map_or_else(|| fresh.entity(used.next().unwrap_or_default()), |old| self.old_handle(&olds[old]));
            tables[source.section].iter_mut().for_each(|table| table[source.row.index() as usize] = handle);
        }
        let ids = |(section, table): (&NewSection, Option<Vec<Entity>>)| {
            let old = section.old.map(|old| self.instance.ids(old).clone());
            // A run is far quicker to unload and reload, so it stays while every entity keeps its index.
            let is_same_run = |table: &Vec<Entity>| {
                matches!(&old, Some(ChunkIds::Run(range)) if range.len as usize == table.len()
                    && section.old.is_some_and(|old| self.instance.sections[old].entry.entities == section.entry.entities)
                    && table.iter().zip(0..).all(|(entity, index)| entity.is_null() || *entity == range.entity(index)))
            };
            let table = table.filter(|table| !is_same_run(table)).map(|table| ChunkIds::Table(table.into()));
            (section.entry.number, table.or(old).expect("a section is new or old"))
        };
        Ok(Handles(sections.iter().zip(tables).map(ids).collect()))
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
            let (was, is) = (side(before, old), side(after, new));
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
                image.archetypes[*index].layouts.iter().any(|layout| !layout.entity_offsets().is_empty())
            };
            let referring = (0..image.archetypes.len()).filter(refers).flat_map(|archetype| image.rows(archetype));
            let mut rows = referring.chain(retouched.iter().copied().filter(|row| !refers(&row.archetype)));
            rows.try_for_each(|row| compare(&Source { section: old, row }, &Source { section: position, row }))?;
        }
        plan.removed.extend(
            (0..olds.len()).filter(|old| !stays[*old] && was_loaded(old)).map(|old| self.old_handle(&olds[old])),
        );
        Ok(())
    }
}
