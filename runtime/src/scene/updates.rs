//! Noticing that an output folder has something new to offer.
//!
//! Mostly that is a new manifest. But `bake` mends a damaged file under its old name, and the manifest then stays as it was. So
//! after a bake has been refused for the sake of one file, that file is watched too.

use std::path::PathBuf;

use super::LoadError;
use super::source::Stamp;
use super::stack::Stack;

#[derive(Clone)]
pub struct Updates {
    /// The header of the latest manifest that was looked at, which may have been refused.
    seen: Vec<u8>,
    refusal: Option<Refusal>,
}

#[derive(Clone)]
struct Refusal {
    file: PathBuf,
    /// The file's, from just before the latest attempt. After the first attempt there is none, as it was not known which file
    /// to look at; a stamp taken afterwards could miss a mend that came in between.
    stamp: Option<Stamp>,
    message: String,
}

impl Updates {
    pub fn new(header: Vec<u8>) -> Self {
        Self { seen: header, refusal: None }
    }

    pub fn has_new_manifest(&self, stack: &Stack) -> bool {
        stack.read_header().is_ok_and(|header| header != self.seen)
    }

    /// Whether it is worth trying to follow the folder now. Whatever comes of that, the same change is not noticed twice.
    pub fn poll(&mut self, stack: &Stack) -> bool {
        if let Ok(header) = stack.read_header()
            && header != self.seen
        {
            *self = Self::new(header);
            return true;
        }
        let Some(refusal) = &mut self.refusal else { return false };
        let now = Some(stack.stamp(&refusal.file));
        std::mem::replace(&mut refusal.stamp, now.clone()) != now
    }

    /// Notes that the attempt failed. Returns whether the game has yet to be told of this error.
    pub fn refuse(&mut self, error: &LoadError) -> bool {
        let message = error.to_string();
        if self.refusal.as_ref().is_some_and(|earlier| earlier.message == message) {
            return false;
        }
        self.refusal = error.file().map(|file| Refusal { file: file.into(), stamp: None, message });
        true
    }
}
