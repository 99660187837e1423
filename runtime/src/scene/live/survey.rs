//! Finding which of an instance's sections a new bake has changed, and opening those.

use std::sync::Arc;

use subscene_schema::image::SectionEntry;

use super::snapshot::{OldInstance, OldSection};
use super::verify::Unverified;
use crate::image::Contents;
use crate::scene::instance::Indices;
use crate::scene::{Library, LoadError};

/// One section of the new bake, as it relates to one instance.
pub struct NewSection {
    pub entry: SectionEntry,
    /// The position of the instance's section of the same number.
    pub old: Option<usize>,
    /// Whether that has the same image, so that each entity is the one that was in its row.
    pub keeps_rows: bool,
    pub will_be_loaded: bool,
    /// `None` if it keeps its rows, and either stays unloaded or has the same links too.
    pub contents: Option<Arc<Contents>>,
    /// The ids of the blobs that it pins, if planning has found them to be others.
    pub blobs: Option<Vec<u64>>,
    /// The inverse of its handles, if planning has given it others.
    pub indices: Option<Indices>,
}

impl NewSection {
    /// The position of the old section, if that has the same image.
    pub fn same_rows_as(&self) -> Option<usize> {
        self.old.filter(|_| self.keeps_rows)
    }
}

/// All of a scene's links are in one file, so an edit anywhere gives every section's another place.
fn has_same_links(a: &SectionEntry, b: &SectionEntry) -> bool {
    let [a, b] = [a, b].map(|entry| entry.links.as_ref().map(|links| (links.hash, links.imports)));
    a == b
}

pub fn survey(
    instance: &OldInstance,
    entries: &[SectionEntry],
    library: &Library,
    unverified: &mut Unverified,
) -> Result<Vec<NewSection>, LoadError> {
    // Links are small, so they are checked at once.
    let checking = library.clone().verified();
    let mut sections = Vec::new();
    for entry in entries {
        let old = instance.position(entry.number);
        let section = old.map(|old| &instance.sections[old]);
        let will_be_loaded = match section {
            // The game wanted a section that failed, and this is another chance.
            Some(old) => old.contents.is_some() || (old.has_failed && old.entry != *entry),
            None => instance.wants_all,
        };
        let with_same_image = section.filter(|old| old.entry.has_same_image(entry));
        let contents = match with_same_image {
            Some(_) if !will_be_loaded => None,
            Some(OldSection { entry: old, contents: Some(_), .. }) if has_same_links(old, entry) => None,
            Some(OldSection { contents: Some(old), .. }) => Some(checking.open_links(entry, old.image.clone())?),
            _ => Some(checking.open_links(entry, unverified.open(library, entry)?)?),
        };
        let keeps_rows = with_same_image.is_some();
        let entry = entry.clone();
        sections.push(NewSection { entry, old, keeps_rows, will_be_loaded, contents, blobs: None, indices: None });
    }
    Ok(sections)
}
