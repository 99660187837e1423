//! Unloading sections so that they remember, and so that what has left them stays.

use foldhash::HashMap;
use subscene_schema::Entity;

use super::census::Census;
use super::{Base, Bases, Loss, Place, Record, Recorder};
use crate::components::Transient;
use crate::scene::SceneInstance;
use crate::world::World;

/// Entities that wait under other handles while a section's come or go: each one's own handle, and the one that it has for now.
#[derive(Default)]
pub struct Lifted(Vec<(Entity, Entity)>);

impl Lifted {
    pub fn handles(&self) -> impl Iterator<Item = Entity> {
        self.0.iter().map(|(own, _)| *own)
    }
}

/// Who comes into a section's unloading, besides those that were baked there and have stayed.
#[derive(Default)]
struct Traffic {
    /// They live there, and are from elsewhere or were spawned.
    arrivals: Vec<Entity>,
    /// They were baked there, and live elsewhere or are parked elsewhere.
    absentees: Vec<Entity>,
}

impl World {
    pub(in crate::scene) fn bases(&self) -> Bases {
        Bases::new(self.storage.registry().current())
    }

    pub(in crate::scene) fn lift(&mut self, entities: impl IntoIterator<Item = Entity>) -> Lifted {
        Lifted(entities.into_iter().filter_map(|entity| Some((entity, self.storage.set_aside(entity)?))).collect())
    }

    pub(in crate::scene) fn put_back(&mut self, lifted: Lifted) {
        for (own, meanwhile) in lifted.0 {
            // The section has brought it again.
            self.storage.erase(own);
            self.storage.bring_back(meanwhile, own);
        }
    }

    /// Tells the game that these sections are about to go, if they are loaded.
    pub(super) fn announce_unloading(&mut self, scene: SceneInstance, numbers: &[u32]) {
        // A listener that unloads something itself is not told of that.
        let mut listeners = std::mem::take(&mut self.scenes_mut().listeners);
        for &number in numbers {
            for listener in &listeners {
                if self.scenes().is_loaded((scene, number)) {
                    listener(self, scene, number);
                }
            }
        }
        listeners.append(&mut self.scenes_mut().listeners);
        self.scenes_mut().listeners = listeners;
    }

    /// Leaves these sections unloaded, whatever they were, with all that lives in them. Their blobs are left for a sweep.
    pub(in crate::scene) fn put_away(&mut self, scene: SceneInstance, numbers: &[u32]) {
        self.announce_unloading(scene, numbers);
        self.put_away_unannounced(scene, numbers);
    }

    pub(in crate::scene) fn put_away_unannounced(&mut self, scene: SceneInstance, numbers: &[u32]) {
        if self.scenes().memory.is_unused() {
            for &number in numbers {
                self.evict((scene, number));
            }
            return;
        }
        let mut bases = self.bases();
        let census = self.census(&mut bases);
        self.park_sections(scene, numbers, &census, &mut bases);
    }

    pub(super) fn park_sections(&mut self, scene: SceneInstance, numbers: &[u32], census: &Census, bases: &mut Bases) {
        let mut traffic: HashMap<Place, Traffic> = HashMap::default();
        for (&entity, residence) in census {
            if let Some(residence) = residence {
                traffic.entry(*residence).or_default().arrivals.push(entity);
            }
        }
        for &entity in census.keys().chain(self.scenes().memory.visiting.iter()) {
            if let Some((origin, _)) = self.scenes().place_of(entity) {
                traffic.entry(origin).or_default().absentees.push(entity);
            }
        }
        // Every record is made before anything goes, as a copy or a group may be spread over several of the sections.
        let mut all = Vec::new();
        for place in numbers.iter().map(|number| (scene, *number)) {
            let traffic = traffic.remove(&place).unwrap_or_default();
            all.push((place, self.records_to_park(place, &traffic.arrivals, census, bases), traffic));
        }
        self.forget_moves_of_the_destroyed();
        for (place, records, traffic) in all {
            self.park(place, records, traffic);
        }
    }

    fn records_to_park(
        &mut self,
        place: Place,
        arrivals: &[Entity],
        census: &Census,
        bases: &mut Bases,
    ) -> Vec<Record> {
        if !self.scenes().memory.keeping.contains(&place.0) {
            return Vec::new();
        }
        let kept: Vec<_> = arrivals.iter().copied().filter(|entity| !self.is_passing(*entity)).collect();
        let mut recorder = Recorder::new(self, bases);
        let outcomes = [recorder.section(place, |entity| census.contains_key(&entity)), recorder.others(&kept)];
        let Recorder { records, mut losses, .. } = recorder;
        for error in outcomes.into_iter().filter_map(Result::err) {
            losses.push(Loss::new(self.scenes().label(place), format!("not all of its state could be kept: {error}")));
        }
        self.scenes_mut().note_losses(losses);
        records
    }

    /// Whether it was spawned, and is not meant to come back.
    pub(in crate::scene) fn is_passing(&self, entity: Entity) -> bool {
        self.has::<Transient>(entity) && self.scenes().place_of(entity).is_none()
    }

    fn park(&mut self, place: Place, mut records: Vec<Record>, traffic: Traffic) {
        for record in records.iter().filter(|record| !record.is_at_home()) {
            // Its handle stays reserved for it, and its cleanup components go on under another.
            if let Some(meanwhile) = self.storage.set_aside(record.entity) {
                let _ = self.storage.destroy(meanwhile);
            }
        }
        for entity in traffic.arrivals {
            // Those that have records are gone already.
            let _ = self.storage.destroy(entity);
        }
        let contents = self.scenes().section(place).and_then(|section| section.contents().cloned());
        let absentees = if contents.is_some() { traffic.absentees } else { Vec::new() };
        records.extend(absentees.iter().map(|entity| Record::new(*entity, Base::Away)));
        let living: Vec<_> = absentees.iter().copied().filter(|entity| self.is_alive(*entity)).collect();
        let lifted = self.lift(living);
        self.evict(place);
        self.put_back(lifted);
        if let Some(section) = self.scenes_mut().section_mut(place).filter(|_| !absentees.is_empty()) {
            section.kept_for_absentees = contents;
        }
        self.scenes_mut().memory.park(place, records);
    }

    /// A baked entity's handle comes back with its section, and must then be at home.
    fn forget_moves_of_the_destroyed(&mut self) {
        let scenes = self.scenes();
        let is_destroyed = |entity: &&Entity| match scenes.place_of(**entity) {
            _ if self.is_alive(**entity) => false,
            Some((origin, _)) => scenes.is_loaded(origin) && !scenes.memory.visiting.contains(entity),
            None => !self.storage.is_vacant(**entity),
        };
        let destroyed: Vec<_> = scenes.memory.moved.keys().filter(is_destroyed).copied().collect();
        for entity in destroyed {
            self.move_back(entity);
        }
    }
}
