//! Baking a scene a few objects at a time, and after an edit, only those that it touches.
//!
//! The text is cut into [units](outline), which go through the ordinary stages in small [jobs](job), on every thread. Each job
//! leaves a fragment, and the images are written from pieces of those. A session keeps the pieces. So a cold bake and an edit
//! are one procedure, in which more or fewer units wait to be baked.
//!
//! Whatever this cannot be sure of, errors included, it leaves to a bake of the whole scene, which defines the result.

mod clusters;
mod findings;
mod first_look;
mod job;
mod matching;
mod observe;
mod outline;
mod rounds;
mod state;

use foldhash::HashSet;
use subscene_schema::image::SceneEntry;

use crate::diagnostic::{Diagnostic, code};
use crate::fragment::RowTypes;
use crate::log::{Dependency, sort_by_place};
use crate::path::SourcePath;
use crate::pipeline::{Baked, Pipeline};
use crate::read::{Inputs, SceneFile};
use crate::report::Error;
use crate::syntax::{Document, Origin};
use crate::values::BlobCache;
use crate::write::{self, Output, Piece, Pieces, WrittenSections};
use job::Workshop;
use matching::Version;
use outline::{Outline, Rules, TOP};
use rounds::{Rounds, Settled};
use state::{DependencySets, State};

/// A smaller scene would be one job, so it is cut only if the pieces are to be kept.
const LEAST_BYTES_TO_CUT: usize = 64 << 10;
/// How often a bake starts over on finding that a branch must be a leaf.
const MOST_RESTARTS: usize = 8;

/// Why a scene's units could not be baked apart.
enum Unsuitable {
    Errors,
    /// A baker has listed the children of this branch.
    Listed(u32),
    Because(String),
}

/// What a session keeps of one scene.
#[derive(Default)]
pub struct Kept {
    /// The last text that baked in pieces. It outlasts a save with errors.
    last: Option<Last>,
    dependencies: DependencySets,
    row_types: RowTypes,
    sections: WrittenSections,
    /// See [`Rules::listed`].
    listed: HashSet<String>,
    /// What writing the images last said of their padding.
    padding: Option<String>,
}

struct Last {
    /// It is not parsed.
    source: Document,
    outline: Outline,
    states: Vec<State>,
}

/// A scene that has been written, and the states of its units.
type Joined = (Baked<SceneEntry>, Vec<State>);

/// Bakes a scene, with whatever is `kept` of it.
pub fn bake(
    pipeline: Pipeline<'_>,
    file: SceneFile<'_>,
    kept: Option<&mut Kept>,
    output: Output<'_>,
) -> Result<Baked<SceneEntry>, Error> {
    let path = file.path;
    let mut inputs = Inputs::default();
    if pipeline.environment.settings.is_broken {
        // With a guess at the target, its output could be of no use to the game. The settings' own errors say why.
        return Ok(Baked::failed(Vec::new(), inputs));
    }
    let text = match pipeline.read(file, &mut inputs) {
        Ok(text) => text,
        Err(error) => return Ok(Baked::failed(vec![*error], inputs)),
    };
    if let Some(system) = pipeline.registry.systems.iter().find(|system| system.sees_whole_scene) {
        let reason = format!("the baking system `{}` sees the whole scene", system.name);
        return Ok(Baked { whole_because: Some(reason), ..pipeline.bake_whole(path, text, inputs, output)? });
    }
    let is_collection = path.collection_name().is_some();
    if is_collection || (kept.is_none() && text.len() < LEAST_BYTES_TO_CUT) {
        return pipeline.bake_whole(path, text, inputs, output);
    }

    let mut source = Document::unparsed(path, text, Origin::Designer);
    let is_kept = kept.is_some();
    let mut temporary = Kept::default();
    let kept = kept.unwrap_or(&mut temporary);
    let (outline, mut settled) = match kept.bake_units(pipeline, &source, false) {
        Ok(units) => units,
        Err(unsuitable) => return unsuitable.bake_whole(pipeline, path, source.into_text(), inputs, output),
    };
    let warnings = findings::conclude(std::mem::take(&mut settled.findings), &source);
    if !is_kept {
        // The images are about as large as the text, and can have its memory.
        source = source.cut_after_line(outline.padding_spot().end);
    }
    let Some((mut baked, states)) = kept.join(&source, &outline, settled, warnings, output)? else {
        let mut inputs = Inputs::default();
        return match pipeline.read(SceneFile::new(path), &mut inputs) {
            Ok(text) => Unsuitable::Errors.bake_whole(pipeline, path, text, inputs, output),
            Err(error) => Ok(Baked::failed(vec![*error], inputs)),
        };
    };
    baked.inputs.append(&inputs);
    kept.replace_last(Last { source, outline, states });
    Ok(baked)
}

fn is_an_object_named_as_a_template(outline: &Outline, states: &[State], pieces: &Pieces<'_>) -> bool {
    let names: HashSet<u64> = pieces.templates.keys().map(|path| state::name_hash(path.as_str())).collect();
    let mut top_level = outline.units.iter().zip(states).filter(|(unit, _)| unit.parent == TOP);
    !names.is_empty() && top_level.any(|(_, state)| names.contains(&state.traits.name))
}

