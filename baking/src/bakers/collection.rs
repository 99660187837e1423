//! `Collection`: baking whole folders of assets and prefabs, for a game that picks among them itself.

use std::collections::BTreeMap;

use serde::Deserialize;
use subscene_runtime::{AssetRef, Buffer, Component};
use subscene_schema::blob::FileBytes;
use subscene_schema::image::MANIFEST_FILE;
use subscene_schema::{Authoring, Type};

use super::Baker;
use crate::diagnostic::{BakeError, code, did_you_mean};
use crate::log::Problem;
use crate::path::{FileKind, SourcePath};
use crate::syntax::first_word;
use crate::transform_usage::TransformUsageFlags;
use crate::values::{Encoder, Layer, Referents, merge};

/// Bakes assets and prefabs that nothing else refers to. It is usually a `*.collection.ron` file of its own.
#[derive(Authoring, Default, Deserialize)]
#[authoring(name = "subscene::Collection")]
#[serde(default)]
pub struct Collection {
    /// From a folder or a file to the name of its assets' type.
    assets: BTreeMap<String, String>,
    /// Folders or files.
    prefabs: Vec<String>,
}

/// An image has only the blobs that its components refer to. The reference's type is not stored.
#[derive(Component, Clone, Copy)]
#[component(name = "subscene::Collected", buffer = 1)]
#[repr(C)]
struct Collected {
    asset: AssetRef<FileBytes>,
}

/// Which of a folder's files are collected.
#[derive(Clone, Copy)]
enum Wanted {
    Prefabs,
    Data,
    AnyFiles,
}

/// The output folder may lie in a collected one. Each bake would then collect the last, and `watch` would never rest.
fn is_baked_output(file: &SourcePath) -> bool {
    let name = file.file_name();
    let hash = name.strip_suffix(".image").or(name.strip_suffix(".blob"));
    name == MANIFEST_FILE || hash.is_some_and(|hash| hash.len() == 32 && hash.bytes().all(|c| c.is_ascii_hexdigit()))
}

impl Wanted {
    fn takes(self, file: &SourcePath) -> bool {
        match self {
            Self::Prefabs => file.kind() == Some(FileKind::Prefab),
            Self::Data => file.strip_suffix(".ron").is_some() && !file.has_a_role(),
            Self::AnyFiles => !file.has_a_role() && !is_baked_output(file),
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Prefabs => "`*.prefab.ron` file",
            Self::Data => "`.ron` file of data",
            Self::AnyFiles => "file",
        }
    }
}

/// serde has checked the fields. They are read again from the syntax, where they have places.
pub fn collect(_: &Collection, baker: &mut Baker<'_, '_>) -> Result<(), BakeError> {
    let mut collected = Buffer::<Collected>::new();
    for (place, type_name) in baker.written("assets").into_iter().flat_map(Layer::entries) {
        let outcome = baker.collect_assets(place, type_name, &mut collected);
        baker.context.log.ok(outcome);
    }
    for place in baker.written("prefabs").into_iter().flat_map(Layer::items) {
        let files = baker.files_at(place, Wanted::Prefabs);
        for path in baker.context.log.ok(files).into_iter().flatten() {
            baker.batch.template(path, place.spot());
        }
    }
    let entity = baker.entity(TransformUsageFlags::NONE);
    baker.add(entity, collected)
}

impl<'s> Baker<'_, 's> {
    /// A field of the collection, as it was last written.
    fn written(&mut self, name: &str) -> Option<Layer<'s>> {
        let layers = self.context.open_files(&merge::component(self.layers))?;
        let field = layers.iter().rev().find_map(|layer| layer.field(name))?;
        self.context.open_files(&[field])?.pop()
    }

    fn collect_assets(
        &mut self,
        place: Layer<'s>,
        type_name: Layer<'s>,
        collected: &mut Buffer<Collected>,
    ) -> Result<(), Problem<'s>> {
        let types = &self.stage.catalog.asset_types;
        let name = type_name.text()?;
        let Some(ty) = types.get(name) else {
            let advice = "declare it with `is`, or register it with `Plugin::asset`";
            let help = did_you_mean(name, types.keys()).unwrap_or(advice.into());
            return Err(type_name.error(format!("there is no type of asset `{name}`")).help(help));
        };
        let wanted = if matches!(ty.ty(), Type::Bytes) { Wanted::AnyFiles } else { Wanted::Data };
        let files = self.files_at(place, wanted)?;
        let mut encoder = Encoder::new(&mut self.context, self.batch);
        for path in &files {
            collected.push(Collected { asset: AssetRef::from_bits(encoder.name_asset(path, ty.clone(), place)?) });
        }
        encoder.build_assets();
        Ok(())
    }

    /// The file that `place` names, or those in and below that folder that are wanted.
    fn files_at(&mut self, place: Layer<'s>, wanted: Wanted) -> Result<Vec<SourcePath>, Problem<'s>> {
        let path = place.path()?;
        let sources = self.context.sources;
        let files = sources.files_below(&path, &mut self.context.log.inputs);
        if files.is_empty() {
            // If it is an empty folder, or nothing at all, this says which.
            sources.folder.true_spelling(&path).map_err(|cause| place.error(cause.message).help(cause.help))?;
        } else if files == [path.clone()] {
            return Ok(files);
        }
        let (files, passed_over): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| wanted.takes(file));
        for file in &passed_over {
            if let Some(suffix) = self.missing_suffix(file, wanted) {
                let message = format!("`{file}` was not collected: its name does not end in `{suffix}`");
                self.context.log.push(place.spot().warning(code::MISNAMED_FILE, message));
            }
        }
        if files.is_empty() {
            let what = wanted.description();
            return Err(place.error(format!("there is no {what} in `{path}`, within the scenes folder")));
        }
        Ok(files)
    }

    /// The ending that a file needs, if it seems to be meant for the collection. Models and notes may lie there too.
    fn missing_suffix(&mut self, file: &SourcePath, wanted: Wanted) -> Option<&'static str> {
        match wanted {
            Wanted::AnyFiles => None,
            Wanted::Data => file.strip_suffix(".ron.txt").map(|_| ".ron"),
            Wanted::Prefabs => {
                [".ron", ".prefab", ".ron.txt"].into_iter().find_map(|suffix| file.strip_suffix(suffix))?;
                let (bytes, _) = self.context.sources.read_once(file, &mut self.context.log.inputs).ok()?;
                (first_word(bytes) == FileKind::Prefab.wrapper()).then_some(FileKind::Prefab.suffix())
            }
        }
    }
}
