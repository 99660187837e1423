//! All of resuming that can fail. It works on scenes of its own, and adds no entity to the world.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use subscene_schema::blob::BlobData;
use subscene_schema::image::{CHUNK_BYTES, Grid, save};
use subscene_schema::{Entity, Kind, Layout};

use super::read::Reader;
use super::registry::{Erased, Registry, ResourceCodec};
use super::stock::Stock;
use super::{Save, SaveError};
use crate::components::{LocalTransform, Parent, Static};
use crate::scene::instance::Scenes;
use crate::scene::prepare::Prepared;
use crate::scene::state::{Base, Based, Bases, Fitter, Loss, Place, Record, copies_together};
use crate::scene::translate::{Part, known_as};
use crate::scene::{Library, SceneInstance};
use crate::storage::{ComponentInfo, from_bytes};
use crate::world::World;

/// About what a world spends on an entity, or on a section that is open, besides its values.
const OVERHEAD_BYTES: u64 = 256;

pub struct Rehearsal<'s> {
    save: &'s Save,
    library: &'s Library,
    stock: Option<Stock<'s>>,
    pub reader: Reader<'s>,
    /// The sections to load.
    pub prepared: Vec<(SceneInstance, usize, Prepared)>,
    /// Those among them that are loaded only so that their strays can leave. See [`has_strayed`].
    pub passing: BTreeMap<SceneInstance, Vec<u32>>,
    pub requests: Vec<(Place, i32)>,
    pub moves: Vec<(Entity, Option<Place>)>,
    /// Each with the section that it was parked in.
    pub records: Vec<(Option<Place>, Record)>,
    pub resources: Vec<(ResourceCodec, Option<Erased>)>,
    /// The library's forms of the save's components that the world has yet to meet.
    pub layouts: Vec<Arc<Layout>>,
    /// Those that the save has or refers to.
    pub blobs: HashMap<u64, Arc<BlobData>>,
    origins_of_strays: BTreeSet<Place>,
    bytes_needed: u64,
    /// A hash of each set of entities that needs chunks of its own.
    classes: HashSet<u64>,
}

impl<'s> Rehearsal<'s> {
    pub fn new(save: &'s Save, library: &'s Library) -> Self {
        Self {
            save,
            library,
            stock: None,
            reader: Reader::new(save),
            prepared: Vec::new(),
            passing: BTreeMap::new(),
            requests: Vec::new(),
            moves: Vec::new(),
            records: Vec::new(),
            resources: Vec::new(),
            layouts: Vec::new(),
            blobs: save.blobs.iter().map(|blob| (blob.id(), blob.clone())).collect(),
            origins_of_strays: BTreeSet::new(),
            bytes_needed: 0,
            classes: HashSet::default(),
        }
    }

    /// The world has no scenes meanwhile, but those that this opens.
    pub fn run(&mut self, world: &mut World) -> Result<(), SaveError> {
        self.need(self.save.spelled_out_bytes())?;
        // Saved state may rest on any section, and be woken at any time, when there can be no waiting for a download.
        self.library.keep_downloads();
        let known = self.save.body.scenes.iter().filter(|scene| self.library.scene(&scene.name).is_ok());
        crate::scene::LoadError::gather(known.map(|scene| self.library.prefetch(&scene.name)))?;
        let scenes = world.scenes_mut();
        scenes.latest = scenes.latest.max(self.save.body.latest_scene);
        for scene in &self.save.body.scenes {
            self.open(scene, world)?;
        }
        self.reader.identify(Scenes::among(&mut world.resources), &mut world.storage)?;
        self.find_blobs()?;
        let mut bases = self.find_layouts(world)?;
        let registry = Registry::of(world);
        for batch in &self.save.body.batches {
            let place = batch.parked_in.and_then(|saved| self.place(world, saved));
            let mut records = Vec::new();
            for saved in &batch.records {
                records.extend(self.reader.record(saved, &registry, &mut world.storage));
            }
            for together in copies_together(records) {
                self.try_on(place, together, &mut bases, world)?;
            }
        }
        self.prepare_origins_of_strays(world)?;
        self.read_moves(world);
        self.decode_resources(&registry);
        Ok(())
    }

    fn need(&mut self, bytes: u64) -> Result<(), SaveError> {
        self.bytes_needed = self.bytes_needed.saturating_add(bytes);
        if self.bytes_needed > self.save.memory_limit {
            return Err(SaveError::TooLarge(format!("it needs over {} bytes of memory", self.save.memory_limit)));
        }
        Ok(())
    }

