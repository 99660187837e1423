//! [`BakedScene`], and the system that takes each from a request to its entities.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::Transform;
use subscene_runtime as ours;
use subscene_runtime::scene::{Library, LoadError, LoadState, SceneInstance};

use crate::SubscenePlugin;
use crate::baked::{Baked, despawn_twins};
use crate::spawn::{Site, spawn};

/// How many handles are spawned between looks at the clock. Few enough to stay in the cache while each component is added.
const BLOCK: usize = 1024;

/// Asks for a baked scene under this entity. Removing it, or despawning the entity, removes what the scene brought; inserting it
/// again loads afresh.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[component(immutable)]
#[require(Transform, BakedSceneState)]
pub struct BakedScene {
    name: String,
    has_names: bool,
}

impl BakedScene {
    /// The scene of this name, such as `levels/town`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), has_names: false }
    }

    /// Gives each entity its path as a `Name`.
    #[must_use]
    pub fn with_names(self) -> Self {
        Self { has_names: true, ..self }
    }
}

/// How far along the [`BakedScene`] beside it is. It is inserted anew at each step, for observers of `Insert`.
#[derive(Component, Clone, Debug, Default)]
#[component(immutable)]
#[non_exhaustive]
pub enum BakedSceneState {
    /// Its files are being read.
    #[default]
    Loading,
    /// Some of its entities are there. One that is referred to exists already, but may have no components yet.
    Spawning,
    /// All of it is there.
    Ready,
    /// None of it is.
    Failed(LoadError),
}

enum Step {
    AwaitingLibrary,
    Loading(SceneInstance),
    Spawning(Peekable<Box<dyn Iterator<Item = ours::Entity> + Send + Sync>>),
    Done,
}

struct Request {
    scene: BakedScene,

    step: Step,
}

#[derive(Resource)]
pub(crate) struct Scenes {
    plugin: SubscenePlugin,
    library: Option<Library>,
    opening: Option<JoinHandle<Result<Library, LoadError>>>,
    requests: BTreeMap<Entity, Request>,
    /// The unregistered components that the log has told of.
    listed: BTreeSet<String>,
}

/// Mentioning `Disabled` lets the query see those too.
type Asking = (Entity, Ref<'static, BakedScene>, Has<Disabled>);

pub(crate) fn update(bevy: &mut World, asking: &mut QueryState<Asking>) {
    let started = Instant::now();
    crate::templates::sweep(bevy);
    bevy.resource_scope(|bevy, mut scenes: Mut<'_, Scenes>| {
        scenes.reconcile(bevy, asking);
        scenes.open(bevy);
        bevy.resource_mut::<Baked>().world.stream(scenes.plugin.budget.min(Duration::from_millis(1)));
        scenes.advance(bevy, started);
        scenes.follow_edits(bevy);
    });
}

fn tell(bevy: &mut World, root: Entity, state: BakedSceneState) {
    if let (BakedSceneState::Failed(error), Some(scene)) = (&state, bevy.get::<BakedScene>(root)) {
        log::error!("cannot load the scene `{}`: {error}", scene.name);
    }
    crate::mirror::insert(bevy, vec![(root, state)]);
}

fn unload(bevy: &mut World, root: Entity) {
    if let Some(scene) = bevy.resource_mut::<Baked>().instances.remove(&root) {
        despawn_twins(bevy, bevy.resource::<Baked>().world.handles_of(scene));
        _ = bevy.resource_mut::<Baked>().world.unload(scene);
    }
}

impl Request {
    fn site(&self, root: Entity) -> Site {
        Site { root: Some(root), has_names: self.scene.has_names }
    }

    fn fail(&mut self, bevy: &mut World, root: Entity, error: LoadError) {
        self.step = Step::Done;
        unload(bevy, root);
        tell(bevy, root, BakedSceneState::Failed(error));
    }
}

impl Scenes {
    pub(crate) fn new(plugin: SubscenePlugin) -> Self {
        Self { plugin, library: None, opening: None, requests: BTreeMap::new(), listed: BTreeSet::new() }
    }

    /// Unloads what is no longer asked for, and notes what newly is.
    fn reconcile(&mut self, bevy: &mut World, asking: &mut QueryState<Asking>) {
        let is_stale =
            |root: &Entity, _: &mut Request| asking.get(bevy, *root).map_or(true, |(_, scene, _)| scene.is_changed());
        for (root, _) in self.requests.extract_if(.., is_stale).collect::<Vec<_>>() {
            unload(bevy, root);
            match bevy.get::<BakedScene>(root) {
                Some(_) => tell(bevy, root, BakedSceneState::Loading),
                None => crate::mirror::remove::<BakedSceneState>(bevy, root),
            }
        }
        for (root, scene, _) in asking.iter(bevy) {
            self.requests
                .entry(root)
                .or_insert_with(|| Request { scene: BakedScene::clone(&scene), step: Step::AwaitingLibrary });
        }
    }

