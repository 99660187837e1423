//! Gathering an object's children from its layers, and routing overrides to them.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::{Expander, Unit};
use crate::diagnostic::{Problem, one_of};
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
    pub written: Layer<'s>,
    /// Innermost first.
    pub overrides: Vec<Override<'s>>,
    pub is_template: bool,
    deleted: bool,
}

impl<'s> Child<'s> {
    pub fn template(name: Cow<'s, str>, written: Layer<'s>) -> Self {
        Self { name, written, overrides: Vec::new(), is_template: true, deleted: false }
    }
}

#[derive(Default)]
pub struct Children<'s> {
    all: Vec<Child<'s>>,
    /// Those that are not deleted.
    by_name: HashTable<(u64, usize)>,
    unnamed: u32,
}

fn hash(name: &str) -> u64 {
    FixedState::default().hash_one(name)
}

impl<'s> Children<'s> {
    fn position(&self, name: &str) -> Option<usize> {
        self.by_name.find(hash(name), |(_, at)| !self.all[*at].deleted && self.all[*at].name == name).map(|(_, at)| *at)
    }

    /// Whether the override's path starts with one of these.
    pub fn leads_to(&self, path: &str) -> bool {
        self.position(path.split('/').next().unwrap_or(path)).is_some()
    }

    pub fn into_iter(self) -> impl Iterator<Item = Child<'s>> {
        self.all.into_iter().filter(|child| !child.deleted)
    }

    /// Takes the override a level further, along `path`.
    pub fn route(&mut self, path: &'s str, Override { key, fields, .. }: Override<'s>) -> Result<(), Problem<'s>> {
        let (name, rest) = path.split_once('/').map_or((path, None), |(name, rest)| (name, Some(rest)));
        let Some(position) = self.position(name) else {
            let names = self.all.iter().filter(|child| !child.deleted).map(|child| &child.name);
            let help = match name {
                "." | "" => Some("a path starts below the root; the root's own fields go on the instance".into()),
                _ if self.all.iter().any(|child| child.name == name) => Some("an earlier override deletes it".into()),
                _ => one_of(name, names),
            };
            return Err(key.error(format!("this override has no target: there is no object `{name}`")).help(help));
        };
        match fields.field("delete").filter(|_| rest.is_none()) {
            Some(delete) if delete.bool()? => {
                self.all[position].deleted = true;
                if let Some(other) = fields.items().find(|field| field.key() != "delete") {
                    return Err(other.key_spot().error("a deleted object takes no other field"));
                }
            }
            _ => self.all[position].overrides.push(Override { rest, key, fields }),
        }
        Ok(())
    }
}

fn check_name(written: Layer<'_>) -> Result<&str, Problem<'_>> {
    let name = written.text()?;
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let fault = match name {
        "" => "cannot be empty",
        "." | ".." => "cannot be `.` or `..`",
        _ if name.contains('/') => "cannot contain `/`, which separates the names in a path",
        _ if name.strip_prefix('#').is_some_and(is_number) => {
            "cannot be `#` and a number, which stands for an unnamed object"
        }
        _ if name.rsplit_once('+').is_some_and(|(_, end)| is_number(end)) => {
            "cannot end in `+` and a number, which stands for an additional entity"
        }
        _ => return Ok(name),
    };
    Err(written.error(format!("a name {fault}")))
}

fn name_clash<'s>(Child { name, written, .. }: &Child<'s>, first: Layer<'s>) -> Problem<'s> {
    let spot = |object: Layer<'s>| object.field("name").map_or(object.head(), Layer::spot);
    let help =
        written.field("name").is_none().then(|| "it has the name of its prefab's root; give it a `name`".to_owned());
    spot(*written).error(format!("two siblings are named `{name}`")).help(help).note("the other is", spot(first))
}

impl<'s> Expander<'_, 's> {
    /// No override reaches these, so each is expanded at once, while its nodes are in the cache.
    pub(super) fn top_level(&mut self, list: Layer<'s>) {
        let mut unnamed = 0;
        for written in self.log.ok(list.list()).into_iter().flatten() {
            let (child, first) = (self.child(written, &mut unnamed), self.tree.objects.len() as u32);
            if let Some(namesake) = self.tree.child(None, &child.name) {
                let layers = self.tree.layers(&self.tree.object(namesake).layers);
                self.log.push(name_clash(&child, layers[layers.len() - 1]));
            }
            let ordinal = matches!(child.name, Cow::Owned(_)).then(|| unnamed - 1);
            self.object(child, None, 0);
            self.tree.units.push(Unit { objects: first..self.tree.objects.len() as u32, ordinal });
        }
    }

    /// `unnamed` counts its elder siblings that have no name.
    #[inline]
    fn child(&mut self, written: Layer<'s>, unnamed: &mut u32) -> Child<'s> {
        let given = written.field("name").or_else(|| self.prefab_named(written.field("prefab")?)?.name);
        let name = given.and_then(|name| self.log.ok(check_name(name))).map(Cow::Borrowed).unwrap_or_else(|| {
            *unnamed += 1;
            Cow::Owned(format!("#{}", *unnamed - 1))
        });
        Child { name, written, overrides: Vec::new(), is_template: false, deleted: false }
    }

    pub(super) fn append_children(&mut self, children: &mut Children<'s>, list: Layer<'s>) {
        for written in self.log.ok(list.list()).into_iter().flatten() {
            let child = self.child(written, &mut children.unnamed);
            match children.position(&child.name) {
                Some(first) => self.log.push(name_clash(&child, children.all[first].written)),
                None => {
                    let hash = hash(&child.name);
                    children.by_name.insert_unique(hash, (hash, children.all.len()), |(hash, _)| *hash);
                }
            }
            children.all.push(child);
        }
    }
}
