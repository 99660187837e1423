//! Keeping the jobs that run at once within a sum of memory.

use std::sync::{Condvar, Mutex, PoisonError};

const BUDGET_BYTES: u64 = 1 << 30;
const LEAST_BYTES_TO_RELEASE: u64 = 32 << 20;

#[derive(Default)]
pub struct Budget {
    taken: Mutex<u64>,
    returned: Condvar,
}

/// It is given back when it is dropped.
pub struct Share<'b> {
    budget: &'b Budget,
    bytes: u64,
}

impl Budget {
    /// Waits until there is room. A job that needs more than the whole budget runs alone.
    pub fn take(&self, bytes: u64) -> Share<'_> {
        let bytes = bytes.min(BUDGET_BYTES);
        let taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = self.returned.wait_while(taken, |taken| *taken + bytes > BUDGET_BYTES);
        *taken.unwrap_or_else(PoisonError::into_inner) += bytes;
        Share { budget: self, bytes }
    }
}

/// glibc keeps what each thread has freed. Over a hundred large textures, that came to as much again as the jobs were using.
#[allow(unsafe_code)]
fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: any thread may call it at any time, and it touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        if self.bytes >= LEAST_BYTES_TO_RELEASE {
            release_freed_memory();
        }
        *self.budget.taken.lock().unwrap_or_else(PoisonError::into_inner) -= self.bytes;
        self.budget.returned.notify_all();
    }
}
