//! Tells Zed how to start `bake lsp`. Zed itself applies the settings under `lsp.subscene`.

use zed_extension_api::{self as zed, Command, LanguageServerId, Worktree};

struct Subscene;

impl zed::Extension for Subscene {
    fn new() -> Self {
        Self
    }

    fn language_server_command(&mut self, _: &LanguageServerId, worktree: &Worktree) -> zed::Result<Command> {
        let command = worktree.which("bake").ok_or("`bake` is not on the PATH; set `lsp.subscene.binary`")?;
        Ok(Command { command, args: vec!["lsp".into()], env: worktree.shell_env() })
    }
}

zed::register_extension!(Subscene);
