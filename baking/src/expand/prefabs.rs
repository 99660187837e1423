//! Opening prefabs, and measuring them before they are expanded, so that a cycle or an explosion is refused at once.

use foldhash::HashMap;

use super::{Expander, ImportHandler};
use crate::limits;
use crate::log::{Dependencies, Problem, ScopeId, Spot};
use crate::path::{FileKind, SourcePath};
use crate::read::{Parsed, Unreadable};
use crate::syntax::Document;
use crate::values::Layer;

#[derive(Clone, Copy)]
pub struct Prefab<'s> {
    pub document: &'s Document,
    /// How many objects an instance has, at most, before generators.
    objects: u64,
    /// The longest chain of prefabs that starts with it.
    depth: usize,
    /// A position in [`Prefabs::dependencies`].
    dependencies: usize,
    /// Its root's name, which an instance has unless it gives its own.
    pub name: Option<Layer<'s>>,
}

#[derive(Default)]
pub struct Prefabs<'s> {
    /// `None` for one that has been reported.
    by_path: HashMap<SourcePath, Option<Prefab<'s>>>,
    /// By the document that names one, and the name: this spares each instance the work on its path.
    by_spelling: HashMap<(usize, &'s str), Prefab<'s>>,
    /// What each rests on, the prefabs within it included.
    dependencies: Vec<Dependencies>,
    /// Those being measured, outermost first.
    open: Vec<SourcePath>,
    deepest: usize,
    /// Whether any of them may have a generator.
    pub mention_generators: bool,
}

