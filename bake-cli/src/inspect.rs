//! Looking into an output folder: `bake inspect` and `bake verify`.

use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use std::path::Path;

use indicatif::HumanBytes;
use serde_json::json;
use subscene_baking::{blob_origins, escape};
use subscene_runtime::World;
use subscene_runtime::scene::Library;
use subscene_runtime::schema::image::{Hash, Manifest, SceneEntry, hex};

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

pub fn inspect(library: &Library, folder: &Path, scene: Option<&str>, detail: Detail) -> Result<(), Failure> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    match (scene, detail) {
        (Some(name), Detail::Summary) => describe(library, name, &mut out)?,
        (None, Detail::Summary) => describe_all(library, folder, &mut out)?,
        (Some(name), _) => dump(&load(library, name)?, library, detail == Detail::ShallowJson, &mut out)?,
        (None, _) => writeln!(out, "{:#}", overview(library.manifest(), folder))?,
    }
    Ok(out.flush()?)
}

pub fn verify(library: &Library) -> Result<(), Failure> {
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

/// A blob that has a file of its own.
struct LargeBlob {
    hash: Hash,
    bytes: u64,
    /// What it was made from, if a processor made it and this folder was baked in place.
    source: Option<String>,
}

/// The largest first.
fn large_blobs(manifest: &Manifest, folder: &Path) -> Vec<LargeBlob> {
    let mut origins = blob_origins(folder);
    let distinct: BTreeSet<_> = manifest.scenes.iter().flat_map(|scene| &scene.large_blobs).collect();
    let describe = |&(hash, bytes): &(Hash, u64)| LargeBlob { hash, bytes, source: origins.remove(&hash) };
    let mut blobs: Vec<_> = distinct.into_iter().map(describe).collect();
    blobs.sort_by(|a, b| b.bytes.cmp(&a.bytes).then(a.source.cmp(&b.source)));
    blobs
}

fn describe_assets(manifest: &Manifest, folder: &Path, out: &mut impl Write) -> std::io::Result<()> {
    let blobs = large_blobs(manifest, folder);
    if blobs.is_empty() {
        return Ok(());
    }
    writeln!(out, "The largest assets:")?;
    let line = |blob: &LargeBlob| {
        let source = blob.source.clone().unwrap_or_else(|| format!("blob {}", hex(&blob.hash[..8])));
        let share = 100.0 * blob.bytes as f64 / manifest.file_bytes() as f64;
        format!("{:>10} {share:>5.1}%  {}", HumanBytes(blob.bytes).to_string(), escape(&source))
    };
    list(blobs.iter().map(line), out)?;
    writeln!(out)
}

fn overview(manifest: &Manifest, folder: &Path) -> serde_json::Value {
    let scene = |scene: &SceneEntry| {
        let sections = scene.sections.iter().map(|section| {
            json!({ "number": section.number, "entities": section.entities, "bytes": section.bytes, "bounds": section.bounds })
        });
        json!({ "name": scene.name, "sections": sections.collect::<Vec<_>>() })
    };
    let scenes: Vec<_> = manifest.scenes.iter().map(scene).collect();
    let (stored, saved) = manifest.blob_bytes();
    let asset = |blob: &LargeBlob| json!({ "hash": hex(&blob.hash), "bytes": blob.bytes, "source": blob.source });
    let assets: Vec<_> = large_blobs(manifest, folder).iter().map(asset).collect();
    json!({ "scenes": scenes, "bytes": manifest.file_bytes(), "blob_bytes": stored, "saved_bytes": saved, "assets": assets })
}

fn describe_all(library: &Library, folder: &Path, out: &mut impl Write) -> Result<(), Failure> {
    for name in library.scenes() {
        describe(library, name, out)?;
    }
    let manifest = library.manifest();
    describe_assets(manifest, folder, out)?;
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
