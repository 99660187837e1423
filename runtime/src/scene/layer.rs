//! [`Layer`]: an output folder or a pack, before it is opened.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use subscene_schema::image::{HEADER_BYTES, MANIFEST_FILE, Manifest, pack};

use super::pack::Pack;
use super::source::{self, Source, Storage};
use super::{Downloads, LoadError};
use crate::storage::BakedFile;

/// An output folder or a pack, for [`Library::from_layer`](super::Library::from_layer) or [`with`](super::Library::with).
///
/// A path converts into one, and [`include_pack!`](crate::include_pack) makes one.
#[derive(Clone)]
pub struct Layer {
    origin: Origin,
    limit: Option<u64>,
}

#[derive(Clone)]
enum Origin {
    Path(Arc<Path>),
    Storage(Arc<dyn Storage>),
    Bytes(Arc<Path>, BakedFile),
    Download(Downloads, Arc<str>),
}

pub enum Opened {
    Folder(Source, Manifest),
    Pack(Box<Pack>),
}

/// Puts a pack into the program, and gives its [`Layer`](crate::scene::Layer). The path is as for `include_bytes!`.
#[macro_export]
macro_rules! include_pack {
    ($path:expr) => {{
        #[repr(C, align(64))]
        struct Aligned<Bytes: ?Sized>(Bytes);
        static PACK: &Aligned<[u8]> = &Aligned(*include_bytes!($path));
        $crate::scene::Layer::embedded(&PACK.0)
    }};
}

impl<P: AsRef<Path>> From<P> for Layer {
    fn from(path: P) -> Self {
        Self::of(Origin::Path(path.as_ref().into()))
    }
}

impl Layer {
    fn of(origin: Origin) -> Self {
        Self { origin, limit: None }
    }

    /// An output folder that is read through `storage`.
    pub fn from_storage(storage: impl Storage) -> Self {
        Self::of(Origin::Storage(Arc::new(storage)))
    }

    /// A pack that is in memory. Errors call it by `name`.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Self {
        Self::of(Origin::Bytes(Path::new(name).into(), BakedFile::of(bytes)))
    }

    #[doc(hidden)]
    pub fn embedded(bytes: &'static [u8]) -> Self {
        Self::of(Origin::Bytes(Path::new("the embedded pack").into(), BakedFile::of_static(bytes)))
    }

    /// A pack, or an output folder's `subscene.manifest`, which the game will fetch. It is asked for at once. The paths of its other
    /// files start as this one does, up to its last `/`.
    pub fn download(downloads: &Downloads, path: &str) -> Self {
        downloads.ask_for(path);
        Self::of(Origin::Download(downloads.clone(), path.into()))
    }

    /// Refuses a pack that would unpack to more than this, before any of it is unpacked. The default is 1 GiB, and 256 times its own size.
    #[must_use]
    pub fn with_limit(self, bytes: u64) -> Self {
        Self { limit: Some(bytes), ..self }
    }

    /// `None` for a folder.
    #[doc(hidden)]
    pub fn pack_index(&self) -> Result<Option<pack::Index>, LoadError> {
        Ok(if let (Opened::Pack(pack), _) = self.open()? { Some(pack.index) } else { None })
    }

    pub(super) fn limit(&self) -> Option<u64> {
        self.limit
    }

    /// How errors name it.
    pub(super) fn name(&self) -> PathBuf {
        match &self.origin {
            Origin::Path(path) | Origin::Bytes(path, _) => path.to_path_buf(),
            Origin::Storage(_) => "the storage".into(),
            Origin::Download(_, path) => PathBuf::from(&**path),
        }
    }

    pub(super) fn downloads(&self) -> Option<&Downloads> {
        if let Origin::Download(downloads, _) = &self.origin { Some(downloads) } else { None }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        match (&self.origin, &other.origin) {
            (Origin::Path(a), Origin::Path(b)) => Arc::ptr_eq(a, b) || a == b,
            (Origin::Storage(a), Origin::Storage(b)) => Arc::ptr_eq(a, b),
            (Origin::Bytes(_, a), Origin::Bytes(_, b)) => std::ptr::eq::<[u8]>(&**a.bytes(), &**b.bytes()),
            (Origin::Download(a, a_path), Origin::Download(b, b_path)) => a.is_same(b) && a_path == b_path,
            _ => false,
        }
    }

    /// Bytes that differ once it has been published again. There are none for what cannot change.
    pub(super) fn read_header(&self) -> io::Result<Vec<u8>> {
        match &self.origin {
            Origin::Path(path) => source::read_header(&path.join(MANIFEST_FILE)).or_else(|_| source::read_header(path)),
            Origin::Storage(storage) => Ok(storage.read(MANIFEST_FILE)?.into_iter().take(HEADER_BYTES).collect()),
            Origin::Download(downloads, path) => downloads.header(path).ok_or_else(|| ErrorKind::NotFound.into()),
            Origin::Bytes(..) => Ok(Vec::new()),
        }
    }

    /// With the header that it had.
    pub(super) fn open(&self) -> Result<(Opened, Vec<u8>), LoadError> {
        let (file, beside) = match &self.origin {
            Origin::Path(path) if !is_pack(path) => return self.open_folder(Source::Folder(path.clone())),
            Origin::Storage(storage) => return self.open_folder(Source::Custom(storage.clone())),
            Origin::Path(path) => (source::map(path)?, path.parent().map(|folder| Source::Folder(folder.into()))),
            Origin::Bytes(_, file) => (file.clone(), None),
            Origin::Download(downloads, path) => {
                let (prefix, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
                let folder = Source::Remote(downloads.clone(), prefix.into());
                if name == MANIFEST_FILE {
                    return self.open_folder(folder);
                }
                (folder.open(name)?, Some(folder))
            }
        };
        let can_change = !matches!(self.origin, Origin::Bytes(..));
        let header = file.bytes().iter().take(if can_change { HEADER_BYTES } else { 0 }).copied().collect();
        let pack = Pack::open(self.name(), file, beside).map_err(|error| {
            if let Origin::Download(downloads, path) = &self.origin {
                downloads.forget(path);
            }
            LoadError::format(self.name(), error)
        })?;
        Ok((Opened::Pack(pack.into()), header))
    }

    fn open_folder(&self, folder: Source) -> Result<(Opened, Vec<u8>), LoadError> {
        let read = match &folder {
            // Not mapped, as Windows would not let `bake` replace it.
            Source::Folder(path) => std::fs::read(path.join(MANIFEST_FILE))
                .map(BakedFile::of)
                .map_err(|cause| LoadError::Io { file: folder.path(MANIFEST_FILE), cause: cause.into() }),
            _ => folder.open(MANIFEST_FILE),
        };
        let file = read.map_err(|error| match error.io_kind() {
            Some(ErrorKind::NotFound | ErrorKind::NotADirectory) => LoadError::NotBaked(self.name()),
            _ => error,
        })?;
        let manifest = Manifest::from_bytes(file.bytes()).map_err(|error| folder.damaged(MANIFEST_FILE, error))?;
        Ok((Opened::Folder(folder, manifest), file.bytes()[..HEADER_BYTES].into()))
    }
}

/// Whether a path is meant for a pack: by how it starts, or if it is missing or damaged, by its name.
fn is_pack(path: &Path) -> bool {
    let has_the_name = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pack"));
    has_the_name && !path.is_dir()
        || path.is_file() && source::read_header(path).is_ok_and(|header| header.starts_with(pack::MAGIC))
}

impl std::fmt::Debug for Layer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Layer").field(&self.name()).finish()
    }
}