impl<'s> Prefabs<'s> {
    pub fn is_measuring(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn dependencies_of(&self, prefab: Prefab<'s>) -> Dependencies {
        self.dependencies[prefab.dependencies].clone()
    }
}

pub fn too_many_objects(at: Spot<'_>) -> Problem<'_> {
    let error = at.error(format!("this expands to more than the limit of {} objects in a scene", limits::OBJECTS));
    error.help("look for prefabs that each hold many of the next, or split the scene")
}

fn too_deep(at: Spot<'_>) -> Problem<'_> {
    at.error(format!("prefabs are nested too deeply: the prefab depth limit is {}", limits::PREFAB_DEPTH))
}

fn part_of<'s>(whole: &'s Parsed, path: &SourcePath, part: &str) -> Result<&'s Parsed, Unreadable> {
    match &whole.parts {
        // Its errors are those of each part.
        _ if whole.document.is_none() => Ok(whole),
        Some(parts) => parts.get(part),
        None => Err(Unreadable::new(format!("`{path}` can be placed only as a whole, so leave out `#{part}`"), None)),
    }
}

impl<'s> Expander<'_, 's> {
    /// The prefab that a `prefab` field names.
    pub(super) fn prefab_named(&mut self, name: Layer<'s>) -> Option<Prefab<'s>> {
        let name = name.call("Prefab").unwrap_or(name);
        let spelling = (std::ptr::from_ref(name.syntax.document).addr(), name.syntax.source());
        if let Some(prefab) = self.prefabs.by_spelling.get(&spelling) {
            return Some(*prefab);
        }
        let path = self.log.ok(name.path())?;
        self.prefab(&path, name.spot()).inspect(|prefab| _ = self.prefabs.by_spelling.insert(spelling, *prefab))
    }

    pub(super) fn prefab(&mut self, path: &SourcePath, at: Spot<'s>) -> Option<Prefab<'s>> {
        if let Some(known) = self.prefabs.by_path.get(path) {
            if known.is_none() {
                self.log.fail();
            }
            return *known;
        }
        if let Some(first) = self.prefabs.open.iter().position(|open| open == path) {
            let cycle: Vec<_> = self.prefabs.open[first..].iter().chain([path]).map(SourcePath::as_str).collect();
            let error = at.error(format!("these prefabs contain each other: {}", cycle.join(" → ")));
            return self
                .log
                .ok(Err(error.help("a component's `Prefab(\"..\")` refers to a prefab without containing it")));
        } else if self.prefabs.open.len() >= limits::PREFAB_DEPTH {
            return self.log.ok(Err(too_deep(at)));
        }
        let aside = self.log.set_aside();
        let prefab = self.open_and_measure(path, at);
        let dependencies = self.log.take_back(aside);
        self.prefabs.dependencies.push(dependencies);
        prefab
    }

    /// The caller then pushes its dependencies.
    fn open_and_measure(&mut self, path: &SourcePath, at: Spot<'s>) -> Option<Prefab<'s>> {
        // A file that cannot be opened is not remembered, so that each place that names it is reported.
        let document = self.open(path, at)?;
        let root = Layer { syntax: document.root(), scope: self.tree.scopes.enter(0, at) };
        self.prefabs.mention_generators |= self.mentions_generator(document);
        self.prefabs.open.push(path.clone());
        let outer_deepest = std::mem::take(&mut self.prefabs.deepest);
        let errors = self.log.errors();
        let objects = self.log.ok(root.check_wrapper(FileKind::Prefab)).map_or(0, |()| self.measure(root));
        let depth = 1 + std::mem::replace(&mut self.prefabs.deepest, outer_deepest);
        if depth > limits::PREFAB_DEPTH {
            self.log.push(too_deep(at));
        }
        let whole = self.log.errors() == errors;
        let name =
            root.given_field("name").or_else(|| self.prefab_named(root.given_field("prefab").filter(|_| whole)?)?.name);
        self.prefabs.open.pop();
        let prefab = whole.then_some(Prefab {
            document,
            objects,
            depth,
            dependencies: self.prefabs.dependencies.len(),
            name: name.map(|name| Layer { scope: ScopeId::SCENE, ..name }),
        });
        self.prefabs.by_path.insert(path.clone(), prefab);
        prefab
    }

    /// The last to be registered wins.
    fn importer_of(&self, path: &SourcePath) -> Option<&'s ImportHandler> {
        self.tools.extensions.importers.iter().rfind(|importer| importer.suffixes.include(path)).copied()
    }

    /// The file that a prefab's path names, and the part after `#`, if any. A file's own name may have a `#` too, so of the ways to
    /// read the path, the first whose file exists is taken.
    fn file_and_part<'p>(&mut self, path: &'p SourcePath) -> (SourcePath, Option<&'p str>) {
        let splits = path.splits_into_parts().map(|(file, part)| (file, Some(part)));
        let mut readings: Vec<_> = [(path.clone(), None)].into_iter().chain(splits).collect();
        readings.retain(|(file, _)| self.importer_of(file).is_some() || file.kind() == Some(FileKind::Prefab));
        let last = readings.pop().unwrap_or((path.clone(), None));
        let sources = &self.tools.environment.sources;
        readings.into_iter().find(|(file, _)| sources.check_exists(file, &mut self.log.inputs).is_ok()).unwrap_or(last)
    }

    fn open(&mut self, path: &SourcePath, at: Spot<'s>) -> Option<&'s Document> {
        let tools = self.tools;
        let sources = &tools.environment.sources;
        let importers = &tools.extensions.importers;
        let (path, part) = &self.file_and_part(path);
        let mut parsed = if let Some(importer) = self.importer_of(path) {
            sources.imported(path, &mut self.log.inputs, |bytes| importer.import(tools, path, &bytes))
        } else if path.kind() == Some(FileKind::Prefab) {
            sources.ron(path, &mut self.log.inputs)
        } else {
            let imported = importers.iter().flat_map(|importer| importer.suffixes.iter());
            let suffixes = [FileKind::Prefab.suffix()].into_iter().chain(imported);
            let kinds: Vec<_> = suffixes.map(|suffix| format!("`*{suffix}`")).collect();
            let help = format!("this `bake` can use {}", kinds.join(", "));
            return self.log.ok(Err(at.error(format!("`{path}` is not a prefab")).help(help)));
        };
        if let Ok(whole) = parsed {
            self.tree.blobs.extend_from_slice(&whole.blobs);
            parsed = part.map_or(Ok(whole), |part| part_of(whole, path, part));
        }
        self.log.check_parsed(parsed, at)
    }

    /// How many objects this one expands to, at most.
    fn measure(&mut self, object: Layer<'s>) -> u64 {
        let mut count = 1u64;
        for field in object.given_fields() {
            let below = match field.key() {
                "children" => self.measure_all(field.items()),
                // An override may add children, but is no object itself.
                "overrides" => {
                    let overrides = field.entries().map(|(_, value)| value);
                    self.measure_all(overrides.clone()).saturating_sub(overrides.count() as u64)
                }
                "prefab" => self.prefab_named(field).map_or(0, |prefab| {
                    self.note_use(field.spot(), &self.prefabs.dependencies_of(prefab));
                    self.prefabs.deepest = self.prefabs.deepest.max(prefab.depth);
                    prefab.objects - 1
                }),
                _ => 0,
            };
            count = count.saturating_add(below);
        }
        count
    }

    pub(super) fn measure_all(&mut self, objects: impl Iterator<Item = Layer<'s>>) -> u64 {
        objects.fold(0, |count, object| count.saturating_add(self.measure(object)))
    }

    /// Whether the scene can take these objects too.
    pub(super) fn admit(&mut self, objects: impl Iterator<Item = Layer<'s>>, at: Spot<'s>) -> bool {
        self.expected = self.expected.saturating_add(self.measure_all(objects));
        if self.expected > self.most_objects {
            self.ask_for_room();
            self.log.push(too_many_objects(at));
        }
        self.expected <= self.most_objects
    }
}
