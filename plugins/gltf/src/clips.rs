//! A file's animations as [`ModelClip`]s. A damaged one keeps its fault, which is an error only for whoever plays it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;
use subscene_baking::{ModelClip, ModelCurve, ModelInterpolation, ModelNode, ModelProperty};
use unicode_normalization::UnicodeNormalization;

use crate::file::Gltf;
use crate::hierarchy::{Named, make_unique};
use crate::json::{Animation, AnimationSampler, Channel, Root, item, subject};

/// What RON calls each clip: one with no name is `Clip`, and a second `Run` is `Run (2)`.
pub fn names(root: &Root) -> Vec<String> {
    let mut clips = Vec::new();
    for (index, animation) in root.animations.iter().enumerate() {
        let name = if animation.name.is_empty() { "Clip".into() } else { animation.name.nfc().collect() };
        clips.push(Named { index, name, is_named_by_position: false });
    }
    make_unique(&mut clips);
    clips.into_iter().map(|clip| clip.name).collect()
}

pub fn read_all(gltf: &Gltf<'_>, nodes: &[ModelNode]) -> Vec<ModelClip> {
    let mut reader = ClipReader { gltf, nodes, times: HashMap::new() };
    let mut clips = Vec::new();
    for (index, (animation, name)) in gltf.root.animations.iter().zip(names(&gltf.root)).enumerate() {
        let subject = subject("clip", &name, index);
        let mut clip = ModelClip::default();
        clip.name = name;
        match reader.curves(animation, &subject) {
            Ok(curves) => clip.curves = curves,
            Err(cause) => {
                gltf.losses.damaged(&subject, "its motion", &cause);
                clip.fault = Some(cause);
            }
        }
        clips.push(clip);
    }
    clips
}

struct ClipReader<'g> {
    gltf: &'g Gltf<'g>,
    nodes: &'g [ModelNode],
    /// By accessor, as most of a clip's channels share one.
    times: HashMap<usize, Arc<[f32]>>,
}

impl ClipReader<'_> {
    fn curves(&mut self, animation: &Animation, subject: &str) -> Result<Vec<ModelCurve>, String> {
        let invalid = |cause: serde_json::Error| format!("it is not valid glTF: {cause}");
        let samplers = Option::<Vec<AnimationSampler>>::deserialize(&animation.samplers).map_err(invalid)?;
        let samplers = samplers.unwrap_or_default();
        let losses = &self.gltf.losses;
        let mut curves = Vec::new();
        let mut seen = HashSet::new();
        for channel in &animation.channels {
            let Channel { sampler, target } = Channel::deserialize(channel).map_err(invalid)?;
            let (Some(node), Some(property)) = (target.node, property_named(&target.path)) else {
                match target.extensions.keys().next() {
                    Some(extension) => losses.not_imported(subject, extension),
                    None if target.node.is_none() => losses.damaged(subject, "a channel", "it names no node"),
                    None => losses.not_imported(subject, &format!("target.path: {}", target.path)),
                }
                continue;
            };
            item(&self.gltf.root.nodes, node, "node")?;
            let about = format!("the `{}` of {}", target.path, self.gltf.root.node_subject(node));
            if !seen.insert((node, property)) {
                losses.damaged(subject, "a channel", &format!("it is the second for {about}"));
            } else if property == ModelProperty::MorphWeights && self.nodes[node].morph_weights.is_empty() {
                losses.damaged(subject, "a channel", &format!("there are no morph targets for {about}"));
            } else {
                let curve = item(&samplers, sampler, "sampler").and_then(|sampler| self.curve(node, property, sampler));
                curves.push(curve.map_err(|cause| format!("in {about}, {cause}"))?);
            }
        }
        start_at_zero(&mut curves);
        // Parting two keys, or moving them to start at zero, can take the last past the greatest number.
        if curves.iter().any(|curve| curve.times.last() == Some(&f32::INFINITY)) {
            return Err("it lasts longer than a number can say".into());
        }
        Ok(curves)
    }

    fn curve(
        &mut self,
        node: usize,
        property: ModelProperty,
        sampler: &AnimationSampler,
    ) -> Result<ModelCurve, String> {
        let mut curve = ModelCurve::default();
        curve.node = node;
        curve.property = property;
        curve.interpolation = match sampler.interpolation.as_deref() {
            None | Some("LINEAR") => ModelInterpolation::Linear,
            Some("STEP") => ModelInterpolation::Step,
            Some("CUBICSPLINE") => ModelInterpolation::Cubic,
            Some(other) => return Err(format!("`{other}` is not an interpolation")),
        };
        curve.times = self.times(sampler.input.ok_or("the sampler has no `input`")?)?;

        let (lanes, elements_per_run) = match property {
            ModelProperty::Rotation => (4, 1),
            ModelProperty::MorphWeights => (1, self.nodes[node].morph_weights.len()),
            _ => (3, 1),
        };
        let runs = if curve.interpolation == ModelInterpolation::Cubic { 3 } else { 1 };
        let numbers = self.gltf.numbers(sampler.output.ok_or("the sampler has no `output`")?, &[lanes])?;
        let expected = curve.times.len().saturating_mul(runs * elements_per_run);
        if numbers.count() != expected {
            return Err(format!("{} keys need {expected} values, and have {}", curve.times.len(), numbers.count()));
        }
        if property == ModelProperty::Rotation {
            let mut rotations = numbers.values.chunks(4).skip(runs / 2).step_by(runs);
            if let Some(key) = rotations.position(|lanes| lanes.iter().all(|lane| *lane == 0.0)) {
                return Err(format!("the key {key} is zero"));
            }
        }
        curve.values = numbers.values.iter().map(|value| *value as f32).collect();
        Ok(curve)
    }

    fn times(&mut self, accessor: usize) -> Result<Arc<[f32]>, String> {
        if let Some(known) = self.times.get(&accessor) {
            return Ok(known.clone());
        }
        let stored = self.gltf.numbers(accessor, &[1])?.values;
        if stored.is_empty() {
            return Err("there are no keys".into());
        }
        if let Some(key) = stored.array_windows().position(|[earlier, later]| later < earlier) {
            let [earlier, later] = [stored[key] as f32, stored[key + 1] as f32];
            return Err(format!("the keys are out of order: one at {later} s follows one at {earlier} s"));
        }
        let times = rising(stored.into_iter().map(|time| time as f32));
        Ok(self.times.entry(accessor).or_insert(times).clone())
    }
}

fn property_named(path: &str) -> Option<ModelProperty> {
    match path {
        "rotation" => Some(ModelProperty::Rotation),
        "translation" => Some(ModelProperty::Position),
        "scale" => Some(ModelProperty::Scale),
        "weights" => Some(ModelProperty::MorphWeights),
        _ => None,
    }
}

/// Exporters write a cut as two keys at one time. The second is put as little later as can be.
fn rising(times: impl Iterator<Item = f32>) -> Arc<[f32]> {
    let mut latest = f32::MIN;
    let mut all = Vec::new();
    for time in times {
        latest = time.max(latest.next_up());
        all.push(latest);
    }
    all.into()
}

/// glTF forbids keys before time 0, which Blender writes for negative frames. Playing from 0 would lose them.
fn start_at_zero(curves: &mut [ModelCurve]) {
    let start = curves.iter().map(|curve| curve.times[0]).fold(0.0, f32::min);
    if start < 0.0 {
        for curve in curves {
            curve.times = rising(curve.times.iter().map(|time| time - start));
        }
    }
}
