//! Gathering an object's children from its layers, and routing overrides to them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use subscene_schema::names;

use super::Expander;
use super::former_paths::{by_former_name, former_name};
use super::tree::{Route, positional_name};
use crate::declare::EntryId;
use crate::diagnostic::{Candidates, Help, code};
use crate::log::{Log, Problem};
use crate::path::composed;
use crate::values::Layer;

/// An override on its way to its target.
#[derive(Clone, Copy)]
pub struct Override<'s> {
    /// The part of its path that is still to be followed; `None` once it has arrived.
    pub rest: Option<&'s str>,
    pub key: Layer<'s>,
    pub fields: Layer<'s>,
}

/// An object that is yet to be expanded.
pub struct Child<'s> {
    pub name: Cow<'s, str>,
    pub is_named_by_position: bool,
    pub written: Layer<'s>,
    /// The text of its name, which may be its prefab's.
    written_name: Option<Layer<'s>>,
    /// Innermost first.
    pub overrides: Vec<Override<'s>>,
    pub is_template: bool,
    /// Set if what is written is not an object, but the object's one component.
    pub component: Option<EntryId>,
    deleted: bool,
}

impl<'s> Child<'s> {
    fn new(name: Cow<'s, str>, written: Layer<'s>) -> Self {
        Self {
            name,
            is_named_by_position: false,
            written,
            written_name: None,
            overrides: Vec::new(),
            is_template: false,
            component: None,
            deleted: false,
        }
    }

    pub fn template(name: Cow<'s, str>, written: Layer<'s>) -> Self {
        Self { is_template: true, ..Self::new(name, written) }
    }

    pub fn of_component(name: &'s str, entry: EntryId, written: Layer<'s>) -> Self {
        Self { component: Some(entry), ..Self::new(name.into(), written) }
    }
}

#[derive(Default)]
pub struct Children<'s> {
    all: Vec<Child<'s>>,
    /// Each one's hash and position, deleted or not.
    by_name: HashTable<(u64, usize)>,
    unnamed: u32,
    /// Made for the first override that has no target.
    candidates: OnceCell<Arc<Candidates>>,
    /// Likewise.
    by_former_name: OnceCell<HashMap<String, Option<usize>>>,
}

/// The same however accents are encoded.
fn hash(name: &str) -> u64 {
    FixedState::default().hash_one(composed(name))
}

impl<'s> Children<'s> {
    /// Those whose names are this, or look the same, deleted or not.
    fn lookalikes(&self, name: &str) -> impl Iterator<Item = usize> {
        let positions = self.by_name.iter_hash(hash(name)).map(|(_, position)| *position);
        positions.filter(move |position| composed(&self.all[*position].name) == composed(name))
    }

    fn position(&self, name: &str) -> Option<usize> {
        let present = self.lookalikes(name).filter(|position| !self.all[*position].deleted);
        present.min_by_key(|position| (self.all[*position].name != name, *position))
    }

    /// The same for a name in a path, which may be one that a model's node has had.
    fn target(&self, name: &str) -> Option<usize> {
        self.position(name).or_else(|| {
            let holders =
                self.by_former_name.get_or_init(|| by_former_name(self.all.iter().map(|it| it.written).enumerate()));
            holders.get(name).copied().flatten().filter(|position| !self.all[*position].deleted)
        })
    }

    /// Whether the override's path starts with one of these.
    pub fn leads_to(&self, path: &str) -> bool {
        self.position(names::split_first(path).0).is_some()
    }

