//! A bake's inputs as a Makefile rule, which Ninja, Make and others read.

use std::path::{Path, PathBuf};

use subscene_runtime::schema::image::MANIFEST_FILE;

use crate::failure::Failure;

fn spell(path: &Path) -> String {
    let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    text.replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#")
}

pub fn write(file: &Path, out: &Path, inputs: &[PathBuf]) -> Result<(), Failure> {
    let rule =
        inputs.iter().fold(spell(&out.join(MANIFEST_FILE)) + ":", |rule, input| rule + " \\\n  " + &spell(input));
    std::fs::write(file, rule + "\n")
        .map_err(|cause| Failure::Fault(format!("cannot write `{}`: {cause}", file.display())))
}
