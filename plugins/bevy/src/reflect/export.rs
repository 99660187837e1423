//! [`ExportTypes`]: writing the file from which `bake` learns the game's components.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::io;
use std::path::{Component as Step, Path, PathBuf};

use bevy_app::{App, AppExit};
use bevy_asset::AssetPlugin;
use bevy_ecs::prelude::*;
use bevy_ecs::reflect::ReflectResource;
use bevy_ecs::relationship::RelationshipAccessor;
use bevy_reflect::TypeRegistry;
use bevy_transform::prelude::*;
use subscene_runtime::schema::exported::WRAPPER;

use super::describe::{Forms, as_ron, describe, fingerprint, lines_of};

const FLAG: &str = "--export-types";

/// What has this game export its types.
#[derive(Resource)]
pub(super) struct ExportCommand(pub String);

/// Tells `bake` of each component that has `#[reflect(Component)]`, so that scenes can use it.
///
/// The file is a `*.components.ron` in the scenes folder. A relative path starts where Bevy looks for `assets`.
pub trait ExportTypes {
    /// In place of `App::run`. If the program was started with `--export-types`, it writes the file and returns at once.
    fn run_or_export_types(&mut self, file: impl AsRef<Path>) -> AppExit;

    /// Writes the file, unless it is up to date, and returns whether it has. Errors about a stale export will say to run `command`.
    fn export_types(&self, file: impl AsRef<Path>, command: &str) -> io::Result<bool>;
}

impl ExportTypes for App {
    fn run_or_export_types(&mut self, file: impl AsRef<Path>) -> AppExit {
        let command = format!("cargo run -- {FLAG}");
        if !std::env::args_os().any(|argument| argument == FLAG) {
            return self.insert_resource(ExportCommand(command)).run();
        }
        let file = base_folder().join(file);
        match self.export_types(&file, &command) {
            Ok(true) => println!("wrote {}", file.display()),
            Ok(false) => println!("{} is up to date", file.display()),
            Err(error) => {
                eprintln!("error: cannot write {}: {error}", file.display());
                return AppExit::error();
            }
        }
        AppExit::Success
    }

    fn export_types(&self, file: impl AsRef<Path>, command: &str) -> io::Result<bool> {
        let file = base_folder().join(file);
        if !file.to_string_lossy().ends_with(".components.ron") {
            return Err(io::Error::other("`bake` reads it only if its name ends in `.components.ron`"));
        }
        let old = std::fs::read(&file).unwrap_or_default();
        let old = String::from_utf8_lossy(&old).replace("\r\n", "\n");
        if !old.trim().is_empty() && !old.contains(&format!("{WRAPPER}(")) {
            return Err(io::Error::other("it holds something other than an export; choose another name"));
        }

        let folder = file.parent().unwrap_or(&file);
        let plugin = self.get_added_plugins::<AssetPlugin>().first().copied();
        let assets = plugin.and_then(|plugin| way_between(folder, &base_folder().join(&plugin.file_path)));
        let registry = self.world().get_resource::<AppTypeRegistry>().cloned().unwrap_or_default();
        let text = text_of(&registry.read(), command, assets);
        if text == old {
            return Ok(false);
        }
        std::fs::create_dir_all(folder)?;
        std::fs::write(file, text).map(|()| true)
    }
}

fn base_folder() -> PathBuf {
    #[cfg(target_arch = "wasm32")]
    return PathBuf::new();
    #[cfg(not(target_arch = "wasm32"))]
    bevy_asset::io::file::FileAssetReader::get_base_path()
}

/// From one folder to another, with `/` between the names. `None` if they share no root.
fn way_between(from: &Path, to: &Path) -> Option<String> {
    let [from, to] = [from, to].map(|path| {
        let mut steps = Vec::new();
        for step in path.components() {
            match step {
                Step::ParentDir => drop(steps.pop()),
                Step::CurDir => {}
                other => steps.push(other.as_os_str().to_string_lossy()),
            }
        }
        steps
    });
    let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
    let up = std::iter::repeat_n("..", from.len() - shared);
    (shared > 0).then(|| up.chain(to[shared..].iter().map(|name| &**name)).collect::<Vec<_>>().join("/"))
}

fn text_of(registry: &TypeRegistry, command: &str, assets: Option<String>) -> String {
    // An object's own fields say where it is.
    let places =
        [TypeId::of::<Transform>(), TypeId::of::<GlobalTransform>(), TypeId::of::<ChildOf>(), TypeId::of::<Children>()];
    let mut forms = Forms::new();
    let mut components = BTreeMap::new();
    let mut scratch = World::new();
    for (registration, component) in registry.iter_with_data::<ReflectComponent>() {
        // Bevy keeps such a list itself, from the other side of the relationship.
        let id = component.register_component(&mut scratch);
        let relationship = scratch.components().get_info(id).and_then(|info| info.relationship_accessor());
        let is_list = matches!(relationship, Some(RelationshipAccessor::RelationshipTarget { .. }));
        if !is_list && !registration.contains::<ReflectResource>() && !places.contains(&registration.type_id()) {
            let ty = *registration.type_info().ty();
            describe(ty, registry, &mut forms);
            components.insert(ty.path(), fingerprint(ty, registry));
        }
    }

    let mut text = format!("// Written by the game. Commit it, and do not edit it.\n{WRAPPER}(\n");
    text += &format!("    command: {},\n    assets: {},\n    components: {{\n", as_ron(&command), as_ron(&assets));
    for (path, fingerprint) in components {
        text += &format!("        {}: {fingerprint:#018x},\n", as_ron(&path));
    }
    text + &format!("    }},\n    types: {{\n{}    }},\n)\n", lines_of(&forms))
}
