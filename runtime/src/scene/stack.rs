//! A library's layers once they are open: which scenes they come to, and which of them has each file.
//!
//! Files are named by their content, so any layer that has one will do. The lowest is used, so that a mod cannot spoil the game's.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use subscene_schema::image::pack::{AssetPlace, Base, FileId, usual_limit};
use subscene_schema::image::{Manifest, OLD_FOLDER, SceneEntry, hex};

use super::layer::Opened;
use super::pack::Pack;
use super::source::{Source, Stamp};
use super::{Layer, LoadError};
use crate::image::{Damage, LatePaths};
use crate::storage::{BakedFile, Pace};

#[derive(Clone, Default)]
pub struct Stack {
    shelves: Vec<Arc<Shelf>>,
    /// From the lowest.
    pub editions: Vec<Edition>,
    /// What editions were before their patches. Those files are still here.
    superseded: Vec<Arc<Manifest>>,
    /// The layers' headers, end to end.
    pub header: Vec<u8>,
}

/// A game, a DLC or a mod, with its patches applied.
#[derive(Clone)]
pub struct Edition {
    /// That of its latest layer.
    pub name: PathBuf,
    pub manifest: Arc<Manifest>,
    /// By scene. A folder does not list them.
    pub assets: HashMap<String, Arc<[AssetPlace]>>,
}

/// One layer's files.
struct Shelf {
    layer: Layer,
    files: Files,
}

enum Files {
    Folder { source: Source, manifest: Arc<Manifest>, ids: OnceLock<HashSet<FileId>> },
    Pack(Arc<Pack>),
}

impl Files {
    fn has(&self, id: FileId) -> bool {
        match self {
            Self::Folder { manifest, ids, .. } => {
                let list = || manifest.scenes.iter().flat_map(SceneEntry::file_ids).map(|(id, _)| id).collect();
                ids.get_or_init(list).contains(&id)
            }
            Self::Pack(pack) => pack.find(id).is_some(),
        }
    }
}

fn describe(name: &str, id: &[u8]) -> String {
    format!("`{}` ({})", name.escape_debug(), hex(&id[..4]))
}

impl Stack {
    /// The same layers, as they are now.
    pub fn reopened(&self) -> Result<Self, LoadError> {
        let mut stack = Self::default();
        for shelf in &self.shelves {
            stack.push(shelf.layer.clone())?;
        }
        Ok(stack)
    }

    pub fn push(&mut self, layer: Layer) -> Result<(), LoadError> {
        let (opened, header) = layer.open()?;
        let files = match opened {
            Opened::Folder(source, manifest) => {
                let manifest = Arc::new(manifest);
                self.editions.push(Edition {
                    name: layer.name(),
                    manifest: manifest.clone(),
                    assets: HashMap::default(),
                });
                Files::Folder { source, manifest, ids: OnceLock::new() }
            }
            Opened::Pack(pack) => {
                self.check_size(&pack, layer.limit())?;
                self.add_scenes_of(&pack)?;
                Files::Pack(pack.into())
            }
        };
        self.header.extend(header);
        self.shelves.push(Arc::new(Shelf { layer, files }));
        Ok(())
    }

    fn check_size(&self, pack: &Pack, limit: Option<u64>) -> Result<(), LoadError> {
        let bytes = pack.index.unpacked_bytes(&pack.manifest);
        let mut limit = limit.unwrap_or(usual_limit(pack.stored_bytes()));
        if bytes > limit && (pack.index.patches.is_some() || !pack.index.needs.is_empty()) {
            // It may be mostly made of what is below it.
            limit = limit.saturating_add(self.manifest().file_bytes());
        }
        if bytes > limit { Err(LoadError::TooLarge { file: pack.name.clone(), bytes, limit }) } else { Ok(()) }
    }

    fn wrong_base(&self, pack: &Pack, base: &Base) -> LoadError {
        let describe_edition = |edition: &Edition| describe(&edition.name.to_string_lossy(), &edition.manifest.id());
        let found = self.editions.iter().map(describe_edition).collect();
        LoadError::WrongBase { file: pack.name.clone(), base: describe(&base.name, &base.id), found }
    }

    fn add_scenes_of(&mut self, pack: &Pack) -> Result<(), LoadError> {
        if !pack.index.needs.is_empty() {
            let manifests = self.editions.iter().map(|edition| &edition.manifest).chain(&self.superseded);
            let present: HashSet<_> = manifests.map(|manifest| manifest.id()).collect();
            if let Some(base) = pack.index.needs.iter().find(|base| !present.contains(&base.id)) {
                return Err(self.wrong_base(pack, base));
            }
        }
        let mut manifest = pack.manifest.clone();
        let lists = manifest.scenes.iter().zip(&pack.index.assets);
        let mut assets: HashMap<_, Arc<[_]>> =
            lists.map(|(scene, list)| (scene.name.clone(), list[..].into())).collect();
        let Some((base, kept)) = &pack.index.patches else {
            self.editions.push(Edition { name: pack.name.clone(), manifest: manifest.into(), assets });
            return Ok(());
        };

        let position = self.editions.iter().rposition(|edition| edition.manifest.id() == base.id);
        let position = position.ok_or_else(|| self.wrong_base(pack, base))?;
        let old = &self.editions[position];
        let kept: HashSet<&String> = kept.iter().filter(|name| pack.manifest.scene(name).is_none()).collect();
        for scene in old.manifest.scenes.iter().filter(|scene| kept.contains(&scene.name)) {
            manifest.scenes.push(scene.clone());
            assets.extend(old.assets.get(&scene.name).map(|list| (scene.name.clone(), list.clone())));
        }
        manifest.scenes.sort_by(|a, b| a.name.cmp(&b.name));
        self.superseded.push(old.manifest.clone());
        self.editions[position] = Edition { name: pack.name.clone(), manifest: manifest.into(), assets };
        Ok(())
    }

