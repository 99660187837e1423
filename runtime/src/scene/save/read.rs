//! Turning a save's numbers into one world's handles, and so its records into that world's.

use foldhash::{HashMap, HashSet};
use subscene_schema::image::save::{self, Identity, Name};
use subscene_schema::renumbering::Renumbering;
use subscene_schema::{Component, Entity};

use super::Save;
use super::recognise::{REPARENTED, Recogniser, Sought, Tables, describe};
use super::registry::Registry;
use super::renames::Renames;
use crate::components::{LocalTransform, Parent};
use crate::scene::instance::{Instance, Scenes};
use crate::scene::state::{Base, Change, Loss, Record};
use crate::scene::translate::known_as;
use crate::scene::{LoadError, SceneInstance};
use crate::storage::Storage;

pub struct Reader<'s> {
    save: &'s Save,
    /// From each number that has been given a handle.
    renumbering: Renumbering,
    /// Why each of the others has none, until that has been reported.
    lost: HashMap<u32, &'static str>,
    /// The objects that now have another parent.
    reparented: HashSet<u32>,
    pub reserved: Vec<Entity>,
    pub losses: Vec<Loss>,
}

impl<'s> Reader<'s> {
    pub fn new(save: &'s Save) -> Self {
        Self {
            save,
            renumbering: Renumbering::default(),
            lost: HashMap::default(),
            reparented: HashSet::default(),
            reserved: Vec::new(),
            losses: Vec::new(),
        }
    }

