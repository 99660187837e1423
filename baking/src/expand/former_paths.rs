//! An object's `was`: the paths that saved games may know it by.

use subscene_runtime::FormerPath;
use subscene_schema::names::{self, SEPARATOR};

use super::Expander;
use crate::log::Problem;
use crate::values::{Layer, ObjectRef};

fn former_path(written: Layer<'_>) -> Result<&str, Problem<'_>> {
    let text = written.text()?;
    let path = text.strip_prefix("./").unwrap_or(text);
    for name in path.split(SEPARATOR) {
        if names::ordinal(name).is_some() {
            let help = "an unnamed object is recognised by where it stands, so it needs no `was`";
            return Err(written.error(format!("`{name}` is not a name, so no save has this path")).help(help));
        }
        if ["", ".", ".."].contains(&name) {
            let help = "write it as a reference would have been, from the top of this file, as in `Town/Chest`; on a prefab's root, give the file's path in the scenes folder, as in `units/orc.prefab.ron`";
            return Err(written.error(format!("`{text}` cannot have been an object's path")).help(help));
        }
    }
    Ok(path)
}

impl<'s> Expander<'_, 's> {
    /// As in a reference, the paths start at the top of the file that they are written in.
    pub(super) fn read_former_paths(&mut self, object: ObjectRef, written: Layer<'s>) -> Result<(), Problem<'s>> {
        let paths: Vec<_> = match written.is_string() {
            true => vec![former_path(written)?],
            false => written.list()?.map(former_path).collect::<Result<_, _>>()?,
        };
        let top = self.tree.scopes.root(written.scope).map(ObjectRef);
        let is_template_root = self.tree.object(object).in_template && self.tree.object(object).parent.is_none();
        // On a prefab's root they are the file's former paths, which only its own template was ever called by: neither an instance,
        // nor the template of a variant.
        let scopes = &self.tree.scopes;
        let is_inherited = scopes.entrance(written.scope).is_some_and(|at| scopes.root(at.scope) == Some(object.0));
        if top == Some(object) && (!is_template_root || is_inherited) {
            return Ok(());
        }
        let below_top = self.tree.lineage(object).take_while(|above| Some(*above) != top).count().max(1);
        let known = self.tree.former_paths.entry(object).or_default();
        known.extend(paths.into_iter().map(|path| FormerPath::new(below_top as u32, path)));
        Ok(())
    }
}
