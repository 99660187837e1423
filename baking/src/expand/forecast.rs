//! Counting what generators will make before anything is expanded, so that one which scatters prefabs that scatter prefabs is
//! refused at once.
//!
//! Each prefab is counted once, and each generator runs once, which expansion then reuses. The count may be too low but never too
//! high: whatever an override or a `remove` might take away counts as nothing, and is left for expansion to find.

use foldhash::HashMap;

use super::generator::{RunKey, run_key};
use super::prefabs::too_many_objects;
use super::{Expander, Extensions, GenerateFn, Tools, Tree};
use crate::declare::{Catalog, EntryId, Handler};
use crate::limits;
use crate::log::{Log, ScopeId, Spot};
use crate::syntax::Document;
use crate::values::{Layer, Layers};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Effort {
    /// Only ask each generator how many objects it wants, which is quick however many that is.
    Ask,
    /// Run it, and count what those objects generate too.
    Run,
}

/// What an object brings, in a form that an instance can build on.
#[derive(Clone, Default)]
struct Summary<'s> {
    /// What its descendants generate.
    below: u64,
    /// Its own components that generate, with their layers.
    components: Vec<(EntryId, Layers<'s>)>,
    /// Whether a layer may have taken something away.
    is_uncertain: bool,
}

struct Forecast<'a, 's> {
    /// One whose tree and log are thrown away.
    expander: Expander<'a, 's>,
    /// By the address of a prefab's document. While one is being counted, it counts as nothing within itself.
    prefabs: HashMap<(usize, Effort), Summary<'s>>,
    runs: HashMap<(RunKey, Effort), u64>,
    depth: usize,
    /// The generator that makes the most.
    largest: Option<(u64, Spot<'s>)>,
}

impl<'s> Extensions<'s> {
    /// Every way to write the name of a component that has a generator.
    pub fn names_of_generators(&'s self, catalog: &'s Catalog<'s>) -> impl Iterator<Item = &'s str> + use<'s> {
        let entries = (0..).zip(&catalog.entries).filter(|(id, _)| !self.generators.of(*id).is_empty());
        entries.flat_map(|(_, entry)| entry.aliases().map(|alias| alias as &str).chain([entry.short_name()]))
    }
}

impl<'s> Tools<'s> {
    fn names_of_generators(self) -> impl Iterator<Item = &'s str> + use<'s> {
        self.extensions.names_of_generators(self.catalog)
    }
}

impl<'s> Expander<'_, 's> {
    /// A quick look at the text, which spares most scenes the count.
    pub(super) fn mentions_generator(&self, document: &Document) -> bool {
        self.tools.names_of_generators().any(|name| document.mentions(name))
    }

    /// Whether the scene can take what these objects of `document` will generate, as far as can be told.
    pub(super) fn admit_generated(
        &mut self,
        objects: impl Iterator<Item = Layer<'s>> + Clone,
        document: &Document,
    ) -> bool {
        if !self.prefabs.mention_generators && !self.mentions_generator(document) {
            return true;
        }
        let mut tree = Tree::default();
        let mut log = Log::default();
        // What is left once the objects that are written out have been counted.
        let room = self.most_objects.saturating_sub(self.expected);
        let mut forecast = Forecast {
            expander: Expander { most_objects: room, ..Expander::new(self.tools, &mut tree, &mut log) },
            prefabs: HashMap::default(),
            runs: HashMap::default(),
            depth: 0,
            largest: None,
        };
        let total = forecast.count_list(objects.map(|object| Layer { scope: ScopeId::NONE, ..object }));
        let largest = forecast.largest;
        // Expansion will not read these again, as it reuses the generators' output.
        self.log.inputs.append(&log.inputs);
        match largest {
            Some((_, at)) if self.expected.saturating_add(total) > self.most_objects => {
                self.ask_for_room();
                self.log.push(too_many_objects(at));
                false
            }
            _ => true,
        }
    }
}

