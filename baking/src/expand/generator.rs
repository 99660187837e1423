//! Generators: plugins' code that gives an object children during expansion.

use std::ops::{Deref, DerefMut};

use super::children::Children;
use super::{Expander, NewObject};
use crate::diagnostic::catch_panic;
use crate::plugin::{GenerateFn, Handler};
use crate::read::{Document, Origin};
use crate::values::{Context, Layer, Layers, ObjectRef, deserialize};
use crate::{Authoring, BakeError, Level, Reader, limits};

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
}

impl Generator<'_, '_> {
    pub(crate) fn own_value<T: Authoring>(&mut self) -> Result<T, BakeError> {
        deserialize(&mut self.context, &self.layers).ok_or_else(|| BakeError::elsewhere(Vec::new()))
    }

    /// Fails unless the scene can take `count` more objects. Call it first, to refuse a huge count at once.
    pub fn reserve(&self, count: u64) -> Result<(), BakeError> {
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
        let (catalog, mut succeeded) = (self.catalog, true);
        for index in self.tree.object(object).components.clone() {
            let authored = &self.tree.components[index as usize];
            let (generators, layers) = (&catalog.entry(authored.entry).generators, authored.layers.clone());
            for generator in generators {
                let list = self.run_generator(generator, object, self.tree.layers(&layers).into());
                list.into_iter().for_each(|list| self.append_children(children, list));
                succeeded &= list.is_some();
            }
        }
        succeeded
    }

    /// The list of objects that the generator makes.
    fn run_generator(
        &mut self,
        handler: &Handler<GenerateFn>,
        object: ObjectRef,
        layers: Layers<'s>,
    ) -> Option<Layer<'s>> {
        let at = layers[layers.len() - 1].head();
        let mut entrances = std::iter::successors(Some(at), |at| self.tree.scopes.entrance(at.scope)).skip(1);
        if entrances.any(|entrance| std::ptr::eq(entrance.document, at.document) && entrance.start == at.start) {
            return self.log.ok(Err(at.error("this generates a prefab that contains it, without end")));
        }
        let (reader, context) = (Reader::new(self.sources), Context::new(self.sources, None, self.log));
        let mut generator = Generator {
            reader,
            context,
            layers,
            text: "[".into(),
            room: limits::OBJECTS.saturating_sub(self.expected),
        };
        let outcome = catch_panic(|| format!("the generator `{}`", handler.name), || (handler.run)(&mut generator));
        let Generator { reader, mut context, layers, text, .. } = generator;
        reader.finish(&mut context, &layers);
        let parse = |()| {
            let invalid = |error: Box<crate::Diagnostic>| {
                format!("the generator `{}` wrote a component that is not RON: {}", handler.name, error.message)
            };
            Ok(Document::parse(&at.document.path, text + "]", Origin::Generator).map_err(invalid)?)
        };
        let document = outcome.and_then(parse).map_err(|error| context.report(Level::Error, error, &layers)).ok()?;
        let list = Layer {
            syntax: self.generated.push_get(Box::new(document)).root(),
            scope: self.tree.scopes.enter(object, at),
        };
        self.admit(list.items(), at).then_some(list)
    }
}
