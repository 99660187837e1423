//! Looking into a model: `bake inspect model.glb`.

use std::path::Path;

use crate::failure::Failure;

/// An output folder may have such a name too.
pub fn is_model(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    (extension.eq_ignore_ascii_case("glb") || extension.eq_ignore_ascii_case("gltf")) && !path.is_dir()
}

#[cfg(feature = "gltf")]
pub fn inspect(path: &Path, as_json: bool) -> Result<(), Failure> {
    use std::io::Write;

    /// As for any file that is baked.
    const MOST_BYTES: u64 = 2 << 30;

    let shown = path.display();
    let metadata = path.metadata().map_err(|cause| Failure::Usage(format!("cannot open `{shown}`: {cause}")))?;
    // Reading a pipe or a device could take for ever.
    if !metadata.is_file() || metadata.len() > MOST_BYTES {
        return Err(Failure::Fault(format!("`{shown}` is not a file within the limit of {MOST_BYTES} bytes")));
    }
    let bytes = std::fs::read(path).map_err(|cause| Failure::Fault(format!("cannot read `{shown}`: {cause}")))?;
    if bytes.starts_with(b"version https://git-lfs.") {
        return Err(Failure::Fault(format!("`{shown}` is a Git LFS pointer; run `git lfs pull`")));
    }
    let contents = subscene_gltf::Contents::of(&bytes);
    let contents = contents.map_err(|error| Failure::Fault(format!("in `{shown}`: {error}")))?;
    if !as_json {
        return crate::print(&contents.to_string());
    }
    let text = serde_json::to_string_pretty(&contents).map_err(std::io::Error::from)?;
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

#[cfg(not(feature = "gltf"))]
pub fn inspect(_: &Path, _: bool) -> Result<(), Failure> {
    Err(Failure::Usage("this `bake` was built without the feature `gltf`".into()))
}
