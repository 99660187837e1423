//! Opening the library, without keeping a frame waiting.

use std::sync::Arc;
use std::thread::JoinHandle;

use subscene_runtime::scene::{Library, LoadError};

#[cfg(feature = "assets")]
use crate::asset_source::AssetSource;

pub(crate) type Opened = Result<Library, LoadError>;

#[derive(Clone)]
pub(crate) enum Origin {
    Call(Arc<dyn Fn() -> Opened + Send + Sync>),
    #[cfg(feature = "assets")]
    Assets(AssetSource),
}

pub(crate) struct Opener {
    pub origin: Origin,
    thread: Option<JoinHandle<Opened>>,
}

impl Opener {
    pub fn new(origin: Origin) -> Self {
        Self { origin, thread: None }
    }

    /// Starts an attempt unless one is under way, and gives its outcome once there is one.
    pub fn poll(&mut self) -> Option<Opened> {
        match &mut self.origin {
            #[cfg(feature = "assets")]
            Origin::Assets(source) => source.poll(),
            Origin::Call(_) if self.thread.is_some() => {
                let finished = self.thread.take_if(|thread| thread.is_finished())?;
                Some(finished.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            }
            Origin::Call(open) => {
                let elsewhere = open.clone();
                self.thread = std::thread::Builder::new().spawn(move || elsewhere()).ok();
                // A browser has no threads.
                self.thread.is_none().then(|| open())
            }
        }
    }

    /// Starts to read the files that the library has asked for, if it does not read them itself.
    pub fn fetch(&mut self, _is_idle: bool) {
        #[cfg(feature = "assets")]
        if let Origin::Assets(source) = &mut self.origin {
            source.fetch(_is_idle);
        }
    }
}
