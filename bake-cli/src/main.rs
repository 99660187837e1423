//! The stock `bake`: declared components and the bundled plugins.

fn main() -> std::process::ExitCode {
    bake_cli::run([])
}