    /// Gives a handle to each baked object that can be recognised, and to each spawned entity. The save's scenes are open.
    pub fn identify(&mut self, scenes: &Scenes, storage: &mut Storage) -> Result<(), LoadError> {
        let body = &self.save.body;
        let mut taken = HashMap::default();
        // A new `was` can lead away from a section that has not changed at all.
        let mut with_new_renames = HashSet::default();
        let mut renames = HashMap::default();
        for scene in &body.scenes {
            let Ok(instance) = scenes.get(SceneInstance(scene.number)) else { continue };
            let declared = Renames::of(instance)?;
            if declared.marks() != scene.renames {
                with_new_renames.insert(scene.number);
            }
            renames.insert(scene.number, declared);
        }
        let mut patched: HashMap<u64, (Vec<u32>, Vec<Sought<'_>>)> = HashMap::default();
        for (identity, number) in body.identities.iter().zip(1..) {
            let Identity::Baked { origin, index, name, has_parent } = identity else { continue };
            let origin = &body.origins[*origin as usize];
            // The loss of a whole scene is reported once.
            let Ok(instance) = scenes.get(SceneInstance(origin.scene)) else { continue };
            let may_be_renamed = matches!(name, Name::Path(_)) && with_new_renames.contains(&origin.scene);
            let is_unchanged =
                |position: &usize| !may_be_renamed && instance.sections[*position].entry.image == origin.image;
            if let Some(position) = instance.position(origin.section).ok().filter(is_unchanged) {
                self.assign(number, instance.ids(position).get(*index).ok_or("it was never there"), &mut taken);
            } else {
                let (numbers, sought) = patched.entry(origin.scene).or_default();
                numbers.push(number);
                sought.push(Sought { name, section: origin.section, has_parent: *has_parent });
            }
        }
        for scene in &body.scenes {
            let Some((numbers, sought)) = patched.get(&scene.number) else { continue };
            let instance = scenes.get(SceneInstance(scene.number))?;
            let renames = renames.remove(&scene.number).unwrap_or_default();
            let handles = self.recognise(instance, scene, renames, numbers, sought, storage)?;
            for (&number, handle) in numbers.iter().zip(handles) {
                self.assign(number, handle, &mut taken);
            }
        }
        for record in body.batches.iter().flat_map(|batch| &batch.records) {
            if self.save.identity(record.entity) == Some(&Identity::Spawned) {
                let handle = storage.reserve_entity();
                self.reserved.push(handle);
                self.renumbering.entities.insert(save::numbered(record.entity), handle);
            }
        }
        Ok(())
    }

    fn recognise(
        &mut self,
        instance: &Instance,
        scene: &save::Scene,
        renames: Renames,
        numbers: &[u32],
        sought: &[Sought<'_>],
        storage: &Storage,
    ) -> Result<Vec<Result<Entity, &'static str>>, LoadError> {
        let sections: Vec<_> =
            instance.sections.iter().map(|section| instance.open(section)).collect::<Result<_, _>>()?;
        let known = storage.registry().current();
        let rename = |name| known_as(&known, name).map_or(name, |info| &info.name[..]);
        let tables = Tables { texts: &self.save.body.texts, shapes: &self.save.body.shapes };
        let recogniser = Recogniser::new(&sections, tables, renames, &scene.renames, &rename);
        let found = recogniser.recognise(sought);
        for ((number, sought), found) in numbers.iter().zip(sought).zip(&found) {
            if found.is_ok_and(|found| recogniser.has_another_parent(sought, found)) {
                self.reparented.insert(*number);
            }
        }
        let handle = |(position, index)| instance.ids(position).get(index).ok_or("it has no handle");
        Ok(found.into_iter().map(|found| found.and_then(handle)).collect())
    }

    /// `taken` has the number that each handle was first given to.
    fn assign(&mut self, number: u32, handle: Result<Entity, &'static str>, taken: &mut HashMap<Entity, u32>) {
        let handle = match handle {
            Ok(handle) => handle,
            Err(cause) => {
                self.lost.insert(number, cause);
                return;
            }
        };
        let first = *taken.entry(handle).or_insert(number);
        if first == number {
            self.renumbering.entities.insert(save::numbered(number), handle);
            return;
        }
        self.renumbering.entities.remove(&save::numbered(first));
        self.lost.extend([first, number].map(|each| (each, "it and another have become one object")));
    }

    /// For an entity whose loss takes nothing of the game's with it.
    pub fn quiet_handle(&self, number: u32) -> Option<Entity> {
        self.renumbering.entities.get(&save::numbered(number)).copied()
    }

    fn handle(&mut self, number: u32) -> Option<Entity> {
        if let Some(cause) = self.lost.remove(&number) {
            let cause = format!("{cause}, so what the save has of it is dropped, and references to it are null");
            self.losses.push(Loss::new(self.save.label(number), cause));
        }
        self.quiet_handle(number)
    }

    /// Runs serde's `decode`, with the handles that it reads made the world's.
    pub fn decode<T>(&mut self, decode: impl FnOnce() -> T) -> T {
        let value = self.renumbering.during(decode);
        for seen in std::mem::take(&mut self.renumbering.seen_entities) {
            self.handle(seen.index());
        }
        value
    }

    /// The blobs that the decoded values refer to.
    pub fn blobs_in_values(&self) -> impl Iterator<Item = u64> {
        self.renumbering.seen_blobs.iter().copied()
    }

    /// `None` if its object is lost.
    pub fn record(&mut self, saved: &save::Record, registry: &Registry, storage: &mut Storage) -> Option<Record> {
        let entity = self.handle(saved.entity)?;
        let base = match &saved.base {
            save::Base::Baked => Base::Baked,
            save::Base::Visitor => Base::Visitor,
            save::Base::Destroyed(members) => {
                Base::Destroyed(members.iter().filter_map(|it| self.quiet_handle(*it)).collect())
            }
            save::Base::Copy(template, saved_twins) => {
                let mut twins = Vec::new();
                for &(original, twin) in saved_twins {
                    // If a part that was destroyed cannot be recognised, it comes back, and the game must be told.
                    let original = if twin == 0 { self.handle(original) } else { self.quiet_handle(original) };
                    twins.extend(original.map(|original| (original, self.quiet_handle(twin).unwrap_or_default())));
                }
                Base::Copy { template: self.handle(*template).unwrap_or_default(), twins }
            }
            save::Base::Member(original) => Base::Member(self.quiet_handle(*original).unwrap_or_default()),
            save::Base::Nothing => Base::Nothing,
        };
        let mut record = Record::new(entity, base);
        for change in &saved.changes {
            record.changes.extend(self.change(change, saved.entity, registry, storage));
        }
        let original = if let save::Base::Member(original) = saved.base { original } else { saved.entity };
        if self.reparented.contains(&original) {
            self.drop_transform(&mut record, original);
        }
        Some(record)
    }

    /// It stays if the game has chosen the parent itself.
    fn drop_transform(&mut self, record: &mut Record, number: u32) {
        let concerns = |change: &Change, component: &str| match change {
            Change::Removed(name) => name == component,
            Change::Set { fields, .. } => fields.layout.name() == component,
            _ => false,
        };
        if record.changes.iter().any(|change| concerns(change, Parent::SPEC.name)) {
            return;
        }
        if let Some(position) = record.changes.iter().position(|change| concerns(change, LocalTransform::SPEC.name)) {
            record.changes.remove(position);
            self.losses.push(Loss::new(self.save.label(number), REPARENTED));
        }
    }

    fn change(
        &mut self,
        saved: &save::Change,
        owner: u32,
        registry: &Registry,
        storage: &mut Storage,
    ) -> Option<Change> {
        let texts = &self.save.body.texts;
        Some(match saved {
            save::Change::Removed { name } => Change::Removed(texts[*name as usize].clone()),
            save::Change::Set { layout, fields, bytes, enabled, is_added } => {
                let mut fields = self.save.fields(*layout, fields, bytes);
                fields.map_entities(|entity| self.handle(entity.index()).unwrap_or_default());
                Change::Set { fields, enabled: *enabled, is_added: *is_added }
            }
            save::Change::Regrouped { joined, left } => Change::Regrouped {
                joined: joined.iter().filter_map(|member| self.handle(*member)).collect(),
                left: left.iter().filter_map(|member| self.quiet_handle(*member)).collect(),
            },
            save::Change::Managed { name, text, enabled } => {
                let name = &texts[*name as usize];
                let decoded = match registry.component(name) {
                    Some(codec) => self.decode(|| (codec.decode)(text, storage)),
                    None => Err("`save_component` has not been called for it".into()),
                };
                let dropped = |cause| Loss::new(self.save.label(owner), format!("its `{name}` is dropped: {cause}"));
                let mut held = decoded.map_err(|cause| self.losses.push(dropped(cause))).ok()?;
                held.enabled = *enabled;
                Change::Managed(held)
            }
        })
    }
}

impl Save {
    /// What a report calls one of its entities.
    pub(super) fn label(&self, number: u32) -> String {
        match self.identity(number) {
            Some(Identity::Baked { origin, name, .. }) => {
                let scene = self.scene(self.body.origins[*origin as usize].scene).map_or("", |scene| &scene.name);
                format!("{scene}: {}", describe(name, &self.body.texts))
            }
            _ => format!("spawned entity {number}"),
        }
    }
}
