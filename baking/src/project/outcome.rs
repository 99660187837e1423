//! What became of each scene, and the manifest and report that follow from that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use subscene_schema::image::{Manifest, SceneEntry};

use super::Project;
use super::cache::Record;
use super::survey::Survey;
use crate::pipeline::Baked;
use crate::read::{Input, Inputs};
use crate::report::{Report, SceneReport, SceneStatus};

pub struct Outcome {
    pub record: Record,
    /// `None` if the scene was fresh.
    pub work: Option<Work>,
}

/// Why a scene was baked, and what that took.
#[derive(Clone)]
pub struct Work {
    reason: String,
    objects: u64,
    whole_because: Option<String>,
}

/// By the scene's name. A scene that a build has not come to has none.
pub type Outcomes = BTreeMap<String, Outcome>;

impl Outcome {
    pub fn baked(mut baked: Baked<SceneEntry>, reason: String) -> Self {
        let work = Work { reason, objects: baked.objects, whole_because: baked.whole_because.take() };
        Self { record: Record::new(baked), work: Some(work) }
    }

    fn report(&self, name: &str, published: Option<&SceneEntry>) -> SceneReport {
        let status = match (&self.record.entry, &self.work) {
            (None, _) => SceneStatus::Failed,
            (_, Some(_)) => SceneStatus::Baked,
            (_, None) => SceneStatus::Fresh,
        };
        let sections = published.iter().flat_map(|entry| &entry.sections);
        let work = self.work.as_ref();
        SceneReport {
            name: name.into(),
            status,
            reason: work.map(|work| work.reason.clone()),
            entities: sections.map(|section| u64::from(section.entities)).sum(),
            objects_baked: work.map_or(0, |work| work.objects),
            baked_whole_because: work.and_then(|work| work.whole_because.clone()),
        }
    }
}

/// A scene that has failed, or has no outcome, keeps its output from `previous`. It loses that only if its file has gone.
pub fn manifest(survey: &Survey, outcomes: &Outcomes, previous: &Manifest) -> Manifest {
    let mut entries = BTreeMap::new();
    for entry in &previous.scenes {
        if !survey.is_complete || survey.scenes.contains_key(&entry.name) {
            entries.insert(&entry.name, entry);
        }
    }
    for entry in outcomes.values().filter_map(|outcome| outcome.record.entry.as_ref()) {
        entries.insert(&entry.name, entry);
    }
    Manifest { scenes: entries.into_values().cloned().collect() }
}

impl Project {
    pub(super) fn report(&self, survey: &Survey, outcomes: &Outcomes, manifest: &Manifest) -> Report {
        let records = outcomes.values().map(|outcome| &outcome.record);
        Report {
            scenes: outcomes.iter().map(|(name, outcome)| outcome.report(name, manifest.scene(name))).collect(),
            diagnostics: self.present(survey, records.clone().map(|record| &record.diagnostics[..])),
            inputs: self.input_paths(records.map(|record| &record.inputs), survey),
            output_bytes: manifest.file_bytes(),
            deduplicated_bytes: manifest.blob_bytes().1,
            denies_warnings: self.denies_warnings,
            ..Report::default()
        }
    }

    fn input_paths<'i>(&self, scenes: impl Iterator<Item = &'i Inputs>, survey: &'i Survey) -> Vec<PathBuf> {
        let folder = self.folder().ok();
        let mut paths = BTreeSet::new();
        for (path, input) in scenes.chain([&survey.declared_from, &survey.settings_read]).flat_map(Inputs::iter) {
            // A build system will not forgive an accent that is encoded otherwise than on the disk.
            let real = folder
                .as_ref()
                .filter(|_| !path.as_str().is_ascii())
                .and_then(|folder| folder.true_spelling(path).ok());
            let full = self.root.join(real.as_ref().unwrap_or(path).as_str());
            // A file that appears changes the time of the nearest folder that is there.
            paths.extend(
                full.ancestors().find(|ancestor| input != Input::Missing || ancestor.exists()).map(Path::to_owned),
            );
        }
        paths.into_iter().collect()
    }
}
