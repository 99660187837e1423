//! [`Project`]: a scenes folder, its plugins, and the ways to bake it.

mod build;
mod cache;
mod depfile;
mod describe;
mod memory;
mod open;
mod outcome;
mod present;
mod session;
mod survey;
mod workspace;

pub(crate) use cache::failed_scenes;
pub use session::Session;
pub(crate) use survey::Survey;
pub use workspace::{Effort, Workspace};

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use subscene_runtime::scene::Library;
use subscene_schema::image::MANIFEST_FILE;

use crate::assemble::BakingOnly;
use crate::path::SourcePath;
use crate::plugin::Plugin;
use crate::publish::Destination;
use crate::read::{Folder, Overlay};
use crate::reader::Target;
use crate::report::{Error, Progress, Report};
use crate::transform_usage::TransformUsageFlags;

type Observer = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

/// A scenes folder and its plugins.
///
/// ```
/// # use subscene_baking::Project;
/// let scene = r#"Subscene(objects: [(name: "Lamp", position: (0, 2, 0), usage: [Renderable])])"#;
/// let library = Project::in_memory([("room.subscene.ron", scene)]).to_library()?;
///
/// let mut world = subscene_runtime::World::new();
/// let room = world.load(&library, "room")?;
/// assert!(world.find(room, "Lamp").is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Project {
    root: PathBuf,
    /// Set for a project that is not on disk.
    files: Option<BTreeMap<SourcePath, Vec<u8>>>,
    overlay: Overlay,
    assets: Vec<PathBuf>,
    plugins: Vec<Plugin>,
    jobs: Option<NonZeroUsize>,
    cache: Option<PathBuf>,
    asset_cache: Option<PathBuf>,
    asset_cache_bytes: u64,
    target: Option<Target>,
    force: bool,
    denies_warnings: bool,
    only_scene: Option<String>,
    depfile: Option<PathBuf>,
    /// The codes of the warnings that are left out.
    allowed: Vec<String>,
    observer: Observer,
}

impl Project {
    /// The scenes under a folder.
    pub fn new(scenes: impl Into<PathBuf>) -> Self {
        let plugins = vec![crate::generators::plugin().component::<BakingOnly>(TransformUsageFlags::NONE)];
        Self {
            root: scenes.into(),
            files: None,
            overlay: Overlay::default(),
            assets: Vec::new(),
            plugins,
            jobs: None,
            cache: None,
            asset_cache: None,
            asset_cache_bytes: 10 << 30,
            target: None,
            force: false,
            denies_warnings: false,
            only_scene: None,
            depfile: None,
            allowed: Vec::new(),
            observer: Arc::new(|_| ()),
        }
    }

    /// A scenes folder that is only these paths and contents, for tests.
    pub fn in_memory(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>) -> Self {
        let files =
            files.into_iter().map(|(path, contents)| (SourcePath::new(path.as_ref()), contents.as_ref().into()));
        Self { files: Some(files.collect()), ..Self::new("") }
    }

    /// Adds a plugin.
    pub fn plugin(mut self, plugin: Plugin) -> Self {
        self.plugins.push(plugin);
        self
    }

    /// Adds several.
    pub fn plugins(self, plugins: impl IntoIterator<Item = Plugin>) -> Self {
        plugins.into_iter().fold(self, Self::plugin)
    }

    /// Lets paths and links lead out of the scenes folder, into this one.
    pub fn assets(mut self, folder: impl Into<PathBuf>) -> Self {
        self.assets.push(folder.into());
        self
    }

    /// Sets the number of threads, which is otherwise the number of processors. The output does not depend on it.
    pub fn jobs(self, jobs: NonZeroUsize) -> Self {
        Self { jobs: Some(jobs), ..self }
    }

    /// Keeps the cache in this folder, rather than in `.cache` in the output folder.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Bakes for this target, whichever `project.settings.ron` names.
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Keeps processed assets in this folder, rather than in `assets` in the cache. Any number of projects and machines can share
    /// it. With it, even [`check`](Self::check) and [`only_scene`](Self::only_scene) keep and reuse them.
    pub fn asset_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { asset_cache: Some(folder.into()), ..self }
    }

    /// Sets the size that the asset cache is trimmed to after a bake that adds to it. The default is 10 GiB.
    pub fn asset_cache_size(self, bytes: u64) -> Self {
        Self { asset_cache_bytes: bytes, ..self }
    }

    /// Bakes every scene and asset, whatever the caches say, and publishes the result even if that is no scene at all.
    pub fn force(self) -> Self {
        Self { force: true, ..self }
    }

    /// Bakes only this scene, with no cache, for a build system that keeps its own. Other scenes in the output folder stay.
    pub fn only_scene(self, name: impl Into<String>) -> Self {
        Self { only_scene: Some(name.into()), ..self }
    }

    /// Has each build write its [`inputs`](Report::inputs) to this file, as a Makefile rule for the manifest.
    pub fn depfile(self, file: impl Into<PathBuf>) -> Self {
        Self { depfile: Some(file.into()), ..self }
    }

    /// Leaves out the warnings that have this [`code`](crate::Diagnostic::code), as `allow` in `project.settings.ron` does.
    pub fn allow(mut self, code: impl Into<String>) -> Self {
        self.allowed.push(code.into());
        self
    }

    /// Makes any warning that is not allowed count in [`Report::has_errors`]. Its scene is still baked.
    pub fn deny_warnings(self) -> Self {
        Self { denies_warnings: true, ..self }
    }

    /// Calls `observer`, from any thread, as a bake goes on.
    pub fn on_progress(self, observer: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Arc::new(observer), ..self }
    }

    /// Bakes each scene whose inputs have changed into `out`. A scene that fails keeps its last good output, and the others still bake.
    pub fn build(&self, out: impl AsRef<Path>) -> Result<Report, Error> {
        Ok(self.build_with(out.as_ref(), &mut Default::default(), &|| false)?.report)
    }

    /// Gives the diagnostics that [`build`](Self::build) would, and writes nothing.
    pub fn check(&self) -> Result<Report, Error> {
        Ok(self.bake_into(&Destination::Nowhere)?.0)
    }

    /// Bakes into memory, ready to load. Any error in the content is an [`Error::Content`].
    pub fn to_library(&self) -> Result<Library, Error> {
        let destination = Destination::Memory(Default::default());
        let (report, manifest) = self.bake_into(&destination)?;
        if report.has_errors() {
            return Err(Error::Content(report.diagnostics));
        }
        destination.put(MANIFEST_FILE, &[&manifest.to_bytes()])?;
        Ok(Library::from_storage(move |name: &str| destination.get(name))?)
    }

    fn folder(&self) -> Result<Folder<'_>, Error> {
        match &self.files {
            Some(files) => Ok(Folder::in_memory(files, &self.overlay)),
            None => Folder::on_disk(&self.root, &self.assets, &self.overlay),
        }
    }

    /// A path under the scenes folder, as the user would type it.
    fn locate(&self, path: &str) -> String {
        let root = if self.root == Path::new(".") { Path::new("") } else { &self.root };
        path.split('/').fold(root.to_owned(), |full, part| full.join(part)).display().to_string()
    }
}

impl std::fmt::Debug for Project {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Project").field("root", &self.root).field("plugins", &self.plugins).finish_non_exhaustive()
    }
}
