//! Generators: plugins' code that gives an object children during expansion.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};

use elsa::{FrozenMap, FrozenVec};

use super::children::Children;
use super::{Expander, NewObject};
use crate::declare::{Authoring, Handler};
use crate::diagnostic::{BakeError, Level, catch_panic, code};
use crate::limits;
use crate::log::Dependencies;
use crate::reader::{Reader, Record};
use crate::syntax::{Document, Origin};
use crate::values::{Context, Layer, Layers, ObjectRef, deserialize};

/// It reads its authoring value from its context.
pub type GenerateFn = dyn Fn(&mut Generator<'_, '_>) -> Result<(), BakeError> + Send + Sync;

/// What tells one run of a generator from another: its address, and its component's layers.
pub(super) type RunKey = (usize, Vec<(usize, u32)>);

pub(super) fn run_key(handler: &Handler<GenerateFn>, layers: &[Layer<'_>]) -> RunKey {
    (std::ptr::from_ref(handler).addr(), layers.iter().map(|layer| layer.syntax.identity()).collect())
}

struct Output {
    /// A list of objects.
    document: Document,
    record: Record,
    dependencies: Dependencies,
}

/// Holds what generators write, for as long as the tree points into it.
#[derive(Default)]
pub struct Generated {
    /// A generator is pure, so one in a prefab runs once for all its instances.
    reusable: FrozenMap<RunKey, Box<Output>>,
    /// Those that warned, which each use must do again at its own place.
    others: FrozenVec<Box<Output>>,
}

/// What a generator works with. It dereferences to a [`Reader`].
///
/// Generated children come before the object's written ones, and its `overrides` reach them.
pub struct Generator<'a, 's> {
    reader: Reader<'s>,
    context: Context<'a, 's>,
    layers: Layers<'s>,
    /// The children, as RON.
    text: String,
    /// How many more objects the scene can take.
    room: u64,
    /// The most that it has asked for. It is atomic because a `Generator` is promised to be `Sync`.
    asked_for: AtomicU64,
}

impl Generator<'_, '_> {
    pub(crate) fn own_value<T: Authoring>(&mut self) -> Result<T, BakeError> {
        deserialize(&mut self.context, &self.layers).ok_or_else(|| BakeError::elsewhere(Vec::new()))
    }

    /// Fails unless the scene can take `count` more objects. Call it first, to refuse a huge count at once, here and
    /// where generators make prefabs that have generators.
    pub fn reserve(&self, count: u64) -> Result<(), BakeError> {
        self.asked_for.fetch_max(count, Ordering::Relaxed);
        match count <= self.room {
            true => Ok(()),
            false => Err(BakeError::new(format!(
                "this expands to more than the limit of {} objects in a scene",
                limits::OBJECTS
            ))),
        }
    }

    /// Adds a child to the generator's object.
    pub fn add(&mut self, child: NewObject) -> Result<(), BakeError> {
        self.reserve(1)?;
        self.room -= 1;
        child.write(&mut self.text)?;
        self.text.push(',');
        if self.text.len() as u64 > limits::TEXT_BYTES {
            Err("this generates more than the limit of 1 GiB".into())
        } else {
            Ok(())
        }
    }
}

impl<'s> Deref for Generator<'_, 's> {
    type Target = Reader<'s>;

    fn deref(&self) -> &Reader<'s> {
        &self.reader
    }
}

impl DerefMut for Generator<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.reader
    }
}

