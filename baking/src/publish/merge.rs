//! Joining output folders that were baked apart.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use subscene_runtime::scene::Library;
use subscene_schema::image::Manifest;

use super::OutputFolder;
use crate::report::Error;

/// Makes `out` hold the scenes of all these output folders, and no other: the very bytes that one bake of them all gives.
/// Every hash is checked first. Returns how many scenes there are.
pub fn merge(folders: &[impl AsRef<Path>], out: impl AsRef<Path>) -> Result<usize, Error> {
    let mut scenes = BTreeMap::new();
    for folder in folders.iter().map(AsRef::as_ref) {
        let library = Library::open(folder)?;
        if let Some(fault) = library.verify().into_iter().next() {
            return Err(fault.into());
        }
        for scene in &library.manifest().scenes {
            let (first, kept) = scenes.entry(scene.name.clone()).or_insert((folder, scene.clone()));
            if kept != scene {
                return Err(Error::Conflict {
                    scene: scene.name.clone(),
                    folders: [first.to_path_buf(), folder.into()],
                });
            }
        }
    }
    let out = OutputFolder::lock(out.as_ref(), || ())?;
    let mut copied = HashSet::new();
    for (folder, scene) in scenes.values() {
        for (name, _) in scene.files().filter(|(name, _)| copied.insert(name.clone())) {
            let bytes =
                std::fs::read(folder.join(&name)).map_err(|cause| Error::Read { path: folder.join(&name), cause })?;
            out.put(&name, &[&bytes])?;
        }
    }
    let manifest = Manifest { scenes: scenes.into_values().map(|(_, scene)| scene).collect() };
    out.publish(&manifest).map(|()| manifest.scenes.len())
}
