//! A check of the storage's invariants, for tests and debugging.
#![forbid(unsafe_code)]

use super::archetype::NONE;
use super::{Location, Storage};

impl Storage {
    /// Describes the first inconsistency, if there is one.
    pub fn check(&self) -> Result<(), String> {
        let rows = &self.rows;
        let mut total = 0;
        let mut mapped = 0;
        for (index, archetype) in rows.archetypes.iter().enumerate() {
            let require =
                |holds: bool, what: &str| if holds { Ok(()) } else { Err(format!("archetype {index}: {what}")) };
            let mut group_chunks = vec![0; archetype.groups.len()];
            for (at, chunk) in archetype.chunks.iter().enumerate() {
                require(chunk.len() <= archetype.capacity, "a chunk is over capacity")?;
                require(chunk.ids.len() == if chunk.first.is_null() { chunk.len() } else { 0 }, "ids and rows differ")?;
                for row in 0..chunk.len() {
                    let found = rows.entities.locate(chunk.entity(row));
                    require(found == Some(Location::new(index, at, row)), "an entity is not where its row is")?;
                }
                let mut unused =
                    (0..archetype.switches).flat_map(|s| (chunk.len()..archetype.capacity).map(move |r| (s, r)));
                require(unused.all(|(switch, row)| archetype.is_enabled(at, row, switch)), "an unused row is off")?;
                if chunk.open_at != NONE {
                    let listed = archetype.open_list(at).get(chunk.open_at as usize);
                    require(listed == Some(&(at as u32)), "an open chunk is not listed")?;
                    require(
                        chunk.len() < archetype.capacity && !chunk.is_mapped(),
                        "a closed chunk is listed as open",
                    )?;
                }
                if chunk.len > 0 {
                    group_chunks[chunk.group as usize] += 1;
                    mapped += usize::from(chunk.is_mapped());
                }
            }
            require(
                archetype.groups.iter().map(|group| group.chunks).eq(group_chunks),
                "a group miscounts its chunks",
            )?;
            require(archetype.chunks.iter().map(|chunk| chunk.len()).sum::<usize>() == archetype.len, "it miscounts")?;
            total += archetype.len;
        }
        if total != rows.entities.count() {
            return Err(format!("{} handles are alive, but there are {total} rows", rows.entities.count()));
        }
        if mapped != rows.mappings.chunks() {
            return Err(format!("{mapped} chunks are mapped, but the mappings count {}", rows.mappings.chunks()));
        }
        let orphaned = |set: &&super::SparseSet| set.entities().any(|entity| rows.entities.locate(entity).is_none());
        rows.sparse
            .iter()
            .find(orphaned)
            .map_or(Ok(()), |set| Err(format!("a `{}` outlived its entity", set.info.name)))
    }
}
