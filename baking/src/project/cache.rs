//! What the last bake read and wrote, on disk, so that the next redoes only what has changed.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bincode::{Decode, Encode};
use subscene_schema::image::{FORMAT_VERSION, Hash, SceneEntry, Sealed, decode, encode};

use crate::diagnostic::Diagnostic;
use crate::pipeline::Baked;
use crate::plugin::Plugin;
use crate::publish::OutputFolder;
use crate::read::{Fingerprints, Input, Inputs, SceneFile, Sources, Table};

const MAGIC: &[u8; 8] = b"SUBSCCAC";
const FILE: &str = "subscene.cache";
/// Where the cache is in an output folder, unless it has been moved.
pub const USUAL_FOLDER: &str = ".cache";

#[derive(Default, PartialEq, Encode, Decode)]
pub struct Cache {
    /// `None` if the baking code could not be identified, so that nothing is taken as fresh.
    pub code: Option<Hash>,
    pub declarations: Inputs,
    pub settings: Hash,
    pub scenes: BTreeMap<String, Record>,
    pub fingerprints: Table,
}

/// One scene's last bake.
#[derive(Clone, Default, PartialEq, Encode, Decode)]
pub struct Record {
    pub inputs: Inputs,
    /// `None` if it failed.
    pub entry: Option<SceneEntry>,
    pub diagnostics: Vec<Diagnostic>,
    /// The hash of each of the entry's files.
    files: Vec<Option<Hash>>,
}

fn file_hashes(entry: Option<&SceneEntry>, folder: &OutputFolder, fingerprints: &Fingerprints) -> Vec<Option<Hash>> {
    entry.into_iter().flat_map(SceneEntry::files).map(|(name, _)| folder.digest(&name, fingerprints)).collect()
}

impl Record {
    pub fn new(Baked { output, diagnostics, inputs, .. }: Baked<SceneEntry>) -> Self {
        Self { inputs, entry: output, diagnostics, files: Vec::new() }
    }

    /// Call it once every scene is written, as a file that two of them share is written by either.
    pub fn note_files(&mut self, folder: &OutputFolder, fingerprints: &Fingerprints) {
        self.files = file_hashes(self.entry.as_ref(), folder, fingerprints);
    }

    /// Why baking again could give something else, if it could.
    pub fn staleness(&self, sources: &Sources<'_>, scene: &SceneFile<'_>) -> Option<String> {
        // Why a file cannot be read may change while it stays unreadable.
        let lacked_a_file = self.entry.is_none() && self.inputs.iter().any(|(_, input)| input == Input::Missing);
        let change = sources.first_change(&self.inputs, Some(scene));
        change.or_else(|| lacked_a_file.then(|| "it failed for want of a file".into()))
    }

    /// Whether the output is as this bake left it. `published` is what the manifest says of the scene.
    pub fn is_intact(
        &self,
        folder: &OutputFolder,
        fingerprints: &Fingerprints,
        published: Option<&SceneEntry>,
    ) -> bool {
        self.entry.as_ref().is_none_or(|entry| Some(entry) == published)
            && !self.files.contains(&None)
            && self.files == file_hashes(self.entry.as_ref(), folder, fingerprints)
    }
}

impl Cache {
    /// An empty cache, if there is none or it is damaged.
    pub fn load(folder: &Path) -> Self {
        let bytes = std::fs::read(folder.join(FILE)).unwrap_or_default();
        let sealed = Sealed::open(MAGIC, &bytes).ok().filter(|sealed| sealed.version == FORMAT_VERSION);
        sealed.and_then(|sealed| decode(sealed.body).ok()).unwrap_or_default()
    }

    /// It is checksummed, so it needs no flush: half of it is none of it.
    pub fn save(&self, folder: &Path) -> std::io::Result<()> {
        std::fs::create_dir_all(folder)?;
        std::fs::File::create(folder.join(FILE))?.write_all(&Sealed::seal(MAGIC, self).0)
    }
}

/// The scenes whose last bake into this output folder failed, as far as its cache tells.
pub fn failed_scenes(out: &Path) -> Vec<String> {
    let scenes = Cache::load(&out.join(USUAL_FOLDER)).scenes;
    scenes.into_iter().filter(|(_, record)| record.entry.is_none()).map(|(name, _)| name).collect()
}

/// A hash of the running program, and of which plugins it uses.
pub fn code_hash(plugins: &[Plugin], fingerprints: &Fingerprints) -> Option<Hash> {
    // Once, because a build may replace the file while `watch` runs.
    static PROGRAM: OnceLock<Option<(PathBuf, std::fs::Metadata, Hash)>> = OnceLock::new();
    let identify = |path: PathBuf| {
        let metadata = path.metadata().ok()?;
        fingerprints.hash(&path, &metadata).map(|hash| (path, metadata, hash))
    };
    // On Linux, the link still leads to a program whose file has been replaced. It comes second, as under an emulator it is that.
    let by_name = || identify(std::env::current_exe().ok()?);
    let (path, metadata, program) =
        PROGRAM.get_or_init(|| by_name().or_else(|| identify("/proc/self/exe".into()))).as_ref()?;
    fingerprints.learn(path, metadata, *program);
    Some(blake3::hash(&encode(&(program, plugins.iter().map(Plugin::signature).collect::<Vec<_>>()))).into())
}
