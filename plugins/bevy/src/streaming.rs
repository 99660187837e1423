//! Loading and unloading a scene's sections by their distance from each [`StreamAround`].

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
#[cfg(feature = "reflect")]
use bevy_reflect::{Reflect, std_traits::ReflectDefault};
use bevy_transform::prelude::*;
use subscene_runtime as ours;
use subscene_runtime::glam::{Mat4, Vec3};
use subscene_runtime::scene::{Library, LoadError, LoadState, SceneInstance, SectionInfo};
use subscene_runtime::transform::Parent;

use crate::BakedProgress;
use crate::baked::Baked;
use crate::mirror::{self, Pair};
use crate::place::{self, origin_of};
use crate::retire::{Leaver, retire};
use crate::spawn::{BLOCK, Budget, Handles, Site, handles, spawn};

/// Despawning an entity takes several times as long as spawning one.
const DESPAWN_BLOCK: usize = BLOCK / 4;

/// Has the sections of each [streamed](crate::BakedScene::streamed) scene loaded around this entity. There can be any number.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "reflect", derive(Reflect), reflect(Component, Default))]
#[require(Transform)]
#[non_exhaustive]
pub struct StreamAround {
    /// A section is loaded once its bounds are this near.
    pub load: f32,
    /// It is unloaded once they are further than this, and than `load`. The gap keeps one at the edge from coming and going.
    pub unload: f32,
}

impl StreamAround {
    /// With those two distances.
    pub fn new(load: f32, unload: f32) -> Self {
        Self { load, unload }
    }
}

impl Default for StreamAround {
    fn default() -> Self {
        Self::new(200.0, 250.0)
    }
}

/// On the child of a streamed scene's entity that holds one section's entities, from when they are all there until they start to go.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
#[non_exhaustive]
pub struct BakedSection {
    /// The section's number.
    pub number: u32,
}

/// On that child, for as long as it exists.
#[derive(Component)]
#[require(Transform)]
pub(crate) struct Holder;

pub(crate) type Viewer = (Vec3, StreamAround);

enum Stage {
    Absent,
    Loading,
    Spawning {
        handles: Handles,
        spawned: usize,
    },
    Present,
    /// With the twins that are still to go. Its blobs stay until they have gone.
    Leaving(Vec<Leaver>),
    /// It is tried again once it has been out of range, or baked again.
    Failed,
}

struct Section {
    info: SectionInfo,
    stage: Stage,
    /// From the nearest viewer.
    distance: f32,
    /// Whether it is out of every viewer's reach.
    is_far: bool,
    /// Whether some of it was spawned in this frame. Bevy's renderer must hear of an entity before it hears that it is empty.
    is_fresh: bool,
}

pub(crate) struct Stream {
    scene: SceneInstance,
    root: Entity,
    has_names: bool,
    sections: BTreeMap<u32, Section>,
    /// The spawned entities whose parents are in another section than themselves, by that one's number.
    strays: BTreeMap<u32, Vec<Pair>>,
}

impl Stream {
    pub fn new(scene: SceneInstance, root: Entity, has_names: bool, sections: Vec<SectionInfo>) -> Self {
        let mut stream = Self { scene, root, has_names, sections: BTreeMap::new(), strays: BTreeMap::new() };
        stream.learn(sections);
        stream
    }

    fn learn(&mut self, sections: Vec<SectionInfo>) {
        for info in sections {
            let new = Section { info, stage: Stage::Absent, distance: f32::INFINITY, is_far: false, is_fresh: false };
            self.sections.entry(info.number).or_insert(new).info = info;
        }
    }

    fn holder(&self, bevy: &World, number: u32) -> Option<Entity> {
        bevy.resource::<Baked>().holders.get(&(self.scene, number)).copied()
    }

    /// `None` unless the section has started to spawn.
    pub fn site(&self, bevy: &World, number: u32) -> Option<Site> {
        let root = Some(self.holder(bevy, number)?);
        Some(Site { root, has_names: self.has_names, section: Some((self.scene, number)) })
    }

    /// Whether no section is partly there.
    pub fn is_at_rest(&self) -> bool {
        !self.sections.values().any(|section| matches!(section.stage, Stage::Spawning { .. } | Stage::Leaving(_)))
    }

    fn set(&mut self, number: u32, stage: Stage) {
        if let Some(section) = self.sections.get_mut(&number) {
            section.stage = stage;
        }
    }

