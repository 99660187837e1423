//! From pieces of fragments to a scene's files: an image per section, its links, and its large blobs.
//!
//! The order of everything follows the order of the scene's objects. So the bytes depend on nothing but the sources, and not on
//! which objects were baked together, or when.

mod arrange;
mod chunks;
mod image;
mod nodes;
mod partition;
mod paths;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use subscene_schema::blob::BlobData;
use subscene_schema::image::{Hash, LinksEntry, SceneEntry, blob_file, image_file};

pub use nodes::{Piece, Pieces};

use crate::assets::AssetCache;
use crate::fragment::{RowType, RowTypes};
use crate::publish::Destination;
use crate::read::hash;
use crate::report::Error;
use arrange::Arrangement;
use image::Summary;
use nodes::{NONE, Nodes, SectionNodes};

/// A scene's chunks are remarked on if they take this much, and nine tenths of that is padding.
const NOTABLE_BYTES: u64 = 8 << 20;

/// Where a scene is written to.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    pub name: &'a str,
    pub destination: &'a Destination<'a>,
    /// It has the bytes of large assets.
    pub assets: &'a AssetCache,
    /// An earlier bake of the scene whose files are known to be there, and whole.
    pub intact: Option<&'a SceneEntry>,
}

/// The sections that were last written, by number, so that one whose items are the same need not be encoded again.
#[derive(Default)]
pub struct WrittenSections(HashMap<u32, WrittenSection>);

struct WrittenSection {
    /// These two are by position in its nodes.
    identities: Vec<u64>,
    indices: Vec<u32>,
    summary: Summary,
}

/// What encoding one section needs to know of them all.
struct Scene<'f> {
    nodes: Nodes<'f>,
    /// By node, its entity's index in its section.
    indices: Vec<u32>,
    blobs: HashMap<u64, &'f Arc<BlobData>>,
}

enum Plan<'f> {
    Keep(Box<WrittenSection>),
    Encode(Arrangement<'f>),
}

pub struct Written {
    pub entry: SceneEntry,
    /// The message of a warning, if the scene's chunks are mostly padding.
    pub padding: Option<String>,
}

impl Scene<'_> {
    /// Each template's path, and the index of its root.
    fn template_roots(&self) -> Vec<(String, u32)> {
        let roots = self.nodes.templates.iter().map(|(path, node)| (path.to_string(), self.indices[*node as usize]));
        roots.filter(|(_, index)| *index != NONE).collect()
    }
}

fn identities<'a>(nodes: &'a Nodes<'_>, section: &'a SectionNodes) -> impl Iterator<Item = u64> + 'a {
    section.nodes.iter().map(|node| nodes.identity(*node))
}

/// Arranges each section that is not as it was.
fn plan<'f>(
    nodes: &Nodes<'f>,
    row_types: &'f [Arc<RowType>],
    WrittenSections(mut earlier): WrittenSections,
    intact: Option<&SceneEntry>,
) -> Vec<Plan<'f>> {
    let present: HashSet<&Hash> = intact.iter().flat_map(|scene| &scene.sections).map(|entry| &entry.image).collect();
    let candidates: Vec<_> = nodes.sections.iter().map(|section| earlier.remove(&section.number)).collect();
    let plans = nodes.sections.par_iter().zip(candidates).map(|(section, candidate)| match candidate {
        Some(kept)
            if present.contains(&kept.summary.entry.image)
                && identities(nodes, section).eq(kept.identities.iter().copied()) =>
        {
            Plan::Keep(Box::new(kept))
        }
        _ => Plan::Encode(arrange::arrange(section, nodes, row_types)),
    });
    plans.collect()
}

fn indices_by_node(nodes: &Nodes<'_>, plans: &[Plan<'_>]) -> Vec<u32> {
    let mut by_node = vec![NONE; nodes.all.len()];
    for (section, plan) in nodes.sections.iter().zip(plans) {
        let indices = match plan {
            Plan::Keep(kept) => &kept.indices,
            Plan::Encode(arrangement) => &arrangement.indices,
        };
        for (node, index) in section.nodes.iter().zip(indices).filter(|(_, index)| **index != NONE) {
            by_node[*node as usize] = *index;
        }
    }
    by_node
}

/// Writes a section's image unless it is there. Returns its links too.
fn write_section<'f>(
    scene: &Scene<'f>,
    section: &SectionNodes,
    plan: Plan<'f>,
    destination: &Destination<'_>,
) -> Result<Option<(WrittenSection, Vec<u8>)>, Error> {
    let written = match plan {
        Plan::Keep(kept) => *kept,
        Plan::Encode(arrangement) => {
            let Some(image) = image::encode(scene, section, &arrangement) else { return Ok(None) };
            destination.put(&image_file(&image.summary.entry.image), &image.parts.each_ref().map(Vec::as_slice))?;
            let identities = identities(&scene.nodes, section).collect();
            WrittenSection { identities, indices: arrangement.indices, summary: image.summary }
        }
    };
    Ok(paths::links(scene, section, &written.summary.imports).map(|links| (written, links)))
}

