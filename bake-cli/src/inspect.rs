//! Looking into an output folder: `bake inspect` and `bake verify`.

use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use std::path::Path;

use indicatif::HumanBytes;
use serde_json::json;
use subscene_baking::escape;
use subscene_runtime::World;
use subscene_runtime::scene::Library;
use subscene_runtime::schema::image::{Manifest, SceneEntry, hex};

use crate::dump::dump;
use crate::failure::Failure;
use crate::reporter::count;

/// More than this is better read as JSON.
const LISTED: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Summary,
    Json,
    /// With each blob given by its hash alone.
    ShallowJson,
}

pub fn inspect(folder: &Path, scene: Option<&str>, detail: Detail) -> Result<(), Failure> {
    let library = Library::open(folder)?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    match (scene, detail) {
        (Some(name), Detail::Summary) => describe(&library, name, &mut out)?,
        (None, Detail::Summary) => describe_all(&library, &mut out)?,
        (Some(name), _) => dump(&load(&library, name)?, &library, detail == Detail::ShallowJson, &mut out)?,
        (None, _) => writeln!(out, "{:#}", overview(library.manifest()))?,
    }
    Ok(out.flush()?)
}

pub fn verify(folder: &Path) -> Result<(), Failure> {
    let library = Library::open(folder)?;
    let faults: BTreeSet<_> = library.verify().iter().map(ToString::to_string).collect();
    if !faults.is_empty() {
        for fault in faults {
            Failure::Fault(fault).show();
        }
        return Err(Failure::Reported);
    }
    let scenes = count(library.scenes().count() as u64, "scene", "scenes");
    Ok(writeln!(std::io::stdout(), "Verified {scenes} in {}", HumanBytes(library.manifest().file_bytes()))?)
}

fn load(library: &Library, name: &str) -> Result<World, Failure> {
    let mut world = World::new();
    world.load(library, name)?;
    Ok(world)
}

fn overview(manifest: &Manifest) -> serde_json::Value {
    let scene = |scene: &SceneEntry| {
        let sections = scene.sections.iter().map(|section| {
            json!({ "number": section.number, "entities": section.entities, "bytes": section.bytes, "bounds": section.bounds })
        });
        json!({ "name": scene.name, "sections": sections.collect::<Vec<_>>() })
    };
    let scenes: Vec<_> = manifest.scenes.iter().map(scene).collect();
    let (stored, saved) = manifest.blob_bytes();
    json!({ "scenes": scenes, "bytes": manifest.file_bytes(), "blob_bytes": stored, "saved_bytes": saved })
}

fn describe_all(library: &Library, out: &mut impl Write) -> Result<(), Failure> {
    for name in library.scenes() {
        describe(library, name, out)?;
    }
    let manifest = library.manifest();
    let (stored, saved) = manifest.blob_bytes();
    Ok(writeln!(
        out,
        "{} in {}; blobs take {}, and sharing them saved {}",
        count(manifest.scenes.len() as u64, "scene", "scenes"),
        HumanBytes(manifest.file_bytes()),
        HumanBytes(stored),
        HumanBytes(saved)
    )?)
}

fn entities(number: u64) -> String {
    count(number, "entity", "entities")
}

fn describe(library: &Library, name: &str, out: &mut impl Write) -> Result<(), Failure> {
    let world = load(library, name)?;
    let entry = library.manifest().scene(name).expect("it has just been loaded");
    writeln!(out, "{}: {}", escape(name), entities(world.len() as u64))?;
    let sections = entry.sections.iter().map(|section| {
        let bounds = section.bounds.map(|[least, greatest]| format!(", from {least:?} to {greatest:?}"));
        format!(
            "section {}: {}, {}{}",
            section.number,
            entities(section.entities.into()),
            HumanBytes(section.bytes),
            bounds.unwrap_or_default()
        )
    });
    list(sections, out)?;
    world.archetypes().try_for_each(|archetype| writeln!(out, "  {}", escape(&archetype.to_string())))?;
    let mut blobs: Vec<_> = world.blobs().all().map(|blob| (blob.bytes().len() as u64, blob.hash())).collect();
    blobs.sort_unstable_by(|a, b| b.cmp(a));
    list(blobs.iter().map(|(bytes, hash)| format!("blob {}: {}", hex(&hash[..8]), HumanBytes(*bytes))), out)?;
    if !blobs.is_empty() {
        let saved = entry.referenced_blob_bytes.saturating_sub(blobs.iter().map(|(bytes, _)| bytes).sum());
        writeln!(out, "  sharing blobs saved {}", HumanBytes(saved))?;
    }
    Ok(writeln!(out)?)
}

fn list(lines: impl ExactSizeIterator<Item = String>, out: &mut impl Write) -> std::io::Result<()> {
    let more = lines.len().checked_sub(LISTED).filter(|more| *more > 0).map(|more| format!("… and {more} more"));
    lines.take(LISTED).chain(more).try_for_each(|line| writeln!(out, "  {line}"))
}
