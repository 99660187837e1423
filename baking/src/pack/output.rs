//! Giving blocks their places, and writing the pack's files.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use subscene_runtime::scene::Layer;
use subscene_schema::image::encode;
use subscene_schema::image::pack::{self, Block, Codec, HEAD_BYTES, Index, PackHead, ShortHash};
use tempfile::NamedTempFile;

use super::Compression;
use crate::files;
use crate::read::hash;
use crate::report::Error;

pub struct Output {
    path: PathBuf,
    draft: NamedTempFile,
    /// Where the blocks in it end.
    end: u64,
    loose: Option<Parts>,
}

/// A loose pack has a part for each file.
#[derive(Default)]
struct Parts {
    written: Vec<ShortHash>,
    written_bytes: u64,
    /// The file in hand, and its blocks so far.
    file: usize,
    bytes: Vec<u8>,
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Write { path: path.into(), cause }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// How the names of a file's drafts start.
fn draft_prefix(path: &Path) -> String {
    format!(".{}.draft-", path.file_name().unwrap_or_default().display())
}

/// A new file beside this one, which goes unless it is published. It has the usual permissions, so that a web server can read it.
fn draft_for(path: &Path) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder_of(path))?;
    tempfile::Builder::new().prefix(&draft_prefix(path)).make_in(folder_of(path), |path| File::create_new(path))
}

/// A process that is killed leaves its draft behind, in a folder that is about to be shipped.
fn remove_old_drafts(path: &Path) {
    let prefix = draft_prefix(path);
    for entry in fs::read_dir(folder_of(path)).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn publish(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    files::flush(draft.as_file())?;
    files::rename(&draft.into_temp_path(), path)
}

fn write_at(mut file: &File, start: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(start))?;
    file.write_all(bytes)
}

/// The first place from `start` on where a block can go. One that is mapped starts a cache line, or if it is large, a page.
fn aligned(start: u64, block: &Block) -> u64 {
    match (block.codec, block.len) {
        (Codec::Stored, 65536..) => start.next_multiple_of(4096),
        (Codec::Stored, _) => start.next_multiple_of(64),
        _ => start,
    }
}

/// A slip in `--out` must not cost the user some other file.
pub fn check_replaceable(path: &Path) -> Result<(), Error> {
    let mut start = Vec::new();
    if !path.is_dir() {
        let read = File::open(path).and_then(|file| file.take(pack::MAGIC.len() as u64).read_to_end(&mut start));
        read.map_err(|cause| Error::Read { path: path.into(), cause })?;
    }
    if path.is_dir() || !pack::MAGIC.starts_with(&start) {
        return Err(Error::Pack(format!(
            "`{}` is there already, and is not a pack; name a file such as `game.pack`",
            path.display()
        )));
    }
    Ok(())
}

/// The blocks in a pack's own file.
pub fn read_layout(path: &Path, compression: Compression) -> Result<Vec<Block>, Error> {
    let index = Layer::from(path).pack_index()?;
    let index =
        index.ok_or_else(|| Error::Pack(format!("`{}` is a folder, so it has no layout to keep", path.display())))?;
    let (name, fits) = match index.blocks.iter().map(|block| block.codec).find(|codec| *codec != Codec::Stored) {
        Some(Codec::Lz4) => ("lz4", compression == Compression::Lz4),
        Some(_) => ("zstd", matches!(compression, Compression::Zstd { .. })),
        None => ("none", compression == Compression::None),
    };
    if !fits {
        return Err(Error::Pack(format!(
            "the layout of `{}` can be kept only with its compression, `{name}`",
            path.display()
        )));
    }
    Ok(index.blocks.into_iter().filter(|block| block.part.is_none() && block.start >= HEAD_BYTES).collect())
}

/// Where each block goes so that those which `old` has too stay where they are.
fn places_like(old: &[Block], blocks: &[Block]) -> Vec<u64> {
    let mut old_starts = HashMap::<_, Vec<u64>>::new();
    for block in old.iter().rev() {
        old_starts.entry((block.checksum, block.len)).or_default().push(block.start);
    }
    let mut staying = BTreeMap::new();
    for (position, block) in blocks.iter().enumerate() {
        let start = old_starts.get_mut(&(block.checksum, block.len)).and_then(Vec::pop);
        staying.extend(start.map(|start| (start, position)));
    }
    let mut places = vec![None; blocks.len()];
    // By length, and then start.
    let mut gaps = std::collections::BTreeSet::new();
    let mut end = HEAD_BYTES;
    for (start, position) in staying {
        if start >= end {
            gaps.insert((start - end, end));
            places[position] = Some(start);
            end = start + blocks[position].len;
        }
    }
    gaps.insert((u64::MAX / 2, end));
    let mut find_room = |block: &Block| {
        let fits = |&&(len, start): &&(u64, u64)| aligned(start, block) + block.len <= start + len;
        let (len, start) = *gaps.range((block.len, 0)..).find(fits).expect("the last gap is endless");
        gaps.remove(&(len, start));
        let end = aligned(start, block) + block.len;
        gaps.insert((start + len - end, end));
        end - block.len
    };
    blocks.iter().zip(places).map(|(block, place)| place.unwrap_or_else(|| find_room(block))).collect()
}