/// Writes a scene's files. `None` if pieces that were baked apart do not fit together.
pub fn write(
    pieces: &Pieces<'_>,
    row_types: &RowTypes,
    sections: &mut WrittenSections,
    output: Output<'_>,
) -> Result<Option<Written>, Error> {
    let row_types = row_types.all();
    let nodes = Nodes::of(pieces);
    let Some(blobs) = nodes.blobs() else { return Ok(None) };
    let plans = plan(&nodes, &row_types, std::mem::take(sections), output.intact);
    let scene = Scene { indices: indices_by_node(&nodes, &plans), nodes, blobs };
    let work = scene.nodes.sections.par_iter().zip(plans);
    let written: Vec<_> =
        work.map(|(section, plan)| write_section(&scene, section, plan, output.destination)).collect();
    let Some(written) = written.into_iter().collect::<Result<Option<Vec<_>>, _>>()? else { return Ok(None) };

    let (written, links): (Vec<_>, Vec<_>) = written.into_iter().unzip();
    let summaries: Vec<_> = written.iter().map(|section| &section.summary).collect();
    let mut entry = SceneEntry {
        name: output.name.into(),
        sections: summaries.iter().map(|summary| summary.entry.clone()).collect(),
        large_blobs: write_large_blobs(&summaries, output)?,
        small_blob_bytes: summaries.iter().map(|summary| summary.small_blob_bytes).sum(),
        referenced_blob_bytes: summaries.iter().map(|summary| summary.referenced_blob_bytes).sum(),
        grid: pieces.grid(),
    };
    write_links(&links, &summaries, &mut entry, output.destination)?;
    let padding = remark_on_padding(&summaries);
    sections.0 = written.into_iter().map(|section| (section.summary.entry.number, section)).collect();
    Ok(Some(Written { entry, padding }))
}

fn write_large_blobs(summaries: &[&Summary], output: Output<'_>) -> Result<Vec<(Hash, u64)>, Error> {
    let all = summaries.iter().flat_map(|summary| &summary.large_blobs);
    let by_hash: BTreeMap<_, _> = all.map(|blob| (*blob.hash(), blob)).collect();
    let listed: Vec<_> = by_hash.iter().map(|(hash, blob)| (*hash, blob.bytes().len() as u64)).collect();
    let mut outcome = output.assets.check();
    for (listing, blob) in listed.iter().zip(by_hash.values()) {
        let is_there = output.intact.is_some_and(|scene| scene.large_blobs.binary_search(listing).is_ok());
        if is_there || matches!(output.destination, Destination::Nowhere) {
            continue;
        }
        match output.assets.bytes_on_disk(blob) {
            Ok(Some(bytes)) => output.destination.put(&blob_file(blob.hash()), &[&bytes])?,
            Ok(None) => output.destination.put(&blob_file(blob.hash()), &[blob.bytes()])?,
            // It goes on, so that one more try makes all that have been lost.
            Err(loss) => outcome = Err(loss),
        }
    }
    outcome.map(|()| listed)
}

fn write_links(
    links: &[Vec<u8>],
    summaries: &[&Summary],
    entry: &mut SceneEntry,
    destination: &Destination<'_>,
) -> Result<(), Error> {
    let whole = links.concat();
    if whole.is_empty() {
        return Ok(());
    }
    let file = hash(&whole);
    let mut start = 0;
    for ((section, summary), part) in entry.sections.iter_mut().zip(summaries).zip(links) {
        let len = part.len() as u64;
        let imports = summary.imports.len() as u32;
        section.links = (len > 0).then(|| LinksEntry { file, start, len, hash: hash(part), imports });
        start += len;
    }
    destination.put(&blob_file(&file), &[&whole])
}

fn remark_on_padding(summaries: &[&Summary]) -> Option<String> {
    let bytes: u64 = summaries.iter().map(|summary| summary.loaded_bytes).sum();
    let padding = bytes - summaries.iter().map(|summary| summary.used_bytes).sum::<u64>();
    if bytes < NOTABLE_BYTES || padding < bytes / 10 * 9 {
        return None;
    }
    let entities: u64 = summaries.iter().map(|summary| u64::from(summary.entry.entities)).sum();
    Some(format!(
        "this scene takes {} MiB once it is loaded, for {entities} entities in {} sections, and {}% of that is padding",
        bytes >> 20,
        summaries.len(),
        100 * padding / bytes,
    ))
}

/// What to do about [`Written::padding`].
pub fn help_with_padding(has_grid: bool) -> &'static str {
    if has_grid {
        "make the grid's cells wider, so that each has hundreds of objects"
    } else {
        "use fewer sections, or fewer different values of shared and chunk components"
    }
}
