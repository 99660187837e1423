//! The time, where there is a clock.

use std::time::Instant;

/// `None` in a browser, where the standard library's clock panics.
pub fn now() -> Option<Instant> {
    (!cfg!(all(target_family = "wasm", target_os = "unknown"))).then(Instant::now)
}
