//! [`Packer`]: from an output folder to a pack.

mod blocks;
mod changes;
mod codec;
mod cut;
mod files;
mod filters;
mod output;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use subscene_runtime::scene::Library;
use subscene_schema::image::pack::{Base, FileId, Index, ShortHash};
use subscene_schema::image::{Manifest, SceneEntry};

pub use codec::Compression;

use crate::diagnostic::did_you_mean;
use crate::project::failed_scenes;
use crate::report::Error;
use blocks::Blocks;
use output::Output;

/// Writes an output folder as one file, as `bake pack` does. The same contents and options always give the same bytes.
///
/// ```no_run
/// use subscene_baking::{Compression, Packer};
///
/// Packer::new("baked").compression(Compression::Lz4).write("game.pack")?;
/// Packer::new("baked").since("game-1.0.pack").write("patch.pack")?;
/// # Ok::<(), subscene_baking::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Packer {
    source: PathBuf,
    compression: Compression,
    only: Vec<String>,
    except: Vec<String>,
    since: Vec<PathBuf>,
    needs: Vec<PathBuf>,
    layout: Option<PathBuf>,
    is_loose: bool,
}

/// What [`Packer::write`] has written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Packed {
    /// The scenes that it adds or changes.
    pub scenes: Vec<String>,
    /// Those of them that its base lacks, if it is a patch.
    pub added: Vec<String>,
    /// Those that it removes, if it is a patch.
    pub removed: Vec<String>,
    /// Its size, with its parts.
    pub bytes: u64,
    /// What [`Layer::with_limit`](subscene_runtime::scene::Layer::with_limit) is compared with.
    pub unpacked_bytes: u64,
}

