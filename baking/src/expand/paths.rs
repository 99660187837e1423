//! Following the path in an `Object(..)` or a `Child(..)` through the tree.

use subscene_schema::names::{self, SEPARATOR};

use super::former_paths::former_name;
use super::tree::positional_name;
use super::{NUMBERED, Tree};
use crate::diagnostic::Help;
use crate::log::{Log, Need, Problem};
use crate::path::composed;
use crate::values::{ObjectPath, ObjectRef, Objects};

/// Where the names of a path start.
pub struct Departure<'p> {
    /// `None` is the top of the scene.
    pub object: Option<ObjectRef>,
    /// What follows any `./` or `../`. `None` if the path ends with those.
    pub names: Option<&'p str>,
}

impl<'s> Tree<'s> {
    /// `path` is the text of `written`, and `owner` the object that it is written on.
    pub fn departure<'p>(
        &self,
        written: ObjectPath<'s>,
        path: &'p str,
        owner: Option<ObjectRef>,
    ) -> Result<Departure<'p>, Problem<'s>> {
        let root = self.scopes.root(written.string.scope).map(ObjectRef);
        let is_relative = written.is_below_owner || names::split_first(path).0 == "..";
        let mut object = if is_relative { owner } else { root };
        if is_relative && owner.is_none() {
            return Err(written.string.error("this is written on no object, so its path cannot start at one"));
        }
        if path == "." && object.is_some() {
            return Ok(Departure { object, names: None });
        }

        let mut names = Some(path.strip_prefix("./").unwrap_or(path));
        while is_relative && let Some(("..", rest)) = names.map(names::split_first) {
            let Some(below) = object.filter(|_| object != root) else {
                return Err(leads_out(written, root.is_some()));
            };
            object = self.object(below).parent;
            names = rest;
        }
        // An artist names an object as the modelling tool shows it, which is with no path.
        if !is_relative && written.string.syntax.document.is_imported() {
            let first = names::split_first(path).0;
            if self.child(root, first).is_none() {
                object = self.nearest_parent_of(first, owner, root).or(root);
            }
        }
        Ok(Departure { object, names })
    }

    /// Of the owner and its ancestors below the root, the first that has a child of this name.
    fn nearest_parent_of(&self, name: &str, owner: Option<ObjectRef>, root: Option<ObjectRef>) -> Option<ObjectRef> {
        let mut within_file = self.lineage(owner?).take_while(|above| Some(*above) != root);
        within_file.find(|above| self.child(Some(*above), name).is_some())
    }

    /// The child that a name in a path leads to. Templates are at the top too, but no path reaches them.
    pub fn step(&self, parent: Option<ObjectRef>, name: &str) -> Option<ObjectRef> {
        self.child(parent, name).filter(|child| self.is_reachable(*child)).or_else(|| self.formerly(parent?, name))
    }

    /// What a bake of part of the scene needs, on finding no `names` below `start`.
    fn need_of(&self, start: Option<ObjectRef>, names: &str) -> Need {
        let Some(start) = start else { return Need::Object(names.into()) };
        if self.lineage(start).any(|above| self.object(above).number().is_some()) {
            return Need::Everything(NUMBERED);
        }
        Need::Object(format!("{}{SEPARATOR}{names}", self.path(start)))
    }

    /// Advice on a path that has no `name` below `parent`.
    fn help_with(
        &self,
        written: ObjectPath<'s>,
        owner: Option<ObjectRef>,
        parent: Option<ObjectRef>,
        name: &str,
    ) -> Help {
        let root = self.scopes.root(written.string.scope).map(ObjectRef);
        let path = written.string.text().unwrap_or_default();
        if let Some(owner) = owner.filter(|owner| Some(*owner) != root && path == name && !written.is_below_owner) {
            if self.step(self.object(owner).parent, name).is_some() {
                return format!("did you mean `../{name}`? Without the `../`, a path starts at the top of its file")
                    .into();
            }
            if self.step(Some(owner), name).is_some() {
                return format!("for this object's own child, write `Child(\"{name}\")`").into();
            }
        }
        let otherwise = if written.is_below_owner {
            "the path in `Child(..)` starts below the object that it is written on"
        } else if path.starts_with("../") {
            "`../` leads to the parent of the object that it is written on"
        } else if root.is_some() {
            "a path starts below the root of the prefab that it is written in"
        } else {
            "a path starts at the top of the scene that it is written in"
        };
        Help::nearest(name, &self.candidates_below(parent), otherwise.to_owned())
    }
}

fn leads_out(written: ObjectPath<'_>, is_in_prefab: bool) -> Problem<'_> {
    if !is_in_prefab {
        return written.string.error("this path leads above the top of the scene");
    }
    let help = "a prefab knows only its own objects; set this field on the instance";
    written.string.error("this path leads out of the prefab that it is written in").help(help)
}

impl<'s> Objects<'s> for Tree<'s> {
    fn resolve(
        &self,
        written: ObjectPath<'s>,
        owner: Option<ObjectRef>,
        log: &mut Log<'s>,
    ) -> Result<ObjectRef, Problem<'s>> {
        let string = written.string;
        let path = string.text()?;
        let Departure { object: start, names } = self.departure(written, path, owner)?;
        let mut found = start;
        for name in names.into_iter().flat_map(|names| names.split(SEPARATOR)) {
            let child = self.step(found, name);
            if self.has_units_below(found) && names::ordinal(name).is_some() {
                log.needs.push(Need::Everything(NUMBERED));
            } else if self.has_units_below(found) && child.is_none() {
                let need = self.need_of(start, names.unwrap_or_default());
                if !self.partial.as_ref().is_some_and(|partial| partial.is_known_to_fail(&need)) {
                    log.needs.push(need);
                    return Err(string.error("this object has been left out"));
                }
            }
            let Some(child) = child else {
                let help = self.help_with(written, owner, found, name);
                return Err(string.error(format!("there is no object `{path}`")).help(help));
            };
            // A generator knows the order of what it has made.
            if self.object(child).is_named_by_position && !string.syntax.document.is_generated() {
                log.push(positional_name(string, name));
            } else if composed(&self.object(child).name) != composed(name) {
                log.push(former_name(string, name, &self.object(child).name));
            }
            found = Some(child);
        }
        found.ok_or_else(|| string.error("this path leads to the top of the scene, which is no object"))
    }
}
