//! Which clips an animator has, and by what names: its model's, its libraries', and those that `clips` makes.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use subscene_baking::{BakeError, FileRef, Model, ModelNode, ModelProperty, Reader};

use super::authoring::ClipChanges;
use super::plan::Order;
use super::{CLIP_HIDDEN, JOINTS_MISSING, matching};

/// A file that has clips.
pub struct Source {
    pub file: FileRef,
    pub model: Arc<Model>,
    /// By its node, the animated model's that stands for it.
    pub targets: Vec<Option<usize>>,
    /// Its nodes whose weights would go to the wrong morph targets of the animated model.
    unlike_morphs: HashSet<usize>,
}

impl Source {
    /// The animated model's node that a curve of this one's goes to.
    pub fn target_of(&self, node: usize, is_of_weights: bool) -> Option<usize> {
        self.targets[node].filter(|_| !(is_of_weights && self.unlike_morphs.contains(&node)))
    }
}

/// Weights go by position. A target may have been renamed, but one whose name is at another position has been moved.
fn have_like_morphs(one: &ModelNode, other: &ModelNode) -> bool {
    let known: HashSet<_> = other.morph_names.iter().filter(|name| !name.is_empty()).collect();
    let mut pairs = one.morph_names.iter().zip(&other.morph_names);
    let is_reordered = pairs.any(|(name, in_its_place)| name != in_its_place && known.contains(name));
    one.morph_weights.len() == other.morph_weights.len() && !is_reordered
}

/// The clips that an animator could have had, and has not.
pub struct LeftOut {
    /// Its other clips are not listed, as each of its nodes may have an animator and a clip.
    model: Arc<Model>,
    not_in_only: HashSet<String>,
}

impl LeftOut {
    /// The error for a name that is not among the `known` ones.
    pub fn refusal<'k>(&self, name: &str, known: impl IntoIterator<Item = &'k str>) -> BakeError {
        let why = if self.not_in_only.contains(name) {
            "`only` does not list it"
        } else if self.model.clips.iter().any(|clip| clip.name == name) {
            "it moves nothing at or below this object"
        } else {
            return no_such_clip(name, "this model", known);
        };
        format!("the clip `{name}` cannot be used, as {why}").into()
    }
}

/// A position among the sources, and one among that source's clips.
pub type Origin = (usize, usize);

pub struct Selection {
    /// The animated model's own file is first.
    pub sources: Vec<Source>,
    pub clips: BTreeMap<String, (Origin, ClipChanges)>,
    pub left_out: LeftOut,
    pub warnings: Vec<BakeError>,
}

pub fn no_such_clip<'k>(name: &str, owner: &str, known: impl IntoIterator<Item = &'k str>) -> BakeError {
    let known: Vec<&str> = known.into_iter().collect();
    let error = BakeError::new(format!("{owner} has no clip `{name}`")).help("it has no clips at all");
    // Clips often have long names, such as `Walking_A` for `Walk`, and there may be too many to list.
    let part = name.to_lowercase();
    let longer: Vec<&str> = known.iter().copied().filter(|clip| clip.to_lowercase().contains(&part)).collect();
    error.suggest(name, if longer.is_empty() { known } else { longer })
}

impl Selection {
    /// `scope` has the nodes that the animator can move.
    pub fn new(order: &Order, model: &Arc<Model>, scope: &[usize], reader: &mut Reader<'_>) -> Result<Self, BakeError> {
        let mut targets = vec![None; model.nodes.len()];
        for &node in scope {
            targets[node] = Some(node);
        }
        let own = Source { file: order.file.clone(), model: model.clone(), targets, unlike_morphs: HashSet::new() };
        let left_out = LeftOut { model: model.clone(), not_in_only: HashSet::new() };
        let mut selection = Self { sources: vec![own], clips: BTreeMap::new(), left_out, warnings: Vec::new() };

        let mut available = BTreeMap::new();
        for (number, clip) in model.clips.iter().enumerate() {
            if clip.curves.is_empty() || selection.moves_anything((0, number)) {
                available.insert(clip.name.clone(), (0, number));
            }
        }
        for (position, file) in order.libraries.iter().enumerate() {
            let field = format!("libraries.{position}");
            let source = selection.source(file, scope, reader).map_err(|error| error.at(&field))?;
            selection.add_library(source, order, &mut available, &field);
        }

        for (position, name) in order.only.iter().flatten().enumerate() {
            if !order.clips.contains_key(name) {
                selection.find(&name.0, &available).map_err(|error| error.at(format!("only.{position}")))?;
            }
        }
        for (name, origin) in &available {
            if order.wants(name) {
                selection.clips.insert(name.clone(), (*origin, ClipChanges::default()));
            } else {
                selection.left_out.not_in_only.insert(name.clone());
            }
        }
        for (name, changes) in &order.clips {
            if let Some(from) = changes.from.as_ref().filter(|from| *from != name && changes.file.is_none())
                && order.clips.contains_key(from)
                && !available.contains_key(&from.0)
            {
                let error =
                    BakeError::new(format!("`{}` is made in `clips` too, so nothing can be made from it", from.0));
                return Err(error
                    .at(format!("clips.{}.from", name.0))
                    .help("name the model's clip that it is made from"));
            }
            let origin = selection.origin_of(&name.0, changes, &available, scope, reader)?;
            selection.clips.insert(name.0.clone(), (origin, changes.clone()));
        }
        selection.check()?;
        Ok(selection)
    }

