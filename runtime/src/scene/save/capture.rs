//! [`Capture`]: the part of saving that needs the world.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use subscene_schema::Entity;
use subscene_schema::image::save::Clock;

use super::SaveError;
use super::registry::{Erased, Registry};
use crate::blobs::Blobs;
use crate::gauge::Gauges;
use crate::scene::instance::Scenes;
use crate::scene::state::{Change, Loss, Record, Recorder};
use crate::storage::ComponentInfo;
use crate::system::Time;
use crate::world::World;

/// A world's state at one moment, from [`World::save`]. It holds nothing of the world, so another thread can encode and write it.
pub struct Capture {
    pub(super) scenes: Scenes,
    /// Those of what is in the world. The rest are parked in `scenes`.
    pub(super) records: Vec<Record>,
    pub(super) known: Vec<Arc<ComponentInfo>>,
    pub(super) blobs: Blobs,
    pub(super) clock: Option<Clock>,
    pub(super) registry: Registry,
    /// One for each that is registered.
    pub(super) resources: Vec<Option<Erased>>,
    pub(super) header: Vec<u8>,
    left_out: Vec<Loss>,
}

impl World {
    /// Captures the world for a saved game: every instance, loaded or not, as its differences from the bake, and all that was spawned.
    ///
    /// ```no_run
    /// # use subscene_runtime::prelude::*;
    /// # let world = World::new();
    /// let capture = world.save()?.with_header("The mill, 2 h 10 min");
    /// for loss in capture.left_out() {
    ///     eprintln!("not saved: {loss}");
    /// }
    /// std::thread::spawn(move || capture.write("slot1.save"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self) -> Result<Capture, SaveError> {
        let mut spawned = self.spawned();
        spawned.retain(|entity| self.is_alive(*entity) && !self.is_passing(*entity));
        // Recording so many would take gigabytes, only for the save to be refused when it is written.
        super::file::check_entity_count(spawned.len())?;

        let scenes = self.scenes();
        let mut bases = self.bases();
        let census = self.census(&mut bases);
        let mut recorder = Recorder::new(self, &mut bases);
        for (&scene, instance) in &scenes.instances {
            for section in &instance.sections {
                recorder.section((scene, section.entry.number), |entity| census.contains_key(&entity))?;
            }
        }
        let mut others: Vec<_> = census.keys().copied().filter(|entity| scenes.place_of(*entity).is_some()).collect();
        others.extend(spawned);
        recorder.others(&others)?;

        let Recorder { records, losses, .. } = recorder;
        let registry = Registry::of(self);
        let mut capture = Capture {
            scenes: scenes.duplicate(),
            records,
            known: bases.known,
            blobs: self.blobs.duplicate(),
            clock: self.resources.get().copied().map(Time::to_clock),
            resources: registry.resources.iter().map(|codec| (codec.capture)(self)).collect(),
            registry,
            header: Vec::new(),
            left_out: losses,
        };
        capture.list_unregistered_components();
        capture.list_the_rest(self);
        capture.left_out.sort();
        Ok(capture)
    }

    /// The entities that no open scene brought, in the order in which queries visit them.
    pub(super) fn spawned(&self) -> Vec<Entity> {
        let is_baked = |entity: Entity| self.storage.rows().entities.is_of_a_scene(entity);
        let chunks = self.storage.archetypes().iter().flat_map(|archetype| &archetype.chunks);
        let mut entities = Vec::new();
        for chunk in chunks.filter(|chunk| !chunk.run().is_some_and(is_baked)) {
            entities.extend((0..chunk.len()).map(|row| chunk.entity(row)).filter(|entity| !is_baked(*entity)));
        }
        entities
    }
}

impl Capture {
    fn list_unregistered_components(&mut self) {
        let parked = self.scenes.memory.parked.values().flat_map(|records| records.iter());
        let mut names = BTreeSet::new();
        for change in self.records.iter().chain(parked).flat_map(|record| &record.changes) {
            if let Change::Managed(held) = change {
                names.insert(held.name());
            }
        }
        for name in names.into_iter().filter(|name| self.registry.component(name).is_none()) {
            let cause = "it has no layout; call `save_component` for it, or mark it `transient`";
            self.left_out.push(Loss::new(format!("the component `{name}`"), cause));
        }
    }

    fn list_the_rest(&mut self, world: &World) {
        for (id, name) in world.resources.names() {
            let is_known = id == TypeId::of::<Time>() || self.registry.transient.contains(&id);
            if !is_known && self.registry.resources.iter().all(|codec| codec.id != id) {
                let cause = "it is not registered; call `save_resource` or `never_save_resource` for it";
                self.left_out.push(Loss::new(format!("the resource `{name}`"), cause));
            }
        }
        for name in world.unread_event_names() {
            self.left_out.push(Loss::new(
                format!("the events `{name}`"),
                "events are not saved, and a system has yet to read some",
            ));
        }
        if world.resources.get::<Gauges>().is_some_and(|gauges| gauges.read().has_waiting_commands()) {
            self.left_out.push(Loss::new("commands", "some wait to be played, so what they will do is not saved"));
        }
        let mut libraries = self.scenes.instances.values().map(|instance| &instance.setting.library);
        if libraries.next().is_some_and(|first| !libraries.all(|other| other.has_same_source(first))) {
            self.left_out.push(Loss::new(
                "libraries",
                "the scenes come from several, and `resume` looks for all in one; stack them with `Library::with`",
            ));
        }
    }

    /// All that the world has and the save will not, unless the game has marked it as transient.
    pub fn left_out(&self) -> &[Loss] {
        &self.left_out
    }

    /// Adds the game's own data, such as a title or a picture, which [`Save::read_header`](super::Save::read_header) reads alone.
    pub fn with_header(mut self, header: impl Into<Vec<u8>>) -> Self {
        self.header = header.into();
        self
    }

    /// Encodes it and writes it. The file is replaced in one step, once the bytes are on the disk, so a crash leaves the old or the new.
    pub fn write(&self, file: impl AsRef<Path>) -> Result<(), SaveError> {
        let file = file.as_ref();
        let bytes = self.to_bytes()?;
        let write = || {
            let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
            std::fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(&bytes)?;
            draft.as_file().sync_all()?;
            draft.persist(file)?;
            Ok(())
        };
        write().map_err(SaveError::io("write", file))
    }
}

impl std::fmt::Debug for Capture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Capture").field("left_out", &self.left_out).finish_non_exhaustive()
    }
}
