//! What a file has and the bake will not, gathered into a few warnings.

use std::cell::RefCell;
use std::collections::BTreeMap;

use subscene_baking::BakeError;

use crate::json::shortened;

pub const NOT_IMPORTED: &str = "gltf-not-imported";
pub const DAMAGE_SKIPPED: &str = "gltf-damage-skipped";

/// Of each code, for one file.
const MOST_WARNINGS: usize = 20;

struct Places {
    /// As a message calls it.
    first: String,
    others: usize,
}

/// By code, and then by message.
#[derive(Default)]
pub struct Losses(RefCell<BTreeMap<&'static str, BTreeMap<String, Places>>>);

impl Losses {
    fn note(&self, code: &'static str, subject: &str, message: String) {
        let mut all = self.0.borrow_mut();
        let entry = all.entry(code).or_default().entry(message);
        entry.and_modify(|places| places.others += 1).or_insert_with(|| Places { first: subject.into(), others: 0 });
    }

    /// Notes a key, an extension or an attribute that nothing reads.
    pub fn not_imported(&self, subject: &str, key: &str) {
        self.note(NOT_IMPORTED, subject, format!("`{}` is not imported", shortened(key)));
    }

    /// Notes a fault in something that the model can do without.
    pub fn damaged(&self, subject: &str, what: &str, cause: &str) {
        self.note(DAMAGE_SKIPPED, subject, format!("{what} is left out, as {cause}"));
    }

    /// The value of something that the model can do without, unless it is damaged.
    pub fn tolerate<T>(&self, subject: &str, what: &str, result: Result<T, String>) -> Option<T> {
        result.inspect_err(|cause| self.damaged(subject, what, cause)).ok()
    }

    /// Runs `work`, which reads something a second time, and forgets what it notes.
    pub fn ignoring<T>(&self, work: impl FnOnce() -> T) -> T {
        let earlier = self.0.take();
        let result = work();
        self.0.replace(earlier);
        result
    }

    pub fn into_warnings(self) -> Vec<BakeError> {
        let mut warnings = Vec::new();
        for (code, messages) in self.0.into_inner() {
            let unlisted = messages.len().saturating_sub(MOST_WARNINGS);
            for (message, Places { first, others }) in messages.into_iter().take(MOST_WARNINGS) {
                let subject = if others == 0 { first } else { format!("{first} and {others} more") };
                warnings.push(BakeError::new(message).within(&subject).code(code));
            }
            if unlisted > 0 {
                warnings.push(BakeError::new(format!("{unlisted} more things are left out likewise")).code(code));
            }
        }
        warnings
    }
}
