//! What a bake tells its caller.

use std::io;
use std::path::PathBuf;

use crate::diagnostic::{Diagnostic, Level};

/// Why a bake could not be carried out. Faults in content are [`Diagnostic`]s instead.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The scenes folder, or an assets folder, cannot be opened.
    #[error("cannot open the folder `{}`: {cause}", folder.display())]
    #[non_exhaustive]
    NoFolder {
        /// The folder.
        folder: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// Output that was to be merged could not be read.
    #[error("cannot read `{}`: {cause}", path.display())]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// Output could not be written. The last good output is still whole.
    #[error("cannot write `{}`: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A plugin registers something that cannot work.
    #[error("in the plugin `{plugin}`: {cause}")]
    #[non_exhaustive]
    Plugin {
        /// Its name.
        plugin: String,
        /// What is wrong.
        cause: String,
    },
    /// A scene or an object was asked for that does not exist.
    #[error("{0}")]
    NotFound(String),
    /// The content has errors, and the call has no report to put them in.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n"))]
    Content(Vec<Diagnostic>),
    /// Two folders to be merged hold different bakes of one scene.
    #[error("`{}` and `{}` hold different bakes of the scene `{scene}`", folders[0].display(), folders[1].display())]
    #[non_exhaustive]
    Conflict {
        /// Its name.
        scene: String,
        /// The two folders.
        folders: [PathBuf; 2],
    },
    /// The scenes folder has no scenes, and baking it would take away all that the output folder has.
    #[error(
        "`{}` has no scenes, so baking it would remove all {published} from `{}`; if that is meant, use `--force`",
        folder.display(), out.display()
    )]
    #[non_exhaustive]
    NoScenes {
        /// The scenes folder.
        folder: PathBuf,
        /// The output folder.
        out: PathBuf,
        /// How many scenes that has.
        published: usize,
    },
    /// The bake had to keep some of the output folder's scenes, and cannot tell what they are.
    #[error(
        "cannot read `{}`, so its other scenes would be lost: {cause}; bake every scene, or use `--force` to go on without them",
        path.display()
    )]
    #[non_exhaustive]
    UnreadableManifest {
        /// The manifest.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The depfile would replace a file that must not be lost.
    #[error("the depfile `{}` would take the place of {over}; give it a name of its own", path.display())]
    #[non_exhaustive]
    MisplacedDepfile {
        /// The depfile.
        path: PathBuf,
        /// What is there, in words.
        over: &'static str,
    },
    /// A file of the asset cache went missing, or was damaged, each time that it had been made.
    #[error("the asset cache keeps losing `{}`; is another bake trimming it to too small a size?", path.display())]
    #[non_exhaustive]
    AssetLost {
        /// The file.
        path: PathBuf,
    },
    /// A pack cannot be written as it was asked for.
    #[error("{0}")]
    Pack(String),
    /// The baking threads could not be started.
    #[error("cannot start the baking threads: {0}")]
    Threads(String),
    /// Baked output could not be loaded.
    #[error(transparent)]
    Load(#[from] subscene_runtime::scene::LoadError),
}

/// What became of one scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SceneStatus {
    /// Its inputs had changed, and it was baked.
    Baked,
    /// Nothing that it depends on had changed.
    Fresh,
    /// It has errors. It keeps its last good output.
    Failed,
}

/// One scene's part of a [`Report`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SceneReport {
    /// Its name, such as `levels/town`.
    pub name: String,
    /// What became of it.
    pub status: SceneStatus,
    /// Why it was not fresh, in words.
    pub reason: Option<String>,
    /// How many entities its output has.
    pub entities: u64,
    /// How many objects were expanded and baked. After an edit in a [`Session`](crate::Session), those are the ones that it touches.
    pub objects_baked: u64,
    /// Why its objects all had to be baked together, in words. Such a scene uses the threads poorly, and an edit redoes all of it.
    pub baked_whole_because: Option<String>,
}

/// The outcome of a bake.
#[derive(Clone, Debug, Default)]
#[must_use = "content may have errors; look at `has_errors`"]
#[non_exhaustive]
pub struct Report {
    /// In order of name.
    pub scenes: Vec<SceneReport>,
    /// Each error, and each warning that is not allowed, once.
    pub diagnostics: Vec<Diagnostic>,
    /// The files that the scenes and the declarations depend on, starting with the scenes folder as it was given. For one that
    /// was looked for and is not there, the nearest folder that is.
    pub inputs: Vec<PathBuf>,
    /// The size of the images and blobs in the output.
    pub output_bytes: u64,
    /// How much more the blobs would take if each reference had its own copy.
    pub deduplicated_bytes: u64,
    /// How many times a [`Processor`](crate::Processor) ran.
    pub assets_processed: u64,
    /// How many times the asset cache had its result instead.
    pub assets_reused: u64,
    pub(crate) denies_warnings: bool,
}

impl Report {
    /// For a `build.rs`: has Cargo show the diagnostics, fail the build on an error, and run the script again when the scenes folder
    /// or any other input changes.
    pub fn tell_cargo(&self, scenes: impl AsRef<std::path::Path>) {
        let paths = self.inputs.iter().map(PathBuf::as_path).chain([scenes.as_ref()]);
        for path in paths {
            // A line break in a name would start an instruction of its own.
            println!("cargo::rerun-if-changed={}", path.to_string_lossy().replace(['\n', '\r'], " "));
        }
        for diagnostic in &self.diagnostics {
            let level = if self.denies_warnings { Level::Error } else { diagnostic.level };
            for line in diagnostic.to_string().lines() {
                println!("cargo::{level}={line}");
            }
        }
    }

    /// Whether anything failed, or warned under [`deny_warnings`](crate::Project::deny_warnings).
    pub fn has_errors(&self) -> bool {
        self.count(SceneStatus::Failed) > 0
            || self.diagnostics.iter().any(|diagnostic| self.denies_warnings || diagnostic.level == Level::Error)
    }

    /// How many scenes have this status.
    pub fn count(&self, status: SceneStatus) -> usize {
        self.scenes.iter().filter(|scene| scene.status == status).count()
    }
}

/// News from a bake that is under way.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// Another bake has the output folder, and this one waits its turn.
    Waiting,
    /// This many scenes were found.
    Started(usize),
    /// The scene of this name is done, for better or worse.
    Finished(&'a str),
    /// A [`Processor`](crate::Processor) starts on an asset that the cache lacks. These words name it, with paths in backquotes.
    AssetStarted(&'a str),
    /// It has finished.
    AssetFinished(&'a str),
}

/// The message, since this is what `unwrap`, and `?` in `main`, show.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
