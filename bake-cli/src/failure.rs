//! Why a command failed, and the exit status that says so.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::builder::styling::{AnsiColor, Style};
use subscene_baking::editing::Refusal;
use subscene_baking::{Error, escape};
use subscene_runtime::scene::LoadError;

pub const ERROR: Style = AnsiColor::BrightRed.on_default().bold();

pub enum Failure {
    /// Bad content, whose diagnostics have been shown.
    Reported,
    /// Damaged output, or a fault of the system.
    Fault(String),
    Usage(String),
    /// Whoever read the output has seen enough.
    PipeClosed,
}

impl Failure {
    pub fn show(&self) {
        if let Self::Fault(message) | Self::Usage(message) = self {
            note(format_args!("{ERROR}error{ERROR:#}: {}", escape(message)));
        }
    }

    pub fn exit(self) -> ExitCode {
        self.show();
        match self {
            Self::PipeClosed => ExitCode::SUCCESS,
            Self::Reported | Self::Fault(_) => ExitCode::FAILURE,
            Self::Usage(_) => ExitCode::from(2),
        }
    }
}

/// Writes a line to standard error, with colour only where it is wanted. Unlike `eprintln!`, it never panics.
pub fn note(line: impl std::fmt::Display) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::NoFolder { .. } | Error::NotFound(_) | Error::NoScenes { .. } | Error::MisplacedDepfile { .. } => {
                Self::Usage(error.to_string())
            }
            Error::Pack(cause) => Self::Usage(cause),
            Error::Load(error) => error.into(),
            Error::Content(diagnostics) => {
                for diagnostic in diagnostics.iter() {
                    note(diagnostic.render(true) + "\n");
                }
                Self::Reported
            }
            _ => Self::Fault(error.to_string()),
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Failed(error) => error.into(),
            Refusal::Because(reason, errors) => {
                for error in errors {
                    note(error.render(true) + "\n");
                }
                Self::Fault(format!("refused: {reason}"))
            }
        }
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::UnknownScene { .. } => Self::Usage(error.to_string()),
            LoadError::WrongBase { ref found, .. } if found.is_empty() => {
                Self::Usage(format!("{error}; name that first, with `--on`, `--since` or `--needs`"))
            }
            _ => Self::Fault(error.to_string()),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            _ => Self::Fault(format!("cannot write the output: {error}")),
        }
    }
}