    /// `None` if the section is no longer there.
    fn place(&self, world: &World, (scene, number): (u64, u32)) -> Option<Place> {
        let place = (SceneInstance(scene), number);
        let grid = world.scenes().get(place.0).ok()?.grid;
        let is_renumbered = Grid::renumbers(self.save.scene(scene)?.grid, grid, number);
        (world.scenes().exists(place) && !is_renumbered).then_some(place)
    }

    fn read_moves(&mut self, world: &World) {
        let mut seen = HashSet::default();
        for &(number, residence) in &self.save.body.moved {
            let Some(entity) = self.reader.quiet_handle(number).filter(|_| seen.insert(number)) else { continue };
            match residence.map(|saved| self.place(world, saved)) {
                None => self.moves.push((entity, None)),
                Some(Some(place)) => self.moves.push((entity, Some(place))),
                Some(None) => self.reader.losses.push(Loss::of_move(self.save.label(number))),
            }
        }
    }

    fn prepare_origins_of_strays(&mut self, world: &World) -> Result<(), SaveError> {
        let mut origins = std::mem::take(&mut self.origins_of_strays);
        for (scene, _, prepared) in &self.prepared {
            origins.remove(&(*scene, prepared.contents.number));
        }
        for (scene, number) in origins {
            let instance = world.scenes().get(scene)?;
            let position = instance.position(number)?;
            self.need(instance.sections[position].entry.bytes)?;
            self.prepared.push((scene, position, world.job(scene, position)?.run()?));
            self.passing.entry(scene).or_default().push(number);
        }
        Ok(())
    }

    fn open(&mut self, saved: &save::Scene, world: &mut World) -> Result<(), SaveError> {
        let Ok(entry) = self.library.scene(&saved.name) else {
            let cause = "the library no longer has this scene, so all that the save has of it is dropped";
            self.reader.losses.push(Loss::new(&saved.name, cause));
            return Ok(());
        };
        self.need(
            entry.sections.iter().map(|section| OVERHEAD_BYTES + u64::from(section.index_span)).sum::<u64>()
                + OVERHEAD_BYTES,
        )?;
        let scene = SceneInstance(saved.number);
        let placement = saved.placement.map(LocalTransform::from_lanes);
        world.open_scene_as(scene, self.library, &saved.name, placement)?;
        world.scenes_mut().get_mut(scene)?.wants_all = saved.wants_all;
        if saved.keeps_state {
            world.keep_state(scene)?;
        }
        let loaded: BTreeSet<_> = saved.loaded.iter().collect();
        let loading: HashMap<_, _> = saved.loading.iter().copied().collect();
        for (position, section) in entry.sections.iter().enumerate() {
            let is_same = !Grid::renumbers(saved.grid, entry.grid, section.number);
            if let Some(priority) = loading.get(&section.number).filter(|_| is_same) {
                self.requests.push(((scene, section.number), *priority));
            } else if saved.wants_all || (is_same && loaded.contains(&section.number)) {
                self.need(section.bytes)?;
                self.prepared.push((scene, position, world.job(scene, position)?.run()?));
            }
        }
        Ok(())
    }

