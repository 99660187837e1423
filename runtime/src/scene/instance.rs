//! The scenes that a world has open, and how their images' indices become its handles.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use subscene_schema::blob::BlobData;
use subscene_schema::image::{Grid, SectionEntry, Target};
use subscene_schema::{Component, Entity};

use super::live::Link;
use super::state::{Lookout, Loss, Memory};
use super::translate::Setting;
use super::worker::Worker;
use super::{Library, LoadError};
use crate::error::Error;
use crate::image::Contents;
use crate::storage::{ChunkIds, IndexRange, Resources, Tick};
use crate::world::World;

/// One copy of a scene in one world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SceneInstance(pub(super) u64);

/// Makes an entity that the game created, and its linked group, go when a scene instance is unloaded.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "subscene::OwnedBy", managed)]
pub struct OwnedBy(pub SceneInstance);

/// It is kept among the world's resources, so that the world need not know of scenes. No game can name its type.
#[derive(Default)]
pub(super) struct Scenes {
    pub(super) instances: BTreeMap<SceneInstance, Instance>,
    /// By its first index, each range of handles that an instance has reserved.
    pub(super) ranges: BTreeMap<u32, (IndexRange, SceneInstance)>,
    pub(super) memory: Memory,
    /// The number of the latest instance.
    pub(super) latest: u64,
    /// That of the latest background request. Unlike the above, a restore does not put it back.
    tickets: u64,
    /// How often live link has changed the instances, or set handles aside for that.
    pub(super) edits: u64,
    pub(super) listeners: Vec<Listener>,
    /// What the last resumed save's resources and managed components refer to, which a sweep would not notice.
    pub(super) blobs_of_save: Vec<Arc<BlobData>>,
    pub(super) losses: BTreeSet<Loss>,
    pub(super) worker: Worker,
    pub(super) links: Vec<Link>,
    /// See [`World::live_link_copies`].
    pub(super) links_copies: bool,
    /// How often `stream` has been called.
    pub(super) frames: u64,
}

type Listener = Box<dyn Fn(&mut World, SceneInstance, u32) + Send + Sync>;

#[derive(Clone)]
pub(super) struct Instance {
    pub name: String,
    pub setting: Setting,
    /// In order of number, like the setting's handles.
    pub sections: Vec<Section>,
    /// Whether the game wants every section, so that live link loads one that is new.
    pub wants_all: bool,
    pub conversions: Vec<Error>,
    pub grid: Option<Grid>,
    pub lookout: Lookout,
}

#[derive(Clone)]
pub(super) struct Section {
    pub entry: SectionEntry,
    pub state: State,
    /// Empty while its handles are a run.
    pub indices: Indices,
    /// Its image, while it is unloaded and some of its entities live elsewhere.
    pub kept_for_absentees: Option<Arc<Contents>>,
}

/// The inverse of a table of handles, as the stretches in which handles and indices rise together, in order of handle.
#[derive(Clone, Default)]
pub(super) struct Indices(Arc<[Stretch]>);

struct Stretch {
    first: Entity,
    first_index: u32,
    len: u32,
}

impl Stretch {
    fn offset_of(&self, entity: Entity) -> Option<u32> {
        entity.index().checked_sub(self.first.index()).filter(|_| entity.version() == self.first.version())
    }
}

impl Indices {
    pub fn of(table: &[Entity]) -> Self {
        let mut stretches: Vec<Stretch> = Vec::new();
        for (&entity, index) in table.iter().zip(0..).filter(|(entity, _)| !entity.is_null()) {
            match stretches.last_mut() {
                Some(last) if last.first_index + last.len == index && last.offset_of(entity) == Some(last.len) => {
                    last.len += 1;
                }
                _ => stretches.push(Stretch { first: entity, first_index: index, len: 1 }),
            }
        }
        stretches.sort_unstable_by_key(|stretch| stretch.first.index());
        Self(stretches.into())
    }

    fn get(&self, entity: Entity) -> Option<u32> {
        let stretch = self.0[..self.0.partition_point(|stretch| stretch.first.index() <= entity.index())].last()?;
        let offset = stretch.offset_of(entity).filter(|offset| *offset < stretch.len)?;
        Some(stretch.first_index + offset)
    }
}

#[derive(Clone)]
pub(super) enum State {
    Unloaded,
    Loading { ticket: u64, priority: i32 },
    Loaded(Resident),
    Failed(LoadError),
}

/// What a loaded section holds on to.
#[derive(Clone)]
pub(super) struct Resident {
    /// It has the image, so unloading can leave the unmapping to another thread.
    pub contents: Arc<Contents>,
    /// The ids of the blobs that it has pinned.
    pub blobs: Arc<[u64]>,
    /// Whatever the game writes has a later stamp.
    pub loaded_at: Tick,
}

/// Each section's number and handles, loaded or not, in order of number.
pub struct Handles(pub Vec<(u32, ChunkIds)>);

