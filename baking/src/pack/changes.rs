//! What a file in a patch has in common with the one that it replaces.

use std::collections::HashMap;

use subscene_schema::image::pack::most_earlier_bytes;

use super::Compression;
use super::blocks::Piece;
use super::cut::{Dissected, Slice};
use crate::read::hash;

const SLICE_BYTES: usize = 64 << 10;

fn compressed_size(bytes: &[u8]) -> usize {
    Compression::Lz4.compress(bytes).1.len()
}

/// The differences from an old slice, if they compress far better than the bytes do: as when a few values change, or all by one.
fn differences(bytes: &[u8], old: &Dissected, candidate: &Slice) -> Option<Vec<u8>> {
    let old = old.bytes[candidate.range.start..].get(..bytes.len())?;
    let differences: Vec<u8> = bytes.iter().zip(old).map(|(new, old)| new.wrapping_sub(*old)).collect();
    (compressed_size(&differences) < compressed_size(bytes) / 4).then_some(differences)
}

/// `None` if they have too little in common for it to be worth the game's unpacking both.
pub fn between(old: &Dissected, new: &Dissected, is_compressed: bool) -> Option<Vec<Piece>> {
    if old.bytes.len() as u64 > most_earlier_bytes(new.bytes.len() as u64) {
        return None;
    }
    let old_slices = old.slices(SLICE_BYTES);
    let mut starts = HashMap::new();
    for slice in &old_slices {
        starts.entry(hash(&old.bytes[slice.range.clone()])).or_insert(slice.range.start);
    }
    let slices = new.slices(SLICE_BYTES);
    let count = slices.len();
    let mut pieces = Vec::new();
    let mut unlike = 0;
    for (position, slice) in slices.into_iter().enumerate() {
        let bytes = &new.bytes[slice.range.clone()];
        if let Some(&start) = starts.get(&hash(bytes)) {
            pieces.push(Piece::Earlier(start..start + bytes.len()));
            continue;
        }
        // The slice that is as far from the start, or from the end.
        let candidates = [Some(position), (position + old_slices.len()).checked_sub(count)];
        let mut candidates =
            candidates.into_iter().filter_map(|position| old_slices.get(position?)).filter(|_| is_compressed);
        match candidates.find_map(|candidate| Some((candidate.range.start, differences(bytes, old, candidate)?))) {
            Some((start, differences)) => pieces.push(Piece::Altered(slice, start, differences)),
            None => {
                unlike += bytes.len();
                pieces.push(Piece::New(slice));
            }
        }
    }
    (unlike < new.bytes.len() / 4 * 3).then_some(pieces)
}
