//! `bake diff`, and `bake inspect` for a saved game.

use std::io::{BufWriter, Write};
use std::path::Path;

use subscene_runtime::scene::{Layer, Library, LoadError, Save, losses_between};

use crate::failure::{Failure, note};
use crate::reporter::count;

/// One that is missing is known by its extension alone.
pub fn may_be_save(path: &Path) -> bool {
    let is_pack = !matches!(Layer::from(path).pack_index(), Err(LoadError::NotBaked(_)));
    (path.is_file() && !is_pack) || (!path.exists() && path.extension().is_some_and(|extension| extension == "save"))
}

pub fn inspect(file: &Path) -> Result<(), Failure> {
    let save = Save::read(file).map_err(|error| {
        Failure::Fault(format!("`{}` is neither a model nor a save that can be read: {error}", file.display()))
    })?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    write!(out, "{save}")?;
    Ok(out.flush()?)
}

pub fn diff(old: &Library, new: &Path) -> Result<(), Failure> {
    let new = match Library::open(new) {
        Err(LoadError::WrongBase { .. }) => old.with(new)?,
        whole => whole?,
    };
    let losses = losses_between(old, &new)?;
    if losses.is_empty() {
        note("old saves would lose nothing");
        return Ok(());
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    // The status must say that there are losses, even if whoever reads the list has stopped.
    let _ = losses.iter().try_for_each(|loss| writeln!(out, "{loss}")).and_then(|()| out.flush());
    Err(Failure::Fault(format!(
        "old saves would lose what they have of {}",
        count(losses.len() as u64, "thing", "things")
    )))
}