impl<'s> Expander<'_, 's> {
    /// Runs the generators of the object's components. Returns whether all succeeded.
    pub(super) fn generate(&mut self, object: ObjectRef, children: &mut Children<'s>) -> bool {
        let mut succeeded = true;
        let mut has_run = false;
        for index in self.tree.object(object).components.clone() {
            let authored = &self.tree.components[index as usize];
            let layers = authored.layers.clone();
            for generator in self.tools.extensions.generators.of(authored.entry) {
                has_run = true;
                match self.generated_list(generator, object, self.tree.layers(&layers).into()) {
                    Some(list) => self.append_children(children, list),
                    None => succeeded = false,
                }
            }
        }
        if has_run && succeeded {
            self.tree.generators.push(object);
        }
        succeeded
    }

    /// The list of objects that the generator makes.
    fn generated_list(
        &mut self,
        handler: &Handler<GenerateFn>,
        object: ObjectRef,
        layers: Layers<'s>,
    ) -> Option<Layer<'s>> {
        let at = layers[layers.len() - 1].head();
        if self.tree.scopes.entrances(at.scope).any(|entrance| entrance.is_same_text(at)) {
            return self.log.ok(Err(at.error("this generates a prefab that contains it, without end")));
        }
        // The scene has been refused, and running more generators would only take time.
        if self.expected > self.most_objects {
            return None;
        }
        let document = self.run_generator(handler, layers)?;
        let list = Layer { syntax: document.root(), scope: self.tree.scopes.enter(object.0, at) };
        self.admit(list.items(), at).then_some(list)
    }

    fn generator_for(&mut self, layers: Layers<'s>, room: u64) -> Generator<'_, 's> {
        let environment = self.tools.environment;
        Generator {
            reader: Reader::new(environment),
            context: Context::new(&environment.sources, self.log),
            layers,
            text: "[".into(),
            room,
            asked_for: AtomicU64::new(0),
        }
    }

    /// How many objects a generator first asks for. It is given no room, so that it stops there.
    pub(super) fn ask_generator(&mut self, handler: &Handler<GenerateFn>, layers: Layers<'s>) -> u64 {
        let mut generator = self.generator_for(layers, 0);
        // If it fails for any other reason, that is reported when it runs for good.
        let _ = catch_panic(String::new, || (handler.run)(&mut generator));
        generator.asked_for.load(Ordering::Relaxed)
    }

    /// `None` if it fails, which has been reported.
    pub(super) fn run_generator(&mut self, handler: &Handler<GenerateFn>, layers: Layers<'s>) -> Option<&'s Document> {
        let generated = self.tools.generated;
        let key = run_key(handler, &layers);
        let at = layers[layers.len() - 1].head();
        let output = match generated.reusable.get(&key) {
            Some(output) => output,
            None => {
                let problems = self.log.problems();
                let aside = self.log.set_aside();
                let made = self.run_afresh(handler, layers);
                let dependencies = self.log.take_back(aside);
                let (document, record) = made?;
                let output = Box::new(Output { document, record, dependencies });
                let is_quiet = self.log.problems() == problems;
                if is_quiet { generated.reusable.insert(key, output) } else { generated.others.push_get(output) }
            }
        };
        self.note_use(at, &output.dependencies);
        self.tree.blobs.extend_from_slice(&output.record.blobs);
        Some(&output.document)
    }

    fn run_afresh(&mut self, handler: &Handler<GenerateFn>, layers: Layers<'s>) -> Option<(Document, Record)> {
        let path = &layers[layers.len() - 1].syntax.document.path;
        let mut generator = self.generator_for(layers, limits::OBJECTS.saturating_sub(self.expected));
        let outcome = catch_panic(|| format!("the generator `{}`", handler.name), || (handler.run)(&mut generator));
        let Generator { reader, mut context, layers, text, .. } = generator;
        let record = reader.finish(&mut context, &layers, &[]);
        warn_of_templates(&mut context, &record, layers[layers.len() - 1]);
        let document = outcome.and_then(|()| {
            Document::parse(path, text + "]", Origin::Generator).map_err(|errors| {
                format!("the generator `{}` wrote a component that is not RON: {}", handler.name, errors[0].message)
                    .into()
            })
        });
        let document = document.map_err(|error| context.report(Level::Error, error, &layers)).ok()?;
        Some((document, record))
    }
}

/// Templates are baked when bakers ask for them, and a generator runs before any baker.
fn warn_of_templates<'s>(context: &mut Context<'_, 's>, record: &Record, generator: Layer<'s>) {
    let in_other_files = record.templates.iter().map(|path| (path.clone(), generator.head()));
    for (path, at) in context.templates.drain(..).chain(in_other_files) {
        let message = format!("a `PrefabId` that a generator reads does not bake `{path}` as a template");
        context.log.push(at.warning(code::NO_TEMPLATE, message).help("list the prefab in a `Collection`"));
    }
}
