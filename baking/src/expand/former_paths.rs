//! An object's `was`: the paths that saved games may know it by.

use foldhash::HashMap;
use subscene_runtime::FormerPath;
use subscene_schema::names::{self, SEPARATOR};

use super::Expander;
use crate::diagnostic::{Help, code};
use crate::log::Problem;
use crate::path::{FileKind, SourcePath};
use crate::read::{Inputs, Sources};
use crate::values::{Layer, ObjectRef};

/// How many levels its `../` lead up, and the rest.
pub fn split_levels(text: &str) -> (usize, &str) {
    let path = text.trim_start_matches("../");
    ((text.len() - path.len()) / "../".len(), path.strip_prefix("./").unwrap_or(path))
}

fn former_path(written: Layer<'_>) -> Result<(usize, &str), Problem<'_>> {
    let text = written.text()?;
    let (levels, path) = split_levels(text);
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
    Ok((levels, path))
}

/// The paths in a `was`, less any that is not text.
fn paths_in(was: Layer<'_>) -> impl Iterator<Item = &str> {
    was.items().chain([was]).filter_map(|former| former.text().ok())
}

/// Where a prefab's file has been. Any other file has been nowhere.
pub fn former_paths_of_prefab(sources: &Sources<'_>, file: &SourcePath, inputs: &mut Inputs) -> Vec<SourcePath> {
    let parsed = (file.kind() == Some(FileKind::Prefab)).then(|| sources.ron(file, inputs).ok()).flatten();
    let was = parsed.and_then(|parsed| Layer::root_of(parsed.document.as_ref()?).given_field("was"));
    was.into_iter().flat_map(paths_in).map(SourcePath::new).collect()
}

/// The names that a model's node has had below its parent. An artist who renames one cannot mend the scenes' paths, so those go on working.
pub fn former_names(object: Layer<'_>) -> impl Iterator<Item = &str> {
    let was = object.syntax.document.is_imported().then(|| object.given_field("was")).flatten();
    was.into_iter()
        .flat_map(paths_in)
        .filter_map(|path| path.strip_prefix("../"))
        .filter(|name| !name.contains(SEPARATOR))
}

/// From former names to who has had them. One that several have had leads to none.
pub fn by_former_name<'s, T: Copy + PartialEq>(
    siblings: impl Iterator<Item = (T, Layer<'s>)>,
) -> HashMap<String, Option<T>> {
    let mut holders = HashMap::default();
    for (sibling, written) in siblings {
        for name in former_names(written) {
            holders.entry(name.to_owned()).or_insert(Some(sibling)).take_if(|earlier| *earlier != sibling);
        }
    }
    holders
}

/// The warning for a path that has such a name.
pub fn former_name<'s>(written: Layer<'s>, old: &str, new: &str) -> Problem<'s> {
    let warning = written.spot().warning(code::FORMER_NAME, format!("the model's node `{old}` is now called `{new}`"));
    warning.help(Help::replacing(old, new))
}

impl<'s> Expander<'_, 's> {
    /// As in a reference, a path starts at the top of the file that it is written in, or with `../`, at the object.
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
        let below_top = self.tree.lineage(object).take_while(|above| Some(*above) != top).count();
        let known = self.tree.former_paths.entry(object).or_default();
        for (levels, path) in paths {
            match levels {
                0 => known.push(FormerPath::new(below_top.max(1) as u32, path)),
                _ if levels <= below_top => known.push(FormerPath::new(levels as u32, path)),
                // Only a part of the model is placed.
                _ if written.syntax.document.is_imported() => {}
                _ => return Err(written.error("this `was` leads above the top of its file")),
            }
        }
        Ok(())
    }
}
