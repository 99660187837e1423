//! Going through a scene's files, each with the one that it replaces.

use std::collections::{HashMap, HashSet};

use subscene_runtime::scene::Library;
use subscene_schema::blob::BlobData;
use subscene_schema::image::pack::FileId;
use subscene_schema::image::{SceneEntry, SectionEntry, Table};

use super::blocks::{Blocks, Piece};
use super::changes;
use super::cut::Dissected;
use crate::report::Error;

type Scene<'a> = (&'a Library, &'a SceneEntry);

fn image(library: &Library, section: &SectionEntry) -> Result<(Dissected, Vec<BlobData>), Error> {
    let anatomy = library.dissect(section)?;
    let seams = anatomy.seams.into();
    let paths_start = (section.format > 1).then_some(anatomy.seams[1]);
    let image = Dissected {
        bytes: anatomy.bytes,
        seams,
        paths_start,
        tables: anatomy.tables,
        whole_chunks: anatomy.whole_chunks,
    };
    Ok((image, anatomy.large_blobs))
}

fn links((library, scene): Scene<'_>) -> Result<Option<(FileId, Dissected)>, Error> {
    let Some((id, _)) = scene.links_file() else { return Ok(None) };
    let bytes = library.read_file(id)?;
    let width = 2 * size_of::<u32>();
    let pairs = Table { start: 0, width, count: bytes.len() / width };
    let seams = scene.sections.iter().filter_map(|section| Some(section.links.as_ref()?.start as usize)).collect();
    Ok(Some((id, Dissected { seams, ..Dissected::of(bytes, vec![pairs]) })))
}

/// Adds those of a scene's files that are not `present`. `earlier` is the scene as the base of a patch has it.
pub fn add_scene(
    (library, scene): Scene<'_>,
    earlier: Option<Scene<'_>>,
    present: &mut HashSet<FileId>,
    blocks: &mut Blocks,
) -> Result<(), Error> {
    let old_sections: HashMap<_, _> =
        earlier.iter().flat_map(|(_, old)| &old.sections).map(|section| (section.number, section)).collect();
    for section in &scene.sections {
        let id = FileId::image(&section.image);
        if !present.insert(id) {
            continue;
        }
        let (file, large_blobs) = image(library, section)?;
        let old = match earlier.zip(old_sections.get(&section.number)) {
            Some(((below, _), old)) => Some((FileId::image(&old.image), image(below, old)?.0)),
            None => None,
        };
        add_file(id, &file, old, blocks)?;
        for blob in large_blobs {
            let id = FileId::blob(blob.hash());
            if present.insert(id) {
                add_file(id, &Dissected::of(blob.bytes().clone(), blob.lists()), None, blocks)?;
            }
        }
    }
    if let Some((id, file)) = links((library, scene))?
        && present.insert(id)
    {
        add_file(id, &file, earlier.map(links).transpose()?.flatten(), blocks)?;
    }
    blocks.end_scene();
    Ok(())
}

fn add_file(id: FileId, file: &Dissected, old: Option<(FileId, Dissected)>, blocks: &mut Blocks) -> Result<(), Error> {
    if let Some((old_id, old)) = old
        && let Some(pieces) = changes::between(&old, file, blocks.slice_bytes().is_some())
    {
        return blocks.add(id, &file.bytes, pieces, Some(old_id));
    }
    let slices = blocks.slice_bytes().map_or_else(|| vec![file.whole()], |bytes| file.slices(bytes));
    let paths = file.slices_of_paths(&slices);
    blocks.add(id, &file.bytes, slices.into_iter().map(Piece::New).collect(), None)?;
    paths.into_iter().for_each(|spans| blocks.mark_paths(spans));
    Ok(())
}