    fn moves_anything(&self, (source, clip): Origin) -> bool {
        let Source { model, targets, .. } = &self.sources[source];
        model.clips[clip].curves.iter().any(|curve| targets[curve.node].is_some())
    }

    /// The file's position among the sources.
    fn source(&mut self, file: &FileRef, scope: &[usize], reader: &mut Reader<'_>) -> Result<usize, BakeError> {
        if let Some(known) = self.sources.iter().position(|source| source.file == *file) {
            return Ok(known);
        }
        let model = reader.model(file)?;
        if model.clips.is_empty() {
            return Err(format!("`{}` has no clips", file.path()).into());
        }
        let targets = matching::by_name(&model, &self.sources[0].model, scope);
        let mut unlike_morphs = HashSet::new();
        for (node, target) in targets.iter().enumerate() {
            if target.is_some_and(|target| !have_like_morphs(&model.nodes[node], &self.sources[0].model.nodes[target]))
            {
                unlike_morphs.insert(node);
            }
        }
        self.sources.push(Source { file: file.clone(), model, targets, unlike_morphs });
        Ok(self.sources.len() - 1)
    }

    fn add_library(&mut self, source: usize, order: &Order, available: &mut BTreeMap<String, Origin>, field: &str) {
        let Source { file, model, .. } = &self.sources[source];
        let mut hidden = Vec::new();
        for (number, clip) in model.clips.iter().enumerate().filter(|_| source > 0) {
            if available.entry(clip.name.clone()).or_insert((source, number)).0 != source && order.wants(&clip.name) {
                hidden.push(&clip.name);
            }
        }
        if let Some(first) = hidden.first() {
            let others =
                if hidden.len() > 1 { format!(", and {} more likewise", hidden.len() - 1) } else { String::new() };
            let message =
                format!("the clip `{first}` of `{}` is hidden by an earlier one of that name{others}", file.path());
            let help = "to use it, give it a name in `clips`: `{ \"Run\": (file: \"run.glb\", from: \"Take\") }`";
            self.warnings.push(BakeError::new(message).at(field).code(CLIP_HIDDEN).help(help));
        }
    }

    fn find(&self, name: &str, available: &BTreeMap<String, Origin>) -> Result<Origin, BakeError> {
        available.get(name).copied().ok_or_else(|| self.left_out.refusal(name, available.keys().map(String::as_str)))
    }

    fn origin_of(
        &mut self,
        name: &str,
        changes: &ClipChanges,
        available: &BTreeMap<String, Origin>,
        scope: &[usize],
        reader: &mut Reader<'_>,
    ) -> Result<Origin, BakeError> {
        let wanted = changes.from.as_ref().map_or(name, |from| &from.0);
        let field = if changes.from.is_some() { format!("clips.{name}.from") } else { format!("clips.{name}") };
        let Some(file) = &changes.file else { return self.find(wanted, available).map_err(|error| error.at(field)) };
        let source = self.source(file, scope, reader).map_err(|error| error.at(format!("clips.{name}.file")))?;
        let clips = &self.sources[source].model.clips;
        let only_one = (clips.len() == 1 && changes.from.is_none()).then_some(0);
        let found = clips.iter().position(|clip| clip.name == wanted).or(only_one);
        let missing = || no_such_clip(wanted, &format!("`{}`", file.path()), clips.iter().map(|clip| &*clip.name));
        found.map(|clip| (source, clip)).ok_or_else(|| missing().at(field))
    }

    /// Refuses damaged clips, and warns of other files' joints that this model lacks.
    fn check(&mut self) -> Result<(), BakeError> {
        let mut unmatched = vec![Vec::new(); self.sources.len()];
        let mut seen = HashSet::new();
        for &((source, number), _) in self.clips.values() {
            let Source { file, model, .. } = &self.sources[source];
            let clip = &model.clips[number];
            let subject = format!("the clip `{}` of `{}`", clip.name, file.path());
            if let Some(fault) = &clip.fault {
                let error = BakeError::new(format!("{subject} cannot be played, as {fault}"));
                return Err(error.help("export it again, or list the clips to bake in `only`"));
            }
            if let Some(first) = clip.curves.first().filter(|_| !self.moves_anything((source, number))) {
                let name = &model.nodes[first.node].name;
                let error = BakeError::new(format!(
                    "{subject} moves nothing here: its joints have other names, such as `{name}`"
                ));
                return Err(error.suggest(name, self.sources[0].model.nodes.iter().map(|node| &*node.name)));
            }
            for curve in clip.curves.iter().filter(|_| source > 0) {
                let target = self.sources[source].target_of(curve.node, curve.property == ModelProperty::MorphWeights);
                if target.is_none() && seen.insert((source, curve.node)) {
                    unmatched[source].push(format!("`{}`", model.nodes[curve.node].name));
                }
            }
        }
        for (source, mut names) in self.sources.iter().zip(unmatched).filter(|(_, names)| !names.is_empty()) {
            const MOST_LISTED: usize = 5;
            let others = names.len().saturating_sub(MOST_LISTED);
            names.truncate(MOST_LISTED);
            names.extend((others > 0).then(|| format!("and {others} more")));
            let file = source.file.path();
            let message =
                format!("clips of `{file}` move joints or morph targets that this model lacks: {}", names.join(", "));
            self.warnings.push(BakeError::new(message).code(JOINTS_MISSING));
        }
        Ok(())
    }
}
