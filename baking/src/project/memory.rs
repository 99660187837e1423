//! What a session keeps from one build for the next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use subscene_schema::image::Hash;

use super::outcome::{Outcomes, Work};
use super::survey::Survey;
use crate::assets::AssetCache;
use crate::incremental::Kept;
use crate::path::SourcePath;
use crate::read::{Inputs, Store};
use crate::reader::Memos;

/// Scenes are kept until their text comes to this much. One that a game has open is kept regardless, as is the latest.
const KEPT_TEXT_BYTES: usize = 128 << 20;

#[derive(Default)]
pub struct Memory {
    pub store: Store,
    pub memos: Memos,
    pub threads: Option<Arc<rayon::ThreadPool>>,
    /// Those of the last survey.
    pub essential_files: Vec<SourcePath>,
    pub declarations: Vec<SourcePath>,
    /// All that reading those has read.
    declared_from: Mutex<Inputs>,
    settings_digest: Hash,
    /// It is opened at the first build.
    pub assets: Option<Arc<AssetCache>>,
    /// By name, as running games last listed them.
    pub open_scenes: Vec<String>,
    /// `None` keeps nothing.
    scenes: Option<Mutex<Scenes>>,
}

#[derive(Default)]
struct Scenes {
    /// By name, the most recently baked last.
    kept: Vec<(String, Kept)>,
    /// The scenes that were open when all that there is room for had been baked; `None` until then.
    prepared_for: Option<Vec<String>>,
    /// What interrupted builds did, for the report of the one that finishes.
    unreported: BTreeMap<String, Work>,
}

impl Scenes {
    fn text_bytes(&self) -> usize {
        self.kept.iter().map(|(_, kept)| kept.text_bytes()).sum()
    }
}

impl Memory {
    pub fn for_session() -> Self {
        Self { scenes: Some(Mutex::default()), ..Self::default() }
    }

    pub fn is_session(&self) -> bool {
        self.scenes.is_some()
    }

    fn scenes(&self) -> Option<MutexGuard<'_, Scenes>> {
        Some(self.scenes.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Forgets what was read from the `changed` files, or made from them. A kept scene checks its own when it is next baked.
    pub fn forget_outdated(&mut self, changed: &BTreeSet<SourcePath>, survey: &Survey) {
        let declared_from = self.declared_from.get_mut().unwrap_or_else(PoisonError::into_inner);
        let has_lost_an_asset = self.assets.as_ref().is_some_and(|assets| assets.check().is_err());
        let has_other_declarations = self.declarations != survey.declarations || declared_from.has_any_of(changed);
        if has_lost_an_asset || has_other_declarations || self.settings_digest != survey.settings_digest {
            // Even an importer's result depends on these.
            self.settings_digest = survey.settings_digest;
            self.forget_all_work();
            self.declarations.clone_from(&survey.declarations);
        } else if !changed.is_empty() {
            self.store.forget(changed);
            self.memos.forget(changed);
        }
        if let Some(mut scenes) = self.scenes() {
            scenes.kept.retain(|(name, _)| survey.scenes.contains_key(name));
        }
    }

    fn forget_all_work(&mut self) {
        self.store = Store::default();
        self.memos = Memos::default();
        if let Some(assets) = &self.assets {
            assets.forget_loss();
        }
        if let Some(mut scenes) = self.scenes() {
            *scenes = Scenes::default();
        }
    }

    pub fn set_declared_from(&self, inputs: &Inputs) {
        self.declared_from.lock().unwrap_or_else(PoisonError::into_inner).clone_from(inputs);
    }

    /// Lends what is kept of a scene.
    pub fn with_scene<T>(&self, name: &str, bake: impl FnOnce(Option<&mut Kept>) -> T) -> T {
        let Some(mut scenes) = self.scenes() else { return bake(None) };
        let earlier = scenes.kept.extract_if(.., |(known, _)| known == name).next();
        drop(scenes);
        let mut kept = earlier.map(|(_, kept)| kept).unwrap_or_default();
        let baked = bake(Some(&mut kept));
        self.keep(name, kept);
        baked
    }

    fn keep(&self, name: &str, latest: Kept) {
        let Some(mut scenes) = self.scenes() else { return };
        let mut bytes = scenes.text_bytes() + latest.text_bytes();
        scenes.kept.retain(|(name, kept)| {
            let stays = bytes <= KEPT_TEXT_BYTES || self.open_scenes.contains(name);
            if !stays {
                bytes -= kept.text_bytes();
            }
            stays
        });
        scenes.kept.push((name.into(), latest));
    }

    pub fn has_scene(&self, name: &str) -> bool {
        self.scenes().is_some_and(|scenes| scenes.kept.iter().any(|(known, _)| known == name))
    }

    pub fn has_room_for(&self, text_bytes: u64) -> bool {
        self.scenes().is_some_and(|scenes| scenes.text_bytes() as u64 + text_bytes <= KEPT_TEXT_BYTES as u64)
    }

    pub fn is_prepared(&self) -> bool {
        self.scenes().is_none_or(|scenes| scenes.prepared_for.as_ref() == Some(&self.open_scenes))
    }

    pub fn set_prepared(&self) {
        if let Some(mut scenes) = self.scenes() {
            scenes.prepared_for = Some(self.open_scenes.clone());
        }
    }

    pub fn unreported(&self, name: &str) -> Option<Work> {
        self.scenes()?.unreported.get(name).cloned()
    }

    /// Takes the outcomes of a build that was interrupted, or `None` after one that has finished.
    pub fn set_unreported(&self, outcomes: Option<&Outcomes>) {
        let Some(mut scenes) = self.scenes() else { return };
        scenes.unreported.clear();
        for (name, outcome) in outcomes.into_iter().flatten() {
            scenes.unreported.extend(outcome.work.clone().map(|work| (name.clone(), work)));
        }
    }
}
