//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use subscene_baking::Target;
use subscene_runtime::scene::{Library, LoadError};

/// Bakes RON subscenes into images that a game maps straight into its world.
///
/// `bake DIR` is short for `bake build DIR`.
#[derive(Parser)]
#[command(name = "bake", version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(arg_required_else_help = true)]
#[command(after_help = "Exit status: 0 done, warnings or not; 1 bad content or damaged output; 2 bad usage.")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    build: Build,
}

impl Cli {
    /// Exits on bad usage. clap takes a misspelt command for a folder, and then blames the argument after it.
    pub fn read() -> Command {
        Self::command().try_get_matches().and_then(|matches| Self::command_in(&matches)).unwrap_or_else(|error| {
            let is_folder = std::env::args_os().nth(1).is_none_or(|first| {
                first.as_encoded_bytes().starts_with(b"-") || std::path::Path::new(&first).exists()
            });
            let as_command =
                <Command as Subcommand>::augment_subcommands(clap::Command::new("bake")).try_get_matches().err();
            as_command
                .filter(|other| !is_folder && other.kind() == clap::error::ErrorKind::InvalidSubcommand)
                .unwrap_or(error)
                .exit()
        })
    }

    /// The short form's options are not read beside a command: an environment variable gives one a value, and then a folder is wanted.
    fn command_in(matches: &ArgMatches) -> Result<Command, clap::Error> {
        match matches.subcommand() {
            Some(_) => Command::from_arg_matches(matches),
            None => Build::from_arg_matches(matches).map(Command::Build),
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Bake every scene under a folder
    Build(Build),
    /// Build, and then again at each change, until Ctrl-C
    Watch {
        #[command(flatten)]
        sources: Sources,
        #[command(flatten)]
        output: Output,
        /// Look for changes five times a second, for file systems that report none (NFS, WSL, Docker mounts)
        #[arg(long)]
        poll: bool,
        #[command(flatten)]
        messages: Messages,
    },
    /// Give the diagnostics that a build would, and write nothing
    Check {
        #[command(flatten)]
        sources: Sources,
        #[command(flatten)]
        messages: Messages,
    },
    /// Lay out every source file in one way, with its comments
    Fmt(crate::edit::Format),
    /// Rename an object, a component or a field everywhere, so that saves keep working
    Rename(crate::edit::Rename),
    /// Move a file or a folder, and mend every path to it and from it
    Mv(crate::edit::Move),
    /// Serve an editor as a language server, over standard input and output
    Lsp(crate::lsp::Lsp),
    /// Write a small scenes folder to start from
    New {
        /// A folder that is new or empty
        dir: PathBuf,
    },
    /// List everything that can be written in `components`, with fields, defaults and docs
    Components {
        /// The scenes folder
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Let paths and links lead out of the scenes folder, into this one (repeatable)
        #[arg(long, value_name = "DIR")]
        assets: Vec<PathBuf>,
        /// Print the Rust types for the declared components instead
        #[arg(long)]
        rust: bool,
        /// Print them for other programs, with every type, and the prefabs
        #[arg(long, conflicts_with = "rust")]
        json: bool,
    },
    /// Show, for one object, where each value came from and what each baker did
    Explain {
        #[command(flatten)]
        sources: Sources,
        /// A scene's name, such as `levels/town`
        scene: String,
        /// An object's path, such as `Mill/Sails`
        path: String,
    },
    /// Write an output folder as one file, a patch, or files for a web server
    Pack(crate::pack::Pack),
    /// Check every hash in an output folder or a pack
    Verify {
        /// The output folder, or a pack
        out: PathBuf,
        #[command(flatten)]
        below: Below,
    },
    /// List what games that were saved with one output would lose in another, and exit 1 if anything
    Diff {
        /// The output folder or the pack that players have
        old: PathBuf,
        /// The one that is to follow it, or a patch for it
        new: PathBuf,
        #[command(flatten)]
        below: Below,
    },
    /// Join output folders that were baked with `--scene` into what one bake gives
    Merge {
        /// The folders to join
        #[arg(required = true, value_name = "DIR")]
        folders: Vec<PathBuf>,
        /// The output folder
        #[arg(short, long, value_name = "DIR", default_value = "baked")]
        out: PathBuf,
    },
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Show an output folder's scenes, one scene's archetypes and blobs, a model, or a saved game
    Inspect {
        /// The output folder, a pack, a `.glb` or `.gltf` file, or a save
        out: PathBuf,
        /// A scene's name, such as `levels/town`
        scene: Option<String>,
        /// Print JSON; for a scene, every entity and value
        #[arg(long)]
        json: bool,
        /// With `--json`, give each blob by its hash alone
        #[arg(long, requires = "json")]
        shallow: bool,
        #[command(flatten)]
        below: Below,
    },
}

#[derive(Args)]
pub struct Below {
    /// Put it on top of this pack or folder, as a patch must be (repeatable, from the lowest)
    #[arg(long, value_name = "BASE")]
    on: Vec<PathBuf>,
}

impl Below {
    pub fn open_with(&self, top: &PathBuf) -> Result<Library, LoadError> {
        let mut library = Library::open(self.on.first().unwrap_or(top))?;
        for layer in self.on.iter().chain([top]).skip(1) {
            library = library.with_mod(layer)?;
        }
        Ok(library)
    }
}

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    pub sources: Sources,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub single: Single,
    #[command(flatten)]
    pub messages: Messages,
}

#[derive(Args, Default)]
pub struct Sources {
    /// The scenes folder
    pub dir: PathBuf,
    /// Let paths and links lead out of the scenes folder, into this one (repeatable)
    #[arg(long, value_name = "DIR")]
    pub assets: Vec<PathBuf>,
    /// How many threads to use [default: one per processor]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// What to prepare textures and meshes for; a server gets none [default: as project.settings.ron says]
    #[arg(long, value_parser = target_parser(), ignore_case = true)]
    pub target: Option<Target>,
    /// Where to keep processed assets; projects and machines can share it [default: in the cache]
    #[arg(long, value_name = "DIR", env = "SUBSCENE_ASSET_CACHE")]
    pub asset_cache: Option<PathBuf>,
    /// What that is trimmed to, such as 500MB [default: 10GiB]
    #[arg(long, value_name = "SIZE", env = "SUBSCENE_ASSET_CACHE_SIZE", value_parser = size)]
    pub asset_cache_size: Option<u64>,
}

fn target_parser() -> impl TypedValueParser<Value = Target> {
    let names = PossibleValuesParser::new(Target::ALL.iter().map(|target| target.name()));
    names.try_map(|name| Target::named(&name).ok_or("there is no such target"))
}

fn size(text: &str) -> Result<u64, String> {
    parse_size::parse_size(text).map_err(|error| format!("{error}; write it as `500MB` or `20GiB`"))
}

#[derive(Args)]
pub struct Output {
    /// The output folder
    #[arg(short, long, value_name = "DIR", default_value = "baked")]
    pub out: PathBuf,
    /// Where to keep the cache [default: .cache in the output folder]
    #[arg(long, value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,
    /// Ignore the caches, and publish the result even if it has no scenes
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
#[command(next_help_heading = "For build systems")]
pub struct Single {
    /// Bake only this scene, with no cache
    #[arg(long, value_name = "NAME")]
    pub scene: Option<String>,
    /// Write the files that the bake depends on, as a Makefile rule for the manifest
    #[arg(long, value_name = "FILE")]
    pub depfile: Option<PathBuf>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Messages")]
pub struct Messages {
    /// Say why each scene was baked
    #[arg(short, long)]
    pub verbose: bool,
    /// `json` puts one object a line on standard output
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    pub message_format: Format,
    /// Exit with status 1 if there is any warning
    #[arg(long)]
    pub deny_warnings: bool,
    /// Leave out the warnings that have this code (repeatable)
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    pub allow: Vec<String>,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
pub enum Format {
    Human,
    Json,
}
