//! What a query touches, which decides what it may run beside.
#![forbid(unsafe_code)]

use smallvec::SmallVec;
use subscene_schema::{Component, Kind};

use crate::error::Error;
use crate::storage::{ComponentId, Registry, Storage};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Read,
    Write,
    /// Reads change versions or enable bits. They are atomic, so this matters to the order of systems, not to safety.
    Watch,
    /// Writes enable bits.
    Toggle,
    /// Only looks at the archetype.
    Mention,
}

/// Components go by stable name, so this holds for ones that the world has yet to meet.
#[derive(Clone, Default)]
pub struct Access {
    uses: SmallVec<[(&'static str, Use); 6]>,
    /// In every matching archetype, and in none.
    required: SmallVec<[&'static str; 4]>,
    excluded: SmallVec<[&'static str; 2]>,
    pub(super) write_groups: bool,
}

fn aliases(a: Use, b: Use) -> bool {
    matches!((a, b), (Use::Write, Use::Read | Use::Write) | (Use::Read, Use::Write))
}

impl Access {
    pub(super) fn mentions(&self, name: &str) -> bool {
        self.uses.iter().any(|(used, _)| *used == name)
    }

    pub(super) fn writes(&self, name: &str) -> bool {
        self.uses.iter().any(|(used, how)| *used == name && *how == Use::Write)
    }

    fn overlap(&self, other: &Self, clash: impl Fn(Use, Use) -> bool) -> Option<&'static str> {
        let apart = |a: &Self, b: &Self| a.required.iter().any(|name| b.excluded.contains(name));
        let clashes =
            |(name, how): &&(&str, Use)| other.uses.iter().any(|(theirs, use_)| name == theirs && clash(*how, *use_));
        self.uses.iter().find(clashes).filter(|_| !apart(self, other) && !apart(other, self)).map(|(name, _)| *name)
    }

    /// A component whose value or enable bit it changes.
    pub fn first_changed(&self) -> Option<&'static str> {
        self.uses.iter().find(|(_, how)| matches!(how, Use::Write | Use::Toggle)).map(|(name, _)| *name)
    }

    /// A component that the two could borrow at once, one of them mutably.
    pub fn aliased_with(&self, other: &Self) -> Option<&'static str> {
        self.overlap(other, aliases)
    }

    /// Whether running the two in either order could give different results.
    pub fn races_with(&self, other: &Self) -> bool {
        let changes = |how| matches!(how, Use::Write | Use::Toggle);
        self.overlap(other, |a, b| (changes(a) || changes(b)) && a != Use::Mention && b != Use::Mention).is_some()
    }
}

enum Components<'a> {
    Known(&'a Registry),
    /// A system's query outlives this moment, so it registers what it mentions.
    Registered(&'a mut Storage),
}

/// Collects an [`Access`] as a query's terms describe themselves.
#[doc(hidden)]
pub struct Terms<'a> {
    components: Components<'a>,
    pub(super) access: Access,
    /// Inside an `Option` or an `Or`, where a term need not hold.
    pub(super) optional: bool,
}

impl<'a> Terms<'a> {
    pub(crate) fn once(registry: &'a Registry) -> Self {
        Self { components: Components::Known(registry), access: Access::default(), optional: false }
    }

    pub(crate) fn lasting(storage: &'a mut Storage) -> Self {
        Self { components: Components::Registered(storage), access: Access::default(), optional: false }
    }

    /// Records a use of `T`. `present` says whether every matching archetype has it, or none does.
    pub(super) fn add<T: Component>(&mut self, how: Use, present: Option<bool>) -> Result<ComponentId, Error> {
        let name = T::SPEC.name;
        if self.access.uses.iter().any(|(used, earlier)| *used == name && aliases(*earlier, how)) {
            return Err(Error::Aliased(name.into()));
        }
        self.access.uses.push((name, if how == Use::Mention && T::SPEC.enableable { Use::Watch } else { how }));
        match present.filter(|_| !self.optional && T::SPEC.kind != Kind::Sparse) {
            Some(true) => self.access.required.push(name),
            Some(false) => self.access.excluded.push(name),
            None => {}
        }
        match &mut self.components {
            Components::Known(registry) => registry.resolve::<T>(),
            Components::Registered(storage) => storage.register::<T>(),
        }
    }

    /// Has the world keep a component's transitions, if this query will last.
    pub(super) fn watch(&mut self, id: ComponentId) {
        if let Components::Registered(storage) = &mut self.components {
            storage.watch(id);
        }
    }

    pub(super) fn optionally<R>(&mut self, describe: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.optional, true);
        let described = describe(self);
        self.optional = outer;
        described
    }
}
