//! Checking a whole library.

use foldhash::HashSet;
use subscene_schema::image::{Hash, SceneEntry};

use super::{Layer, Library, LoadError, SceneInstance};
use crate::world::World;

impl Library {
    /// Loads every section into a world of its own, with every hash checked. Returns what is wrong.
    pub fn verify(&self) -> Vec<LoadError> {
        self.verify_scenes(|_| true)
    }

    /// [`with`](Self::with), for other people's work. It reads all of the layer now, and refuses it if it is damaged, or replaces an asset
    /// with one of another type. So a bad mod can be left out, and cannot keep the game's own scenes from loading.
    pub fn with_mod(&self, layer: impl Into<Layer>) -> Result<Self, LoadError> {
        let modded = self.with(layer)?;
        let is_new = |scene: &SceneEntry| self.manifest().scene(&scene.name) != Some(scene);
        if let Some(fault) = modded.verify_scenes(is_new).into_iter().next() {
            return Err(fault);
        }
        modded.check_assets_against(self)?;
        Ok(modded)
    }

    fn verify_scenes(&self, is_wanted: impl Fn(&SceneEntry) -> bool) -> Vec<LoadError> {
        let library = self.clone().verified();
        let mut faults = Vec::new();
        let mut checked_blobs = HashSet::default();
        for entry in self.manifest().scenes.iter().filter(|scene| is_wanted(scene)) {
            let mut world = World::new();
            let scene = match world.open_scene(&library, &entry.name, None) {
                Ok(scene) => scene,
                Err(error) => {
                    faults.push(error);
                    continue;
                }
            };
            for position in 0..entry.sections.len() {
                faults.extend(verify_section(&mut world, scene, position, &mut checked_blobs).err());
            }
        }
        faults
    }
}

/// `checked` has the hash, the type's hash and the size of each large blob that another section has brought.
fn verify_section(
    world: &mut World,
    scene: SceneInstance,
    position: usize,
    checked: &mut HashSet<(Hash, Hash, u64)>,
) -> Result<(), LoadError> {
    let job = world.job(scene, position)?;
    let prepared = job.run_without_blobs()?;
    let image = prepared.chunks.image().clone();
    world.adopt(scene, position, prepared)?;
    world.evict((scene, job.entry.number));
    for (record, ty) in &image.blobs {
        if record.start.is_some() || checked.insert((record.hash, *ty.hash(), record.len)) {
            job.setting.library.open_blob(&job.entry, &image, record, ty)?;
        }
    }
    Ok(())
}
