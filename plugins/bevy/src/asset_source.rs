//! Reading baked output through the `AssetServer`'s sources.
//!
//! Files go straight through the source's reader, which asks for no `.meta` file. A reader gives whole files, so where what it gives
//! turns out to be a file of the assets folder, that is mapped instead: a pack may be far larger than memory.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bevy_app::App;
use bevy_asset::io::{AssetReaderError, AssetSourceId, ErasedAssetReader, Reader};
use bevy_asset::{Asset, AssetApp, AssetLoader, AssetPath, AssetServer, AssetServerMode, Handle, LoadContext};
use bevy_reflect::TypePath;
use bevy_tasks::futures_lite::AsyncReadExt;
use bevy_tasks::{IoTaskPool, TaskPool};
use subscene_runtime::scene::{Downloads, Layer, Library, LoadError};
use subscene_runtime::schema::image::{HEADER_BYTES, MANIFEST_FILE};

use crate::baked::Baked;
use crate::opener::{Opened, Origin};
use crate::scenes::Scenes;

/// How much is kept of the files that were read and may be wanted again. What is loaded is kept besides.
const SPARE_BYTES: u64 = 64 << 20;

#[derive(Clone, Default)]
pub(crate) struct AssetSource {
    /// The asset path of each layer's manifest or pack.
    indices: Vec<String>,
    server: Option<AssetServer>,
    /// Where the default source reads from, unless the game has replaced that.
    folder: Option<PathBuf>,
    downloads: Downloads,
    attempt: Option<Arc<Mutex<Option<Opened>>>>,
    watched: Arc<Mutex<Vec<Handle<Index>>>>,
    may_have_grown: bool,
}

/// Stands for a manifest or a pack, so that the server reads it again when it changes.
#[derive(Asset, TypePath)]
struct Index;

#[derive(TypePath)]
struct IndexLoader(Downloads);

impl AssetLoader for IndexLoader {
    type Asset = Index;
    type Settings = ();
    type Error = io::Error;

    async fn load(&self, reader: &mut dyn Reader, _: &(), context: &mut LoadContext<'_>) -> io::Result<Index> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        self.0.supply(&context.path().to_string(), Ok(bytes));
        Ok(Index)
    }
}

/// Hands the app's `AssetServer` to the plugin, if it has one by now.
pub(crate) fn connect(app: &mut App) {
    let Some(server) = app.world().get_resource::<AssetServer>().cloned() else { return };
    let folder = assets_folder(app);
    let Origin::Assets(source) = app.world_mut().resource_mut::<Scenes>().into_inner().origin_mut() else { return };
    if source.server.replace(server.clone()).is_some() {
        return;
    }
    source.folder = folder;
    let loader = IndexLoader(source.downloads.clone());
    if server.watching_for_changes() {
        app.init_asset::<Index>().register_asset_loader(loader);
        app.world_mut().resource_mut::<Baked>().follows_edits = true;
    }
}

#[cfg(not(any(target_arch = "wasm32", target_os = "android")))]
fn assets_folder(app: &App) -> Option<PathBuf> {
    let plugin = *app.get_added_plugins::<bevy_asset::AssetPlugin>().first()?;
    let is_processed = matches!(plugin.mode, bevy_asset::AssetMode::Processed);
    let folder = if is_processed { &plugin.processed_file_path } else { &plugin.file_path };
    Some(bevy_asset::io::file::FileAssetReader::get_base_path().join(folder))
}

#[cfg(any(target_arch = "wasm32", target_os = "android"))]
fn assets_folder(_: &App) -> Option<PathBuf> {
    None
}

fn in_background(work: impl bevy_tasks::ConditionalSendFuture<Output = ()> + 'static) {
    IoTaskPool::get_or_init(TaskPool::default).spawn(work).detach();
}

fn reader_of<'s>(server: &'s AssetServer, path: &AssetPath<'_>) -> io::Result<&'s dyn ErasedAssetReader> {
    let source = server.get_source(path.source()).map_err(io::Error::other)?;
    match server.mode() {
        AssetServerMode::Processed => source.processed_reader().map_err(io::Error::other),
        AssetServerMode::Unprocessed => Ok(source.reader()),
    }
}

/// Up to `most` bytes of a file.
async fn read(server: &AssetServer, path: &str, most: u64) -> io::Result<Vec<u8>> {
    let path = AssetPath::try_parse(path).map_err(io::Error::other)?;
    let reader = reader_of(server, &path)?.read(path.path()).await.map_err(|error| match error {
        AssetReaderError::NotFound(_) => io::Error::new(ErrorKind::NotFound, error),
        other => io::Error::other(other),
    })?;
    let mut bytes = Vec::new();
    reader.take(most).read_to_end(&mut bytes).await?;
    Ok(bytes)
}

