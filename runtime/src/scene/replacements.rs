//! Named assets that a higher layer replaces.
//!
//! A section has its own copy of each asset that it uses. So as it loads, any that a higher edition also has is swapped for that one.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use subscene_schema::AssetEntry;
use subscene_schema::blob::BlobData;
use subscene_schema::image::pack::{AssetPlace, ShortHash, short_hash};
use subscene_schema::image::{Hash, SceneEntry, SectionEntry};

use super::{Layer, Library, LoadError};
use crate::image::{Damage, Image};

/// By an asset's id: the hash of its entry in the highest edition that has it, and a section with that. It is empty unless there
/// are several editions.
pub type Replacements = HashMap<u64, (ShortHash, Arc<SectionEntry>)>;

/// An image that replaces assets, and the position of each of its blobs, by id.
type Donor = (Arc<Image>, HashMap<u64, usize>);

fn id_of(entry: &ShortHash) -> u64 {
    let mut hash = Hash::default();
    hash[..entry.len()].copy_from_slice(entry);
    BlobData::id_of(&hash)
}

impl Library {
    /// Where each of a scene's named assets is. It opens every image.
    #[doc(hidden)]
    pub fn list_assets(&self, scene: &SceneEntry) -> Result<Vec<AssetPlace>, LoadError> {
        let mut seen = HashSet::default();
        let mut places = Vec::new();
        let list_section = |section: &SectionEntry| {
            for (record, ty) in &self.open_image(section)?.image().blobs {
                if ty.is_asset_entry() && seen.insert(record.hash) {
                    places.push(AssetPlace { entry: short_hash(&record.hash), section: section.number });
                }
            }
            Ok(())
        };
        LoadError::gather(scene.sections.iter().map(list_section))?;
        Ok(places)
    }

    /// Where the highest version of each asset is. A scene that is replaced still counts, as two mods may name their collections alike.
    pub(super) fn find_assets(&self) -> Result<Replacements, LoadError> {
        let mut found = Replacements::default();
        for (position, edition) in self.stack().editions.iter().enumerate() {
            for scene in &edition.manifest.scenes {
                let places = match edition.assets.get(&scene.name) {
                    Some(listed) => listed.clone(),
                    // It would mean fetching all of the game.
                    None if position == 0 && self.stack().layers().any(|layer| layer.downloads().is_some()) => continue,
                    None => self.list_assets(scene)?.into(),
                };
                for together in places.chunk_by(|one, next| one.section == next.section) {
                    let Ok(at) = scene.sections.binary_search_by_key(&together[0].section, |entry| entry.number) else {
                        continue;
                    };
                    let section = Arc::new(scene.sections[at].clone());
                    found.extend(together.iter().map(|place| (id_of(&place.entry), (place.entry, section.clone()))));
                }
            }
        }
        Ok(found)
    }

    /// Checks that each asset which differs from `lower`'s can be read as the type that it has there.
    pub(super) fn check_assets_against(&self, lower: &Self) -> Result<(), LoadError> {
        let [mut old_donors, mut new_donors] = [HashMap::default(), HashMap::default()];
        let has_found_them = lower.stack().editions.len() > 1;
        let assets = if has_found_them { lower.replacements().clone() } else { lower.find_assets()? };
        let mut assets: Vec<_> = assets.into_iter().collect();
        assets.sort_unstable_by_key(|(id, _)| *id);
        for (id, (old_entry, old_section)) in assets {
            let Some((_, section)) = self.replacements().get(&id).filter(|(entry, _)| *entry != old_entry) else {
                continue;
            };
            let [old_entry, old] = lower.open_asset(id, &old_section, &mut old_donors)?;
            let [new_entry, new] = self.open_asset(id, section, &mut new_donors)?;
            let Some((old_entry, new_entry)) = AssetEntry::of(&old_entry).zip(AssetEntry::of(&new_entry)) else {
                continue;
            };
            let difference = if old_entry.kind != new_entry.kind {
                format!("it is a `{}`, and not a `{}`", new_entry.kind.escape_debug(), old_entry.kind)
            } else if let Err(error) = new.convert(old.ty()) {
                error.to_string()
            } else {
                continue;
            };
            let file = self.stack().layers().next_back().map(Layer::name).unwrap_or_default();
            return Err(LoadError::UnfitAsset { file, path: old_entry.path.into(), difference });
        }
        Ok(())
    }

