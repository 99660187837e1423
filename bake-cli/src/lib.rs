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
mod dump;
mod edit;
mod events;
mod failure;
mod inspect;
mod inspect_model;
mod landmarks;
mod lsp;
mod pack;
mod program;
mod reporter;
mod saves;
mod starter;
mod watch;

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;
use subscene_baking::{Plugin, Project};
use subscene_runtime::scene::Save;

use arguments::{Build, Cli, Command, Messages, Output, Sources};
use failure::Failure;
use inspect::Detail;
use reporter::Reporter;

/// Does what the process's arguments ask, with the bundled plugins and then these.
pub fn run(plugins: impl IntoIterator<Item = Plugin>) -> ExitCode {
    let plugins: Vec<_> = bundled_plugins().into_iter().chain(plugins).collect();
    execute(Cli::read(), &plugins).map_or_else(Failure::exit, |()| ExitCode::SUCCESS)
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
        #[cfg(feature = "animation")]
        subscene_animation::plugin(),
    ]
}

fn project(sources: &Sources, plugins: &[Plugin]) -> Project {
    let mut project = Project::new(&sources.dir).plugins(plugins.iter().cloned());
    for folder in &sources.assets {
        project = project.assets(folder);
    }
    if let Some(jobs) = sources.jobs {
        project = project.jobs(jobs);
    }
    if let Some(target) = sources.target {
        project = project.target(target);
    }
    if let Some(folder) = &sources.asset_cache {
        project = project.asset_cache(folder);
    }
    if let Some(bytes) = sources.asset_cache_size {
        project = project.asset_cache_size(bytes);
    }
    project
}

fn with_cache(mut project: Project, output: &Output) -> Project {
    if output.force {
        project = project.force();
    }
    if let Some(folder) = &output.cache_dir {
        project = project.cache_dir(folder);
    }
    project
}

fn with_warning_policy(mut project: Project, messages: &Messages) -> Project {
    for code in &messages.allow {
        project = project.allow(code);
    }
    if messages.deny_warnings {
        project = project.deny_warnings();
    }
    project
}

fn execute(command: Command, plugins: &[Plugin]) -> Result<(), Failure> {
    match command {
        Command::Build(arguments) => build(arguments, plugins),
        Command::Watch { sources, output, poll, messages } => {
            let project = with_warning_policy(with_cache(project(&sources, plugins), &output), &messages);
            watch::watch(project, &sources, &output.out, poll, &messages)
        }
        Command::Fmt(format) => format.run(plugins),
        Command::Rename(rename) => rename.run(plugins),
        Command::Mv(moving) => moving.run(plugins),
        Command::Lsp(server) => server.run(plugins),
        Command::New { dir } => starter::write(&dir),
        Command::Pack(pack) => print(&pack.run()?),
        Command::Verify { out, below } => inspect::verify(&below.open_with(&out)?),
        Command::Diff { old, new, below } => saves::diff(&below.open_with(&old)?, &new),
        Command::Merge { folders, out } => {
            let scenes = reporter::count(subscene_baking::merge(&folders, &out)? as u64, "scene", "scenes");
            print(&format!("Merged {scenes} into `{}`", out.display()))
        }
        Command::Check { sources, messages } => {
            let reporter = Reporter::new(&messages, &sources.dir);
            let project = with_warning_policy(project(&sources, plugins), &messages);
            reporter.conclude(reporter.observe(project).check(), None)
        }
        Command::Components { dir, assets, rust, json } => {
            let project = project(&Sources { dir, assets, ..Sources::default() }, plugins);
            if json {
                // JSON has escapes of its own.
                return Ok(writeln!(std::io::stdout(), "{}", project.schema()?)?);
            } else if rust {
                return print(&project.rust_types()?);
            }
            let listings: Vec<_> = project.components()?.iter().map(ToString::to_string).collect();
            print(&listings.join("\n"))
        }
        Command::Explain { sources, scene, path } => print(&project(&sources, plugins).explain(&scene, &path)?),
        Command::Completions { shell } => print_completions(shell),
        Command::Inspect { out, scene, json, .. } if inspect_model::is_model(&out) => match scene {
            Some(scene) => Err(Failure::Usage(format!("a model is listed whole, so leave out `{scene}`"))),
            None => inspect_model::inspect(&out, json),
        },
        Command::Inspect { out, scene: None, json: false, .. } if saves::may_be_save(&out) => saves::inspect(&out),
        Command::Inspect { out, .. } if Save::read_header(&out).is_ok() => {
            Err(Failure::Usage("a save is shown whole and as text, so give only its file".into()))
        }
        Command::Inspect { out, scene, json, shallow, below } => {
            let detail = match (json, shallow) {
                (false, _) => Detail::Summary,
                (true, true) => Detail::ShallowJson,
                (true, false) => Detail::Json,
            };
            inspect::inspect(&below.open_with(&out)?, &out, scene.as_deref(), detail)
        }
    }
}

fn build(Build { sources, output, single, messages }: Build, plugins: &[Plugin]) -> Result<(), Failure> {
    let mut project = with_warning_policy(with_cache(project(&sources, plugins), &output), &messages);
    if let Some(name) = single.scene {
        project = project.only_scene(name);
    }
    if let Some(file) = single.depfile {
        project = project.depfile(file);
    }
    let reporter = Reporter::new(&messages, &sources.dir);
    let report = reporter.observe(project).build(&output.out);
    reporter.conclude(report, Some(&output.out))
}

fn print_completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    // A game's own binary has a name of its own.
    let invoked = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    let name = invoked.file_stem().map_or("bake".into(), |name| name.to_string_lossy());
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), name, &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

/// Writes text that may hold users' own to standard output.
fn print(text: &str) -> Result<(), Failure> {
    let mut out = std::io::stdout().lock();
    for line in text.lines() {
        writeln!(out, "{}", subscene_baking::escape(line))?;
    }
    Ok(())
}