impl Parts {
    fn write_in_hand(&mut self, pack: &Path) -> Result<(), Error> {
        if self.bytes.is_empty() {
            return Ok(());
        }
        let bytes = std::mem::take(&mut self.bytes);
        let name = pack::short_hash(&hash(&bytes));
        self.written.push(name);
        self.written_bytes += bytes.len() as u64;
        let path = pack.with_file_name("").join(pack::part_file(&name));
        // One that is there keeps its date, so that it is not uploaded again.
        if files::has_contents(&path, &[&bytes]).unwrap_or(false) {
            return Ok(());
        }
        let write = || {
            let mut draft = draft_for(&path)?;
            draft.write_all(&bytes)?;
            publish(draft, &path)
        };
        write().map_err(cannot_write(&path))
    }
}

impl Output {
    pub fn create(path: &Path, is_loose: bool) -> Result<Self, Error> {
        remove_old_drafts(path);
        let draft = draft_for(path).map_err(cannot_write(path))?;
        Ok(Self { path: path.into(), draft, end: HEAD_BYTES, loose: is_loose.then(Parts::default) })
    }

    pub fn is_loose(&self) -> bool {
        self.loose.is_some()
    }

    /// Returns the block with its place. `file` is the position of the first file in it.
    pub fn put(&mut self, block: Block, stored: &[u8], file: usize) -> Result<Block, Error> {
        if let Some(parts) = &mut self.loose {
            if std::mem::replace(&mut parts.file, file) != file {
                parts.write_in_hand(&self.path)?;
            }
            let start = parts.bytes.len() as u64;
            parts.bytes.extend_from_slice(stored);
            return Ok(Block { part: Some(parts.written.len() as u32), start, ..block });
        }
        let start = aligned(self.end, &block);
        write_at(self.draft.as_file(), start, stored).map_err(cannot_write(&self.path))?;
        self.end = start + block.len;
        Ok(Block { start, ..block })
    }

    fn rearrange(&mut self, blocks: &mut [Block], old: &[Block]) -> io::Result<()> {
        let in_order = std::mem::replace(&mut self.draft, draft_for(&self.path)?);
        self.end = HEAD_BYTES;
        let places = places_like(old, blocks);
        for (block, start) in blocks.iter_mut().zip(places) {
            in_order.as_file().seek(SeekFrom::Start(block.start))?;
            self.draft.seek(SeekFrom::Start(start))?;
            io::copy(&mut in_order.as_file().take(block.len), self.draft.as_file_mut())?;
            block.start = start;
            self.end = self.end.max(start + block.len);
        }
        Ok(())
    }

    /// Returns the size of it all.
    pub fn finish(
        mut self,
        mut index: Index,
        compression: Compression,
        old_layout: Option<&[Block]>,
    ) -> Result<u64, Error> {
        let mut parts = self.loose.take().unwrap_or_default();
        parts.write_in_hand(&self.path)?;
        index.parts = parts.written;
        if let Some(old) = old_layout {
            self.rearrange(&mut index.blocks, old).map_err(cannot_write(&self.path))?;
        }
        let encoded = encode(&index);
        let unpacked_len = encoded.len() as u64;
        if unpacked_len > pack::MOST_INDEX_BYTES {
            return Err(Error::Pack(
                "the pack's index is beyond the limit of 32 MiB; share its scenes among several packs".into(),
            ));
        }
        let (codec, stored) = compression.compress(&encoded);
        let (len, checksum) = (stored.len() as u64, Block::checksum_of(&stored));
        let head = PackHead { index: Block { part: None, start: self.end, len, codec, unpacked_len, checksum } };
        let write = || {
            write_at(self.draft.as_file(), self.end, &stored)?;
            write_at(self.draft.as_file(), 0, &head.to_bytes())?;
            publish(self.draft, &self.path)
        };
        write().map_err(cannot_write(&self.path))?;
        Ok(self.end + len + parts.written_bytes)
    }
}
