//! Reading files out of a pack.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use subscene_schema::blob::SharedBytes;
use subscene_schema::image::pack::{
    Block, Codec, FileId, Index, PackHead, PackedFile, Span, most_earlier_bytes, part_file, total_len,
};
use subscene_schema::image::{Filter, Manifest, decode};

use super::LoadError;
use super::source::Source;
use crate::image::{Damage, LatePaths};
use crate::storage::{BakedFile, Pace};

/// How many of the blocks that small files share are kept unpacked, for their neighbours.
const SHARED_BLOCKS_KEPT: usize = 2;

pub struct Pack {
    pub name: PathBuf,
    pub index: Index,
    /// Of its own scenes.
    pub manifest: Manifest,
    file: BakedFile,
    is_compressed: bool,
    /// Where a loose pack's parts are.
    beside: Option<Source>,
    positions: HashMap<FileId, usize>,
    shared_blocks: Mutex<VecDeque<(u32, Arc<Vec<u8>>)>>,
}

/// Spans that follow each other in a file and come from one place, and the room for them.
type Task<'a> = (&'a [Span], &'a mut [u8]);

struct Later<F>(LazyLock<BakedFile, F>);

impl<F: FnOnce() -> BakedFile> AsRef<[u8]> for Later<F> {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

thread_local! {
    /// Memory that is used again is in the processor's cache, and costs no page faults.
    static SCRATCH: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// `unpacked` has the size that the block claims.
fn unpack(block: &Block, stored: &[u8], unpacked: &mut [u8]) -> Result<(), Damage> {
    if Block::checksum_of(stored) != block.checksum {
        return Err(Damage::new("a block has the wrong checksum"));
    }
    let len = match block.codec {
        Codec::Stored => (stored.len() == unpacked.len()).then(|| {
            unpacked.copy_from_slice(stored);
            stored.len()
        }),
        Codec::Lz4 => lz4_flex::block::decompress_into(stored, unpacked).ok(),
        Codec::Zstd => {
            let mut decoder = ruzstd::decoding::FrameDecoder::new();
            // It sets aside the window that a frame asks for. None is less than 1 KiB.
            decoder.set_max_window_size(block.unpacked_len.next_power_of_two().max(1024));
            decoder.decode_all(stored, unpacked).ok()
        }
    };
    if len == Some(unpacked.len()) { Ok(()) } else { Err(Damage::new("a block cannot be unpacked")) }
}

impl Pack {
    pub fn open(name: PathBuf, file: BakedFile, beside: Option<Source>) -> Result<Self, Damage> {
        let block = PackHead::open(file.bytes())?.index;
        let mut bytes = vec![0; block.unpacked_len as usize];
        unpack(&block, &file.bytes()[block.start as usize..], &mut bytes)?;
        let index: Index = decode(&bytes)?;
        index.check(file.bytes().len() as u64)?;
        let manifest = Manifest::from_bytes(&index.manifest)?;
        let positions = index.files.iter().map(|file| file.id).zip(0..).collect();
        let is_compressed = block.codec != Codec::Stored;
        Ok(Self { name, index, manifest, file, is_compressed, beside, positions, shared_blocks: Mutex::default() })
    }

    /// Its size, with its parts. Only the game's own server is taken at its word for those.
    pub fn stored_bytes(&self) -> u64 {
        let in_parts: Vec<u64> = match &self.beside {
            Some(Source::Folder(folder)) => {
                let distinct: HashSet<_> = self.index.parts.iter().collect();
                distinct
                    .into_iter()
                    .filter_map(|part| Some(folder.join(part_file(part)).metadata().ok()?.len()))
                    .collect()
            }
            Some(_) => self.index.blocks.iter().filter(|block| block.part.is_some()).map(|block| block.len).collect(),
            None => Vec::new(),
        };
        in_parts.into_iter().fold(self.file.bytes().len() as u64, u64::saturating_add)
    }

    pub fn find(&self, id: FileId) -> Option<&PackedFile> {
        Some(&self.index.files[*self.positions.get(&id)?])
    }

    fn part_of(&self, block: &Block) -> Result<Option<(&Source, String)>, LoadError> {
        let Some(part) = block.part else { return Ok(None) };
        let cause = "it is a loose pack, so it must be opened by its path or downloaded, for its parts to be found";
        let beside = self.beside.as_ref().ok_or_else(|| LoadError::format(&self.name, Damage::new(cause)))?;
        Ok(Some((beside, part_file(&self.index.parts[part as usize]))))
    }

    fn damaged(&self, block: &Block, error: Damage) -> LoadError {
        match self.part_of(block) {
            Ok(Some((source, name))) => source.damaged(&name, error),
            _ => {
                if let Some(Source::Remote(downloads, _)) = &self.beside {
                    downloads.forget(&self.name.to_string_lossy());
                }
                LoadError::format(&self.name, error)
            }
        }
    }

    /// The error for a file that is not what it should be. It names the part that the file came in, if it has one.
    pub fn damaged_file(&self, id: FileId, error: Damage) -> LoadError {
        match self.find(id).and_then(|file| self.blocks_of(file).next()) {
            Some(block) => self.damaged(block, error),
            None => LoadError::format(&self.name, error),
        }
    }

    fn blocks_of<'a>(&'a self, file: &'a PackedFile) -> impl Iterator<Item = &'a Block> {
        file.spans.iter().filter_map(|span| Some(&self.index.blocks[span.block? as usize]))
    }

    /// Asks for the parts that a file is in.
    pub fn expect(&self, file: &PackedFile) -> Result<(), LoadError> {
        let mut last = None;
        let firsts = self.blocks_of(file).filter(|block| std::mem::replace(&mut last, block.part) != block.part);
        let expect = |block| self.part_of(block)?.map_or(Ok(()), |(source, name)| source.expect(&name));
        LoadError::gather(firsts.map(expect)).map(drop)
    }

    /// The stored bytes of each block of a file.
    fn fetch(&self, file: &PackedFile) -> Result<HashMap<u32, BakedFile>, LoadError> {
        let mut holders = HashMap::from_iter([(None, self.file.clone())]);
        let mut stored = HashMap::default();
        for position in file.spans.iter().filter_map(|span| span.block) {
            let block = &self.index.blocks[position as usize];
            if !holders.contains_key(&block.part)
                && let Some((source, name)) = self.part_of(block)?
            {
                holders.insert(block.part, source.open(&name)?);
            }
            let bytes = holders[&block.part].part(block.start, block.len);
            stored.insert(position, bytes.ok_or_else(|| self.damaged(block, Damage::new("it is truncated")))?);
        }
        Ok(stored)
    }

    /// `earlier` is the file that it names so.
    pub fn read(&self, file: &PackedFile, earlier: &[u8], pace: Pace) -> Result<BakedFile, LoadError> {
        if earlier.len() as u64 > most_earlier_bytes(total_len(&file.spans)) {
            return Err(LoadError::format(&self.name, Damage::new("a file is made from one that is far larger")));
        }
        let stored = self.fetch(file)?;
        if let [Span { block: Some(position), start: 0, len, filter: None, adds: None }] = file.spans[..]
            && !self.is_compressed
            && let block = &self.index.blocks[position as usize]
            && (block.codec, block.len) == (Codec::Stored, len)
        {
            return Ok(stored[&position].clone().aligned());
        }
        self.assemble(&file.spans, 0..0, &stored, earlier, pace)
    }

    /// An image with zeroes for its paths; and where those start, and their bytes, which are unpacked when they are first read.
    /// `None` if this one is not stored so.
    pub fn read_lazily(
        self: &Arc<Self>,
        file: &PackedFile,
        pace: Pace,
    ) -> Result<Option<(BakedFile, LatePaths)>, LoadError> {
        let Some(late) = file.paths.as_ref().filter(|_| file.earlier.is_none()) else { return Ok(None) };
        let late = late.start as usize..late.end as usize;
        let stored = self.fetch(file)?;
        let image = self.assemble(&file.spans, late.clone(), &stored, &[], pace)?;
        let start = total_len(&file.spans[..late.start]) as usize;
        let spans = file.spans[late].to_vec();
        let len = total_len(&spans) as usize;
        let pack = self.clone();
        // Zeroes fail the paths' own checksum, which is how damage to them is reported in a folder too.
        let unpack = move || {
            pack.assemble(&spans, 0..0, &stored, &[], Pace::Background).unwrap_or_else(|_| BakedFile::of(vec![0; len]))
        };
        Ok(Some((image, LatePaths { start, bytes: SharedBytes::lazy(len, Later(LazyLock::new(unpack))) })))
    }

    /// Unpacks the spans, end to end, but for those that are `skipped`.
    fn assemble(
        &self,
        spans: &[Span],
        skipped: Range<usize>,
        stored: &HashMap<u32, BakedFile>,
        earlier: &[u8],
        pace: Pace,
    ) -> Result<BakedFile, LoadError> {
        let fill = |(spans, room): Task<'_>| {
            if let Some(position) = spans[0].block {
                let block = &self.index.blocks[position as usize];
                self.fill(position, stored[&position].bytes(), spans, room)
                    .map_err(|error| self.damaged(block, error))?;
            }
            add_earlier(earlier, spans, room).map_err(|error| LoadError::format(&self.name, error))
        };
        let no_room = |cause: std::io::Error| LoadError::Io { file: self.name.clone(), cause: cause.into() };
        let mut room = BakedFile::room(total_len(spans)).map_err(no_room)?;
        let mut rest = room.bytes_mut();
        let mut tasks = Vec::new();
        for (stretch, is_wanted) in
            [(0..skipped.start, true), (skipped.clone(), false), (skipped.end..spans.len(), true)]
        {
            for spans in spans[stretch].chunk_by(|one, next| one.block == next.block) {
                let own;
                (own, rest) = rest.split_at_mut(total_len(spans) as usize);
                tasks.extend(is_wanted.then_some((spans, own)));
            }
        }
        match pace {
            Pace::Blocking if tasks.len() > 1 => tasks.into_par_iter().try_for_each(fill)?,
            _ => tasks.into_iter().try_for_each(fill)?,
        }
        Ok(room.finish())
    }

    fn fill(&self, position: u32, stored: &[u8], spans: &[Span], mut room: &mut [u8]) -> Result<(), Damage> {
        let block = &self.index.blocks[position as usize];
        let filter_of = |span: &Span| Some(&self.index.filters[span.filter? as usize]);
        let stored_len = |span: &Span| filter_of(span).and_then(Filter::sizes).map_or(span.len, |[_, stored]| stored);
        let is_whole = matches!(spans, [span] if stored_len(span) == block.unpacked_len);
        if is_whole && spans[0].filter.is_none() {
            return unpack(block, stored, room);
        }
        let shared = if is_whole { None } else { Some(self.shared_block(position, stored)?) };
        SCRATCH.with_borrow_mut(|scratch| {
            for span in spans {
                let len = stored_len(span) as usize;
                let own;
                (own, room) = std::mem::take(&mut room).split_at_mut(span.len as usize);
                let bytes = shared.as_ref().map(|shared| &shared[span.start as usize..][..len]);
                let Some(filter) = filter_of(span) else {
                    own.copy_from_slice(bytes.expect("a whole block with no filter has been dealt with"));
                    continue;
                };
                scratch.resize(scratch.len().max(len), 0);
                match bytes {
                    Some(bytes) => scratch[..len].copy_from_slice(bytes),
                    None => unpack(block, stored, &mut scratch[..len])?,
                }
                filter.restore(&mut scratch[..len], own);
            }
            Ok(())
        })
    }

    fn shared_block(&self, position: u32, stored: &[u8]) -> Result<Arc<Vec<u8>>, Damage> {
        let kept = || self.shared_blocks.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, bytes)) = kept().iter().find(|(known, _)| *known == position) {
            return Ok(bytes.clone());
        }
        let block = &self.index.blocks[position as usize];
        let mut bytes = vec![0; block.unpacked_len as usize];
        unpack(block, stored, &mut bytes)?;
        let bytes = Arc::new(bytes);
        let mut kept = kept();
        kept.truncate(SHARED_BLOCKS_KEPT - 1);
        kept.push_front((position, bytes.clone()));
        Ok(bytes)
    }
}

/// A span with no block is still zero, so adding to it copies.
fn add_earlier(earlier: &[u8], spans: &[Span], mut room: &mut [u8]) -> Result<(), Damage> {
    for span in spans {
        let own;
        (own, room) = room.split_at_mut(span.len as usize);
        let Some(start) = span.adds else { continue };
        let bytes = usize::try_from(start).ok().and_then(|start| earlier.get(start..)?.get(..own.len()));
        let bytes = bytes.ok_or_else(|| Damage::new("it takes more from its base than that has"))?;
        for (byte, added) in own.iter_mut().zip(bytes) {
            *byte = byte.wrapping_add(*added);
        }
    }
    Ok(())
}