    pub fn manifest(&self) -> Arc<Manifest> {
        if let [only] = &self.editions[..] {
            return only.manifest.clone();
        }
        let mut by_name = BTreeMap::new();
        for scene in self.editions.iter().flat_map(|edition| &edition.manifest.scenes) {
            by_name.insert(&scene.name, scene);
        }
        Arc::new(Manifest { scenes: by_name.into_values().cloned().collect() })
    }

    pub fn layers(&self) -> impl DoubleEndedIterator<Item = &Layer> {
        self.shelves.iter().map(|shelf| &shelf.layer)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.shelves.len() == other.shelves.len() && self.layers().zip(other.layers()).all(|(a, b)| a.is_same(b))
    }

    /// The highest of its folders, which is the one that is being worked on.
    pub fn live_folder(&self) -> Option<&Arc<Path>> {
        self.shelves.iter().rev().find_map(|shelf| match &shelf.files {
            Files::Folder { source: Source::Folder(folder), .. } => Some(folder),
            _ => None,
        })
    }

    /// What [`header`](Self::header) would be if it were opened now.
    pub fn read_header(&self) -> io::Result<Vec<u8>> {
        Ok(self.layers().map(Layer::read_header).collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// The stamp of a file that an error has named.
    pub fn stamp(&self, path: &Path) -> Stamp {
        let stamp_in = |shelf: &Arc<Shelf>| match &shelf.files {
            Files::Folder { source, .. } => source.stamp(path),
            Files::Pack(_) => None,
        };
        self.shelves.iter().find_map(stamp_in).unwrap_or(Stamp::Unreadable)
    }

    /// Of the lowest `height` shelves, of which there is at least one, the first that has a file, or else the last.
    fn holder(&self, id: FileId, height: usize) -> (usize, &Files) {
        let position = self.shelves[..height - 1].iter().position(|shelf| shelf.files.has(id)).unwrap_or(height - 1);
        (position, &self.shelves[position].files)
    }

    /// The error for a file that is not what it should be.
    pub fn damaged(&self, id: FileId, error: Damage) -> LoadError {
        match self.holder(id, self.shelves.len()).1 {
            Files::Folder { source, .. } => source.damaged(&id.path(), error),
            Files::Pack(pack) => pack.damaged_file(id, error),
        }
    }

    /// Asks for all that must be downloaded for these files.
    pub fn expect(&self, ids: impl Iterator<Item = FileId>) -> Result<(), LoadError> {
        if self.layers().all(|layer| layer.downloads().is_none()) {
            return Ok(());
        }
        let mut outcomes = Vec::new();
        for id in ids {
            let mut next = Some((id, self.shelves.len()));
            while let Some((id, height @ 1..)) = next.take() {
                match self.holder(id, height) {
                    (_, Files::Folder { source, .. }) => outcomes.push(source.expect(&id.path())),
                    (position, Files::Pack(pack)) => {
                        outcomes.extend(pack.find(id).map(|file| pack.expect(file)));
                        next = pack.find(id).and_then(|file| file.earlier).zip(Some(position));
                    }
                }
            }
        }
        LoadError::gather(outcomes).map(drop)
    }

    pub fn open(&self, id: FileId, pace: Pace) -> Result<BakedFile, LoadError> {
        self.open_below(self.shelves.len(), id, pace)
    }

    /// See [`Pack::read_lazily`].
    pub fn open_lazily(&self, id: FileId, pace: Pace) -> Result<Option<(BakedFile, LatePaths)>, LoadError> {
        match self.holder(id, self.shelves.len()).1 {
            Files::Pack(pack) if let Some(file) = pack.find(id) => pack.read_lazily(file, pace),
            _ => Ok(None),
        }
    }

    fn open_below(&self, height: usize, id: FileId, pace: Pace) -> Result<BakedFile, LoadError> {
        let (position, pack) = match self.holder(id, height) {
            (position, Files::Pack(pack)) => (position, pack),
            (position, Files::Folder { source, manifest, .. }) => {
                return open_in_folder(&self.shelves[position].layer, source, manifest, &id.path());
            }
        };
        let lacks = |id: FileId| LoadError::format(&pack.name, Damage::new(format!("it lacks `{}`", id.path())));
        let file = pack.find(id).ok_or_else(|| lacks(id))?;
        match file.earlier {
            None => pack.read(file, &[], pace),
            Some(earlier) if position == 0 => Err(lacks(earlier)),
            Some(earlier) => pack.read(file, self.open_below(position, earlier, pace)?.bytes(), pace),
        }
    }
}

/// Opens a file, from among the superseded ones if a later bake has moved it there.
fn open_in_folder(layer: &Layer, source: &Source, manifest: &Manifest, name: &str) -> Result<BakedFile, LoadError> {
    let is_missing = |error: &LoadError| error.io_kind() == Some(ErrorKind::NotFound);
    let error = match source.open(name) {
        Err(error) if is_missing(&error) && layer.downloads().is_none() => error,
        outcome => return outcome,
    };
    match source.open(&format!("{OLD_FOLDER}/{name}")) {
        Err(second) if is_missing(&second) => {}
        outcome => return outcome,
    }
    let has_moved_on = matches!(layer.open(), Ok((Opened::Folder(_, now), _)) if now != *manifest);
    Err(if has_moved_on { LoadError::Outdated(source.path(name)) } else { error })
}
