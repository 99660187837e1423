//! [`Session`]: baking one project again and again, with its work kept in memory.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::Project;
use crate::path::SourcePath;
use crate::pipeline::Kept;
use crate::read::Store;
use crate::reader::Memos;
use crate::report::{Error, Report};

/// How much scene text is kept parsed. Its nodes and its bakers' actions take about seven times as much.
const KEPT_TEXT_BYTES: usize = 48 << 20;

/// What `bake watch` bakes with. After an edit to a scene file, its unchanged top-level objects are not parsed again and
/// their bakers do not run; nor are models imported again. The output is that of a clean bake.
pub struct Session {
    project: Project,
    out: PathBuf,
    memory: Memory,
}

#[derive(Default)]
pub(super) struct Memory {
    pub store: Store,
    /// They hold for as long as the store does.
    pub memos: Memos,
    /// Those of the last survey.
    pub essential_files: Vec<SourcePath>,
    pub declarations: Vec<SourcePath>,
    /// The most recently baked last. `None` keeps nothing.
    scenes: Option<Mutex<Vec<Kept>>>,
}

impl Memory {
    pub fn is_session(&self) -> bool {
        self.scenes.is_some()
    }

    /// Forgets all that depends on any file but a scene's own.
    pub fn forget_shared(&mut self) {
        self.store = Store::default();
        self.memos = Memos::default();
        let scenes = self.scenes.iter_mut().flat_map(|scenes| scenes.get_mut().unwrap_or_else(PoisonError::into_inner));
        for kept in scenes {
            kept.recording = None;
        }
    }

    /// Lends what is kept of a scene.
    pub fn with_scene<T>(&self, path: &SourcePath, bake: impl FnOnce(&mut Option<Kept>) -> T) -> T {
        let Some(scenes) = &self.scenes else { return bake(&mut None) };
        let lock = || scenes.lock().unwrap_or_else(PoisonError::into_inner);
        let mut kept = lock().extract_if(.., |kept| kept.document.path == *path).next();
        let baked = bake(&mut kept);
        let mut scenes = lock();
        scenes.extend(kept);
        while scenes.len() > 1 && scenes.iter().map(|kept| kept.document.text_len()).sum::<usize>() > KEPT_TEXT_BYTES {
            scenes.remove(0);
        }
        baked
    }
}

impl Project {
    /// Starts a session that bakes into `out`.
    pub fn session(self, out: impl Into<PathBuf>) -> Session {
        Session {
            project: self,
            out: out.into(),
            memory: Memory { scenes: Some(Mutex::default()), ..Memory::default() },
        }
    }
}

impl Session {
    /// Does what [`Project::build`] does. The output folder is locked only meanwhile, and files are flushed to
    /// the disk after they are published, not before. If a scene or a declarations file has gone since the last call, this first
    /// waits up to a second for it to come back, as it does when an editor saves.
    pub fn build(&mut self) -> Result<Report, Error> {
        self.project.build_with(&self.out, &mut self.memory).inspect(|_| self.project.force = false)
    }
}