    /// Starts loading each new request, once the library is open.
    fn open(&mut self, bevy: &mut World) {
        let mut waiting =
            self.requests.iter_mut().filter(|(_, request)| matches!(request.step, Step::AwaitingLibrary)).peekable();
        if waiting.peek().is_none() {
            return;
        }
        let library = match (self.library.clone(), self.opening.take_if(|thread| thread.is_finished())) {
            (Some(library), _) => Ok(library),
            (None, Some(thread)) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            (None, None) if self.opening.is_some() => return,
            (None, None) => {
                let open = self.plugin.open.clone();
                match std::thread::Builder::new().spawn(move || open()) {
                    Ok(thread) => return self.opening = Some(thread),
                    Err(_) => (self.plugin.open)(),
                }
            }
        };
        for (&root, request) in waiting {
            let mut baked = bevy.resource_mut::<Baked>();
            let started = library
                .clone()
                .and_then(|library| baked.world.open_scene(&library, &request.scene.name, None))
                .and_then(|scene| {
                    baked.instances.insert(root, scene);
                    baked.world.request_scene(scene, 0).map(|()| Step::Loading(scene))
                });
            match started {
                Ok(step) => request.step = step,
                Err(error) => request.fail(bevy, root, error),
            }
        }
        self.library = library.ok();
    }

    fn advance(&mut self, bevy: &mut World, started: Instant) {
        let mut has_spawned = false;
        for (&root, request) in &mut self.requests {
            let site = request.site(root);
            let baked = bevy.resource::<Baked>();
            if let Step::Loading(scene) = request.step {
                match baked.world.scene_state(scene) {
                    LoadState::Loading => {}
                    LoadState::Failed(error) => request.fail(bevy, root, error),
                    _ => {
                        list_unregistered(baked, &mut self.listed);
                        let handles: Box<dyn Iterator<Item = _> + Send + Sync> =
                            Box::new(baked.world.handles_of(scene));
                        request.step = Step::Spawning(handles.peekable());
                        tell(bevy, root, BakedSceneState::Spawning);
                    }
                }
            }
            while let Step::Spawning(handles) = &mut request.step
                && bevy.get_entity(root).is_ok()
                && !(has_spawned && started.elapsed() >= self.plugin.budget)
            {
                spawn(bevy, handles.take(BLOCK), site);
                has_spawned = true;
                if handles.peek().is_none() {
                    request.step = Step::Done;
                    tell(bevy, root, BakedSceneState::Ready);
                }
            }
        }
    }

    /// An edit waits until every scene is whole.
    fn follow_edits(&mut self, bevy: &mut World) {
        let is_due = self.plugin.live_link && self.requests.values().all(|request| matches!(request.step, Step::Done));
        let Some(library) = self.library.as_mut().filter(|_| is_due) else { return };
        let baked = bevy.resource_mut::<Baked>().into_inner();
        match baked.world.live_link(library) {
            Ok(changes) if changes.scenes.is_empty() => {}
            Ok(changes) => {
                list_unregistered(baked, &mut self.listed);
                let site =
                    |(root, scene): (&Entity, &SceneInstance)| Some((*scene, self.requests.get(root)?.site(*root)));
                let sites: BTreeMap<_, _> = baked.instances.iter().filter_map(site).collect();
                crate::live::follow(bevy, &changes, |scene| sites.get(&scene).copied());
            }
            Err(error) => log::error!("cannot follow the new bake: {error}"),
        }
    }
}

fn list_unregistered(baked: &Baked, listed: &mut BTreeSet<String>) {
    let is_used =
        |name: &str| name.starts_with("subscene::") || baked.mirrors.iter().any(|mirror| mirror.names.contains(&name));
    let all = baked.world.archetypes().flat_map(|archetype| archetype.components);
    let new: BTreeSet<_> = all.filter(|name| !is_used(name) && listed.insert(name.clone())).collect();
    if !new.is_empty() {
        log::warn!(
            "these baked components are left out, as `register_baked` was not called for them: {}",
            Vec::from_iter(new).join(", ")
        );
    }
}
