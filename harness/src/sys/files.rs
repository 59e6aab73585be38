//! Writing files whole, and folders that go away again.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use clausal_clauses::core::text;

use super::error::{IoContext, Result};
use super::threads::lock;

static SCRATCH_FOLDERS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub trait RealPath {
    /// With links followed. On Windows std's own begins with `\\?\`, which git and Node cannot read.
    fn real_path(&self) -> std::io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> std::io::Result<PathBuf> {
        dunce::canonicalize(self)
    }
}

/// Writes a file and its folders, whole or not at all.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || {
        fs::create_dir_all(folder)?;
        // Opened by hand, so that the file gets the usual mode and not a temporary file's.
        let mut draft = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        draft.write_all(contents.as_ref())?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().cannot("write", path)
}

pub fn write_executable(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_atomically(path, contents)?;
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).cannot("write", path)?;
    Ok(())
}

/// Writes to a path that the person named, as a shell's `>` does: through a link, a FIFO or `/dev/stdout`.
pub fn write_through(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if path.symlink_metadata().is_err() {
        return write_atomically(path, contents);
    }
    // Where stdout is a file, what was printed before must stay.
    let is_a_stream = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|name| path.starts_with(name));
    let file = fs::File::options().create(true).write(true).append(is_a_stream).truncate(!is_a_stream).open(path);
    file.and_then(|mut file| file.write_all(contents.as_ref())).cannot("write", path)
}

/// A temporary folder that is removed when dropped, and on Ctrl-C.
pub struct Scratch {
    path: PathBuf,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let create = || tempfile::Builder::new().prefix("clausal-").tempdir()?.keep().real_path();
        let path = create().cannot("make a folder in", &std::env::temp_dir())?;
        lock(&SCRATCH_FOLDERS).insert(path.clone());
        Ok(Self { path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _best_effort = fs::remove_dir_all(&self.path);
        lock(&SCRATCH_FOLDERS).remove(&self.path);
    }
}

/// For an exit that runs no destructors.
pub fn remove_scratch_folders() {
    for path in lock(&SCRATCH_FOLDERS).iter() {
        let _best_effort = fs::remove_dir_all(path);
    }
}

/// The way from the folder `from` to `path`, with forward slashes.
pub fn relative(path: &Path, from: &Path) -> String {
    match from.ancestors().enumerate().find(|(_, ancestor)| path.starts_with(ancestor) && ancestor.parent().is_some()) {
        Some((steps_up, ancestor)) => "../".repeat(steps_up) + &text::label(path, ancestor),
        None => text::label(path, Path::new("")),
    }
}
