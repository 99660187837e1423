//! What records are differences from. It is always read from an image, so it is the same whether or not that is loaded.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use subscene_schema::{Component, Entity};

use super::{Base, Change, Loss, Place, Record};
use crate::components::{Disabled, LinkedEntityGroup, Prefab};
use crate::scene::LoadError;
use crate::scene::instance::Scenes;
use crate::scene::translate::{Part, Translator};
use crate::scene::twins::Twins;
use crate::storage::{ComponentInfo, Storage};

/// A template's entities with their values, the root first.
pub type Template = Arc<Vec<(Entity, Vec<Part>)>>;

pub struct Bases {
    /// The components that values are converted to.
    pub known: Vec<Arc<ComponentInfo>>,
    translators: HashMap<Place, Arc<Translator>>,
    templates: HashMap<Entity, Template>,
}

/// A record, and the values that it is a difference from.
pub struct Based {
    pub record: Record,
    pub parts: Vec<Part>,
}

impl Bases {
    pub fn new(known: Vec<Arc<ComponentInfo>>) -> Self {
        Self { known, translators: HashMap::default(), templates: HashMap::default() }
    }

    pub fn translator(&mut self, scenes: &Scenes, place: Place) -> Result<Arc<Translator>, LoadError> {
        if let Some(translator) = self.translators.get(&place) {
            return Ok(translator.clone());
        }
        let instance = scenes.get(place.0)?;
        let section = &instance.sections[instance.position(place.1)?];
        let contents = instance.open(section)?;
        let translator = Arc::new(Translator::new(&instance.setting, &section.entry, contents, &self.known, true)?);
        self.translators.insert(place, translator.clone());
        Ok(translator)
    }

    /// `None` for an entity that was not baked.
    pub fn parts(&mut self, scenes: &Scenes, entity: Entity) -> Result<Option<Vec<Part>>, LoadError> {
        let Some((place, index)) = scenes.place_of(entity) else { return Ok(None) };
        let translator = self.translator(scenes, place)?;
        translator.contents.image.row_at(index).map(|row| translator.parts(&row)).transpose()
    }

    /// One of them.
    pub fn part<T: Component>(&mut self, scenes: &Scenes, entity: Entity) -> Result<Option<Part>, LoadError> {
        let Some((place, index)) = scenes.place_of(entity) else { return Ok(None) };
        let translator = self.translator(scenes, place)?;
        let Some(row) = translator.contents.image.row_at(index) else { return Ok(None) };
        let column =
            translator.archetypes[row.archetype].columns.iter().position(|plan| plan.target.name() == T::SPEC.name);
        column.map(|column| translator.part(&row, column)).transpose()
    }

    /// The others in an entity's baked group.
    pub fn members(&mut self, scenes: &Scenes, owner: Entity) -> Result<Vec<Entity>, LoadError> {
        let group = self.part::<LinkedEntityGroup>(scenes, owner)?;
        Ok(group.iter().flat_map(Part::members).filter(|member| *member != owner).collect())
    }