fn is_within(scene: &str, choice: &str) -> bool {
    scene.strip_prefix(choice.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn base_of(path: &Path, manifest: &Manifest) -> Base {
    Base { name: path.file_name().unwrap_or_default().to_string_lossy().into(), id: manifest.id() }
}

fn assets_in<'m>(library: &Library, scenes: impl Iterator<Item = &'m SceneEntry>) -> Result<HashSet<ShortHash>, Error> {
    let mut entries = HashSet::new();
    for scene in scenes {
        entries.extend(library.list_assets(scene)?.into_iter().map(|place| place.entry));
    }
    Ok(entries)
}

impl Packer {
    /// For an output folder, or another pack.
    pub fn new(source: impl Into<PathBuf>) -> Self {
        Self {
            source: source.into(),
            compression: Compression::None,
            only: Vec::new(),
            except: Vec::new(),
            since: Vec::new(),
            needs: Vec::new(),
            layout: None,
            is_loose: false,
        }
    }

    /// The default is none.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression, ..self }
    }

    /// Takes only this scene, or the scenes in this folder. It can be called again. A patch leaves the others as they are.
    pub fn only(mut self, scenes: impl Into<String>) -> Self {
        self.only.push(scenes.into());
        self
    }

    /// Leaves out this scene, or the scenes in this folder.
    pub fn except(mut self, scenes: impl Into<String>) -> Self {
        self.except.push(scenes.into());
        self
    }

    /// Makes it a patch for this pack or folder. If that has had patches, call it again for each, in order.
    pub fn since(mut self, old: impl Into<PathBuf>) -> Self {
        self.since.push(old.into());
        self
    }

    /// Leaves out the files that this pack or folder has, which must then be below it.
    pub fn needs(mut self, base: impl Into<PathBuf>) -> Self {
        self.needs.push(base.into());
        self
    }

    /// Puts what has not changed just where this pack has it, and the rest in the gaps or at the end.
    pub fn layout_of(self, old: impl Into<PathBuf>) -> Self {
        Self { layout: Some(old.into()), ..self }
    }

    /// Writes only the index to the pack, and each file to `parts` beside it, for a web server.
    pub fn loose(self) -> Self {
        Self { is_loose: true, ..self }
    }

    /// Checks every hash, and then replaces `file` in one step. It refuses a scene whose last bake failed.
    pub fn write(&self, file: impl AsRef<Path>) -> Result<Packed, Error> {
        let file = file.as_ref();
        self.check_options(file)?;
        self.check_last_bake()?;
        let library = Library::open(&self.source)?;
        let below = self.open_below()?;
        let old_layout = self.layout.as_deref().map(|old| output::read_layout(old, self.compression)).transpose()?;
        let editions: Vec<_> = below.iter().flat_map(Library::editions).collect();
        let is_patched = |is_last: bool| is_last && !self.since.is_empty();
        let patched = editions.iter().find(|(.., is_last)| is_patched(*is_last));
        let old = patched.map(|(_, manifest, _)| *manifest);
        self.check_choices(library.manifest(), old)?;
        if let Some(fault) = library.verify().into_iter().next() {
            return Err(fault.into());
        }

        let (manifest, kept, removed) = self.compare(library.manifest(), old);
        let needed: Vec<_> = editions.iter().filter(|(.., is_last)| !is_patched(*is_last)).collect();
        let inherited = match &below {
            Some(below) => self.inherited_assets(&library, below, needed.iter().map(|(_, manifest, _)| *manifest))?,
            None => HashSet::new(),
        };
        let mut index = Index {
            manifest: manifest.to_bytes(),
            patches: patched.map(|(path, manifest, _)| (base_of(path, manifest), kept)),
            needs: needed.iter().map(|(path, manifest, _)| base_of(path, manifest)).collect(),
            ..Index::default()
        };
        for scene in &manifest.scenes {
            index.assets.push_mut(library.list_assets(scene)?).retain(|place| !inherited.contains(&place.entry));
        }

        let scenes_below = editions.iter().flat_map(|(_, manifest, _)| &manifest.scenes);
        let mut present: HashSet<FileId> = scenes_below.flat_map(|scene| scene.file_ids()).map(|(id, _)| id).collect();
        let mut blocks = Blocks::new(index, self.compression, Output::create(file, self.is_loose)?);
        for scene in &manifest.scenes {
            let earlier = below.as_ref().zip(old.and_then(|old| old.scene(&scene.name)));
            files::add_scene((&library, scene), earlier, &mut present, &mut blocks)?;
        }
        let (index, output) = blocks.finish()?;
        let unpacked_bytes = index.unpacked_bytes(&manifest);
        let bytes = output.finish(index, self.compression, old_layout.as_deref())?;
        let scenes: Vec<_> = manifest.scenes.into_iter().map(|scene| scene.name).collect();
        let added = scenes.iter().filter(|name| old.is_some_and(|old| old.scene(name).is_none())).cloned().collect();
        Ok(Packed { scenes, added, removed, bytes, unpacked_bytes })
    }

    fn check_options(&self, file: &Path) -> Result<(), Error> {
        self.compression.check()?;
        if self.is_loose && self.layout.is_some() {
            return Err(Error::Pack("a loose pack has no layout to keep: its unchanged parts keep their names".into()));
        }
        let Ok(target) = file.canonicalize() else { return Ok(()) };
        let mut inputs = [&self.source].into_iter().chain(&self.since).chain(&self.needs);
        if inputs.any(|input| input.canonicalize().is_ok_and(|input| input == target)) {
            return Err(Error::Pack(format!(
                "`{}` is needed to make this pack, so give that another name",
                file.display()
            )));
        }
        output::check_replaceable(file)
    }

    /// A scene that fails to bake keeps its last good output, which must not be shipped by mistake.
    fn check_last_bake(&self) -> Result<(), Error> {
        let Some(scene) = failed_scenes(&self.source).into_iter().find(|scene| self.takes(scene)) else {
            return Ok(());
        };
        Err(Error::Pack(format!(
            "the last bake of `{scene}` failed, so its output is old or missing; mend it and bake again, or leave it out"
        )))
    }

    /// The assets that belong to what the pack needs, so that a patch or a mod for that counts for this pack's scenes too.
    fn inherited_assets<'m>(
        &self,
        source: &Library,
        below: &Library,
        needed: impl Iterator<Item = &'m Manifest>,
    ) -> Result<HashSet<ShortHash>, Error> {
        let as_released: Vec<_> = needed.flat_map(|manifest| &manifest.scenes).collect();
        let mut inherited = assets_in(below, as_released.iter().copied())?;
        // The game may have changed an asset since. If this pack owned the new value, it would hide the game's later patches.
        let left_out = as_released.iter().filter(|scene| !self.takes(&scene.name));
        inherited.extend(assets_in(source, left_out.filter_map(|scene| source.manifest().scene(&scene.name)))?);
        Ok(inherited)
    }

    fn open_below(&self) -> Result<Option<Library>, Error> {
        let mut below: Option<Library> = None;
        for path in self.needs.iter().chain(&self.since) {
            below = Some(below.map_or_else(|| Library::open(path), |lower| lower.with(path))?);
        }
        Ok(below.map(Library::verified))
    }

    fn check_choices(&self, new: &Manifest, old: Option<&Manifest>) -> Result<(), Error> {
        let scenes = new.scenes.iter().chain(old.into_iter().flat_map(|old| &old.scenes));
        let names: Vec<&str> = scenes.map(|scene| scene.name.as_str()).collect();
        for choice in self.only.iter().chain(&self.except) {
            if !names.iter().any(|name| is_within(name, choice)) {
                let help = did_you_mean(choice, &names).map(|help| format!("; {help}")).unwrap_or_default();
                return Err(Error::NotFound(format!("there is no scene or folder of scenes `{choice}`{help}")));
            }
        }
        if !names.iter().any(|name| self.takes(name)) {
            return Err(Error::Pack("there are no scenes to pack".into()));
        }
        Ok(())
    }

    fn takes(&self, scene: &str) -> bool {
        let is_among = |choices: &[String]| choices.iter().any(|choice| is_within(scene, choice));
        (self.only.is_empty() || is_among(&self.only)) && !is_among(&self.except)
    }

    /// The scenes to write; and of the old ones, those that stay and those that go.
    fn compare(&self, new: &Manifest, old: Option<&Manifest>) -> (Manifest, Vec<String>, Vec<String>) {
        let mut written = new.clone();
        written
            .scenes
            .retain(|scene| self.takes(&scene.name) && old.and_then(|old| old.scene(&scene.name)) != Some(scene));
        let rest = old.iter().flat_map(|old| &old.scenes).map(|scene| scene.name.clone());
        let rest = rest.filter(|name| written.scene(name).is_none());
        let (kept, removed) = rest.partition(|name| !self.takes(name) || new.scene(name).is_some());
        (written, kept, removed)
    }
}
