//! Gathering slices into blocks, and compressing those on every thread, a batch at a time.

use std::collections::HashMap;
use std::ops::Range;

use rayon::prelude::*;
use subscene_schema::blob::SharedBytes;
use subscene_schema::image::Filter;
use subscene_schema::image::pack::{Block, Codec, FileId, Index, MOST_SPANS_IN_BLOCK, PackedFile, Span};

use super::cut::Slice;
use super::output::Output;
use super::{Compression, filters};
use crate::report::Error;

const BATCH_BLOCKS: usize = 64;

pub enum Piece {
    New(Slice),
    /// With its differences from the bytes that start here in the file that it replaces.
    Altered(Slice, usize, Vec<u8>),
    /// These bytes of the file that it replaces.
    Earlier(Range<usize>),
}

pub struct Blocks {
    index: Index,
    compression: Compression,
    output: Output,
    /// Those that have not been written. They follow the index's.
    drafts: Vec<Draft>,
    /// Whether more may go into the last of them.
    is_open: bool,
    filter_positions: HashMap<Filter, u32>,
}

#[derive(Default)]
struct Draft {
    /// Each with its bytes, the position of its file, and that of its span there.
    slices: Vec<(SharedBytes, Slice, [usize; 2])>,
    bytes: usize,
}

struct Compressed {
    block: Block,
    stored: SharedBytes,
    /// For each slice, where it starts in the block, and its filter.
    filters: Vec<(u64, Option<Filter>)>,
}

impl Draft {
    fn compress(&self, compression: Compression) -> Compressed {
        let mut filters = Vec::new();
        let (codec, stored, unpacked_len) = match &self.slices[..] {
            [(bytes, ..)] if compression == Compression::None => {
                filters.push((0, None));
                (Codec::Stored, bytes.clone(), bytes.len() as u64)
            }
            slices => {
                let mut filtered = Vec::with_capacity(self.bytes);
                for (bytes, slice, _) in slices {
                    filters.push((filtered.len() as u64, filters::apply(bytes, slice, compression, &mut filtered)));
                }
                let len = filtered.len();
                let (codec, bytes) = compression.compress(&filtered);
                let (codec, bytes) = if bytes.len() < len { (codec, bytes) } else { (Codec::Stored, filtered) };
                (codec, SharedBytes::new(bytes), len as u64)
            }
        };
        let len = stored.len() as u64;
        let block = Block { part: None, start: 0, len, codec, unpacked_len, checksum: Block::checksum_of(&stored) };
        Compressed { block, stored, filters }
    }
}

impl Blocks {
    pub fn new(index: Index, compression: Compression, output: Output) -> Self {
        Self { index, compression, output, drafts: Vec::new(), is_open: false, filter_positions: HashMap::new() }
    }

    /// `None` if files are to stay whole, so that they can be mapped.
    pub fn slice_bytes(&self) -> Option<usize> {
        (self.compression != Compression::None).then(|| self.compression.block_bytes())
    }

    /// Small files share blocks, as they have much in common: their types, and their small blobs.
    pub fn add(
        &mut self,
        id: FileId,
        bytes: &SharedBytes,
        pieces: Vec<Piece>,
        earlier: Option<FileId>,
    ) -> Result<(), Error> {
        let room = self.slice_bytes().unwrap_or(0);
        let shares = bytes.len() <= room && !self.output.is_loose();
        let fits = self.drafts.last().is_some_and(|last| last.bytes + bytes.len() <= room);
        self.is_open &= shares && fits;
        let file = self.index.files.len();
        self.index.files.push(PackedFile { id, spans: Vec::new(), earlier, paths: None });
        for piece in pieces {
            match piece {
                Piece::Earlier(range) => self.add_earlier(file, range),
                Piece::New(slice) => {
                    let own = bytes.slice(slice.range.start as u64, slice.range.len() as u64);
                    self.add_slice(file, own.expect("a slice is within its file"), slice, None)?;
                }
                Piece::Altered(slice, start, differences) => {
                    self.add_slice(file, SharedBytes::new(differences), slice, Some(start as u64))?;
                }
            }
        }
        self.is_open &= shares;
        Ok(())
    }

    /// Notes which slices of the last file have its paths.
    pub fn mark_paths(&mut self, spans: Range<u32>) {
        if let Some(file) = self.index.files.last_mut() {
            file.paths = Some(spans);
        }
    }

    /// A change in one scene then seldom moves files from block to block in the next.
    pub fn end_scene(&mut self) {
        let room = self.slice_bytes().unwrap_or(0);
        self.is_open &= self.drafts.last().is_some_and(|last| last.bytes < room / 2);
    }

    fn add_earlier(&mut self, file: usize, range: Range<usize>) {
        let (start, len) = (range.start as u64, range.len() as u64);
        let spans = &mut self.index.files[file].spans;
        match spans.last_mut() {
            Some(last) if last.block.is_none() && last.adds.map(|adds| adds + last.len) == Some(start) => {
                last.len += len
            }
            _ => spans.push(Span { block: None, start: 0, len, filter: None, adds: Some(start) }),
        }
    }

    fn add_slice(&mut self, file: usize, bytes: SharedBytes, slice: Slice, adds: Option<u64>) -> Result<(), Error> {
        let room = self.slice_bytes().unwrap_or(0);
        let len = slice.range.len();
        let has_room = |last: &Draft| last.bytes + len <= room && last.slices.len() < MOST_SPANS_IN_BLOCK;
        if !(self.is_open && self.drafts.last().is_some_and(has_room)) {
            if self.drafts.len() >= BATCH_BLOCKS {
                self.flush()?;
            }
            self.drafts.push(Draft::default());
            self.is_open = true;
        }
        let last = self.drafts.len() - 1;
        let block = Some((self.index.blocks.len() + last) as u32);
        let draft = &mut self.drafts[last];
        let spans = &mut self.index.files[file].spans;
        draft.slices.push((bytes, slice, [file, spans.len()]));
        spans.push(Span { block, start: 0, len: len as u64, filter: None, adds });
        draft.bytes += len;
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        let drafts = std::mem::take(&mut self.drafts);
        let all: Vec<_> = drafts.par_iter().map(|draft| draft.compress(self.compression)).collect();
        for (draft, Compressed { block, stored, filters }) in drafts.iter().zip(all) {
            for (&(_, _, [file, span]), (start, filter)) in draft.slices.iter().zip(filters) {
                self.index.files[file].spans[span].start = start;
                self.index.files[file].spans[span].filter = filter.map(|filter| self.position_of(filter));
            }
            let (.., [file, _]) = draft.slices[0];
            self.index.blocks.push(self.output.put(block, &stored, file)?);
        }
        Ok(())
    }

    fn position_of(&mut self, filter: Filter) -> u32 {
        *self.filter_positions.entry(filter).or_insert_with_key(|filter| {
            self.index.filters.push(filter.clone());
            self.index.filters.len() as u32 - 1
        })
    }

    pub fn finish(mut self) -> Result<(Index, Output), Error> {
        self.flush()?;
        Ok((self.index, self.output))
    }
}
