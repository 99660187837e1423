//! How a value's layers combine. Declared components, plugins' authoring types and `explain` all go by these rules.
//!
//! | A value that is | Takes |
//! |---|---|
//! | A struct | For each field, the layers that mention it |
//! | An option or a blob | The layers since the last one that emptied it |
//! | Anything else, enums and lists included | Only the last layer |

use smallvec::SmallVec;

use super::{Layer, Layers};
use crate::log::{Log, Problem};
use crate::syntax::Shape;

/// The fields that a struct's layers mention, each with its position in the type.
#[derive(Default)]
pub struct Fields<'s>(SmallVec<[(usize, Layer<'s>); 8]>);

impl<'s> Fields<'s> {
    /// Adds one more layer's fields, and reports those that are not `known`. `owner` describes what has the fields.
    #[inline]
    pub fn add_named<'k>(
        &mut self,
        layer: Layer<'s>,
        owner: &dyn Fn() -> String,
        known: impl Iterator<Item = (usize, &'k str)> + Clone,
        log: &mut Log<'s>,
    ) {
        layer.fields(owner, known, log, |position, value| self.add(position, value));
    }

    #[inline]
    pub fn add(&mut self, position: usize, value: Layer<'s>) {
        self.0.push((position, value));
    }

    /// The layers of one field; none if it is left to its default.
    #[inline]
    pub fn of(&self, position: usize) -> Layers<'s> {
        let mut layers = Layers::new();
        for (its_position, value) in &self.0 {
            if *its_position == position {
                layers.push(*value);
            }
        }
        layers
    }
}

/// The same where the type's fields are not known: each name that is written, with its layers.
pub fn fields_by_name<'s>(layers: &[Layer<'s>]) -> Vec<(&'s str, Layers<'s>)> {
    let mut fields: Vec<(&str, Layers<'_>)> = Vec::new();
    for item in layers.iter().filter(|layer| layer.shape() == Shape::Struct).flat_map(|layer| layer.items()) {
        match fields.iter_mut().find(|(key, _)| *key == item.key()) {
            Some((_, layers)) => layers.push(item),
            None => fields.push((item.key(), Layers::from_elem(item, 1))),
        }
    }
    fields
}

/// A component's layers as those of its struct: `Stats(File("archer.ron"))` reads all its fields from the file.
#[inline]
pub fn component<'s>(layers: &[Layer<'s>]) -> Layers<'s> {
    layers.iter().map(|layer| layer.only_item().filter(|item| item.name() == "File").unwrap_or(*layer)).collect()
}

/// The layers of what an option holds; none if it is empty. `Some(..)` need not be written.
pub fn option<'s>(layers: &[Layer<'s>]) -> Layers<'s> {
    let values = since_last(layers, |layer| layer.is_null() || (layer.is_bare() && layer.name() == "None"));
    values.iter().map(|layer| layer.call("Some").unwrap_or(*layer)).collect()
}

/// The layers of a blob's contents.
pub fn blob<'l, 's>(layers: &'l [Layer<'s>]) -> &'l [Layer<'s>] {
    since_last(layers, |layer| layer.is_null())
}

fn since_last<'l, 's>(layers: &'l [Layer<'s>], empties: impl Fn(&Layer<'s>) -> bool) -> &'l [Layer<'s>] {
    layers.rsplit(empties).next().unwrap_or(layers)
}

/// The one layer that counts for a value that is replaced whole. There is at least one.
#[inline]
pub fn whole<'s>(layers: &[Layer<'s>]) -> Layer<'s> {
    layers[layers.len() - 1]
}

/// An enum's variant: its name, which may be in quotes, and the one layer that has its fields.
pub fn variant<'s>(layers: &[Layer<'s>]) -> Result<(&'s str, Layer<'s>), Problem<'s>> {
    let layer = whole(layers);
    match layer.name() {
        "" => Ok((layer.text().map_err(|_| layer.expected("a variant's name"))?, layer)),
        name => Ok((name, layer)),
    }
}
