//! Compares today's public API with each release's. `.ci/api` makes the input and runs this.
//!
//! An API is a set of lines, one for each item, as rustdoc sees it. Lines may be added. A line that is gone means that an
//! item was removed or changed, or that something grew which programs were allowed to match or build in full.

mod listing;

use std::collections::BTreeSet;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const USAGE: &str = "usage: subscene-api-check (--list | RELEASES_FOLDER) RUSTDOC_JSON...";

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let mode = arguments.next().ok_or(USAGE)?;
    let mut today = BTreeSet::new();
    for json in arguments {
        today.extend(listing::of_crate(&json)?);
    }
    if mode == Path::new("--list") {
        for line in listing::worth_promising(&today) {
            println!("{line}");
        }
        return Ok(ExitCode::SUCCESS);
    }

    let mut status = ExitCode::SUCCESS;
    for release in std::fs::read_dir(mode)? {
        let release = release?.path();
        let promised = std::fs::read_to_string(release.join("api.txt"))?;
        let broken: Vec<&str> = promised.lines().filter(|line| !today.contains(*line)).collect();
        println!("{}: {} of {} items removed or changed", release.display(), broken.len(), promised.lines().count());
        for line in broken {
            println!("    {line}");
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
