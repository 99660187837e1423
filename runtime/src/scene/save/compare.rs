//! What the saves of one bake would lose in another, for `bake diff`. It names and recognises objects just as a save does.

use std::collections::BTreeMap;

use subscene_schema::image::save::Name;
use subscene_schema::image::{Alias, SceneEntry};
use subscene_schema::{AssetEntry, Component, Layout, Type};

use super::likeness;
use super::naming::Namer;
use super::recognise::{REPARENTED, Recogniser, Sought, Tables, describe};
use super::renames::Renames;
use super::stock::Stock;
use crate::components::{LinkedEntityGroup, LocalTransform};
use crate::error::Error;
use crate::image::Contents;
use crate::scene::convert::Converter;
use crate::scene::state::{Loss, successors};
use crate::scene::{Library, LoadError};

/// By name, each with its aliases.
type Layouts = BTreeMap<String, Layout>;

/// The scenes, objects, assets, components and fields of `old` that a save could not find in `new`.
#[doc(hidden)]
pub fn losses_between(old: &Library, new: &Library) -> Result<Vec<Loss>, LoadError> {
    let (old_stock, new_stock) = (Stock::of(old)?, Stock::of(new)?);
    let new_layouts = layouts(&new_stock)?;
    let mut losses = Vec::new();
    for scene in &old.manifest().scenes {
        match new.scene(&scene.name) {
            Ok(patched) => compare_scene([(&old_stock, scene), (&new_stock, patched)], &new_layouts, &mut losses),
            Err(_) => losses.push(Loss::new(&scene.name, "the scene is no longer there")),
        }
    }
    let new_assets = new_stock.assets();
    for id in old_stock.assets() {
        let (Some(before), after) = (old_stock.blob(id)?, new_stock.blob(id)?) else { continue };
        let Some(before) = AssetEntry::of(&before) else { continue };
        let subject = format!("the asset `{}`", before.path);
        if new_assets.binary_search(&id).is_err() {
            losses.push(Loss::new(subject, "it is no longer there"));
        } else if let Some(after) = after.as_ref().and_then(AssetEntry::of).filter(|after| after.kind != before.kind) {
            losses.push(Loss::new(subject, format!("it was a `{}`, and is now a `{}`", before.kind, after.kind)));
        }
    }
    // A game's own code has Subscene's components, whether or not any is baked.
    for layout in layouts(&old_stock)?.values().filter(|layout| !layout.name().starts_with("subscene::")) {
        let causes = match successor(&new_layouts, layout.name()) {
            Some(heir) => compare_layouts(layout, heir),
            None => vec!["no object has it any more; if it was renamed, give it an `alias`".into()],
        };
        losses.extend(causes.into_iter().map(|cause| Loss::new(format!("the component `{}`", layout.name()), cause)));
    }
    Ok(losses)
}

fn layouts(stock: &Stock<'_>) -> Result<Layouts, LoadError> {
    let mut all = Layouts::new();
    for (_, contents) in &stock.sections {
        for layout in contents.image.archetypes().iter().flat_map(|archetype| &archetype.layouts) {
            if !all.contains_key(layout.name()) {
                let restored = Alias::restore(&contents.image.aliases, layout);
                all.insert(layout.name().into(), restored.map_err(|_| Error::InvalidBytes(layout.name().into()))?);
            }
        }
    }
    Ok(all)
}

fn successor<'l>(layouts: &'l Layouts, name: &str) -> Option<&'l Layout> {
    layouts.get(name).or_else(|| layouts.values().find(|layout| layout.aliases().contains(&name)))
}

