//! Taking one [`BakedScene`] from a request to its entities.

use bevy_ecs::prelude::*;
use subscene_runtime as ours;
use subscene_runtime::scene::{Library, LoadError, LoadState, SceneInstance, SectionInfo};

use crate::baked::Baked;
use crate::retire::despawn_twins;
use crate::spawn::{BLOCK, Budget, Handles, Site, handles, spawn};
use crate::streaming::{Stream, Viewer};
use crate::warnings::list_unregistered;
use crate::{BakedProgress, BakedScene, BakedSceneState};

pub(crate) enum Step {
    AwaitingLibrary,
    Loading(SceneInstance, Vec<SectionInfo>),
    Spawning(Handles, BakedProgress),
    Streaming(Stream),
    Ready,
    Failed,
}

pub(crate) struct Request {
    pub root: Entity,
    pub scene: BakedScene,
    pub step: Step,
}

pub(crate) fn tell(bevy: &mut World, root: Entity, state: BakedSceneState) {
    if let (BakedSceneState::Failed(error), Some(scene)) = (&state, bevy.get::<BakedScene>(root)) {
        log::error!("cannot load the scene `{}`: {error}", scene.name);
    }
    crate::mirror::insert(bevy, vec![(root, state)]);
}

pub(crate) fn unload(bevy: &mut World, root: Entity) {
    BakedProgress::default().show(bevy, root);
    let Some(scene) = bevy.resource_mut::<Baked>().instances.remove(&root) else { return };
    despawn_twins(bevy, bevy.resource::<Baked>().world.handles_of(scene));
    let holders: Vec<_> = bevy.resource_mut::<Baked>().holders.extract_if(|(owner, _), _| *owner == scene).collect();
    for (_, holder) in holders {
        _ = bevy.try_despawn(holder);
    }
    let baked = bevy.resource_mut::<Baked>().into_inner();
    _ = baked.world.unload(scene);
    baked.converted.retain(|(entity, _)| baked.world.is_alive(*entity));
}

impl Request {
    /// Where an entity of its scene goes, if that is there.
    pub fn site_of(&self, bevy: &World, entity: ours::Entity) -> Option<Site> {
        match &self.step {
            Step::Streaming(stream) => stream.site(bevy, bevy.resource::<Baked>().world.section_of(entity)?),
            _ => Some(self.whole_site()),
        }
    }

    fn whole_site(&self) -> Site {
        Site { root: Some(self.root), has_names: self.scene.has_names, section: None }
    }

    pub fn fail(&mut self, bevy: &mut World, error: LoadError) {
        self.step = Step::Failed;
        unload(bevy, self.root);
        tell(bevy, self.root, BakedSceneState::Failed(error));
    }

    pub fn start(&self, bevy: &mut World, library: &Library) -> Result<Step, LoadError> {
        let sections = library.sections(&self.scene.name)?.collect();
        let mut baked = bevy.resource_mut::<Baked>();
        let scene = baked.world.open_scene(library, &self.scene.name, None)?;
        baked.instances.insert(self.root, scene);
        if self.scene.is_streamed {
            return Ok(Step::Streaming(Stream::new(scene, self.root, self.scene.has_names, sections)));
        }
        baked.world.request_scene(scene, 0)?;
        Ok(Step::Loading(scene, sections))
    }

    pub fn advance(&mut self, bevy: &mut World, budget: &mut Budget) {
        if let Step::Streaming(stream) = &mut self.step
            && stream.work(bevy, budget)
        {
            list_unregistered(bevy);
            if matches!(bevy.get(self.root), Some(BakedSceneState::Loading)) {
                tell(bevy, self.root, BakedSceneState::Spawning);
            }
        }
        self.await_sections(bevy);
        let site = self.whole_site();
        while let Step::Spawning(handles, progress) = &mut self.step
            && bevy.get_entity(self.root).is_ok()
            && budget.allows_more()
        {
            progress.count_spawned(spawn(bevy, handles.take(BLOCK), site).len());
            progress.is_complete = handles.peek().is_none();
            progress.show(bevy, self.root);
            if progress.is_complete {
                self.step = Step::Ready;
                tell(bevy, self.root, BakedSceneState::Ready);
            }
        }
    }

    /// A scene that is not streamed is read whole before any of it is spawned, so that one which fails has shown nothing.
    fn await_sections(&mut self, bevy: &mut World) {
        let Step::Loading(scene, sections) = &self.step else { return };
        let world = &bevy.resource::<Baked>().world;
        let mut progress = BakedProgress::default();
        for section in sections {
            progress.want(section, world.section_state(*scene, section.number).is_loaded());
        }
        match world.scene_state(*scene) {
            LoadState::Loading => progress.show(bevy, self.root),
            LoadState::Failed(error) => self.fail(bevy, error),
            _ => {
                self.step = Step::Spawning(handles(world.handles_of(*scene)), progress);
                list_unregistered(bevy);
                tell(bevy, self.root, BakedSceneState::Spawning);
            }
        }
    }

    pub fn aim(&mut self, bevy: &mut World, viewers: &[Viewer]) {
        let Step::Streaming(stream) = &mut self.step else { return };
        match stream.aim(bevy, viewers) {
            Ok(progress) => {
                progress.show(bevy, self.root);
                if progress.is_complete && !matches!(bevy.get(self.root), None | Some(BakedSceneState::Ready)) {
                    tell(bevy, self.root, BakedSceneState::Ready);
                }
            }
            Err(error) => self.fail(bevy, error),
        }
    }

    pub fn is_at_rest(&self) -> bool {
        match &self.step {
            Step::Streaming(stream) => stream.is_at_rest(),
            step => matches!(step, Step::Ready | Step::Failed),
        }
    }
}
