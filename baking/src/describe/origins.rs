//! Which layer each of an object's values comes from, as `bake explain` and an editor's hover show it.

use crate::declare::{Entry, fields_of};
use crate::expand::Tree;
use crate::limits;
use crate::log::Spot;
use crate::syntax::Shape;
use crate::values::{Context, Layer, Layers, ObjectRef, merge};

/// An object's fields that the outermost layer decides.
const FIELDS: [&str; 11] =
    ["position", "rotation", "look_at", "scale", "usage", "static", "active", "linked", "section", "disabled", "was"];

/// Each of its methods gives a line for each value.
pub struct Origins<'a, 's> {
    /// From a path under the scenes folder to the one that is shown.
    pub locate: &'a dyn Fn(&str) -> String,
    pub tree: &'a Tree<'s>,
    pub context: Context<'a, 's>,
}

/// The lines so far, for one component or for an object's own fields.
#[derive(Default)]
struct Lines {
    all: Vec<String>,
    /// Whether they are of a declared component, in which a name before fields is no variant's.
    is_declared: bool,
}

impl<'s> Origins<'_, 's> {
    pub fn place(&self, spot: Spot<'s>) -> String {
        let mut place = spot.place(&self.tree.scopes);
        place.file = (self.locate)(&place.file);
        place.to_string()
    }

    pub fn of_object(&mut self, object: ObjectRef) -> Vec<String> {
        let mut lines = Lines::default();
        let layers = self.tree.layers(&self.tree.object(object).layers);
        for layer in layers {
            lines.all.push(format!("written at {}", self.place(layer.head())));
        }
        if let Some(placement) = self.tree.field(object, &["placement"]) {
            let generator = self.place(placement.spot());
            lines.all.push(format!("placed at {} by the generator at {generator}", placement.syntax.source()));
        }
        // Of `rotation` and `look_at`, only the later counts.
        let turning = self.tree.field(object, &["rotation", "look_at"]).map(Layer::key);
        for key in FIELDS.into_iter().filter(|key| !["rotation", "look_at"].contains(key) || Some(*key) == turning) {
            let written: Vec<_> = layers.iter().filter_map(|layer| layer.given_field(key)).collect();
            self.value(key, &written, 0, &mut lines);
        }
        lines.all
    }

    pub fn of_component(&mut self, entry: &Entry<'s>, layers: &[Layer<'s>]) -> Vec<String> {
        let is_declared = entry.data.as_ref().is_some_and(|data| data.rust.is_none());
        let mut lines = Lines { all: Vec::new(), is_declared };
        let layers = self.context.open_files(&merge::component(layers)).unwrap_or_default();
        self.fields("", &layers, 0, &mut lines);
        // Such as a buffer's list.
        let unnamed: Layers<'s> =
            layers.iter().filter(|layer| layer.shape() != Shape::Struct).flat_map(|layer| layer.items()).collect();
        self.value("value", &unnamed, 0, &mut lines);

        let written: Vec<&str> = layers.iter().flat_map(|layer| layer.items()).map(Layer::key).collect();
        for field in fields_of(entry) {
            if !written.iter().any(|key| key.is_empty() || *key == field.name) {
                lines.all.push(format!("{} = {}  by default", field.name, field.default.unwrap_or_default()));
            }
        }
        lines.all
    }

    /// A line for each value that wins among these layers.
    fn value(&mut self, name: &str, layers: &[Layer<'s>], nesting: usize, lines: &mut Lines) {
        let Some(&last) = layers.last() else { return };
        if let Some(opened) = self.context.open_files(layers).filter(|_| nesting < limits::VALUE_DEPTH) {
            let values = merge::option(&opened);
            if let Some(newest) = values.last().filter(|newest| newest.shape() == Shape::Struct) {
                // Fields after a name are a variant's, and an enum is replaced whole.
                let is_variant = !newest.name().is_empty() && !lines.is_declared;
                let merged = if is_variant { &[*newest] } else { &values[..] };
                return self.fields(&format!("{name}."), merged, nesting + 1, lines);
            }
        }
        let source = last.syntax.source().split_whitespace().collect::<Vec<_>>().join(" ");
        let (shown, rest) = source.split_at(source.floor_char_boundary(60));
        let beaten: String =
            layers.iter().rev().skip(1).map(|layer| format!(", over {}", self.place(layer.spot()))).collect();
        let more = if rest.is_empty() { "" } else { "…" };
        lines.all.push(format!("{name} = {shown}{more}  from {}{beaten}", self.place(last.spot())));
    }

    fn fields(&mut self, prefix: &str, layers: &[Layer<'s>], nesting: usize, lines: &mut Lines) {
        for (key, layers) in merge::fields_by_name(layers) {
            self.value(&format!("{prefix}{key}"), &layers, nesting, lines);
        }
    }
}