    /// It is empty unless `root` is a baked template's.
    pub fn template(&mut self, scenes: &Scenes, root: Entity) -> Result<Template, LoadError> {
        if let Some(template) = self.templates.get(&root) {
            return Ok(template.clone());
        }
        let mut template = Vec::new();
        let mut members = vec![root];
        let mut seen = HashSet::from_iter([root]);
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            next += 1;
            if let Some(parts) = self.parts(scenes, member)?.filter(|parts| parts.iter().any(Part::is::<Prefab>)) {
                members.extend(self.members(scenes, member)?.into_iter().filter(|listed| seen.insert(*listed)));
                template.push((member, parts));
            }
        }
        Ok(self.templates.entry(root).or_insert(Arc::new(template)).clone())
    }

    /// What a report calls an entity.
    pub fn label(&mut self, scenes: &Scenes, entity: Entity) -> String {
        let Some((place, index)) = scenes.place_of(entity) else { return format!("the entity {entity}") };
        let path = self.translator(scenes, place).ok().and_then(|translator| translator.contents.path_of(index));
        let scene = scenes.get(place.0).map_or("", |instance| &instance.name);
        format!("{scene}: {}", path.unwrap_or_else(|| entity.to_string()))
    }

    /// The same, with a copy's template.
    pub fn label_record(&mut self, scenes: &Scenes, record: &Record) -> String {
        match record.base {
            Base::Copy { template: original, .. } | Base::Member(original) if scenes.place_of(original).is_some() => {
                format!("a copy of {}", self.label(scenes, original))
            }
            _ => self.label(scenes, record.entity),
        }
    }

    /// Finds the base of one record, or those of a copy's. What has none is left out, and its handle is given back.
    pub fn find(
        &mut self,
        scenes: &Scenes,
        storage: &mut Storage,
        mut records: Vec<Record>,
        losses: &mut Vec<Loss>,
    ) -> Result<Vec<Based>, LoadError> {
        let (found, cause) = match records[0].base {
            Base::Copy { template, .. } => {
                let template = self.template(scenes, template)?;
                if !template.is_empty() {
                    return Ok(self.follow_template(scenes, storage, &template, records, losses));
                }
                (None, "its template is no longer there, so it is dropped")
            }
            Base::Baked | Base::Visitor => {
                (self.parts(scenes, records[0].entity)?, "it is no longer there, so its changes are dropped")
            }
            _ => (Some(Vec::new()), ""),
        };
        if let Some(parts) = found {
            return Ok(vec![Based { record: records.swap_remove(0), parts }]);
        }
        losses.push(Loss::new(self.label_record(scenes, &records[0]), cause));
        for record in records {
            storage.cancel_reservation(record.entity);
        }
        Ok(Vec::new())
    }

    /// The copy gains the members that its template has gained, and loses those that it has lost.
    fn follow_template(
        &mut self,
        scenes: &Scenes,
        storage: &mut Storage,
        template: &Template,
        mut records: Vec<Record>,
        losses: &mut Vec<Loss>,
    ) -> Vec<Based> {
        let Base::Copy { twins: pairs, .. } = &records[0].base else { return Vec::new() };
        let old: HashMap<_, _> = pairs.iter().copied().collect();
        // A new part of a copy that the game has switched off is off too.
        let disabling: Vec<_> =
            records[0].changes.iter().find(|change| disables(change)).cloned().into_iter().collect();
        let mut pairs = vec![(template[0].0, records[0].entity)];
        for &(original, _) in &template[1..] {
            let twin = old.get(&original).copied().unwrap_or_else(|| {
                let member = Record::new(storage.reserve_entity(), Base::Member(original));
                records.push(Record { changes: disabling.clone(), ..member });
                member.entity
            });
            pairs.push((original, twin));
        }
        let twins = Twins(pairs.iter().copied().collect());
        records[0].base = Base::Copy { template: template[0].0, twins: pairs };

        let mut originals: HashMap<_, _> = template.iter().map(|(original, parts)| (*original, parts)).collect();
        let mut all: Vec<Based> = Vec::new();
        for record in records {
            let original = if let Base::Member(original) = record.base { original } else { template[0].0 };
            // Each is used once, so that a crafted save cannot multiply a large part.
            if let Some(parts) = originals.remove(&original) {
                let parts = twins.copy_of(original, parts, all.is_empty(), storage);
                all.push(Based { record, parts });
                continue;
            }
            if !record.changes.is_empty() {
                let cause = "a part that was changed is no longer in the template, so it is dropped";
                losses.push(Loss::new(self.label_record(scenes, &all[0].record), cause));
            }
            storage.cancel_reservation(record.entity);
        }
        all
    }
}

fn disables(change: &Change) -> bool {
    matches!(change, Change::Set { fields, .. } if fields.layout.name() == Disabled::SPEC.name)
}
