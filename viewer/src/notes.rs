//! Telling the user what is not drawn as it was baked.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

/// Prints each different note once.
pub fn note(text: impl Into<String>) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let text = text.into();
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone()) {
        eprintln!("note: {text}");
    }
}
