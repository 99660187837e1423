//! What `bake explain` says about one object.

use foldhash::HashMap;
use subscene_runtime::Entity;
use subscene_runtime::reflect::Value;

use super::Origins;
use crate::assemble::Assembled;
use crate::bakers::{Action, Batch, Run, Target};
use crate::diagnostic::did_you_mean;
use crate::expand::Tree;
use crate::log::Log;
use crate::path::composed;
use crate::plugin::Registry;
use crate::report::Error;
use crate::values::ObjectRef;

struct Explanation<'a, 's> {
    registry: &'a Registry<'a>,
    scene: &'a Assembled<'a, 's>,
    tree: &'a Tree<'s>,
    origins: Origins<'a, 's>,
    object: ObjectRef,
    text: String,
}

pub fn explain<'s>(
    scene: &Assembled<'_, 's>,
    registry: &Registry<'_>,
    path: &str,
    locate: &dyn Fn(&str) -> String,
    log: &mut Log<'s>,
) -> Result<String, Error> {
    let tree = scene.stage.tree;
    let paths = || (0..tree.objects.len() as u32).map(|index| tree.path(ObjectRef(index)));
    let Some(object) =
        paths().position(|known| composed(&known) == composed(path)).map(|index| ObjectRef(index as u32))
    else {
        let help = did_you_mean(path, paths()).map(|help| format!("; {help}")).unwrap_or_default();
        return Err(Error::NotFound(format!("the scene has no object `{path}`{help}")));
    };
    let origins = Origins { locate, tree, context: scene.stage.context(object, log) };
    let mut explanation = Explanation { registry, scene, tree, origins, object, text: format!("{path}\n") };
    for line in explanation.origins.of_object(object) {
        explanation.line(1, line);
    }
    explanation.components();
    explanation.requests();
    explanation.result();
    Ok(explanation.text)
}

impl<'s> Explanation<'_, 's> {
    fn line(&mut self, depth: usize, text: impl std::fmt::Display) {
        self.text += &format!("{:indent$}{text}\n", "", indent = 2 * depth);
    }

    fn components(&mut self) {
        let scene = self.scene;
        for component in self.tree.object(self.object).components.clone() {
            let authored = &self.tree.components[component as usize];
            let entry = scene.stage.catalog.entry(authored.entry);
            self.line(0, format!("\n{}", entry.short_name()));
            for line in self.origins.of_component(entry, self.tree.layers(&authored.layers)) {
                self.line(1, line);
            }
            for generator in self.registry.extensions.generators.of(authored.entry) {
                self.line(1, format!("the generator `{}` made children", generator.name));
            }
            for (batch, run, actions) in runs(scene).filter(|(_, run, _)| run.component == component) {
                self.line(1, scene.stage.author(run).0);
                for action in actions {
                    if let Some(did) = self.action(batch, action) {
                        self.line(2, did);
                    }
                }
            }
        }
    }

    fn action(&self, batch: &Batch<'s>, action: &Action) -> Option<String> {
        let name = |target: &Target| match *target {
            Target::Object(object) if object == self.object => "this object".into(),
            Target::Object(object) => format!("`{}`", self.tree.path(object)),
            Target::Template(index) => format!("the template `{}`", batch.templates[index as usize]),
            Target::Additional(_) => "an additional entity".into(),
        };
        Some(match action {
            Action::Request { target, flags } => format!("requested {flags} on {}", name(target)),
            Action::Create => "created an additional entity".into(),
            Action::Add { target, ty, .. } | Action::AddManaged { target, ty, .. } => {
                format!("added {} to {}", batch.types[*ty as usize].short_name(), name(target))
            }
            Action::Read { object, transform } => {
                format!("read {}{}", if *transform { "the transform of " } else { "" }, name(&Target::Object(*object)))
            }
            Action::File(path, _) => format!("read the file `{path}`"),
            Action::Blob(id) => {
                format!("built the blob {:016x}, of {} bytes", id.swap_bytes(), batch.blobs[id].bytes().len())
            }
            Action::Template(index) => format!("asked for {}", name(&Target::Template(*index))),
            Action::Cover(target, aabb) => {
                format!("made the section of {} cover {} to {}", name(target), aabb.min, aabb.max)
            }
            Action::KeepOutOfGrid => "kept this object out of the grid".into(),
            Action::Carry { target: target @ Target::Object(_), carrier, .. } => {
                format!("packed {} into {}", name(target), name(&Target::Object(*carrier)))
            }
            Action::Carry { target, carrier, .. } => {
                format!("hung {} on {}", name(target), name(&Target::Object(*carrier)))
            }
            Action::Refer(_) | Action::Need(_) | Action::OnlyIfKept => return None,
        })
    }

    /// What other objects' components asked of this one.
    fn requests(&mut self) {
        let scene = self.scene;
        let object = self.object;
        for (batch, run, actions) in runs(scene).filter(|(_, run, _)| run.object != object) {
            let is_about_it = |action: &&Action| {
                matches!(action, Action::Request { target, .. } | Action::Add { target, .. } | Action::AddManaged { target, .. }
                    | Action::Carry { target, .. }
                    if *target == Target::Object(object))
            };
            for action in actions.iter().filter(is_about_it) {
                let (who, at) = scene.stage.author(run);
                let did = self.action(batch, action).unwrap_or_default();
                self.line(
                    0,
                    format!("\nOn `{}`, at {}, {who} {did}", self.tree.path(run.object), self.origins.place(at)),
                );
            }
        }
    }

    fn result(&mut self) {
        let assembly = &self.scene.assembly;
        let object = self.object;
        self.line(0, format!("\nResult: {}", assembly.decisions.outcomes[object.index()].reason()));
        let slots: HashMap<Entity, usize> = assembly.entities.iter().copied().zip(0..).collect();
        let path_of = |entity| slots.get(&entity).map(|slot| assembly.slots.path(self.tree, *slot));
        let mut lines = Vec::new();
        for slot in (0..assembly.slots.len()).filter(|slot| assembly.slots.owner(*slot) == object) {
            lines.extend((slot != object.index()).then(|| (0, assembly.slots.path(self.tree, slot))));
            let views = assembly.world.components(assembly.entities[slot]).into_iter().flatten();
            for (view, layout) in views.filter_map(|view| Some((view, view.layout()?))) {
                let value = with_paths(Value::of_component(layout, &view.to_bytes()), &path_of);
                let is_left_out = view.spec().is_some_and(|spec| spec.baking_only);
                let remark = [(!view.is_enabled(), "  (off)"), (is_left_out, "  (baking only)")]
                    .map(|(holds, text)| if holds { text } else { "" });
                lines.push((1, format!("{}{value}{}", layout.short_name(), remark.concat())));
            }
        }
        for (depth, line) in lines {
            self.line(depth, line);
        }
    }
}

fn runs<'a, 's>(scene: &'a Assembled<'_, 's>) -> impl Iterator<Item = (&'a Batch<'s>, &'a Run, &'a [Action])> {
    scene.batches.iter().flat_map(|batch| batch.runs().map(move |(run, actions)| (batch, run, actions)))
}

fn with_paths(value: Value, path_of: &dyn Fn(Entity) -> Option<String>) -> Value {
    match value {
        Value::Entity(entity) if !entity.is_null() => path_of(entity).map_or(value, Value::String),
        Value::List(values) => Value::List(values.into_iter().map(|value| with_paths(value, path_of)).collect()),
        Value::Struct(fields) => {
            Value::Struct(fields.into_iter().map(|(name, value)| (name, with_paths(value, path_of))).collect())
        }
        other => other,
    }
}
