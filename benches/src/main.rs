//! Subscene beside its peers. `docs/performance.md` gives the method and the current figures.
#![cfg_attr(feature = "bevy-ron", allow(unexpected_cfgs, reason = "`Reflect` names a system that Rust 1.95 lacks"))]

#[cfg(feature = "animate")]
mod animating;
mod assets;
mod baking;
#[cfg(feature = "bevy-gltf")]
mod bevy_gltf;
mod bevy_load;
#[cfg(feature = "bevy-ron")]
mod bevy_ron;
mod city;
mod culling;
mod editing;
mod growth;
mod knight;
mod loading;
mod measure;
mod mesh_size;
mod packing;
mod peer_load;
mod physics;
mod saving;
mod streaming;
mod studio;
mod transforms;
mod typing;
mod world;

use std::path::PathBuf;

use clap::Parser;

use measure::{Bench, Row};

type Benchmark = fn(&Bench) -> Row;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("load-frame", loading::load_frame),
    ("load-floor", loading::load_floor),
    ("load-static-frame", loading::load_static_frame),
    ("load-bytes", loading::load_bytes),
    ("load-pack", packing::load_pack),
    ("pack-size", packing::pack_size),
    ("patch-size", packing::patch_size),
    ("parse", baking::parse),
    ("bake-cold", baking::bake_cold),
    ("bake-one-file", baking::bake_one_file),
    ("bake-memory", baking::bake_memory),
    ("bake-growth", growth::bake_growth),
    ("bake-noop", baking::bake_noop),
    ("edit-growth", editing::edit_growth),
    ("edit-any", editing::edit_any),
    ("edit-hitch", editing::edit_hitch),
    ("edit-prefab", editing::edit_prefab),
    ("lsp-edit", typing::lsp_edit),
    ("asset-warm", assets::asset_warm),
    ("asset-threads", assets::asset_threads),
    ("asset-memory", assets::asset_memory),
    ("mesh-size", mesh_size::mesh_size),
    ("stream-main", streaming::stream_main),
    ("stream-flight", streaming::stream_flight),
    ("load-cold", streaming::load_cold),
    ("save", saving::save),
    ("save-size", saving::save_size),
    ("snapshot", saving::snapshot),
    ("transform-one", transforms::transform_one),
    ("iterate", world::iterating::iterate),
    ("iterate-small", world::iterating::iterate_small),
    ("parallel", world::iterating::parallel),
    ("spawn", world::spawning::spawn),
    ("commands", world::spawning::commands),
    ("instantiate", world::instantiating::instantiate),
    ("instantiate-one", world::instantiating::instantiate_one),
    ("add-remove", world::changing::add_remove),
    ("destroy", world::changing::destroy),
    ("lookup", world::lookups::lookup),
    ("lookup-churned", world::lookups::lookup_churned),
    #[cfg(feature = "animate")]
    ("animate", animating::animate),
    ("clip-size", knight::clip_size),
    ("cull", culling::cull),
    ("bevy-load", bevy_load::bevy_load),
    #[cfg(feature = "bevy-gltf")]
    ("bevy-gltf", bevy_gltf::bevy_gltf),
    #[cfg(feature = "bevy-ron")]
    ("bevy-ron", bevy_ron::bevy_ron),
    ("physics-step", physics::step),
    ("physics-stream", physics::stream),
    ("physics-static", physics::statics),
];

/// These need the corpus, or another program.
const ONLY_WHEN_NAMED: &[&str] = &["pack-size", "mesh-size", "animate", "clip-size", "bevy-gltf"];

/// Runs every benchmark, or those named.
#[derive(Parser)]
#[command(name = "benches/run")]
struct Arguments {
    #[arg(value_parser = BENCHMARKS.iter().map(|(name, _)| *name).collect::<Vec<_>>())]
    names: Vec<String>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// The size of the city; other sizes scale with it
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(10_000..))]
    entities: u32,
    /// Only write the city's sources, as 100 scenes, into this folder
    #[arg(long, value_name = "DIR")]
    write_city: Option<PathBuf>,
    /// One measurement, in a fresh process
    #[arg(long, hide = true, num_args = 2, value_names = ["JOB", "DIR"])]
    child: Vec<String>,
}

fn main() {
    if std::env::var_os(studio::AS_BAKE).is_some() {
        return assert!(bake_cli::run([]) == std::process::ExitCode::SUCCESS);
    }
    let arguments = Arguments::parse();
    if let [job, folder] = &arguments.child[..] {
        return println!("{}", serde_json::to_string(&child(job, folder.as_ref())).expect("numbers can be written"));
    }
    if let Some(folder) = arguments.write_city {
        return city::City::mixed(arguments.entities as usize, 100).write_sources(&folder);
    }
    let bench = Bench::new(arguments.entities as usize);
    for (name, run) in BENCHMARKS {
        let is_named = arguments.names.iter().any(|given| given == name);
        if is_named || (arguments.names.is_empty() && !ONLY_WHEN_NAMED.contains(name)) {
            let row = run(&bench);
            println!("{}", if arguments.json { row.to_json(name) } else { row.to_text(name) });
        }
    }
}

fn child(job: &str, folder: &std::path::Path) -> measure::Sample {
    match job {
        "load" => loading::frame_child(folder),
        "load-small-pages" => {
            measure::forbid_huge_pages();
            loading::frame_child(folder)
        }
        "load-and-read" => loading::reading_child(folder),
        "load-bytes" => loading::bytes_child(folder),
        "load-lz4.pack" | "load-zstd.pack" | "load-plain.pack" => {
            loading::pack_child(&folder.join(&job["load-".len()..]))
        }
        "read-files" => loading::files_child(folder),
        "floor" => loading::floor_child(folder),
        "hecs-load" => peer_load::frame_child(folder),
        "hecs-load-bytes" => peer_load::bytes_child(folder),
        "hecs-stream" => streaming::peer_child(folder),
        "bevy-plugin" => bevy_load::plugin_child(folder),
        "bevy-by-hand" => bevy_load::by_hand_child(folder),
        #[cfg(feature = "bevy-gltf")]
        "model-baked" | "model-gltf" => bevy_gltf::child(folder, job == "model-baked"),
        #[cfg(feature = "bevy-ron")]
        "bevy-ron" => bevy_ron::child(folder),
        "stream" => streaming::child(folder),
        "flight" => streaming::flight_child(folder),
        "read" => streaming::read_child(folder),
        "bake" => baking::child(folder),
        "parse" => baking::parse_child(folder),
        _ => unreachable!("no job `{job}`"),
    }
}