impl Handles {
    /// A function from a reference, as this section stores it, to its handle. It gives `None` for a damaged one.
    pub fn resolver(&self, contents: &Contents) -> impl Fn(Entity) -> Option<Entity> {
        let target_of = contents.targets();
        move |stored| {
            if stored.version() == 0 {
                return Some(Entity::NULL);
            }
            let Target { section, index } = target_of(stored)?;
            self.0[self.0.binary_search_by_key(&section, |(number, _)| *number).ok()?].1.get(index)
        }
    }
}

impl Section {
    pub fn new(entry: &SectionEntry, state: State) -> Self {
        Self { entry: entry.clone(), state, indices: Indices::default(), kept_for_absentees: None }
    }

    /// Its image, if that is open.
    pub fn readable(&self) -> Option<&Arc<Contents>> {
        self.contents().or(self.kept_for_absentees.as_ref())
    }

    /// `None` unless it is loaded.
    pub fn contents(&self) -> Option<&Arc<Contents>> {
        if let State::Loaded(resident) = &self.state { Some(&resident.contents) } else { None }
    }
}

impl Instance {
    pub fn ids(&self, position: usize) -> &ChunkIds {
        &self.setting.handles.0[position].1
    }

    /// The image of one of its sections, loaded or not.
    pub fn open(&self, section: &Section) -> Result<Arc<Contents>, LoadError> {
        section.readable().cloned().map_or_else(|| self.setting.library.open_contents(&section.entry), Ok)
    }

    pub fn position(&self, number: u32) -> Result<usize, LoadError> {
        let found = self.sections.binary_search_by_key(&number, |section| section.entry.number);
        found.map_err(|_| LoadError::UnknownSection { scene: self.name.clone(), number })
    }

    /// The section that has this handle, and its index there.
    pub fn origin(&self, entity: Entity) -> Option<(&Section, u32)> {
        // Until a live edit, the sections' handles are runs in ascending order, so a search finds the only candidate.
        let starts_before = |(_, ids): &(u32, ChunkIds)| ids.get(0).is_none_or(|first| first.index() <= entity.index());
        let likely = self.setting.handles.0.partition_point(starts_before).checked_sub(1);
        likely.into_iter().chain(0..self.sections.len()).find_map(|position| {
            let section = &self.sections[position];
            let index = match self.ids(position) {
                ChunkIds::Run(range) => range.offset_of(entity),
                ChunkIds::Table(_) => section.indices.get(entity),
            };
            Some((section, index?))
        })
    }

    pub fn note_conversions(&mut self, conversions: impl IntoIterator<Item = Error>) {
        for conversion in conversions {
            if !self.conversions.contains(&conversion) {
                self.conversions.push(conversion);
            }
        }
    }
}

impl World {
    pub(super) fn scenes(&self) -> &Scenes {
        static NONE: LazyLock<Scenes> = LazyLock::new(Scenes::default);
        self.resources.get().unwrap_or(&NONE)
    }

    pub(super) fn scenes_mut(&mut self) -> &mut Scenes {
        Scenes::among(&mut self.resources)
    }
}

impl Scenes {
    /// For a caller that borrows another part of the world meanwhile.
    pub(super) fn among(resources: &mut Resources) -> &mut Self {
        resources.own()
    }

    /// A number that no other request of this world has.
    pub(super) fn next_ticket(&mut self) -> u64 {
        self.tickets += 1;
        self.tickets
    }

    /// The part that [`exchange`](Self::exchange) swaps.
    pub(super) fn duplicate(&self) -> Self {
        Self {
            instances: self.instances.clone(),
            ranges: self.ranges.clone(),
            memory: self.memory.clone(),
            latest: self.latest,
            edits: self.edits,
            ..Self::default()
        }
    }

    /// Swaps the instances and all that is known of them. The worker, the links and the listeners stay.
    pub(super) fn exchange(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.instances, &mut other.instances);
        std::mem::swap(&mut self.ranges, &mut other.ranges);
        std::mem::swap(&mut self.memory, &mut other.memory);
        std::mem::swap(&mut self.latest, &mut other.latest);
    }

    pub(super) fn get(&self, scene: SceneInstance) -> Result<&Instance, LoadError> {
        self.instances.get(&scene).ok_or(LoadError::Unloaded)
    }

    pub(super) fn get_mut(&mut self, scene: SceneInstance) -> Result<&mut Instance, LoadError> {
        self.instances.get_mut(&scene).ok_or(LoadError::Unloaded)
    }

    /// The instances that came from the same folder or storage as `library`, in order.
    pub(super) fn instances_of(&self, library: &Library) -> impl Iterator<Item = (SceneInstance, &Instance)> + Clone {
        let all = self.instances.iter().map(|(scene, instance)| (*scene, instance));
        all.filter(|(_, instance)| instance.setting.library.has_same_source(library))
    }

    pub(super) fn note_range(&mut self, range: IndexRange, scene: SceneInstance) {
        if range.len() > 0 {
            self.ranges.insert(range.first().index(), (range, scene));
        }
    }
}