    /// Asks for what has come near, and lets go of what is far. It fails if section 0 does, which the others need for its templates.
    pub fn aim(&mut self, bevy: &mut World, viewers: &[Viewer]) -> Result<BakedProgress, LoadError> {
        let placement = Mat4::from(origin_of(bevy, self.root));
        let mut baked = bevy.resource_mut::<Baked>();
        let mut progress = BakedProgress::default();
        let mut is_complete = true;
        let mut leaving = Vec::new();
        for (&number, section) in &mut self.sections {
            let bounds = section.info.bounds.filter(|_| number != 0).map(|bounds| bounds.transformed(&placement));
            let is_near = section.measure(bounds, viewers);
            let is_fresh = std::mem::take(&mut section.is_fresh);
            match section.stage {
                Stage::Absent if is_near => {
                    // The bits of a positive float rise with it.
                    baked.world.request_section(self.scene, number, -(section.distance.abs().to_bits() as i32))?;
                    section.stage = Stage::Loading;
                }
                Stage::Loading | Stage::Failed if section.is_far => {
                    baked.world.unload_section(self.scene, number)?;
                    section.stage = Stage::Absent;
                }
                Stage::Spawning { .. } | Stage::Present if section.is_far && !is_fresh => leaving.push(number),
                _ => {}
            }

            let state = matches!(section.stage, Stage::Loading).then(|| baked.world.section_state(self.scene, number));
            if let Some(LoadState::Failed(error)) = &state {
                if number == 0 {
                    return Err(error.clone());
                }
                log::error!("cannot load section {number}: {error}");
                section.stage = Stage::Failed;
            }
            #[cfg(feature = "avian")]
            if !matches!(section.stage, Stage::Present) || section.is_far {
                baked.missing.extend(bounds);
            }
            if is_near {
                is_complete &= section.count(&mut progress, state.is_some_and(|state| state.is_loaded()));
            }
        }
        for number in leaving {
            self.start_leaving(bevy, number);
        }
        progress.is_complete = is_complete;
        Ok(progress)
    }

    /// Despawns and spawns, until the budget is spent. Returns whether any section has started to spawn.
    pub fn work(&mut self, bevy: &mut World, budget: &mut Budget) -> bool {
        let mut has_started = false;
        while bevy.get_entity(self.root).is_ok()
            && let Some(number) = self.most_urgent(bevy)
            && budget.allows_more()
        {
            let Some(section) = self.sections.get_mut(&number) else { break };
            section.is_fresh = true;
            match std::mem::replace(&mut section.stage, Stage::Absent) {
                Stage::Leaving(leavers) => self.despawn_some(bevy, number, leavers),
                Stage::Spawning { handles, spawned } => self.spawn_some(bevy, number, handles, spawned),
                _ => {
                    let handles = self.start_spawning(bevy, number);
                    self.spawn_some(bevy, number, handles, 0);
                    has_started = true;
                }
            }
        }
        has_started
    }

    /// What is half done comes first, and what leaves before what arrives, so that a fast viewer cannot pile entities up.
    fn most_urgent(&self, bevy: &World) -> Option<u32> {
        let world = &bevy.resource::<Baked>().world;
        let has_templates = self.sections.get(&0).is_none_or(|first| matches!(first.stage, Stage::Present));
        let urgency = |(&number, section): (&u32, &Section)| {
            let rank = match section.stage {
                Stage::Spawning { .. } if !section.is_far => 0,
                Stage::Leaving(_) => 1,
                Stage::Loading
                    if (has_templates || number == 0) && world.section_state(self.scene, number).is_loaded() =>
                {
                    2
                }
                _ => return None,
            };
            Some((rank, section.distance.abs().to_bits(), number))
        };
        self.sections.iter().filter_map(urgency).min().map(|(.., number)| number)
    }

    /// Each section has a parent of its own, as Bevy takes time in the number of children to remove one from the middle.
    fn start_spawning(&mut self, bevy: &mut World, number: u32) -> Handles {
        let origin = GlobalTransform::from(origin_of(bevy, self.root));
        let holder = bevy.spawn((Holder, origin, ChildOf(self.root))).id();
        let mut baked = bevy.resource_mut::<Baked>();
        baked.holders.insert((self.scene, number), holder);
        handles(baked.world.handles_of_section(self.scene, number))
    }

    fn spawn_some(&mut self, bevy: &mut World, number: u32, mut handles: Handles, spawned: usize) {
        let Some(site @ Site { root: Some(holder), .. }) = self.site(bevy, number) else { return };
        if bevy.get_entity(holder).is_err() {
            // The game has despawned the section, and it stays gone until it has been out of range.
            return self.set(number, Stage::Present);
        }
        let pairs = spawn(bevy, handles.by_ref().take(BLOCK), site);
        self.note_strays(bevy, number, &pairs);
        if handles.peek().is_some() {
            return self.set(number, Stage::Spawning { handles, spawned: spawned + pairs.len() });
        }
        self.set(number, Stage::Present);
        for pair in self.strays_of(bevy, number) {
            place::rejoin_parent(bevy, pair);
        }
        mirror::insert(bevy, vec![(holder, BakedSection { number })]);
    }

