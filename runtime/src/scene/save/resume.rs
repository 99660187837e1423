//! Replacing a world's entities and scenes with a save's.

use std::sync::Arc;

use super::rehearsal::Rehearsal;
use super::{Save, SaveError};
use crate::gauge::Gauges;
use crate::scene::instance::{Scenes, State};
use crate::scene::state::{Base, Loss, Place, Record};
use crate::scene::{Library, SceneInstance};
use crate::system::Time;
use crate::world::World;

/// What [`World::resume`] has done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Resumed {
    /// Each instance and its scene's name, in the order in which they were first opened.
    pub scenes: Vec<(SceneInstance, String)>,
    /// All that could not be applied, each thing once.
    pub losses: Vec<Loss>,
}

impl Resumed {
    /// The first instance of a scene.
    pub fn scene(&self, name: &str) -> Option<SceneInstance> {
        self.scenes.iter().find(|(_, own)| own == name).map(|(scene, _)| *scene)
    }
}

impl World {
    /// Replaces the world's scenes and entities with those of a save, applied to the content that `library` has now. Register the game's
    /// types first. If it fails, the world is as it was.
    ///
    /// It loads only the sections that were loaded. Spawned entities that are [`Transient`](crate::Transient) stay, as do resources that
    /// are not saved. Every other handle from before is dead, so events and waiting commands are dropped.
    ///
    /// ```no_run
    /// # use subscene_runtime::prelude::*;
    /// # use subscene_runtime::scene::Save;
    /// # let (mut world, library) = (World::new(), Library::open("baked")?);
    /// let resumed = world.resume(&Save::read("slot1.save")?, &library)?;
    /// for loss in &resumed.losses {
    ///     eprintln!("{loss}");
    /// }
    /// let valley = resumed.scene("valley").ok_or("this save is not in the valley")?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn resume(&mut self, save: &Save, library: &Library) -> Result<Resumed, SaveError> {
        let mut other = Scenes::default();
        other.latest = self.scenes().latest;
        self.scenes_mut().exchange(&mut other);
        let mut rehearsal = Rehearsal::new(save, library);
        if let Err(error) = rehearsal.run(self) {
            self.close_every_scene();
            for &entity in &rehearsal.reader.reserved {
                self.storage.cancel_reservation(entity);
            }
            self.scenes_mut().exchange(&mut other);
            return Err(error);
        }
        self.scenes_mut().exchange(&mut other);
        self.clear_for_resuming();
        self.scenes_mut().exchange(&mut other);

        let earlier = std::mem::take(&mut self.scenes_mut().losses);
        self.perform(rehearsal, save);
        let losses = std::mem::replace(&mut self.scenes_mut().losses, earlier).into_iter().collect();
        let scenes = self.scenes().instances.iter().map(|(scene, instance)| (*scene, instance.name.clone())).collect();
        Ok(Resumed { scenes, losses })
    }

    fn close_every_scene(&mut self) {
        for scene in self.scenes().instances.keys().copied().collect::<Vec<_>>() {
            self.close(scene, &[]);
        }
    }

    fn clear_for_resuming(&mut self) {
        for entity in self.spawned().into_iter().rev() {
            if !self.is_passing(entity) {
                let _ = self.storage.destroy(entity);
            }
        }
        // Closing a scene only removes what its loaded sections brought.
        for absentee in self.census(&mut self.bases()).into_keys() {
            if !self.is_passing(absentee) {
                let _ = self.storage.destroy(absentee);
            }
        }
        let memory = std::mem::take(&mut self.scenes_mut().memory);
        for record in memory.parked.values().flat_map(|records| records.iter()).filter(|record| !record.is_at_home()) {
            self.storage.cancel_reservation(record.entity);
        }
        self.close_every_scene();
        self.release_unused_blobs();
        self.own::<Gauges>().drop_waiting_commands();
        // They tell of the game that is abandoned, and their handles are dead.
        self.clear_events();
    }

    /// What still goes wrong here is the world's doing and not the save's, and is noted as a loss.
    fn perform(&mut self, rehearsal: Rehearsal<'_>, save: &Save) {
        let Rehearsal { reader, prepared, passing, requests, moves, records, resources, layouts, blobs, .. } =
            rehearsal;
        let mut losses = Vec::new();
        for layout in &layouts {
            losses.extend(self.storage.register_baked(layout).err().map(|error| Loss::new(layout.name(), error)));
        }
        Arc::make_mut(&mut self.scenes_mut().memory.moved).extend(moves);
        for (scene, position, prepared) in prepared {
            let place = (scene, prepared.contents.number);
            if let Err(error) = self.adopt(scene, position, prepared) {
                losses.push(Loss::new(self.scenes().label(place), format!("it could not be loaded: {error}")));
                self.set_state(scene, position, State::Failed(error));
            }
        }
        for (id, blob) in &blobs {
            match self.blobs.check_arrival(blob) {
                Ok(()) => self.blobs.hold(blob, 0),
                Err(error) => losses.push(Loss::new(format!("the blob {id:016x}"), error)),
            }
        }
        self.scenes_mut().blobs_of_save = reader.blobs_in_values().filter_map(|id| blobs.get(&id).cloned()).collect();
        self.put_records(records);
        for (scene, numbers) in passing {
            self.put_away_unannounced(scene, &numbers);
        }
        for ((scene, number), priority) in requests {
            // It can only fail for a section that is not there.
            let _ = self.request_section(scene, number, priority);
        }
        for (codec, value) in resources {
            (codec.put)(self, value);
        }
        if let Some(clock) = save.body.clock {
            self.own::<Time>().set_clock(clock);
        }
        self.scenes_mut().note_losses(losses);
        self.scenes_mut().note_losses(reader.losses);
    }

    fn put_records(&mut self, records: Vec<(Option<Place>, Record)>) {
        let mut due = Vec::new();
        for (place, mut record) in records {
            record.hold_blobs(&self.blobs);
            let origin = self.scenes().place_of(record.entity).map(|(origin, _)| origin);
            if let (Base::Visitor, Some(origin)) = (&record.base, origin) {
                // Its origin has brought it, or will.
                self.storage.erase(record.entity);
                self.scenes_mut().file(Some(origin), Record::new(record.entity, Base::Away));
            }
            due.extend(self.scenes_mut().file(place, record));
        }
        self.wake_records(due);
    }
}