impl Unsuitable {
    fn bake_whole(
        self,
        pipeline: Pipeline<'_>,
        path: &SourcePath,
        text: String,
        inputs: Inputs,
        output: Output<'_>,
    ) -> Result<Baked<SceneEntry>, Error> {
        let baked = pipeline.bake_whole(path, text, inputs, output)?;
        let whole_because = baked.output.is_some().then(|| self.into_reason());
        Ok(Baked { whole_because, ..baked })
    }

    fn into_reason(self) -> String {
        match self {
            Self::Errors => "its objects cannot be baked apart".into(),
            Self::Listed(_) => "bakers list the children of many large objects".into(),
            Self::Because(reason) => reason,
        }
    }
}

impl Kept {
    /// The size of the scene's text. All that is kept takes two or three times as much.
    pub fn text_bytes(&self) -> usize {
        self.last.as_ref().map_or(0, |last| last.source.text().len())
    }

    fn replace_last(&mut self, last: Last) {
        if let Some(outdated) = self.last.replace(last) {
            // A game is waiting for this thread to publish.
            rayon::spawn(|| drop(outdated));
        }
    }

    fn padding_warning(&self, source: &Document, outline: &Outline) -> Option<Diagnostic> {
        let at = outline.padding_spot();
        let warning = Diagnostic::warning(code::MOSTLY_PADDING, self.padding.clone()?, source.place(at.start, at.end));
        Some(warning.help(write::help_with_padding(outline.grid.is_some())))
    }

    /// If it `keeps_errors`, a job with errors is one more that is done, and its units are left unbaked.
    fn bake_units(
        &mut self,
        pipeline: Pipeline<'_>,
        source: &Document,
        keeps_errors: bool,
    ) -> Result<(Outline, Settled), Unsuitable> {
        let text = source.text();
        let blobs = BlobCache::default();
        let mut restarts = 0;
        loop {
            let rules = Rules { generators: pipeline.names_of_generators(), listed: &self.listed };
            let (outline, matches) = self.outline(text, &rules).ok_or(Unsuitable::Errors)?;
            let old = self.last.as_ref().map_or(&[][..], |last| &last.states);
            let is_outdated = self.dependencies.outdated(old, &pipeline.environment.sources);
            let states = state::carry_over(old, &matches, &is_outdated);
            let row_types = &self.row_types;
            let workshop = Workshop {
                pipeline,
                path: &source.path,
                text,
                outline: &outline,
                row_types,
                blobs: &blobs,
                keeps_errors,
            };
            let rounds = Rounds::new(workshop, &mut self.dependencies, states, state::old_ties(old, &matches));
            match rounds.settle() {
                Err(Unsuitable::Listed(branch)) if restarts < MOST_RESTARTS => {
                    let [head, _] = outline.units[branch as usize].own_text(text);
                    self.listed.insert(head.into());
                    restarts += 1;
                }
                settled => return Ok((outline, settled?)),
            }
        }
    }

    /// The outline of `text`, and which of the last one's units each is.
    fn outline(&self, text: &str, rules: &Rules<'_>) -> Option<(Outline, Vec<Option<u32>>)> {
        let (outline, matches) = match &self.last {
            Some(last) => {
                matching::outline_again(text, rules, Version { text: last.source.text(), outline: &last.outline })?
            }
            None => {
                let outline = outline::outline(text, rules)?;
                let matches = vec![None; outline.units.len()];
                (outline, matches)
            }
        };
        // With no unit, no job would check the rest of the text.
        (!outline.units.is_empty()).then_some((outline, matches))
    }

    /// Writes the scene from its units, and hands their states back. `None` if they do not fit together.
    fn join(
        &mut self,
        source: &Document,
        outline: &Outline,
        settled: Settled,
        warnings: Vec<Diagnostic>,
        output: Output<'_>,
    ) -> Result<Option<Joined>, Error> {
        let Settled { states, objects, .. } = settled;
        let mut pieces = Pieces::default();
        for unit in states.iter().filter_map(|state| state.baked.as_ref()) {
            pieces.push(&unit.fragment, unit.items.clone());
        }
        let mut inputs = Inputs::default();
        let mut diagnostics = Vec::new();
        let mut seen = HashSet::default();
        for unit in self.dependencies.first_users(&states) {
            for dependency in self.dependencies.get(unit.dependencies).iter().filter(|used| seen.insert(*used)) {
                match dependency {
                    Dependency::File(path, input) => inputs.record(path, *input),
                    Dependency::Notice(notice) => diagnostics.push(Diagnostic::clone(notice)),
                    Dependency::Template(path) => {
                        let Some(items) = unit.fragment.template(path) else { return Ok(None) };
                        pieces.templates.insert(path, Piece { fragment: &unit.fragment, items });
                    }
                }
            }
        }
        if is_an_object_named_as_a_template(outline, &states, &pieces) {
            return Ok(None);
        }
        let Some(written) = write::write(&pieces, &self.row_types, &mut self.sections, output)? else {
            return Ok(None);
        };

        diagnostics.extend(warnings);
        self.padding = written.padding;
        diagnostics.extend(self.padding_warning(source, outline));
        sort_by_place(&mut diagnostics);
        Ok(Some((Baked { output: Some(written.entry), diagnostics, inputs, objects, whole_because: None }, states)))
    }
}
