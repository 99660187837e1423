//! The stock `bake` again, because Cargo only tells a test where its own package's binaries are.

fn main() -> std::process::ExitCode {
    bake_cli::run([])
}