    fn note_strays(&mut self, bevy: &World, number: u32, pairs: &[Pair]) {
        let world = &bevy.resource::<Baked>().world;
        for pair in pairs {
            let of_parent = world.get::<Parent>(pair.0).ok().and_then(|parent| world.section_of(parent.entity));
            if let Some(other) = of_parent.filter(|other| *other != number) {
                self.strays.entry(other).or_default().push(*pair);
            }
        }
    }

    /// Those whose parents are in a section, and which are still there.
    fn strays_of(&mut self, bevy: &World, number: u32) -> Vec<Pair> {
        let Some(strays) = self.strays.get_mut(&number) else { return Vec::new() };
        let twins = &bevy.resource::<Baked>().twins;
        strays.retain(|(baked, twin)| twins.get(*baked).is_spawned && twins.get(*baked).entity == Some(*twin));
        strays.sort_unstable();
        strays.dedup();
        strays.clone()
    }

    fn start_leaving(&mut self, bevy: &mut World, number: u32) {
        if let Some(holder) = self.holder(bevy, number) {
            mirror::remove::<BakedSection>(bevy, holder);
        }
        for pair in self.strays_of(bevy, number) {
            place::leave_parent(bevy, pair);
        }
        let leavers = retire(bevy, bevy.resource::<Baked>().world.handles_of_section(self.scene, number));
        self.set(number, Stage::Leaving(leavers));
    }

    fn despawn_some(&mut self, bevy: &mut World, number: u32, mut leavers: Vec<Leaver>) {
        for leaver in leavers.drain(leavers.len().saturating_sub(DESPAWN_BLOCK)..).rev() {
            leaver.go(bevy);
        }
        if !leavers.is_empty() {
            return self.set(number, Stage::Leaving(leavers));
        }
        if let Some(holder) = bevy.resource_mut::<Baked>().holders.remove(&(self.scene, number)) {
            _ = bevy.try_despawn(holder);
        }
        _ = bevy.resource_mut::<Baked>().world.unload_section(self.scene, number);
    }

    /// After a live edit, which may have added and removed sections, and moved entities between them.
    pub fn follow(&mut self, bevy: &mut World, library: &Library, name: &str) {
        let sections: Vec<_> = library.sections(name).into_iter().flatten().collect();
        self.strays.clear();
        for number in self.sections.keys().copied().collect::<Vec<_>>() {
            let Some(holder) = self.holder(bevy, number) else {
                // One that was on its way, or had failed, is asked for again as it is now.
                if !matches!(self.sections[&number].stage, Stage::Absent) {
                    _ = bevy.resource_mut::<Baked>().world.unload_section(self.scene, number);
                    self.set(number, Stage::Absent);
                }
                continue;
            };
            let baked = bevy.resource::<Baked>();
            let spawned =
                baked.world.handles_of_section(self.scene, number).filter(|it| baked.twins.get(*it).is_spawned);
            let pairs: Vec<_> = spawned.filter_map(|entity| Some((entity, baked.twin(entity)?))).collect();
            self.note_strays(bevy, number, &pairs);
            for (_, twin) in pairs {
                place::move_to_holder(bevy, twin, holder);
            }
        }
        let is_gone =
            |number: &u32, _: &mut Section| sections.binary_search_by_key(number, |info| info.number).is_err();
        for (number, _) in self.sections.extract_if(.., is_gone).collect::<Vec<_>>() {
            self.despawn_some(bevy, number, Vec::new());
        }
        self.learn(sections);
    }
}

impl Section {
    /// Notes how far it is, and returns whether it is to be loaded. One with no bounds is always wanted.
    fn measure(&mut self, bounds: Option<ours::Aabb>, viewers: &[Viewer]) -> bool {
        let Some(bounds) = bounds else {
            self.distance = 0.0;
            self.is_far = false;
            return true;
        };
        let mut is_near = false;
        self.is_far = true;
        self.distance = f32::INFINITY;
        for (point, reach) in viewers {
            let distance = bounds.distance(*point);
            is_near |= distance <= reach.load;
            self.is_far &= distance > reach.unload.max(reach.load);
            self.distance = self.distance.min(distance);
        }
        is_near
    }

    /// Returns whether nothing more is to come of it.
    fn count(&self, progress: &mut BakedProgress, is_read: bool) -> bool {
        let spawned = match self.stage {
            Stage::Spawning { spawned, .. } => Some(spawned),
            Stage::Present | Stage::Failed => Some(self.info.entities as usize),
            _ => None,
        };
        progress.want(&self.info, is_read || spawned.is_some());
        progress.count_spawned(spawned.unwrap_or(0));
        progress.failed_sections += u32::from(matches!(self.stage, Stage::Failed));
        matches!(self.stage, Stage::Present | Stage::Failed)
    }
}