fn compare_layouts(old: &Layout, new: &Layout) -> Vec<String> {
    if old.buffer_shape().is_some() != new.buffer_shape().is_some() {
        return vec!["it is a buffer in one and not in the other".into()];
    }
    let mut causes = Vec::new();
    if old.is_enableable() && !new.is_enableable() {
        causes.push("it can no longer be switched off".into());
    }
    for leaf in successors(old.ty(), new.ty()) {
        let field = format!("{}{}", old.short_name(), leaf.path);
        match leaf.new.map(|new| conversion_faults(leaf.old, new.ty)) {
            Some(faults) => {
                causes.extend(faults.into_iter().map(|fault| format!("`{field}` does not convert: {fault}")))
            }
            None => causes.push(format!("`{field}` is no longer there; if it was renamed, give it an `alias`")),
        }
    }
    causes
}

fn conversion_faults(old: &Type, new: &Type) -> Vec<String> {
    match Converter::between(old, new, vec![0; new.size() as usize]) {
        Ok(converter) => converter.lost_variants().iter().map(ToString::to_string).collect(),
        Err(error) => vec![error.to_string()],
    }
}

fn compare_scene(scenes: [(&Stock<'_>, &SceneEntry); 2], layouts: &Layouts, losses: &mut Vec<Loss>) {
    let [(_, old), (_, new)] = scenes;
    let [old_sections, new_sections] = scenes.map(|(stock, scene)| stock.contents_of(scene));
    let declared = Renames::among(&old_sections).marks();
    let renames = Renames::among(&new_sections);
    let has_new_renames = renames.marks() != declared;
    let mut namer = Namer::default();
    let mut objects = Vec::new();
    for (entry, contents) in old.sections.iter().zip(&old_sections) {
        let is_unchanged = new.sections.iter().any(|other| (other.number, other.image) == (entry.number, entry.image));
        if is_unchanged && !has_new_renames {
            continue;
        }
        let rows = (0..contents.image.archetypes().len()).flat_map(|archetype| contents.image.rows(archetype));
        let mut indices: Vec<_> = rows.map(|row| row.index()).collect();
        indices.sort_by_cached_key(|index| contents.order_of(*index));
        for (name, index) in namer.name(contents, &indices).into_iter().zip(indices) {
            if !is_unchanged || matches!(name, Name::Path(_)) {
                objects.push((name, contents, index));
            }
        }
    }
    let mut sought = Vec::new();
    for (name, contents, index) in &objects {
        sought.push(Sought { name, section: contents.number, has_parent: likeness::has_parent(contents, *index) });
    }
    let tables = Tables { texts: &namer.texts.values, shapes: &namer.shapes.values };
    let rename = |name| successor(layouts, name).map_or(name, Layout::name);
    let recogniser = Recogniser::new(&new_sections, tables, renames, &declared, &rename);
    for ((sought, found), (_, contents, index)) in sought.iter().zip(recogniser.recognise(&sought)).zip(&objects) {
        let mut lose = |cause: &str| {
            losses.push(Loss::new(format!("{}: {}", old.name, describe(sought.name, tables.texts)), cause))
        };
        let Ok(found) = found.map_err(&mut lose) else { continue };
        let (before, after) = (components_of(contents, *index), components_of(&new_sections[found.0], found.1));
        for name in before.iter().filter(|name| can_hold_changes(name) && !after.contains(&rename(name))) {
            lose(&format!("it no longer has `{name}`"));
        }
        let can_move = |components: &[&str]| components.contains(&LocalTransform::SPEC.name);
        if can_move(&before) && can_move(&after) && recogniser.has_another_parent(sought, found) {
            lose(REPARENTED);
        }
    }
}

fn components_of(contents: &Contents, index: u32) -> Vec<&str> {
    let row = contents.image.row_at(index);
    row.map(|row| likeness::shape(&contents.image.archetypes()[row.archetype])).unwrap_or_default()
}

/// The rest of Subscene's own components are tags, or follow from others.
fn can_hold_changes(component: &str) -> bool {
    !component.starts_with("subscene::")
        || [LocalTransform::SPEC.name, LinkedEntityGroup::SPEC.name].contains(&component)
}