impl<'s> Forecast<'_, 's> {
    fn count_list(&mut self, objects: impl Iterator<Item = Layer<'s>> + Clone) -> u64 {
        let asked = self.count_all(objects.clone(), Effort::Ask);
        if asked > self.expander.most_objects { asked } else { self.count_all(objects, Effort::Run) }
    }

    fn count_all(&mut self, objects: impl Iterator<Item = Layer<'s>>, effort: Effort) -> u64 {
        let mut total = 0u64;
        for object in objects {
            let summary = self.summarize(object, effort);
            if summary.is_uncertain {
                continue;
            }
            total = total.saturating_add(summary.below);
            for (entry, layers) in summary.components {
                for generator in self.expander.tools.extensions.generators.of(entry) {
                    total = total.saturating_add(self.count_run(generator, &layers, effort));
                }
            }
            if total > self.expander.most_objects {
                break;
            }
        }
        total
    }

    fn summarize(&mut self, object: Layer<'s>, effort: Effort) -> Summary<'s> {
        // Expansion refuses such depths.
        if self.depth > limits::OBJECT_DEPTH + limits::PREFAB_DEPTH {
            return Summary::default();
        }
        self.depth += 1;
        let mut summary =
            object.given_field("prefab").map(|name| self.summarize_prefab(name, effort)).unwrap_or_default();
        summary.is_uncertain |= ["overrides", "remove"]
            .iter()
            .any(|key| object.given_field(key).is_some_and(|field| self.may_take_away(field)));
        if let Some(children) = object.given_field("children").filter(|_| !summary.is_uncertain) {
            summary.below = summary.below.saturating_add(self.count_all(children.items(), effort));
        }
        let tools = self.expander.tools;
        for component in object.given_field("components").into_iter().flat_map(Layer::items) {
            let entry = tools.catalog.named(component.name());
            let Some(entry) = entry.filter(|entry| !tools.extensions.generators.of(*entry).is_empty()) else {
                continue;
            };
            match summary.components.iter_mut().find(|(inherited, _)| *inherited == entry) {
                Some((_, layers)) => layers.push(component),
                None => summary.components.push((entry, Layers::from_elem(component, 1))),
            }
        }
        self.depth -= 1;
        summary
    }

    fn may_take_away(&self, field: Layer<'s>) -> bool {
        self.expander.tools.names_of_generators().chain(["delete"]).any(|word| field.syntax.source().contains(word))
    }

    fn summarize_prefab(&mut self, name: Layer<'s>, effort: Effort) -> Summary<'s> {
        let Some(prefab) = self.expander.prefab_named(name) else { return Summary::default() };
        let key = (std::ptr::from_ref(prefab.document).addr(), effort);
        if let Some(known) = self.prefabs.get(&key) {
            return known.clone();
        }
        self.prefabs.insert(key, Summary::default());
        let summary = self.summarize(Layer::root_of(prefab.document), effort);
        self.prefabs.insert(key, summary.clone());
        summary
    }

    fn count_run(&mut self, generator: &Handler<GenerateFn>, layers: &Layers<'s>, effort: Effort) -> u64 {
        let key = (run_key(generator, layers), effort);
        if let Some(known) = self.runs.get(&key) {
            return *known;
        }
        self.runs.insert(key.clone(), 0);
        let count = match effort {
            Effort::Ask => self.expander.ask_generator(generator, layers.clone()),
            Effort::Run => self.count_output(generator, layers),
        };
        self.runs.insert(key, count);

        let at = layers[layers.len() - 1].head();
        if !at.document.is_generated() && self.largest.is_none_or(|(most, _)| count > most) {
            self.largest = Some((count, at));
        }
        count
    }

    fn count_output(&mut self, generator: &Handler<GenerateFn>, layers: &Layers<'s>) -> u64 {
        let Some(document) = self.expander.run_generator(generator, layers.clone()) else { return 0 };
        let objects = Layer::root_of(document).items();
        let written = self.expander.measure_all(objects.clone());
        self.depth += 1;
        let generated = self.count_list(objects);
        self.depth -= 1;
        written.saturating_add(generated)
    }
}