    pub fn into_remaining(self) -> impl Iterator<Item = Child<'s>> {
        self.all.into_iter().filter(|child| !child.deleted)
    }

    pub fn route_of(&self, path: &'s str, arriving: Override<'s>) -> Option<Route<'s>> {
        let child = &self.all[self.target(names::split_first(path).0)?];
        Some(Route { key: arriving.key, rest: path, child: child.written, name: child.written_name })
    }

    /// Takes the override a level further, along `path`. Warnings go to `log`.
    pub fn route(&mut self, path: &'s str, arriving: Override<'s>, log: &mut Log<'s>) -> Result<(), Problem<'s>> {
        let Override { key, fields, .. } = arriving;
        let (name, rest) = names::split_first(path);
        let Some(position) = self.target(name) else {
            let error = key.error(format!("this override has no target: there is no object `{name}`"));
            return Err(error.help(self.help_with(name)));
        };
        let child = &mut self.all[position];
        if child.is_named_by_position {
            log.push(positional_name(key, name));
        } else if composed(&child.name) != composed(name) {
            log.push(former_name(key, name, &child.name));
        }
        match fields.given_field("delete").filter(|_| rest.is_none()) {
            Some(delete) if delete.bool()? => {
                child.deleted = true;
                if let Some(other) = fields.given_fields().find(|field| field.key() != "delete") {
                    return Err(other.key_spot().error("a deleted object takes no other field"));
                }
            }
            _ => child.overrides.push(Override { rest, key, fields }),
        }
        Ok(())
    }

    fn help_with(&self, missing: &str) -> Help {
        if matches!(missing, "." | "") {
            return "a path starts below the root; the root's own fields go on the instance".into();
        }
        if self.lookalikes(missing).next().is_some() {
            return "an earlier override deletes it".into();
        }
        let present = self.all.iter().filter(|child| !child.deleted);
        let candidates = self.candidates.get_or_init(|| Arc::new(Candidates::new(present.map(|child| &child.name))));
        Help::nearest(missing, candidates, candidates.listing())
    }
}

fn check_name(written: Layer<'_>) -> Result<&str, Problem<'_>> {
    let name = written.text()?;
    names::fault(name).map_or(Ok(name), |fault| Err(written.error(format!("a name {fault}"))))
}

/// `first` is a sibling whose name, `its_name`, is the same as the child's or looks it.
fn name_clash<'s>(child: &Child<'s>, first: Layer<'s>, its_name: &str) -> Problem<'s> {
    let Child { name, written, .. } = child;
    let spot = |object: Layer<'s>| object.given_field("name").map_or(object.head(), Layer::spot);
    if name != its_name {
        let message = format!("two siblings look as if they are named `{name}`, but encode its accents differently");
        return spot(*written).warning(code::SIMILAR_NAMES, message).note("the other is", spot(first));
    }
    let help = written
        .given_field("name")
        .is_none()
        .then(|| "it has the name of its prefab's root; give it a `name`".to_owned());
    spot(*written).error(format!("two siblings are named `{name}`")).help(help).note("the other is", spot(first))
}

impl<'s> Expander<'_, 's> {
    /// No override reaches these, so each is expanded at once, while its nodes are in the cache.
    pub(super) fn top_level(&mut self, list: Layer<'s>) {
        let mut unnamed = 0;
        for written in self.log.ok(list.list()).into_iter().flatten() {
            let child = self.child(written, &mut unnamed);
            if let Some(namesake) = self.tree.child(None, &child.name) {
                let namesake = self.tree.object(namesake);
                let layers = self.tree.layers(&namesake.layers);
                self.log.push(name_clash(&child, layers[layers.len() - 1], &namesake.name));
            }
            self.object(child, None, 0);
        }
    }

    /// `unnamed` counts its elder siblings that have no name.
    #[inline]
    fn child(&mut self, written: Layer<'s>, unnamed: &mut u32) -> Child<'s> {
        let written_name =
            written.given_field("name").or_else(|| self.prefab_named(written.given_field("prefab")?)?.name);
        let given = written_name.and_then(|name| self.log.ok(check_name(name)));
        let is_named_by_position = given.is_none()
            || (written.syntax.document.is_from_plugin() && written.given_field("named_by_position").is_some());
        let name = given.map(Cow::Borrowed).unwrap_or_else(|| {
            *unnamed += 1;
            Cow::Owned(names::unnamed(*unnamed - 1))
        });
        Child { is_named_by_position, written_name, ..Child::new(name, written) }
    }

    pub(super) fn append_children(&mut self, children: &mut Children<'s>, list: Layer<'s>) {
        children.candidates.take();
        children.by_former_name.take();
        for written in self.log.ok(list.list()).into_iter().flatten() {
            let child = self.child(written, &mut children.unnamed);
            let first = children.position(&child.name).map(|first| &children.all[first]);
            if let Some(first) = first {
                self.log.push(name_clash(&child, first.written, &first.name));
            }
            if first.is_none_or(|first| first.name != child.name) {
                let hash = hash(&child.name);
                children.by_name.insert_unique(hash, (hash, children.all.len()), |(hash, _)| *hash);
            }
            children.all.push(child);
        }
    }
}