    /// Its entry and its value.
    fn open_asset(
        &self,
        id: u64,
        section: &SectionEntry,
        donors: &mut HashMap<Hash, Donor>,
    ) -> Result<[Arc<BlobData>; 2], LoadError> {
        let donor = self.donor(section, donors)?;
        let entry = self.take_from(section, donor, id)?;
        let value = self.take_from(section, donor, AssetEntry::value_of(&entry).unwrap_or_default())?;
        Ok([entry, value])
    }

    /// Swaps each asset's entry that is replaced, and adds at the end all that the new ones refer to.
    pub(super) fn replace_assets(&self, blobs: &mut Vec<Arc<BlobData>>) -> Result<(), LoadError> {
        if self.replacements().is_empty() {
            return Ok(());
        }
        let mut present: HashSet<u64> = blobs.iter().map(|blob| blob.id()).collect();
        let mut donors = HashMap::<Hash, Donor>::default();
        let mut failures = Vec::new();
        let mut next = 0;
        while let Some(blob) = blobs.get(next) {
            let position = next;
            next += 1;
            let id = blob.id();
            let Some((entry, section)) = self.replacements().get(&id) else { continue };
            if !blob.ty().is_asset_entry() || *entry == short_hash(blob.hash()) {
                continue;
            }
            let donor = self.donor(section, &mut donors)?;
            blobs[position] = self.take_from(section, donor, id)?;
            let mut referred_to = blobs[position].blobs().to_vec();
            while let Some(id) = referred_to.pop() {
                if !present.insert(id) {
                    continue;
                }
                match self.take_from(section, donor, id) {
                    Ok(blob) => referred_to.extend(blobs.push_mut(blob).blobs()),
                    Err(error) => failures.push(Err::<(), _>(error)),
                }
            }
        }
        // So that all that must be downloaded is asked for at once.
        LoadError::gather(failures).map(drop)
    }

    /// Whether any of an image's assets is replaced otherwise than in `earlier`.
    pub(super) fn replaces_differently(&self, earlier: &Self, image: &Image) -> bool {
        let entry_in = |library: &Self, id: u64| library.replacements().get(&id).map(|(entry, _)| *entry);
        let assets = image.blobs.iter().filter(|(_, ty)| ty.is_asset_entry());
        assets.map(|(record, _)| BlobData::id_of(&record.hash)).any(|id| entry_in(self, id) != entry_in(earlier, id))
    }

    fn donor<'d>(&self, section: &SectionEntry, donors: &'d mut HashMap<Hash, Donor>) -> Result<&'d Donor, LoadError> {
        Ok(match donors.entry(section.image) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let image = self.open_image(section)?.image().clone();
                let positions = image.blobs.iter().map(|(record, _)| BlobData::id_of(&record.hash)).zip(0..).collect();
                new.insert((image, positions))
            }
        })
    }

    fn take_from(
        &self,
        section: &SectionEntry,
        (image, positions): &Donor,
        id: u64,
    ) -> Result<Arc<BlobData>, LoadError> {
        let position =
            positions.get(&id).ok_or_else(|| self.damaged(section, Damage::new("it lacks a part of an asset")))?;
        let (record, ty) = &image.blobs[*position];
        let blob = self.open_blob(section, image, record, ty)?;
        // A small blob must not keep the whole image alive.
        Ok(Arc::new(if blob.bytes().is_part() { blob.detached() } else { blob }))
    }
}
