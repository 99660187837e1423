//! Which archetypes a query matches, kept up to date as the world gains more.
#![forbid(unsafe_code)]

use std::borrow::Cow;

use subscene_schema::Component;

use super::{Access, Term, Terms};
use crate::components::{Disabled, Prefab};
use crate::error::Error;
use crate::storage::{Archetype, ComponentId, Storage};

/// Each field is a `Cow` of its own, as reading a slice through one takes no branch.
#[derive(Default)]
pub struct Matched<'s> {
    pub list: Cow<'s, [u32]>,
    /// By archetype.
    pub flags: Cow<'s, [bool]>,
}

impl Matched<'_> {
    #[inline]
    pub fn borrowed(&self) -> Matched<'_> {
        Matched { list: Cow::Borrowed(&self.list), flags: Cow::Borrowed(&self.flags) }
    }
}

/// What a system keeps of a query between runs.
pub struct QueryState<S> {
    pub(super) terms: S,
    pub(crate) access: Access,
    pub(super) matched: Matched<'static>,
    late_bindings: u32,
}

impl<S> QueryState<S> {
    pub(crate) fn new<T: Term<State = S>>(mut terms: Terms<'_>) -> Result<Self, Error> {
        let states = T::describe(&mut terms)?;
        Ok(Self { terms: states, access: terms.access, matched: Matched::default(), late_bindings: 0 })
    }

    pub(crate) fn update<T: Term<State = S>>(&mut self, storage: &Storage) {
        let late_bindings = storage.registry().late_bindings();
        if std::mem::replace(&mut self.late_bindings, late_bindings) != late_bindings && self.access.write_groups {
            self.matched = Matched::default();
        }
        for (index, archetype) in storage.rows().archetypes.iter().enumerate().skip(self.matched.flags.len()) {
            let matches = T::matches(&self.terms, archetype) && !is_skipped(&self.access, archetype);
            self.matched.flags.to_mut().push(matches);
            self.matched.list.to_mut().extend(matches.then_some(index as u32));
        }
    }
}

/// Whether the archetype has something that a query must mention to see it.
fn is_skipped(access: &Access, archetype: &Archetype) -> bool {
    let hidden = [(ComponentId::PREFAB, Prefab::SPEC.name), (ComponentId::DISABLED, Disabled::SPEC.name)];
    let mut members = archetype.columns.iter().filter(|_| access.write_groups).filter_map(|column| column.info.spec());
    hidden.iter().any(|(id, name)| archetype.has(*id) && !access.mentions(name))
        || members
            .any(|member| member.write_groups.iter().any(|name| access.writes(name)) && !access.mentions(member.name))
}
