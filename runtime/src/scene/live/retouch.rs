//! The usual edit changes a few values, and leaves every object where it was in the image. Then nothing needs matching.

use subscene_schema::names::{SEPARATOR, ordinal};

use crate::image::{Image, ImageRow};

/// Checking each one's path costs more than matching does, beyond about this many.
const MOST_ROWS: usize = 4096;

/// The rows that may differ, if both images have the same objects in the same rows, and those that differ have names.
pub fn retouched_rows(old: &Image, new: &Image) -> Option<Vec<ImageRow>> {
    if !old.has_same_shape(new) {
        return None;
    }
    let paths = new.paths().ok()?;
    let mut rows = Vec::new();
    for (archetype, columns) in new.archetypes().iter().map(|archetype| archetype.layouts.len()).enumerate() {
        for chunk in
            new.archetypes()[archetype].chunks().filter(|chunk| new.chunk_bytes(chunk) != old.chunk_bytes(chunk))
        {
            let differs =
                |row: &ImageRow| (0..columns).any(|column| new.stored(row, column) != old.stored(row, column));
            rows.extend((0..chunk.rows).map(|row| ImageRow { archetype, chunk, row }).filter(differs));
        }
    }
    let is_named = |row: &ImageRow| {
        paths
            .path_of(row.index())
            .is_some_and(|path| path.split(SEPARATOR).all(|name| ordinal(name.as_bytes()).is_none()))
    };
    (rows.len() <= MOST_ROWS && rows.iter().all(is_named)).then_some(rows)
}
