//! The file operations that differ between systems.
//!
//! Windows refuses much that Unix allows: locking a file that is open only for appending, changing a file's times through a
//! handle that is only for reading, replacing or deleting a read-only file, and replacing a file that another program has open
//! or mapped. It does allow *renaming* such a file, if that program opened it as Rust's standard library does.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// How long to keep trying to replace a file that is in use. A game reads the manifest each frame, for microseconds, and a
/// virus scanner reads each new file.
const PATIENCE: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Opens or creates a file so that it can be locked.
pub fn open_for_locking(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Whether an error may only mean that another program has the file open.
fn is_in_use(error: &io::Error) -> bool {
    const ERROR_SHARING_VIOLATION: i32 = 32;
    cfg!(windows)
        && (error.kind() == ErrorKind::PermissionDenied || error.raw_os_error() == Some(ERROR_SHARING_VIOLATION))
}

/// Renames a file over another, at a stroke.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let mut waited = Duration::ZERO;
    let mut pause = FIRST_PAUSE;
    loop {
        match fs::rename(from, to) {
            Err(error) if is_in_use(&error) && waited < PATIENCE => std::thread::sleep(pause),
            outcome => return outcome,
        }
        waited += pause;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// Deletes a file, even a read-only one.
pub fn remove(path: &Path) -> io::Result<()> {
    #[cfg(windows)]
    if let Ok(metadata) = path.metadata() {
        let mut permissions = metadata.permissions();
        #[allow(clippy::permissions_set_readonly_false, reason = "on Windows this only clears an attribute")]
        permissions.set_readonly(false);
        fs::set_permissions(path, permissions)?;
    }
    fs::remove_file(path)
}

pub fn make_read_only(file: &File) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(true);
    file.set_permissions(permissions)
}

/// Sets a read-only file's time of modification to now.
pub fn touch(path: &Path) -> io::Result<()> {
    let mut options = File::options();
    options.read(true);
    #[cfg(windows)]
    {
        const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
        std::os::windows::fs::OpenOptionsExt::access_mode(&mut options, FILE_WRITE_ATTRIBUTES);
    }
    options.open(path)?.set_modified(SystemTime::now())
}

/// Makes a file reach the disk, where its file system can do that. On macOS, a network share cannot.
pub fn flush(file: &File) -> io::Result<()> {
    const ENOTSUP: i32 = 45;
    match file.sync_all() {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(()),
        Err(error) if cfg!(target_vendor = "apple") && error.raw_os_error() == Some(ENOTSUP) => Ok(()),
        outcome => outcome,
    }
}

/// Whether a file holds exactly these parts, end to end.
pub fn has_contents(path: &Path, parts: &[&[u8]]) -> io::Result<bool> {
    let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
    for &(mut expected) in parts {
        while !expected.is_empty() {
            let found = file.fill_buf()?;
            let len = found.len().min(expected.len());
            if len == 0 || found[..len] != expected[..len] {
                return Ok(false);
            }
            file.consume(len);
            expected = &expected[len..];
        }
    }
    Ok(file.fill_buf()?.is_empty())
}
