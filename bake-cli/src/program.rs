//! Noticing that this `bake` has been built again. A watch that carried on would undo the new bakers' output at its next save.

use std::path::PathBuf;
use std::time::SystemTime;

use crate::failure::note;

pub struct Program(Option<(PathBuf, SystemTime)>);

fn modified(path: &std::path::Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

impl Program {
    pub fn running() -> Self {
        Self(std::env::current_exe().ok().and_then(|path| Some((path.clone(), modified(&path)?))))
    }

    /// Becomes the new program, with the same arguments, where the system can do that. Elsewhere it says so, once.
    pub fn restart_if_rebuilt(&mut self) {
        let Some((path, _)) = self.0.take_if(|(path, started)| modified(path).is_some_and(|now| now != *started))
        else {
            return;
        };
        note(format_args!("`{}` has been built again, so this watch must start again", path.display()));
        #[cfg(unix)]
        {
            use std::os::unix::process::CommandExt;
            let error = std::process::Command::new(&path).args(std::env::args_os().skip(1)).exec();
            note(format_args!("It could not start itself ({error}), and goes on with the old bakers"));
        }
    }
}
