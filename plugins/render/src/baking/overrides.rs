//! `MaterialOverride`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, Reader};

use super::geometry::pieces;
use super::materials::{MaterialEdit, Surface, UNUSED_MATERIAL_FIELD};
use super::renderer::MeshRenderer;

/// Changes the materials of every mesh on this object and below it: to recolour a whole model, say.
#[derive(Authoring, Deserialize, Default)]
#[authoring(name = "render::MaterialOverride")]
#[serde(default)]
pub struct MaterialOverride {
    /// Changes to every material, as in a `MeshRenderer`.
    material: Option<MaterialEdit>,
    /// Further changes, to the materials that a model has given these names.
    named_materials: BTreeMap<String, MaterialEdit>,
}

impl MaterialOverride {
    /// Those of the object being baked and of its ancestors, the nearest last.
    pub fn all_above(baker: &mut Baker) -> Result<Vec<Self>, BakeError> {
        let mut all = Vec::new();
        let mut next = Some(baker.object());
        while let Some(object) = next {
            all.extend(baker.get::<Self>(object)?);
            next = baker.parent(object);
        }
        all.reverse();
        Ok(all)
    }

    /// Its own baker reports what is wrong with it, at its own place.
    pub fn apply(&self, surface: &mut Surface, reader: &mut Reader<'_>) {
        let named = surface.name.as_deref().and_then(|name| self.named_materials.get(name));
        for edit in self.material.iter().chain(named) {
            let _ = edit.apply(surface, reader);
        }
    }
}

/// Checks an edit by itself, and warns of what a bake with no target loses of it. `field` gives where it is written.
pub fn check_edit(edit: &MaterialEdit, field: impl Fn() -> String, reader: &mut Reader<'_>) -> Result<(), BakeError> {
    edit.check().map_err(|(name, error)| error.at(format!("{}.{name}", field())))?;
    if reader.target().is_none()
        && let Some(warning) = edit.loss_without_target()
    {
        reader.warn(warning.at(field()));
    }
    Ok(())
}

/// Fails if a key of `named_materials` is none of `known`.
pub fn check_names<'k>(
    named: &BTreeMap<String, MaterialEdit>,
    known: impl Iterator<Item = &'k str> + Clone,
) -> Result<(), BakeError> {
    let Some(unknown) = named.keys().find(|name| !known.clone().any(|known| known == *name)) else { return Ok(()) };
    const MOST_LISTED: usize = 12;
    let listed: Vec<_> = BTreeSet::from_iter(known).iter().take(MOST_LISTED).map(|name| format!("`{name}`")).collect();
    let help = match listed.len() {
        0 => "only a model's materials have names".into(),
        MOST_LISTED => "`bake inspect` lists a model's materials".into(),
        _ => format!("there is {}", listed.join(", ")),
    };
    Err(BakeError::new(format!("no material here is named `{unknown}`"))
        .at(format!("named_materials.{unknown}"))
        .help(help))
}

/// The names of the materials on the object being baked and below it. `None` if there is no mesh.
fn names_below(baker: &mut Baker, is_one_mesh_enough: bool) -> Result<Option<BTreeSet<String>>, BakeError> {
    let mut names = None;
    let mut pending = vec![baker.object()];
    while let Some(object) = pending.pop() {
        if let Some(renderer) = baker.get::<MeshRenderer>(object)? {
            let names: &mut BTreeSet<String> = names.get_or_insert_default();
            if is_one_mesh_enough {
                break;
            }
            let pieces = baker.memo(renderer.mesh.unwrap_or_default(), pieces)?;
            names.extend(pieces.iter().filter_map(|piece| piece.surface.name.as_deref()).map(String::from));
        }
        pending.extend(baker.children(object));
    }
    Ok(names)
}

pub fn check_material_override(written: &MaterialOverride, baker: &mut Baker) -> Result<(), BakeError> {
    let named = written.named_materials.iter().map(|(name, edit)| (format!("named_materials.{name}"), edit));
    for (field, edit) in written.material.iter().map(|edit| ("material".to_owned(), edit)).chain(named) {
        check_edit(edit, || field.clone(), baker)?;
        edit.apply(&mut Surface::default(), baker).map_err(|error| error.at(format!("{field}.from")))?;
    }
    match names_below(baker, written.named_materials.is_empty())? {
        Some(names) => check_names(&written.named_materials, names.iter().map(String::as_str))?,
        None => baker
            .warn(BakeError::new("this has no effect, as there is no mesh here or below").code(UNUSED_MATERIAL_FIELD)),
    }
    Ok(())
}
