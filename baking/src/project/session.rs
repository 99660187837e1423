//! [`Session`]: baking one project again and again, with its work kept in memory.

use std::path::PathBuf;

use super::Project;
use super::build::Built;
use super::cache::Cache;
use super::memory::Memory;
use crate::incremental;
use crate::publish::{Destination, open_scenes};
use crate::read::{Fingerprints, SceneFile};
use crate::report::{Error, Report};
use crate::write::Output;

/// What `bake watch` bakes with. An edit redoes only the objects that it touches, and the output is that of a clean bake.
///
/// ```no_run
/// # use subscene_baking::Project;
/// # fn a_file_has_changed() -> bool { false }
/// let mut session = Project::new("scenes").session("baked");
/// loop {
///     let report = session.build()?;
///     println!("{} errors and warnings", report.diagnostics.len());
///     while !a_file_has_changed() {
///         session.prepare(a_file_has_changed);
///         std::thread::sleep(std::time::Duration::from_millis(20));
///     }
/// }
/// # Ok::<(), subscene_baking::Error>(())
/// ```
pub struct Session {
    project: Project,
    out: PathBuf,
    memory: Memory,
}

impl Project {
    /// Starts a session that bakes into `out`.
    pub fn session(self, out: impl Into<PathBuf>) -> Session {
        Session { project: self, out: out.into(), memory: Memory::for_session() }
    }
}

impl Session {
    /// Does what [`Project::build`] does, with these differences:
    /// - The scenes that a live-linked game has open are baked and published first.
    /// - Files are flushed to the disk after they are published, not before.
    /// - If a scene or a declarations file has gone since the last call, this first waits up to a second for it to come back, as
    ///   it does when an editor saves.
    ///
    /// The output folder is locked only meanwhile.
    pub fn build(&mut self) -> Result<Report, Error> {
        Ok(self.run(&|| false)?.report)
    }

    /// The same as [`build`](Self::build), but while a game has scenes open, it puts off the others once `is_interrupted` says
    /// that there is a newer edit. It then returns `None`. Build again: the next report covers the work of both.
    #[doc(hidden)]
    pub fn build_unless(&mut self, is_interrupted: impl Fn() -> bool + Sync) -> Result<Option<Report>, Error> {
        let built = self.run(&is_interrupted)?;
        Ok(built.is_finished.then_some(built.report))
    }

    fn run(&mut self, is_interrupted: &(dyn Fn() -> bool + Sync)) -> Result<Built, Error> {
        let built = self.project.build_with(&self.out, &mut self.memory, is_interrupted)?;
        self.project.force = false;
        Ok(built)
    }

    /// Bakes into memory the scenes that builds have found fresh, so that the first edit to one is as quick as any other.
    ///
    /// Call it when idle. It writes nothing, stops between scenes once `is_interrupted`, and costs next to nothing once it is
    /// done. It takes the scenes that a game has open, and then as many others as fit in 128 MiB of text.
    #[doc(hidden)]
    pub fn prepare(&mut self, is_interrupted: impl Fn() -> bool + Sync) {
        let Self { project, out, memory } = self;
        memory.open_scenes = open_scenes(out);
        if memory.is_prepared() {
            return;
        }
        let cache_folder = project.cache_folder(out);
        memory.assets.get_or_insert_with(|| project.open_asset_cache(cache_folder.as_deref()));
        let cache = cache_folder.as_deref().map(Cache::load).unwrap_or_default();
        let fingerprints = Fingerprints::new(cache.fingerprints);
        let is_done = project.open_with(memory, &fingerprints, |pipeline, survey, memory| {
            let mut scenes = Vec::from_iter(&survey.scenes);
            scenes.sort_by_key(|(name, _)| !memory.open_scenes.contains(name));
            for (name, path) in scenes.into_iter().filter(|(name, _)| !memory.has_scene(name)) {
                if is_interrupted() {
                    return Ok(false);
                }
                let size = pipeline.environment.sources.folder.size(path);
                if memory.open_scenes.contains(name) || size.is_some_and(|size| memory.has_room_for(size)) {
                    let output = Output {
                        name,
                        destination: &Destination::Nowhere,
                        assets: pipeline.asset_cache(),
                        intact: None,
                    };
                    memory.with_scene(name, |kept| incremental::bake(pipeline, SceneFile::new(path), kept, output))?;
                }
            }
            Ok(true)
        });
        // Whatever is wrong with the project, the next build reports it.
        if is_done.unwrap_or(true) {
            memory.set_prepared();
        }
    }
}