    fn stock(&mut self) -> Result<&Stock<'s>, SaveError> {
        let stock = self.stock.take().map_or_else(|| Stock::of(self.library), Ok)?;
        Ok(self.stock.insert(stock))
    }

    fn find_blobs(&mut self) -> Result<(), SaveError> {
        let brought: HashMap<_, _> =
            self.prepared.iter().flat_map(|(.., each)| &each.blobs).map(|blob| (blob.id(), blob.clone())).collect();
        let mut pending: Vec<_> = self.save.body.borrowed.iter().map(|(id, path)| (*id, path.as_str())).collect();
        while let Some((id, path)) = pending.pop() {
            if self.blobs.contains_key(&id) {
                continue;
            }
            let blob = match brought.get(&id) {
                Some(blob) => Some(blob.clone()),
                None => self.stock()?.blob(id)?.map(Arc::new),
            };
            let Some(blob) = blob else {
                let subject =
                    if path.is_empty() { format!("the blob {id:016x}") } else { format!("the asset `{path}`") };
                self.reader
                    .losses
                    .push(Loss::new(subject, "the library does not have it, so references to it lead nowhere"));
                continue;
            };
            pending.extend(blob.blobs().iter().map(|inner| (*inner, "")));
            self.blobs.insert(id, blob);
        }
        Ok(())
    }

    /// A world takes the first form of a component that it meets. That must be the library's, and not an older one from the save.
    fn find_layouts(&mut self, world: &World) -> Result<Bases, SaveError> {
        let mut known = world.storage.registry().current();
        let mut wanted: HashSet<_> = self.save.layouts.iter().map(|saved| saved.name()).collect();
        wanted.retain(|name| known_as(&known, name).is_none());
        let brought = self.prepared.iter().flat_map(|(.., each)| each.chunks.layouts());
        let mut found: Vec<_> = brought.filter(|layout| wanted.remove(layout.name())).cloned().collect();
        if !wanted.is_empty() {
            found.extend(self.stock()?.layouts().filter(|layout| wanted.remove(layout.name())).cloned());
        }
        known.extend(found.iter().map(|layout| Arc::new(ComponentInfo::of_layout(layout.clone()))));
        self.layouts = found;
        Ok(Bases::new(known))
    }

    /// Applies records to their bases, only to report what cannot be applied, and to count the memory.
    fn try_on(
        &mut self,
        place: Option<Place>,
        together: Vec<Record>,
        bases: &mut Bases,
        world: &mut World,
    ) -> Result<(), SaveError> {
        let scenes = Scenes::among(&mut world.resources);
        let all = bases.find(scenes, &mut world.storage, together, &mut self.reader.losses)?;
        // A template's new parts have just been given handles, which a failure must give back.
        let members = all.iter().filter(|based| matches!(based.record.base, Base::Member(_)));
        self.reader.reserved.extend(members.map(|based| based.record.entity));
        for Based { mut record, mut parts } in all {
            let mut fitter = Fitter { known: &bases.known, lineage: &world.blobs.lineage, refusals: Vec::new() };
            fitter.apply(&record.changes, &mut parts);
            for refusal in fitter.refusals {
                self.need(OVERHEAD_BYTES + refusal.len() as u64)?;
                self.reader.losses.push(Loss::new(bases.label_record(scenes, &record), refusal));
            }
            self.need_room_for(&parts)?;
            if matches!(record.base, Base::Baked)
                && let Some((origin, _)) = scenes.place_of(record.entity)
                && has_strayed(scenes, origin, &parts)
            {
                self.origins_of_strays.insert(origin);
            }
            record.is_reported = true;
            self.records.push((place, record));
        }
        Ok(())
    }

    fn need_room_for(&mut self, parts: &[Part]) -> Result<(), SaveError> {
        let mut class = 0u64;
        let mut bytes = OVERHEAD_BYTES;
        for Part { layout, bytes: value, .. } in parts {
            let uniform = matches!(layout.kind(), Kind::Shared | Kind::Chunk).then_some(value);
            class = class.wrapping_add(self.classes.hasher().hash_one((layout.name(), uniform)));
            bytes += (layout.stored().0 + value.len()) as u64;
        }
        let is_new_class = self.classes.insert(class);
        self.need(bytes + if is_new_class { CHUNK_BYTES as u64 } else { 0 })
    }

    fn decode_resources(&mut self, registry: &Registry) {
        for (name, text) in &self.save.body.resources {
            let outcome = match (registry.resources.iter().find(|codec| codec.name == *name), text) {
                (Some(codec), Some(text)) => {
                    self.reader.decode(|| (codec.decode)(text)).map(|value| (codec, Some(value)))
                }
                (Some(codec), None) => Ok((codec, None)),
                (None, Some(_)) => Err("`save_resource` has not been called for it".into()),
                (None, None) => continue,
            };
            match outcome {
                Ok((codec, value)) => self.resources.push((codec.clone(), value)),
                Err(cause) => self
                    .reader
                    .losses
                    .push(Loss::new(format!("the resource `{name}`"), format!("it is not restored: {cause}"))),
            }
        }
        for codec in &registry.resources {
            if self.save.body.resources.iter().all(|(name, _)| *name != codec.name) {
                let cause = "the save is from before it was registered, so it is left as it is";
                self.reader.losses.push(Loss::new(format!("the resource `{}`", codec.name), cause));
            }
        }
    }
}

/// Whether an entity that was saved at home is now outside the cell that it is baked in, as a patch has moved the object or the cells'
/// edges. Its record must not wait there, or the player would not find it where it was left.
fn has_strayed(scenes: &Scenes, (scene, number): Place, parts: &[Part]) -> bool {
    let roams = Grid::is_cell(number) && scenes.memory.keeping.contains(&scene);
    if !roams || parts.iter().any(|part| part.is::<Parent>() || part.is::<Static>()) {
        return false;
    }
    let Some(part) = parts.iter().find(|part| part.is::<LocalTransform>()) else { return false };
    let Ok(local) = from_bytes::<LocalTransform>(&part.bytes) else { return false };
    let cell = scenes.get(scene).ok().and_then(|instance| instance.cell_at(local.position));
    cell.is_some_and(|cell| cell != number)
}
