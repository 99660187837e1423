//! `bake new`: a small scenes folder, which needs no plugin.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use crate::failure::Failure;

const FILES: [(&str, &str); 4] = [
    ("project.settings.ron", include_str!("../starter/project.settings.ron")),
    ("game.components.ron", include_str!("../starter/game.components.ron")),
    ("mill.prefab.ron", include_str!("../starter/mill.prefab.ron")),
    ("town.subscene.ron", include_str!("../starter/town.subscene.ron")),
];

pub fn write(folder: &Path) -> Result<(), Failure> {
    let shown = folder.display();
    let is_visible = |entry: fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    if fs::read_dir(folder).is_ok_and(|entries| entries.flatten().any(is_visible)) {
        return Err(Failure::Usage(format!("`{shown}` is not empty; name a new folder")));
    }
    let create = |(name, text): (&str, &str)| File::create_new(folder.join(name))?.write_all(text.as_bytes());
    let written = fs::create_dir_all(folder).and_then(|()| FILES.into_iter().try_for_each(create));
    written.map_err(|cause| Failure::Fault(format!("cannot write `{shown}`: {cause}")))?;
    crate::print(&format!("Wrote the scene `town` into `{shown}`. Next: bake {shown}"))
}
