//! What `bake explain` says about one object.

use subscene_runtime::reflect::Value;

use crate::bakers::{Action, Batch, Run, Target};
use crate::diagnostic::{Log, Spot, did_you_mean};
use crate::expand::Tree;
use crate::read::Shape;
use crate::scene::Assembled;
use crate::values::{Context, Layer, ObjectRef};
use crate::{Error, Project, limits};

/// An object's fields that the outermost layer decides.
const FIELDS: [&str; 9] =
    ["position", "rotation", "scale", "usage", "static", "active", "linked", "section", "disabled"];

struct Explanation<'a, 's> {
    project: &'a Project,
    scene: &'a Assembled<'a, 's>,
    tree: &'a Tree<'s>,
    context: Context<'a, 's>,
    object: ObjectRef,
    text: String,
}

pub fn explain<'s>(
    project: &Project,
    scene: &Assembled<'_, 's>,
    path: &str,
    log: &mut Log<'s>,
) -> Result<String, Error> {
    let tree = scene.stage.tree;
    let paths = || (0..tree.objects.len() as u32).map(|index| tree.path(ObjectRef(index)));
    let Some(object) = paths().position(|known| known == path).map(|index| ObjectRef(index as u32)) else {
        let help = did_you_mean(path, paths()).map(|help| format!("; {help}")).unwrap_or_default();
        return Err(Error::NotFound(format!("the scene has no object `{path}`{help}")));
    };
    let context = Context::new(scene.stage.sources, Some(tree), log);
    let mut explanation = Explanation { project, scene, tree, context, object, text: format!("{path}\n") };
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
        place.file = self.project.locate(&place.file);
        place.to_string()
    }

    fn fields(&mut self) {
        let layers = self.tree.layers(&self.tree.object(self.object).layers);
        layers.iter().for_each(|layer| self.line(1, format!("written at {}", self.place(layer.head()))));
        for key in FIELDS {
            self.origins(1, key, &layers.iter().filter_map(|layer| layer.field(key)).collect::<Vec<_>>(), 0);
        }
    }

    /// A line for each value that wins among these layers.
    fn origins(&mut self, depth: usize, name: &str, layers: &[Layer<'s>], nesting: usize) {
        let Some(&last) = layers.last() else { return };
        if let Some(opened) = self.context.open_files(layers).filter(|_| nesting < limits::VALUE_DEPTH) {
            let newest = opened[opened.len() - 1];
            // Another name is another variant, which replaces the value whole.
            let merged =
                opened.rsplit(|layer| ![newest.name(), ""].contains(&layer.name()) && !newest.name().is_empty()).next();
            if newest.shape() == Shape::Struct {
                return self.field_origins(depth, &format!("{name}."), merged.unwrap_or_default(), nesting + 1);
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
        let mut fields: Vec<(&str, Vec<Layer<'s>>)> = Vec::new();
        for item in layers.iter().flat_map(|layer| layer.items()) {
            match fields.iter_mut().find(|(key, _)| *key == item.key()) {
                Some((_, layers)) => layers.push(item),
                None => fields.push((item.key(), vec![item])),
            }
        }
        for (key, layers) in fields {
            self.origins(depth, &format!("{prefix}{}", if key.is_empty() { "value" } else { key }), &layers, nesting);
        }
    }

    fn components(&mut self) {
        let (scene, tree) = (self.scene, self.tree);
        for component in tree.object(self.object).components.clone() {
            let authored = &tree.components[component as usize];
            let (entry, layers) = (scene.stage.catalog.entry(authored.entry), tree.layers(&authored.layers));
            self.line(0, format!("\n{}", entry.short_name()));
            self.field_origins(1, "", layers, 0);
            let known = entry
                .data
                .as_ref()
                .map(super::listing::fields)
                .or(entry.authoring.map(|authoring| (authoring.fields)()));
            let is_written =
                |name: &str| layers.iter().flat_map(|layer| layer.items()).any(|item| [name, ""].contains(&item.key()));
            for field in known.into_iter().flatten().filter(|field| !is_written(&field.name)) {
                self.line(1, format!("{} = {}  by default", field.name, field.default.unwrap_or_default()));
            }
            entry
                .generators
                .iter()
                .for_each(|generator| self.line(1, format!("the generator `{}` made children", generator.name)));
            for (batch, run, actions) in runs(scene).filter(|(_, run, _)| run.component == component) {
                self.line(1, scene.stage.author(run).0);
                actions
                    .iter()
                    .filter_map(|action| self.action(batch, action))
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|did| self.line(2, did));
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
            Action::Create(_) => "created an additional entity".into(),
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
            Action::Refer(_) => return None,
        })
    }

    /// What other objects' components asked of this one.
    fn requests(&mut self) {
        let (scene, object) = (self.scene, self.object);
        for (batch, run, actions) in runs(scene).filter(|(_, run, _)| run.object != object) {
            let is_about_it = |action: &&Action| {
                matches!(action, Action::Request { target, .. } | Action::Add { target, .. } | Action::AddManaged { target, .. }
                    if *target == Target::Object(object))
            };
            for action in actions.iter().filter(is_about_it) {
                let ((who, at), did) = (scene.stage.author(run), self.action(batch, action).unwrap_or_default());
                self.line(0, format!("\nOn `{}`, at {}, {who} {did}", self.tree.path(run.object), self.place(at)));
            }
        }
    }

    fn result(&mut self) {
        let (assembly, object) = (&self.scene.assembly, self.object);
        self.line(0, format!("\nResult: {}", assembly.outcomes[object.index()].reason()));
        let path_of = |entity| {
            assembly.entities.iter().position(|known| *known == entity).map(|slot| assembly.slots.path(self.tree, slot))
        };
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
        lines.into_iter().for_each(|(depth, line)| self.line(depth, line));
    }
}

fn runs<'a, 's>(scene: &'a Assembled<'_, 's>) -> impl Iterator<Item = (&'a Batch<'s>, &'a Run, &'a [Action])> {
    scene.batches.iter().flat_map(|batch| batch.runs().map(move |(run, actions)| (batch, run, actions)))
}

fn with_paths(value: Value, path_of: &dyn Fn(subscene_runtime::Entity) -> Option<String>) -> Value {
    match value {
        Value::Entity(entity) if !entity.is_null() => path_of(entity).map_or(value, Value::String),
        Value::List(values) => Value::List(values.into_iter().map(|value| with_paths(value, path_of)).collect()),
        Value::Struct(fields) => {
            Value::Struct(fields.into_iter().map(|(name, value)| (name, with_paths(value, path_of))).collect())
        }
        other => other,
    }
}
