//! This game's own `bake`.

fn main() -> std::process::ExitCode {
    bake_cli::run([tower_defense::baking::plugin()])
}
