//! The `bake` command. A game with plugins of its own builds its own `bake` from it:
//!
//! ```no_run
//! # mod my_game { pub fn plugin() -> subscene_baking::Plugin { subscene_baking::Plugin::new("my-game") } }
//! fn main() -> std::process::ExitCode {
//!     bake_cli::run([my_game::plugin()])
//! }
//! ```
#![forbid(unsafe_code)]

mod arguments;
mod depfile;
mod dump;
mod failure;
mod inspect;
mod program;
mod reporter;
mod starter;
mod watch;

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;
use subscene_baking::{Plugin, Project};

use arguments::{Build, Cli, Command, Output, Sources};
use failure::Failure;
use reporter::Reporter;

/// Does what the process's arguments ask, with the bundled plugins and then these.
pub fn run(plugins: impl IntoIterator<Item = Plugin>) -> ExitCode {
    let plugins: Vec<_> = bundled_plugins().into_iter().chain(plugins).collect();
    execute(Cli::read().into_command(), &plugins).map_or_else(Failure::exit, |()| ExitCode::SUCCESS)
}

/// The plugins that this crate's features bundle.
pub fn bundled_plugins() -> Vec<Plugin> {
    vec![
        #[cfg(feature = "render")]
        subscene_render::plugin(),
        #[cfg(feature = "gltf")]
        subscene_gltf::plugin(),
        #[cfg(feature = "physics")]
        subscene_physics::plugin(),
    ]
}

fn project(sources: &Sources, plugins: &[Plugin]) -> Project {
    let project = Project::new(&sources.dir).plugins(plugins.iter().cloned());
    let project = sources.assets.iter().fold(project, Project::assets);
    sources.jobs.into_iter().fold(project, Project::jobs)
}

fn with_cache(project: Project, output: &Output) -> Project {
    output.cache_dir.iter().fold(if output.force { project.force() } else { project }, Project::cache_dir)
}

fn execute(command: Command, plugins: &[Plugin]) -> Result<(), Failure> {
    match command {
        Command::Build(Build { sources, output, single, messages }) => {
            let (reporter, project) = (Reporter::new(&messages), with_cache(project(&sources, plugins), &output));
            let report =
                reporter.observe(single.scene.into_iter().fold(project, Project::only_scene)).build(&output.out);
            if let (Ok(report), Some(file)) = (&report, &single.depfile) {
                depfile::write(file, &output.out, &report.inputs)?;
            }
            reporter.conclude(report, Some(&output.out))
        }
        Command::Watch { sources, output, poll, messages } => {
            watch::watch(with_cache(project(&sources, plugins), &output), &sources, &output.out, poll, &messages)
        }
        Command::New { dir } => starter::write(&dir),
        Command::Verify { out } => inspect::verify(&out),
        Command::Merge { folders, out } => {
            let scenes = reporter::count(subscene_baking::merge(&folders, &out)? as u64, "scene", "scenes");
            print(&format!("Merged {scenes} into `{}`", out.display()))
        }
        Command::Check { sources, messages } => {
            let reporter = Reporter::new(&messages);
            reporter.conclude(reporter.observe(project(&sources, plugins)).check(), None)
        }
        Command::Components { dir, assets, rust } => {
            let project = project(&Sources { dir, assets, jobs: None }, plugins);
            let list =
                || project.components().map(|all| all.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
            print(&if rust { project.rust_types() } else { list() }?)
        }
        Command::Explain { sources, scene, path } => print(&project(&sources, plugins).explain(&scene, &path)?),
        Command::Completions { shell } => {
            // A game's own binary has a name of its own.
            let invoked = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
            let (name, mut script) =
                (invoked.file_stem().map_or("bake".into(), |name| name.to_string_lossy()), Vec::new());
            clap_complete::generate(shell, &mut Cli::command(), name, &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
        Command::Inspect { out, scene, json } => inspect::inspect(&out, scene.as_deref(), json),
    }
}

/// Writes text that may hold users' own to standard output.
fn print(text: &str) -> Result<(), Failure> {
    let mut out = std::io::stdout().lock();
    Ok(text.lines().try_for_each(|line| writeln!(out, "{}", subscene_baking::escape(line)))?)
}
