//! [`BakeError`]: how a plugin's code fails or warns.

use std::cell::RefCell;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::{Diagnostic, Help, Level, code, one_of};
use crate::path::SourcePath;

/// What a baker, generator or importer has to say about its input. `?` converts any error, and `into` any string.
///
/// For that to work, it cannot itself be a `std::error::Error`.
#[derive(Clone, Debug)]
pub struct BakeError(pub(crate) Box<Cause>);

#[derive(Clone, Debug, Default)]
pub(crate) struct Cause {
    pub message: String,
    pub field: Option<String>,
    pub help: Help,
    code: Option<&'static str>,
    /// A file that could not be read, so that the error can point at the field that named it.
    pub file: Option<SourcePath>,
    /// For a warning from a model's reader, that model.
    pub model: Option<SourcePath>,
    /// Set when the fault has a better place than the plugin's component. Empty if it is reported already.
    pub elsewhere: Option<Vec<Diagnostic>>,
}

impl Cause {
    /// The code that it has if it is reported at this level.
    pub fn code(&self, level: Level) -> Option<&'static str> {
        (level == Level::Warning).then(|| self.code.unwrap_or(code::PLUGIN))
    }
}

impl BakeError {
    /// A message about the component as a whole.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Cause { message: message.into(), ..Cause::default() }))
    }

    /// Points at a field, wherever its value was last written: `"stats.costs[0]"`, or `"legend.#"` for a map's entry.
    /// An importer gives the path of a node instead.
    pub fn at(mut self, field: impl Into<String>) -> Self {
        self.0.field = Some(field.into());
        self
    }

    /// Starts the message with what it is about, as in "the material `Oak`".
    pub fn within(mut self, subject: &str) -> Self {
        self.0.message = format!("in {subject}: {}", self.0.message);
        self
    }

    /// Says what to do about it.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = help.into().into();
        self
    }

    /// Suggests whichever of `known` is nearest to a name that was not found, or else lists the first few.
    #[must_use]
    pub fn suggest<'k>(self, written: &str, known: impl IntoIterator<Item = &'k str>) -> Self {
        match one_of(written, known) {
            Some(help) => self.help(help),
            None => self,
        }
    }

    /// Names a warning, so that users can allow it. Register the name with [`Plugin::warning`](crate::Plugin::warning).
    /// A warning without one is called `plugin`.
    pub fn code(mut self, code: &'static str) -> Self {
        self.0.code = Some(code);
        self
    }

    pub(crate) fn elsewhere(diagnostics: Vec<Diagnostic>) -> Self {
        let message = diagnostics.first().map_or("the value has errors", |first| &first.message).to_owned();
        Self(Box::new(Cause { message, elsewhere: Some(diagnostics), ..Cause::default() }))
    }
}

impl fmt::Display for BakeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for BakeError {
    fn from(error: E) -> Self {
        Self::new(error.into().to_string())
    }
}

/// A function's name without its module, or the name of the function around a closure.
pub fn function_name<F>() -> &'static str {
    let path = std::any::type_name::<F>().split('<').next().unwrap_or_default();
    path.rsplit("::").find(|part| !part.starts_with('{')).unwrap_or("closure")
}

thread_local! {
    /// `Some` while a plugin's code runs on this thread; then, where it panicked.
    static PANIC_PLACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs a plugin's code, turning a panic into an error that says `who` panicked.
pub fn catch_panic<T>(
    who: impl FnOnce() -> String,
    run: impl FnOnce() -> Result<T, BakeError>,
) -> Result<T, BakeError> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let note = |place: &mut String| *place = info.location().map(ToString::to_string).unwrap_or_default();
            let caught =
                PANIC_PLACE.try_with(|place| place.borrow_mut().as_mut().map(note)).is_ok_and(|noted| noted.is_some());
            if !caught || std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0") {
                previous(info);
            }
        }));
    });
    let outer = PANIC_PLACE.replace(Some(String::new()));
    let result = panic::catch_unwind(AssertUnwindSafe(run));
    let place = PANIC_PLACE.replace(outer).unwrap_or_default();
    result.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        let error = BakeError::new(format!("{} panicked: {}", who(), text.unwrap_or("no message")));
        Err(error.help(format!("this is a bug in the plugin, at {place}; set RUST_BACKTRACE=1 for a backtrace")))
    })
}
