//! The system that opens the library, serves each [`Request`], and follows edits.

use std::collections::BTreeMap;
use std::time::Duration;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_platform::time::Instant;
use bevy_transform::prelude::GlobalTransform;
use subscene_runtime::scene::Library;

use crate::baked::Baked;
use crate::baked_scene::Inserted;
use crate::opener::Opener;
use crate::request::{Request, Step, tell, unload};
use crate::spawn::Budget;
use crate::warnings::list_unregistered;
use crate::{BakedProgress, BakedScene, BakedSceneState, StreamAround, SubscenePlugin};

/// How often output that could not be opened is tried again, while edits are followed.
const RETRY: Duration = Duration::from_millis(250);

#[derive(Resource)]
pub(crate) struct Scenes {
    opener: Opener,
    budget: Duration,
    library: Option<Library>,
    /// When the library last failed to open.
    failed_at: Option<Instant>,
    requests: BTreeMap<Entity, Request>,
}

/// Mentioning `Disabled` lets the query see those too.
type Asking = (Entity, &'static BakedScene, Has<Disabled>);
type Viewing = (&'static GlobalTransform, &'static StreamAround);

pub(crate) fn update(bevy: &mut World, asking: &mut QueryState<Asking>, viewing: &mut QueryState<Viewing>) {
    let started = Instant::now();
    crate::templates::sweep(bevy);
    bevy.resource_scope(|bevy, mut scenes: Mut<'_, Scenes>| {
        scenes.reconcile(bevy, asking);
        scenes.open(bevy);
        bevy.resource_mut::<Baked>().world.stream(scenes.budget.min(Duration::from_millis(1)));
        let mut budget = Budget::new(started, scenes.budget);
        for request in scenes.requests.values_mut() {
            request.advance(bevy, &mut budget);
        }
        scenes.follow_edits(bevy);

        // Last, as a viewer may itself have just been spawned.
        let viewers: Vec<_> = viewing.iter(bevy).map(|(placed, reach)| (placed.translation(), *reach)).collect();
        #[cfg(feature = "avian")]
        bevy.resource_mut::<Baked>().missing.clear();
        for request in scenes.requests.values_mut() {
            request.aim(bevy, &viewers);
        }
        let is_loading = |root: &Entity| bevy.get::<BakedProgress>(*root).is_some_and(|shown| !shown.is_complete);
        let is_idle = !scenes.requests.iter().any(|(root, it)| !matches!(it.step, Step::Failed) && is_loading(root));
        scenes.opener.fetch(is_idle);
    });
}

impl Scenes {
    pub(crate) fn new(plugin: &SubscenePlugin) -> Self {
        let opener = Opener::new(plugin.origin.clone());
        Self { opener, budget: plugin.budget, library: None, failed_at: None, requests: BTreeMap::new() }
    }

    #[cfg(feature = "assets")]
    pub(crate) fn origin_mut(&mut self) -> &mut crate::opener::Origin {
        &mut self.opener.origin
    }

    /// Unloads what is no longer asked for, and notes what newly is.
    fn reconcile(&mut self, bevy: &mut World, asking: &mut QueryState<Asking>) {
        let inserted = std::mem::take(&mut bevy.resource_mut::<Inserted>().0);
        let is_stale = |root: &Entity, _: &mut Request| inserted.contains(root) || asking.get(bevy, *root).is_err();
        for (root, _) in self.requests.extract_if(.., is_stale).collect::<Vec<_>>() {
            unload(bevy, root);
            match bevy.get::<BakedScene>(root) {
                Some(_) => tell(bevy, root, BakedSceneState::Loading),
                None => crate::mirror::remove::<(BakedSceneState, BakedProgress)>(bevy, root),
            }
        }
        for (root, scene, _) in asking.iter(bevy) {
            let new = || Request { root, scene: scene.clone(), step: Step::AwaitingLibrary };
            self.requests.entry(root).or_insert_with(new);
        }
    }

    /// Starts loading each new request, once the library is open.
    fn open(&mut self, bevy: &mut World) {
        let is_waiting = |request: &Request| matches!(request.step, Step::AwaitingLibrary);
        let is_retry_due = bevy.resource::<Baked>().follows_edits
            && !self.requests.is_empty()
            && self.failed_at.is_some_and(|failed_at| failed_at.elapsed() >= RETRY);
        if !is_retry_due && !self.requests.values().any(is_waiting) {
            return;
        }
        let Some(library) = self.library.clone().map(Ok).or_else(|| self.opener.poll()) else { return };
        if library.is_ok() && self.failed_at.is_some() && bevy.resource::<Baked>().follows_edits {
            self.try_failed_again(bevy);
        }
        for request in self.requests.values_mut().filter(|request| is_waiting(request)) {
            match library.clone().and_then(|library| request.start(bevy, &library)) {
                Ok(step) => request.step = step,
                Err(error) => request.fail(bevy, error),
            }
        }
        self.failed_at = library.is_err().then(Instant::now);
        self.library = library.ok();
    }

    fn try_failed_again(&mut self, bevy: &mut World) {
        for request in self.requests.values_mut().filter(|request| matches!(request.step, Step::Failed)) {
            request.step = Step::AwaitingLibrary;
            tell(bevy, request.root, BakedSceneState::Loading);
        }
    }

    /// An edit waits until no scene or section is partly there.
    fn follow_edits(&mut self, bevy: &mut World) {
        let is_due = bevy.resource::<Baked>().follows_edits && self.requests.values().all(Request::is_at_rest);
        let Some(library) = self.library.as_mut().filter(|_| is_due) else { return };
        let has_failures = self.requests.values().any(|request| matches!(request.step, Step::Failed));
        let may_be_mended = has_failures && library.has_changed();
        let baked = bevy.resource_mut::<Baked>().into_inner();
        match baked.world.live_link(library) {
            Ok(changes) if changes.scenes.is_empty() => {}
            Ok(changes) => {
                let roots: BTreeMap<_, _> = baked.instances.iter().map(|(root, scene)| (*scene, *root)).collect();
                list_unregistered(bevy);
                crate::live::follow(bevy, &changes, |bevy, entity| {
                    let root = roots.get(&bevy.resource::<Baked>().world.scene_of(entity)?)?;
                    self.requests.get(root)?.site_of(bevy, entity)
                });
                for root in changes.scenes.iter().filter_map(|scene| roots.get(scene)) {
                    if let Some(Request { scene, step: Step::Streaming(stream), .. }) = self.requests.get_mut(root) {
                        stream.follow(bevy, library, &scene.name);
                    }
                }
            }
            Err(error) => log::error!("cannot follow the new bake: {error}"),
        }
        if may_be_mended && !library.has_changed() {
            self.try_failed_again(bevy);
        }
    }
}