/// Only a library can make a `LoadError`.
fn refusal(cause: &'static str) -> Opened {
    Library::from_storage(move |_: &str| Err(io::Error::other(cause)))
}

fn header_on_disk(file: &Path) -> io::Result<Vec<u8>> {
    let mut header = Vec::new();
    std::fs::File::open(file)?.take(HEADER_BYTES as u64).read_to_end(&mut header)?;
    Ok(header)
}

impl AssetSource {
    pub fn new(paths: impl Iterator<Item = String>) -> Self {
        let index_of = |path: String| match path.trim_end_matches('/') {
            pack if pack.to_lowercase().ends_with(".pack") => pack.to_owned(),
            _ if path.is_empty() || path.ends_with('/') => format!("{path}{MANIFEST_FILE}"),
            folder => format!("{folder}/{MANIFEST_FILE}"),
        };
        Self { indices: paths.map(index_of).collect(), ..Self::default() }
    }

    pub fn poll(&mut self) -> Option<Opened> {
        if let Some(attempt) = &self.attempt {
            let opened = attempt.lock().unwrap_or_else(PoisonError::into_inner).take()?;
            self.attempt = None;
            return Some(opened);
        }
        let Some(server) = self.server.clone() else { return Some(refusal("the app has no `AssetPlugin`")) };
        let source = self.clone();
        let attempt = self.attempt.insert(Arc::default()).clone();
        in_background(async move {
            let opened = source.open(&server).await;
            *attempt.lock().unwrap_or_else(PoisonError::into_inner) = Some(opened);
        });
        None
    }

    async fn open(&self, server: &AssetServer) -> Opened {
        let mut library: Option<Library> = None;
        let mut watched = Vec::new();
        for index in &self.indices {
            let layer = match self.on_disk(server, index).await {
                Some(path) => Layer::from(path),
                None => {
                    let bytes = read(server, index, u64::MAX).await;
                    if bytes.is_err() {
                        // This error says where the assets folder was taken to be.
                        self.path_on_disk(index).map(Library::open).transpose()?;
                    }
                    self.downloads.supply(index, bytes);
                    watched.push(index);
                    Layer::download(&self.downloads, index)
                }
            };
            library = Some(self.stack(server, library.as_ref(), layer).await?);
        }
        if server.watching_for_changes() {
            let handles = watched.into_iter().map(|index| server.load(index.clone())).collect();
            *self.watched.lock().unwrap_or_else(PoisonError::into_inner) = handles;
        }
        library.map_or_else(|| refusal("no folder or pack was named"), Ok)
    }

    /// A layer on top of others needs some of their files at once, to find the assets that it replaces.
    async fn stack(&self, server: &AssetServer, below: Option<&Library>, layer: Layer) -> Opened {
        loop {
            match below.map_or_else(|| Library::from_layer(layer.clone()), |below| below.with(layer.clone())) {
                Err(LoadError::Pending { files, .. }) => {
                    for file in files {
                        self.downloads.supply(&file, read(server, &file, u64::MAX).await);
                    }
                }
                opened => return opened,
            }
        }
    }

    fn index_on_disk(&self, index: &str) -> Option<PathBuf> {
        let path = AssetPath::try_parse(index).ok().filter(|path| *path.source() == AssetSourceId::Default)?;
        Some(self.folder.as_ref()?.join(path.path()))
    }

    /// Where the folder or the pack would be.
    fn path_on_disk(&self, index: &str) -> Option<PathBuf> {
        let file = self.index_on_disk(index)?;
        Some(if file.ends_with(MANIFEST_FILE) { file.parent()?.into() } else { file })
    }

    /// The same, if the source gives the very file that is there. A header has the hash of all that follows it.
    async fn on_disk(&self, server: &AssetServer, index: &str) -> Option<PathBuf> {
        let header = header_on_disk(&self.index_on_disk(index)?).ok()?;
        let is_same = read(server, index, HEADER_BYTES as u64).await.ok()? == header;
        self.path_on_disk(index).filter(|_| is_same)
    }

    pub fn fetch(&mut self, is_idle: bool) {
        // An attempt fetches for itself.
        let Some(server) = self.server.as_ref().filter(|_| self.attempt.is_none()) else { return };
        for file in self.downloads.take_wanted() {
            let (server, downloads) = (server.clone(), self.downloads.clone());
            in_background(async move { downloads.supply(&file, read(&server, &file, u64::MAX).await) });
            self.may_have_grown = true;
        }
        if is_idle && self.may_have_grown && self.downloads.awaited() == 0 {
            self.downloads.trim(SPARE_BYTES);
            self.may_have_grown = false;
        }
    }
}
