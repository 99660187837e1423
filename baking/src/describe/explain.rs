//! What `bake explain` says about one object.

use foldhash::HashMap;
use subscene_runtime::Entity;
use subscene_runtime::reflect::Value;

use crate::assemble::Assembled;
use crate::bakers::{Action, Batch, Run, Target};
use crate::diagnostic::did_you_mean;
use crate::expand::Tree;
use crate::limits;
use crate::log::{Log, Spot};
use crate::path::composed;
use crate::plugin::Registry;
use crate::report::Error;
use crate::syntax::Shape;
use crate::values::{Context, Layer, Layers, ObjectRef, merge};

/// An object's fields that the outermost layer decides.
const FIELDS: [&str; 10] =
    ["position", "rotation", "scale", "usage", "static", "active", "linked", "section", "disabled", "was"];

struct Explanation<'a, 's> {
    /// From a path under the scenes folder to the one that is shown.
    locate: &'a dyn Fn(&str) -> String,
    registry: &'a Registry<'a>,
    scene: &'a Assembled<'a, 's>,
    tree: &'a Tree<'s>,
    context: Context<'a, 's>,
    object: ObjectRef,
    /// Whether the component in hand is declared, and so has no enum with fields.
    is_declared: bool,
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
    let context = scene.stage.context(log);
    let mut explanation =
        Explanation { locate, registry, scene, tree, context, object, is_declared: false, text: format!("{path}\n") };
    explanation.fields();
    explanation.components();
    explanation.requests();
    explanation.result();
    Ok(explanation.text)
}

impl<'s> Explanation<'_, 's> {
    fn line(&mut self, depth: usize, text: impl std::fmt::Display) {
        self.text += &format!("{:indent$}{text}\n", "", indent = 2 * depth);
    }

    fn place(&self, spot: Spot<'s>) -> String {
        let mut place = spot.place(&self.tree.scopes);
        place.file = (self.locate)(&place.file);
        place.to_string()
    }

    fn fields(&mut self) {
        let layers = self.tree.layers(&self.tree.object(self.object).layers);
        for layer in layers.iter() {
            self.line(1, format!("written at {}", self.place(layer.head())));
        }
        if let Some(placement) = self.tree.field(self.object, &["placement"]) {
            self.line(
                1,
                format!("placed at {} by the generator at {}", placement.syntax.source(), self.place(placement.spot())),
            );
        }
        for key in FIELDS {
            self.origins(1, key, &layers.iter().filter_map(|layer| layer.given_field(key)).collect::<Vec<_>>(), 0);
        }
    }

    /// A line for each value that wins among these layers.
    fn origins(&mut self, depth: usize, name: &str, layers: &[Layer<'s>], nesting: usize) {
        let Some(&last) = layers.last() else { return };
        if let Some(opened) = self.context.open_files(layers).filter(|_| nesting < limits::VALUE_DEPTH) {
            let values = merge::option(&opened);
            if let Some(newest) = values.last().filter(|newest| newest.shape() == Shape::Struct) {
                // Fields after a name are a variant's, and an enum is replaced whole.
                let is_variant = !newest.name().is_empty() && !self.is_declared;
                let merged = if is_variant { &[*newest] } else { &values[..] };
                return self.field_origins(depth, &format!("{name}."), merged, nesting + 1);
            }
        }
        let source = last.syntax.source().split_whitespace().collect::<Vec<_>>().join(" ");
        let (shown, rest) = source.split_at(source.floor_char_boundary(60));
        let beaten: String =
            layers.iter().rev().skip(1).map(|layer| format!(", over {}", self.place(layer.spot()))).collect();
        let more = if rest.is_empty() { "" } else { "…" };
        self.line(depth, format!("{name} = {shown}{more}  from {}{beaten}", self.place(last.spot())));
    }

    fn field_origins(&mut self, depth: usize, prefix: &str, layers: &[Layer<'s>], nesting: usize) {
        for (key, layers) in merge::fields_by_name(layers) {
            self.origins(depth, &format!("{prefix}{key}"), &layers, nesting);
        }
    }

    /// The origins of one component's values. Returns the names of those that are written; a value with no name is "".
    fn component_origins(&mut self, layers: &[Layer<'s>]) -> Vec<&'s str> {
        let layers = self.context.open_files(&merge::component(layers)).unwrap_or_default();
        self.field_origins(1, "", &layers, 0);
        // Such as a buffer's list.
        let unnamed: Layers<'s> =
            layers.iter().filter(|layer| layer.shape() != Shape::Struct).flat_map(|layer| layer.items()).collect();
        self.origins(1, "value", &unnamed, 0);
        layers.iter().flat_map(|layer| layer.items()).map(Layer::key).collect()
    }

    fn components(&mut self) {
        let scene = self.scene;
        for component in self.tree.object(self.object).components.clone() {
            let authored = &self.tree.components[component as usize];
            let entry = scene.stage.catalog.entry(authored.entry);
            self.line(0, format!("\n{}", entry.short_name()));
            self.is_declared = entry.data.as_ref().is_some_and(|data| data.rust.is_none());
            let written = self.component_origins(self.tree.layers(&authored.layers));
            for field in super::listing::fields_of(entry) {
                if !written.iter().any(|key| key.is_empty() || *key == field.name) {
                    self.line(1, format!("{} = {}  by default", field.name, field.default.unwrap_or_default()));
                }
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
                self.line(0, format!("\nOn `{}`, at {}, {who} {did}", self.tree.path(run.object), self.place(at)));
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
